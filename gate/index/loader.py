"""Loads a registry from any FileTree, with no cache on disk."""

lazy from collections.abc import Sequence

from gate import git
from gate.core import records
from gate.core.derived_trees import MergedTree
from gate.core.errors import InvalidFileError
from gate.core.file_tree import FileTree
from gate.core.merging import merge_entries
from gate.core.models import Entry
from gate.core.text import format_timestamp
from gate.git.discovery import find_worktree_root
from gate.git.repository import Repository
from gate.git.signatures import verify_signature
from gate.index.compiler import compile_index
from gate.rules.decision import Registry
from gate.settings.project import ProjectSettings
lazy from gate.core.policy import Verifier
lazy from gate.git.trees import GitTree
lazy from gate.index.task_history import TaskHistory


def load_registry(
    tree: FileTree,
    project_root: str,
    now: str,
    ignore_case: bool,
    tips: Sequence[str] = (),
    verifier: Verifier = verify_signature,
) -> Registry:
    """Raise InvalidFileError if the manifest is invalid.

    A MergedTree has the settings of its base, and the merged entries of both sides. A small fix is
    closed if one of the commits `tips`, or an ancestor, has used it.
    """
    index = compile_index(*read_settings(tree), now, ignore_case)
    registry = Registry(index, tree, project_root, now, verifier)
    if tips:
        history = TaskHistory(find_worktree_root(project_root), [tree.prefix], list(tips))
        registry.find_fix_end = history.find_entry_end
    return registry


def load_rules(
    tree: FileTree, project_root: str, ignore_case: bool, has_gate_config: bool = True
) -> Registry:
    """Return a registry with the settings of `tree` and no entries.

    Without `has_gate_config`, the gate's configuration files are decided like any other path.
    """
    index = compile_index(ProjectSettings(tree), [], "", ignore_case, has_gate_config)
    return Registry(index, tree, project_root, format_timestamp(), verify_signature)


def read_settings(tree: FileTree) -> tuple[ProjectSettings, list[Entry]]:
    if isinstance(tree, MergedTree):
        settings = ProjectSettings(tree.base)
        return settings, _merge_tree_entries(tree, settings.entries)
    settings = ProjectSettings(tree)
    return settings, settings.entries


def merge_with_main_worktree(repository: Repository, main: FileTree, tree: FileTree) -> MergedTree:
    """Combine the project in the linked worktree `repository` with that in the main worktree."""
    try:
        fork = git.find_merge_base(repository.worktree_root, "HEAD", "main-worktree/HEAD")
    except git.GitError:  # one of them has no commit yet
        fork = ""
    return MergedTree(main, GitTree(repository.worktree_root, tree.prefix, fork), tree)


def _merge_tree_entries(tree: MergedTree, base_entries: list[Entry]) -> list[Entry]:
    try:
        new_entries = ProjectSettings(tree.new).entries
    except InvalidFileError:  # the new side has no manifest, or an invalid one
        return base_entries
    old_entries = base_entries
    if tree.ancestor is not tree.base:
        old_entries = ProjectSettings(tree.ancestor, must_be_valid=False).entries
    approved_ids = {entry.id for entry in new_entries + base_entries if entry.status == "approved"}
    entries = merge_entries(old_entries, base_entries, new_entries)
    for index, entry in enumerate(entries):
        # One side may have approved again what the other side ended. The records decide that.
        if entry.status != "approved" and entry.id in approved_ids and _has_ended(tree, entry):
            entries[index] = entry.replace(status="approved")
    return entries


def _has_ended(tree: FileTree, entry: Entry) -> bool:
    files = records.list_record_files(tree, records.get_directory(entry.id))
    return any(records.get_file_action(file) in records.TERMINAL_ACTIONS for file in files)
