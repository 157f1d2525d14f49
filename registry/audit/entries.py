"""Audits an entry against its document and its records."""

from collections.abc import Iterator

from gate.core import records
from gate.core.documents import read_document
from gate.core.errors import Diagnostic, GateError
from gate.core.file_tree import FileTree
from gate.core.models import FINISHED_STATES, ContractEvaluation, Entry
from gate.core.record_graph import RecordGraph
from gate.core.state import evaluate_contract
from gate.core.text import format_timestamp
from gate.settings.project import ProjectSettings
from registry.audit.approvals import ApprovalAudit, ApprovalAuditor
from registry.workspace.statuses import derive_status


def audit_entry(
    tree: FileTree, settings: ProjectSettings, entry: Entry, auditor: ApprovalAuditor
) -> Iterator[Diagnostic]:
    try:
        graph = RecordGraph.read_from(tree, records.get_directory(entry.id))
        text = read_document(tree, entry)
    except GateError as error:
        yield error.diagnostic
        return
    evaluation = evaluate_contract(entry, text, graph, settings.policy, format_timestamp())
    # A finished contract's document may be archived: its approvals hold the text.
    is_missing = bool(entry.path) and text is None and evaluation.state not in FINISHED_STATES
    if is_missing:
        remediation = "Restore it or, if the work is done, close the contract."
        message = f"its document {entry.path} is missing. {remediation}"
        yield _build_diagnostic(entry, message, is_warning=evaluation.state != "stale")
    audit = auditor.audit_graph(graph)
    yield from audit.diagnostics
    if evaluation.state == "invalid":  # by the config, whose fault is listed
        return
    if is_missing and evaluation.state == "stale":  # for that reason
        return
    if (
        evaluation.state == "expired"
        and audit.had_quorum
        and _is_allowance(graph)
        and not evaluation.has_quorum
    ):
        return
    derived = derive_status(settings.manifest, entry, evaluation)
    if entry.status == "approved" and evaluation.state != "approved":
        yield _describe_ended_approval(entry, evaluation, audit, can_sync=derived != entry.status)
    elif derived != entry.status:
        message = f"its status is {entry.status}, but its records say {derived}."
        yield _build_diagnostic(
            entry, f"{message} Run `contracts sync`.", is_warning=evaluation.has_quorum
        )


def _is_allowance(graph: RecordGraph) -> bool:
    """What `allow` or an accepted plan opens is meant to expire."""
    return all(record.action == "allow" or record.task for record in graph.latest)


def _describe_ended_approval(
    entry: Entry, evaluation: ContractEvaluation, audit: ApprovalAudit, can_sync: bool
) -> Diagnostic:
    message = f"its status is approved, but it is {evaluation.state}"
    if evaluation.detail:
        message += f" ({evaluation.detail})"
    message += ". A person approves or closes it"
    if can_sync:
        message += ", or runs `contracts sync`"
    return _build_diagnostic(
        entry, message + ".", is_warning=audit.had_quorum or evaluation.state == "stale"
    )


def _build_diagnostic(entry: Entry, message: str, is_warning: bool) -> Diagnostic:
    return Diagnostic(entry.file, entry.line, f"{entry.id}: {message}", is_warning)
