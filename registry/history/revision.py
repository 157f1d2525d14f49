"""Decides paths as of a commit."""

from functools import cache

from gate import git
from gate.core.derived_trees import MergedTree
from gate.core.errors import InvalidFileError
from gate.core.file_tree import FileTree
from gate.core.models import MANIFEST_FILE
from gate.core.text import normalize_nfc
from gate.git.log import read_diff
from gate.git.objects import get_object_reader
from gate.git.repository import Repository
from gate.git.trees import GitTree
from gate.history.evaluator import CommitEvaluator
from gate.history.moves import find_prefixes
from gate.history.project_history import has_manifest, read_shallow_commits
from gate.index.evaluator import PathEvaluator
from gate.index.loader import load_registry
from gate.rules.decision import Decision, Registry
from registry.history.revisions import require_commit
from registry.workspace.errors import CommandError


class RevisionEvaluator(PathEvaluator):
    """Evaluates a path that the commit changed as that change, and any other as it left it."""

    def __init__(self, session_project_root: str, repository: Repository, revision: str) -> None:
        super().__init__(session_project_root)
        self._repository = repository
        worktree_root = repository.worktree_root
        commit = get_object_reader(worktree_root).read_commit(
            require_commit(worktree_root, revision)
        )
        self.now = commit.committed_at
        files = git.read_nul_fields(worktree_root, "ls-tree -r --name-only", commit.id)
        self._prefixes = find_prefixes(files)
        if not self._prefixes:
            raise CommandError(f"there is no {MANIFEST_FILE} at {revision}, so nothing was gated.")
        self.is_shallow_boundary = bool(commit.parents) and commit.id in read_shallow_commits(
            repository
        )
        if commit.parents and not self.is_shallow_boundary:
            commit.edits.update(read_diff(worktree_root, commit.parents[0], commit.id))
        self._commit = commit
        self._changed_paths = set(map(normalize_nfc, commit.edits))  # and their directories
        for path in list(self._changed_paths):
            self._changed_paths.update(path[: i + 1] for i, char in enumerate(path) if char == "/")
        self._get_evaluator = cache(self._build_evaluator)

    def has_manifest(self, directory: str) -> bool:
        is_inside = f"{directory}/".startswith(self._repository.worktree_root + "/")
        return is_inside and self._repository.get_prefix(directory) in self._prefixes

    def load_project(self, project_root: str) -> Registry:
        prefix = self._repository.get_prefix(project_root)
        tree = GitTree(self._repository.worktree_root, prefix, self._commit.id)
        return load_registry(
            tree, project_root, self.now, git.is_case_insensitive(project_root), [self._commit.id]
        )

    def decide_in_project(self, registry: Registry, path: str) -> Decision:
        prefix = registry.tree.prefix
        if normalize_nfc(prefix + path) in self._changed_paths:
            evaluator, change_registry = self._get_evaluator(registry)
            attribution = evaluator.evaluate_commit(self._commit, [path]).get(path)
            if attribution and attribution.decision:
                return attribution.to_decision(change_registry.decide_path(path))
        return registry.decide_path(path)

    def _build_evaluator(self, registry: Registry) -> tuple[CommitEvaluator, Registry]:
        """Return the evaluator, and a registry with the settings of the commit's parent."""
        tips = [self._commit.id, git.resolve_commit(registry.project_root, "HEAD")]
        evaluator = CommitEvaluator(
            self._repository, registry.tree.prefix, list(filter(None, tips))
        )
        parents, tree = evaluator.history.get_trees(self._commit)
        parent: FileTree = next(filter(has_manifest, parents), tree)
        try:
            ignore_case, at = registry.header.ignore_case, self._commit.authored_at
            merged = MergedTree(parent, parent, tree)
            return evaluator, load_registry(merged, registry.project_root, at, ignore_case)
        except InvalidFileError:
            return evaluator, registry
