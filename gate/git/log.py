"""Commits and their edits, parsed from git's raw log and diff format."""

from typing import NamedTuple
lazy from collections.abc import Generator, Iterator

from gate import git
from gate.core.text import format_timestamp

# Each of these overrides a setting that a user may have.
DIFF_OPTIONS = ("--no-renames", "--no-relative", "--no-color", "--ignore-submodules=dirty")
_RAW_OPTIONS = ("-z", "--raw", "--no-abbrev", *DIFF_OPTIONS)
_LOG_OPTIONS = ("--root", "--diff-merges=first-parent", "--no-follow", "--encoding=UTF-8")
_LOG_FORMAT = "--format=%H %P%n%at %ct%n%an%n%ae%n%s"
_ABSENT_MODE = "000000"


class Version(NamedTuple):
    """What git holds at a path. `id` is empty for content that is only in the work tree."""

    mode: str
    id: str


class Edit(NamedTuple):
    old: Version | None
    new: Version | None


class Commit(NamedTuple):
    """A commit or, with an empty `id`, the commit that the index or the work tree would make."""

    id: str
    parents: list[str]
    author_time: int  # a rebase keeps this one
    commit_time: int
    # Against the first parent, by path from the worktree root. A submodule's path ends in "/".
    edits: dict[str, Edit]
    author_name: str = ""
    author_email: str = ""
    subject: str = ""
    is_amend: bool = False  # it has no id yet, and may replace its parent

    @property
    def author(self) -> str:
        return f"{self.author_name} <{self.author_email}>"

    @property
    def authored_at(self) -> str:
        return format_timestamp(self.author_time)

    @property
    def committed_at(self) -> str:
        return format_timestamp(self.commit_time)

    @property
    def short_id(self) -> str:
        return self.id[:10]


def iter_log(worktree_root: str, *selection: str) -> Generator[Commit]:
    """Yield commits, newest first. `selection` is the options, revisions and paths of `git log`."""
    args = ("log", *_RAW_OPTIONS, *_LOG_OPTIONS, _LOG_FORMAT, *selection)
    fields = git.stream_fields(worktree_root, "\0", *args)
    commit = None
    try:
        for field in fields:
            if commit and field.startswith((":", "\n:")):
                _add_edit(commit.edits, field, next(fields))
            elif field:
                if commit:
                    yield commit
                commit = _parse_header(field)
    finally:
        fields.close()
    if commit:
        yield commit


def read_log(worktree_root: str, *selection: str) -> list[Commit]:
    """Return commits, parents first."""
    return list(iter_log(worktree_root, "--topo-order", *selection))[::-1]


def read_diff(worktree_root: str, *revisions: str) -> dict[str, Edit]:
    """Return the edits that `git diff` finds for `revisions`. Both ends of a rename count."""
    output = git.read_output(worktree_root, "diff", *_RAW_OPTIONS, *revisions, "--")
    fields: Iterator[str] = iter(output.split("\0")[:-1])
    edits: dict[str, Edit] = {}
    for summary in fields:
        _add_edit(edits, summary, next(fields))
    return edits


def list_changed_paths(worktree_root: str, *revisions: str) -> list[str]:
    return list(read_diff(worktree_root, *revisions))


def _parse_header(header: str) -> Commit:
    ids, times, author_name, author_email, subject = header.split("\n", 4)
    commit_id, *parents = ids.split()
    author_time, commit_time = (int(seconds or 0) for seconds in times.split(" "))
    return Commit(
        commit_id, parents, author_time, commit_time, {}, author_name, author_email, subject
    )


def _add_edit(edits: dict[str, Edit], summary: str, path: str) -> None:
    old_mode, new_mode, old_id, new_id, _ = summary.lstrip("\n:").split()
    if git.SUBMODULE in (old_mode, new_mode):
        path += "/"
    old = None if old_mode == _ABSENT_MODE else Version(old_mode, old_id)
    new = None if new_mode == _ABSENT_MODE else Version(new_mode, new_id.strip("0") and new_id)
    edits[path] = Edit(old, new)
