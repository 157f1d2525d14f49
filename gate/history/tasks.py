"""The rules that limit a small fix or an accepted plan to the commits of its own task."""

from collections.abc import Callable

from gate.git.log import Commit
from gate.history.attribution import Attribution, Grant
from gate.history.context import HistoryContext
from gate.index.task_history import TaskHistory
from gate.rules.decision import Registry


class TaskRules:
    def __init__(
        self, context: HistoryContext, evaluate_commit: Callable[[Commit], dict[str, Attribution]]
    ) -> None:
        history = context.history
        self._history = TaskHistory(history.worktree_root, history.prefixes, context.tips)
        self._read_graph = context.read_tip_graph
        self._evaluate_commit = evaluate_commit
        self._credited_ids: dict[str, list[str]] = {}

    def select_grants(self, grants: list[Grant], commit: Commit, rules: Registry) -> list[Grant]:
        """Keep the newest task approval that covers `commit`, and any design that is newer.

        A commit that brings several approvals, as a squash does, is under each of them.
        """
        designs = [grant for grant in grants if not grant.task]
        brought = [g for g in grants if not g.is_inherited and not self._was_given_up(g)]
        for grant in sorted(filter(lambda g: g.task, grants), key=_get_order, reverse=True):
            if not grant.is_inherited or not self.explain_exclusion(grant, commit, rules):
                newer = (d for d in designs if _get_order(d)[0] >= _get_order(grant)[0])
                return [*brought, grant, *newer]
        return designs

    def _was_given_up(self, grant: Grant) -> bool:
        graph = self._read_graph(grant.contract_id)
        return any(record.acceptance == "unfinished" for record in graph.latest)

    def explain_exclusion(self, grant: Grant, commit: Commit, rules: Registry) -> str:
        """Return why the task approval of a parent does not cover `commit`, or "" if it does."""
        assert grant.approval
        if not self._history.admits_author(commit, grant.approval, grant.approvers):
            step = "accept the plan" if grant.task == "plan" else "ask for the small fix"
            return f"is by {commit.author_email.lower()}, who did not {step} {grant.contract_id}"
        if grant.task == "plan":
            return ""
        if use := self._find_earlier_use(grant, commit, rules):
            return f"comes after {use.short_id}, which ended the small fix {grant.contract_id}"
        return ""

    def covers_omitting_commit(self, grant: Grant, commit: Commit, rules: Registry) -> bool:
        """Return whether a task approval covers `commit`, whose tree does not have it."""
        approval = grant.approval
        assert approval
        if not self._history.may_have_omitted(commit, approval, grant.approvers):
            return False
        if grant.task == "plan":
            return True
        adding_commits = self._history.list_adding_commits(approval)
        if any(grant.contract_id in self._list_credited_ids(other) for other in adding_commits):
            return False
        uses = self._history.iter_uses(approval, grant.approvers, rules)
        first = next((use for use in uses if use not in adding_commits), None)
        return first is None or first.id == commit.id or _is_amended(first, commit)

    def _list_credited_ids(self, commit: Commit) -> list[str]:
        if commit.id not in self._credited_ids:
            self._credited_ids[commit.id] = []  # two commits may each lack the other's approval
            attributions = self._evaluate_commit(commit).values()
            self._credited_ids[commit.id] = [i for one in attributions for i in one.contract_ids]
        return self._credited_ids[commit.id]

    def _find_earlier_use(self, grant: Grant, commit: Commit, rules: Registry) -> Commit | None:
        """A further reviewer's approval does not reopen a fix, so each approval is searched."""
        for approval in grant.approvals:
            adding_commits = self._history.list_adding_commits(approval)
            for use in self._history.iter_uses(approval, grant.approvers, rules):
                if use.id == commit.id or _is_amended(use, commit):
                    continue
                # If only one commit added it, every commit that has it descends from that.
                if adding_commits == [use] or any(
                    self._history.is_ancestor(use.id, parent) for parent in commit.parents
                ):
                    return use
        return None


def _is_amended(earlier: Commit, commit: Commit) -> bool:
    """Return whether `commit` is about to replace `earlier`, whose author date it then has."""
    is_amend = commit.is_amend and commit.parents == [earlier.id]
    return is_amend and commit.author_time == earlier.author_time


def _get_order(grant: Grant) -> tuple[str, bool, str]:
    return grant.approval.at if grant.approval else "", not grant.is_inherited, grant.contract_id
