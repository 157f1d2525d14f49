"""Selects the acceptance commands that may run: only those in an approved text."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from gate.core.errors import Diagnostic
from gate.core.markdown import extract_commands, find_skipped_block
from gate.core.models import Entry
from gate.core.policy import Policy
from gate.core.records import Record
from gate.core.state import find_final_approval
from gate.core.text import format_timestamp
from gate.rules import messages
from registry.queries.designs import Design, list_invariant_commands
from registry.workflow.invariants import list_touched_designs
from registry.workspace.contract import Contract
from registry.workspace.errors import DeniedError
from registry.workspace.project import Project
lazy from registry.check.changeset import Changeset
lazy from registry.check.checker import (
    ReadReviews,
    evaluate_project,
    list_awaited_contracts,
    list_covering_contracts,
)
lazy from registry.check.invariants import list_base_designs, list_ended_designs


class UnapprovedCommandsError(DeniedError):
    """A contract has acceptance commands that no approval covers."""


@dataclass(frozen=True)
class AcceptanceSuite:
    """One contract's acceptance commands, and the approval that covers them."""

    contract: Contract
    policy: Policy
    ignore_expiry: bool = False  # the work is known to have been done before the approval ended

    def list_commands(self) -> list[str]:
        """Return the commands in the approved text: its checks, then its invariants.

        Without one, raise UnapprovedCommandsError if the contract has commands, or had them when it
        was last approved. Otherwise deleting the block would bypass them.
        """
        if approval := self.find_approval():
            if skipped := self._find_skipped_block(approval.text):
                raise UnapprovedCommandsError(f"{skipped} Then it needs a new approval.")
            invariants = list_invariant_commands(approval, self.contract.graph, self.policy)
            return extract_commands(approval.text, "check") + invariants
        if self.is_retired:
            return []
        last = self.contract.find_last_approval()
        texts = self.contract.text, last.text if last else None
        has_checks = any(extract_commands(t, "check") or self._find_skipped_block(t) for t in texts)
        # In an approval without `has_invariants`, such a block is only text.
        current, approved = (extract_commands(text, "invariant") for text in texts)
        if has_checks or (last and last.has_invariants) or current not in ([], approved):
            raise UnapprovedCommandsError(
                f"{self._describe_missing_approval()}, so its acceptance commands were not run."
            )
        return []

    @property
    def is_retired(self) -> bool:
        return {record.keeps_work for record in self.contract.graph.latest} == {True}

    def find_approval(self) -> Record | None:
        contract = self.contract
        return find_final_approval(
            contract.entry,
            contract.digest,
            contract.graph,
            self.policy,
            format_timestamp(),
            self.ignore_expiry,
        )

    def _find_skipped_block(self, text: str | None) -> Diagnostic | None:
        entry = self.contract.entry
        return find_skipped_block(text, entry.path or entry.id, ("check",))

    def _describe_missing_approval(self) -> str:
        entry, evaluation = self.contract.entry, self.contract.evaluate_state(self.policy)
        if evaluation.state == "closed":
            return f"{entry.id} was not approved when it closed"
        if entry.status == "approved" and not evaluation.has_records:
            return f"{entry.id} has no record of the text that was approved"
        return messages.describe_contract(entry, evaluation)


def load_suite(project: Project, entry: Entry) -> AcceptanceSuite:
    return AcceptanceSuite(
        Contract.read_from_project(project, entry, needs_text=False), project.registry.policy
    )


class Selection(NamedTuple):
    suites: list[AcceptanceSuite]
    designs: list[Design]  # earlier ones, whose invariants apply
    notes: list[str]  # on the designs whose invariants the change ends


def select_in_worktree(project: Project, names: Sequence[str]) -> Selection:
    """Select `names`, or else the approved contracts, and stale ones so that no edit skips one."""
    entries = list({entry.id: entry for entry in map(project.find_entry, names)}.values())
    entries = entries or project.registry.list_approved_entries(("approved", "stale"))
    suites = [load_suite(project, entry) for entry in entries]
    return Selection(suites, list_touched_designs(project, entries, not names), [])


def select_since(project: Project, base: str, read_reviews: ReadReviews | None = None) -> Selection:
    """Select the contracts that cover the commits since `base`, and the base's invariants."""
    result = evaluate_project(
        Changeset.read_range(project.repository, base), project.root, read_reviews
    )
    if result is None:
        return Selection([], [], [])
    change, registry = result[0], result[0].registry
    suites = []
    entries = [*list_covering_contracts(*result), *list_awaited_contracts(*result)]
    for entry in {entry.id: entry for entry in entries}.values():
        contract = Contract.read_from_tree(registry.tree, entry, needs_text=False)
        suites.append(AcceptanceSuite(contract, registry.policy, ignore_expiry=True))
    ended = list_ended_designs(change)
    return Selection(suites, list_base_designs(change, ended), [one.format_note() for one in ended])
