"""The log of the hook's recent blocks and warnings. It holds no file content or command text."""

import os
lazy from typing import Any

from gate.core.fast_imports import dump_json, load_json
from gate.core.text import format_timestamp
from gate.git import store
from gate.git.repository import Repository

MAX_BYTES = 128 << 10  # of the log, and of its rotated copy
MAX_PATH_LENGTH = 1024
PROBE_SESSION = "contracts-doctor"  # its test edit is not logged


def append_entry(project_root: str, path: str | None, verdict: str, reason: str, tool: str) -> None:
    repository = Repository.discover(project_root)
    if not repository:
        return
    log = repository.state_directory + "/decisions"
    if path:
        absolute_path = os.path.join(project_root, path)
        path = absolute_path.removeprefix(repository.worktree_root + "/")[:MAX_PATH_LENGTH]
    row = {
        "at": format_timestamp(),
        "path": path,
        "verdict": verdict,
        "reason": reason,
        "tool": tool[:80],
    }
    store.append_to_log(log, dump_json(row).encode() + b"\n", MAX_BYTES)


def read_entries(repository: Repository) -> list[dict[str, Any]]:
    """Return the entries, oldest first, with paths from the worktree root."""
    log = repository.state_directory + "/decisions"
    rows = []
    for line in store.read_log(log).splitlines():
        try:
            row = load_json(line)
        except ValueError:
            continue
        if isinstance(row, dict) and row.keys() >= {"at", "path", "verdict", "reason", "tool"}:
            rows.append(row)
    return rows
