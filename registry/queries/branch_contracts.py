"""The contracts that unmerged branches have changed, found by their records and documents.

Parsing each branch's manifest would take far longer, so an entry is built from the last record.
"""

import posixpath
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from gate import git
from gate.core import records
from gate.core.documents import read_document
from gate.core.errors import GateError
from gate.core.models import RECORDS_DIRECTORY, Entry
from gate.core.record_graph import RecordGraph
from gate.git.objects import parse_row
from gate.git.trees import GitTree
from gate.settings.entries import normalize_project_path
from registry.queries.branches import Branch, list_unmerged_branches
from registry.workspace.contract import Contract
from registry.workspace.project import Project


class BranchContract(NamedTuple):
    branch: Branch
    tree: GitTree
    contract: Contract


def iter_branch_contracts(project: Project, only_id: str = "") -> Iterator[BranchContract]:
    """Yield each version once, with the first branch that has it."""
    worktree_root = project.repository.worktree_root
    branches = list_unmerged_branches(worktree_root)
    if not branches:
        return
    head = GitTree(worktree_root, project.prefix, git.resolve_commit(worktree_root, "HEAD"))
    finder = _ContractFinder(project, head, only_id)
    for branch in branches:
        tree = GitTree(worktree_root, project.prefix, branch.commit)
        for contract in finder.iter_new_versions(tree):
            yield BranchContract(branch, tree, contract)


class _ContractFinder:
    def __init__(self, project: Project, head: GitTree, only_id: str) -> None:
        self._work_tree = project.tree
        self._head = head
        self._only_id = only_id
        self._graphs: dict[str | None, RecordGraph | None] = {}  # by their directory's object id
        self._seen_versions: set[tuple[str | None, str | None]] = set()
        # An edit to an approved document makes its contract wait, although it adds no record.
        self._directories_by_document: dict[str, list[str]] = defaultdict(list)
        self._document_parents: set[str] = set()
        for entry in map(project.registry.get_entry, project.registry.get_approved_indexes()):
            if entry.path and only_id in ("", entry.id):
                self._directories_by_document[entry.path].append(records.get_directory(entry.id))
                directory = entry.path
                while directory := directory.rpartition("/")[0]:
                    self._document_parents.add(directory)
        self._top_level_names = {path.split("/")[0] for path in self._directories_by_document}

    def iter_new_versions(self, tree: GitTree) -> Iterator[Contract]:
        for directory in self._list_changed_directories(tree):
            directory_id = tree.get_object_id(directory)
            if directory_id not in self._graphs:
                self._graphs[directory_id] = self._read_graph(tree, directory)
            graph = self._graphs[directory_id]
            if graph is None:
                continue
            last = graph.records[-1]
            # With this status, the records alone decide its state.
            path = normalize_project_path(last.path or "")
            entry = Entry(last.contract, last.scope, "approved", path)
            version = directory_id, path and tree.get_object_id(path)
            if version not in self._seen_versions:
                self._seen_versions.add(version)
                yield Contract(entry, _try_read_document(tree, entry), graph)

    def _list_changed_directories(self, tree: GitTree) -> list[str]:
        """Return the record directories of the contracts in which `tree` differs from HEAD."""
        if self._only_id:
            directories = set(self._filter_changed(tree, [records.get_directory(self._only_id)]))
        else:
            directories = set(self._list_changed_children(tree, RECORDS_DIRECTORY))
        pending = self._filter_changed(tree, self._top_level_names)
        while pending:
            path = pending.pop()
            directories.update(self._directories_by_document.get(path, ()))
            if path in self._document_parents:
                pending += self._list_changed_children(tree, path)
        return sorted(directories)

    def _filter_changed(self, tree: GitTree, paths: Iterable[str]) -> list[str]:
        return [p for p in paths if tree.get_object_id(p) not in ("", self._head.get_object_id(p))]

    def _list_changed_children(self, tree: GitTree, directory: str) -> list[str]:
        rows = tree.list_rows(directory) - self._head.list_rows(directory)
        return [posixpath.join(directory, parse_row(row)[0]) for row in rows]

    def _read_graph(self, tree: GitTree, directory: str) -> RecordGraph | None:
        """Return None if the work tree has all of these records and more, or one is invalid."""
        files = set(records.list_record_files(tree, directory))
        if not files or files < set(records.list_record_files(self._work_tree, directory)):
            return None
        try:
            return RecordGraph.read_from(tree, directory)
        except GateError:
            return None


def _try_read_document(tree: GitTree, entry: Entry) -> str | None:
    try:
        return read_document(tree, entry)
    except GateError:  # it counts as missing, and the contract can still be rejected
        return None
