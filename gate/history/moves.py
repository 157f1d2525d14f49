"""Follows a project whose directory was moved. A project is identified by its prefix."""

from collections.abc import Iterable, Mapping
from itertools import product

from gate.core.models import MANIFEST_FILE
from gate.git.log import Edit


def find_prefixes(paths: Iterable[str]) -> set[str]:
    """Return the prefixes of the projects whose manifests are among `paths`."""
    prefixes = (path.removesuffix(MANIFEST_FILE) for path in paths if path.endswith(MANIFEST_FILE))
    return {prefix for prefix in prefixes if prefix[-1:] in ("", "/")}


def find_moves(edits: Mapping[str, Edit]) -> dict[str, str]:
    """Return each moved project's new prefix by its old one, paired by the files that moved."""
    prefixes = find_prefixes(edits)
    old_prefixes = sorted(prefix for prefix in prefixes if not edits[prefix + MANIFEST_FILE].new)
    new_prefixes = sorted(prefix for prefix in prefixes if not edits[prefix + MANIFEST_FILE].old)
    if not old_prefixes or not new_prefixes:
        return {}
    removed = [path for path, edit in edits.items() if not edit.new]
    added = [path for path, edit in edits.items() if edit.new]
    old_files = {prefix: _select_relative(prefix, removed) for prefix in old_prefixes}
    new_files = {prefix: _select_relative(prefix, added) for prefix in new_prefixes}

    def compute_similarity(pair: tuple[str, str]) -> tuple[int, int]:
        old, new = pair
        shared_names = set(old.split("/")) & set(new.split("/"))
        return len(old_files[old] & new_files[new]), len(shared_names)

    moves: dict[str, str] = {}
    pairs = sorted(product(old_prefixes, new_prefixes), key=compute_similarity, reverse=True)
    for old, new in pairs:
        if old not in moves and new not in moves.values():
            moves[old] = new
    return moves


def find_old_prefix(edits: Mapping[str, Edit], new_prefix: str) -> str | None:
    return next((old for old, new in find_moves(edits).items() if new == new_prefix), None)


def _select_relative(prefix: str, paths: list[str]) -> set[str]:
    return {path.removeprefix(prefix) for path in paths if path.startswith(prefix)}
