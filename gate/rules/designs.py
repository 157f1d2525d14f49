"""Finds the closed designs that still stand, and so bind later work in their scope."""

lazy from collections.abc import Iterator, Sequence

from gate.core import records
from gate.core.errors import GateError
from gate.core.record_graph import RecordGraph
from gate.core.state import find_final_approval
lazy from gate.core.models import Entry
lazy from gate.core.records import Record
lazy from gate.rules.decision import Registry


def iter_effective_designs(
    registry: Registry,
    rule_indexes: Sequence[int],
    word: str = "",
    max_count: int | None = None,
    field: str = "",
) -> Iterator[tuple[Entry, Record]]:
    """Yield each design at `rule_indexes` with its approval, the one that closed last first.

    A design stands if it was approved when it closed, and was not given up, reverted or revoked.
    Its approved text must have the lowercase ASCII `word`, in any case. One of its approvals must
    have the optional `field`. Only the registry's last `max_count` designs are searched.
    """
    tree, candidates = registry.tree, []
    marker = (f'"{field}"' if field else word).encode()
    for entry in map(registry.get_entry, reversed(rule_indexes)):
        # The kit's schema has no status `closed`, and uses `draft` for it.
        if entry.status in ("closed", "draft") and entry.path and not entry.error:
            files = records.list_record_files(tree, records.get_directory(entry.id))
            candidates.append((files[-1].rpartition("/")[2][:16] if files else "", entry, files))
            if len(candidates) == max_count:
                break
    for _, entry, files in sorted(candidates, key=lambda item: item[0], reverse=True):
        approval_files = (file for file in files if records.get_file_action(file) == "approve")
        contents = (tree.read_file(file, records.MAX_RECORD_BYTES) for file in approval_files)
        if any(marker in (data or b"").lower() for data in contents):  # most end here
            approval = _find_effective_approval(registry, entry)
            if approval and word in (approval.text or "").lower():
                yield entry, approval


def _find_effective_approval(registry: Registry, entry: Entry) -> Record | None:
    if registry.evaluate_records(entry).state != "closed":  # this sees a revoke on another branch
        return None
    try:
        graph = RecordGraph.read_from(registry.tree, records.get_directory(entry.id))
    except GateError, OSError:
        return None
    if any(r.action != "close" or r.acceptance == "unfinished" or r.retires for r in graph.latest):
        return None
    return find_final_approval(entry, "", graph, registry.policy, registry.now, ignore_expiry=True)
