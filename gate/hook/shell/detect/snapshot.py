"""The state of a worktree at one time, in enough detail to find later changes."""

import os
import stat
import time
lazy from collections.abc import Iterable
lazy from typing import TypedDict

from gate import git
from gate.git import store
from gate.git.files import get_stat_signature
lazy from gate.git.files import StatSignature

TYPE_CHECKING = False
if TYPE_CHECKING:

    class DirtyFile(TypedDict):
        status: str  # the two status letters of `git status`
        signature: StatSignature
        checksum: int | None  # None for a file that the gate does not protect

    class HookConfig(TypedDict):
        """A file that git may not track, and of which one part can disable the gate."""

        signature: StatSignature
        checksum: int  # of that part
        has_registration: bool  # `contracts install` has written to it

    class Refs(TypedDict):
        signatures: dict[str, StatSignature]  # one of these changes with any of the refs
        branches: dict[str, str]  # commit by ref name
        foreign_branches: list[str]  # checked out in another worktree
        stashes: list[str]
        resolved_conflicts: list[str]  # the rows of `git ls-files --resolve-undo`

    class Snapshot(TypedDict):
        """`dirty`, `contents` and `conflicted` have paths from `worktree_root`."""

        worktree_root: str
        project_roots: list[str]
        timestamp_ns: int
        head: str
        branch: str
        refs: Refs
        dirty: dict[str, DirtyFile]
        contents: dict[str, bytes | None]  # of some of the dirty files
        gate_files: dict[str, StatSignature]  # `git status` omits them if they are ignored
        hook_configs: dict[str, HookConfig]
        git_hooks: dict[str, StatSignature]  # these determine whether the commit check runs
        conflicted: list[str]
        merge_heads: list[str]  # the commits that an unfinished merge or rebase is applying
        rebase_origin: str  # the commit at which an unfinished rebase started
        squashed: list[str]  # the revisions that the command gives to `git merge --squash`


UNTRACKED = "??"
UNMERGED = "UU"
STATUS_OPTIONS = "--porcelain=v2 -z --branch --no-ahead-behind --no-renames -uall"


class Status:
    """The result of `git status`, which runs from construction until `wait`."""

    def __init__(self, worktree_root: str) -> None:
        self.worktree_root = worktree_root
        # File timestamps lag the system clock by up to their resolution.
        self.timestamp_ns = time.time_ns() - store.TIMESTAMP_RESOLUTION_NS
        self.head = ""  # empty before the first commit
        self.branch = ""  # a ref name; empty if HEAD is detached
        self.dirty: dict[str, str] = {}  # status letters by path from `worktree_root`
        self._process = git.start_command(worktree_root, "status", *STATUS_OPTIONS.split())
        self._is_finished = False

    def wait(self) -> Status:
        if not self._is_finished:
            self._is_finished = True
            for line in git.finish_command(self._process).split("\0"):
                self._parse_line(line)
        return self

    def _parse_line(self, line: str) -> None:
        if line.startswith("# branch.oid ") and not line.endswith(" (initial)"):
            self.head = line.rpartition(" ")[2]
        elif line.startswith("# branch.head ") and not line.endswith(" (detached)"):
            self.branch = "refs/heads/" + line.rpartition(" ")[2]
        elif line.startswith("? "):
            if not _is_sandbox_stub(f"{self.worktree_root}/{line[2:]}"):
                self.dirty[line[2:]] = UNTRACKED
        elif line.startswith("u "):
            self.dirty[line.split(" ", 10)[-1]] = UNMERGED
        elif line.startswith("1 "):
            _, letters, submodule, *_, path = line.split(" ", 8)
            if not submodule.startswith("S"):
                self.dirty[path] = letters
            elif not submodule.endswith(".."):  # the submodule has dirty files
                inner = Status(f"{self.worktree_root}/{path}").wait().dirty
                self.dirty.update({f"{path}/{name}": inner[name] for name in inner})


def _is_sandbox_stub(path: str) -> bool:
    """bubblewrap creates an empty, read-only file as the mount point of a path that it denies."""
    try:
        status = os.lstat(path)
    except OSError:
        return False
    return status.st_size == 0 and status.st_mode == stat.S_IFREG | 0o444


def read_statuses(worktree_roots: Iterable[str]) -> dict[str, Status]:
    """Run `git status` concurrently in those of `worktree_roots` that still exist."""
    statuses = [Status(root) for root in worktree_roots if os.path.exists(root + "/.git")]
    return {status.worktree_root: status.wait() for status in statuses}


def is_unchanged(snapshot: Snapshot, status: Status) -> bool:
    """The usual case, which needs no further git command."""
    dirty = snapshot["dirty"]
    if status.head != snapshot["head"] or status.dirty != {n: dirty[n]["status"] for n in dirty}:
        return False
    signatures = snapshot["gate_files"] | snapshot["git_hooks"] | snapshot["refs"]["signatures"]
    for path, config in snapshot["hook_configs"].items():
        signatures[path] = config["signature"]
    for name, file in dirty.items():
        signatures[f"{status.worktree_root}/{name}"] = file["signature"]
    return are_signatures_current(signatures)


def are_signatures_current(signatures: dict[str, StatSignature]) -> bool:
    return all(get_stat_signature(path) == signature for path, signature in signatures.items())


def get_signatures(paths: Iterable[str]) -> dict[str, StatSignature]:
    return {path: get_stat_signature(path) for path in paths}


def get_change_time_ns(path: str) -> int:
    """Return the ctime of `path` or, if it does not exist, of its nearest existing parent."""
    while not os.path.lexists(path):
        path = os.path.dirname(path)
    return os.lstat(path).st_ctime_ns
