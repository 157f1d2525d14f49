"""Closes a contract whose records are damaged for good, as after scrubbing a secret from them."""

import shutil

from gate.core import records
from gate.core.file_tree import FileTree
from gate.core.models import RECORDS_DIRECTORY
from gate.core.record_graph import RecordGraph, read_records, remove_descendants
from gate.git.removed_records import try_parse_record
from registry.workflow.change import Change, start_change
from registry.workflow.steps import StepResult, commit_step
from registry.workspace.contract import Contract
from registry.workspace.errors import DeniedError
from registry.workspace.ids import resolve_id
from registry.workspace.project import Project


def retire_contract(project: Project, name: str, note: str) -> StepResult:
    with start_change(project) as change:
        entry = change.view.get_entry(resolve_id(name, list(change.view.ids)))
        directory = records.get_directory(entry.id)
        graph, damaged_hashes = _read_damaged_graph(change.tree, directory)
        for file in _list_misplaced_files(change, entry.id):
            damaged_hashes.add(records.get_file_hash(file))
            change.write_file(file, None)
        if not damaged_hashes - graph.retired_hashes:
            raise DeniedError(f"no record of {entry.id} is damaged. Use `contracts close`.")
        # The clone's copies were not scrubbed.
        copies = project.repository.get_withdrawals_tree(project.root)
        shutil.rmtree(f"{copies.project_root}/{directory}", ignore_errors=True)
        contract = Contract(entry, None, graph)
        fields: dict[str, object] = {"retires": sorted(damaged_hashes)}
        record = contract.build_record("close", change.author_email, note, optional_fields=fields)
        return commit_step(change, contract, record)


def _list_misplaced_files(change: Change, contract_id: str) -> list[str]:
    """Scrubbing an id from the files' contents leaves its records under the old id."""
    known = {records.encode_id(name) for name in change.view.ids}
    tree, files = change.tree, []
    for name in set(tree.list_directory(RECORDS_DIRECTORY)) - known:
        for file in records.list_record_files(tree, f"{RECORDS_DIRECTORY}/{name}"):
            data = tree.read_file(file, records.MAX_RECORD_BYTES) or b""
            if f'"{contract_id}"'.encode() in data and not try_parse_record(file, data):
                files.append(file)
    return files


def _read_damaged_graph(tree: FileTree, directory: str) -> tuple[RecordGraph, set[str]]:
    """Return the intact part of the graph, and the hashes of the invalid or missing records."""
    valid, errors = read_records(tree, directory)
    for error in errors.values():
        if isinstance(error, records.UnknownRecordVersionError):
            raise error
    parents = {parent for record in valid for parent in record.parents}
    damaged_hashes = (parents | errors.keys()) - {record.hash for record in valid}
    return RecordGraph(remove_descendants(valid, damaged_hashes)), damaged_hashes
