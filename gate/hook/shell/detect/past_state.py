"""Evaluates paths by the registry as it was at an earlier time during a command."""

import os

from gate import git
from gate.core.derived_trees import OverlayTree
from gate.core.models import MANIFEST_FILE
from gate.core.text import format_timestamp
from gate.git.files import read_file
from gate.git.trees import GitTree
from gate.hook.shell.detect.dirty import REGISTRY_DIRECTORY
from gate.index.cache import find_main_tree
from gate.index.evaluator import PathEvaluator
from gate.index.loader import load_registry, merge_with_main_worktree
lazy from gate.core.file_tree import FileTree
lazy from gate.hook.shell.detect.changes import Changes
lazy from gate.rules.decision import Registry


class PastEvaluator(PathEvaluator):
    """The worktree is at `commit_id`, and the rest of the clone is as it was at `timestamp_ns`."""

    def __init__(
        self, current: PathEvaluator, changes: Changes, commit_id: str, timestamp_ns: int
    ) -> None:
        super().__init__(current.session_project_root, current.session)
        self.now = format_timestamp(timestamp_ns / 1e9)
        self._changes = changes
        self._repository = changes.repository
        self._commit_id = commit_id
        self._timestamp_ns = timestamp_ns

    def has_manifest(self, directory: str) -> bool:
        path = f"{directory}/{MANIFEST_FILE}"
        if path in self._changes.paths and not find_main_tree(self._repository, directory):
            return self._build_tree(directory).read_file(MANIFEST_FILE, 0) is not None
        return super().has_manifest(directory)

    def load_project(self, project_root: str) -> Registry:
        repository = self._repository.discover(project_root)
        if not repository or repository.worktree_root != self._changes.root:
            return super().load_project(project_root)
        tree = self._build_tree(project_root)
        if main_tree := self._find_main_tree(project_root):
            tree = merge_with_main_worktree(self._repository, main_tree, tree)
        return load_registry(
            tree, project_root, self.now, git.is_case_insensitive(project_root), [self._commit_id]
        )

    def _build_tree(self, project_root: str) -> FileTree:
        """Overlay the commit with the files that were dirty or ignored, and the withdrawals."""
        changes, prefix = self._changes, self._repository.get_prefix(project_root)
        files = self._read_withdrawals(project_root)
        options = ("--others", "--ignored", "--exclude-standard", "--")
        pathspecs = [prefix + MANIFEST_FILE, prefix + REGISTRY_DIRECTORY]
        for name in git.read_nul_fields(changes.root, "ls-files", *options, *pathspecs):
            files[name.removeprefix(prefix)] = read_file(f"{changes.root}/{name}")
        committed_names = changes.history.list_changes_since_snapshot(self._commit_id)
        # The files of an unfinished transaction allow nothing until they are committed.
        dirty_contents = {} if self._repository.has_journal() else changes.snapshot["contents"]
        for name, content in dirty_contents.items():
            if name not in committed_names:
                files[os.path.relpath(f"{changes.root}/{name}", project_root)] = content
        return OverlayTree(GitTree(changes.root, prefix, self._commit_id), files)

    def _read_withdrawals(self, project_root: str) -> dict[str, bytes | None]:
        """Return the clone's copies of revoked and rejected contracts' records, as they were."""
        copies_root = self._repository.get_withdrawals_tree(project_root).project_root
        walk = os.walk(f"{copies_root}/{REGISTRY_DIRECTORY}")
        paths = [f"{directory}/{name}" for directory, _, names in walk for name in names]
        return {
            path.removeprefix(copies_root + "/"): read_file(path)
            for path in paths
            if os.stat(path).st_ctime_ns < self._timestamp_ns
        }

    def _find_main_tree(self, project_root: str) -> FileTree | None:
        """In a linked worktree, return the main worktree without later `contracts` commits."""
        main = self._repository.get_main_worktree()
        tree = find_main_tree(self._repository, project_root)
        if not main or not tree:
            return None
        for commit_id, time_ns in self._changes.history.gate_commit_times.items():
            if time_ns > self._timestamp_ns and git.is_ancestor(
                main.worktree_root, commit_id, "HEAD"
            ):
                return GitTree(main.worktree_root, tree.prefix, commit_id + "^")
        return tree
