"""Derives entries and their statuses from the records."""

from gate.core import records
from gate.core.errors import Diagnostic, GateError
from gate.core.file_tree import FileTree
from gate.core.models import (
    MANIFEST_FILE,
    NEVER,
    RECORDS_DIRECTORY,
    STATUSES,
    ContractEvaluation,
    Entry,
    Status,
)
from gate.core.record_graph import RecordGraph
from gate.core.text import normalize_nfc
from gate.settings.manifest import Manifest


def derive_status(manifest: Manifest, entry: Entry, evaluation: ContractEvaluation) -> Status:
    """Return the status that the records imply.

    A stale or expired contract keeps its status, so that undoing the edit restores the approval.
    """
    if evaluation.has_quorum and evaluation.task != "ratification":
        return "approved"
    if evaluation.has_records and evaluation.state in STATUSES:
        return to_manifest_status(manifest, evaluation.state)
    return entry.status


def derive_task_end(entry: Entry, graph: RecordGraph, evaluation: ContractEvaluation) -> str | None:
    """Return the value of `task_ends`. The manifest, whose schema may be the kit's, has none."""
    if entry.file == MANIFEST_FILE or not evaluation.task:
        return None
    end = max(record.expires or NEVER for record in graph.list_active_approvals())
    return None if end == NEVER else end


KIT_STATUSES: dict[Status, Status] = {"revoked": "rejected", "closed": "draft"}


def to_manifest_status(manifest: Manifest, state: Status) -> Status:
    """Map `state` to one of the kit's four statuses, if `manifest` uses the kit's schema."""
    if not manifest.is_managed:
        return state
    return KIT_STATUSES.get(state, state)


def find_lost_entries(tree: FileTree, entries: list[Entry]) -> tuple[list[Entry], list[Diagnostic]]:
    """Return the entries that have records but are not in `entries`, and any read errors."""
    directories = {records.get_directory(entry.id).lower() for entry in entries}
    lost, diagnostics = [], []
    for name in sorted(tree.list_directory(RECORDS_DIRECTORY)):
        if normalize_nfc(f"{RECORDS_DIRECTORY}/{name}").lower() in directories:
            continue
        try:
            for last in RecordGraph.read_from(tree, f"{RECORDS_DIRECTORY}/{name}").records[-1:]:
                lost.append(
                    Entry(last.contract, last.fields["scope"], "proposed", last.fields.get("path"))
                )
        except GateError as error:
            diagnostics.append(error.diagnostic)
    return lost, diagnostics
