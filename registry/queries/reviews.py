"""Lists the contracts that wait for a reviewer, and selects the version that a name refers to."""

from typing import NamedTuple

from gate.core.errors import GateError
from gate.core.text import format_truncated_list
from registry.queries import locations
from registry.queries.listing import WAITING_STATES, list_contracts
from registry.queries.locations import HERE, ContractVersion
from registry.queries.owners import MissingOwnerApproval, find_missing_owners_for_each
from registry.workspace.contract import Contract
from registry.workspace.errors import CommandError, raise_first_error
from registry.workspace.git_reader import get_author_email
from registry.workspace.ids import resolve_id
from registry.workspace.project import Project
lazy from gate.settings.project import ProjectSettings


class PendingReview(NamedTuple):
    version: ContractVersion
    missing_approvals: list[MissingOwnerApproval]


def list_pending_reviews(project: Project, reviewer: str) -> list[PendingReview]:
    """Return what waits for `reviewer`, local contracts first, under the local policy."""
    registry = project.registry
    raise_first_error([registry.policy.error])
    entries = [entry for entry, _ in list_contracts(project, WAITING_STATES)]
    if registry.header.owners_paths:
        entries += registry.list_approved_entries()
    versions = [locations.read_local_version(project, entry) for entry in entries]
    versions += locations.list_other_versions(project)
    return _filter_pending(reviewer, project, versions)


def _filter_pending(
    reviewer: str, project: Project, versions: list[ContractVersion]
) -> list[PendingReview]:
    registry = project.registry
    versions = [
        version
        for version in versions
        if version.evaluation.state in (*WAITING_STATES, "approved")
        and reviewer not in version.evaluation.approvers
        and not registry.policy.get_ineligibility_reason(reviewer, version.contract.graph.authors)
    ]
    missing_by_version = find_missing_owners_for_each(
        registry, [(version.contract.entry, version.evaluation) for version in versions]
    )
    return [
        PendingReview(version, missing_approvals)
        for version, missing_approvals in zip(versions, missing_by_version, strict=True)
        if version.is_waiting
        or any(reviewer in missing.owner_rule.emails for missing in missing_approvals)
    ]


def find_version(project: Project, name: str, where: str | None = None) -> ContractVersion:
    """Return the local contract that `name` refers to, or else the one in another location."""
    contract = _resolve_local_id(project, name, where)
    if contract and where in (None, HERE):
        return locations.read_local_version(project, project.find_entry(contract))
    versions = _list_other_versions(project, name, contract, where)
    return _select_version(project, name, versions, where)


def find_version_to_review(
    project: Project, name: str, where: str | None
) -> tuple[ContractVersion, list[ContractVersion]]:
    """Return the version to review, and the other versions that wait.

    A version that waits for the current user is preferred, then any version that waits.
    """
    contract = _resolve_local_id(project, name, where)
    if contract and where is None:
        _require_unambiguous(project, name, contract)
    versions = _list_other_versions(project, name, contract, where)
    reviewer = get_author_email(project.repository).lower()
    others = [review.version for review in _filter_pending(reviewer, project, versions)]
    if not others:
        others = [version for version in versions if version.is_waiting]
    if contract and where in (None, HERE):
        local = locations.read_local_version(project, project.find_entry(contract))
        is_pending_locally = local.is_waiting or _filter_pending(reviewer, project, [local])
        if where or is_pending_locally or not others:
            return local, others
    if others and not where:
        versions = others
    found = _select_version(project, name, versions, where)
    return found, [version for version in others if version.location != found.location]


def _resolve_local_id(project: Project, name: str, where: str | None) -> str:
    """Return the local id that `name` refers to, or "" if there is none."""
    try:
        contract = project.find_entry(name).id
    except CommandError:  # the search among all the clone's ids reports the error
        return ""
    if contract == name:
        return contract
    if where not in (None, HERE):  # an abbreviation is resolved among that location's ids
        return ""
    if contract.startswith(name) and locations.list_other_versions(project, name):
        return ""  # `name` is a whole id in another location
    return contract


def _require_unambiguous(project: Project, name: str, contract: str) -> None:
    """Branches share numbers: `approve 2` must not reopen the local 2 while another 2 waits."""
    state = project.registry.evaluate_entry(project.find_entry(contract)).state
    if name == contract or state in (*WAITING_STATES, "draft"):
        return
    others = locations.list_other_versions(project)
    for other_id in sorted({version.id for version in others if version.is_waiting} - {contract}):
        if resolve_id(name, [contract, other_id]) != contract:
            raise CommandError(f"'{name}' is ambiguous: {contract}, {other_id}. Give the whole id.")


def _list_other_versions(
    project: Project, name: str, contract: str, where: str | None
) -> list[ContractVersion]:
    versions = locations.list_other_versions(project, contract_id=contract)
    if not contract:
        ids = [version.id for version in versions if where and version.location.matches_name(where)]
        ids = ids or [*project.registry.statuses, *(version.id for version in versions)]
        contract = resolve_id(name, list(dict.fromkeys(ids)))
    return [version for version in versions if version.id == contract]


def _select_version(
    project: Project, name: str, versions: list[ContractVersion], where: str | None
) -> ContractVersion:
    if where:
        chosen = [version for version in versions if version.location.matches_name(where)]
    else:
        chosen = [version for version in versions if version.is_waiting] or versions
    if len(chosen) == 1:
        return _load_full_version(project, chosen[0])
    if not chosen:
        known = format_truncated_list([version.location.name for version in versions]) or HERE
        raise CommandError(
            f"{where} has no version of '{name}' of its own. Use --where with: {known}"
        )
    names = format_truncated_list([version.location.name for version in chosen])
    raise CommandError(f"{chosen[0].id} differs between {names}. Choose one with --where.")


def _load_full_version(project: Project, version: ContractVersion) -> ContractVersion:
    """Reload a branch's `version` with its entry as written, and verify its signatures."""
    if version.location.project:
        return version
    try:
        entries = ProjectSettings(version.tree).entries
    except GateError as error:
        raise CommandError(f"{version.location.name}: {error}") from None
    entry = next((entry for entry in entries if entry.id == version.id), None)
    if entry is None:
        raise CommandError(
            f"{version.location.name} has records of {version.id}, but no entry. "
            "Run `contracts sync` on that branch."
        )
    contract = Contract.read_from_tree(version.tree, entry, needs_text=False)
    contract.add_clone_records(project)
    evaluation = contract.evaluate_state(project.registry.policy)
    return ContractVersion(version.location, contract, evaluation, version.tree)
