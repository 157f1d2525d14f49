"""Commits an approval, rejection or revocation in the location that has the contract."""

from dataclasses import dataclass, field
from typing import Literal

from gate.core.documents import read_document
from gate.core.models import ContractEvaluation, Entry
from gate.core.records import compute_digest
from registry.queries.locations import ContractVersion
from registry.workflow import approval
from registry.workflow.change import Change, preview_change, start_change
from registry.workflow.steps import commit_step
from registry.workflow.tasks import choose_renewal, require_renewable
from registry.workflow.writers import require_other_writer
from registry.workspace.contract import Contract
from registry.workspace.git_reader import get_author_email
from registry.workspace.project import Project
lazy from gate.git.trees import GitTree
lazy from registry.check.ratification import (
    UncoveredCommit,
    find_uncovered_commits,
    read_ratified_commits,
)
lazy from registry.workflow.closed_designs import is_retirement
lazy from registry.workflow.other_branch import BranchReview


@dataclass
class ReviewAction:
    action: Literal["approve", "reject", "revoke"]
    note: str = ""
    duration: str | None = None  # the unparsed value of `--expires`
    # By contract id, the uncovered commits that the reviewer was shown.
    shown_commits: dict[str, list[UncoveredCommit]] = field(default_factory=dict)

    def list_ratified(self, contract_id: str) -> list[dict[str, str]]:
        return [commit.to_field() for commit in self.shown_commits.get(contract_id, [])]


@dataclass
class ReviewResult:
    evaluations: list[tuple[Entry, ContractEvaluation]] = field(default_factory=list)
    is_new: bool = True  # false if there was nothing to commit
    rewritten: list[Entry] = field(default_factory=list)  # changed after they were shown
    branch: str = ""  # that holds the commit, if it is not checked out
    pushed_to: str = ""
    push_command: str = ""  # set if the commit could be pushed, and was not
    unpushed_commits: list[str] = field(default_factory=list)  # that push_command would also send


def require_approvable(
    project: Project, versions: list[ContractVersion], duration: str | None = None
) -> None:
    """Raise before the documents are shown, if the user could not approve `versions`."""
    author_email = get_author_email(project.repository)
    for version in versions:
        policy = project.registry.policy
        if version.location.project:
            change = preview_change(version.location.project, project)
            policy = change.policy
            require_other_writer(change, version.contract)
        approval.require_approvable(_get_valid_contract(version), policy, author_email)
        if duration is None:
            require_renewable(version.location.project or project, version.contract)


def list_uncovered_commits(project: Project, version: ContractVersion) -> list[UncoveredCommit]:
    """Return the commits in the location of `version` that approving it would ratify."""
    location, scope = version.location, version.contract.entry.scope
    if (last := version.contract.find_last_approval()) and last.task == "ratification":
        return read_ratified_commits(project, last)
    if location.branch:
        return find_uncovered_commits(project, scope, location.branch.commit)
    return find_uncovered_commits(location.project or project, scope)


def submit_review(
    project: Project, versions: list[ContractVersion], review: ReviewAction, push: bool
) -> ReviewResult:
    """Commit `review` of `versions`, which must share one location."""
    location = versions[0].location
    if location.project:
        with start_change(location.project, project) as change:
            result = _commit_review(change, versions, review)
        registry = location.project.registry
        entries = [registry.get_entry_by_id(version.id) for version in versions]
        result.evaluations = [(entry, registry.evaluate_entry(entry)) for entry in entries]
        return result
    assert location.branch
    entries = [version.contract.entry for version in versions]
    reviewed_paths = [path for entry in entries for path in (entry.file, entry.path) if path]
    branch_review = BranchReview(project, location.branch, reviewed_paths)
    if push and branch_review.upstream:
        branch_review.fetch()
    with branch_review.lock_branch():
        is_recorded = all(_is_already_recorded(version, review, project) for version in versions)
        if is_recorded and not location.branch.is_remote:
            result = ReviewResult(is_new=False)  # only the push remains
        else:
            result = _commit_review(branch_review.start_change(), versions, review)
        change = branch_review.start_change()
        after = [change.find_contract(version.id, needs_text=False) for version in versions]
        result.evaluations = [(c.entry, c.evaluate_state(change.policy)) for c in after]
    if not result.is_new and location.branch.is_remote:
        return result
    result.branch = branch_review.local_name
    if branch_review.upstream and push:
        branch_review.push()
        result.pushed_to = branch_review.upstream.name
    elif branch_review.upstream:
        result.push_command = branch_review.format_push_command()
        result.unpushed_commits = branch_review.list_unpushed_commits()
    return result


def _commit_review(
    change: Change, versions: list[ContractVersion], review: ReviewAction
) -> ReviewResult:
    if review.action == "approve":
        return ReviewResult(rewritten=_commit_approvals(change, versions, review))
    (version,) = versions
    # An unreadable document must not prevent locking the scope.
    contract = change.find_contract(version.id, needs_text=False)
    fields: dict[str, object] = {
        "keeps_work": review.action == "revoke" and is_retirement(change.project, contract)
    }
    record = contract.build_record(
        review.action, change.author_email, review.note, optional_fields=fields
    )
    return ReviewResult(is_new=commit_step(change, contract, record).is_new)


def _commit_approvals(
    change: Change, versions: list[ContractVersion], review: ReviewAction
) -> list[Entry]:
    """Return the entries whose committed document differs from the one that was shown."""
    for version in versions:
        shown, ratifies = _get_valid_contract(version), review.list_ratified(version.id)
        validity = choose_renewal(change.project, shown, review.duration)
        approval.add_approval(change, shown, "approve", review.note, validity, None, ratifies)
    project = change.project
    committed = GitTree(project.repository.worktree_root, project.prefix, change.commit())
    return [
        entry
        for entry, record in zip(change.entries, change.records, strict=True)
        if not change.is_staged(Contract(entry, None))
        if compute_digest(entry.id, entry.scope, read_document(committed, entry)) != record.digest
    ]


def _get_valid_contract(version: ContractVersion) -> Contract:
    if version.error:
        raise version.error
    return version.contract


def _is_already_recorded(version: ContractVersion, review: ReviewAction, project: Project) -> bool:
    """Return whether the branch's latest record is this same review."""
    if len(version.contract.graph.latest) != 1:
        return False
    (latest,) = version.contract.graph.latest
    ratified = latest.fields.get("ratifies", ())
    return (
        (latest.action, latest.note) == (review.action, review.note)
        and latest.digest == version.contract.digest
        and latest.email == get_author_email(project.repository).lower()
        and not (latest.expires or review.duration)
        and all(item in ratified for item in review.list_ratified(version.id))
        and version.tree.read_file(latest.file, 0) is not None
    )
