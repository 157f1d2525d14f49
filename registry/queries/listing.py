"""Lists a project's contracts, filtered by path and by state, and its last blocked paths."""

import os
from collections.abc import Collection
lazy from datetime import datetime

from gate.core.models import FINISHED_STATES, ContractEvaluation, Entry, State
from gate.core.text import normalize_nfc
from registry.workspace.project import Project
lazy from gate.git import block_log

type EvaluatedEntry = tuple[Entry, ContractEvaluation]

# An invalid contract does not wait: it needs a fix, and no review would help.
WAITING_STATES: tuple[State, ...] = ("proposed", "stale", "unrecorded")
MAX_PATH_COUNT = 9  # of the last blocked paths
# A block that precedes the latest one by more than this belongs to another task.
MAX_BLOCK_INTERVAL_SECONDS = 3600


def list_contracts(
    project: Project, states: Collection[State] = (), covering: str | None = None
) -> list[EvaluatedEntry]:
    """Return the contracts in `states` (default: any) that cover `covering`, oldest first."""
    registry = project.registry
    rule_indexes = None
    if covering is not None:
        rule_indexes = _find_covering_indexes(project, covering)
    contracts = [
        (entry, registry.evaluate_entry(entry)) for entry in registry.list_entries(rule_indexes)
    ]
    if not states:
        return contracts
    return [(entry, evaluation) for entry, evaluation in contracts if evaluation.state in states]


def is_finished(entry: Entry, evaluation: ContractEvaluation) -> bool:
    """A small fix that has expired is never renewed, so it is finished too."""
    return evaluation.state in FINISHED_STATES or (evaluation.state == "expired" and not entry.path)


def _find_covering_indexes(project: Project, argument: str) -> set[int]:
    # With links resolved, and as it was written.
    forms = [project.require_relative_path(argument), os.path.relpath(argument, project.root)]
    if os.path.isdir(argument):
        forms = [form + "/" for form in forms]
    return {
        rule_index for form in forms for rule_index in project.registry.find_covering_indexes(form)
    }


def list_last_blocked(project: Project) -> list[str]:
    """Return the still blocked paths relative to the project root, newest first."""
    time_by_path: dict[str, datetime] = {}
    for row in reversed(block_log.read_entries(project.repository)):
        logged = normalize_nfc(row["path"] or "")
        if not logged or os.path.isabs(logged) or not logged.startswith(project.prefix):
            continue
        path = logged.removeprefix(project.prefix)
        decision = project.registry.decide_path(path)
        if decision.verdict != "allow" and decision.reason != "own-file":
            time_by_path.setdefault(path, datetime.fromisoformat(row["at"]))
        if len(time_by_path) == MAX_PATH_COUNT:
            break
    latest = max(time_by_path.values(), default=datetime.min)
    return [
        path
        for path, at in time_by_path.items()
        if (latest - at).total_seconds() <= MAX_BLOCK_INTERVAL_SECONDS
    ]
