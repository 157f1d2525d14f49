"""Records that a commit removed. A revoke, reject or close still counts after its removal."""

import os
from functools import cache
from typing import NamedTuple
lazy from collections.abc import Iterable

from gate import git
from gate.core import records
from gate.core.models import NEVER, RECORDS_DIRECTORY
from gate.core.records import TERMINAL_ACTIONS, InvalidRecordError, Record
from gate.core.text import normalize_nfc
from gate.git import store
from gate.git.files import read_file
from gate.git.log import iter_log
from gate.git.objects import get_object_reader
from gate.git.repository import Repository

MAX_CACHED_TIP_COUNT = 32

# By directory: the time of the commit, the file, its blob id and the commit id.
type Removals = dict[str, set[tuple[str, str, str, str]]]


class RemovedRecord(NamedTuple):
    record: Record
    data: bytes
    commit_id: str  # of the commit that removed it


class RemovedRecords:
    """Searches the history of some commits, no further back than a query needs.

    History is immutable, so the results are cached, and a later search covers only new commits.
    """

    def __init__(self, worktree_root: str, prefix: str, tips: list[str]) -> None:
        """`tips` are commit ids."""
        self._worktree_root = worktree_root
        self._prefix = prefix
        self._tips = list(filter(None, tips))
        self._searched_since = NEVER
        self._removals: Removals = {}
        self._is_ancestor = cache(self._test_ancestor)

    def list_directories(self, since: str) -> list[str]:
        """Return the directories that lost a record since the timestamp `since`."""
        if self._tips and since < self._searched_since:
            self._update_removals(since)
        by_directory = self._removals.items()
        return [directory for directory, rows in by_directory if max(rows)[0] >= since]

    def find_records(self, directory: str, since: str, tips: list[str]) -> list[RemovedRecord]:
        """Return the records of `directory` that `tips` or their ancestors removed `since`."""
        if self._tips and since < self._searched_since:
            self._update_removals(since)
        objects, found = get_object_reader(self._worktree_root), []
        for at, file, blob_id, commit_id in sorted(self._removals.get(directory, ())):
            if at >= since and any(self._is_ancestor(commit_id, tip) for tip in tips):
                data = objects.read_blob(blob_id, records.MAX_RECORD_BYTES)
                if record := try_parse_record(file, data):
                    found.append(RemovedRecord(record, data, commit_id))
        return found

    def _test_ancestor(self, commit_id: str, tip: str) -> bool:
        """A cached commit may have been pruned since."""
        exists = git.resolve_commit(self._worktree_root, commit_id)
        return bool(exists) and git.is_ancestor(self._worktree_root, commit_id, tip)

    def _update_removals(self, since: str) -> None:
        common_dir = Repository(self._worktree_root).common_dir
        path = (
            f"{common_dir}/contracts/removals-{store.compute_checksum(os.fsencode(self._prefix))}"
        )
        key = self._prefix, read_file(common_dir + "/shallow")
        old_key, old_since, old_tips, removals = store.load_value(path) or (None, NEVER, [], {})
        if old_key != key:
            old_since, old_tips, removals = NEVER, [], {}
        if since >= old_since:
            since = old_since
        elif old_tips:  # a second search goes back to the start of the year, so that there are few
            since, old_tips = f"{since[:4]}-01-01T00:00:00Z", []
        if new_tips := [tip for tip in self._tips if tip not in old_tips]:
            self._search_log(since, [*new_tips, *("^" + tip for tip in old_tips)], removals)
            tips = (new_tips + old_tips)[:MAX_CACHED_TIP_COUNT]
            store.save_value(path, (key, since, tips, removals))
        self._searched_since, self._removals = since, removals

    def _search_log(self, since: str, revisions: list[str], removals: Removals) -> None:
        options = ("--full-history", "--ignore-missing", f"--since={max(since, '1971')}")
        selection = (
            *options,
            "--diff-filter=D",
            *revisions,
            "--",
            self._prefix + RECORDS_DIRECTORY,
        )
        for commit in iter_log(self._worktree_root, *selection):
            for path, edit in commit.edits.items():
                if edit.old:
                    file = normalize_nfc(path.removeprefix(self._prefix))
                    directory = file.rpartition("/")[0]
                    row = commit.committed_at, file, edit.old.id, commit.id
                    removals.setdefault(directory, set()).add(row)


def try_parse_record(file: str, data: bytes | None) -> Record | None:
    try:
        return records.parse_record(file, data or b"")
    except InvalidRecordError:
        return None


def select_missing_terminals(present: Iterable[Record], removed: Iterable[Record]) -> list[Record]:
    """Return the revokes, rejects and closes in `removed` that `present` lacks, with their parents.

    A record of an earlier contract that only had the same id shares no ancestor with `present`,
    and is omitted.
    """
    present = list(present)
    present_hashes = {record.hash for record in present}
    excluded = present_hashes.union(*(record.retires for record in present))
    missing = {record.hash: record for record in removed if record.hash not in excluded}
    selected: dict[str, Record] = {}
    for terminal in missing.values():
        if terminal.action not in TERMINAL_ACTIONS:
            continue
        chain, pending = {terminal.hash: terminal}, list(terminal.parents)
        is_connected = not terminal.parents and bool(present_hashes)
        while pending:
            parent_hash = pending.pop()
            if parent_hash in present_hashes:
                is_connected = True
            elif parent_hash not in missing:
                break  # it cannot be placed in the graph
            elif parent_hash not in chain:
                chain[parent_hash] = missing[parent_hash]
                pending += missing[parent_hash].parents
        else:
            if is_connected:
                selected |= chain
    return list(selected.values())
