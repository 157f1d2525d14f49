"""Logs the changes that the gate made or allowed, so that the shell check can ignore them."""

import os
import time

from gate.git import store
from gate.git.files import get_stat_signature
lazy from gate.git.files import StatSignature
lazy from gate.git.repository import Repository

MAX_ENTRY_COUNT = 2000
MAX_EDITS_BYTES = 128 << 10  # of the edit log, and of its rotated copy


class WriteLog:
    """The recent writes and commits of `contracts` commands, in any worktree of the clone."""

    def __init__(self, repository: Repository) -> None:
        self._file = repository.common_dir + "/contracts/written"
        files, commits = store.load_value(self._file) or ({}, {})
        self.files: dict[str, StatSignature] = files  # after the write
        self.commits: dict[str, int] = commits  # logged_ns each was finished, in nanoseconds

    def is_unchanged_since_write(self, path: str) -> bool:
        """Return whether `path` is as a `contracts` command left it."""
        return path in self.files and self.files[path] == get_stat_signature(path)

    def add_writes(self, paths: list[str], commit: str) -> None:
        files = dict(list(self.files.items())[-MAX_ENTRY_COUNT:])
        commits = dict(list(self.commits.items())[-MAX_ENTRY_COUNT:])
        for path in paths:
            files.pop(path, None)  # keep the newest last
            files[path] = get_stat_signature(path)
        if commit:
            commits[commit] = time.time_ns()
        store.save_value(self._file, (files, commits))


def record_writes(repository: Repository, paths: list[str], commit: str = "") -> None:
    """Log the files that a `contracts` command has written, and any commit that it made."""
    WriteLog(repository).add_writes(paths, commit)


def record_edits(repository: Repository, paths: list[str]) -> None:
    """Log that the hook allowed an edit tool to change the absolute `paths`."""
    log = repository.common_dir + "/contracts/edits"
    rows = "".join(f"{time.time_ns()} {path}\0" for path in paths)
    store.append_to_log(log, os.fsencode(rows), MAX_EDITS_BYTES)


def list_edited_since(repository: Repository, timestamp_ns: int) -> set[str]:
    """Return the real paths that the hook has allowed an edit tool to change."""
    log = repository.common_dir + "/contracts/edits"
    rows = os.fsdecode(store.read_log(log))
    paths = set()
    for row in rows.split("\0"):
        logged_ns, _, path = row.partition(" ")
        if logged_ns.isdecimal() and int(logged_ns) >= timestamp_ns:
            paths.add(path)
    return set(map(os.path.realpath, paths))
