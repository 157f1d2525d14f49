"""Finds the owner approvals that a contract still lacks, and the paths that need them."""

from collections import defaultdict
from typing import NamedTuple

from gate import git
from gate.core.models import FINISHED_STATES, ContractEvaluation, Entry
from gate.globs.table import compile_globs
from gate.rules.decision import Registry
from gate.rules.ownership import OwnerRule
from registry.queries.coverage import list_sample_paths


class MissingOwnerApproval(NamedTuple):
    """Paths that stay blocked until one of their owners approves."""

    owner_rule: OwnerRule
    paths: list[str]


def find_missing_owners(
    registry: Registry, entry: Entry, evaluation: ContractEvaluation
) -> list[MissingOwnerApproval]:
    return find_missing_owners_for_each(registry, [(entry, evaluation)])[0]


def find_missing_owners_for_each(
    registry: Registry, contracts: list[tuple[Entry, ContractEvaluation]]
) -> list[list[MissingOwnerApproval]]:
    """Return a result for each of `contracts`, matching each file only once."""
    if not registry.header.owners_paths:
        return [[] for _ in contracts]
    unfinished = [
        entry for entry, evaluation in contracts if evaluation.state not in FINISHED_STATES
    ]
    covered = _list_paths_by_glob(registry, {glob for entry in unfinished for glob in entry.scope})
    results = []
    for entry, evaluation in contracts:
        paths = set()
        if evaluation.state not in FINISHED_STATES:
            paths = {path for glob in entry.scope for path in covered[glob]}
        results.append(_group_missing_approvals(registry, sorted(paths), evaluation.approvers))
    return results


def _group_missing_approvals(
    registry: Registry, paths: list[str], approvers: tuple[str, ...]
) -> list[MissingOwnerApproval]:
    by_owners: dict[tuple[str, ...], MissingOwnerApproval] = {}
    for path in paths:
        owner_rule = registry.find_owner_rule(path)
        if owner_rule and not owner_rule.is_satisfied_by(approvers):
            by_owners.setdefault(
                (owner_rule.error, *owner_rule.owners), MissingOwnerApproval(owner_rule, [])
            ).paths.append(path)
    return list(by_owners.values())


def _list_paths_by_glob(registry: Registry, scope_globs: set[str]) -> dict[str, list[str]]:
    """Return the protected files that each glob matches, or its own text if it matches none."""
    globs, covered = list(scope_globs), defaultdict(list)
    matcher = compile_globs(globs, registry.header.ignore_case)
    for path in git.list_files(registry.project_root):
        for rule_index in matcher.find_matches(path):
            covered[globs[rule_index]].append(path)
    for glob in scope_globs - covered.keys():
        covered[glob] = list_sample_paths([glob])
    gated = set(registry.filter_gated({path for paths in covered.values() for path in paths}))
    return {glob: [path for path in paths if path in gated] for glob, paths in covered.items()}


def to_json_rows(missing_approvals: list[MissingOwnerApproval]) -> list[dict[str, list[str]]]:
    return [
        {"owners": missing.owner_rule.owners, "paths": missing.paths}
        for missing in missing_approvals
    ]
