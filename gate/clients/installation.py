"""The start script in the git directory, by which the launcher finds this installation."""

import os
import site
import sys

from gate.core.fast_imports import quote_shell_word
from gate.git import store
from gate.git.files import read_file
lazy from gate.git.repository import Repository

START_SCRIPT = "contracts/start.sh"
# For an interpreter that was replaced by a version that cannot import `gate`.
IMPORT_FAILURE_REPLY = (
    '{"systemMessage": "contracts cannot start, so the gate is OFF. '
    'Reinstall contract-registry, then run `contracts install`."}'
)


def write_start_script(repository: Repository) -> None:
    """Write to the common git directory, so that every linked worktree finds the script."""
    path, data = f"{repository.common_dir}/{START_SCRIPT}", os.fsencode(_build_start_script())
    try:
        if read_file(path) != data:
            store.write_atomically(path, data, 0o666)
    except OSError:  # the launcher will search PATH instead
        pass


def _build_start_script() -> str:
    """The script does nothing once this installation has been removed."""
    package_root = os.path.abspath(__file__ + "/../../..")
    directories = [package_root, *site.getsitepackages()]
    if site.ENABLE_USER_SITE:
        directories.append(site.getusersitepackages())
    python = quote_shell_word(sys.executable)
    module = quote_shell_word(package_root + "/gate/importer.py")
    program = (
        f"import gc, sys; gc.disable(); sys.path += {list(dict.fromkeys(directories))!a}\n"
        "try: from gate.importer import GateImporter; sys.meta_path.insert(0, GateImporter); "
        "from gate.hook.process import main\n"
        f"except Exception: print({IMPORT_FAILURE_REPLY!a})\n"
        "else: main(sys.argv[1:])"
    )
    return (
        f"if [ -x {python} ] && [ -f {module} ]; then\n"
        f'  exec {python} -I -S -X utf8 -c {quote_shell_word(program)} "$@"\n'
        "fi\n"
    )
