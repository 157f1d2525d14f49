"""The closed designs whose invariants bind later work."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from gate.core import records
from gate.core.markdown import extract_commands, extract_title
from gate.core.models import Entry
from gate.core.policy import Policy
from gate.core.record_graph import RecordGraph
from gate.core.records import Record
from gate.core.text import format_truncated_list
from gate.rules.decision import Registry
from gate.rules.designs import iter_effective_designs


@dataclass
class Design:
    registry: Registry
    entry: Entry
    approval: Record

    @property
    def rule_index(self) -> int:
        return self.registry.statuses[self.entry.id][1]

    @property
    def title(self) -> str:
        return extract_title(self.approval.text)

    @property
    def approvers(self) -> tuple[str, ...]:
        return self.registry.evaluate_records(self.entry).approvers

    def format_name(self) -> str:
        """Return its id, title and approvers."""
        title = f' "{self.title}"' if self.title else ""
        return f"{self.entry.id}{title}, approved by {format_truncated_list(self.approvers)}"

    @cached_property
    def commands(self) -> list[str]:
        """Those of its `invariant` blocks."""
        if not self.approval.has_invariants:
            return []
        graph = RecordGraph.read_from(self.registry.tree, records.get_directory(self.entry.id))
        return list_invariant_commands(self.approval, graph, self.registry.policy)


def list_invariant_commands(approval: Record, graph: RecordGraph, policy: Policy) -> list[str]:
    """Return the invariant commands of `approval`, if a quorum was shown them as commands."""
    shown = {r.email for r in graph.records if r.has_invariants and r.digest == approval.digest}
    if not approval.has_invariants or len(shown) < policy.quorum:
        return []
    return extract_commands(approval.text, "invariant")


def iter_designs(registry: Registry, rule_indexes: Iterable[int]) -> Iterator[Design]:
    """Yield the effective designs at `rule_indexes`, newest first."""
    for entry, approval in iter_effective_designs(registry, sorted(rule_indexes)):
        yield Design(registry, entry, approval)


def iter_binding_designs(registry: Registry, rule_indexes: Iterable[int]) -> Iterator[Design]:
    """Like `iter_designs`, but only those that have invariant commands."""
    found = iter_effective_designs(registry, sorted(rule_indexes), field="invariants")
    designs = (Design(registry, entry, approval) for entry, approval in found)
    return (design for design in designs if design.commands)


def find_touched_indexes(registry: Registry, paths: Iterable[str]) -> set[int]:
    """Return the rule indexes of the contracts whose scope has one of `paths`."""
    matches = {id(group): group for group in map(registry.matcher.find_matches, paths)}
    first_index = registry.get_approved_indexes().start  # the rules precede the entries
    # The files of a directory share one tuple, which may be long.
    return {index for group in matches.values() for index in group if index >= first_index}
