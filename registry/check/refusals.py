"""Explains why no approval covers a commit, where the registry's present state does not."""

from gate import git
from gate.core import records
from gate.core.models import NEVER
from gate.core.records import APPROVAL_ACTIONS, Record
from gate.core.text import format_truncated_list
from gate.git.log import Commit
from gate.history.evaluator import Criteria
from gate.history.grants import CommitGrants
from gate.history.later_approvals import compute_patch_id
from gate.rules.decision import Decision
from gate.rules.messages import quote_allow_path, quote_id
from registry.check.contributions import ContributionEvaluator
from registry.check.project import ProjectChange
from registry.queries.branches import find_default_commit


def explain_refusal(
    project: ProjectChange,
    evaluator: ContributionEvaluator,
    commit: Commit,
    path: str,
    decision: Decision,
) -> tuple[str, bool]:
    """Return a message, which may be empty, and whether the cause is a restored contract."""
    subject = f"commit {commit.short_id}" if commit.id else "this change"
    attributions = project.evaluator.evaluate_commit(commit, [path], Criteria(project.rules))
    for grant in attributions[path].grants if attributions else ():
        message = f"{subject} was under {grant.contract_id}, but {evaluator.explain_end(grant)}."
        return f"{message} {_format_next_step(project, commit, grant.contract_id, path)}", False
    trees = _, tree = project.evaluator.history.get_trees(commit)
    if cause := _explain_task(
        project, project.evaluator.get_commit_grants(commit, trees, project.rules), path
    ):
        return f"{subject} {cause}", False
    for entry in reversed(decision.list_contracts()):
        graph, state = project.read_graph(entry.id), project.registry.evaluate_entry(entry).state
        approvals = [record for record in graph.records if record.action in APPROVAL_ACTIONS]
        if entry.id in project.restored_ids and state in ("closed", "expired"):
            cause = "comes back closed or expired, so it covers only the revert of its withdrawal"
            return f"{entry.id} {cause}. {_format_next_step(project, commit, entry.id, path)}", True
        is_added = any(record.contract == entry.id for record in project.added_records)
        if state != "approved" and not (commit.id and approvals and is_added):
            continue
        present = [record for record in graph.records if tree.get_mode(record.file)]
        reviewer = "a person"
        if emails := _list_ratifiers(project, commit, approvals):
            cause = f"was ratified under {entry.id} only by {format_truncated_list(emails)}"
            reviewer = "another reviewer"
        elif present and present[-1].action == "close":
            cause = f"comes after the close of {entry.id}"
        elif not any(record in present for record in approvals):
            cause = f"comes before the approval of {entry.id}, whose reviewer was not shown it"
        elif all((r.expires or NEVER) <= commit.authored_at for r in approvals if r in present):
            cause = f"was authored after the approval of {entry.id} expired"
        elif state == "approved":
            cause = f"was made while {entry.id} was not approved for this path"
        else:
            continue
        return (
            f"{subject} {cause}. {_format_next_step(project, commit, entry.id, path, reviewer)}",
            False,
        )
    return "", False


def _explain_task(project: ProjectChange, grants: CommitGrants, path: str) -> str:
    """Return why a fix or a plan whose scope has `path` does not cover the commit, or ""."""
    evaluator, commit = project.evaluator, grants.commit
    if commit.id:
        for grant in evaluator.work_tree_evaluator.find_omitted_grants(grants, path, project.rules):
            if grant.approval and not evaluator.is_committed(grant.approval):
                return (
                    f"is under {grant.contract_id}, whose approval is not committed. Commit its "
                    "files in .contracts/."
                )
    for grant in reversed(grants.find_grants(path, is_conflicted=False)):
        if grant.task and grant.is_inherited:
            cause = evaluator.task_rules.explain_exclusion(grant, commit, project.rules)
            if cause and (
                grant.task == "plan"
                or grant.contract_id in {a.contract for a in project.added_approvals}
            ):
                return f"{cause}. {_format_next_step(project, commit, grant.contract_id, path)}"
    return ""


def _list_ratifiers(project: ProjectChange, commit: Commit, approvals: list[Record]) -> list[str]:
    """Return the emails of those `approvals` that name `commit`."""
    if not commit.id or not commit.parents:
        return []
    prefix, globs = project.evaluator.history.get_tree(commit.id).prefix, project.evaluator.globs
    emails = {
        approval.email
        for approval in approvals
        if approval.ratifies
        and compute_patch_id(project.worktree_root, prefix, commit, approval.scope, globs)
        in approval.ratifies
    }
    return sorted(emails)


def _format_next_step(
    project: ProjectChange, commit: Commit, contract_id: str, path: str, reviewer: str = "a person"
) -> str:
    default_commit = commit.id and find_default_commit(project.worktree_root)
    if default_commit and git.is_ancestor(project.worktree_root, commit.id, default_commit):
        command = f"contracts allow --commit {commit.short_id} -m WHY"
        return f"It is on the default branch already. To ratify it, a person runs `{command}`."
    step = f"{reviewer} runs `contracts approve {quote_id(contract_id)}` on this branch"
    graph = project.read_graph(contract_id)
    if reviewer == "a person" and graph.records and graph.records[0].task == "fix":
        command = f"contracts allow {quote_allow_path(path)} -m WHY"
        return f"To cover it, a person runs `{command}` on this branch."
    # An approval that does not descend from the base's close or revoke would not count.
    base_files = records.list_record_files(project.base_tree, records.get_directory(contract_id))
    if not all(map(project.new_tree.get_mode, base_files)):
        return f"To cover it, merge the base into this branch; then {step}."
    return f"To cover it, {step}."
