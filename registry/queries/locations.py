"""Reads the version of a contract in each of the clone's worktrees and unmerged branches."""

import copy
import os
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from gate import git
from gate.core.errors import GateError
from gate.core.file_tree import FileTree
from gate.core.models import ContractEvaluation, Entry
from gate.rules.decision import close_used_fix
from registry.queries.branches import Branch, get_short_name, list_other_worktrees
from registry.queries.listing import WAITING_STATES
from registry.workspace.contract import Contract, get_effective_tree
from registry.workspace.project import Project
lazy from gate.index.task_history import TaskHistory
lazy from registry.queries.branch_contracts import iter_branch_contracts

HERE = "."


@dataclass(frozen=True)
class ContractLocation:
    name: str  # HERE, a worktree's root, or a branch
    project: Project | None = None  # where it is checked out
    branch: Branch | None = None  # where it is not

    @property
    def is_here(self) -> bool:
        return self.name == HERE

    @property
    def phrase(self) -> str:
        if self.branch:
            return f"on {self.name}"
        if self.is_here:
            return "here"
        return f"in {self.name}"

    @property
    def revision(self) -> str:
        """The location's latest commit."""
        if self.branch:
            return self.branch.commit
        if self.is_here:
            return "HEAD"
        return git.resolve_commit(self.name, "HEAD")

    def matches_name(self, name: str) -> bool:
        if self.branch:
            return name in (self.name, get_short_name(self.branch.remote_ref))
        return name == self.name or os.path.realpath(name) == self.name


@dataclass
class ContractVersion:
    """A contract as one location has it."""

    location: ContractLocation
    contract: Contract
    evaluation: ContractEvaluation
    tree: FileTree
    error: GateError | None = None  # why its records or its document could not be read

    @property
    def id(self) -> str:
        return self.contract.entry.id

    @property
    def is_waiting(self) -> bool:
        return self.evaluation.state in WAITING_STATES

    def supersedes(self, other: ContractVersion) -> bool:
        """Return whether `other` is an earlier version of this one, as on a squashed branch."""
        if self.location.branch and self.location.branch.has_diverged:
            return False  # its review can no longer be pushed
        return other.contract.record_hashes < self.contract.record_hashes

    def duplicates(self, other: ContractVersion) -> bool:
        first, second = self.contract, other.contract
        return first.record_hashes == second.record_hashes and first.digest == second.digest


def read_version(location: ContractLocation, project: Project, entry: Entry) -> ContractVersion:
    evaluation, tree = project.registry.evaluate_entry(entry), get_effective_tree(project)
    try:
        contract = Contract.read_from_project(project, entry)
    except GateError as error:
        return ContractVersion(location, Contract(entry, None), evaluation, tree, error)
    return ContractVersion(location, contract, evaluation, tree)


def read_local_version(project: Project, entry: Entry) -> ContractVersion:
    return read_version(ContractLocation(HERE, project), project, entry)


def list_other_versions(project: Project, contract_id: str = "") -> list[ContractVersion]:
    """Return the versions in other locations that are neither superseded nor duplicates.

    With `contract_id`, only those of that contract.
    """
    if project.maybe_repository is None:
        return []
    by_id = defaultdict(list)
    for version in (
        *_iter_worktree_versions(project, contract_id),
        *_iter_branch_versions(project, contract_id),
    ):
        by_id[version.id].append(version)
    newest = []
    for name, versions in by_id.items():
        kept = []
        if name in project.registry.statuses:
            kept.append(read_local_version(project, project.registry.get_entry_by_id(name)))
        candidates = kept + versions
        for version in versions:
            if not any(r.supersedes(version) for r in candidates) and not any(
                map(version.duplicates, kept)
            ):
                kept.append(version)
                newest.append(version)
    return newest


def _iter_worktree_versions(project: Project, contract_id: str) -> Iterator[ContractVersion]:
    ours = project.registry
    for worktree_root in list_other_worktrees(project.repository):
        other = Project(f"{worktree_root}/{project.prefix}".rstrip("/"))
        try:
            theirs = other.registry
        except GateError:  # it has no manifest, or is in the middle of a merge
            continue
        for entry in theirs.list_entries():
            if contract_id and entry.id != contract_id:
                continue
            if entry.id in ours.statuses:
                mine = ours.evaluate_entry(ours.get_entry_by_id(entry.id))
                if not _may_differ(theirs.evaluate_entry(entry), mine):
                    continue
            yield read_version(ContractLocation(worktree_root, other), other, entry)
        other.save_cache()


def _may_differ(theirs: ContractEvaluation, ours: ContractEvaluation) -> bool:
    """Return False for a contract that need not be read, being equal and not waiting in both."""
    return theirs.state in WAITING_STATES or vars(theirs) != vars(ours)


def _iter_branch_versions(project: Project, contract_id: str) -> Iterator[ContractVersion]:
    # Each signature costs a process. Listing versions allows no path, so it skips the check.
    policy = copy.copy(project.registry.policy)
    policy.verify_signature = lambda approval, keys: True
    for branch, tree, contract in iter_branch_contracts(project, contract_id):
        evaluation = contract.evaluate_state(policy)
        if evaluation.task == "fix":
            history = TaskHistory(
                project.repository.worktree_root, [project.prefix], [branch.commit]
            )
            find_end = partial(history.find_fix_end, contract.graph, project.registry)
            evaluation = close_used_fix(evaluation, find_end)
        yield ContractVersion(
            ContractLocation(branch.name, branch=branch), contract, evaluation, tree
        )
