"""A commit that reverts a contract's records may also undo, or redo, exactly its work."""

from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import tee

from gate.core import records
from gate.core.errors import GateError
from gate.core.record_graph import RecordGraph
from gate.core.records import APPROVAL_ACTIONS, InvalidRecordError, Record
from gate.core.text import format_timestamp
from gate.git.log import Commit, Edit, iter_log
from gate.git.removed_records import try_parse_record
from gate.git.trees import GitTree
from gate.history.attribution import Attribution, Grant
from gate.history.contents import has_content, iter_undone
from gate.history.context import HistoryContext
from gate.history.grants import CommitGrants
from gate.history.scopes import ScopeMatcher

# `git revert A..B` removes the records and undoes the work in separate commits. This bounds the
# time between them, and so the history that each unapproved change has to search.
MAX_REVERT_SECONDS = 30 * 24 * 3600


class RevertFinder:
    """Applies to a contract whose records are removed or restored, or that is closed again."""

    def __init__(
        self,
        context: HistoryContext,
        commit_grants: CommitGrants,
        evaluate_commit: Callable[
            [Commit, list[str], None, RecordGraph | None], dict[str, Attribution]
        ],
    ) -> None:
        self._context = context
        self._evaluate_commit = evaluate_commit
        self._commit_grants = commit_grants

    def evaluate_path(self, path: str) -> Attribution | None:
        """Return None unless the commit undoes the latest edits to `path` of such a contract."""
        contracts, matcher = self._reverted_contracts
        commit_grants = self._commit_grants
        for index in matcher.find_scopes(path):
            known_records = contracts[index]
            work, copy = tee(self._iter_work(known_records, path))
            contents = iter_undone(
                self._context.history.worktree_root,
                commit_grants.parents[0].get_version(path),
                (edit for edit, _ in copy),
            )
            for (_, attribution), content in zip(work, contents, strict=False):
                if attribution.outcome == "shallow":
                    return attribution
                if not has_content(commit_grants.tree, path, content):
                    continue
                if attribution.outcome != "withdrawn":
                    return attribution._replace(outcome="withdrawn")
                if all(map(self._is_back, attribution.grants)):
                    return attribution._replace(outcome="approved")
        return None

    @cached_property
    def _reverted_contracts(self) -> tuple[list[list[Record]], ScopeMatcher]:
        """Each contract's records, present or removed, and a matcher of their approved scopes."""
        commit_grants = self._commit_grants
        since = format_timestamp(max(commit_grants.commit.commit_time - MAX_REVERT_SECONDS, 0))
        removed_records = self._context.get_removed_records(commit_grants.parents[0].prefix)
        contracts = []
        for directory in {
            *commit_grants.changed_directories,
            *removed_records.list_directories(since),
        }:
            before = _read_records(commit_grants.parents[0], directory)
            after = _read_records(commit_grants.tree, directory)
            oldest = min([since, *(record.at for record in after.values())])
            removed = {r.hash: r for r in commit_grants.list_removed_records(directory, oldest)}
            known = before | after | removed
            is_removed = known.keys() - after.keys()
            is_restored = (after.keys() - before.keys()) & removed.keys()
            if is_removed or is_restored or _is_closed_again(before, after):
                contracts.append(list(known.values()))
        scopes = [
            [glob for r in contract if r.action in APPROVAL_ACTIONS for glob in r.scope]
            for contract in contracts
        ]
        return contracts, ScopeMatcher(self._context.globs, scopes)

    def _iter_work(
        self, known_records: list[Record], path: str
    ) -> Iterator[tuple[Edit, Attribution]]:
        """Yield the edits to `path` under the contract, or that undid them, newest first."""
        history, contract_id = self._context.history, known_records[0].contract
        since = f"--since={max(get_start_time(known_records), '1971')}"
        options = ("--no-merges", "--full-history", "--topo-order", since)
        pathspecs = [prefix + path.rstrip("/") for prefix in history.prefixes]
        graph = try_build_graph(known_records)
        parent_id = self._commit_grants.commit.parents[0]
        for commit in iter_log(history.worktree_root, *options, parent_id, "--", *pathspecs):
            attribution = self._evaluate_commit(commit, [path], None, graph).get(path)
            if attribution and attribution.outcome == "shallow":
                yield Edit(None, None), attribution
            elif attribution and contract_id in attribution.contract_ids:
                (parent,), tree = history.get_trees(commit)
                grants = tuple(g for g in attribution.grants if g.contract_id == contract_id)
                edit = Edit(parent.get_version(path), tree.get_version(path))
                yield edit, attribution._replace(grants=grants)

    def _is_back(self, grant: Grant) -> bool:
        """Return whether the commit has the approval of `grant`, and nobody revoked it."""
        if not grant.approval or not self._commit_grants.tree.get_mode(grant.approval.file):
            return False
        try:
            graph = self._commit_grants.read_graph(records.get_directory(grant.contract_id))
        except GateError:
            return False
        return graph.find_ending_record(grant.approval) is None


def try_build_graph(known_records: list[Record]) -> RecordGraph | None:
    """Return None if the parent of a record is missing."""
    try:
        return RecordGraph(known_records)
    except InvalidRecordError:
        return None


def get_start_time(known_records: list[Record]) -> str:
    """Return the timestamp before which no commit can be under the contract with these records."""
    return min(at for record in known_records for at in (record.at, *record.ratifies.values()))


def _read_records(tree: GitTree, directory: str) -> dict[str, Record]:
    files = records.list_record_files(tree, directory)
    parsed = (try_parse_record(f, tree.read_file(f, records.MAX_RECORD_BYTES)) for f in files)
    return {record.hash: record for record in parsed if record}


def _is_closed_again(before: dict[str, Record], after: dict[str, Record]) -> bool:
    """`sync` does that after a revert, so that a squash of the two still shows what happened."""
    return any(
        record.action == "close" and parent in before and before[parent].action == "close"
        for record_hash, record in after.items()
        if record_hash not in before
        for parent in record.parents
    )
