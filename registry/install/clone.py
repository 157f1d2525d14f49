"""The per-clone setup in the git directory: the merge driver and the path of this program."""

import os
import shlex
import sys

from gate import clients, git
from gate.clients import installation
from gate.clients.registration import get_local_settings_path
from gate.core.models import MANIFEST_FILE
from gate.git import commit_check, write_log
from gate.git.files import read_file
from registry.storage.files import append_missing_lines, write_files
from registry.workspace.git_reader import get_config, get_git_path
from registry.workspace.git_writer import GitWriter

MERGE_ATTRIBUTE = f"{MANIFEST_FILE} merge=contracts"
CONFLICT_STATUS = 3  # of the merge driver; an interpreter that cannot start it exits with 1


def configure_clone(writer: GitWriter) -> None:
    """Register the merge driver, and record this installation for the launcher and git hooks."""
    repository = writer.repository
    installation.write_start_script(repository)
    program = os.path.abspath(sys.argv[0])
    config = {
        "merge.contracts.driver": _build_driver_command(program),
        "contracts.command": program,
    }
    for key, value in config.items():
        if get_config(repository, key, "--local") != value:
            writer.run("config", "--local", key, value)
    files = append_missing_lines(get_git_path(repository, "info/attributes"), MERGE_ATTRIBUTE)
    local_path = get_local_settings_path(repository)
    if os.path.exists(local_path) and not git.is_ignored(local_path):
        name = clients.load_client(clients.DEFAULT_CLIENT).LOCAL_SETTINGS
        files |= append_missing_lines(get_git_path(repository, "info/exclude"), "**/" + name)
    write_files(repository, files)
    write_log.record_writes(repository, [repository.common_dir + "/config"])
    if commit_check.is_active(repository):
        commit_check.mark_installed(repository)


def _build_driver_command(program: str) -> str:
    """If `program` cannot run, git still leaves conflict markers, which `sync` resolves later."""
    return (
        f'c={shlex.quote(program).replace("%", "%%")}; [ -x "$c" ] || c=$(command -v contracts); '
        '[ -n "$c" ] && "$c" merge-driver %O %A %B; '
        f"case $? in 0) ;; {CONFLICT_STATUS}) false;; *) git merge-file %A %O %B;; esac"
    )


def unconfigure_clone(writer: GitWriter) -> list[str]:
    """Undo `configure_clone`. Returns the attributes file if it changed."""
    # The section `contracts` stays, because it may have the user's signing key.
    writer.try_run("config", "--local", "--unset", "contracts.command")
    writer.try_run("config", "--local", "--remove-section", "merge.contracts")
    path = get_git_path(writer.repository, "info/attributes")
    lines = (read_file(path) or b"").splitlines(keepends=True)
    data = b"".join(line for line in lines if line.strip() != MERGE_ATTRIBUTE.encode())
    return write_files(writer.repository, {path: data or None})
