"""Keeps a transaction from opening a scope until its commit exists. Loaded only with a journal."""

import os

from gate.core.derived_trees import OverlayTree
from gate.core.errors import GateError
from gate.core.file_tree import FileTree
from gate.core.models import MANIFEST_FILE, ContractEvaluation, Entry
from gate.git.files import WorkTree
from gate.git.journal import read_original_files
from gate.git.repository import Repository
from gate.index.loader import load_registry, merge_with_main_worktree
from gate.index.rebuild import CloneEvaluator
from gate.rules.decision import Registry

NOT_COMMITTED = "the command that approves it has not committed"


class Rollback:
    """A project as it would be if the uncommitted transactions that it depends on were undone."""

    def __init__(self, repository: Repository, work_trees: list[WorkTree], now: str) -> None:
        """`work_trees` are the project's own, then the main worktree's if that governs it."""
        project_root = work_trees[0].project_root
        self._clone_evaluator = CloneEvaluator(repository, project_root)
        self._registry: Registry | None = None
        self._has_changes = True
        try:
            originals = read_original_files(repository)
            if main := repository.get_main_worktree():
                originals |= read_original_files(main)
            self._has_changes = bool(originals)
            if originals:
                tree, *main_trees = (_restore_files(tree, originals) for tree in work_trees)
                if main_trees:
                    tree = merge_with_main_worktree(repository, main_trees[0], tree)
                self._registry = load_registry(tree, project_root, now, ignore_case=False)
        except GateError:  # git failed, or there was no valid manifest: no entry was approved
            pass

    def limit_evaluation(self, entry: Entry, evaluation: ContractEvaluation) -> ContractEvaluation:
        """Replace the approved `evaluation` with that of `entry` before the transaction."""
        if not self._has_changes:
            return evaluation
        registry = self._registry
        if registry and entry.id in registry.statuses:
            original = registry.get_entry_by_id(entry.id)
            if original.scope == entry.scope:
                previous = self._clone_evaluator.evaluate_entry(registry, original)
                if previous.state != "approved":
                    previous.detail = NOT_COMMITTED
                return previous
        return ContractEvaluation("draft", NOT_COMMITTED, has_records=True)


def _restore_files(tree: WorkTree, originals: dict[str, bytes | None]) -> FileTree:
    """`originals` is keyed by real path, and the manifest or `.contracts` may be a symlink."""
    files = {}
    for name in ("", MANIFEST_FILE, ".contracts"):
        real_path = os.path.realpath(f"{tree.project_root}/{name}")
        for path, data in originals.items():
            if f"{path}/".startswith(real_path + "/"):
                files[(name + path.removeprefix(real_path)).lstrip("/")] = data
    return OverlayTree(tree, files)
