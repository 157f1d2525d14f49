"""Finds the root of a git worktree without running git."""

import os


def find_worktree_root(directory: str) -> str:
    """Return the root of the worktree that contains `directory`, or ""."""
    while directory and not os.path.exists(directory + "/.git"):
        directory = directory.rpartition("/")[0]
    return directory
