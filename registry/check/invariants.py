"""The base's invariants that apply to a change, and those that the change ends."""

from collections.abc import Iterator
from typing import NamedTuple

from gate import git
from gate.core import records
from gate.core.derived_trees import OverlayTree
from gate.core.models import CONFIG_FILE, ENTRIES_DIRECTORY, MANIFEST_FILE, RECORDS_DIRECTORY
from gate.core.text import normalize_nfc
from gate.index.loader import load_registry
from gate.settings.config import MAX_BYTES as MAX_CONFIG_BYTES
from registry.check.project import ProjectChange
from registry.queries.designs import Design, find_touched_indexes, iter_binding_designs

MAX_READ_COUNT = 200  # past this many contracts, one search of all records is cheaper


class EndedDesign(NamedTuple):
    """A design that has invariant commands on the base, and not the same ones after the merge."""

    design: Design  # as the base has it
    cause: str
    is_skipped: bool  # a person's record or a withdrawal ends them, so the change need not pass

    def format_note(self) -> str:
        return f"Invariants end: {self.design.format_name()}, {self.cause}."


def list_base_designs(project: ProjectChange, ended: list[EndedDesign]) -> list[Design]:
    """Return the base's designs whose invariants must hold after the change."""
    registry = project.registry
    indexes = find_touched_indexes(registry, project.paths)
    if len(indexes) > MAX_READ_COUNT:
        indexes = _filter_by_search(project, indexes)
    designs = {
        design.entry.id: design
        for design in iter_binding_designs(registry, indexes)
        if project.base_tree.get_mode(design.approval.file)
    }
    for design, _, is_skipped in ended:
        touched = find_touched_indexes(design.registry, project.paths)
        if not is_skipped and design.rule_index in touched:
            designs[design.entry.id] = design
    return list(designs.values())


def _filter_by_search(project: ProjectChange, indexes: set[int]) -> set[int]:
    """Return those of `indexes` for which a record on the base has the field `invariants`."""
    options = "-lzF", "--no-color", "--no-recurse-submodules", "-e", '"invariants"'
    pathspec = project.prefixes.base + RECORDS_DIRECTORY
    args = "grep", *options, project.change.base, "--", pathspec
    files = git.try_read_output(project.worktree_root, *args).split("\0")[:-1]
    names = {normalize_nfc(file.split("/")[-2]) for file in files}
    statuses = project.registry.statuses.items()
    return {i for name, (_, i) in statuses if i in indexes and records.encode_id(name) in names}


def list_ended_designs(project: ProjectChange) -> list[EndedDesign]:
    return _list_ended_by_records(project) + _list_ended_by_config(project)


def _list_ended_by_config(project: ProjectChange) -> list[EndedDesign]:
    """A design binds only while the config counts its approval."""
    if CONFIG_FILE not in project.paths:
        return []
    merged = project.registry
    config = {CONFIG_FILE: project.new_tree.read_file(CONFIG_FILE, MAX_CONFIG_BYTES)}
    tree = OverlayTree(merged.tree, config)
    later = load_registry(tree, merged.project_root, merged.now, merged.header.ignore_case)
    before, after = (
        list(iter_binding_designs(one, (index for _, index in one.statuses.values())))
        for one in (merged, later)
    )
    kept_ids = {design.entry.id for design in after}
    cause = "has no approval that the changed config counts"
    return [EndedDesign(one, cause, False) for one in before if one.entry.id not in kept_ids]


def _list_ended_by_records(project: ProjectChange) -> list[EndedDesign]:
    ids = {name for name in _iter_changed_ids(project) if _is_closed_on_base(project, name)}
    if not ids:
        return []
    merged = project.registry
    base = load_registry(
        project.base_tree, merged.project_root, merged.now, merged.header.ignore_case
    )
    before, after = (
        list(iter_binding_designs(one, (one.statuses[i][1] for i in ids & one.statuses.keys())))
        for one in (base, merged)
    )
    kept = {(design.entry.id, design.approval.digest) for design in after}
    return [
        _explain_end(project, design)
        for design in before
        if (design.entry.id, design.approval.digest) not in kept
    ]


def _iter_changed_ids(project: ProjectChange) -> Iterator[str]:
    """Yield the id of each contract whose entry or records the change edits."""
    directories = {file.rpartition("/")[0].lower() for file in project.record_files}
    if any(path.startswith((MANIFEST_FILE, ENTRIES_DIRECTORY)) for path in project.paths):
        old, new = (
            {entry.get_comparison_key(): entry.id for entry in settings.entries}
            for settings in (project.old_settings, project.new_settings)
        )
        # Ids that differ only in case invalidate each other.
        changed_ids = ((old.get(key) or new[key]) for key in old.keys() ^ new.keys())
        directories.update(records.get_directory(name).lower() for name in changed_ids)
    for entry in project.base_settings.entries if directories else ():
        if records.get_directory(entry.id).lower() in directories:
            yield entry.id


def _is_closed_on_base(project: ProjectChange, contract_id: str) -> bool:
    files = records.list_record_files(project.base_tree, records.get_directory(contract_id))
    return "close" in map(records.get_file_action, files)


def _explain_end(project: ProjectChange, design: Design) -> EndedDesign:
    contract_id, registry = design.entry.id, project.registry
    added = {r.action: r for r in project.added_records if r.contract == contract_id}
    if record := added.get("revoke") or added.get("reject"):
        cause = f"is {records.TERMINAL_ACTIONS[record.action]} here by {record.email}"
        return EndedDesign(design, cause, is_skipped=True)
    if record := added.get("approve"):
        return EndedDesign(design, f"is approved anew here by {record.email}", is_skipped=True)
    has_records = records.list_record_files(project.new_tree, records.get_directory(contract_id))
    if contract_id not in registry.statuses and not has_records:
        return EndedDesign(design, "is removed whole here", is_skipped=True)
    return EndedDesign(design, "has its entry or records changed here", is_skipped=False)
