"""Read-only access to git and the file system. This module runs every git command that reads."""

import os
lazy import tempfile
lazy from collections.abc import Generator
lazy from itertools import batched

from gate.core.errors import GateError
lazy from gate.git.discovery import find_worktree_root
lazy from gate.git.process import Process

NO_GIT = "git is not on PATH. Install it."
SYMLINK = "120000"
SUBMODULE = "160000"
MAX_ARGUMENT_COUNT = 500  # per command, since a command line has a size limit
# Never take the index lock from under the user, and never read a file name as a pattern.
GLOBAL_OPTIONS = ("--no-optional-locks", "--literal-pathspecs", "-c", "log.showSignature=false")


class GitError(GateError):
    """git is missing, or a git command failed."""


def start_command(directory: str, *args: str, **variables: str) -> Process:
    try:
        return Process(["git", *GLOBAL_OPTIONS, "-C", directory, *args], **variables)
    except FileNotFoundError:
        raise GitError(NO_GIT) from None


def finish_command(process: Process, stdin: bytes = b"", max_status: int = 0) -> str:
    """Return the stdout of `process`. Raise GitError if its exit status exceeds `max_status`."""
    status, stdout, stderr = process.finish(stdin)
    if not 0 <= status <= max_status:
        raise GitError(f"git: {os.fsdecode(stderr).strip() or f'exit status {status}'}")
    return os.fsdecode(stdout)


def read_output(directory: str, *args: str) -> str:
    return finish_command(start_command(directory, *args))


def try_read_output(directory: str, *args: str) -> str:
    """Return the stripped output of a command whose exit status 1 means "no result"."""
    return finish_command(start_command(directory, *args), max_status=1).strip()


def read_nul_fields(directory: str, command: str, *args: str) -> list[str]:
    return read_output(directory, *command.split(), "-z", *args).split("\0")[:-1]


def read_in_batches(directory: str, args: list[str], operands: list[str]) -> str:
    """Run `args` with each batch of `operands`, and concatenate the output."""
    batches = batched(operands, MAX_ARGUMENT_COUNT, strict=False)
    return "".join(read_output(directory, *args, *batch) for batch in batches)


def stream_fields(directory: str, separator: str, *args: str) -> Generator[str]:
    """Yield each field that ends in `separator` while git runs. Closing this stops git."""
    process = start_command(directory, *args, GIT_FLUSH="0")  # 1 would flush after each commit
    remainder = b""
    try:
        while chunk := process.read_chunk():
            complete, found, remainder = (remainder + chunk).rpartition(separator.encode())
            if found:
                yield from os.fsdecode(complete).split(separator)
    except GeneratorExit:
        process.terminate()
        raise
    finish_command(process)


def resolve_commit(directory: str, revision: str) -> str:
    """Return the id of the commit that `revision` names, or "" if there is none."""
    return try_read_output(
        directory, "rev-parse", "-q", "--verify", "--end-of-options", revision + "^{commit}"
    )


def find_merge_base(directory: str, one: str, other: str) -> str:
    return try_read_output(directory, "merge-base", one, other)


def is_ancestor(directory: str, ancestor_id: str, descendant: str) -> bool:
    return find_merge_base(directory, ancestor_id, descendant) == ancestor_id


def get_empty_tree(directory: str) -> str:
    """Return the id that replaces HEAD before the first commit, for the repository's hash."""
    return try_read_output(directory, "hash-object", "-t", "tree", os.devnull)


def get_head_or_empty_tree(directory: str) -> str:
    return resolve_commit(directory, "HEAD") or get_empty_tree(directory)


def filter_ignored(paths: list[str]) -> list[str]:
    """Return those of the absolute `paths` that git ignores."""
    by_directory: dict[str, list[str]] = {}
    for path in paths:
        by_directory.setdefault(os.path.dirname(path), []).append(path)
    by_worktree: dict[str, list[str]] = {}
    for directory, group in by_directory.items():
        worktree_root = find_worktree_root(directory)
        literal_path = os.path.realpath(worktree_root) + directory[len(worktree_root) :]
        # git refuses a path that leads through a symlink.
        if worktree_root and os.path.realpath(directory + "/") == os.path.normpath(literal_path):
            by_worktree.setdefault(worktree_root, []).extend(group)
    ignored = []
    for worktree_root, group in by_worktree.items():
        args = ("--no-literal-pathspecs", "check-ignore", "-z", "--stdin")
        process = start_command(worktree_root, *args)
        output = finish_command(process, os.fsencode("\0".join(group)), max_status=1)
        ignored += output.split("\0")[:-1]
    return ignored


def is_ignored(path: str) -> bool:
    return bool(filter_ignored([path]))


def is_case_insensitive(directory: str) -> bool:
    return try_read_output(directory, "config", "--bool", "core.ignorecase") == "true"


def list_files(directory: str, *paths: str) -> list[str]:
    """Return the tracked files, and the untracked ones that are not ignored."""
    return read_nul_fields(
        directory, "ls-files", "--cached", "--others", "--exclude-standard", "--", *paths
    )


def merge_file(base: bytes, ours: bytes, theirs: bytes) -> tuple[bytes, bool]:
    """Return git's three-way merge, and whether it is free of conflicts."""
    with tempfile.TemporaryDirectory() as directory:
        for name, data in (("ours", ours), ("base", base), ("theirs", theirs)):
            with open(f"{directory}/{name}", "wb") as file:
                file.write(data)
        process = start_command(directory, "merge-file", "-p", "ours", "base", "theirs")
        status, merged, _ = process.finish()
    if not 0 <= status < 128:  # binary content; a lower status is the number of conflicts
        return ours, False
    return merged, status == 0
