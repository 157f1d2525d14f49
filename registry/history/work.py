"""Searches history for the commits that are under some contracts."""

from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from functools import cache, partial
from typing import NamedTuple

from gate import git
from gate.core import records
from gate.core.errors import GateError
from gate.core.file_tree import FileTree
from gate.core.models import MANIFEST_FILE, NEVER, Entry
from gate.core.record_graph import RecordGraph
from gate.core.records import APPROVAL_ACTIONS, TERMINAL_ACTIONS, Record
from gate.core.text import normalize_nfc
from gate.git.log import Commit, iter_log
from gate.history.attribution import CREDITED_OUTCOMES, Attribution
from gate.history.evaluator import CommitEvaluator
from gate.history.project_history import has_manifest
from gate.history.scopes import ScopeMatcher
from registry.queries.progress import Progress
lazy from gate.history.reverts import get_start_time, try_build_graph


class ContractQuery:
    """A contract, and what its records say about where and when to look for its work."""

    def __init__(self, contract_id: str, known_records: list[Record], scope: Iterable[str]) -> None:
        """`known_records` are in order, parents first."""
        self.id = contract_id
        self.directory = records.get_directory(contract_id)
        self.approvals = [record for record in known_records if record.action in APPROVAL_ACTIONS]
        is_ratifying = any(record.ratifies for record in self.approvals)
        self.ratifying_graph = try_build_graph(known_records) if is_ratifying else None
        self.globs = {*scope, *(glob for record in self.approvals for glob in record.scope)}
        self.since = get_start_time(known_records) if known_records else NEVER
        # An entry that was written by hand has no first record, and may have been open without.
        self.first_file = self.final_file = ""
        self.until = NEVER
        if known_records and known_records[0].action in ("draft", "allow"):
            self.first_file = known_records[0].file
            self.until = max((record.expires or NEVER for record in self.approvals), default="")
        if known_records and known_records[-1].action in TERMINAL_ACTIONS:
            self.final_file = known_records[-1].file

    @classmethod
    def read_from(cls, tree: FileTree, entry: Entry) -> ContractQuery:
        try:
            graph = RecordGraph.read_from(tree, records.get_directory(entry.id))
        except GateError, OSError:  # its state reports the error
            graph = RecordGraph([])
        return cls(entry.id, graph.records, entry.scope)


class WorkCommit(NamedTuple):
    query: ContractQuery
    commit: Commit
    attributions: dict[str, Attribution]  # those that name the contract, by path in the project

    def list_credited_paths(self) -> list[str]:
        return [p for p, item in self.attributions.items() if item.outcome in CREDITED_OUTCOMES]


class WorkSearch:
    def __init__(self, evaluator: CommitEvaluator, queries: list[ContractQuery]) -> None:
        self.pending = set(queries)  # the walk ends when none is left
        self.truncated: set[ContractQuery] = set()  # those that are older than a shallow clone
        self._evaluator = evaluator
        self._queries = queries
        self._matcher = ScopeMatcher(evaluator.globs, [query.globs for query in queries])
        self._by_first_file = {query.first_file: query for query in queries}
        self._created: set[ContractQuery] = set()  # the walk has passed their first records

    def iter_commits(self, *selection: str) -> Generator[Commit]:
        """Yield commits, newest first, as far back as a pending contract can have existed."""
        history = self._evaluator.history
        with closing(iter_log(history.worktree_root, *selection, "--")) as commits:
            for commit in commits:
                # A cherry-pick, or the revert of a revert, adds a first record a second time.
                if self._created:
                    self.pending -= {q for q in self._created if commit.committed_at < q.since}
                    self._created &= self.pending
                if not self.pending:
                    return
                if history.is_shallow_boundary(commit):
                    self.truncated |= self.pending - self._created
                    continue
                self._find_creations(commit)
                yield commit

    def iter_work(self, commit: Commit, queries: Iterable[ContractQuery]) -> Iterator[WorkCommit]:
        """Evaluate the paths of `commit` that are in a scope of one of `queries`."""
        selected = set(queries)
        paths = [
            path
            for prefix in self._evaluator.history.prefixes
            for path, is_symlink in _select_edits(commit, prefix)
            if any(self._queries[i] in selected for i in self._find_scopes(path, is_symlink))
        ]
        if paths:
            yield from evaluate_work(self._evaluator, commit, selected, dict.fromkeys(paths))

    def _find_scopes(self, path: str, is_symlink: bool) -> Iterable[int]:
        if path.endswith("/"):  # a scope may name files inside a submodule
            return range(len(self._queries))
        indexes = self._matcher.find_scopes(path)
        return indexes + self._matcher.find_scopes(path + "/") if is_symlink else indexes

    def _find_creations(self, commit: Commit) -> None:
        history = self._evaluator.history
        for path, edit in commit.edits.items():
            if edit.old or not path.endswith((".json", MANIFEST_FILE)):
                continue
            for prefix in history.prefixes:
                if query := self._by_first_file.get(normalize_nfc(path.removeprefix(prefix))):
                    self._created.add(query)
                elif path == prefix + MANIFEST_FILE:
                    # Either the project began here, or it moved and its records with it.
                    has_moved = any(map(has_manifest, history.get_trees(commit)[0]))
                    self._created = set() if has_moved else set(self.pending)
                    return


def evaluate_work(
    evaluator: CommitEvaluator,
    commit: Commit,
    queries: Iterable[ContractQuery],
    paths: Iterable[str] | None = None,
) -> Iterator[WorkCommit]:
    paths = None if paths is None else list(paths)
    evaluate = cache(partial(evaluator.evaluate_commit, commit, paths, None))
    for query in queries:
        attributions = evaluate(query.ratifying_graph)
        if own := {p: item for p, item in attributions.items() if query.id in item.contract_ids}:
            yield WorkCommit(query, commit, own)


class WorkResult(NamedTuple):
    work: list[WorkCommit]  # oldest first
    is_complete: bool  # False if a shallow clone may lack some
    history: list[Commit]  # all the commits of the contract's lifetime, parents first


def find_work(
    evaluator: CommitEvaluator, query: ContractQuery, tip: str, progress: Progress
) -> WorkResult:
    search = WorkSearch(evaluator, [query])
    # With --date-order no commit comes before its children, whatever the clocks said.
    commits = list(progress(search.iter_commits("--date-order", tip), "Commits"))[::-1]
    candidates = list(_skip_ended(commits, query, evaluator.history.prefixes))
    work: list[WorkCommit] = []
    for commit in progress(candidates[::-1], "Commits to evaluate"):
        if query.first_file:
            work += search.iter_work(commit, [query])
        else:  # no record says which scopes it has had
            work += evaluate_work(evaluator, commit, [query])
    return WorkResult(work[::-1], not search.truncated, candidates)


def _skip_ended(
    commits: list[Commit], query: ContractQuery, prefixes: list[str]
) -> Iterator[Commit]:
    """Omit the commits that follow the contract's end, unless they change its records."""
    directories = tuple(f"{prefix}{query.directory}/" for prefix in prefixes)
    ended: set[str] = set()
    is_reverting = False  # its work may be undone or redone in a separate commit
    for commit in commits:
        has_ended = not ended.isdisjoint(commit.parents)
        own = {p: e for p, e in commit.edits.items() if normalize_nfc(p).startswith(directories)}
        is_reverting |= any(edit.new is None for edit in own.values())
        if own or is_reverting or not (has_ended or commit.authored_at >= query.until):
            yield commit
        adds_final = query.final_file and any(
            normalize_nfc(path).endswith(query.final_file) for path in own
        )
        if has_ended or adds_final:
            ended.add(commit.id)


def _select_edits(commit: Commit, prefix: str) -> Iterator[tuple[str, bool]]:
    """Yield each edited path below `prefix`, and whether it is now a symlink."""
    for path, (_, new) in commit.edits.items():
        if path.startswith(prefix):
            yield path[len(prefix) :], bool(new and new.mode == git.SYMLINK)
