"""Counts the existing protected files that a scope covers, and finds overlapping contracts."""

import contextlib
import re
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile
from threading import Thread

from gate import git
from gate.core.models import FINISHED_STATES, Entry, State
from gate.globs import syntax
from gate.globs.table import compile_globs
from gate.rules.decision import Registry

MAX_PATHSPEC_COUNT = 20  # git compares every file with every pathspec
LITERAL_SEGMENT = re.compile(r"[\w.-]+", re.ASCII)


@dataclass
class ScopeCoverage:
    registry: Registry
    entry: Entry
    covered_paths: list[str]  # of the existing protected files
    protected_count: int

    @property
    def covered_count(self) -> int:
        return len(self.covered_paths)

    @cached_property
    def overlaps(self) -> dict[str, State]:
        return find_overlaps(self.registry, self.entry, self.covered_paths)

    @property
    def is_majority(self) -> bool:
        return self.covered_count * 2 > self.protected_count


class ProtectedFileIndex:
    """Lists the protected files once, for any number of scopes."""

    def __init__(self, registry: Registry) -> None:
        self._registry = registry
        self._thread: Thread | None = None
        self._prefetched_paths: list[str] | None = None

    def prefetch_paths(self) -> ProtectedFileIndex:
        """Start `git ls-files` in a thread, so that it runs in parallel with other git commands."""
        pathspecs = list_pathspecs(self._registry, self._registry.summary["protected"])

        def list_files() -> None:
            with contextlib.suppress(git.GitError, OSError):  # `_paths` retries, and raises
                self._prefetched_paths = git.list_files(self._registry.project_root, *pathspecs)

        self._thread = Thread(target=list_files)
        self._thread.start()
        return self

    @cached_property
    def _paths(self) -> list[str]:
        if self._thread:
            self._thread.join()
        globs = self._registry.summary["protected"]
        return _list_gated_files(self._registry, globs, self._prefetched_paths)

    def compute_coverage(self, entry: Entry) -> ScopeCoverage:
        covered = _filter_scope(self._registry, entry, self._paths)
        return ScopeCoverage(self._registry, entry, covered, len(self._paths))


def find_overlaps(
    registry: Registry, entry: Entry, covered: list[str] | None = None
) -> dict[str, State]:
    """Return, by id, the state of each other unfinished contract that shares a path with `entry`.

    `covered` lists the protected files in its scope, if they are known already.
    """
    if covered is None:
        covered = _filter_scope(registry, entry, _list_gated_files(registry, entry.scope))
    matcher = compile_globs(entry.scope, registry.header.ignore_case)
    decisions = set(map(registry.decide_path, covered))
    indexes = {index for decision in decisions for index in decision.entry_indexes}
    for path in list_sample_paths(entry.scope):
        indexes.update(registry.find_covering_indexes(path))
    overlaps = {}
    for other in registry.list_entries(
        index for status, index in registry.statuses.values() if status not in FINISHED_STATES
    ):
        is_overlapping = registry.statuses[other.id][1] in indexes or any(
            map(matcher.find_matches, list_sample_paths(other.scope))
        )
        if is_overlapping and other.id != entry.id:
            state = registry.evaluate_entry(other).state
            if state not in FINISHED_STATES:
                overlaps[other.id] = state
    return overlaps


def list_sample_paths(globs: list[str]) -> list[str]:
    """Return each glob's own text as a path, to represent files that do not exist yet."""
    return ["/".join(segments) for glob in globs for segments in syntax.parse_glob(glob)]


def list_pathspecs(registry: Registry, globs: list[str]) -> list[str]:
    """Return literal paths that contain all matches of `globs`, so that git scans no others."""
    prefixes = {
        "/".join(takewhile(LITERAL_SEGMENT.fullmatch, segments))
        for glob in globs
        for segments in syntax.parse_glob(glob)
    }
    if registry.header.ignore_case or "" in prefixes or not 0 < len(prefixes) <= MAX_PATHSPEC_COUNT:
        return ["."]
    return sorted(prefixes)


def _list_gated_files(
    registry: Registry, globs: list[str], paths: list[str] | None = None
) -> list[str]:
    """Return the files that need a contract, at least those that match `globs`."""
    if paths is None:
        paths = git.list_files(registry.project_root, *list_pathspecs(registry, globs))
    return registry.filter_gated(dict.fromkeys(paths))


def _filter_scope(registry: Registry, entry: Entry, paths: list[str]) -> list[str]:
    prefixes = tuple("" if path == "." else path for path in list_pathspecs(registry, entry.scope))
    matcher = compile_globs(entry.scope, registry.header.ignore_case)
    return [path for path in paths if path.startswith(prefixes) and matcher.find_matches(path)]
