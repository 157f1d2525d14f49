"""Evaluates a commit. `check`, `blame`, `show`, `which --at` and the shell check all use this."""

import os
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import NamedTuple

from gate import git
from gate.core.errors import InvalidFileError
from gate.core.record_graph import RecordGraph
from gate.core.records import Record
from gate.git.log import Commit, list_changed_paths
from gate.git.repository import Repository
from gate.git.trees import GitTree
from gate.globs import syntax
from gate.history.attribution import CREDITED_OUTCOMES, Attribution, Grant, Outcome
from gate.history.context import HistoryContext
from gate.history.grants import CommitGrants
from gate.history.project_history import has_manifest
from gate.history.scopes import ScopeMatcher
from gate.rules.decision import Decision, Registry
lazy from gate.history.contents import find_merge_changes
lazy from gate.history.later_approvals import LaterApprovals
lazy from gate.history.reverts import RevertFinder
lazy from gate.history.tasks import TaskRules


class Criteria(NamedTuple):
    """What a change is held to."""

    rules: Registry  # only its settings are used
    accepts_grant: Callable[[Grant], bool] = lambda grant: True
    is_always_protected: bool = False


class CommitEvaluator(HistoryContext):
    """Evaluates the commits of one project."""

    _last_grants: tuple[object, CommitGrants] | None = None

    def evaluate_commit(
        self,
        commit: Commit,
        paths: Iterable[str] | None = None,
        criteria: Criteria | None = None,
        known_graph: RecordGraph | None = None,
    ) -> dict[str, Attribution]:
        """Evaluate the change to each of `paths`, by default all that `commit.edits` has.

        By default the settings of the commit's parent apply. The result omits a path that only
        moved with its project, or that a merge only took from its parents.

        `known_graph` has the records of a contract that the tips may lack, for what it ratified.
        """
        history = self.history
        if history.is_shallow_boundary(commit):
            commit = commit._replace(parents=[])
            return dict.fromkeys(paths or history.list_paths(commit), Attribution("shallow"))
        trees = parents, tree = history.get_trees(commit)
        paths = history.list_paths(commit) if paths is None else paths
        conflicts: dict[str, bool] = {}
        if len(parents) > 1:
            paths = conflicts = find_merge_changes(history.worktree_root, commit, trees, paths)
        elif parents and parents[0].prefix != tree.prefix:
            paths = [p for p in paths if parents[0].get_version(p) != tree.get_version(p)]
        if not parents:
            parents.append(history.get_tree(""))
        if criteria is None:
            if not (gated := next(filter(has_manifest, parents), None)):
                return dict.fromkeys(paths, Attribution("before-gate"))
            try:
                criteria = Criteria(history.get_rules(gated))
            except InvalidFileError:
                return dict.fromkeys(paths, Attribution("unusable"))
        evaluation = _CommitEvaluation(self, commit, trees, criteria, known_graph)
        return {path: evaluation.evaluate_path(path, conflicts.get(path, False)) for path in paths}

    def get_commit_grants(
        self, commit: Commit, trees: tuple[list[GitTree], GitTree], rules: Registry
    ) -> CommitGrants:
        """The last result is cached, since `check` evaluates a commit again for each refusal."""
        key = commit.id or id(commit.edits), commit.parents, commit.author_time, rules
        if self._last_grants is None or self._last_grants[0] != key:
            self._last_grants = key, CommitGrants(self, commit, trees, rules.policy)
        return self._last_grants[1]

    @cached_property
    def later_approvals(self) -> LaterApprovals | None:
        if self.tip_registry is None:
            return None
        return LaterApprovals(self, self.tip_registry)

    @cached_property
    def task_rules(self) -> TaskRules:
        return TaskRules(self, self.evaluate_commit)

    @cached_property
    def work_tree_evaluator(self) -> CommitEvaluator:
        """The same history, with the approvals that the work tree has not committed yet."""
        history = self.history
        repository = Repository(history.worktree_root)
        return CommitEvaluator(repository, history.prefixes[0], self.tips)

    def find_omitted_grants(self, grants: CommitGrants, path: str, rules: Registry) -> list[Grant]:
        """Return the grants of the task approvals that a commit left behind."""
        if self.later_approvals is None:
            return []
        return [
            grant
            for grant in self.later_approvals.find_task_grants(grants, path)
            if self.task_rules.covers_omitting_commit(grant, grants.commit, rules)
        ]

    def is_committed(self, approval: Record) -> bool:
        return any(self.history.get_tree(tip).get_mode(approval.file) for tip in self.tips)


class _CommitEvaluation:
    """Paths with the same rules and scopes share one Attribution."""

    def __init__(
        self,
        evaluator: CommitEvaluator,
        commit: Commit,
        trees: tuple[list[GitTree], GitTree],
        criteria: Criteria,
        known_graph: RecordGraph | None,
    ) -> None:
        self._evaluator = evaluator
        self._commit = commit
        self._trees = trees
        self._criteria = criteria
        self._rules = criteria.rules
        known_records = known_graph.records if known_graph else []
        self._ratifiers = [(known_graph, r) for r in known_records if known_graph and r.ratifies]
        self._attributions: dict[object, Attribution] = {}
        self._is_settled: dict[object, bool] = {}  # whether no later approval can matter

    def evaluate_path(self, path: str, is_conflicted: bool) -> Attribution:
        decision, matched_path = self._rules.decide_path(path), path
        if decision.reason == "unprotected" and self._is_symlink(path):
            matched_path += "/"  # it may replace a protected directory
            decision = self._rules.decide_path(matched_path)
        attribution = self._find_attribution(matched_path, decision, is_conflicted)
        if attribution.outcome != "unapproved":
            return attribution
        if path.endswith("/") and (inner := self._evaluate_submodule(path, is_conflicted)):
            return inner._replace(decision=decision)
        if self._commit.parents and (reverted := self._revert_finder.evaluate_path(path)):
            return reverted._replace(decision=decision)
        return attribution

    @cached_property
    def _grants(self) -> CommitGrants:
        return self._evaluator.get_commit_grants(self._commit, self._trees, self._rules)

    @cached_property
    def _revert_finder(self) -> RevertFinder:
        return RevertFinder(self._evaluator, self._grants, self._evaluator.evaluate_commit)

    def _is_symlink(self, path: str) -> bool:
        tree = self._trees[1]
        if edit := self._commit.edits.get(tree.prefix + path):
            return bool(edit.new and edit.new.mode == git.SYMLINK)
        return tree.get_mode(path) == git.SYMLINK

    def _find_attribution(self, path: str, decision: Decision, is_conflicted: bool) -> Attribution:
        if decision.reason != "uncovered" and not self._criteria.is_always_protected:
            return self._attributions.setdefault(decision, Attribution("unprotected", decision))
        owner_rule = self._rules.find_owner_rule(path)
        key: object = decision, owner_rule, is_conflicted, self._grants.matcher.get_match_key(path)
        if key not in self._attributions:
            grants = self._grants.find_grants(path, is_conflicted)
            self._attributions[key] = self._build_attribution("approved", path, decision, grants)
        attribution = self._attributions[key]
        if key not in self._is_settled:
            is_valid = not all(map(self._evaluator.is_revoked_since, attribution.grants))
            # A newer task approval may have been left behind by a commit that a plan covers too.
            has_plan = any(g.task == "plan" and g.is_inherited for g in attribution.grants)
            self._is_settled[key] = is_valid and not has_plan and not self._ratifiers
        if self._is_settled[key]:
            return attribution
        key = key, self._grants.get_final_key(path), self._ratifier_matcher.get_match_key(path)
        key = key, *(source.get_match_key(path) for source in self._later_sources)
        if key not in self._attributions:
            self._attributions[key] = self._add_later_grants(path, decision, attribution)
        return self._attributions[key]

    def _add_later_grants(self, path: str, decision: Decision, earlier: Attribution) -> Attribution:
        """A ratification replaces a missing approval, and supplements one that was revoked."""
        later_approvals = self._evaluator.later_approvals
        grants = list(earlier.grants)
        if not grants:
            grants = self._grants.find_final_grants(path)
            if later_approvals:
                grants += later_approvals.find_concurrent_grants(self._grants, path)
        if all(grant.task == "plan" and grant.is_inherited for grant in grants):
            grants += self._find_omitted_grants(path)
        earlier = self._build_attribution("approved", path, decision, grants)
        if not later_approvals:
            return earlier
        is_covered = not all(map(self._evaluator.is_revoked_since, earlier.grants))
        approvals = [self._ratifiers[i] for i in self._ratifier_matcher.find_scopes(path)]
        if not is_covered:
            approvals += later_approvals.list_approvals(path)
        grants = later_approvals.find_ratifying_grants(self._grants, approvals)
        ratified = self._build_attribution("ratified", path, decision, grants)
        if not ratified.grants:
            return earlier
        outcome: Outcome = "approved" if is_covered else "ratified"
        by_id = {grant.contract_id: grant for grant in (*earlier.grants, *ratified.grants)}
        return Attribution(outcome, decision, tuple(by_id.values()))

    def _find_omitted_grants(self, path: str) -> list[Grant]:
        """An approval that was staged covers a commit once it is committed too."""
        evaluator = self._evaluator
        if not self._commit.id:
            return evaluator.work_tree_evaluator.find_omitted_grants(
                self._grants, path, self._rules
            )
        return [
            grant
            for grant in evaluator.find_omitted_grants(self._grants, path, self._rules)
            if grant.approval
            and (not grant.approval.is_staged or evaluator.is_committed(grant.approval))
        ]

    @cached_property
    def _later_sources(self) -> list[LaterApprovals]:
        evaluators = [self._evaluator]
        if not self._commit.id:
            evaluators.append(self._evaluator.work_tree_evaluator)
        return [one.later_approvals for one in evaluators if one.later_approvals]

    @cached_property
    def _ratifier_matcher(self) -> ScopeMatcher:
        return ScopeMatcher(self._evaluator.globs, [record.scope for _, record in self._ratifiers])

    def _build_attribution(
        self, outcome: Outcome, path: str, decision: Decision, grants: list[Grant]
    ) -> Attribution:
        owner_rule = self._rules.find_owner_rule(path)
        grants = [
            grant
            for grant in grants
            if not owner_rule or owner_rule.is_satisfied_by(grant.approvers)
            if self._criteria.accepts_grant(grant) and not self._is_self_ratified(grant)
        ]
        if outcome == "approved" and any(grant.task for grant in grants):
            grants = self._evaluator.task_rules.select_grants(grants, self._commit, self._rules)
        by_id = {grant.contract_id: grant for grant in grants}
        return Attribution(outcome if by_id else "unapproved", decision, tuple(by_id.values()))

    def _is_self_ratified(self, grant: Grant) -> bool:
        """A ratification has no author but the commit's, whom `self_approval` may exclude."""
        if grant.task != "ratification" or (policy := self._rules.policy).self_approval:
            return False
        return len(set(grant.approvers) - {self._commit.author_email.lower()}) < policy.quorum

    def _evaluate_submodule(self, path: str, is_conflicted: bool) -> Attribution | None:
        """A scope may name files inside a submodule, of which a commit has only the pointer.

        If the submodule's commits are here, each file that differs between them must be allowed.
        Otherwise any open scope inside it covers the pointer.
        """
        (parent, *_), tree = self._trees
        old, new = parent.get_version(path), tree.get_version(path)
        if not (old and new and old.mode == new.mode):
            return None
        directory = f"{self._evaluator.history.worktree_root}/{tree.prefix}{path}"
        is_available = os.path.exists(directory + ".git") and all(
            git.resolve_commit(directory, version.id) for version in (old, new)
        )
        if is_available:
            inner_paths = [path + name for name in list_changed_paths(directory, old.id, new.id)]
        else:
            globs = (g for g in self._grants.iter_globs() if syntax.is_valid_glob(g))
            samples = ("/".join(parts) for glob in globs for parts in syntax.parse_glob(glob))
            inner_paths = [sample for sample in samples if sample.startswith(path)]
        inner = [
            self._find_attribution(name, self._rules.decide_path(name), is_conflicted)
            for name in inner_paths
        ]
        credited = [item for item in inner if item.outcome in CREDITED_OUTCOMES]
        if is_available and any(item.outcome == "unapproved" for item in inner):
            return None
        if not credited:
            return Attribution("unprotected") if is_available else None
        grants = {grant.contract_id: grant for item in credited for grant in item.grants}
        return credited[0]._replace(grants=tuple(grants.values()))
