"""Records the changes of a transaction, so that it can be rolled back after a failure or a kill."""

import contextlib
import fcntl
import os
import shlex
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import BinaryIO, NamedTuple

from gate import git
from gate.core.models import CONFIG_FILE, ENTRIES_DIRECTORY, MANIFEST_FILE
from gate.git import store, write_log
from gate.git.files import read_file
from gate.git.journal import list_committed_since
from gate.git.repository import Repository
from registry.storage.files import TEMPORARY_SUFFIX, filter_changed, write_exact_bytes, write_file
from registry.workspace.errors import CommandError
from registry.workspace.git_writer import GitWriter, to_pathspecs

INDEX_LOCK_TIMEOUT_SECONDS = 2  # an editor's `git status` holds git's lock for less


class LockTimeoutError(CommandError):
    """Another `contracts` command holds the lock."""


class IndexLockedError(CommandError):
    """Git's index is locked, by a git that still runs or by one that was killed."""


class Write(NamedTuple):
    path: str  # absolute
    before: bytes | None
    after: bytes | None


@dataclass
class Journal:
    writes: list[Write]
    commit_names: list[str]  # the paths to commit, relative to the worktree root
    untracked_names: list[str]  # those of them that git did not track
    head: str  # the parent commit; empty in a new repository
    copies: list[str]  # the withdrawal copies that it creates, by absolute path

    def save(self, repository: Repository) -> None:
        fields = {
            "files": [tuple(write) for write in self.writes],
            "names": self.commit_names,
            "new": self.untracked_names,
            "head": self.head,
            "copies": self.copies,
        }
        store.write_atomically(repository.journal_path, store.pack_value(fields))

    @classmethod
    def load(cls, repository: Repository) -> Journal | None:
        fields = store.load_value(repository.journal_path)
        if fields is None:
            return None
        writes = [Write(*write) for write in fields["files"]]
        return cls(writes, fields["names"], fields["new"], fields["head"], fields.get("copies", []))

    def resolve_transaction(self, writer: GitWriter, after_kill: bool) -> bool:
        """Roll back unless the commit exists. Returns whether it rolled back."""
        worktree_root = writer.repository.worktree_root
        for write in self.writes:
            store.remove_file(write.path + TEMPORARY_SUFFIX)
        committed_names = list_committed_since(worktree_root, self.head)
        kept_paths = {f"{worktree_root}/{name}" for name in committed_names}
        is_undone = False
        if kept_paths >= {write.path for write in self.writes}:
            wait_for_index(writer.repository)
            writer.run("reset", "--quiet", "--", *to_pathspecs(self.commit_names))
        else:
            if after_kill:
                kept_paths.update(self._list_edited_paths())
            # An entry that someone has edited or committed since still needs its records.
            is_undone = not any(map(_is_settings_file, kept_paths))
        if is_undone:
            self._roll_back(writer, kept_paths, committed_names)
        store.remove_file(writer.repository.journal_path)
        return is_undone

    def _list_edited_paths(self) -> list[str]:
        written = {w.path: w.after for w in self.writes if read_file(w.path) != w.before}
        return list(filter_changed(written))

    def _roll_back(
        self, writer: GitWriter, kept_paths: set[str], committed_names: list[str]
    ) -> None:
        for write in reversed(self.writes):
            if write.path not in kept_paths and read_file(write.path) != write.before:
                write_exact_bytes(write.path, write.before)
        remove_copies(self.copies)
        write_log.record_writes(writer.repository, [write.path for write in self.writes])
        tracked = set(git.read_nul_fields(writer.repository.worktree_root, "ls-files"))
        if added := (set(self.untracked_names) - set(committed_names)) & tracked:
            wait_for_index(writer.repository)
            writer.run("update-index", "--force-remove", "--", *added)


def _is_settings_file(path: str) -> bool:
    return path.endswith((MANIFEST_FILE, CONFIG_FILE)) or os.path.dirname(path).endswith(
        ENTRIES_DIRECTORY
    )


def remove_copies(paths: list[str]) -> None:
    """Remove the withdrawal copies in `paths`, except the parents of a later copy."""
    for path in filter(os.path.exists, reversed(paths)):
        directory, name = os.path.split(path)
        record_hash = name.removesuffix(".json").rpartition("-")[2].encode()
        others = [other for other in os.listdir(directory) if other.endswith(".json")]
        if not any(record_hash in (read_file(f"{directory}/{other}") or b"") for other in others):
            write_file(path, None)


@contextlib.contextmanager
def lock_journal(repository: Repository, timeout: float) -> Iterator[BinaryIO]:
    """Yield the locked journal file. git inherits it, so the lock lasts while git runs."""
    with open(repository.journal_path, "rb") as file:
        if not wait_for_lock(file, timeout):
            raise LockTimeoutError("git is still committing for an earlier command. Try again.")
        yield file


def wait_for_lock(file: BinaryIO, timeout: float) -> bool:
    """Lock `file` until it is closed. Return False if that takes over `timeout` seconds."""
    deadline = time.monotonic() + timeout
    while True:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            if time.monotonic() > deadline:
                return False
            time.sleep(0.05)
        else:
            return True


def wait_for_index(repository: Repository, timeout: float = INDEX_LOCK_TIMEOUT_SECONDS) -> None:
    """Wait until index.lock is gone. Never removes it: its owner may still be running."""
    lock = repository.git_dir + "/index.lock"
    deadline = time.monotonic() + timeout
    while os.path.exists(lock):
        if time.monotonic() >= deadline:
            raise IndexLockedError(
                "git's index is locked. If a git command is running here, such as a commit in an "
                f"editor, let it finish. If none is, run `rm {shlex.quote(lock)}`."
            )
        time.sleep(0.02)
