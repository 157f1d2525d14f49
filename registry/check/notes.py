"""What `check` lists for whoever merges: approvals, withdrawals and changed settings."""

import posixpath
from collections.abc import Iterator

from gate import git
from gate.core.models import CONFIG_FILE, ENTRIES_DIRECTORY, MANIFEST_FILE, RECORDS_DIRECTORY
from gate.core.records import APPROVAL_ACTIONS, Record
from gate.index.gate_config import is_project_file
from gate.settings.project import ProjectSettings
from registry.check.changeset import Changeset
from registry.check.contributions import Contribution
from registry.check.invariants import list_ended_designs
from registry.check.prefixes import Projects
from registry.check.project import ProjectChange
from registry.check.tampering import RemovedContract

IN_PROGRESS = (
    "Nobody can approve a contract until this {} ends. To end it, a person runs "
    "`git commit --no-verify`; then take the step above, because CI checks the result."
)


def iter_project_notes(
    project: ProjectChange, removed: list[RemovedContract], covered: dict[str, list[Contribution]]
) -> Iterator[str]:
    base_prefix, old_prefix, new_prefix = project.prefixes
    if new_prefix not in (old_prefix, base_prefix):
        yield f"Moved: the project in ./{old_prefix} is now in ./{new_prefix}."
    yield from dict.fromkeys(_describe_approval(one, project) for one in project.added_approvals)
    for entry, graph in project.iter_marked_approved():
        if any(record.action in APPROVAL_ACTIONS for record in graph.records):
            yield f"Marked approved, on earlier records: {entry.id}."
        elif not graph.records and not project.registry.policy.require_records:
            yield f"New approval (unsigned, with no record): {entry.id}."
    for record in project.added_records:
        if record.acceptance == "unfinished":
            yield f"Closed as unfinished: {record.contract} by {record.email}: {record.note}"
        elif record.action == "reject" and record.note and _is_unanswered(project, record):
            yield f"Rejected: {record.contract} by {record.email}: {record.note}"
    yield from _iter_moves_out_of_protection(project)
    yield from (ended.format_note() for ended in list_ended_designs(project))
    distinct = {id(item): item for contributions in covered.values() for item in contributions}
    grants = {grant for item in distinct.values() for grant in item.attribution.grants}
    for contract_id, expires in sorted({(g.contract_id, g.expires or "") for g in grants}):
        if "" < expires <= project.registry.now:
            yield (
                f"Expired at {expires}: {contract_id} still covers the commits authored "
                "before then."
            )
    for contract in removed:
        if not contract.remaining_paths:
            yield f"Withdrawn: {contract.id} is removed whole, and its files are put back."
    for contract_id in project.restored_ids:
        yield f"Restored: {contract_id} was withdrawn, and comes back with its earlier approval."
    yield from _iter_changed_settings(project)
    for path in filter(_is_installation_file, project.paths):
        yield f"Changed setting: {new_prefix}{path}."


def iter_outer_settings(change: Changeset, projects: Projects) -> Iterator[str]:
    """The gate's files at the worktree root also affect a project in a subdirectory."""
    if projects.governing and not any("" in prefixes for prefixes in projects.governing):
        for path in filter(_is_installation_file, change.paths):
            yield f"Changed setting: {path}."


def _is_unanswered(project: ProjectChange, rejection: Record) -> bool:
    """The feedback matters until an approval follows it."""
    graph = project.read_graph(rejection.contract)
    return not graph.list_active_approvals()


def _iter_moves_out_of_protection(project: ProjectChange) -> Iterator[str]:
    change, prefix = project.change, project.prefixes.new
    edits = {
        path: change.edits[full] for path, full in project.paths.items() if full in change.edits
    }
    deleted = project.rules.filter_gated(path for path, edit in edits.items() if not edit.new)
    if not deleted or not change.ancestor or all(edit.old for edit in change.edits.values()):
        return
    revisions = (
        (change.ancestor, change.head.id) if change.head.id else ("--cached", change.ancestor)
    )
    options = "--name-status", "--find-renames", "--diff-filter=R", "--no-relative"
    fields = git.read_nul_fields(project.worktree_root, "diff", *options, *revisions, "--")
    renames = dict(zip(fields[1::3], fields[2::3], strict=True))
    for path in deleted:
        target = renames.get(prefix + path, "")
        inner = target.removeprefix(prefix)
        if target and not (target.startswith(prefix) and project.rules.filter_gated([inner])):
            yield f"Leaves protection: {prefix}{path} is now {target}."


def _describe_approval(approval: Record, project: ProjectChange) -> str:
    policy = project.registry.policy
    rejection = policy.get_rejection_reason(approval, set())
    signed = "signed" if approval.signature else "unsigned"
    if approval.signature and not policy.is_signed(approval):
        signed = "signed, but not by a key that the base lists"
    if approval.hash in project.reviews.confirmed_hashes:
        signed = "confirmed by the forge"
    note = f"New approval ({signed}): {approval.contract} by {approval.email}"
    if approval.via:
        note += f" via {approval.via}"
    note += f", for {', '.join(approval.scope)}"
    if rejection:
        note += f"; it does not count: {rejection}"
    return note + "."


def _iter_changed_settings(project: ProjectChange) -> Iterator[str]:
    change = project.change
    sides = project.base_settings, project.old_settings, project.new_settings
    on_base, before, after = map(_get_values, sides)
    for key in {**before, **after}:
        old, new = before.get(key), after.get(key)
        if new != old and not (change.base != change.ancestor and new == on_base.get(key)):
            name = project.prefixes.new + key
            yield f"Changed setting: {name}: {_format_value(old)} -> {_format_value(new)}."
    for path in project.base_settings.owners_paths:
        file = posixpath.normpath(project.prefixes.base + path)
        if file in change.list_paths(file):
            yield f"Changed setting: {file}. The base's owners apply to this change."


def _get_values(settings: ProjectSettings) -> dict[str, object]:
    return {**settings.manifest.get_settings(), **settings.config.get_settings()}


def _is_installation_file(path: str) -> bool:
    """Return whether `path` is a project's launcher or client settings."""
    if not path.startswith(".") or path in (MANIFEST_FILE, CONFIG_FILE):
        return False
    return is_project_file(path) and not path.startswith((RECORDS_DIRECTORY, ENTRIES_DIRECTORY))


def _format_value(value: object) -> str:
    if isinstance(value, list):
        return ", ".join(value) or "none"
    return value if isinstance(value, str) else str(value).lower()
