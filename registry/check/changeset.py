"""Which paths a change touches, and the commits on either side of it."""

import os
import re
import stat
import time
from dataclasses import dataclass
from functools import cached_property

from gate import git
from gate.git.log import Commit, Edit, Version, read_diff, read_log
from gate.git.objects import get_object_reader
from gate.git.repository import Repository
from gate.git.trees import GitTree, select_by_prefix
from registry.history.revisions import require_commit
from registry.workspace.errors import CommandError
from registry.workspace.git_reader import get_author_email
lazy from gate.history.contents import find_merge_changes


@dataclass
class Changeset:
    repository: Repository
    base: str  # the commit whose settings apply; empty before the first commit
    ancestor: str  # the commit that the change started from
    head: Commit  # it has no id if the change is not committed yet
    edits: dict[str, Edit]  # against the ancestor
    paths: list[str]  # those that the change itself makes differ from the base, sorted

    @classmethod
    def read_range(cls, repository: Repository, ref: str, head_ref: str = "HEAD") -> Changeset:
        """Return the commits that a pull request from `head_ref` into `ref` would bring."""
        worktree_root = repository.worktree_root
        base, head = require_commit(worktree_root, ref), require_commit(worktree_root, head_ref)
        ancestor = git.find_merge_base(worktree_root, base, head)
        if not ancestor:
            raise CommandError(
                f"{head_ref} and {ref} have no merge base here. In a shallow clone, run "
                "`git fetch --unshallow`, or check out with `fetch-depth: 0`."
            )
        edits = read_diff(worktree_root, ancestor, head)
        paths = sorted(edits)
        if base != ancestor:  # a branch that was stacked on a squashed one repeats its files
            differing = read_diff(worktree_root, base, head)
            paths = [path for path in paths if path in differing]
        head_commit = get_object_reader(worktree_root).read_commit(head)
        return cls(repository, base, ancestor, head_commit, edits, paths)

    @classmethod
    def read_uncommitted(cls, repository: Repository, is_staged: bool) -> Changeset:
        """Return the index or else the work tree, with its untracked files."""
        worktree_root = repository.worktree_root
        listing = None
        if not is_staged:
            args = ("ls-files", "-z", "--others", "--exclude-standard")
            listing = git.start_command(worktree_root, *args)
        head = git.resolve_commit(worktree_root, "HEAD")
        options = ["--cached"] if is_staged else []
        edits = read_diff(worktree_root, *options, head or git.get_empty_tree(worktree_root))
        for path in git.finish_command(listing).split("\0")[:-1] if listing else ():
            if not path.endswith("/"):  # which is another repository
                # One that git has been told to forget is also listed as deleted.
                old = edits[path].old if path in edits else None
                edits[path] = Edit(old, Version(_read_mode(f"{worktree_root}/{path}"), ""))
        now = int(time.time())
        parent_ids = [head, *repository.list_merge_heads()] if head else []
        commit = Commit(
            "", parent_ids, now, now, edits, author_email=_read_author_email(repository)
        )
        # git gives its hooks the date of the commit, which an amend takes from HEAD.
        if head and (date := re.fullmatch(r"@(\d+) .*", os.environ.get("GIT_AUTHOR_DATE", ""))):
            head_time = get_object_reader(worktree_root).read_commit(head).author_time
            if int(date[1]) == head_time:
                commit = commit._replace(author_time=head_time, is_amend=True)
        paths = sorted(edits)
        if len(commit.parents) > 1:  # what the other side brings was checked there
            parents = [GitTree(worktree_root, "", parent) for parent in commit.parents]
            trees = parents, GitTree(worktree_root, "", head, edits)
            candidates = {*paths, *read_diff(worktree_root, head, commit.parents[1])}
            paths = sorted(find_merge_changes(worktree_root, commit, trees, candidates))
        return cls(repository, head, head, commit, edits, paths)

    @cached_property
    def commits(self) -> list[Commit]:
        """Those that the base lacks, parents first."""
        if not self.head.id:
            return [self.head]
        if self.head.parents == [self.ancestor]:
            return [self.head._replace(edits=self.edits)]
        return read_log(self.repository.worktree_root, f"{self.base}..{self.head.id}", "--")

    @cached_property
    def main_head(self) -> str:
        """For uncommitted work in a linked worktree, the main worktree's commit. Else empty."""
        if self.head.id or not self.repository.get_main_worktree():
            return ""
        return git.resolve_commit(self.repository.worktree_root, "main-worktree/HEAD")

    def list_paths(self, prefix: str) -> list[str]:
        return select_by_prefix(self.paths, prefix)

    def get_new_tree(self, prefix: str) -> GitTree:
        worktree_root = self.repository.worktree_root
        if self.head.id:
            return GitTree(worktree_root, prefix, self.head.id)
        return GitTree(worktree_root, prefix, self.ancestor, self.edits)


def _read_author_email(repository: Repository) -> str:
    try:
        return get_author_email(repository)
    except CommandError:  # checking needs no identity
        return ""


def _read_mode(path: str) -> str:
    try:
        mode = os.lstat(path).st_mode
    except OSError:  # it was removed after git listed it
        mode = 0
    if stat.S_ISLNK(mode):
        return git.SYMLINK
    return "100755" if mode & stat.S_IXUSR else "100644"
