"""Builds the tree of protected files, collapsing each directory whose files have one status."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from gate import git
from gate.core.models import Reason, State
from gate.rules.decision import Decision, Registry
from registry.queries.listing import is_finished

MAX_UNGROUPED_FILE_COUNT = 3  # more siblings with one status become one node


class PathStatus(NamedTuple):
    """Files with an equal status are grouped into one node."""

    reason: Reason
    contracts: tuple[tuple[str, State], ...]


@dataclass
class Leaf:
    """A file, a group of sibling files, or a directory, with one status."""

    path: str
    file_count: int
    decision: Decision
    status: PathStatus


@dataclass
class MixedDirectory:
    """A directory whose files have different statuses."""

    path: str
    file_count: int
    allowed_count: int
    children: list[Leaf | MixedDirectory] = field(default_factory=list)


class ProtectedTree:
    def __init__(self, registry: Registry, prefix: str, with_finished: bool) -> None:
        """`prefix` is a directory of the project: empty, or ending in a slash."""
        paths = [path for path in git.list_files(registry.project_root) if path.startswith(prefix)]
        decisions = {path: registry.decide_path(path) for path in paths}
        gated = {path: decisions[path] for path in registry.filter_gated(decisions)}
        self._with_finished = with_finished
        self.omitted_ids: set[str] = set()  # the ids of finished contracts
        self._statuses = {
            decision: self._compute_status(decision) for decision in set(gated.values())
        }
        self.nodes = self._build_nodes(gated, prefix)
        self.protected_count = len(gated)
        self.allowed_count = _count_allowed(gated)
        self.exempt_count = sum(decision.reason == "exempt" for decision in decisions.values())

    def _compute_status(self, decision: Decision) -> PathStatus:
        contracts = []
        for entry in decision.list_contracts():
            evaluation = decision.registry.evaluate_entry(entry)
            if is_finished(entry, evaluation) and not self._with_finished:
                self.omitted_ids.add(entry.id)
            else:
                contracts.append((entry.id, evaluation.state))
        if decision.reason == "unapproved" and not contracts:
            return PathStatus("uncovered", ())
        return PathStatus(decision.reason, tuple(contracts))

    def _build_nodes(self, gated: dict[str, Decision], prefix: str) -> list[Leaf | MixedDirectory]:
        directories: dict[str, dict[str, Decision]] = defaultdict(dict)
        paths_by_decision: dict[Decision, list[str]] = defaultdict(list)
        for path, decision in gated.items():
            name, slash, _ = path[len(prefix) :].partition("/")
            if slash:
                directories[f"{prefix}{name}/"][path] = decision
            else:
                paths_by_decision[decision].append(path)
        nodes = [
            self._build_directory_node(directory, contents)
            for directory, contents in sorted(directories.items())
        ]
        paths_by_status: dict[PathStatus, list[str]] = defaultdict(list)
        for decision, paths in paths_by_decision.items():
            paths_by_status[self._statuses[decision]] += paths
        for status, paths in paths_by_status.items():
            if len(paths) > MAX_UNGROUPED_FILE_COUNT:
                nodes.append(Leaf(prefix + "*", len(paths), gated[paths[0]], status))
            else:
                nodes += [Leaf(path, 1, gated[path], status) for path in sorted(paths)]
        return nodes

    def _build_directory_node(
        self, directory: str, contents: dict[str, Decision]
    ) -> Leaf | MixedDirectory:
        decisions = dict.fromkeys(contents.values())
        if len({self._statuses[decision] for decision in decisions}) == 1:
            first = next(iter(decisions))
            return Leaf(directory, len(contents), first, self._statuses[first])
        children = self._build_nodes(contents, directory)
        if len(children) == 1:
            return children[0]
        return MixedDirectory(directory, len(contents), _count_allowed(contents), children)


def list_leaves(nodes: list[Leaf | MixedDirectory]) -> list[Leaf]:
    leaves = []
    for node in nodes:
        if isinstance(node, Leaf):
            leaves.append(node)
        else:
            leaves += list_leaves(node.children)
    return leaves


def _count_allowed(gated: dict[str, Decision]) -> int:
    return sum(decision.verdict == "allow" for decision in gated.values())
