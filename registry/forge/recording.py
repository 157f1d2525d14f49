"""Writes the approvals of a merged pull request as records."""

from gate.core.records import Record
from gate.history.grants import to_entry
from registry.forge.pull_requests import PullRequestReader
from registry.workflow.change import Change, start_change
from registry.workflow.signing import sign_review
from registry.workspace.contract import Contract
from registry.workspace.errors import CommandError, DeniedError, raise_first_error
from registry.workspace.project import Project


def record_reviews(
    project: Project, reader: PullRequestReader, number: int
) -> tuple[list[Record], list[str]]:
    """Commit the records that are missing. Return them, and notes on the other reviews."""
    pull_request = reader.read_pull_request(number)
    if not pull_request.merge_id:
        raise DeniedError(f"pull request {number} is not merged. Run this after the merge.")
    if not reader.is_merged_into(pull_request, "HEAD"):
        raise CommandError(
            f"this branch lacks commit {pull_request.merge_id[:10]}, which merged pull request "
            f"{number}. Check out its base branch, and pull."
        )
    overlay = reader.build_merged_approvals(pull_request, project.root)
    with start_change(project) as change:
        raise_first_error([change.policy.error])
        for approval in overlay.approvals:
            if reason := _add_approval(change, approval):
                review_id = approval.review["id"]
                overlay.notes.append(f"Review {review_id} is not recorded: {reason}.")
        if change.records:
            change.commit()
    return change.records, overlay.notes


def _add_approval(change: Change, approval: Record) -> str:
    """Add `approval` unless the contract has it. Return why it cannot be added, or ""."""
    is_new = approval.contract not in change.view.ids
    contract = Contract(to_entry(approval).replace(status="draft"), None)
    contract = change.reload_contract(contract, is_new)
    if any(r.via == "review" and r.review == approval.review for r in contract.graph.records):
        return ""
    if (is_new and not approval.task) or not contract.record_hashes >= set(approval.parents):
        return f"{approval.contract} has been removed since"
    approval = Record({key: value for key, value in approval.fields.items() if key != "signature"})
    if change.policy.ci_keys:
        approval = sign_review(approval, change.writer.user_repository, change.policy)
    if reason := change.policy.get_rejection_reason(approval, contract.graph.authors):
        return reason
    # Its parents are the records at the merge, so a later revoke, reject or close still wins.
    change.add_record(contract, approval)
    return ""
