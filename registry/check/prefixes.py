"""Which projects govern a change, and each one's prefix on each side of it."""

from typing import NamedTuple

from gate import git
from gate.core.models import MANIFEST_FILE
from gate.git.log import read_diff
from gate.history.moves import find_moves, find_prefixes
from registry.check.changeset import Changeset


class ProjectPrefixes(NamedTuple):
    """They differ only if the project's directory was moved."""

    base: str
    ancestor: str
    new: str


class Projects(NamedTuple):
    governing: list[ProjectPrefixes]
    added: list[str]  # the prefixes of those that the change adds


def find_projects(change: Changeset) -> Projects:
    worktree_root, files = change.repository.worktree_root, []
    if change.base:
        files = git.read_nul_fields(worktree_root, "ls-tree", "-r", "--name-only", change.base)
    base_moves = {}
    if change.base != change.ancestor and change.ancestor:
        base_moves = find_moves(read_diff(worktree_root, change.ancestor, change.base))
    old_prefixes = {new: old for old, new in base_moves.items()}
    moves, governing = find_moves(change.edits), []
    for base in sorted(find_prefixes(files)):
        old = old_prefixes.get(base, base)
        governing.append(ProjectPrefixes(base, old, moves.get(old, old)))
    known = {prefix for prefixes in governing for prefix in prefixes}
    added = sorted(find_prefixes(change.paths) - known)
    added = [prefix for prefix in added if change.get_new_tree(prefix).get_mode(MANIFEST_FILE)]
    if not governing and not change.head.id:
        # Before its first commit a manifest governs by itself, but a branch cannot bring one.
        governing = [ProjectPrefixes(prefix, prefix, prefix) for prefix in added]
    return Projects(governing, added)
