"""The state that the hook before a command passes to the hook after it."""

import os
lazy from typing import NotRequired, TypedDict

from gate.git import store
from gate.hook.session import hash_to_file_name
lazy from gate.clients import Event
lazy from gate.hook.session import Session
lazy from gate.hook.shell.detect.snapshot import Snapshot

TYPE_CHECKING = False
if TYPE_CHECKING:

    class CallState(TypedDict):
        snapshots: list[Snapshot]  # empty for a read-only command
        warned_paths: list[str]  # already reported before the command
        runs_in_background: bool
        # Copied from the event, for a call that ends without one.
        is_inline: NotRequired[bool]
        transcript_path: NotRequired[str]
        call_id: NotRequired[str]


CALL_PREFIX = "command-"
READ_ONLY_STATE: CallState = {"snapshots": [], "warned_paths": [], "runs_in_background": False}


class Call:
    """One use of a shell, or of another tool that may write."""

    def __init__(self, event: Event, session: Session) -> None:
        self._session = session
        # A client that gives calls no id repeats the input afterwards.
        identity = event.call_id or [event.tool, event.command or event.input]
        self.name = get_call_prefix(event) + hash_to_file_name(identity)
        self._path = session.get_path(self.name)

    def mark_started(self) -> bool:
        """Write an empty state file, whose mtime is the start time if the hook is killed."""
        return self._write_file(b"")

    def save_state(self, state: CallState) -> bool:
        return self._write_file(store.pack_value(state))

    def load_state(self) -> CallState | None:
        """Return None if the hook before the command did not finish."""
        state: CallState | None = store.load_value(self._path)
        return state

    def remove_state(self) -> None:
        store.remove_file(self._path)

    def estimate_start_ns(self) -> int | None:
        """Return when the first hook started, or else the time of the session's last event."""
        for path in (self._path, self._session.directory):
            if os.path.exists(path):
                return os.stat(path).st_mtime_ns
        return None

    def _write_file(self, data: bytes) -> bool:
        # Not atomic, since the store's checksum already detects a truncated file.
        try:
            os.makedirs(self._session.directory, mode=0o700, exist_ok=True)
            with open(self._path, "wb", buffering=0) as file:
                return file.write(data) == len(data)
        except OSError:
            return False


def get_call_prefix(event: Event) -> str:
    """Return the prefix of the state files of `event.agent`."""
    return f"{CALL_PREFIX}{hash_to_file_name(event.agent)}-"
