"""Closes contracts, after their acceptance commands pass or as unfinished."""

from collections.abc import Collection

from gate.core.models import Acceptance, Entry
from gate.core.text import format_truncated_list
from gate.globs.table import compile_globs
from gate.rules.decision import Decision
from registry.queries.coverage import list_pathspecs
from registry.queries.designs import Design
from registry.queries.progress import hide_progress
from registry.workflow.acceptance import AcceptanceSuite, load_suite
from registry.workflow.change import (
    Change,
    get_target_project,
    require_ready,
    start_change,
)
from registry.workflow.steps import StepResult, add_step
from registry.workspace.contract import Contract, get_effective_tree
from registry.workspace.errors import DeniedError
from registry.workspace.git_reader import get_status
from registry.workspace.project import Project
lazy from registry.check.changeset import Changeset
lazy from registry.history.comparison import Comparison, compare_work
lazy from registry.history.patches import read_contract_work
lazy from registry.workflow.invariants import list_touched_designs


def list_required_commands(
    project: Project, entry: Entry, closing_ids: Collection[str]
) -> list[str]:
    """Return the commands that must pass before `close`. They run without the lock."""
    paths = _list_uncommitted_work(project, entry, closing_ids)
    if paths:
        raise DeniedError(
            f"work under {entry.id} is not committed: {format_truncated_list(paths)}. A commit "
            "after the close would have no approval. Commit or stash it, then run this again; "
            "or abandon it with --unfinished."
        )
    commands = _list_commands_to_run(load_suite(project, entry))
    if commands:  # report what would prevent the commit before the commands run
        target = get_target_project(project)
        require_ready(target)
    return commands


def list_required_designs(project: Project, entries: list[Entry]) -> list[Design]:
    """Return the earlier designs whose invariants must pass before `entries` close."""
    pending = [entry for entry in entries if not _is_finished(project, entry)]
    return list_touched_designs(project, pending) if pending else []


def _is_finished(project: Project, entry: Entry) -> bool:
    if project.registry.evaluate_entry(entry).state != "closed":
        return False
    graph = Contract.read_from_project(project, entry, needs_text=False).graph
    return all(record.acceptance != "unfinished" for record in graph.latest)


def compare_plans(project: Project, entries: list[Entry]) -> dict[str, Comparison]:
    """Compare each of `entries` with its work, by id. Commands see uncommitted tests too."""
    uncommitted = Changeset.read_uncommitted(project.repository, is_staged=False).head
    comparisons = {}
    for entry in entries:
        contract = Contract.read_from_project(project, entry, needs_text=False)
        work = read_contract_work(project, get_effective_tree(project), entry, hide_progress)
        comparisons[entry.id] = compare_work(project.registry, contract, work, uncommitted)
    return comparisons


def close_contracts(
    project: Project, passed_by_id: dict[str, list[str] | None], note: str
) -> list[StepResult]:
    """Close each id in one commit. Its value is the commands that passed; None is unfinished."""
    with start_change(project) as change:
        results = [_add_close(change, name, note, passed) for name, passed in passed_by_id.items()]
        if change.records:
            change.commit()
        return results


def _add_close(change: Change, name: str, note: str, passed: list[str] | None) -> StepResult:
    # An unreadable document must not prevent locking the scope.
    contract = change.find_contract(name, needs_text=False)
    registry = change.view.project.registry
    if registry.evaluate_entry(contract.entry).end_commit:  # a small fix needs no record
        return StepResult(contract.entry, is_new=False)
    suite = AcceptanceSuite(contract, change.policy)
    acceptance: Acceptance | None = None
    if passed is None:
        acceptance = "unfinished"
    elif passed != _list_commands_to_run(suite):
        raise DeniedError(f"{contract.entry.id} changed while its commands ran. Run this again.")
    elif passed or _has_passed(contract):
        acceptance = "passed"
    if contract.text is None and (approval := suite.find_approval()):
        contract.text = approval.text  # the document was archived; this is what is closed
    record = contract.build_record("close", change.author_email, note, acceptance=acceptance)
    return add_step(change, contract, record)


def _list_commands_to_run(suite: AcceptanceSuite) -> list[str]:
    if _has_passed(suite.contract):
        return []
    return suite.list_commands()


def _has_passed(contract: Contract) -> bool:
    """Return whether `contract` is closed already, with its commands passed."""
    return {record.acceptance for record in contract.graph.latest} == {"passed"}


def list_blocked_changes(project: Project, entry: Entry) -> list[str]:
    """Return the uncommitted files in the scope of `entry` that are now blocked."""
    decisions = _decide_uncommitted(project, entry)
    return [path for path, decision in decisions.items() if decision.verdict == "block"]


def _list_uncommitted_work(
    project: Project, entry: Entry, closing_ids: Collection[str]
) -> list[str]:
    """Return the uncommitted files that `entry` allows, and no contract outside `closing_ids`."""
    if project.registry.mode != "block":
        return []
    return [
        path
        for path, decision in _decide_uncommitted(project, entry).items()
        if decision.reason == "approved"
        and entry.id in (approved_ids := {found.id for found in decision.iter_approved_contracts()})
        and approved_ids.issubset(closing_ids)
    ]


def _decide_uncommitted(project: Project, entry: Entry) -> dict[str, Decision]:
    registry = project.registry
    scope = compile_globs(entry.scope, registry.header.ignore_case)
    pathspecs = [project.prefix + path for path in list_pathspecs(registry, entry.scope)]
    changed = get_status(project.repository, pathspecs, ignored=False)
    paths = filter(scope.find_matches, (path.removeprefix(project.prefix) for path in changed))
    return {path: registry.decide_path(path) for path in paths}
