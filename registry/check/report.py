"""What `check` finds. Paths are relative to the worktree root."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from gate.core.models import Verdict
from gate.history.attribution import Attribution
from gate.rules.decision import Decision, PathDecision
from registry.check.contributions import Contribution
from registry.check.project import ProjectChange

type FindingReason = Literal[
    "own-file",
    "unapproved",
    "used-up",
    "unrecorded",
    "record-changed",
    "record-deleted",
    "record-invalid",
    "record-missing",
    "record-unconfirmed",
]


class Finding(NamedTuple):
    """A refusal that the present state of the registry does not explain."""

    path: str
    verdict: Verdict
    reason: FindingReason
    message: str
    line: int = 0


class ProjectResult(NamedTuple):
    project: ProjectChange
    # By path in the project, the contributions to each protected path that is allowed.
    covered: dict[str, list[Contribution]]


@dataclass
class Report:
    paths: list[str]
    refused: dict[str, PathDecision] = field(default_factory=dict)  # the strictest on each path
    findings: list[Finding] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # for the person who merges
    results: list[ProjectResult] = field(default_factory=list)

    def count_verdicts(self, verdict: Verdict) -> int:
        refused_count = sum(item.decision.verdict == verdict for item in self.refused.values())
        return refused_count + sum(finding.verdict == verdict for finding in self.findings)

    def list_omitted_approvals(self) -> list[str]:
        """Return the ids of the task approvals that cover the change, but are not in it."""
        ids: dict[str, None] = {}
        for project, covered in self.results:
            distinct = {id(item): item for items in covered.values() for item in items}
            for grant in {g for item in distinct.values() for g in item.attribution.grants}:
                if (
                    grant.task
                    and grant.approval
                    and not project.new_tree.get_mode(grant.approval.file)
                ):
                    ids[grant.contract_id] = None
        return list(ids)

    def list_allowed(self) -> dict[str, Decision | None]:
        """Return the decision on each allowed path, or None if no project contains it."""
        allowed: dict[str, Decision | None] = dict.fromkeys(self.paths)
        for project, covered in self.results:
            shared: dict[tuple[Decision, str], Decision] = {}
            for path, full_path in project.paths.items():
                decision = project.registry.decide_path(path)
                contributions = covered.get(path)
                attribution = contributions[-1].attribution if contributions else None
                if attribution or decision.verdict != "allow":
                    key = decision, attribution.outcome if attribution else ""
                    if key not in shared:
                        shared[key] = _to_allowing(decision, attribution)
                    decision = shared[key]
                other = allowed.get(full_path)
                if other is None or decision.strictness >= other.strictness:
                    allowed[full_path] = decision
        for path in (*self.refused, *(finding.path for finding in self.findings)):
            allowed.pop(path, None)
        return allowed


def _to_allowing(decision: Decision, attribution: Attribution | None) -> Decision:
    """Without `attribution` it is a project's own configuration, or is on the base already."""
    if attribution and attribution.outcome != "unprotected":
        return attribution.to_decision(decision)
    reason = decision.reason if decision.reason == "own-file" else "unprotected"
    allowing = Decision(decision.registry, reason, decision.rule, decision.entry_indexes)
    allowing.verdict, allowing.strictness = "allow", (0, True)
    return allowing
