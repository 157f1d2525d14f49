"""What the evaluations of one project's commits share."""

import contextlib
from collections.abc import Iterable
from functools import cache, cached_property

from gate import git
from gate.core import records
from gate.core.errors import InvalidFileError
from gate.core.record_graph import RecordGraph
from gate.core.records import TERMINAL_ACTIONS, InvalidRecordError
from gate.core.text import format_timestamp
from gate.git.log import Commit
from gate.git.removed_records import RemovedRecords
from gate.git.repository import Repository
from gate.git.withdrawals import CLONE_WIDE_ACTIONS
from gate.history.attribution import Grant
from gate.history.project_history import ProjectHistory
from gate.history.scopes import GlobCache
from gate.index.cache import open_registry
from gate.rules.decision import Registry


class HistoryContext:
    def __init__(
        self,
        repository: Repository,
        prefix: str,
        tips: list[str] | None = None,
        tip_registry: Registry | None = None,
        earlier_prefixes: Iterable[str] = (),
    ) -> None:
        """Every evaluated commit must be an ancestor of one of `tips`, by default HEAD.

        `tip_registry`, by default the work tree's, has the approvals that were given later.
        """
        self.history = ProjectHistory(repository, [prefix, *earlier_prefixes])
        self.globs = GlobCache(self.history.ignore_case)
        self._given_tips = tips
        self._given_registry = tip_registry
        self._removed_records: dict[str, RemovedRecords] = {}
        self._tip_graphs: dict[str, RecordGraph] = {}
        self._list_tip_files = cache(self._read_tip_directory)

    def get_removed_records(self, prefix: str) -> RemovedRecords:
        if prefix not in self._removed_records:
            worktree_root = self.history.worktree_root
            self._removed_records[prefix] = RemovedRecords(worktree_root, prefix, self.tips)
        return self._removed_records[prefix]

    def may_lack_terminal(self, graph: RecordGraph, commit: Commit) -> bool:
        """Return False if no revoke, reject or close of `graph` can have been removed by `commit`.

        Searching history for one is slow. Most contracts were ended after the commit instead.
        """
        if self.tip_registry is None:
            return True
        present = {record.file for record in graph.records}
        committed_at = commit.committed_at.replace("-", "").replace(":", "")
        terminals = [
            file
            for file in self._list_tip_files(graph.records[0].contract)
            if records.get_file_action(file) in TERMINAL_ACTIONS and file not in present
        ]
        times = [file.rpartition("/")[2].partition("-")[0] for file in terminals]
        return not times or min(times) <= committed_at

    def _read_tip_directory(self, contract_id: str) -> list[str]:
        assert self.tip_registry
        return records.list_record_files(self.tip_registry.tree, records.get_directory(contract_id))

    def read_tip_graph(self, contract_id: str) -> RecordGraph:
        """Return the contract's records in `tip_registry`, or none if one of them is invalid."""
        if contract_id not in self._tip_graphs:
            self._tip_graphs[contract_id] = RecordGraph([])
            if self.tip_registry:
                with contextlib.suppress(InvalidRecordError):
                    directory = records.get_directory(contract_id)
                    self._tip_graphs[contract_id] = RecordGraph.read_from(
                        self.tip_registry.tree, directory
                    )
        return self._tip_graphs[contract_id]

    def is_revoked_since(self, grant: Grant) -> bool:
        """Return whether a revoke or reject has ended the approval of `grant` by now."""
        if self.tip_registry is None or grant.approval is None:
            return False
        actions = map(records.get_file_action, self._list_tip_files(grant.contract_id))
        if not any(action in CLONE_WIDE_ACTIONS for action in actions):
            return False
        graph = self.read_tip_graph(grant.contract_id)
        return graph.find_ending_record(grant.approval) is not None

    @cached_property
    def tips(self) -> list[str]:
        if self._given_tips is not None:
            return self._given_tips
        return list(filter(None, [git.resolve_commit(self.history.worktree_root, "HEAD")]))

    @cached_property
    def tip_registry(self) -> Registry | None:
        try:
            project_root = self.history.project_root
            return self._given_registry or open_registry(project_root, format_timestamp())
        except InvalidFileError:
            return None
