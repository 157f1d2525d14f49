"""Ratifies existing commits: an approval that covers only those, and opens no path."""

from collections.abc import Sequence

from gate import git
from gate.core.models import Entry, Via
from gate.git.log import Commit, read_log
from gate.globs.matcher import escape_glob
from gate.history.attribution import CREDITED_OUTCOMES, Attribution
from gate.history.evaluator import CommitEvaluator
from gate.history.later_approvals import compute_patch_id
from registry.check.ratification import UncoveredCommit
from registry.history.revisions import require_commit
from registry.workflow.approval import add_approval
from registry.workflow.change import Change
from registry.workflow.tasks import Validity
from registry.workspace.contract import Contract
from registry.workspace.errors import CommandError, DeniedError
from registry.workspace.project import Project

RATIFICATION = Validity(task="ratification")


def read_commits(project: Project, revisions: Sequence[str]) -> list[Commit]:
    """Return the commits that `revisions` name. Each must be in the history of HEAD."""
    root = project.repository.worktree_root
    commits: dict[str, Commit] = {}
    for revision in revisions:
        commit_id = require_commit(root, revision)
        if not git.is_ancestor(root, commit_id, "HEAD"):
            raise CommandError(f"{revision} is not on this branch. Check out one that has it.")
        # A merge stands for the commits that it brought, too.
        (commit,) = read_log(root, "-1", commit_id, "--")
        exclusions = [f"^{parent}" for parent in commit.parents[:1]]
        commits |= {one.id: one for one in read_log(root, commit_id, *exclusions, "--")}
    return list(commits.values())


def describe_unapproved(
    project: Project, commits: list[Commit]
) -> tuple[list[str], list[UncoveredCommit]]:
    """Return the scope of the unapproved changes in `commits`, and the commits that have any."""
    evaluator = CommitEvaluator(project.repository, project.prefix, None, project.registry)
    paths_by_id = {}
    for commit in commits:
        attributions = evaluator.evaluate_commit(commit).items()
        if paths := [path for path, item in attributions if _needs_approval(evaluator, item)]:
            paths_by_id[commit.id] = paths
    all_paths = dict.fromkeys(path for paths in paths_by_id.values() for path in paths)
    scope = [escape_glob(path.rstrip("/")) for path in all_paths]
    described = []
    for commit in (commit for commit in commits if commit.id in paths_by_id):
        prefix, root = evaluator.history.get_tree(commit.id).prefix, evaluator.history.worktree_root
        patch_id = compute_patch_id(root, prefix, commit, scope, evaluator.globs)
        paths = paths_by_id[commit.id]
        described.append(
            UncoveredCommit(commit.id, commit.subject, paths, commit.authored_at, patch_id)
        )
    return scope, described


def _needs_approval(evaluator: CommitEvaluator, attribution: Attribution) -> bool:
    if attribution.outcome in CREDITED_OUTCOMES:
        return all(map(evaluator.is_revoked_since, attribution.grants))
    return attribution.outcome == "unapproved"


def require_other_author(change: Change, commits: list[Commit]) -> None:
    for commit in commits if not change.policy.self_approval else ():
        if commit.author_email.lower() == change.author_email.lower():
            raise DeniedError(
                f"{change.author_email} wrote commit {commit.short_id}, and self_approval is "
                "false. Another reviewer must approve."
            )


def add_ratification(
    change: Change, scope: list[str], commits: list[UncoveredCommit], why: str, via: Via | None
) -> None:
    contract = Contract(Entry(change.generate_id(why), scope, "draft"), None)
    ratifies = [commit.to_field() for commit in commits]
    add_approval(change, contract, "allow", why, RATIFICATION, via, ratifies)
