"""The result of evaluating one commit's change to one path."""

from typing import Literal, NamedTuple

from gate.core.models import Reason, Task
from gate.core.records import Record
from gate.rules.decision import Decision

type Outcome = Literal[
    "approved",
    "ratified",  # committed before an approval whose reviewer was shown the commit
    "unapproved",  # protected, and under no approval
    "withdrawn",  # it undoes the work of a contract that is being reverted
    "unprotected",  # it needed no contract
    "before-gate",
    "uncommitted",
    "shallow",  # the clone lacks the history that would tell
    "unusable",  # the manifest was invalid
]
CREDITED_OUTCOMES: tuple[Outcome, ...] = ("approved", "ratified")
STRICTEST_FIRST: tuple[Outcome, ...] = (
    "unapproved",
    "shallow",
    "withdrawn",
    "ratified",
    "approved",
    "unprotected",
    "unusable",
    "before-gate",
)


class Grant(NamedTuple):
    """A contract's permission to change its scope."""

    contract_id: str
    scope: tuple[str, ...]
    approvers: tuple[str, ...]
    approval: Record | None  # the latest that counts; None for a status with no record
    expires: str | None = None
    task: Task | None = None
    approvals: tuple[Record, ...] = ()  # all that count, oldest first
    is_inherited: bool = False  # a parent of the commit has the approval

    def list_counted_approvals(self) -> list[Record]:
        """Return the latest approval of each approver."""
        latest = {record.email: record for record in self.approvals}
        return [record for email, record in latest.items() if email in self.approvers]


class Attribution(NamedTuple):
    outcome: Outcome
    # By the settings alone: the mode, the rule that protects or exempts the path, and its owners.
    decision: Decision | None = None
    # The contracts that the change is under or, if it is withdrawn, whose work it undoes.
    grants: tuple[Grant, ...] = ()

    @property
    def contract_ids(self) -> list[str]:
        return [grant.contract_id for grant in self.grants]

    def to_decision(self, decision: Decision) -> Decision:
        """Return `decision`, which lists the path's contracts, with this outcome as its reason."""
        reason: Reason = "unapproved" if decision.entry_indexes else "uncovered"
        if self.outcome in CREDITED_OUTCOMES:
            reason = "approved"
        elif self.outcome == "withdrawn":
            reason = "withdrawn"
        if self.outcome == "unprotected" or reason == decision.reason:
            return decision
        rule = self.decision.rule if self.decision else decision.rule
        return Decision(
            decision.registry, reason, rule, decision.entry_indexes, decision.owner_rule
        )
