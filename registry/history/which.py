"""The decisions on some paths: now, or as of a commit."""

import os
from collections.abc import Iterable

from gate.index.evaluator import PathEvaluator
from gate.rules.decision import Decision, PathDecision
from registry.queries.paths import normalize_path
from registry.workspace.errors import CommandError
from registry.workspace.project import NO_MANIFEST, Project, require_repository
lazy from gate.git import block_log
lazy from registry.history.revision import RevisionEvaluator
lazy from registry.queries.upstream import find_upstream_notes

MAX_RECENT_COUNT = 5


class PathVerdicts:
    def __init__(
        self, evaluator: PathEvaluator, paths: list[str], results: Iterable[PathDecision | None]
    ) -> None:
        self.evaluator = evaluator
        # Each path as its registry knows it. One that no manifest governs has no decision.
        self.rows: list[tuple[Decision | None, str]] = [
            (result.decision, result.path) if result else (None, path)
            for path, result in zip(paths, results, strict=True)
        ]
        self.decisions = {decision for decision, _ in self.rows if decision}
        self.upstream_notes: dict[str, str] = {}  # by id, what only the default branch knows
        self.warnings = []
        for project_root, error in evaluator.manifest_errors.items():
            if not evaluator.is_nested(project_root):
                raise CommandError(error)
            self.warnings.append(f"{project_root}/{error}")  # the outer manifest decides
        if not evaluator.session_project_root and not self.decisions:
            raise CommandError(NO_MANIFEST)

    @property
    def is_blocked(self) -> bool:
        return any(decision.verdict == "block" for decision in self.decisions)


def decide_paths(paths: list[str], revision: str | None) -> PathVerdicts:
    """`paths` are absolute."""
    project = Project.find_nearest()
    project_root = project.root if project else ""
    if revision is not None:
        return _decide_at_revision(project_root, paths, revision)
    evaluator = PathEvaluator(project_root)
    verdicts = PathVerdicts(evaluator, paths, map(evaluator.evaluate_path, paths))
    if covered := [decision for decision in verdicts.decisions if decision.entry_indexes]:
        verdicts.upstream_notes = find_upstream_notes(covered)
    return verdicts


def list_recent_blocks(project: Project) -> list[str]:
    """Return the paths of the hook's latest blocks and warnings, newest first."""
    rows = reversed(block_log.read_entries(project.repository))
    paths = list(dict.fromkeys(row["path"] for row in rows if row["path"]))[:MAX_RECENT_COUNT]
    return [os.path.join(project.repository.worktree_root, path) for path in paths]


def _decide_at_revision(project_root: str, paths: list[str], revision: str) -> PathVerdicts:
    evaluator = RevisionEvaluator(project_root, require_repository(), revision)
    results = map(evaluator.evaluate_literal_path, map(normalize_path, paths))
    verdicts = PathVerdicts(evaluator, paths, results)
    if evaluator.is_shallow_boundary:
        verdicts.warnings.append(
            f"this shallow clone lacks the parent of {revision}, so a contract that it closed "
            "reads as closed. Run `git fetch --unshallow`."
        )
    return verdicts
