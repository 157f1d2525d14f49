"""The contracts that history has removed whole, and whether each removal was a withdrawal."""

from dataclasses import dataclass, field
from functools import cached_property

from gate.core import records
from gate.core.record_graph import RecordGraph
from gate.core.records import InvalidRecordError
from gate.git.log import read_log
from gate.git.objects import get_object_reader
from gate.git.trees import GitTree
from gate.history.evaluator import CommitEvaluator
from gate.settings.project import ProjectSettings
from registry.history.record_history import HistoryNode, RecordHistory, get_parent_directory
from registry.history.remaining_work import ShallowHistoryError, list_remaining_work
from registry.workspace.errors import CommandError
from registry.workspace.ids import resolve_id
from registry.workspace.project import Project

MAX_PATHSPEC_COUNT = 500  # on git's command line
MAX_FOLLOW_UP_COUNT = 10  # later commits that are tested for undoing the remaining work


@dataclass
class Removal:
    contract_id: str
    directory: str
    files: set[str]  # its records
    before: HistoryNode  # the last commit that had them all
    node: HistoryNode  # the commit that removed the last of them
    commit_ids: set[str]  # of all that removed some, and of the merges that passed that on
    is_withdrawal: bool = False
    remaining_paths: list[str] = field(default_factory=list)  # where its work was not undone
    restored_in: HistoryNode | None = None


def list_removals(history: RecordHistory) -> list[Removal]:
    """Return the removals, oldest first."""
    finder, removals = _RemovalFinder(history), []
    latest: dict[str, Removal] = {}
    for node in history.nodes.values():
        shrunk = set()
        for file, blob in node.changes.items():
            earlier = latest.get(get_parent_directory(file))
            if earlier and file not in earlier.files:
                earlier = None
            if earlier and len(node.commit.parents) > 1:
                earlier.commit_ids.add(node.commit.id)
            elif earlier and blob:
                earlier.restored_in = earlier.restored_in or node
            elif not blob:
                shrunk.add(get_parent_directory(file))
        for removal in finder.find_removals(node, sorted(shrunk)):
            latest[removal.directory] = removal
            removals.append(removal)
    return removals


def find_removal(project: Project, name: str) -> Removal | None:
    """Return the latest removal of a contract that this branch lacks. `name` may be a short id."""
    if project.maybe_repository is None:
        return None
    present = project.registry.statuses
    removals = list_removals(RecordHistory(project.repository, project.prefix))
    latest = {item.contract_id: item for item in removals if item.contract_id not in present}
    try:
        return latest.get(resolve_id(name, [*present, *latest]))
    except CommandError:
        return None


class _RemovalFinder:
    def __init__(self, history: RecordHistory) -> None:
        self._history = history
        self._worktree_root = history.repository.worktree_root

    def find_removals(self, node: HistoryNode, directories: list[str]) -> list[Removal]:
        """Return a removal for each of `directories` whose last record `node` removed."""
        if not directories:
            return []
        tree = GitTree(self._worktree_root, node.prefix, node.commit.id)
        emptied = [one for one in directories if not records.list_record_files(tree, one)]
        removals = list(filter(None, (self._trace_removal(node, one) for one in emptied)))
        if removals:
            kept_ids = {entry.id for entry in ProjectSettings(tree, must_be_valid=False).entries}
            for removal in removals:
                if removal.contract_id not in kept_ids:
                    self._evaluate_removal(removal)
        return removals

    @cached_property
    def _evaluator(self) -> CommitEvaluator:
        prefixes = [node.prefix for node in reversed(self._history.nodes.values())]
        return CommitEvaluator(self._history.repository, prefixes[0], earlier_prefixes=prefixes)

    def _trace_removal(self, last: HistoryNode, directory: str) -> Removal | None:
        """Reverting a range of commits removes a contract one record at a time."""
        files: set[str] = set()
        steps = []
        for node in self._history.iter_first_parents(last):
            own = {f: b for f, b in node.changes.items() if get_parent_directory(f) == directory}
            if any(own.values()):
                break
            if own:
                files.update(own)
                steps.append(node)
        record = next(filter(None, map(self._history.find_record, sorted(files))), None)
        before = self._history.get_parent(steps[-1])
        if record is None or before is None:
            return None
        commit_ids = {step.commit.id for step in steps}
        return Removal(record.contract, directory, files, before, last, commit_ids)

    def _evaluate_removal(self, removal: Removal) -> None:
        try:
            removal.remaining_paths = self._list_remaining(removal, removal.node.commit.id)
            removal.is_withdrawal = not removal.remaining_paths or self._is_undone_later(removal)
        except ShallowHistoryError:  # `verify` reports that the clone is shallow, and no fault
            removal.is_withdrawal = True
        except InvalidRecordError:
            pass

    def _list_remaining(self, removal: Removal, end_id: str) -> list[str]:
        graph = RecordGraph(filter(None, map(self._history.find_record, removal.files)))
        end = get_object_reader(self._worktree_root).read_commit(end_id)
        return list_remaining_work(self._evaluator, graph.records, removal.before.commit.id, end)

    def _is_undone_later(self, removal: Removal) -> bool:
        """Return whether a later commit undid the remaining work, as `check` advises."""
        later = ("--ancestry-path", f"{removal.node.commit.id}..HEAD")
        paths = [removal.node.prefix + p for p in removal.remaining_paths[:MAX_PATHSPEC_COUNT]]
        commits = read_log(self._worktree_root, *later, "--", *paths)[:MAX_FOLLOW_UP_COUNT]
        return any(not self._list_remaining(removal, commit.id) for commit in commits)
