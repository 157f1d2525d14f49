"""Lists the clone's other worktrees, and the branches that HEAD has not merged."""

import os
from dataclasses import dataclass

from gate import git
from gate.git.repository import Repository

DEFAULT_BRANCHES = ("main", "master")
# In order of preference. A local branch may have commits that were never pushed or checked.
_BRANCH_NAMES = (*DEFAULT_BRANCHES, "trunk", "develop")
DEFAULT_REFS = (
    *(f"refs/remotes/origin/{name}" for name in ("HEAD", *_BRANCH_NAMES)),
    *(f"refs/heads/{name}" for name in _BRANCH_NAMES),
)
# An unpushed review of a remote branch whose name is in use locally is committed on
# contracts-review/NUMBER/NAME.
REVIEW_BRANCH_PREFIX = "contracts-review/"
_COLUMNS = (
    "refname",
    "objectname",
    "tree",
    "symref",
    "worktreepath",
    "upstream",
    "upstream:trackshort",
)


@dataclass(frozen=True)
class Branch:
    ref: str
    commit: str
    tree: str
    # The fetched branch to which a review can be pushed; empty if there is none.
    remote_ref: str = ""
    has_diverged: bool = False  # from `remote_ref`

    @property
    def name(self) -> str:
        return get_short_name(self.ref)

    @property
    def is_remote(self) -> bool:
        return self.ref == self.remote_ref


def find_default_commit(worktree_root: str) -> str:
    """Return the default branch's commit, or "" if the clone has none of the usual names."""
    return next(iter(list_default_commits(worktree_root)), "")


def list_default_commits(worktree_root: str) -> list[str]:
    """Return the commits of the remote's DEFAULT_REFS or, if it has none, of the local ones."""
    args = ("for-each-ref", "--format=%(refname) %(objectname)", *DEFAULT_REFS)
    commits = dict(line.split(" ") for line in git.read_output(worktree_root, *args).splitlines())
    refs = [ref for ref in DEFAULT_REFS if ref in commits]
    return [commits[ref] for ref in [r for r in refs if r.startswith("refs/remotes/")] or refs]


def get_short_name(ref: str) -> str:
    """Return `ref` without `refs/heads/` or `refs/remotes/`."""
    return ref.split("/", 2)[-1]


def get_name_on_remote(branch: str) -> str:
    """Return `branch` without any REVIEW_BRANCH_PREFIX and number."""
    if branch.startswith(REVIEW_BRANCH_PREFIX):
        return branch.split("/", 2)[-1]
    return branch


def list_unmerged_branches(worktree_root: str) -> list[Branch]:
    """Return the unmerged branches that are not checked out, oldest first.

    Of a local branch and its upstream, only the one that contains the other is returned.
    """
    if not git.resolve_commit(worktree_root, "HEAD"):
        return []
    columns = "".join(f"%({column})%00" for column in _COLUMNS)
    options = ("--no-merged=HEAD", "--sort=committerdate", f"--format={columns}")
    output = git.try_read_output(
        worktree_root, "for-each-ref", *options, "refs/heads", "refs/remotes"
    )
    branches, contained = [], set()
    for row in (output + "\n").split("\0\n")[:-1]:
        ref, commit, tree, symref, worktree, upstream, distance = row.split("\0")
        if symref or worktree:
            continue
        if ref.startswith("refs/remotes/"):
            branches.append(Branch(ref, commit, tree, ref))
        elif not distance or not _is_counterpart(ref, upstream):
            branches.append(Branch(ref, commit, tree))
        elif distance == "<>":
            branches.append(Branch(ref, commit, tree, upstream, has_diverged=True))
        elif distance != "<":
            branches.append(Branch(ref, commit, tree, upstream))
            contained.add(upstream)
    return sorted((b for b in branches if b.ref not in contained), key=_get_sort_key)


def _is_counterpart(ref: str, upstream: str) -> bool:
    """Return whether `upstream` has the name of `ref`, and is not only its start point."""
    name = get_name_on_remote(get_short_name(ref))
    return upstream.startswith("refs/remotes/") and get_short_name(upstream).endswith("/" + name)


def _get_sort_key(branch: Branch) -> tuple[bool, bool]:
    return branch.has_diverged, branch.name.removeprefix("origin/") not in DEFAULT_BRANCHES


def list_other_worktrees(repository: Repository) -> list[str]:
    """Return the roots of the other worktrees, the main one first."""
    if not os.path.isdir(repository.common_dir + "/worktrees"):
        return []
    rows = git.try_read_output(repository.worktree_root, "worktree", "list", "--porcelain").split(
        "\n"
    )
    worktree_roots = [row.removeprefix("worktree ") for row in rows if row.startswith("worktree ")]
    return [
        worktree_root
        for worktree_root in map(os.path.realpath, worktree_roots)
        if worktree_root != repository.worktree_root and os.path.exists(worktree_root + "/.git")
    ]
