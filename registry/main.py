"""The `contracts` command."""

import atexit
import gc
import os
import sys
lazy import contextlib

lazy from gate.clients import installation
lazy from gate.git.repository import Repository
lazy from gate.hook import process
lazy from registry.cli import run


def main() -> None:
    if sys.platform == "win32":
        if sys.argv[1:2] == ["hook"]:
            process.main(sys.argv[2:])
        sys.exit(f"contracts: {process.WINDOWS_ERROR}")
    if sys.getfilesystemencoding() != "utf-8":  # git's names and ours are UTF-8 in any locale
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.argv])
    gc.disable()  # no run is long, and collecting costs a third of reading a large registry
    if sys.argv[1:2] == ["hook"] and len(sys.argv) > 2:
        _hook(sys.argv[2:])

    status = run()
    atexit._run_exitfuncs()
    for stream in filter(None, (sys.stdout, sys.stderr)):
        with contextlib.suppress(OSError):  # `run` has reported a failed write
            stream.flush()
    os._exit(status)  # skips the interpreter's teardown, which frees each object of the registry


def _hook(argv: list[str]) -> None:
    """Where the launcher turns when no note in the git directory leads it to the gate."""

    process.reject_outdated_launcher(argv[0])
    repository = Repository.discover(argv[0])
    if repository:
        installation.write_start_script(repository)
    process.main(argv)
