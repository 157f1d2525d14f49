"""Approvals that cover a commit although it does not contain them."""

import hashlib
import os
import re
from collections.abc import Iterator
from functools import cache

from gate import git
from gate.core.models import NEVER
from gate.core.policy import Policy
from gate.core.record_graph import RecordGraph
from gate.core.records import APPROVAL_ACTIONS, TERMINAL_ACTIONS, Record
from gate.core.text import normalize_nfc
from gate.git.log import Commit, iter_log, read_diff
from gate.history.attribution import Grant
from gate.history.context import HistoryContext
from gate.history.grants import CommitGrants, evaluate_approval
from gate.history.scopes import GlobCache, ScopeMatcher
from gate.rules.decision import Registry

# Every setting that could change the text of a patch is fixed.
_PATCH_COMMAND = (
    "-c core.quotePath=true diff-tree -r -U0 --text --no-renames --no-ext-diff --no-textconv "
    "--diff-algorithm=myers --no-indent-heuristic"
)
_POSITION_LINES = re.compile(r"(?m)^(?:index|@@) [^\n]*\n")

type GraphApproval = tuple[RecordGraph, Record]


def compute_patch_id(
    worktree_root: str, prefix: str, commit: Commit, scope: list[str], globs: GlobCache
) -> str:
    """Hash the lines that `commit` adds and removes in `scope`. A rebase does not change them."""
    matcher = ScopeMatcher(globs, [scope])
    paths = [
        path.rstrip("/")
        for path in read_diff(worktree_root, commit.parents[0], commit.id)
        if path.startswith(prefix) and matcher.find_scopes(path[len(prefix) :])
    ]
    args = [*_PATCH_COMMAND.split(), f"--relative={prefix}", commit.parents[0], commit.id, "--"]
    patch = _POSITION_LINES.sub("", git.read_in_batches(worktree_root, args, paths))
    return "sha256:" + hashlib.sha256(os.fsencode(patch)).hexdigest()


class LaterApprovals:
    """The approvals in `registry`, which is at or after the tips of `context`."""

    def __init__(self, context: HistoryContext, registry: Registry) -> None:
        self._worktree_root = context.history.worktree_root
        self._registry = registry
        self._tips = context.tips
        self._globs = context.globs
        self._read_graph = context.read_tip_graph
        self._load_approvals = cache(self._read_approvals)
        self._patch_ids: dict[tuple[str, ...], str] = {}
        self._is_added_later: dict[tuple[str, str], bool] = {}

    def get_match_key(self, path: str) -> object:
        """Return a value that is equal for paths that the same approvals cover."""
        indexes = self._registry.find_covering_indexes(path)
        return indexes, self._load_approvals(indexes)[1].get_match_key(path)

    def find_concurrent_grants(self, commit_grants: CommitGrants, path: str) -> list[Grant]:
        """Return the grants of approvals that held on another branch when the commit was written.

        The hook counts the main worktree's approvals in a linked one, whose commits lack them.
        """
        grants = (
            self._evaluate_approval(approval, graph, commit_grants)[0]
            for graph, approval in self._iter_absent_approvals(commit_grants, path)
            if not approval.task and approval.via != "review"  # no hook counted a review then
            if self._is_concurrent(graph, approval, commit_grants)
        )
        return list(filter(None, grants))

    def find_task_grants(self, commit_grants: CommitGrants, path: str) -> list[Grant]:
        """Return the grants of task approvals that held when the commit was written."""
        grants = (
            self._evaluate_approval(approval, graph, commit_grants)[0]
            for graph, approval in self._iter_absent_approvals(commit_grants, path)
            if approval.task in ("fix", "plan")
        )
        return [grant for grant in grants if grant and grant.task]

    def _iter_absent_approvals(
        self, commit_grants: CommitGrants, path: str
    ) -> Iterator[GraphApproval]:
        """Yield the approvals that held when the commit was written, and that it never had."""
        authored_at = commit_grants.commit.authored_at
        trees = commit_grants.tree, *commit_grants.parents
        for graph, approval in self.list_approvals(path):
            if not approval.at <= authored_at < (approval.expires or NEVER):
                continue
            has_ended = any(
                record.action in TERMINAL_ACTIONS
                and not graph.descends_from(approval, record)
                and (record.at < authored_at or commit_grants.tree.get_mode(record.file))
                for record in graph.records
            )
            if has_ended or any(tree.get_mode(approval.file) for tree in trees):
                continue
            if not commit_grants.is_restored(approval):
                yield graph, approval

    def find_ratifying_grants(
        self, commit_grants: CommitGrants, approvals: list[GraphApproval]
    ) -> list[Grant]:
        """Return the grants of contracts for which a quorum of `approvals` names the commit."""
        if not commit_grants.commit.id:
            return []
        naming = [
            (graph, approval)
            for graph, approval in approvals
            # A reviewer saw the net diff, so no copy of a single commit inherits their review.
            if approval.via != "review" or commit_grants.commit.id in approval.ratified_ids
            if approval.ratifies
            and self._get_patch_id(commit_grants, approval) in approval.ratifies
        ]
        grants = []
        for graph, approval in naming:
            grant, policy = self._evaluate_approval(approval, graph, commit_grants)
            emails = {
                other.email
                for _, other in naming
                if other.digest == approval.digest and not policy.get_rejection_reason(other, set())
            }
            approvers = tuple(sorted(emails.intersection(grant.approvers if grant else ())))
            if grant and len(approvers) >= policy.quorum:
                grants.append(grant._replace(approvers=approvers, approval=approval))
        return grants

    def list_approvals(self, path: str) -> list[GraphApproval]:
        approvals, matcher = self._load_approvals(self._registry.find_covering_indexes(path))
        return [approvals[index] for index in matcher.find_scopes(path)]

    def _read_approvals(self, indexes: tuple[int, ...]) -> tuple[list[GraphApproval], ScopeMatcher]:
        """An approval covers the scope that it records, which an entry may have outgrown."""
        approvals = []
        for entry in map(self._registry.get_entry, indexes):
            graph = self._read_graph(entry.id)
            approvals += [(graph, r) for r in graph.records if r.action in APPROVAL_ACTIONS]
        return approvals, ScopeMatcher(self._globs, [approval.scope for _, approval in approvals])

    def _evaluate_approval(
        self, approval: Record, graph: RecordGraph, commit_grants: CommitGrants
    ) -> tuple[Grant | None, Policy]:
        """Its reviewer may have joined since the commit, or may have left since the approval."""
        for policy in (commit_grants.policy, self._registry.policy):
            if grant := evaluate_approval(approval, graph, policy):
                return grant, policy
        return None, policy

    def _is_concurrent(
        self, graph: RecordGraph, approval: Record, commit_grants: CommitGrants
    ) -> bool:
        """Return whether `approval` was added on another line of history than the commit."""
        commit = commit_grants.commit
        if not commit.id:
            return True
        key = commit.id, approval.hash
        if key not in self._is_added_later:
            options = ("--no-merges", "--full-history", "--full-diff", "--ancestry-path")
            prefix = self._registry.tree.prefix
            selection = (f"^{commit.id}", *self._tips, "--", prefix + approval.file)
            descendants = iter_log(self._worktree_root, *options, *selection)
            self._is_added_later[key] = not all(
                self._is_copy(descendant, graph, approval) for descendant in descendants
            )
        return not self._is_added_later[key]

    def _is_copy(self, commit: Commit, graph: RecordGraph, approval: Record) -> bool:
        """A step in a linked worktree commits the main worktree's records with its own."""
        prefix = self._registry.tree.prefix
        paths = {normalize_nfc(path.removeprefix(prefix)) for path in commit.edits}
        has_later_record = any(
            r.file in paths and approval.hash in r.parents for r in graph.records
        )
        matcher = ScopeMatcher(self._globs, [approval.scope])
        return has_later_record and not any(map(matcher.find_scopes, paths))

    def _get_patch_id(self, commit_grants: CommitGrants, approval: Record) -> str:
        key = commit_grants.commit.id, *approval.scope
        if key not in self._patch_ids:
            self._patch_ids[key] = compute_patch_id(
                self._worktree_root,
                commit_grants.tree.prefix,
                commit_grants.commit,
                approval.scope,
                self._globs,
            )
        return self._patch_ids[key]
