"""The audit trail: who did what, oldest first."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal
from urllib.parse import unquote

from gate.core import records
from gate.core.errors import Diagnostic, GateError
from gate.core.models import RECORDS_DIRECTORY
from gate.core.record_graph import RecordGraph
from gate.core.records import Record
from gate.core.text import normalize_nfc
from registry.history.record_history import HistoryNode, RecordHistory
from registry.history.removals import Removal, list_removals
from registry.workspace.ids import resolve_id
from registry.workspace.project import Project
lazy from gate.core.models import Acceptance, Action, Via

# What a commit did to a whole contract. No record says so.
type RemovalAction = Literal["withdraw", "remove", "restore"]
type Order = tuple[str, int]  # a time, then a commit's position


@dataclass
class Event:
    """The field names are the keys of `log --json`."""

    contract: str
    action: Action | RemovalAction
    by: str
    at: str
    commit: str | None
    note: str = ""
    agent: bool = False
    signed: bool = False
    scope: list[str] | None = None
    digest: str | None = None
    expires: str | None = None
    via: Via | None = None
    acceptance: Acceptance | None = None


@dataclass
class Log:
    events: list[Event]
    diagnostics: list[Diagnostic]  # for the records that cannot be read


def read_events(project: Project, name: str | None) -> Log:
    history, tree = RecordHistory(project.repository, project.prefix), project.tree
    removals: dict[str, list[Removal]] = {}
    for removal in list_removals(history):
        removals.setdefault(removal.directory, []).append(removal)
    directories = sorted(
        {
            normalize_nfc(f"{RECORDS_DIRECTORY}/{directory}")
            for directory in tree.list_directory(RECORDS_DIRECTORY)
        }
        | set(removals)
    )
    if name is not None:
        # The records outlive an entry, and history outlives the records.
        ids = [*project.registry.statuses, *(unquote(f.rpartition("/")[2]) for f in directories)]
        directories = [records.get_directory(resolve_id(name, list(dict.fromkeys(ids))))]
    ordered: list[tuple[Order, Event]] = []
    diagnostics = []
    for directory in directories:
        try:
            graph = RecordGraph.read_from(tree, directory)
            if directory in removals:
                graph = RecordGraph([*history.list_records(directory), *graph.records])
        except GateError as error:
            diagnostics.append(error.diagnostic)
            continue
        ordered += _iter_contract_events(graph, removals.get(directory, []), history)
    ordered.sort(key=lambda pair: pair[0])
    return Log([event for _, event in ordered], diagnostics)


def _iter_contract_events(
    graph: RecordGraph, removals: list[Removal], history: RecordHistory
) -> Iterator[tuple[Order, Event]]:
    """No clock may put a record before its parents, or a removal before what it removed."""
    orders: dict[str, Order] = {}  # by record hash
    for record in graph.records:
        node = history.added_in.get(record.file)
        position = node.position if node else len(history.nodes)  # uncommitted ones come last
        order = max([(record.at, position), *(orders[parent] for parent in record.parents)])
        orders[record.hash] = order
        yield order, _build_event(record, node, history)
    for removal in removals:
        order = max(
            (orders[r.hash] for r in graph.records if r.file in removal.files), default=("", 0)
        )
        for action, node in _iter_removal_actions(removal):
            commit, at = node.commit, node.commit.committed_at
            order = max(order[0], at), max(order[1], node.position)
            yield order, Event(removal.contract_id, action, commit.author, at, commit.id)


def _iter_removal_actions(removal: Removal) -> Iterator[tuple[RemovalAction, HistoryNode]]:
    yield "withdraw" if removal.is_withdrawal else "remove", removal.node
    if removal.restored_in:
        yield "restore", removal.restored_in


def _build_event(record: Record, node: HistoryNode | None, history: RecordHistory) -> Event:
    # At the boundary of a shallow clone, every record appears to be new.
    commit_id = node.commit.id if node and node.commit.id not in history.shallow_commits else None
    return Event(
        contract=record.contract,
        action=record.action,
        by=record.fields["by"],
        at=record.at,
        commit=commit_id,
        note=record.note,
        agent=record.fields["agent"],
        signed=bool(record.signature),
        scope=record.scope,
        digest=record.digest,
        expires=record.expires,
        via=record.via,
        acceptance=record.acceptance,
    )
