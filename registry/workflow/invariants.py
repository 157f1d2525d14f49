"""Selects the earlier designs whose invariants apply to the work in this worktree."""

from collections.abc import Iterable

from gate import git
from gate.core.models import Entry
from gate.globs.table import compile_globs
from gate.rules.decision import Registry
from registry.queries.designs import Design, find_touched_indexes, iter_binding_designs
from registry.workspace.contract import get_effective_tree
from registry.workspace.git_reader import get_status
from registry.workspace.project import Project
lazy from gate.history.evaluator import CommitEvaluator
lazy from registry.history.work import ContractQuery, WorkSearch


def list_touched_designs(
    project: Project, entries: list[Entry], is_whole_worktree: bool = False
) -> list[Design]:
    """Return the designs with invariant commands whose scope the work under `entries` touches.

    With `is_whole_worktree`, uncommitted changes to protected files outside their scopes count too.
    """
    if not project.maybe_repository:
        return []
    registry, finder = project.registry, _DesignFinder(project.registry, entries)
    changed = get_status(project.repository, [project.prefix or "."], ignored=False)
    paths = {path.removeprefix(project.prefix) for path in changed}
    if not is_whole_worktree:
        globs = (glob for entry in entries for glob in entry.scope)
        scope = compile_globs(globs, registry.header.ignore_case)
        paths -= {path for path in registry.filter_gated(paths) if not scope.find_matches(path)}
    selected = finder.find_designs(paths)
    if tip := entries and git.resolve_commit(project.root, "HEAD"):
        evaluator = CommitEvaluator(project.repository, project.prefix, [tip], registry)
        tree = get_effective_tree(project)
        search = WorkSearch(evaluator, [ContractQuery.read_from(tree, entry) for entry in entries])
        for commit in search.iter_commits("--date-order", tip):
            touched = finder.find_designs(
                path.removeprefix(prefix)
                for prefix in evaluator.history.prefixes
                for path in commit.edits
                if path.startswith(prefix)
            )
            if touched.keys() <= selected.keys():  # evaluating a commit is the expensive part
                continue
            work = search.iter_work(commit, search.pending)
            if credited_paths := [path for item in work for path in item.list_credited_paths()]:
                is_merge = len(commit.parents) > 1  # most of its edits are a parent's
                selected |= finder.find_designs(credited_paths) if is_merge else touched
    return list(selected.values())


class _DesignFinder:
    """Finds the designs with invariant commands other than `entries`, and reads each only once."""

    def __init__(self, registry: Registry, entries: list[Entry]) -> None:
        self._registry = registry
        self._read_indexes = {registry.statuses[entry.id][1] for entry in entries}
        self._designs: dict[int, Design] = {}

    def find_designs(self, paths: Iterable[str]) -> dict[int, Design]:
        """Return those whose scope has one of `paths`, by rule index."""
        indexes = find_touched_indexes(self._registry, paths)
        for design in iter_binding_designs(self._registry, indexes - self._read_indexes):
            self._designs[design.rule_index] = design
        self._read_indexes |= indexes
        return {index: design for index, design in self._designs.items() if index in indexes}
