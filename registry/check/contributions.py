"""Evaluates each commit that contributes to a change's net diff."""

from collections.abc import Iterable
from functools import cache, cached_property
from typing import NamedTuple

from gate.git.log import Commit, Edit, Version
from gate.history.attribution import Attribution
from gate.history.evaluator import Criteria
from registry.check.ended_grants import explain_ended_grant
from registry.check.project import ProjectChange
from registry.workspace.errors import CommandError
lazy from gate.history.contents import ConflictError, has_content, merge_contents

SHALLOW_ERROR = (
    "this clone is too shallow to evaluate commit {}. Run `git fetch --unshallow`, or check out "
    "with `fetch-depth: 0`."
)


class Contribution(NamedTuple):
    commit: Commit
    attribution: Attribution


type Step = tuple[int, Edit]  # the index of a commit in the change, and its edit to one path


class ContributionEvaluator:
    """Holds each commit to the base's settings, and to what has ended its approval since."""

    def __init__(self, project: ProjectChange) -> None:
        self._project = project
        self._history = project.evaluator.history
        self.explain_end = cache(lambda grant: explain_ended_grant(project, grant))

    def evaluate_paths(
        self, paths: Iterable[str], is_always_protected: bool = False
    ) -> dict[str, list[Contribution]]:
        """Return the contributions to each of `paths`, oldest first."""
        project = self._project
        results: dict[str, list[Contribution]] = {path: [] for path in paths}
        if not results:
            return results
        criteria = Criteria(project.rules, lambda g: not self.explain_end(g), is_always_protected)
        for index, commit_paths in sorted(self._group_by_commit(results).items(), reverse=True):
            commit = self._commits[index]
            shared: dict[int, Contribution] = {}
            found = project.evaluator.evaluate_commit(commit, commit_paths, criteria)
            for path, attribution in found.items():
                if attribution.outcome == "shallow":
                    raise CommandError(SHALLOW_ERROR.format(commit.short_id))
                if attribution.outcome == "unapproved" and self._is_on_base(path, index):
                    continue
                if id(attribution) not in shared:
                    shared[id(attribution)] = Contribution(commit, attribution)
                results[path].insert(0, shared[id(attribution)])
        return results

    @cached_property
    def _commits(self) -> list[Commit]:
        return self._project.change.commits

    @cached_property
    def _steps(self) -> dict[str, list[Step]]:
        """By path, the edits of the commits that are not merges."""
        steps: dict[str, list[Step]] = {}
        for index, commit in enumerate(self._commits):
            if len(commit.parents) < 2:
                for path, edit in self._read_edits(commit).items():
                    steps.setdefault(path, []).append((index, edit))
        return steps

    def _read_edits(self, commit: Commit) -> dict[str, Edit]:
        """Return the edits of `commit` by path in the project, wherever the project was."""
        prefixes = self._project.prefixes
        if len(set(prefixes)) == 1:
            start = len(prefixes.new)
            return {p[start:]: e for p, e in commit.edits.items() if p.startswith(prefixes.new)}
        parents, tree = self._history.get_trees(commit)
        old_tree = next(iter(parents), self._history.get_tree(""))
        paths = [*self._history.list_paths(commit), *self._project.paths]
        edits = {path: Edit(old_tree.get_version(path), tree.get_version(path)) for path in paths}
        return {path: edit for path, edit in edits.items() if edit.old != edit.new}

    def _group_by_commit(self, paths: Iterable[str]) -> dict[int, list[str]]:
        if len(self._commits) == 1:
            return {0: list(paths)}
        by_commit: dict[int, list[str]] = {}
        merged_paths = []  # those that a merge may have changed itself
        for path in paths:
            steps = _drop_undone(self._steps.get(path, []))
            for index, _ in steps:
                by_commit.setdefault(index, []).append(path)
            net_edit = self._project.change.edits.get(self._project.paths[path])
            if not net_edit or not _is_whole_change(steps, net_edit):
                merged_paths.append(path)
        own_ids = {commit.id for commit in self._commits}
        for index, commit in enumerate(self._commits):
            if len(commit.parents) > 1 and merged_paths:
                # A merge can also discard the base's change, which its own edits do not show.
                edits = (
                    None if not own_ids.issuperset(commit.parents[1:]) else self._read_edits(commit)
                )
                by_commit[index] = [p for p in merged_paths if edits is None or p in edits]
        return {index: commit_paths for index, commit_paths in by_commit.items() if commit_paths}

    def _is_on_base(self, path: str, commit_index: int) -> bool:
        """Return whether the base has the edits to `path` as far as the commit, or further.

        It has those of a parent branch that was squashed, and may have built on them.
        """
        project = self._project
        if not project.change.head.id or len(self._commits[commit_index].parents) > 1:
            return False
        change = project.change
        if change.head.parents == [change.base] and len(set(project.prefixes)) == 1:
            return False  # the only commit starts from the base's files
        steps = self._steps.get(path, [])
        net_edit = change.edits.get(project.paths[path])
        if (
            change.base == change.ancestor
            and net_edit
            and steps
            and net_edit.old == steps[0][1].old
        ):
            return False  # the base has the file as the first step found it
        base_version = project.base_tree.get_version(path)
        for index, edit in steps:
            if index < commit_index:
                continue
            try:
                merged = merge_contents(
                    project.worktree_root, steps[0][1].old, base_version, edit.new
                )
            except ConflictError:
                continue
            has_same_mode = _get_mode(edit.new) in map(_get_mode, (steps[0][1].old, base_version))
            if has_same_mode and has_content(project.base_tree, path, merged):
                return True
        return False


def _drop_undone(steps: list[Step]) -> list[Step]:
    """Omit each run of steps that ends with the file as that run found it."""
    if len(steps) < 2:
        return steps
    kept: list[Step] = []
    starts: dict[Version | None, int] = {}  # by version, the position of the step that changed it
    for step in steps:
        edit = step[1]
        start = starts.get(edit.new)
        if start is None or kept[-1][1].new != edit.old:
            starts[edit.old] = len(kept)
            kept.append(step)
            continue
        for _, undone in kept[start:]:
            starts.pop(undone.old, None)
        del kept[start:]
    return kept


def _is_whole_change(steps: list[Step], net_edit: Edit) -> bool:
    version = net_edit.old
    for _, edit in steps:
        if edit.old != version:
            return False
        version = edit.new
    return version == net_edit.new


def _get_mode(version: Version | None) -> str:
    return version.mode if version else ""
