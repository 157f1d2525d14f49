"""Finds the commits that brought a task approval, and those that used it."""

from collections.abc import Callable, Collection, Iterator
from datetime import datetime
from functools import cache
from itertools import batched

from gate import git
from gate.core import records
from gate.core.models import NEVER, RECORDS_DIRECTORY, Entry
from gate.core.record_graph import RecordGraph
from gate.core.records import APPROVAL_ACTIONS, Record
from gate.core.text import normalize_nfc
from gate.git.log import Commit, iter_log
from gate.git.trees import GitTree
from gate.globs.syntax import is_valid_glob
from gate.globs.table import compile_globs
from gate.rules.decision import FixEnd, Registry

MAX_CLOCK_SKEW_SECONDS = 24 * 3600  # between the approver's machine and a committer's
MAX_SHORT_SEARCH_SECONDS = 30 * 24 * 3600


class TaskHistory:
    """The ancestors of `tips` that are not merges, read no further back than a query needs."""

    def __init__(self, worktree_root: str, prefixes: list[str], tips: list[str]) -> None:
        """`prefixes` are the locations that the project has had, the current one first."""
        self._worktree_root = worktree_root
        self._prefixes = prefixes
        self._tips = list(filter(None, tips))
        self._since: int | None = None
        self._commits: list[Commit] = []  # parents first
        self._graph: dict[str, tuple[int, list[str]]] = {}  # by id: its position, and its parents
        self._adding_commits: dict[str, list[Commit]] = {}  # by record file
        self.is_ancestor = cache(self._test_ancestor)

    def list_adding_commits(self, approval: Record) -> list[Commit]:
        """Return the commits that added `approval`. A cherry-pick or a squash adds it again."""
        self._load_commits(approval)
        return self._adding_commits.get(approval.file, [])

    def iter_uses(
        self, approval: Record, approvers: Collection[str], rules: Registry
    ) -> Iterator[Commit]:
        """Yield the commits since `approval` that changed a protected path in its scope."""
        changes_scope = self.build_scope_test(approval, rules)
        adding_commits = self.list_adding_commits(approval)
        yield from filter(changes_scope, adding_commits)  # the usual case, which needs no scan
        start = _get_search_start(approval)
        for commit in self._commits:
            if commit.commit_time < start or commit in adding_commits or not changes_scope(commit):
                continue
            if not self.admits_author(commit, approval, approvers):
                continue
            trees = (GitTree(self._worktree_root, prefix, commit.id) for prefix in self._prefixes)
            if any(tree.get_mode(approval.file) for tree in trees) or (
                not any(map(_adds_approval, commit.edits.items()))
                and self.may_have_omitted(commit, approval, approvers)
            ):
                yield commit

    def admits_author(self, commit: Commit, approval: Record, approvers: Collection[str]) -> bool:
        """An approval for one session covers only the commits of that session's user."""
        author = commit.author_email.lower()
        if not approval.session or author in approvers:
            return True
        # A squash may have changed the email.
        return any(author == c.author_email.lower() for c in self.list_adding_commits(approval))

    def may_have_omitted(
        self, commit: Commit, approval: Record, approvers: Collection[str]
    ) -> bool:
        """Return whether an approver wrote `commit`, which lacks `approval`, while that held.

        That happens with `git commit PATH`, after `git reset`, and in a linked worktree.
        """
        is_in_time = approval.at <= commit.authored_at < (approval.expires or NEVER)
        if not is_in_time or commit.author_email.lower() not in approvers:
            return False
        # An approval that was committed at once cannot have followed its work.
        earlier_tips = [] if approval.is_staged else self.list_adding_commits(approval)
        tips = [approval.head, *(tip.id for tip in earlier_tips)]
        return not (commit.id and any(self.is_ancestor(commit.id, tip) for tip in tips))

    def build_scope_test(self, approval: Record, rules: Registry) -> Callable[[Commit], bool]:
        matcher = compile_globs(
            list(filter(is_valid_glob, approval.scope)), rules.header.ignore_case
        )

        def changes_scope(commit: Commit) -> bool:
            paths = (
                path.removeprefix(prefix)
                for prefix in self._prefixes
                for path in commit.edits
                if path.startswith(prefix)
            )
            return bool(rules.filter_gated(filter(matcher.find_matches, paths)))

        return changes_scope

    def find_fix_end(self, graph: RecordGraph, rules: Registry) -> FixEnd | None:
        """Return the commit that used the small fix with the records `graph`, and its approvers."""
        approvers = graph.list_approvers_at_close()
        for approval in graph.list_active_approvals():
            for commit in self.iter_uses(approval, approvers, rules):
                return commit.id, approvers
        return None

    def find_entry_end(self, registry: Registry, entry: Entry) -> FixEnd | None:
        graph = RecordGraph.read_from(registry.tree, records.get_directory(entry.id))
        return self.find_fix_end(graph, registry)

    def _test_ancestor(self, commit_id: str, tip: str) -> bool:
        """`tip` comes from a record, so this clone may lack it."""
        if commit_id in self._graph and tip in self._graph:
            older, newer = sorted((commit_id, tip), key=self._graph.__getitem__)
            if self._has_loaded_path(older, newer):
                return older == commit_id
        tip = tip and git.resolve_commit(self._worktree_root, tip)
        return bool(tip) and git.is_ancestor(self._worktree_root, commit_id, tip)

    def _has_loaded_path(self, older: str, newer: str) -> bool:
        """Return whether the loaded commits show that `newer` is `older` or descends from it."""
        seen, pending = set(), [newer]
        while pending and older not in seen:
            seen.add(commit_id := pending.pop())
            position, parents = self._graph.get(commit_id, (-1, []))
            if position > self._graph[older][0]:
                pending += set(parents) - seen
        return older in seen

    def _load_commits(self, approval: Record) -> None:
        since = _get_search_start(approval)
        if not self._tips or (self._since is not None and self._since <= since):
            return
        if self._commits:  # each further search doubles the period, so that there are few
            newest = max(commit.commit_time for commit in self._commits)
            since -= max(newest - since, MAX_SHORT_SEARCH_SECONDS)
        self._since = max(since, 0)
        root, options = self._worktree_root, ("--parents", "--topo-order", "--ignore-missing")
        output = git.read_output(
            root, "rev-list", *options, f"--max-age={self._since}", *self._tips, "--"
        )
        rows = [line.split() for line in reversed(output.splitlines())]
        self._graph = {row[0]: (position, row[1:]) for position, row in enumerate(rows)}
        ids = [commit_id for commit_id, *parents in rows if len(parents) < 2]
        loaded = {commit.id: commit for commit in self._commits}
        new_ids = (commit_id for commit_id in ids if commit_id not in loaded)
        for batch in batched(new_ids, git.MAX_ARGUMENT_COUNT, strict=False):
            loaded |= {commit.id: commit for commit in iter_log(root, "--no-walk", *batch, "--")}
        self._commits = [loaded[commit_id] for commit_id in ids]
        self._adding_commits = {}
        for commit in self._commits:
            for path, _ in filter(_adds_approval, commit.edits.items()):
                file = normalize_nfc(path[path.rindex(RECORDS_DIRECTORY) :])
                self._adding_commits.setdefault(file, []).append(commit)


def _adds_approval(item: tuple[str, tuple[object, object]]) -> bool:
    path, (old, _) = item
    is_new_record = not old and RECORDS_DIRECTORY in path
    return is_new_record and records.get_file_action(path) in APPROVAL_ACTIONS


def _get_search_start(approval: Record) -> int:
    try:
        return int(datetime.fromisoformat(approval.at).timestamp()) - MAX_CLOCK_SKEW_SECONDS
    except ValueError:  # a record's timestamp may have the right digits and be no date
        return 0
