"""Evaluates each commit of a range that changed a protected path."""

from typing import NamedTuple

from gate import git
from gate.core.records import Record
from gate.git.log import Commit, read_log
from gate.history.attribution import CREDITED_OUTCOMES, STRICTEST_FIRST, Attribution, Outcome
from gate.history.evaluator import CommitEvaluator
from registry.history.revisions import require_commit
from registry.queries.progress import Progress
from registry.workspace.errors import CommandError
from registry.workspace.project import Project

FAILING_OUTCOMES: tuple[Outcome, ...] = ("unapproved", "shallow", "unusable")


class AuditRow(NamedTuple):
    """The field names are the keys of `audit --format json`."""

    commit: str
    subject: str
    author: str
    outcome: Outcome
    paths: list[str]  # those that have this outcome
    contracts: list[str]
    approvers: list[str]
    approved_at: str | None  # of the latest approval
    via: list[str]
    signed: bool  # every approval has a signature by a key that the config named
    self_approved: bool  # the author is among the approvers
    revoked: list[str]  # those of `contracts` that were revoked or rejected since


class RangeAudit(NamedTuple):
    rows: list[AuditRow]  # oldest first
    commit_count: int
    ungated_count: int  # of the commits that were made with no manifest, or with the gate off


def audit_range(project: Project, revision_range: str | None, progress: Progress) -> RangeAudit:
    """Approvals that were given after the range's end count, if the work tree has them."""
    root = project.repository.worktree_root
    start, separator, end = (revision_range or "..").partition("..")
    if not separator or end.startswith("."):
        raise CommandError(f"'{revision_range}' is not a range. Write A..B, or A.. up to HEAD.")
    tip = require_commit(root, end or "HEAD")
    exclusions = [f"^{require_commit(root, start)}"] if start else []
    commits = read_log(root, tip, *exclusions, "--")
    tips = list(dict.fromkeys(filter(None, [tip, git.resolve_commit(root, "HEAD")])))
    evaluator = CommitEvaluator(project.repository, project.prefix, tips, project.registry)
    rows, ungated_count = [], 0
    # Newest first, so that a move of the project is known before the commits that precede it.
    for commit in progress(commits[::-1], "Commits"):
        if _is_own_step(project, commit):
            continue
        attributions = evaluator.evaluate_commit(commit)
        ungated_count += any(map(_is_ungated, attributions.values()))
        if row := _build_row(evaluator, commit, attributions):
            rows.append(row)
    return RangeAudit(rows[::-1], len(commits), ungated_count)


def _is_own_step(project: Project, commit: Commit) -> bool:
    """Return whether `commit` changed only gate configuration files, which need no contract."""
    registry, prefix = project.registry, project.prefix
    names = (path.removeprefix(prefix) for path in commit.edits if path.startswith(prefix))
    # A project in a subdirectory may have had another prefix.
    return not prefix and bool(commit.parents) and all(map(registry.is_gate_config, names))


def _is_ungated(attribution: Attribution) -> bool:
    is_off = attribution.decision is not None and attribution.decision.reason == "off"
    return is_off or attribution.outcome == "before-gate"


def _build_row(
    evaluator: CommitEvaluator, commit: Commit, attributions: dict[str, Attribution]
) -> AuditRow | None:
    outcomes = {item.outcome for item in attributions.values()} - {"unprotected", "before-gate"}
    if not outcomes:
        return None
    outcome = min(outcomes, key=STRICTEST_FIRST.index)
    credited = [item for item in attributions.values() if item.outcome in CREDITED_OUTCOMES]
    grants = list(dict.fromkeys(grant for item in credited for grant in item.grants))
    if outcome not in CREDITED_OUTCOMES:
        grants = []
    approvals = [record for grant in grants for record in grant.list_counted_approvals()]
    approvers = sorted({email for grant in grants for email in grant.approvers})
    return AuditRow(
        commit.id,
        commit.subject,
        commit.author_email,
        outcome,
        [path for path, item in attributions.items() if item.outcome == outcome],
        list(dict.fromkeys(grant.contract_id for grant in grants)),
        approvers,
        max((record.at for record in approvals), default=None),
        sorted({record.via for record in approvals if record.via}),
        bool(approvals) and all(_is_signed(evaluator, credited[0], r) for r in approvals),
        commit.author_email.lower() in approvers,
        list(dict.fromkeys(g.contract_id for g in grants if evaluator.is_revoked_since(g))),
    )


def _is_signed(evaluator: CommitEvaluator, attribution: Attribution, approval: Record) -> bool:
    """The reviewer may have left since the commit, or joined since."""
    if not approval.signature:
        return False
    registries = attribution.decision and attribution.decision.registry, evaluator.tip_registry
    return any(registry.policy.is_signed(approval) for registry in registries if registry)
