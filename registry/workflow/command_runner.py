"""Runs one acceptance command, and leaves none of its processes behind."""

import os
import subprocess
import sys
import time
from dataclasses import dataclass

from registry.storage.transaction import exit_on_signals
from registry.workflow import process_session
from registry.workspace.errors import CommandError

# Set for the commands, so that one which runs `contracts test` does not do so for ever.
RUNNING_VARIABLE = "CONTRACTS_TESTING"
# No handler runs on SIGKILL, but the watchdog's pipe reaches EOF. The command's shell writes its
# own pid to that pipe, so the command never runs unwatched.
WATCHDOG_SCRIPT = 'read -r session_id || exit; read -r _; exec "$@" "$session_id"'
COMMAND_SCRIPT = 'echo $$ >&0 && exec /bin/sh -c -- "$1" </dev/null'


@dataclass(frozen=True)
class CommandResult:
    status: int | None  # None after a timeout, and negative if a signal killed it
    seconds: float

    @property
    def passed(self) -> bool:
        return self.status == 0


def run_command(command: str, project_root: str, timeout: float) -> CommandResult:
    """Run `command` with `sh` in `project_root`, with inherited output and no input."""
    if os.environ.get(RUNNING_VARIABLE) == project_root:
        raise CommandError("an acceptance command may not run this project's acceptance commands.")
    sys.stdout.flush()
    start_time = time.monotonic()
    # A signal to this process misses the command's session, so `finally` must terminate that.
    with exit_on_signals(), _start_watchdog() as watchdog:
        shell = subprocess.Popen(
            ["/bin/sh", "-c", COMMAND_SCRIPT, "sh", command],
            cwd=project_root,
            env={**os.environ, RUNNING_VARIABLE: project_root},
            stdin=watchdog.stdin,
            start_new_session=True,
        )
        try:
            return CommandResult(shell.wait(timeout), time.monotonic() - start_time)
        except subprocess.TimeoutExpired:
            return CommandResult(None, timeout)
        finally:
            process_session.terminate_session(shell.pid, shell.poll)
            watchdog.kill()
            shell.wait()


def _start_watchdog() -> subprocess.Popen[bytes]:
    """Start a process that terminates the command's session if this process dies first."""
    terminate_argv = [sys.executable, "-I", "-S", process_session.__file__]
    return subprocess.Popen(
        ["/bin/sh", "-c", WATCHDOG_SCRIPT, "sh", *terminate_argv],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        start_new_session=True,  # a signal to this process's group must not reach it
    )
