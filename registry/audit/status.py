"""The status of a project: its open and waiting contracts, and the latest blocks."""

import os
from typing import NamedTuple

from gate.core.models import MANIFEST_FILE, NEVER, ContractEvaluation, Entry
from gate.git import block_log
from registry.install import agent_clients
from registry.queries import listing, locations
from registry.queries.locations import HERE, ContractLocation
from registry.workspace.project import Project

MAX_BLOCK_COUNT = 3


class WaitingContract(NamedTuple):
    entry: Entry
    evaluation: ContractEvaluation
    location: ContractLocation


class ProjectStatus:
    def __init__(self, project: Project) -> None:
        registry = project.registry
        self.mode = registry.mode
        self.clients = agent_clients.list_gated_clients(_find_hook_project(project))
        self.protected = registry.summary["protected"]
        self.diagnostics = registry.summary["faults"]
        newest_first = listing.list_contracts(project)[::-1]
        self.open = [
            (e, evaluation) for e, evaluation in newest_first if evaluation.state == "approved"
        ]
        self.open.sort(
            key=lambda pair: (pair[0].path is None, pair[1].expires or NEVER)
        )  # fixes last
        self.waiting = [
            WaitingContract(*pair, ContractLocation(HERE))
            for pair in listing.list_contracts(project, listing.WAITING_STATES)[::-1]
        ]
        self.waiting += [
            WaitingContract(version.contract.entry, version.evaluation, version.location)
            for version in locations.list_other_versions(project)
            if version.evaluation.state in listing.WAITING_STATES
        ]
        self.draft_count = sum(evaluation.state == "draft" for _, evaluation in newest_first)
        self.invalid = [
            (e, evaluation) for e, evaluation in newest_first if evaluation.state == "invalid"
        ]
        self.blocks = []
        if project.maybe_repository:
            self.blocks = block_log.read_entries(project.repository)[::-1][:MAX_BLOCK_COUNT]


def _find_hook_project(project: Project) -> Project:
    """A linked worktree from before `init` is gated by the main worktree's hook."""
    if project.maybe_repository is None or os.path.exists(f"{project.root}/{MANIFEST_FILE}"):
        return project
    return Project(project.repository.map_to_main_worktree(project.root))
