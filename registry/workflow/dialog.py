"""Validates an approval that a client's dialog will offer, and records it once confirmed."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from gate.core.models import CONFIG_FILE, Action, Entry
from gate.core.record_graph import RecordGraph
from gate.core.text import format_timestamp, format_truncated_list
from gate.index.evaluator import PathEvaluator
from registry.queries.coverage import ProtectedFileIndex
from registry.workflow import allow, approval
from registry.workflow.change import Change, preview_change, start_change
from registry.workflow.steps import get_document_path, validate_scope
from registry.workflow.tasks import Validity, choose_renewal, choose_validity, has_work
from registry.workspace.contract import Contract
from registry.workspace.credentials import require_no_credential
from registry.workspace.errors import DeniedError
from registry.workspace.git_reader import get_author_email
from registry.workspace.project import Project
lazy from gate.hook.approval import tickets
lazy from gate.hook.approval.command import Request
lazy from gate.hook.approval.offers import Terms
lazy from registry.check.ratification import UncoveredCommit, find_uncovered_commits
lazy from registry.workflow.plan_scope import list_mentioned_paths, resolve_scope
lazy from registry.workspace.plans import PATH_HINT, Plan, get_plan_title, read_plan

MAX_REASON_LENGTH = 300
REPLACEABLE_STATES = ("approved", "stale", "proposed")


@dataclass
class Proposal:
    """The approval that the user is asked to confirm."""

    action: Literal["approve", "allow", "amend", "plan"]
    project: Project
    file_index: ProtectedFileIndex
    contract: Contract  # as it would be approved
    author_email: str
    validity: Validity
    note: str = ""
    commits: list[UncoveredCommit] = field(default_factory=list)  # that it would ratify
    previous: Contract | None = None  # the contract as it is now, or the plan that it replaces

    def __post_init__(self) -> None:
        require_no_credential(self.note, "the reason")
        self.note = truncate_reason(self.note)

    def to_terms(self) -> Terms:
        previous = self.previous
        return {
            "action": self.action,
            "root": self.project.root,
            "by": self.author_email,
            "note": self.note,
            "expires": self.validity.expires,
            "task": self.validity.task,
            "session": self.validity.session,
            "scope": self.contract.entry.scope,
            "contract": previous.entry.id if previous else "",
            "digest": previous.digest if previous else "",
            "records": sorted(previous.record_hashes) if previous else [],
            "plan": (self.contract.text or "") if self.action == "plan" else "",
            "ratifies": [commit.to_field() for commit in self.commits],
        }


# Each of these raises whatever would prevent the approval, before the user is asked.
def propose_approval(
    project: Project,
    request: Request,
    name: str,
    note: str,
    duration: str | None,
    added: Sequence[str],
) -> Proposal:
    """`duration` is the unparsed value of `--expires`. The globs `added` widen the scope."""
    _require_enabled(project)
    file_index = ProtectedFileIndex(project.registry).prefetch_paths()
    change = preview_change(project)
    previous = change.find_contract(name)
    entry, evaluation = previous.entry, previous.evaluate_state(change.policy)
    if evaluation.task == "ratification":
        raise DeniedError(f"{entry.id} ratifies commits. A person approves it in a terminal.")
    scope = list(dict.fromkeys(entry.scope + _validate_openable(project, added)))
    if added and scope == entry.scope:
        raise DeniedError(f"the scope of {entry.id} has that already.")
    contract = _set_scope(previous, scope, change.author_email)
    approval.require_approvable(contract, change.policy, change.author_email)
    validity = choose_renewal(project, previous, duration, request["session"])
    is_foreign = bool(evaluation.sessions) and request["session"] not in evaluation.sessions
    if is_foreign and evaluation.task == "fix" and evaluation.state == "approved":
        raise DeniedError(
            f"{entry.id} is the small fix of another session. Ask `contracts allow` for your own."
        )
    commits = find_uncovered_commits(project, scope)
    if change.author_email.lower() in evaluation.approvers and not (commits or added or is_foreign):
        if evaluation.state == "approved" and (
            validity.task or evaluation.expires == validity.expires
        ):
            raise DeniedError(f"{entry.id} is approved already.")
        if evaluation.state == "proposed" and evaluation.missing_approval_count:
            raise DeniedError(f"{entry.id} waits for another reviewer: {evaluation.detail}.")
    action: Literal["amend", "approve"] = "amend" if added else "approve"
    return Proposal(
        action,
        project,
        file_index,
        contract,
        change.author_email,
        validity,
        note,
        commits,
        previous,
    )


def propose_allowance(
    project: Project, request: Request, paths: tuple[str, ...], why: str, duration: str | None
) -> Proposal:
    _require_enabled(project)
    validity = choose_validity("fix", duration, request["session"])
    file_index = ProtectedFileIndex(project.registry).prefetch_paths()
    scope = allow.build_scope(project, paths)
    contract = Contract(Entry("", scope, "draft"), None)
    _reject_unquoted_reason(paths)
    commits = find_uncovered_commits(project, scope)
    if not commits:
        _reject_if_allowed(project, paths, request["session"])
    change = preview_change(project)
    approval.require_approvable(contract, change.policy, change.author_email, is_own_draft=True)
    return Proposal(
        "allow", project, file_index, contract, change.author_email, validity, why, commits
    )


def propose_plan(project: Project, request: Request, plan: Plan) -> Proposal:
    _require_enabled(project)
    require_no_credential(plan.text, "the plan")
    file_index = ProtectedFileIndex(project.registry).prefetch_paths()
    scope = resolve_scope(project, file_index, plan)
    change = preview_change(project)
    previous = _find_replaced_plan(change, request, plan)
    contract = _build_plan_contract(change, plan, scope, previous)
    approval.require_approvable(contract, change.policy, change.author_email)
    validity = choose_validity("plan", None, request["session"])
    return Proposal(
        "plan", project, file_index, contract, change.author_email, validity, previous=previous
    )


def list_blocked_paths(project: Project, request: Request, plan: Plan) -> list[str]:
    """Return the paths that `plan` names and that no approval opens for the session."""
    registry = project.registry
    registry.session_hash = request["session"]
    paths = list_mentioned_paths(project, ProtectedFileIndex(registry), plan)
    return [path for path in paths if registry.decide_path(path).verdict != "allow"]


def record_approval(project: Project, secret: str) -> tuple[Entry, list[str]]:
    """Record the approval for which the hook issued `secret`, if its terms are unchanged.

    Return the entry, and the files that were staged instead of committed.
    """
    ticket = tickets.redeem_ticket(project.repository, secret)
    if ticket is None or ticket["terms"]["root"] != project.root:
        raise DeniedError(
            "only the gate's hook runs this, once a person has answered its question."
        )
    terms, via = ticket["terms"], ticket["via"]
    _require_enabled(project)
    if get_author_email(project.repository) != terms["by"]:
        raise DeniedError(f"git's user is no longer {terms['by']}, whom the dialog named.")
    validity = Validity(terms["expires"], terms["task"], terms["session"])
    if validity.expires and validity.expires <= format_timestamp():
        raise DeniedError("the approval would have ended already. Agent: ask again.")
    with start_change(project) as change:
        previous = change.find_contract(terms["contract"]) if terms["contract"] else None
        if previous and (previous.digest, previous.record_hashes) != (
            terms["digest"],
            set(terms["records"]),
        ):
            raise DeniedError(
                f"{previous.entry.id} changed while the dialog was open. Agent: ask again."
            )
        action: Action = "approve"
        # Further reviewers must see it before there can be any work.
        is_staged = bool(validity.task) and change.policy.quorum == 1
        if terms["action"] == "plan":
            contract = _add_plan(change, terms["plan"], terms["scope"], previous)
        elif previous:
            contract = _set_scope(previous, terms["scope"], change.author_email)
        else:
            contract_id = change.generate_id(terms["note"], is_staged)
            action, contract = "allow", Contract(Entry(contract_id, terms["scope"], "draft"), None)
        if is_staged:
            change.stage_contract(contract)
        change.add_pending_records(contract)
        approval.add_approval(
            change, contract, action, terms["note"], validity, via, terms["ratifies"]
        )
        change.commit()
    return change.entries[-1], change.staged_paths


def truncate_reason(reason: str) -> str:
    """Return the part of `reason` that a dialog shows. Only that goes into the record."""
    line = " ".join(reason.split())
    if len(line) <= MAX_REASON_LENGTH:
        return line
    return line[:MAX_REASON_LENGTH] + "..."


def _require_enabled(project: Project) -> None:
    if not project.registry.header.approve_in_client:
        raise DeniedError(
            f"this project takes no approvals in the client (approve_in_client in {CONFIG_FILE}). "
            "A person runs that command in a terminal of their own."
        )


def _reject_unquoted_reason(paths: tuple[str, ...]) -> None:
    """Without quotes, all but the first word of a reason are read as further paths."""
    for argument in paths[1:]:
        if not PATH_HINT.search(argument) and not os.path.lexists(argument):
            raise DeniedError(
                f"there is no file '{argument}'. Put the reason in quotes, "
                f"or write ./{argument} for a new file."
            )


def _reject_if_allowed(project: Project, paths: tuple[str, ...], session: str) -> None:
    """Raise DeniedError if all `paths` are allowed files. A directory or glob may gain files."""
    evaluator = PathEvaluator(project.root)
    evaluator.session_hash = session
    for argument in paths:
        path_decision = evaluator.evaluate_path(os.path.abspath(argument))
        if "*" in argument or os.path.isdir(argument):
            return
        if path_decision and path_decision.decision.verdict != "allow":
            return
    raise DeniedError(
        f"no approval is needed for {format_truncated_list(list(paths))}. Make the edit."
    )


def _validate_openable(project: Project, globs: Sequence[str]) -> list[str]:
    scope = validate_scope(project, globs)
    for glob in scope:
        if project.registry.is_gate_config(glob):
            raise DeniedError(f"{glob} is one of the gate's own files, which no contract opens.")
    return scope


def _set_scope(contract: Contract, scope: list[str], author_email: str) -> Contract:
    """Return `contract` with `scope`, and with the record of that amendment."""
    if scope == contract.entry.scope:
        return contract
    amended = Contract(contract.entry.replace(scope=scope), contract.text, contract.graph)
    record = amended.build_record("amend", author_email)
    amended.graph = RecordGraph([*contract.graph.records, record])
    return amended


def _find_replaced_plan(change: Change, request: Request, plan: Plan) -> Contract | None:
    """Return the session's open plan that has the title of `plan`, or else that has no work."""
    candidates = []
    for contract_id in reversed(request["task_ids"]):
        if contract_id in change.view.ids:
            contract = change.find_contract(contract_id, needs_text=False)
            evaluation = contract.evaluate_state(change.policy)
            is_open = evaluation.task == "plan" and evaluation.state in REPLACEABLE_STATES
            if is_open and request["session"] in evaluation.sessions:
                candidates.append(contract)
    same_title = (contract for contract in candidates if _has_title(contract, plan))
    unchanged = (one for one in candidates if one.entry.id not in request["changed_ids"])
    unused = (contract for contract in unchanged if not has_work(change.project, contract))
    return next(same_title, None) or next(unused, None)


def _has_title(contract: Contract, plan: Plan) -> bool:
    approved = contract.find_last_approval()
    return approved is not None and get_plan_title(approved.text).lower() == plan.title.lower()


def _build_plan_contract(
    change: Change, plan: Plan, scope: list[str], previous: Contract | None
) -> Contract:
    """Return the contract for `plan`, with its next record, without writing anything."""
    if previous and _has_title(previous, plan):
        revised = Contract(previous.entry, plan.text, previous.graph)
        return _set_scope(revised, scope, change.author_email)
    project, name = change.project, change.generate_id(plan.title, is_staged=True)
    path = get_document_path(project, name)
    if os.path.lexists(f"{project.root}/{path}"):
        raise DeniedError(f"{path} is in the way of the plan's document. Move or remove it.")
    entry = Entry(name, scope, "draft", path)
    draft = Contract(entry, plan.text).build_record("draft", change.author_email)
    return Contract(entry, plan.text, RecordGraph([draft]))


def _add_plan(change: Change, text: str, scope: list[str], previous: Contract | None) -> Contract:
    """Add the document of the plan `text`, and close any other plan that it replaces."""
    plan = read_plan(text)
    contract = _build_plan_contract(change, plan, scope, previous)
    if previous and previous.entry.id != contract.entry.id:
        change.stage_contract(previous)
        note = f"Replaced by {contract.entry.id}."
        close = previous.build_record("close", change.author_email, note, acceptance="unfinished")
        change.add_record(previous, close)
    change.write_file(str(contract.entry.path), plan.text.encode())
    return contract
