"""Matches paths against the scopes of many commits, and compiles each glob once."""

from collections.abc import Iterable, Sequence

from gate.globs.matcher import Matcher
from gate.globs.syntax import is_valid_glob
from gate.globs.table import compile_globs

type Batch = tuple[Matcher, list[str]]


class GlobCache:
    def __init__(self, ignore_case: bool) -> None:
        self._ignore_case = ignore_case
        self._batches: list[Batch] = []
        self._batch_indexes: dict[str, int] = {}

    def get_batches(self, globs: Iterable[str]) -> list[Batch]:
        """Return the matchers that together hold `globs`, each with all of its own globs."""
        required = set(globs)
        if new_globs := required.difference(self._batch_indexes):
            valid = list(filter(is_valid_glob, new_globs))
            self._batch_indexes.update(dict.fromkeys(new_globs, len(self._batches)))
            self._batches.append((compile_globs(valid, self._ignore_case), valid))
        return [self._batches[index] for index in {self._batch_indexes[g] for g in required}]


class ScopeMatcher:
    def __init__(self, cache: GlobCache, scopes: Sequence[Iterable[str]]) -> None:
        self._indexes_by_glob: dict[str, list[int]] = {}
        for index, scope in enumerate(scopes):
            for glob in scope:
                self._indexes_by_glob.setdefault(glob, []).append(index)
        self._batches = cache.get_batches(self._indexes_by_glob)

    def get_match_key(self, path: str) -> object:
        """Return a value that is equal for paths that match the same globs."""
        if len(self._batches) == 1:
            return self._batches[0][0].find_matches(path)
        return tuple([matcher.find_matches(path) for matcher, _ in self._batches])

    def find_scopes(self, path: str) -> list[int]:
        """Return the indexes of the scopes that cover `path`."""
        indexes: set[int] = set()
        for matcher, globs in self._batches:
            for glob_index in matcher.find_matches(path):
                indexes.update(self._indexes_by_glob.get(globs[glob_index], ()))
        return sorted(indexes)
