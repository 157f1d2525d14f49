"""Finds records that were changed, deleted, forged or omitted, and statuses set by hand."""

import os
import shlex
from collections.abc import Iterator
from typing import NamedTuple

from gate.core import records
from gate.core.file_tree import FileTree
from gate.core.models import MANIFEST_FILE
from gate.core.record_graph import RecordGraph, read_records
from gate.core.records import (
    APPROVAL_ACTIONS,
    MAX_RECORD_BYTES,
    TERMINAL_ACTIONS,
    InvalidRecordError,
    Record,
    UnknownRecordVersionError,
)
from gate.core.text import format_truncated_list
from gate.git.removed_records import select_missing_terminals
from gate.history.evaluator import CommitEvaluator
from gate.rules.messages import quote_id
from registry.check.project import ProjectChange
from registry.check.report import Finding
lazy from registry.history.remaining_work import list_remaining_work
lazy from registry.workspace.credentials import advise_against_restoring


class RemovedContract(NamedTuple):
    id: str
    files: list[str]  # its records
    remaining_paths: list[str]  # where its work is not undone; none for a withdrawal


def find_removed_contracts(project: ProjectChange) -> list[RemovedContract]:
    """Return the contracts whose entries and records the change removes."""
    removed, change = [], project.change
    for directory in dict.fromkeys(file.rpartition("/")[0] for file in project.record_files):
        if records.list_record_files(project.new_tree, directory):
            continue
        files = records.list_record_files(project.old_tree, directory)
        if not files or not set(files) >= set(
            records.list_record_files(project.base_tree, directory)
        ):
            continue  # the base has gained a record since, which the merge would leave behind
        try:
            graph = RecordGraph.read_from(project.old_tree, directory)
        except InvalidRecordError:
            continue
        contract_id = graph.records[0].contract
        if all(entry.id != contract_id for entry in project.new_settings.entries):
            # Its past work is evaluated as `blame` does, by the settings of its own time.
            tips = [change.head.id] if change.head.id else change.head.parents
            evaluator = CommitEvaluator(
                change.repository,
                project.prefixes.new,
                tips,
                project.old_registry,
                project.prefixes,
            )
            paths = list_remaining_work(evaluator, graph.records, change.ancestor, change.head)
            removed.append(RemovedContract(contract_id, files, paths))
    return removed


def iter_tampering(project: ProjectChange, removed: list[RemovedContract]) -> Iterator[Finding]:
    explained = {file for contract in removed for file in contract.files}
    for file in project.record_files:
        if file not in explained and (finding := _check_record(project, file)):
            yield finding
    for contract in removed:
        if contract.remaining_paths:
            message = _describe_remaining_work(project, contract)
            for file in contract.files:
                yield Finding(project.prefixes.new + file, "block", "record-deleted", message)
    yield from _iter_unconfirmed_reviews(project)
    yield from _iter_omitted_records(project)
    yield from _iter_unrecorded_approvals(project)


def format_restore_advice(
    worktree_root: str, revision: str, old_prefix: str, new_prefix: str, paths: list[str]
) -> str:
    """Return a sentence with a command for the working directory."""
    if old_prefix != new_prefix:
        return f"Restore {', '.join(paths)} from commit {revision}, under ./{old_prefix}."
    arguments = [os.path.relpath(f"{worktree_root}/{new_prefix}{path}") for path in paths]
    return f"Run `git checkout {revision} -- {shlex.join(arguments)}`."


def is_retired(tree: FileTree, file: str) -> bool:
    """Return whether a close in `tree` retires the damaged record `file`."""
    valid, _ = read_records(tree, file.rpartition("/")[0])
    return any(records.get_file_hash(file) in record.retires for record in valid)


def _check_record(project: ProjectChange, file: str) -> Finding | None:
    before, after = (
        _read_record(project.old_records_tree, file),
        _read_record(project.new_tree, file),
    )
    path = project.paths[file]
    if isinstance(after, Record) or is_retired(project.new_tree, file):
        return None
    if not isinstance(before, Record | UnknownRecordVersionError):
        return Finding(path, "block", "record-invalid", after.diagnostic.message) if after else None
    advice = _advise_restoring(project, [file])
    if isinstance(before, Record) and before.action in APPROVAL_ACTIONS:
        command = f"contracts revoke {quote_id(before.contract)}"
        advice += f" To take the approval back, commit that; a person runs `{command}`."
    elif isinstance(before, Record) and before.action in TERMINAL_ACTIONS and after is None:
        advice = f"A {before.action} cannot be reverted: a person runs `contracts sync`."
    if isinstance(before, Record):
        advice = advise_against_restoring([before]) or advice
    if after is None:
        return Finding(path, "block", "record-deleted", f"a record was deleted. {advice}")
    return Finding(path, "block", "record-changed", f"a record was changed. {advice}")


def _read_record(tree: FileTree, file: str) -> Record | InvalidRecordError | None:
    data = tree.read_file(file, MAX_RECORD_BYTES)
    try:
        return None if data is None else records.parse_record(file, data)
    except InvalidRecordError as error:
        return error


def _advise_restoring(project: ProjectChange, paths: list[str]) -> str:
    revision, (_, old_prefix, new_prefix) = project.change.ancestor[:10], project.prefixes
    return format_restore_advice(project.worktree_root, revision, old_prefix, new_prefix, paths)


def _describe_remaining_work(project: ProjectChange, contract: RemovedContract) -> str:
    paths, manual_step = [records.get_directory(contract.id)], ""
    for entry in project.old_settings.entries:
        if entry.id != contract.id:
            continue
        if entry.path and any(path.startswith(entry.path) for path in project.paths):
            paths.append(entry.path)
        if entry.file != MANIFEST_FILE or _only_removes_entries(project):
            paths.append(entry.file)
        else:
            manual_step = f" Then put its entry back in {MANIFEST_FILE}."
    remaining = format_truncated_list([project.prefixes.new + p for p in contract.remaining_paths])
    return (
        f"{contract.id} is removed, but its work is not undone: {remaining}. Put that back as it "
        f"was before, or keep the contract. {_advise_restoring(project, paths)}{manual_step}"
    )


def _only_removes_entries(project: ProjectChange) -> bool:
    """Return whether restoring the whole manifest would lose nothing that the change wrote."""
    before, after = project.old_settings.manifest, project.new_settings.manifest
    return set(after.text.splitlines()) - {"contracts: []"} <= set(before.text.splitlines())


def _iter_unconfirmed_reviews(project: ProjectChange) -> Iterator[Finding]:
    """Anyone can write such a record. Uncommitted ones pass, since `record` must commit them."""
    for approval in project.added_approvals if project.change.head.id else ():
        if approval.via == "review" and approval.hash not in project.reviews.confirmed_hashes:
            message = (
                f"the forge has not confirmed this review by {approval.email}. Only "
                "`check --pull-request N` asks it, and only `contracts record` writes a match."
            )
            path = project.prefixes.new + approval.file
            yield Finding(path, "block", "record-unconfirmed", message)


def _iter_omitted_records(project: ProjectChange) -> Iterator[Finding]:
    """A contract that was withdrawn may be restored, but not without what had ended it."""
    base_prefix, _, new_prefix = project.prefixes
    for contract_id, approval in {a.contract: a for a in project.added_approvals[::-1]}.items():
        removed = {item.record: item.commit_id for item in project.list_removed_records(approval)}
        for record in select_missing_terminals(project.read_graph(contract_id).records, removed):
            revision = removed[record][:10] + "~"
            advice = format_restore_advice(
                project.worktree_root, revision, base_prefix, new_prefix, [record.file]
            )
            message = f"{contract_id} is approved here without the {record.action} that it had."
            yield Finding(
                new_prefix + record.file, "block", "record-missing", f"{message} {advice}"
            )


def _iter_unrecorded_approvals(project: ProjectChange) -> Iterator[Finding]:
    mode = project.registry.mode
    if mode == "off":
        return
    for entry, graph in project.iter_marked_approved():
        has_approval = any(record.action in APPROVAL_ACTIONS for record in graph.records)
        if not has_approval and (graph.records or project.registry.policy.require_records):
            message = f"{entry.id} is marked approved by hand. Use `contracts approve`."
            yield Finding(
                project.prefixes.new + entry.file, mode, "unrecorded", message, entry.line
            )
