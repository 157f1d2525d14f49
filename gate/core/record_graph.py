"""A contract's records as a directed acyclic graph."""

lazy from collections.abc import Iterable

from gate.core import records
from gate.core.records import (
    APPROVAL_ACTIONS,
    AUTHORING_ACTIONS,
    TERMINAL_ACTIONS,
    InvalidRecordError,
    Record,
)
lazy from gate.core.file_tree import FileTree


class RecordGraph:
    """One contract's records in topological order. Timestamps only break ties."""

    def __init__(self, contract_records: Iterable[Record]) -> None:
        by_hash = {record.hash: record for record in contract_records}
        self.records: list[Record] = []
        self._bit: dict[str, int] = {}
        self._ancestors: dict[str, int] = {}
        pending = sorted(by_hash.values(), key=lambda r: (r.at, r.hash), reverse=True)
        while pending:
            record = pending[-1]
            unsorted_parents = [parent for parent in record.parents if parent not in self._bit]
            if any(parent not in by_hash for parent in unsorted_parents):
                raise InvalidRecordError(
                    "a parent record is missing. Restore it from git; after a "
                    "cherry-pick, pick this contract's earlier commits too. " + records.RETIRE_HINT,
                    record.file,
                )
            if unsorted_parents:
                pending += [by_hash[parent] for parent in unsorted_parents]
            elif pending.pop().hash not in self._bit:
                self._append_record(record)
        parents = {parent for record in self.records for parent in record.parents}
        self.latest = [record for record in self.records if record.hash not in parents]
        self.authors = list_authors(self.records)

    def _append_record(self, record: Record) -> None:
        ancestors = 0
        for parent in record.parents:
            ancestors |= self._ancestors[parent] | self._bit[parent]
        self._ancestors[record.hash] = ancestors
        self._bit[record.hash] = 1 << len(self.records)
        self.records.append(record)

    @classmethod
    def read_from(cls, tree: FileTree, directory: str) -> RecordGraph:
        """A damaged record is an error, unless a close retires it. Its descendants go with it."""
        valid, errors = read_records(tree, directory)
        retired_hashes = {one for record in valid for one in record.retires}
        for file_hash, error in errors.items():
            if file_hash not in retired_hashes:
                raise error
        return cls(remove_descendants(valid, retired_hashes - {record.hash for record in valid}))

    @property
    def retired_hashes(self) -> set[str]:
        return {one for record in self.records for one in record.retires}

    def find_ending_record(self, approval: Record) -> Record | None:
        """Return a record that cancels the work under `approval`."""
        endings = (record for record in self.records if record.cancels_work)
        return next((r for r in endings if not self.descends_from(approval, r)), None)

    def descends_from(self, later: Record, earlier: Record) -> bool:
        return bool(self._ancestors[later.hash] & self._bit[earlier.hash])

    def list_active_approvals(self) -> list[Record]:
        """Return the approvals that descend from every revoke, reject and close."""
        terminal_bits = sum(self._bit[r.hash] for r in self.records if r.action in TERMINAL_ACTIONS)
        return [
            record
            for record in self.records
            if record.action in APPROVAL_ACTIONS
            and self._ancestors[record.hash] & terminal_bits == terminal_bits
        ]

    def exclude_final_closes(self) -> RecordGraph:
        """Return the graph without the `close` records at its tips."""
        graph = self
        while closes := [record for record in graph.latest if record.action == "close"]:
            graph = RecordGraph(record for record in graph.records if record not in closes)
        return graph

    def list_approvers_at_close(self) -> tuple[str, ...]:
        """Return the emails of those who had approved the last approved text before the close."""
        approvals = self.exclude_final_closes().list_active_approvals()
        return tuple(sorted({a.email for a in approvals if a.digest == approvals[-1].digest}))


def list_authors(candidates: Iterable[Record]) -> set[str]:
    """Return who wrote the text or the scope. A ratification has neither of its own."""
    return {
        email
        for record in candidates
        for email in (*record.writers, *[record.email] * (record.action in AUTHORING_ACTIONS))
        if record.task != "ratification"
    }


def read_records(
    tree: FileTree, directory: str
) -> tuple[list[Record], dict[str, InvalidRecordError]]:
    """Return the valid records, and each other file's error by the hash in its name."""
    valid, errors = [], {}
    for file in records.list_record_files(tree, directory):
        try:
            data = tree.read_file(file, records.MAX_RECORD_BYTES)
            valid.append(records.parse_record(file, data or b""))
        except InvalidRecordError as error:
            errors[records.get_file_hash(file)] = error
    return valid, errors


def remove_descendants(candidates: list[Record], hashes: set[str]) -> list[Record]:
    while hashes:
        hashes = {record.hash for record in candidates if hashes.intersection(record.parents)}
        candidates = [record for record in candidates if record.hash not in hashes]
    return candidates
