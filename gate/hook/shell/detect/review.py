"""Compares worktrees with their snapshots, and stores and reports the violations."""

import os
lazy from collections.abc import Container

from gate.clients import Answer
from gate.git import commit_check, store
from gate.hook.shell.detect.changes import Changes
from gate.hook.shell.detect.policy import ChangePolicy
from gate.hook.shell.detect.violations import ViolationStore
lazy from gate.clients import Event
lazy from gate.hook.edit import log_refusals
lazy from gate.hook.session import Session
lazy from gate.hook.session_tasks import (
    add_changed_contract,
    list_active_sessions,
    load_changed_contracts,
)
lazy from gate.hook.shell import messages
lazy from gate.hook.shell.detect.snapshot import Snapshot, Status
lazy from gate.hook.shell.detect.task_commits import CopyApproval, list_commit_notices
lazy from gate.index.evaluator import PathEvaluator
lazy from gate.rules.decision import PathDecision

MAX_ATTRIBUTED_COUNT = 100


class Review:
    def __init__(
        self,
        session: Session,
        event: Event,
        evaluator: PathEvaluator,
        copy_approval: CopyApproval = lambda registry, entry: [],
    ) -> None:
        self._copy_approval = copy_approval
        self._session = session
        self._event = event
        self._evaluator = evaluator
        self._changes: list[Changes] = []
        self._commit_notices: list[str] = []
        self.store = ViolationStore(session)
        self.results: dict[str, PathDecision] = {}  # by absolute path

    def compare(
        self,
        snapshot: Snapshot,
        status: Status,
        warned: Container[str] = (),
        end_ns: int | None = None,
    ) -> None:
        """Skip the paths in `warned`, and the files that were written after `end_ns`."""
        changes = Changes(snapshot, status)
        policy = ChangePolicy(changes, self._evaluator)
        undone = self.store.resolve_undone(changes.paths)
        new_results = []
        for path in changes.paths:
            if (
                path not in warned
                and path not in undone
                and not (end_ns and os.path.lexists(path) and os.lstat(path).st_ctime_ns > end_ns)
                and (result := policy.find_violation(path))
                and not self._is_open_to_other_session(path, snapshot)
            ):
                self.results[path] = result
                if self.store.add_violation(path, result.decision, changes):
                    new_results.append(result)
        self.store.resolve_discarded(changes)
        self._changes.append(changes)
        self._record_changed_contracts(changes)
        if changes.commits_by_name:
            self._commit_notices += list_commit_notices(
                changes, self._evaluator, self._copy_approval
            )
        if new_results:
            tool = f"{self._event.tool or 'background'} (afterwards)"
            log_refusals(new_results, self._event, tool)

    def report(self, subject: str = "That command") -> Answer | None:
        """Report the violations that are new to this agent, and save the store."""
        paths = [path for path in self.results if self.store.mark_notified(path, self._event.agent)]
        lines = []
        if paths:
            results = [self.results[path] for path in paths]
            lines += messages.format_violations(
                results, self._evaluator.session_project_root, subject
            )
            blocked = [path for path in paths if self.results[path].decision.verdict == "block"]
            lines += self.store.back_up_files(blocked)
        self.store.save()
        lines += self._commit_notices + self.list_setup_notices()
        return Answer("report", lines) if lines else None

    def list_setup_notices(self) -> list[str]:
        """Describe the parts of the installation that ordinary work has removed."""
        lines = self._check_commit_hook()
        if paths := [path for changes in self._changes for path in changes.lost_paths]:
            lines.append(messages.format_lost_paths(paths, self._evaluator.session_project_root))
        return lines

    def _record_changed_contracts(self, changes: Changes) -> None:
        recorded = set(load_changed_contracts(self._session))
        for path in list(changes.paths)[:MAX_ATTRIBUTED_COUNT]:
            result = self._evaluator.evaluate_path(path, follow=False)
            if result and (entry := next(result.decision.iter_approved_contracts(), None)):
                key = result.decision.registry.project_root, entry.id
                if entry.path and key not in recorded and changes.list_new_work(path, False):
                    add_changed_contract(self._session, *key)
                    recorded.add(key)

    def _is_open_to_other_session(self, path: str, snapshot: Snapshot) -> bool:
        """Return whether a concurrent command of another session may have changed `path`."""
        for session_id in list_active_sessions(self._session, snapshot["timestamp_ns"]):
            evaluator = PathEvaluator(self._evaluator.session_project_root, session_id)
            result = evaluator.evaluate_path(path, follow=False)
            if result and result.decision.reason == "approved":
                return True
        return False

    def _check_commit_hook(self) -> list[str]:
        """Report once that an installed commit check no longer runs."""
        repositories = [changes.repository for changes in self._changes]
        installed = list(filter(commit_check.was_installed, repositories))
        if not installed:
            return []
        marker_path = self._session.get_path("commit-check")
        if all(map(commit_check.is_active, installed)):
            store.remove_file(marker_path)
            return []
        if os.path.exists(marker_path):
            return []
        store.save_value(marker_path, True)
        return [commit_check.DROPPED]
