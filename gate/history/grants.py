"""The contracts that were open at some moment within a commit."""

from collections.abc import Iterator
from functools import cached_property

from gate import git
from gate.core import records
from gate.core.derived_trees import MergedTree
from gate.core.documents import read_document
from gate.core.errors import GateError
from gate.core.file_tree import FileTree
from gate.core.models import RECORDS_DIRECTORY, ContractEvaluation, Entry
from gate.core.policy import Policy
from gate.core.record_graph import RecordGraph
from gate.core.records import APPROVAL_ACTIONS, Record
from gate.core.state import evaluate_contract
from gate.git.log import Commit
from gate.git.removed_records import select_missing_terminals, try_parse_record
from gate.git.trees import GitTree
from gate.history.attribution import Grant
from gate.history.context import HistoryContext
from gate.history.scopes import ScopeMatcher


class CommitGrants:
    """A commit is under a contract that was open in a parent, or by an approval that it adds.

    The second case is a squash: it may also close the contract, and is dated when it was merged.
    """

    def __init__(
        self,
        context: HistoryContext,
        commit: Commit,
        trees: tuple[list[GitTree], GitTree],
        policy: Policy,
    ) -> None:
        self.commit = commit
        self.parents, self.tree = trees
        self.policy = policy
        self._context = context
        self._graphs: dict[str, RecordGraph] = {}
        self._grants: dict[object, Grant | None] = {}
        authored_at = commit.authored_at
        self._sources: list[tuple[Entry, GitTree | Record]] = [
            (entry, parent)
            for parent in self.parents
            for entry in context.history.list_approved_entries(parent)
            if entry.may_be_open(authored_at)
        ]
        self._sources += [(to_entry(record), record) for record in self._iter_added_approvals()]
        self.matcher = ScopeMatcher(context.globs, [entry.scope for entry, _ in self._sources])

    def find_grants(self, path: str, is_conflicted: bool) -> list[Grant]:
        """For a merge, an approval that only one side has counts only where the sides conflict."""
        grants = []
        for index in self.matcher.find_scopes(path):
            entry, source = self._sources[index]
            is_inherited = isinstance(source, Record) and any(
                parent.get_mode(source.file) for parent in self.parents
            )
            if is_conflicted or not is_inherited:
                grants.append(self._evaluate_source(entry, source))
        return [grant for grant in grants if grant]

    def find_final_grants(self, path: str) -> list[Grant]:
        """Return the grants that hold after the commit, as when it restores a document's text."""
        entries, matcher = self._final_entries
        grants = (self._evaluate_source(entries[i], self.tree) for i in matcher.find_scopes(path))
        return [grant for grant in grants if grant and grant.approval]

    def get_final_key(self, path: str) -> object:
        return self._final_entries[1].get_match_key(path)

    def iter_globs(self) -> Iterator[str]:
        return (glob for entry, _ in self._sources for glob in entry.scope)

    @cached_property
    def changed_directories(self) -> list[str]:
        """The record directories that differ from those of some parent."""
        names: set[str] = set()
        for parent in self.parents:
            state_id = self.tree.get_object_id(".contracts")
            if state_id is None or state_id != parent.get_object_id(".contracts"):
                names |= self.tree.list_changed_names(RECORDS_DIRECTORY, parent)
        return [f"{RECORDS_DIRECTORY}/{name}" for name in sorted(names)]

    def list_removed_records(self, directory: str, since: str) -> list[Record]:
        """Return the records of `directory` that the commit's ancestors removed."""
        removed_records = self._context.get_removed_records(self.parents[0].prefix)
        found = removed_records.find_records(directory, since, self.commit.parents)
        return [item.record for item in found]

    def is_restored(self, approval: Record) -> bool:
        """Return whether `approval` was in the history of the commit before, and was removed."""
        removed = self.list_removed_records(records.get_directory(approval.contract), approval.at)
        return any(record.hash == approval.hash for record in removed)

    def read_graph(self, directory: str) -> RecordGraph:
        """Return the records of the commit and its parents, and any that still count."""
        if directory not in self._graphs:
            if directory not in self.changed_directories:
                graph = self._context.history.read_graph(self.tree, directory)
            else:
                tree: FileTree = self.tree
                for parent in self.parents:
                    tree = MergedTree(parent, parent, tree)
                graph = RecordGraph.read_from(tree, directory)
            self._graphs[directory] = self._add_removed_terminals(graph, directory)
        return self._graphs[directory]

    def _add_removed_terminals(self, graph: RecordGraph, directory: str) -> RecordGraph:
        if not graph.records or not self._context.may_lack_terminal(graph, self.commit):
            return graph
        removed = self.list_removed_records(directory, min(record.at for record in graph.records))
        missing = select_missing_terminals(graph.records, removed)
        return RecordGraph(graph.records + missing) if missing else graph

    @cached_property
    def _final_entries(self) -> tuple[list[Entry], ScopeMatcher]:
        entries = self._context.history.list_approved_entries(self.tree)
        authored_at = self.commit.authored_at
        entries = [entry for entry in entries if entry.may_be_open(authored_at)]
        return entries, ScopeMatcher(self._context.globs, [entry.scope for entry in entries])

    def _iter_added_approvals(self) -> Iterator[Record]:
        for directory in self.changed_directories:
            for file in records.list_record_files(self.tree, directory):
                is_approval = records.get_file_action(file) in APPROVAL_ACTIONS
                if is_approval and not all(parent.get_mode(file) for parent in self.parents):
                    data = self.tree.read_file(file, records.MAX_RECORD_BYTES)
                    if record := try_parse_record(file, data):
                        yield record

    def _evaluate_source(self, entry: Entry, source: GitTree | Record) -> Grant | None:
        key = entry.id, source
        if key not in self._grants:
            try:
                if isinstance(source, Record):
                    self._grants[key] = self._evaluate_added_approval(source)
                else:
                    self._grants[key] = self._evaluate_entry(entry, source)
            except git.GitError:
                raise
            except GateError:  # an invalid record or document
                self._grants[key] = None
        return self._grants[key]

    def _evaluate_added_approval(self, approval: Record) -> Grant | None:
        graph = self.read_graph(records.get_directory(approval.contract))
        # A review is recorded after its work has merged, so no squash brings both.
        if approval.via == "review" or self.is_restored(approval):
            return None
        if approval.task == "ratification" and self._follows_ratified_commit(approval):
            return None
        return evaluate_approval(approval, graph, self.policy, is_cancellable=True)

    def _follows_ratified_commit(self, approval: Record) -> bool:
        """Then this commit is no squash of what `approval` names, and any work in it is new."""
        root = self._context.history.worktree_root
        ids = (git.resolve_commit(root, one) for one in approval.ratified_ids)
        return any(
            git.is_ancestor(root, commit_id, parent)
            for commit_id in filter(None, ids)
            for parent in self.commit.parents
        )

    def _evaluate_entry(self, entry: Entry, tree: GitTree) -> Grant | None:
        directory = records.get_directory(entry.id)
        graph = self.read_graph(directory)
        if tree is not self.tree and directory in self.changed_directories:
            # A close that the commit adds comes after its work. A revoke or reject ends it all.
            parent_graph = self._context.history.read_graph(tree, directory)
            parent_graph = self._add_removed_terminals(parent_graph, directory)
            parent_hashes = {record.hash for record in parent_graph.records}
            added = [record for record in graph.records if record.hash not in parent_hashes]
            if any(record.cancels_work for record in added):
                return None
            # A commit that removes an approval cannot rely on it.
            approvals = parent_graph.list_active_approvals()
            if not all(self.tree.get_mode(record.file) for record in approvals):
                return None
            graph = parent_graph
        text = read_document(tree, entry) if graph.records else None
        evaluation = evaluate_contract(entry, text, graph, self.policy, self.commit.authored_at)
        grant = _to_grant(entry, evaluation, graph) if evaluation.state == "approved" else None
        return grant and grant._replace(is_inherited=True)


def evaluate_approval(
    approval: Record, graph: RecordGraph, policy: Policy, is_cancellable: bool = False
) -> Grant | None:
    """Evaluate a contract as it was when `approval` was recorded, with the text that it holds.

    With `is_cancellable`, return None if a later record of `graph` cancels its work.
    """
    approval = next(record for record in graph.records if record.hash == approval.hash)
    later = [record for record in graph.records if graph.descends_from(record, approval)]
    if is_cancellable and any(record.cancels_work for record in later):
        return None
    earlier = RecordGraph(record for record in graph.records if record not in later)
    entry = to_entry(approval)
    evaluation = evaluate_contract(entry, approval.text, earlier, policy, approval.at)
    if approval.email not in evaluation.approvers:
        return None
    return _to_grant(entry, evaluation, earlier)


def to_entry(approval: Record) -> Entry:
    return Entry(approval.contract, approval.scope, "approved", approval.path)


def _to_grant(entry: Entry, evaluation: ContractEvaluation, graph: RecordGraph) -> Grant | None:
    is_ratification = evaluation.task == "ratification" and evaluation.has_quorum
    if evaluation.state != "approved" and not is_ratification:
        return None
    approvals = [r for r in graph.list_active_approvals() if r.email in evaluation.approvers]
    latest = approvals[-1] if approvals else None
    return Grant(
        entry.id,
        tuple(entry.scope),
        evaluation.approvers,
        latest,
        evaluation.expires,
        evaluation.task,
        tuple(approvals),
    )
