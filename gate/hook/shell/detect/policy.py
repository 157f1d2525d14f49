"""Decides whether a change was allowed, given that the rules may change while a command runs.

A commit is evaluated as `contracts check` evaluates it. A write is allowed if it is allowed now, or
was at any known state since it was made. Rules that the command itself wrote never count.
"""

import os
from functools import cache, cached_property

from gate.core.models import MANIFEST_FILE
from gate.core.text import format_timestamp
from gate.hook.shell.detect.changes import WORK_TREE
from gate.hook.shell.detect.dirty import is_registry_file
from gate.hook.shell.detect.history import get_parent
from gate.index.cache import find_main_tree
from gate.rules.decision import PathDecision
lazy from gate.git.log import Commit
lazy from gate.git.trees import GitTree
lazy from gate.history.attribution import Attribution
lazy from gate.history.evaluator import CommitEvaluator
lazy from gate.hook.shell.detect.changes import Changes
lazy from gate.hook.shell.detect.past_state import PastEvaluator
lazy from gate.index.evaluator import PathEvaluator

MAX_GATE_COMMIT_COUNT = 20


class ChangePolicy:
    def __init__(self, changes: Changes, evaluator: PathEvaluator) -> None:
        self._changes = changes
        self._history = changes.history
        self._evaluator = evaluator
        self._start_ns = changes.snapshot["timestamp_ns"]
        self._get_past_evaluator = cache(self._create_past_evaluator)
        self._get_commit_evaluator = cache(self._create_commit_evaluator)
        self._get_attributions = cache(self._evaluate_commit)
        # The commit ids, and WORK_TREE, in which the command wrote a registry file by itself.
        self._tampered = {
            commit_id
            for path in filter(is_registry_file, changes.paths)
            for commit_id in changes.list_new_work(path, is_config=True)
        }

    def find_violation(self, path: str) -> PathDecision | None:
        """Return the decision that refuses the change to `path`, if there is one."""
        if self._tampered:
            evaluator = self._get_past_evaluator(self._changes.snapshot["head"], self._start_ns)
        else:
            evaluator = self._evaluator
        result = evaluator.evaluate_path(path, follow=False)
        commits = self._changes.commits_by_name.get(self._changes.get_name(path), [])
        has_same_rules = not self._tampered and not any(map(self._has_other_rules, commits))
        if has_same_rules and _is_allowed(result):
            return None
        is_config = is_registry_file(path) or bool(result and result.decision.reason == "own-file")
        for commit_id in self._changes.list_new_work(path, is_config):
            if commit_id == WORK_TREE or has_same_rules or self._tampered - {WORK_TREE}:
                violation = self._check_write(path)
            else:
                violation = self._check_commit(path, self._history.new_commits[commit_id])
            if violation:
                return violation
        return None

    @cached_property
    def _has_registry_changed(self) -> bool:
        history = self._history
        names = history.head_changes.union(self._changes.commits_by_name)
        return bool(history.gate_commit_times) or any(map(is_registry_file, names))

    def _has_other_rules(self, commit: Commit) -> bool:
        """Return whether `commit` may have been made under other rules than the current ones."""
        is_in_head = self._history.is_ancestor(commit.id, self._history.head)
        return self._has_registry_changed or not is_in_head

    def _check_write(self, path: str) -> PathDecision | None:
        results = []
        if not self._tampered:
            current = self._evaluator.evaluate_path(path, follow=False)
            if current is None or _is_allowed(current):
                return None
            if not self._has_registry_changed and not self._may_have_been_invalidated(current):
                return current
            results.append(current)
        return _select_violation(results + self._evaluate_past_states(path, None))

    def _check_commit(self, path: str, commit: Commit) -> PathDecision | None:
        roots = {*self._evaluator.find_project_roots(os.path.dirname(path))}
        roots.update(r for r in self._changes.snapshot["project_roots"] if path.startswith(r + "/"))
        refusals = []
        for root in sorted(roots):
            name = path.removeprefix(root + "/")
            is_in_worktree = f"{root}/".startswith(self._changes.root + "/")
            if not is_in_worktree:  # a submodule's commit has none of the project's rules
                return self._check_write(path)
            attribution = self._get_attributions(root, commit.id).get(name)
            if attribution is None or self._is_approved(root, commit, attribution):
                continue
            if attribution.outcome in ("shallow", "unusable") or not self._has_committed_rules(
                root
            ):
                return self._check_write(path)
            decision = attribution.decision
            if decision and decision.verdict != "allow" and attribution.outcome != "withdrawn":
                refusals.append(PathDecision(decision, name))
        if not refusals:
            return None
        # The current decision explains best what to do next.
        current = self._evaluator.evaluate_path(path, follow=False)
        if current and not _is_allowed(current):
            refusals.insert(0, current)
        return _select_violation(refusals + self._evaluate_past_states(path, commit))

    def _is_approved(self, project_root: str, commit: Commit, attribution: Attribution) -> bool:
        """An approval that only another branch has does not count, as for an edit."""
        if attribution.outcome != "approved":
            return attribution.outcome == "ratified"
        prefix = self._changes.repository.get_prefix(project_root)
        tree = GitTree(self._changes.root, prefix, commit.id)
        return any(not g.approval or tree.get_mode(g.approval.file) for g in attribution.grants)

    def _has_committed_rules(self, project_root: str) -> bool:
        """Return whether a commit's manifest is the one that governs `project_root`."""
        changes = self._changes
        name = changes.get_name(f"{project_root}/{MANIFEST_FILE}")
        if name in changes.snapshot["dirty"] or find_main_tree(changes.repository, project_root):
            return False
        return bool(GitTree(changes.root, "", changes.snapshot["head"]).get_mode(name))

    def _may_have_been_invalidated(self, current: PathDecision) -> bool:
        """Return whether an approval may have ended, or its document changed, since the start."""
        start = format_timestamp(self._start_ns / 1e9)
        for entry in current.decision.list_contracts():
            evaluation = current.decision.registry.evaluate_entry(entry)
            if evaluation.state == "expired" and evaluation.valid_interval[0] >= start:
                return True
            if entry.status == "approved" and evaluation.state in ("stale", "invalid"):
                return True
            if evaluation.task == "fix" and self._history.new_commits:
                return True
        return False

    def _evaluate_past_states(self, path: str, commit: Commit | None) -> list[PathDecision]:
        """Decide on `path` at each known state since it was written, in `commit` if that is set."""
        history, times = self._history, self._history.gate_commit_times
        written_ns = self._start_ns  # the time of a deletion is unknown
        if os.path.lexists(path):
            written_ns = os.lstat(path).st_ctime_ns
        # Other worktrees, and the clone's withdrawals, change only with a `contracts` command.
        state_ns = max((ns for ns in times.values() if ns <= written_ns), default=self._start_ns)
        tip = commit.id if commit else history.head
        gate_commits = [other for other in history.new_commits.values() if other.id in times]
        gate_commits = [
            other
            for other in gate_commits[-MAX_GATE_COMMIT_COUNT:]
            if history.is_ancestor(other.id, tip) or history.is_ancestor(tip, other.id)
        ]
        later_commits = [other for other in gate_commits if times[other.id] > written_ns]
        states = []
        if self._tampered - {WORK_TREE}:
            states.append((self._changes.snapshot["head"], state_ns))
        else:
            is_snapshot_current = later_commits == gate_commits
            if is_snapshot_current and (commit is None or history.is_on_starting_branch(commit)):
                states.append((self._changes.snapshot["head"], state_ns))
            for other in later_commits:
                states += [(get_parent(other), state_ns), (other.id, times[other.id])]
            if commit is None:
                states.append((history.head, state_ns))
        results = [self._get_past_evaluator(*state).evaluate_path(path, False) for state in states]
        return list(filter(None, results))

    def _create_past_evaluator(self, commit_id: str, timestamp_ns: int) -> PathEvaluator:
        return PastEvaluator(self._evaluator, self._changes, commit_id, timestamp_ns)

    def _create_commit_evaluator(self, project_root: str) -> CommitEvaluator:
        repository = self._changes.repository
        commits = self._history.new_commits
        parent_ids = {parent for commit in commits.values() for parent in commit.parents}
        tips = [commit_id for commit_id in commits if commit_id not in parent_ids]
        return CommitEvaluator(repository, repository.get_prefix(project_root), tips)

    def _evaluate_commit(self, project_root: str, commit_id: str) -> dict[str, Attribution]:
        commit = self._history.new_commits[commit_id]
        return self._get_commit_evaluator(project_root).evaluate_commit(commit)


def _is_allowed(result: PathDecision | None) -> bool:
    return result is None or result.decision.verdict == "allow"


def _select_violation(results: list[PathDecision]) -> PathDecision | None:
    """Return the first of the least strict `results`, or None if one of them allows."""
    result = min(results, key=lambda result: result.decision.strictness, default=None)
    return None if _is_allowed(result) else result
