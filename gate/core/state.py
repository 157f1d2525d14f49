"""Computes a contract's state from its entry, document and records."""

from gate.core import records
from gate.core.documents import read_document
from gate.core.errors import GateError
from gate.core.models import NEVER, ContractEvaluation, Entry, State
from gate.core.record_graph import RecordGraph
from gate.core.records import APPROVAL_ACTIONS, TERMINAL_ACTIONS, Record
from gate.core.text import format_truncated_list
lazy from gate.core.file_tree import FileTree
lazy from gate.core.markdown import extract_title
lazy from gate.core.policy import Policy

MAX_TITLE_LENGTH = 80
STATE_PRECEDENCE: tuple[State, ...] = (
    "revoked",
    "rejected",
    "closed",
    "stale",
    "expired",
    "proposed",
    "draft",
)


def read_evaluation(tree: FileTree, entry: Entry, policy: Policy, now: str) -> ContractEvaluation:
    """Evaluate `entry` in `tree` at `now`. An unreadable file makes the state `invalid`."""
    if entry.error:
        return ContractEvaluation("invalid", str(entry.error))
    try:
        graph = RecordGraph.read_from(tree, records.get_directory(entry.id))
        text = None
        if graph.records:  # without records there is no digest to compare
            text = read_document(tree, entry)
        return evaluate_contract(entry, text, graph, policy, now)
    except GateError as error:
        return ContractEvaluation("invalid", str(error), has_records=True)
    except OSError as error:
        detail = f"cannot use {error.filename}: {error.strerror}."
        return ContractEvaluation("invalid", detail, has_records=True, valid_interval=("", ""))


def evaluate_contract(
    entry: Entry, text: str | None, graph: RecordGraph, policy: Policy, now: str
) -> ContractEvaluation:
    """Evaluate `entry` at `now`, given its document `text` and its records."""
    if policy.error and (entry.status == "approved" or graph.list_active_approvals()):
        return ContractEvaluation("invalid", str(policy.error), bool(graph.records))
    digest = records.compute_digest(entry.id, entry.scope, text)
    current, rejection_reasons = _select_current_approvals(graph, policy)
    live: dict[str, str] = {}
    for approval in current:
        expires = approval.expires or NEVER
        if approval.digest == digest and now < expires:
            live[approval.email] = max(expires, live.get(approval.email, ""))
    times = list(filter(None, [entry.task_ends, *(approval.expires for approval in current)]))
    evaluation = ContractEvaluation(
        entry.status,
        has_records=bool(graph.records),
        has_quorum=len(live) >= policy.quorum,
        approvers=tuple(sorted(live)),
        missing_approval_count=max(policy.quorum - len(live), 0),
        candidates=tuple(
            email
            for email in policy.reviewers
            if email not in live and not policy.get_ineligibility_reason(email, graph.authors)
        ),
        valid_interval=(
            max((at for at in times if at <= now), default=""),
            min((at for at in times if at > now), default=NEVER),
        ),
    )
    _set_task(evaluation, graph, [a for a in current if a.email in live] or current)
    if not graph.records:
        if entry.status == "approved" and policy.require_records:
            evaluation.state, evaluation.detail = "unrecorded", "no record backs its status"
        elif entry.status == "approved":
            evaluation.missing_approval_count = 0
    elif evaluation.has_quorum:
        last = sorted(live.values())[-policy.quorum]
        if last != NEVER:
            evaluation.expires = last
        if any(approval.task == "ratification" for approval in current):
            evaluation.state, evaluation.task = "closed", "ratification"
            evaluation.detail = f"ratified by {format_truncated_list(evaluation.approvers)}"
        elif not entry.may_be_open(now):
            evaluation.state = "expired" if entry.status == "approved" else entry.status
            evaluation.detail = "its records approve it, but its entry does not say so yet"
    else:
        states = [_get_record_state(record, graph, entry, digest, now) for record in graph.latest]
        evaluation.state, evaluation.detail = min(
            states, key=lambda pair: STATE_PRECEDENCE.index(pair[0])
        )
        evaluation.lacks_document = bool(entry.path) and text is None
        if evaluation.state == "stale" and evaluation.lacks_document:
            evaluation.detail = f"its document {entry.path} is missing"
        if evaluation.state == "closed":
            evaluation.approvers = graph.list_approvers_at_close()
            evaluation.missing_approval_count, evaluation.candidates = 0, ()
        if evaluation.state == "proposed":
            evaluation.detail = _describe_missing_approvals(evaluation, policy, rejection_reasons)
            evaluation.needs_reviewer = bool(policy.reviewers and not evaluation.candidates)
    return evaluation


def find_final_approval(
    entry: Entry,
    digest: str,
    full_graph: RecordGraph,
    policy: Policy,
    now: str,
    ignore_expiry: bool = False,
) -> Record | None:
    """Return the approval of `digest` that is live at `now`, or was when the contract closed.

    It survives the document's removal, since spec tools archive a finished directory.
    """
    if entry.status in ("revoked", "rejected"):  # a person may have set the status by hand
        return None
    graph = full_graph.exclude_final_closes()
    if closes := [record for record in full_graph.records if record not in graph.records]:
        digest, now = closes[0].digest, closes[0].at
    is_archived = digest == records.compute_digest(entry.id, entry.scope, None)
    for approval in reversed(graph.list_active_approvals()):
        at = approval.at if ignore_expiry else now
        is_candidate = approval.digest == digest or is_archived
        if is_candidate and evaluate_contract(entry, approval.text, graph, policy, at).has_quorum:
            return approval
    return None


def _set_task(evaluation: ContractEvaluation, graph: RecordGraph, approvals: list[Record]) -> None:
    """A contract is a design as soon as one of its current `approvals` names no task."""
    if not approvals or not all(approval.task for approval in approvals):
        return
    active = graph.list_active_approvals()
    emails = {approval.email for approval in approvals}
    sessions = {
        approval.session for approval in active if approval.email in emails and approval.task
    }
    evaluation.task = approvals[0].task
    evaluation.sessions = () if "" in sessions else tuple(sorted(sessions))
    evaluation.title = (extract_title(active[-1].text) or active[0].note)[:MAX_TITLE_LENGTH]


def _select_current_approvals(graph: RecordGraph, policy: Policy) -> tuple[list[Record], list[str]]:
    """Return each reviewer's latest valid approvals, and why any later ones do not count."""
    counted: dict[str, list[Record]] = {}
    rejection_reasons = []
    for approval in reversed(graph.list_active_approvals()):
        reviewer_approvals = counted.setdefault(approval.email, [])
        if not any(graph.descends_from(later, approval) for later in reviewer_approvals):
            rejection_reason = policy.get_rejection_reason(approval, graph.authors)
            if rejection_reason:
                rejection_reasons.append(rejection_reason)
            else:
                reviewer_approvals.append(approval)
    return [
        approval for reviewer_approvals in counted.values() for approval in reviewer_approvals
    ], rejection_reasons


def _get_record_state(
    record: Record, graph: RecordGraph, entry: Entry, digest: str, now: str
) -> tuple[State, str]:
    """Return the state and detail that `record`, one of the latest, implies."""
    if record.action in TERMINAL_ACTIONS:
        detail = f"by {record.email}"
        if record.acceptance == "unfinished":
            detail = f"unfinished, {detail}"
        if record.note:
            detail += f": {record.note[:200]}"
        return TERMINAL_ACTIONS[record.action], detail
    if record.action == "propose":
        return "proposed", ""
    if record.action not in APPROVAL_ACTIONS:
        approvals = graph.list_active_approvals()
        if not approvals:
            return "draft", ""
        record = approvals[-1]  # an amendment invalidates the approval before it
    if set(record.scope) != set(entry.scope) and record.digest != digest:
        return "stale", "its scope has changed since it was approved"
    if record.digest != digest:
        return "stale", "its document has changed since it was approved"
    if record.expires and record.expires <= now:
        return "expired", f"its approval ended at {record.expires}"
    return "proposed", ""


def _describe_missing_approvals(
    evaluation: ContractEvaluation, policy: Policy, rejection_reasons: list[str]
) -> str:
    parts = [
        f"an approval does not count: {rejection_reason}"
        for rejection_reason in rejection_reasons[:1]
    ]
    if evaluation.approvers:
        parts.append(f"approved by {format_truncated_list(evaluation.approvers)}")
    if policy.reviewers:
        candidates = (
            format_truncated_list(evaluation.candidates)
            or "the reviewers, but none is left who may approve"
        )
        needed = str(evaluation.missing_approval_count)
        if evaluation.approvers:
            needed += " more"
        parts.append(f"needs {needed} of {candidates}")
    return "; ".join(parts)
