"""Compares a contract's plan with its work. The result informs, and never fails a command."""

import posixpath
import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from functools import cached_property

from gate.core.markdown import extract_approved_commands
from gate.core.outline import extract_open_tasks
from gate.core.record_graph import RecordGraph
from gate.core.records import APPROVAL_ACTIONS, TERMINAL_ACTIONS, Record
from gate.core.text import format_truncated_list, normalize_nfc
from gate.git.log import Commit, Edit
from gate.globs.matcher import Matcher
from gate.globs.table import compile_globs
from gate.rules.decision import Registry
from registry.history.patches import ContractWork
from registry.workspace.contract import Contract
from registry.workspace.template import is_unwritten
lazy from registry.workspace.default_exemptions import TEST_NAMES

MAX_ITEM_COUNT = 10  # on each line
# A quoted word, or an unquoted one. `::` and `=` end a path too, as in `a.py::test_b`.
SHELL_WORD = r""""([^"]*)"|'([^']*)'|([^\s"'=:;&|<>(),]+)"""


@dataclass
class Comparison:
    untouched_scope: list[str] = field(default_factory=list)  # globs
    added_scope: list[str] = field(default_factory=list)  # globs that the first approval lacked
    open_tasks: list[str] = field(default_factory=list)
    changed_tests: list[str] = field(default_factory=list)  # by path in the project
    deleted_tests: list[str] = field(default_factory=list)

    def format_lines(self, quote: Callable[[str], str] = str) -> list[str]:
        """Return a line for each field that is not empty. `quote` is applied to users' text."""
        rows = [
            ("Scope never touched", self.untouched_scope),
            ("Scope added by widening", self.added_scope),
            ("Unticked tasks", self.open_tasks),
            ("Existing tests changed since the approval", self.changed_tests),
            ("Existing tests deleted since the approval", self.deleted_tests),
        ]
        return [
            f"{label}: {format_truncated_list(list(map(quote, items)), MAX_ITEM_COUNT)}"
            for label, items in rows
            if items
        ]


class PlanComparer:
    """Compares contracts with `commits`, which the caller has read already. It runs no git."""

    def __init__(self, registry: Registry, prefix: str, commits: list[Commit]) -> None:
        """`commits` are in order, parents first. The last may be uncommitted."""
        self._registry = registry
        self._prefix = prefix
        self._commits = commits
        self._edits: dict[str, dict[str, Edit]] = {}
        self._is_gated: dict[str, bool] = {}
        self._changes: dict[object, list[tuple[str, bool]]] = {}

    def compare_contract(
        self, contract: Contract, work_ids: Collection[str], is_complete: bool
    ) -> Comparison:
        """`work_ids` are the commits under `contract`; with `is_complete`, all of them."""
        approvals = _list_last_approvals(contract.graph)
        tasks = [] if is_unwritten(contract.text) else extract_open_tasks(contract.text)
        result = Comparison(open_tasks=[task or "(no text)" for task in tasks])
        if not approvals:
            return result
        scope = approvals[-1].scope
        matcher = compile_globs(scope, self._registry.header.ignore_case)
        result.added_scope = [glob for glob in scope if glob not in approvals[0].scope]
        commits = list(self._iter_open_commits(contract.graph, approvals, work_ids))
        # A commit that changes a protected file under another contract is that one's work.
        own = [c for c in commits if c.id in work_ids or not c.id or not self._has_gated_edit(c)]
        own_edits = list(map(self._get_edits, own))
        if is_complete:
            work = [commit for commit in self._commits if commit.id in work_ids]
            paths = set[str]().union(*own_edits, *map(self._get_edits, work))
            if touched := {index for path in paths for index in matcher.find_matches(path)}:
                result.untouched_scope = [g for i, g in enumerate(scope) if i not in touched]
        may_have_commands = any(fence in (approvals[-1].text or "") for fence in ("```", "~~~"))
        for path, new in self._list_changes(commits, only_tests=not may_have_commands):
            is_test = self._test_matcher.find_matches(path) and any(path in e for e in own_edits)
            # A command may also name the code that it checks, which is meant to change.
            is_subject = matcher.find_matches(path) and not self._test_matcher.find_matches(path)
            if is_test or (not is_subject and _is_named(path, approvals[-1])):
                (result.changed_tests if new else result.deleted_tests).append(path)
        return result

    def _list_changes(self, commits: list[Commit], only_tests: bool) -> list[tuple[str, bool]]:
        """Return each existing path that `commits` changed, and whether it still exists."""
        key = only_tests, *(commit.id for commit in commits)
        if key not in self._changes:  # the contracts of one change share their commits
            net_edits: dict[str, Edit] = {}
            for commit in commits:
                for path, edit in self._get_edits(commit).items():
                    net_edits[path] = Edit(net_edits.get(path, edit).old, edit.new)
            self._changes[key] = sorted(
                (path, bool(new))
                for path, (old, new) in net_edits.items()
                if old and old != new and (not only_tests or self._test_matcher.find_matches(path))
            )
        return self._changes[key]

    def _iter_open_commits(
        self, graph: RecordGraph, approvals: list[Record], work_ids: Collection[str]
    ) -> Iterator[Commit]:
        """Yield the commits, other than merges, from the first of `approvals` to the close."""
        first, last = approvals[0], approvals[-1]
        terminals = (record for record in graph.records if record.action in TERMINAL_ACTIONS)
        end_files = [record.file for record in terminals if graph.descends_from(record, last)]
        is_inherited = not any(first.file in self._get_edits(commit) for commit in self._commits)
        open_ids: set[str] = set()
        ended_ids: set[str] = set()
        for commit in self._commits:
            edits, is_work = self._get_edits(commit), commit.id in work_ids
            has_ended = not ended_ids.isdisjoint(commit.parents)
            is_open = (
                first.file in edits
                or not open_ids.isdisjoint(commit.parents)
                # A linked worktree's commits lack the approval, and a range may start after it.
                or (is_work and commit.authored_at > first.at)
                or (is_inherited and commit.authored_at >= first.at)
            )
            if is_open:
                open_ids.add(commit.id)
            if is_open and not has_ended and len(commit.parents) < 2:
                yield commit
            if has_ended or (is_work and last.task == "fix") or any(f in edits for f in end_files):
                ended_ids.add(commit.id)

    def _get_edits(self, commit: Commit) -> dict[str, Edit]:
        if commit.id not in self._edits:
            self._edits[commit.id] = {
                normalize_nfc(path.removeprefix(self._prefix)): edit
                for path, edit in commit.edits.items()
                if path.startswith(self._prefix)
            }
        return self._edits[commit.id]

    def _has_gated_edit(self, commit: Commit) -> bool:
        if commit.id not in self._is_gated:
            self._is_gated[commit.id] = bool(self._registry.filter_gated(self._get_edits(commit)))
        return self._is_gated[commit.id]

    @cached_property
    def _test_matcher(self) -> Matcher:
        return compile_globs(f"**/{name}" for name in TEST_NAMES)


def compare_work(
    registry: Registry, contract: Contract, work: ContractWork, uncommitted: Commit | None = None
) -> Comparison:
    """Compare `contract` with its `work`, followed by the `uncommitted` changes."""
    commits = [*work.history, uncommitted] if uncommitted else work.history
    prefixes = {item.prefix for item in work.commits} | {work.prefix}  # several if it has moved
    work_ids = {item.commit.id for item in work.commits}
    comparer = PlanComparer(registry, work.prefix, commits)
    return comparer.compare_contract(contract, work_ids, work.is_complete and len(prefixes) == 1)


def _list_last_approvals(graph: RecordGraph) -> list[Record]:
    """Return the approvals since the contract was last reopened, oldest first."""
    approvals = [record for record in graph.records if record.action in APPROVAL_ACTIONS]
    for record in graph.records if approvals else ():
        if record.action in TERMINAL_ACTIONS and graph.descends_from(approvals[-1], record):
            approvals = [one for one in approvals if graph.descends_from(one, record)]
    return approvals


def _is_named(path: str, approval: Record) -> bool:
    """Return whether an approved command names `path`, perhaps after a `cd`."""
    if posixpath.basename(path) not in (approval.text or ""):  # avoids the Markdown parser
        return False
    for command in extract_approved_commands(approval):
        words = ["".join(groups) for groups in re.findall(SHELL_WORD, command)]
        directory = ""
        for previous, word in zip(["", *words], words, strict=False):
            if previous == "cd":
                directory = posixpath.join(directory, word)
            elif posixpath.normpath(posixpath.join(directory, word)) == path:
                return True
    return False
