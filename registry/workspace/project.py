"""The project that a command works on."""

import os
import time
from collections.abc import Sequence
from functools import cached_property

from gate.clients import installation
from gate.core.models import MANIFEST_FILE, Entry
from gate.core.text import format_timestamp, normalize_nfc
from gate.git import store
from gate.git.files import WorkTree, get_stat_signature
from gate.git.repository import Repository
from gate.index.cache import open_registry
from gate.index.evaluator import PathEvaluator
from gate.rules.decision import Registry
from registry.workspace.errors import CommandError
from registry.workspace.ids import resolve_id
lazy from gate.git.withdrawals import RevertedRecords

NO_REPOSITORY = "not in a git repository. Run `git init` first: git holds the audit trail."
NO_MANIFEST = f"no {MANIFEST_FILE} here or above. Run `contracts init`, or use -C DIR."


class Project:
    def __init__(self, project_root: str) -> None:
        self.root = project_root
        self.maybe_repository = Repository.discover(project_root)

    @classmethod
    def require_current(cls) -> Project:
        project = cls.find_nearest()
        if project is None:
            require_repository()  # outside git, report that first
            raise CommandError(NO_MANIFEST)
        if project.maybe_repository:
            installation.write_start_script(project.repository)
        return project

    @classmethod
    def find_nearest(cls) -> Project | None:
        roots = PathEvaluator().find_project_roots(os.getcwd().rstrip("/"))
        if not roots:
            return None
        return cls(roots[0])

    @property
    def repository(self) -> Repository:
        if self.maybe_repository is None:
            raise CommandError(NO_REPOSITORY)
        return self.maybe_repository

    @property
    def prefix(self) -> str:
        """The path of `root` within the worktree: empty, or ending in a slash."""
        return self.repository.get_prefix(self.root)

    @property
    def tree(self) -> WorkTree:
        """The project's own files. In a linked worktree, `registry` also reads the main one's."""
        if self.maybe_repository is None:
            return WorkTree(self.root)
        return self.repository.get_work_tree(self.root)

    @cached_property
    def registry(self) -> Registry:
        return open_registry(self.root, format_timestamp())

    @cached_property
    def reverted_records(self) -> RevertedRecords:
        """A snapshot, like `registry`, so that all contracts share one search of HEAD's history."""
        return RevertedRecords(self.repository, self.root)

    def save_cache(self) -> None:
        """Persist the computed states, for the hook and the next command."""
        if "registry" in self.__dict__:
            self.registry.save_cache()

    def refresh_cache(self, changed: list[Entry], written_paths: Sequence[str] = ()) -> None:
        """Rebuild the index and evaluate the `changed` entries, so that the next edit is warm."""
        # The index is not cached while its inputs are within the timestamp resolution.
        if not written_paths or not store.is_safe_to_cache(map(get_stat_signature, written_paths)):
            time.sleep(store.TIMESTAMP_RESOLUTION_NS / 1e9)
        self.__dict__.pop("registry", None)
        self.__dict__.pop("reverted_records", None)
        for entry in changed:
            self.registry.evaluate_entry(entry)
        self.registry.save_cache()

    def to_relative_path(self, path: str) -> str | None:
        """Resolve `path` relative to the project root. Return None if it is outside the project."""
        relative_path = os.path.relpath(os.path.realpath(path), self.root)
        if relative_path.split("/")[0] == "..":
            return None
        return normalize_nfc(relative_path)

    def require_relative_path(self, path: str) -> str:
        relative_path = self.to_relative_path(path)
        if relative_path is None:
            raise CommandError(f"{path} is outside the project. Name a path within {self.root}.")
        return relative_path

    def find_entry(self, name: str) -> Entry:
        return self.registry.get_entry_by_id(resolve_id(name, list(self.registry.statuses)))


def require_repository() -> Repository:
    repository = Repository.discover(os.getcwd())
    if repository is None:
        raise CommandError(NO_REPOSITORY)
    return repository
