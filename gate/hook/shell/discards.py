"""Deleting an approval that is not committed only locks, so it is neither denied nor reported."""

import os
lazy from collections.abc import Collection

from gate import git
from gate.core import records
from gate.core.models import ENTRIES_DIRECTORY, RECORDS_DIRECTORY
from gate.git.discovery import find_worktree_root
from gate.git.trees import GitTree


def select_discarded(deleted_paths: Collection[str], revision: str = "HEAD") -> set[str]:
    """Return those of the absolute `deleted_paths` that are registry files that `revision` lacks.

    Deleting only a close or a revoke would reopen the scope, so such a record is excluded.
    """

    def is_uncommitted(path: str) -> bool:
        root = find_worktree_root(os.path.dirname(path))
        if not root:
            return False
        tree = GitTree(root, "", git.resolve_commit(root, revision) if revision else "")
        return not tree.get_mode(path.removeprefix(root + "/"))

    def leaves_approval(path: str) -> bool:
        directory = os.path.dirname(path)
        names = os.listdir(directory) if os.path.isdir(directory) else []
        siblings = [f"{directory}/{name}" for name in names]
        return any(other not in deleted_paths and is_uncommitted(other) for other in siblings)

    markers = f"/{ENTRIES_DIRECTORY}/", f"/{RECORDS_DIRECTORY}/"
    return {
        path
        for path in deleted_paths
        if any(marker in path for marker in markers) and is_uncommitted(path)
        if records.get_file_action(path) not in records.TERMINAL_ACTIONS
        or not leaves_approval(path)
    }
