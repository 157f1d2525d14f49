"""Writes files and commits them, all or nothing, even if the process is killed on the way.

A journal in the git directory holds the previous content of each file. The next holder of the lock
resolves a leftover journal: it restores the files unless the commit exists.
Until the commit exists, the gate reads the journal too, and counts no approval that it adds.
"""

import contextlib
import os
import signal
import sys
from collections.abc import Callable, Iterator
from typing import BinaryIO

from gate import git
from gate.core.models import CONFIG_FILE
from gate.core.text import escape_unprintable
from gate.git import store, write_log
from gate.git.files import read_file
from gate.git.repository import Repository
from registry.storage.files import Files, filter_changed, write_file
from registry.storage.journal import (
    INDEX_LOCK_TIMEOUT_SECONDS,
    IndexLockedError,
    Journal,
    LockTimeoutError,
    Write,
    lock_journal,
    wait_for_index,
    wait_for_lock,
)
from registry.workspace.errors import CommandError
from registry.workspace.git_reader import get_git_path
from registry.workspace.git_writer import GitCommandError, GitWriter, to_pathspecs

LOCK_TIMEOUT_SECONDS = 300
MESSAGE_RULES_HINT = (
    f"If a rule for commit messages refused it, set commit_subject or signoff in {CONFIG_FILE}; "
    "`contracts init` takes --commit-subject and --signoff."
)


@contextlib.contextmanager
def lock_repository(
    repository: Repository, timeout: float = LOCK_TIMEOUT_SECONDS
) -> Iterator[None]:
    """Exclude other `contracts` commands, and first recover from an interrupted one."""
    os.makedirs(repository.state_directory, exist_ok=True)
    with open(repository.state_directory + "/lock", "ab") as file:
        if not wait_for_lock(file, timeout):
            raise LockTimeoutError(
                "another `contracts` command is still running here. Try again after it."
            )
        _recover_journal(repository, timeout)
        yield


def recover_if_idle(repository: Repository) -> None:
    """Recover from an interrupted command if possible. Never blocks a read-only command."""
    try:
        with lock_repository(repository, timeout=0):
            pass
    except IndexLockedError as error:
        _print_notice(f"an interrupted command cannot be undone yet: {error}")
    except LockTimeoutError, OSError:  # inside a writer's commit hook, or with no write access
        pass


def _recover_journal(repository: Repository, timeout: float) -> None:
    if not os.path.exists(repository.journal_path):
        return
    with lock_journal(repository, timeout):
        # A commit that someone is making may include these files, so wait until it has ended.
        wait_for_index(repository, min(timeout, INDEX_LOCK_TIMEOUT_SECONDS))
        journal = Journal.load(repository)
        if journal and journal.resolve_transaction(GitWriter(repository), after_kill=True):
            _print_notice("an interrupted command has been undone.")
        store.remove_file(repository.journal_path)


@contextlib.contextmanager
def exit_on_signals() -> Iterator[None]:
    """Turns SIGTERM and SIGHUP into SystemExit, so that a rollback runs as it does on SIGINT."""
    numbers = [n for n in (signal.SIGTERM, signal.SIGHUP) if signal.getsignal(n) == signal.SIG_DFL]
    is_exiting = False

    def exit_once(number: int, frame: object) -> None:
        nonlocal is_exiting
        if not is_exiting:  # a second signal must not interrupt the rollback
            is_exiting = True
            raise SystemExit(128 + number)

    for number in numbers:
        signal.signal(number, exit_once)
    try:
        yield
    finally:
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)


def _print_notice(message: str) -> None:
    print(f"contracts: {escape_unprintable(message)}", file=sys.stderr)


@exit_on_signals()
def commit_files(
    writer: GitWriter,
    files: Files,
    extra_paths: list[str],
    message: str | None,
    signoff: bool,
    copies: Files,
    on_commit_start: Callable[[], None] | None = None,
) -> str:
    """Write `files`, and commit them with `extra_paths`. The caller holds the lock.

    With no `message` they are only staged.
    `copies` are withdrawal copies: written first, not committed, and removed by a rollback.
    `on_commit_start` is called while `git commit` runs.
    """
    repository = writer.repository
    wait_for_index(repository)
    journal = _build_journal(repository.worktree_root, files, extra_paths, list(copies))
    journal.save(repository)
    try:
        with lock_journal(repository, 0) as journal_file:
            for path, data in copies.items():
                write_file(path, data)
            for write in journal.writes:
                write_file(write.path, write.after)
            write_log.record_writes(repository, [write.path for write in journal.writes])
            if message is None:
                set_staged(writer, journal.commit_names, True)
            else:
                _run_commit(writer, journal, journal_file, message, signoff, on_commit_start)
    except BaseException as error:
        is_undone = journal.resolve_transaction(writer, after_kill=False)
        if is_undone and isinstance(error, CommandError):
            raise CommandError(
                f"{error}\nNothing was changed. Fix that, and run this again."
            ) from None
        raise
    commit = git.resolve_commit(repository.worktree_root, "HEAD") if message else ""
    write_log.record_writes(repository, [], commit)
    os.unlink(repository.journal_path)
    return commit


def set_staged(writer: GitWriter, names: list[str], is_staged: bool) -> None:
    """Add `names`, which are relative to the worktree root, to git's index, or reset them."""
    wait_for_index(writer.repository)
    command = ("add", "--force", "--sparse") if is_staged else ("reset", "--quiet")
    writer.run(*command, "--", *to_pathspecs(names))


def _build_journal(
    worktree_root: str, files: Files, extra_paths: list[str], copies: list[str]
) -> Journal:
    files = {os.path.realpath(path): data for path, data in filter_changed(files).items()}
    paths = list(dict.fromkeys([*files, *map(os.path.realpath, extra_paths)]))
    for path in paths:
        if not path.startswith(worktree_root + "/"):
            raise CommandError(
                f"{path} is outside the repository. Remove the symlink that leads there."
            )
    names = [path[len(worktree_root) + 1 :] for path in paths]
    top_level_names = {name.partition("/")[0] for name in names}
    tracked = set(git.read_nul_fields(worktree_root, "ls-files", "--", *top_level_names))
    untracked = [
        name
        for name, path in zip(names, paths, strict=True)
        if name not in tracked and (files.get(path) is not None or os.path.exists(path))
    ]
    writes = [Write(path, read_file(path), data) for path, data in files.items()]
    return Journal(writes, names, untracked, git.resolve_commit(worktree_root, "HEAD"), copies)


def _run_commit(
    writer: GitWriter,
    journal: Journal,
    journal_file: BinaryIO,
    message: str,
    signoff: bool,
    on_commit_start: Callable[[], None] | None,
) -> None:
    state_directory, worktree_root = (
        writer.repository.state_directory,
        writer.repository.worktree_root,
    )

    def run_git(names: list[str], *args: str, on_start: Callable[[], None] | None = None) -> None:
        store.write_atomically(
            state_directory + "/paths", os.fsencode("\0".join(to_pathspecs(names)))
        )
        wait_for_index(writer.repository)
        from_file = (f"--pathspec-from-file={state_directory}/paths", "--pathspec-file-nul")
        writer.run(*args, *from_file, stdin=journal_file, on_start=on_start)

    def read_contents() -> list[bytes | None]:
        return [read_file(f"{worktree_root}/{name}") for name in journal.commit_names]

    if journal.untracked_names:
        run_git(journal.untracked_names, "add", "--intent-to-add", "--force", "--sparse")
    store.write_atomically(state_directory + "/message", message.encode("utf-8", "replace"))
    command = [
        "commit",
        "--only",
        "--quiet",
        "--cleanup=whitespace",
        f"--file={state_directory}/message",
    ]
    if signoff:
        command.append("--signoff")
    written = read_contents()
    with _add_message_rules_hint(writer):
        try:
            run_git(journal.commit_names, *command, on_start=on_commit_start)
        except GitCommandError:
            if read_contents() == written:
                raise
            # A formatter hook fails once, after it has reformatted the files.
            run_git(journal.commit_names, *command)
    if read_contents() != written:  # git leaves the index as it was before the hook
        run_git(journal.commit_names, "reset", "--quiet")


@contextlib.contextmanager
def _add_message_rules_hint(writer: GitWriter) -> Iterator[None]:
    """Add the hint if a commit-msg hook exists: git does not name the failing hook."""
    try:
        yield
    except GitCommandError as error:
        if os.access(get_git_path(writer.user_repository, "hooks/commit-msg"), os.X_OK):
            raise GitCommandError(f"{error}\n{MESSAGE_RULES_HINT}") from None
        raise
