"""The revokes, rejects and closes that count in a work tree although it lacks their files."""

import os
from functools import cached_property

from gate import git
from gate.core import records
from gate.core.record_graph import RecordGraph
from gate.core.records import Record
from gate.git.repository import Repository
lazy from gate.git import removed_records
lazy from gate.git.trees import GitTree

CLONE_WIDE_ACTIONS = ("revoke", "reject")


def find_uncopied(
    repository: Repository, project_root: str, graph: RecordGraph
) -> dict[str, Record]:
    """Return each record of `graph` that has no copy in the git directory, by the copy's path.

    Parents come first, so an interrupted copy is still a valid graph. A graph with no revoke or
    reject needs no copy.
    """
    if not any(record.action in CLONE_WIDE_ACTIONS for record in graph.records):
        return {}
    directory = repository.get_withdrawals_tree(project_root).project_root
    by_path = {f"{directory}/{record.file}": record for record in graph.records}
    return {path: record for path, record in by_path.items() if not os.path.exists(path)}


def read_clone_graph(repository: Repository, project_root: str, contract: str) -> RecordGraph:
    """Return the records of `contract` in this worktree, the main worktree and the copies."""
    trees = [repository.get_work_tree(project_root), repository.get_withdrawals_tree(project_root)]
    if main := repository.get_main_worktree():
        trees.append(main.get_work_tree(repository.map_to_main_worktree(project_root)))
    directory = records.get_directory(contract)
    return RecordGraph(
        record for tree in trees for record in RecordGraph.read_from(tree, directory).records
    )


class RevertedRecords:
    """Finds the revokes, rejects and closes that HEAD has, or has had, and a work tree lacks."""

    def __init__(self, repository: Repository, project_root: str) -> None:
        self._worktree_root = repository.worktree_root
        self._prefix = repository.get_prefix(project_root)

    def find_records(self, graph: RecordGraph) -> dict[Record, bytes]:
        """Return those that `graph` lacks, with any missing parents, and each one's content."""
        if not graph.records or not self._head:
            return {}
        directory = records.get_directory(graph.records[0].contract)
        since = min(record.at for record in graph.records)
        removed = self._removed_records.find_records(directory, since, [self._head])
        candidates = {item.record: item.data for item in removed}
        present = {record.file for record in graph.records}
        for file in set(records.list_record_files(self._head_tree, directory)) - present:
            data = self._head_tree.read_file(file, records.MAX_RECORD_BYTES) or b""
            if record := removed_records.try_parse_record(file, data):
                candidates[record] = data
        missing = removed_records.select_missing_terminals(graph.records, candidates)
        return {record: candidates[record] for record in missing}

    @cached_property
    def _head(self) -> str:
        return git.resolve_commit(self._worktree_root, "HEAD")

    @cached_property
    def _head_tree(self) -> GitTree:
        return GitTree(self._worktree_root, self._prefix, self._head)

    @cached_property
    def _removed_records(self) -> removed_records.RemovedRecords:
        return removed_records.RemovedRecords(self._worktree_root, self._prefix, [self._head])
