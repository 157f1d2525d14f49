"""Audits each approval against the config of its own time."""

from collections.abc import Iterator
from functools import cache, cached_property
from typing import NamedTuple

from gate import git
from gate.core.errors import Diagnostic
from gate.core.models import CONFIG_FILE
from gate.core.policy import Policy
from gate.core.record_graph import RecordGraph, list_authors
from gate.core.records import APPROVAL_ACTIONS, Record
from gate.git.objects import get_object_reader
from gate.git.trees import GitTree
from gate.rules.messages import quote_id
from gate.settings import config
from registry.history.record_history import HistoryNode, RecordHistory
from registry.queries.branches import find_default_commit


class ApprovalAudit(NamedTuple):
    diagnostics: list[Diagnostic]
    had_quorum: bool  # the active approvals were once enough


class ReplacedConfig(NamedTuple):
    blob: str
    since: str
    until: str


class ApprovalAuditor:
    def __init__(self, history: RecordHistory, current_policy: Policy) -> None:
        self._history = history
        self._current_policy = current_policy
        self._get_policy = cache(self._read_policy)

    def audit_graph(self, graph: RecordGraph) -> ApprovalAudit:
        diagnostics, quorums = [], {}
        for record in graph.records:
            if record.action in APPROVAL_ACTIONS:
                quorum, diagnostic = self._audit_approval(record, graph)
                if quorum:
                    quorums[record] = quorum
                if diagnostic:
                    diagnostics.append(diagnostic)
        valid = [record for record in graph.list_active_approvals() if record in quorums]
        approver_count = len({record.email for record in valid})
        return ApprovalAudit(diagnostics, any(approver_count >= quorums[r] for r in valid))

    def _audit_approval(
        self, record: Record, graph: RecordGraph
    ) -> tuple[int | None, Diagnostic | None]:
        """Return the quorum of a policy that accepts `record`, and any problem with it."""
        node = self._history.added_in.get(record.file)
        if node and node.commit.id in self._history.shallow_commits:
            return 1, None
        earlier = [other for other in graph.records if graph.descends_from(record, other)]
        authors = list_authors(earlier)
        own_policy, location = self._current_policy, "not committed, and"
        if node:
            own_policy = self._get_policy(node.config_blob)
            location = f"in commit {node.commit.short_id},"
        reason = own_policy.get_rejection_reason(record, authors)
        if not reason:
            return own_policy.quorum, None
        problem = f"{location} {reason}."
        at = max(other.at for other in (record, *earlier))  # it cannot be older than its parents
        # A reviewer who was added on the default branch may approve one that lacks that config.
        policy = self._find_merge_policy(node)
        if policy and not policy.get_rejection_reason(record, authors):
            return policy.quorum, None
        for policy in self._iter_earlier_policies(node, at):
            if not policy.get_rejection_reason(record, authors):
                if not self._current_policy.get_rejection_reason(record, authors):
                    return policy.quorum, None
                problem += (
                    " An earlier reviewer list accepts it, as after a rebase. It opens nothing now."
                )
                return policy.quorum, Diagnostic(record.file, 0, problem, is_warning=True)
        if record not in graph.list_active_approvals():
            problem += " It has been withdrawn."
            return None, Diagnostic(record.file, 0, problem, is_warning=True)
        problem += f" Run `contracts revoke {quote_id(record.contract)}`."
        return None, Diagnostic(record.file, 0, problem)

    def _iter_earlier_policies(self, node: HistoryNode | None, at: str) -> Iterator[Policy]:
        # A squash puts an approval and a change of reviewers into one commit.
        if node and (parent := self._history.get_parent(node)):
            yield self._get_policy(parent.config_blob)
        # Those that were in force at that time, on any line of history.
        for replaced in self._replaced_configs:
            policy = self._get_policy(replaced.blob)
            if replaced.since <= at < replaced.until or (at == replaced.until and policy.reviewers):
                yield policy
        last = next(reversed(self._history.nodes.values()), None)
        if last and self._first_seen[last.config_blob] <= at:
            yield self._get_policy(last.config_blob)

    def _find_merge_policy(self, node: HistoryNode | None) -> Policy | None:
        """Return the default branch's policy, if `node` is not merged into it yet."""
        root = self._history.repository.worktree_root
        default = node and find_default_commit(root)
        if not node or not default or git.is_ancestor(root, node.commit.id, default):
            return None
        return self._get_policy(
            GitTree(root, node.prefix, default).get_object_id(CONFIG_FILE) or ""
        )

    @cached_property
    def _first_seen(self) -> dict[str, str]:
        """The time of the first commit that has each config, by its blob id."""
        first_seen: dict[str, str] = {}
        for node in self._history.nodes.values():
            first_seen.setdefault(node.config_blob, node.commit.committed_at)
        return first_seen

    @cached_property
    def _replaced_configs(self) -> list[ReplacedConfig]:
        first_seen, replaced = self._first_seen, []
        for node in self._history.nodes.values():
            parent = self._history.get_parent(node)
            if parent and (blob := parent.config_blob) not in ("", node.config_blob):
                replaced.append(ReplacedConfig(blob, first_seen[blob], node.commit.committed_at))
        return replaced

    def _read_policy(self, blob: str) -> Policy:
        objects = get_object_reader(self._history.repository.worktree_root)
        data = objects.read_blob(blob, config.MAX_BYTES) if blob else None
        return config.Config(data).build_policy([])
