"""Decides on the paths that an edit tool is about to change."""

import os

from gate.clients import Answer
from gate.core.models import AGENT_SETTINGS_RULE, MANIFEST_FILE
from gate.core.text import escape_unprintable
from gate.git.repository import Repository
lazy from gate.clients import Event
lazy from gate.git import block_log, store, write_log
lazy from gate.hook import session_tasks
lazy from gate.hook.block import can_ask, format_block
lazy from gate.hook.design_context import format_designs
lazy from gate.hook.session import DESIGNS_PREFIX, Session, hash_to_file_name
lazy from gate.index.evaluator import PathEvaluator
lazy from gate.rules import messages
lazy from gate.rules.decision import PathDecision

MAX_EXPLAINED_COUNT = 3
MAX_LISTED_COUNT = 20
UNGATED_REASONS = ("off", "exempt", "unprotected")
ASK = "An edit to it could loosen the gate or switch it off, so a person must agree to it."


def handle_edit(event: Event, evaluator: PathEvaluator) -> Answer | None:
    evaluator.is_quick = True
    results_by_path: dict[str, PathDecision] = {}
    for argument in event.paths:
        # A client writes `x.txt` when asked for `x.txt/`.
        path = os.path.join(event.cwd, argument).rstrip("/")
        if result := evaluator.evaluate_path(path):
            results_by_path[path] = result
    results = list(results_by_path.values())
    blocked = [result for result in results if result.decision.verdict == "block"]
    if not all(map(_may_ask_user, blocked)):
        if event.edit and can_ask(event, blocked[0].decision.registry):
            session_tasks.add_blocked_edit(Session(event, evaluator), path, *event.edit)
        return build_refusal(results, event, evaluator)
    _record_gated_edits(results_by_path, evaluator)
    if blocked:
        log_refusals(blocked, event, event.tool)
        lines = [
            messages.format_decision(r.decision, r.path) for r in blocked[:MAX_EXPLAINED_COUNT]
        ]
        return Answer("ask", [*map(escape_unprintable, lines), ASK])
    if refusal := build_refusal(results, event, evaluator):
        return refusal
    lines = _warn_of_invalidation(results) + _deliver_designs(results, event, evaluator)
    return Answer("inform", lines) if lines else None


def build_refusal(
    results: list[PathDecision], event: Event, evaluator: PathEvaluator
) -> Answer | None:
    """Log the `results` that block or warn, and explain them in a text of bounded length."""
    blocked = [result for result in results if result.decision.verdict == "block"]
    refused = blocked + [result for result in results if result.decision.verdict == "warn"]
    if not refused:
        return None
    log_refusals(refused, event, event.tool)
    return Answer("deny" if blocked else "report", format_block(refused, event, evaluator))


def log_refusals(results: list[PathDecision], event: Event, tool: str) -> None:
    if event.session == block_log.PROBE_SESSION:
        return
    for result in results[:MAX_LISTED_COUNT]:
        decision = result.decision
        project_root = decision.registry.project_root
        block_log.append_entry(project_root, result.path, decision.verdict, decision.reason, tool)


def _may_ask_user(result: PathDecision) -> bool:
    """Agents have legitimate reasons to edit their settings, and the rest of a kit's manifest."""
    is_kit_manifest = result.path == MANIFEST_FILE and result.decision.registry.header.is_kit
    return is_kit_manifest or result.decision.rule == AGENT_SETTINGS_RULE


def _record_gated_edits(results: dict[str, PathDecision], evaluator: PathEvaluator) -> None:
    """Record the allowed edits, so that a concurrent shell command is not blamed for them."""
    paths = [path for path in results if results[path].decision.reason not in UNGATED_REASONS]
    if not paths:
        return
    repository = Repository.discover(evaluator.session_project_root or os.path.dirname(paths[0]))
    if repository:
        write_log.record_edits(repository, paths)


def _deliver_designs(
    results: list[PathDecision], event: Event, evaluator: PathEvaluator
) -> list[str]:
    """A marker file stands for each set of covering contracts, so a later edit costs one `stat`."""
    lines = []
    for decision in dict.fromkeys(result.decision for result in results):
        if not decision.entry_indexes or decision.reason == "off" or not event.session:
            continue
        registry, entry = decision.registry, next(decision.iter_approved_contracts(), None)
        session = Session(event, evaluator)
        delivered_path = session.get_path(DESIGNS_PREFIX + hash_to_file_name(event.agent))
        key = registry.project_root, registry.header.section_ends, decision.entry_indexes
        marker_path = f"{delivered_path}-{hash_to_file_name((key, entry and entry.id))}"
        if not os.path.exists(marker_path):
            store.try_write(marker_path, b"")
            if os.path.exists(marker_path):  # otherwise every edit would repeat the text
                lines.append(format_designs(decision, session, delivered_path))
    return list(filter(None, lines))


def _warn_of_invalidation(results: list[PathDecision]) -> list[str]:
    """Warn the agent if a path in `results` is the document of an approved contract."""
    lines = []
    for result in results:
        registry = result.decision.registry
        if registry.mode == "off":
            continue
        for entry in registry.find_entries_by_document(result.path)[:MAX_EXPLAINED_COUNT]:
            evaluation = registry.evaluate_entry(entry)
            if evaluation.state == "approved" and evaluation.has_records:
                lines.append(
                    f"{result.path} is the approved document of {entry.id}. Any change but a "
                    "ticked task box invalidates the approval, until a person approves again."
                )
    return [escape_unprintable(line) for line in lines[:MAX_LISTED_COUNT]]
