"""Terminates the processes of a POSIX session.

The watchdog runs this file as a script, so it imports only the standard library.
"""

import contextlib
import glob
import os
import signal
import sys
import time
from collections.abc import Callable

GRACE_SECONDS = 2  # for a command to clean up between SIGTERM and SIGKILL


def terminate_session(session_id: int, reap_leader: Callable[[], object] = lambda: None) -> None:
    """Send SIGTERM, then SIGKILL. A signal to this process only shortens the grace period."""
    deadline = time.monotonic() + GRACE_SECONDS
    try:
        group_ids = _signal_groups(_list_group_ids(session_id), signal.SIGTERM)
        while group_ids and time.monotonic() < deadline:
            time.sleep(0.01)
            reap_leader()  # until it is reaped, the leader counts as a member of its group
            group_ids = _signal_groups(group_ids, 0)
    finally:
        _signal_groups(_list_group_ids(session_id), signal.SIGKILL)


def _list_group_ids(session_id: int) -> set[int]:
    """Return the leader's group, and those in /proc that programs such as `timeout` created."""
    group_ids = {session_id}
    for pid in map(int, glob.glob("[0-9]*", root_dir="/proc")):
        with contextlib.suppress(ProcessLookupError, PermissionError):
            if os.getsid(pid) == session_id:
                group_ids.add(os.getpgid(pid))
    return group_ids


def _signal_groups(group_ids: set[int], number: int) -> set[int]:
    """Return the `group_ids` that still have a member."""
    signaled_ids = set()
    for group_id in group_ids:
        # For an empty group, macOS raises PermissionError.
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(group_id, number)
            signaled_ids.add(group_id)
    return signaled_ids


if __name__ == "__main__":
    terminate_session(int(sys.argv[1]))
