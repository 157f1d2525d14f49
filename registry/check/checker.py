"""Checks a change, whoever made it: the work tree, the next commit, or a branch."""

import dataclasses
import shlex
from collections.abc import Callable, Iterable

from gate import git
from gate.core.errors import InvalidFileError
from gate.core.models import MANIFEST_FILE, OWNERS_RULE, Entry, Verdict
from gate.globs.matcher import escape_glob
from gate.history.attribution import CREDITED_OUTCOMES
from gate.index.gate_config import is_project_file
from gate.rules.decision import PathDecision
from registry.check import notes
from registry.check.changeset import Changeset
from registry.check.contributions import Contribution, ContributionEvaluator
from registry.check.prefixes import ProjectPrefixes, Projects, find_projects
from registry.check.project import ProjectChange, ReviewOverlay
from registry.check.report import Finding, ProjectResult, Report
from registry.check.tampering import find_removed_contracts, iter_tampering
from registry.workspace.errors import CommandError
from registry.workspace.project import NO_MANIFEST
lazy from gate.index.loader import load_rules
lazy from registry.check.refusals import explain_refusal

type ReadReviews = Callable[[ProjectChange], ReviewOverlay]


def check_change(change: Changeset, read_reviews: ReadReviews | None = None) -> Report:
    projects, report = find_projects(change), Report(change.paths)
    if not projects.governing and change.main_head:
        # A worktree from before `init` is under the main worktree's manifest, as in the hook.
        change = dataclasses.replace(change, base=change.main_head)
        projects = find_projects(change)
    if not projects.governing:
        if not change.head.id:
            raise CommandError(NO_MANIFEST)
        report.notes.append(f"The base has no {MANIFEST_FILE} yet, so nothing is gated.")
    report.notes += [f"Changed setting: {p}{MANIFEST_FILE} is new." for p in projects.added]
    for prefixes in projects.governing:
        is_changed = prefixes.ancestor != prefixes.new or change.list_paths(prefixes.new)
        if not is_changed and len(projects.governing) > 1:
            continue
        if project := _open_project(change, prefixes, projects):
            if read_reviews:
                project = ProjectChange(change, prefixes, reviews=read_reviews(project))
                report.notes += [n for n in project.reviews.notes if n not in report.notes]
            _ProjectChecker(project, projects, report).check_project()
    report.notes += notes.iter_outer_settings(change, projects)
    operation = "" if change.head.id else change.repository.get_operation_in_progress()
    if operation and report.count_verdicts("block"):
        report.notes.append(notes.IN_PROGRESS.format(operation))
    return report


def evaluate_project(
    change: Changeset, project_root: str, read_reviews: ReadReviews | None = None
) -> tuple[ProjectChange, dict[str, list[Contribution]]] | None:
    """Return the contributions to the protected paths of one project, if it governs `change`."""
    if not (project := find_project_change(change, project_root)):
        return None
    if read_reviews:
        project = ProjectChange(change, project.prefixes, reviews=read_reviews(project))
    return project, ContributionEvaluator(project).evaluate_paths(_list_protected(project))


def find_project_change(change: Changeset, project_root: str) -> ProjectChange | None:
    projects, prefix = find_projects(change), change.repository.get_prefix(project_root)
    prefixes = next((item for item in projects.governing if item.new == prefix), None)
    return _open_project(change, prefixes, projects) if prefixes else None


def list_covering_contracts(
    project: ProjectChange, by_path: dict[str, list[Contribution]]
) -> list[Entry]:
    """Return the contracts that the contributions are under, as the merge would have them."""
    attributions = (item.attribution for items in by_path.values() for item in items)
    credited = (item for item in attributions if item.outcome in CREDITED_OUTCOMES)
    ids = {contract_id for item in credited for contract_id in item.contract_ids}
    registry = project.registry
    return [registry.get_entry_by_id(i) for i in sorted(ids & registry.statuses.keys())]


def list_awaited_contracts(
    project: ProjectChange, by_path: dict[str, list[Contribution]]
) -> list[Entry]:
    """Return the proposals whose scope has a path that the change needs an approval for."""
    registry = project.registry
    refused = (path for path, contributions in by_path.items() if _find_refused(contributions))
    indexes = {index for path in refused for index in registry.find_covering_indexes(path)}
    return [entry for entry in registry.list_entries(indexes) if entry.status == "proposed"]


def _open_project(
    change: Changeset, prefixes: ProjectPrefixes, projects: Projects
) -> ProjectChange | None:
    others = (other.base for other in projects.governing if other != prefixes)
    is_nested = any(map(prefixes.base.startswith, others))
    try:
        return ProjectChange(change, prefixes, is_nested)
    except InvalidFileError as error:
        if is_nested:  # such as a fixture, which the outer manifest still governs
            return None
        raise CommandError(prefixes.base + str(error)) from None


def _list_protected(project: ProjectChange) -> list[str]:
    """A symlink is included too, since it may replace a protected directory."""
    paths, edits = [], project.change.edits
    for path, full_path in project.paths.items():
        reason = project.rules.decide_path(path).reason
        edit = edits.get(full_path)
        if reason == "unprotected" and edit and edit.new and edit.new.mode == git.SYMLINK:
            reason = project.rules.decide_path(path + "/").reason
        if reason == "uncovered":
            paths.append(path)
    return paths


class _ProjectChecker:
    def __init__(self, project: ProjectChange, projects: Projects, report: Report) -> None:
        self._project = project
        self._projects = projects
        self._report = report
        self._evaluator = ContributionEvaluator(project)
        self._covered: dict[str, list[Contribution]] = {}
        self._explanations: dict[object, tuple[str, bool]] = {}

    def check_project(self) -> None:
        project, report = self._project, self._report
        protected = _list_protected(project)
        for path, contributions in self._evaluator.evaluate_paths(protected).items():
            if refused := _find_refused(contributions):
                self._refuse_path(path, refused)
            else:
                self._covered[path] = contributions
        if project.rules.mode != "off":
            self._check_gate_config(project.paths.keys() - protected)
        removed = find_removed_contracts(project)
        report.results.append(ProjectResult(project, self._covered))
        report.findings += iter_tampering(project, removed)
        report.notes += notes.iter_project_notes(project, removed, self._covered)

    def _refuse_path(self, path: str, refused: Contribution) -> None:
        project, report = self._project, self._report
        full_path, decision = project.paths[path], project.registry.decide_path(path)
        if decision.reason == "unprotected":
            path += "/"  # a symlink in place of a directory
            decision = project.registry.decide_path(path)
        key = id(refused), decision
        is_first = key not in self._explanations
        if is_first:
            explanation = explain_refusal(project, self._evaluator, refused.commit, path, decision)
            self._explanations[key] = explanation
        message, is_restored = self._explanations[key]
        verdict: Verdict = "warn" if project.rules.mode == "warn" else "block"
        if is_restored:
            report.findings.append(Finding(full_path, verdict, "used-up", message))
        elif decision.verdict == "allow":
            report.findings.append(Finding(full_path, verdict, "unapproved", message))
        else:
            other = report.refused.get(full_path)
            if other is None or decision.strictness >= other.decision.strictness:
                report.refused[full_path] = PathDecision(decision, path)
            note = message[:1].upper() + message[1:]
            if is_first and note and note not in report.notes:
                report.notes.append(note)

    def _check_gate_config(self, paths: Iterable[str]) -> None:
        """No agent edits these files, but people do, and a commit does not say who made it.

        A project's own files are listed for whoever merges. Any other needs a contract.
        """
        project = self._project
        governing = [prefix for prefixes in self._projects.governing for prefix in prefixes]
        rules = {}
        for path in sorted(filter(project.rules.is_gate_config, paths)):
            rule, full_path = project.rules.decide_path(path).rule, project.paths[path]
            if rule == OWNERS_RULE or _is_file_of(governing, full_path):
                continue
            if not _is_file_of(self._projects.added, full_path) or self._is_protected(path):
                rules[path] = rule
        for path, contributions in self._evaluator.evaluate_paths(rules, True).items():
            if not _find_refused(contributions):
                self._covered[path] = contributions
                continue
            message = (
                f"this is a gate configuration file ({rules[path]}), but not a project's, so it "
                f"needs a contract. Run `contracts draft TITLE --scope "
                f"{shlex.quote(escape_glob(path))}`; a person approves it."
            )
            verdict = project.rules.decide_path(path).verdict
            self._report.findings.append(Finding(project.paths[path], verdict, "own-file", message))

    def _is_protected(self, path: str) -> bool:
        """Return whether `path` would be protected if it were not a gate configuration file."""
        rules = self._project.rules
        ordinary = load_rules(rules.tree, rules.project_root, rules.header.ignore_case, False)
        return ordinary.decide_path(path).reason == "uncovered"


def _find_refused(contributions: list[Contribution]) -> Contribution | None:
    for contribution in contributions:
        if contribution.attribution.outcome == "unapproved":
            return contribution
    return None


def _is_file_of(prefixes: list[str], full_path: str) -> bool:
    inside = (full_path.removeprefix(p) for p in prefixes if full_path.startswith(p))
    return any(map(is_project_file, inside))
