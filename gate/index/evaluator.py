"""Finds the manifests that govern a path, and lets the strictest decide."""

import os

from gate import clients
from gate.core.errors import InvalidFileError
from gate.core.models import MANIFEST_FILE, OWNERS_RULE
from gate.core.text import format_timestamp
from gate.git.repository import Repository
from gate.index.cache import find_main_tree, open_registry
from gate.rules.decision import Decision, PathDecision
lazy from gate.index.fallback import load_fallback_registry
lazy from gate.rules.decision import Registry


class PathEvaluator:
    """Evaluates the work tree. For another tree, override `has_manifest` and `load_project`."""

    def __init__(self, session_project_root: str = "", session: str | None = None) -> None:
        """`session_project_root` is the project that the agent or user works in.

        With the id of an agent's `session`, the task approvals of other sessions open nothing.
        """
        self.session = session
        self.session_hash = ""  # for a caller that lacks the id
        self.session_project_root = session_project_root
        self.now = format_timestamp()
        self.is_quick = False  # see CachedRegistry
        self.manifest_errors: dict[str, str] = {}  # by project root
        self._registries: dict[str, Registry | None] = {}
        self._roots: dict[str, tuple[str, ...]] = {"": ()}
        self._registries_by_directory: dict[str, list[tuple[Registry, str]]] = {}
        self._repositories: dict[str, Repository | None] = {"": None}
        self._real_paths: dict[str, str] = {"": ""}

    def has_manifest(self, directory: str) -> bool:
        """A linked worktree has the main worktree's manifests too."""
        if os.path.isfile(f"{directory}/{MANIFEST_FILE}"):
            return True
        repository = self._find_repository(directory)
        return bool(repository and find_main_tree(repository, directory))

    def load_project(self, project_root: str) -> Registry:
        try:
            return open_registry(project_root, self.now, self.is_quick)
        except InvalidFileError as error:
            # Within another project, the outer manifest decides.
            if self.is_nested(project_root) or not (
                registry := load_fallback_registry(project_root, self.now)
            ):
                raise
            self.manifest_errors[project_root] = str(error)
            return registry

    def decide_in_project(self, registry: Registry, path: str) -> Decision:
        return registry.decide_path(path)

    def _find_repository(self, directory: str) -> Repository | None:
        if directory not in self._repositories:
            if os.path.exists(directory + "/.git"):
                self._repositories[directory] = Repository(directory)
            else:
                self._repositories[directory] = self._find_repository(directory.rpartition("/")[0])
        return self._repositories[directory]

    def find_project_roots(self, directory: str) -> tuple[str, ...]:
        """Return the ancestors with a manifest, up to the first that also has `.git`."""
        if directory not in self._roots:
            parent = directory.rpartition("/")[0]
            if not self.has_manifest(directory):
                self._roots[directory] = self.find_project_roots(parent)
            elif os.path.exists(directory + "/.git"):
                self._roots[directory] = (directory,)
            else:
                self._roots[directory] = (directory, *self.find_project_roots(parent))
        return self._roots[directory]

    def is_nested(self, project_root: str) -> bool:
        return len(self.find_project_roots(project_root)) > 1

    def get_registry(self, project_root: str) -> Registry | None:
        if project_root not in self._registries:
            try:
                registry = self._registries[project_root] = self.load_project(project_root)
                registry.session, registry.session_hash = self.session, self.session_hash
            except InvalidFileError as error:
                self._registries[project_root] = None
                self.manifest_errors[project_root] = str(error)
        return self._registries[project_root]

    def _list_registries(self, directory: str) -> list[tuple[Registry, str]]:
        """Return each registry over the normalized `directory`, with its path in that project."""
        if directory not in self._registries_by_directory:
            found = [
                (self.get_registry(self.resolve_directory(project_root)), project_root)
                for project_root in self.find_project_roots(directory)
            ]
            self._registries_by_directory[directory] = [
                (r, f"{directory}/"[len(project_root) + 1 :]) for r, project_root in found if r
            ]
        return self._registries_by_directory[directory]

    def resolve_directory(self, directory: str) -> str:
        if directory not in self._real_paths:
            parent, _, name = directory.rpartition("/")
            real_path = f"{self.resolve_directory(parent)}/{name}"
            if name in ("", ".", "..") or os.path.islink(real_path):
                real_path = os.path.realpath(real_path).rstrip("/")
            self._real_paths[directory] = real_path
        return self._real_paths[directory]

    def evaluate_literal_path(self, path: str) -> PathDecision | None:
        """Evaluate a normalized absolute path. Return None if no manifest governs it."""
        directory, _, name = path.rpartition("/")
        strictest: PathDecision | None = None
        for registry, prefix in self._list_registries(directory):
            if self.is_quick and not registry.is_current_for(prefix + name):
                self.is_quick = False
                self._registries.clear()
                self._registries_by_directory.clear()
                return self.evaluate_literal_path(path)
            decision = self.decide_in_project(registry, prefix + name)
            if strictest is None or decision.strictness > strictest.decision.strictness:
                strictest = PathDecision(decision, prefix + name)
        return strictest

    def evaluate_path(self, path: str, follow: bool = True) -> PathDecision | None:
        """Evaluate an absolute path as written and with symlinks resolved. The stricter wins.

        Without `follow`, a final symlink is not resolved, as for a delete.
        """
        directory, _, name = path.rpartition("/")
        real_path = f"{self.resolve_directory(directory)}/{name}"
        if "/." in path or "//" in path:
            path = "/" + os.path.normpath(path).lstrip("/")
            if not name:
                path += "/"
        if (
            follow
            and os.access(real_path, os.F_OK, follow_symlinks=False)
            and os.path.islink(real_path)
        ):
            real_path = os.path.realpath(real_path)
        path_decision = self.evaluate_literal_path(path) or self._decide_outer_config(path)
        if real_path != path:
            other = self.evaluate_literal_path(real_path) or self._decide_outer_config(real_path)
            if other and (
                path_decision is None
                or other.decision.strictness > path_decision.decision.strictness
            ):
                return other
        return path_decision

    def _decide_outer_config(self, path: str) -> PathDecision | None:
        """Decide gate configuration outside the project: git's, the client's, and CODEOWNERS."""
        if not self.session_project_root or not self.has_manifest(self.session_project_root):
            return None
        repository = Repository.discover(self.session_project_root) or Repository(
            self.session_project_root
        )
        # `name` is the equivalent path in a project, which GATE_CONFIG_RULES match.
        settings = clients.list_outer_settings(repository.worktree_root)
        name = {file.lower(): name for file, name in settings.items()}.get(path.lower())
        if path.startswith(repository.common_dir + "/"):
            name = ".git" + path.removeprefix(repository.common_dir)
        if not name and not path.endswith("/CODEOWNERS"):
            return None
        registry = self.get_registry(self.session_project_root)
        if registry is None or registry.mode == "off":
            return None
        if name and registry.is_gate_config(name):
            return PathDecision(registry.decide_path(name), path)
        if os.path.relpath(path, self.session_project_root) in registry.header.owners_paths:
            return PathDecision(Decision(registry, "own-file", OWNERS_RULE), path)
        return None

    def has_seen_manifest(self, project: str) -> bool:
        return bool(self._registries) or self.has_manifest(project)

    def save_cache(self) -> None:
        for registry in filter(None, self._registries.values()):
            registry.save_cache()
