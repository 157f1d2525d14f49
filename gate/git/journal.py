"""Reads the journal of a transaction that is running, or that was interrupted."""

from gate import git
from gate.git import store
from gate.git.log import list_changed_paths
from gate.git.repository import Repository


def list_committed_since(worktree_root: str, commit: str) -> list[str]:
    """Return the paths that differ between HEAD and `commit`, which may be empty."""
    head = git.resolve_commit(worktree_root, "HEAD")
    if not head:
        return []
    return list_changed_paths(worktree_root, commit or git.get_empty_tree(worktree_root), head)


def read_original_files(repository: Repository) -> dict[str, bytes | None]:
    """By absolute path, the previous content of each file that is written but not committed."""
    fields = store.load_value(repository.journal_path)
    if fields is None:
        return {}
    originals = {path: before for path, before, _ in fields["files"]}
    committed = list_committed_since(repository.worktree_root, fields["head"])
    if {f"{repository.worktree_root}/{name}" for name in committed} >= originals.keys():
        return {}
    return originals
