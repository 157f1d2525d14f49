"""A git worktree and its git directory, read without running git."""

import os

from gate.git.discovery import find_worktree_root
from gate.git.files import WorkTree, read_file
lazy from gate import git
lazy from gate.git.trees import read_sparse_files

OPERATION_MARKERS = {
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "MERGE_HEAD": "merge",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
}


class Repository:
    def __init__(self, worktree_root: str) -> None:
        self.worktree_root = worktree_root
        self.git_dir = self.common_dir = worktree_root + "/.git"
        if not os.path.isdir(self.git_dir):
            self.git_dir = self.common_dir = _read_path_file(worktree_root, self.git_dir)
            if os.path.exists(self.git_dir + "/commondir"):
                self.common_dir = _read_path_file(self.git_dir, self.git_dir + "/commondir")
        self.state_directory = self.git_dir + "/contracts"  # everything in it is disposable
        self.journal_path = self.state_directory + "/journal"  # exists during a transaction

    @classmethod
    def discover(cls, directory: str) -> Repository | None:
        worktree_root = find_worktree_root(directory)
        return cls(worktree_root) if worktree_root else None

    def get_main_worktree(self) -> Repository | None:
        """Return None unless this is a linked worktree of a clone that is not bare."""
        worktree_root, _, name = self.common_dir.rpartition("/")
        if self.git_dir == self.common_dir or name != ".git":
            return None
        return Repository(worktree_root)

    def map_to_main_worktree(self, directory: str) -> str:
        """Return the same directory in the main worktree, which may be this one."""
        main = self.get_main_worktree() or self
        return main.worktree_root + directory[len(self.worktree_root) :]

    def has_journal(self) -> bool:
        """Return whether a transaction is unfinished here or in the main worktree."""
        return any(
            os.path.exists(one.journal_path) for one in (self, self.get_main_worktree()) if one
        )

    def get_operation_in_progress(self) -> str:
        """Return "merge", "rebase", "cherry-pick", "revert" or ""."""
        for name, operation in OPERATION_MARKERS.items():
            if os.path.exists(f"{self.git_dir}/{name}"):
                return operation
        # With reftable these two are refs, not files.
        has_message = os.path.exists(self.git_dir + "/MERGE_MSG")
        if has_message and os.path.isdir(self.git_dir + "/reftable"):
            for name in ("CHERRY_PICK_HEAD", "REVERT_HEAD"):
                if git.resolve_commit(self.worktree_root, name):
                    return OPERATION_MARKERS[name]
        return ""

    def list_conflicted_paths(self) -> set[str]:
        """Return the paths that conflicted in the operation in progress, resolved or not."""
        # A squash, or a pick with --no-commit, leaves only MERGE_MSG.
        if not self.get_operation_in_progress() and not os.path.exists(self.git_dir + "/MERGE_MSG"):
            return set()
        rows = git.try_read_output(
            self.worktree_root, "ls-files", "-z", "--unmerged", "--resolve-undo"
        ).split("\0")
        return {row.partition("\t")[2] for row in rows if row}

    def list_head_files(self) -> list[str]:
        """Return the files of which one changes whenever HEAD moves."""
        ref = os.fsdecode(read_file(self.git_dir + "/HEAD") or b"").removeprefix("ref: ").strip()
        shared = [f"{self.common_dir}/{name}" for name in (ref, "packed-refs", "reftable")]
        return [self.git_dir + "/HEAD", self.git_dir + "/reftable", *shared]

    def list_merge_heads(self) -> list[str]:
        """Return the other parents of an uncommitted merge."""
        return (read_file(self.git_dir + "/MERGE_HEAD") or b"").decode().split()

    def get_prefix(self, directory: str) -> str:
        """Return the path from the worktree root: empty, or ending in a slash."""
        return f"{directory}/"[len(self.worktree_root) + 1 :]

    def get_withdrawals_tree(self, project_root: str) -> WorkTree:
        """Return the clone's copies of the records of revoked and rejected contracts.

        They are in the git directory, where every worktree and every branch sees them.
        """
        return WorkTree(
            f"{self.common_dir}/contracts-withdrawals/{self.get_prefix(project_root)}".rstrip("/")
        )

    def get_work_tree(self, project_root: str) -> WorkTree:
        prefix = self.get_prefix(project_root)
        if not os.path.exists(self.git_dir + "/info/sparse-checkout"):
            return WorkTree(project_root, prefix)
        return WorkTree(
            project_root,
            prefix,
            self.git_dir + "/index",
            lambda path: read_sparse_files(self.worktree_root, prefix, path),
        )


def _read_path_file(directory: str, pointer: str) -> str:
    target = os.fsdecode(read_file(pointer) or b"").removeprefix("gitdir: ").rstrip("\r\n")
    return os.path.normpath(os.path.join(directory, target))
