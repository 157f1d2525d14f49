"""Sets each entry's status from its records, and restores lost entries and reverted records."""

import os

from gate import git
from gate.core import records
from gate.core.derived_trees import OverlayTree
from gate.core.file_tree import FileTree
from gate.core.models import ENTRIES_DIRECTORY, MANIFEST_FILE, NEVER, Entry
from gate.core.record_graph import RecordGraph
from gate.core.records import InvalidRecordError
from gate.core.state import read_evaluation
from gate.core.text import format_timestamp, format_truncated_list
from gate.git.files import read_file
from gate.git.withdrawals import RevertedRecords
from gate.settings.project import ProjectSettings, read_manifest
from gate.settings.yaml_tree import decode_text
from registry.storage import entries, files, merge, transaction
from registry.storage.conflicts import merge_entry_file, split_conflict
from registry.storage.files import Files
from registry.storage.record_file import serialize_record
from registry.storage.yaml_format import encode_like
from registry.workflow.change import start_change
from registry.workspace.contract import Contract
from registry.workspace.errors import DeniedError, raise_first_error
from registry.workspace.git_reader import get_author_email, get_status
from registry.workspace.git_writer import GitWriter, to_pathspecs
from registry.workspace.project import Project
from registry.workspace.statuses import derive_status, find_lost_entries

BOTH_CHANGED = ("UU", "AA")
ONE_DELETED = ("UD", "DU")
RECLOSE_NOTE = "Closed again after a revert."


def sync_entries(project: Project) -> list[str]:
    """Correct the entries, and return a message for each change."""
    writer = GitWriter(project.repository)
    status = get_status(
        writer.repository, [project.prefix + MANIFEST_FILE, project.prefix + ENTRIES_DIRECTORY]
    )
    conflicted = [
        path.removeprefix(project.prefix)
        for path, code in status.items()
        if code in BOTH_CHANGED + ONE_DELETED
    ]
    if conflicted or project.repository.get_operation_in_progress():
        with transaction.lock_repository(project.repository):
            return _sync_in_merge(project, writer, conflicted)
    with start_change(project) as change:
        restored, corrected, messages = _plan_sync(change.project, change.author_email)
        for path, data in restored.items():
            change.write_file(path, data)
        for entry in corrected:
            change.set_entry(entry)
        if corrected or restored:
            change.commit("sync")
    return messages


def _plan_sync(project: Project, author_email: str) -> tuple[Files, list[Entry], list[str]]:
    """Return the record files to write, the corrected entries, and a message for each change."""
    settings = ProjectSettings(project.tree)
    finder = RevertedRecords(project.repository, project.root)
    restored: Files = {}
    messages = []
    for entry in settings.entries:
        try:
            graph = RecordGraph.read_from(project.tree, records.get_directory(entry.id))
        except InvalidRecordError:  # its state reports the error
            continue
        if not (reverted := finder.find_records(graph)):
            continue
        restored |= {record.file: data for record, data in reverted.items()}
        actions = sorted({r.action for r in reverted if r.action in records.TERMINAL_ACTIONS})
        messages.append(f"{entry.id}: restored the {' and '.join(actions)} that was removed")
        contract = Contract(entry, None, RecordGraph([*graph.records, *reverted]))
        if all(record.action == "close" for record in contract.graph.latest):
            # In a squash of the revert and this commit, only this record shows the revert.
            record = contract.build_record(
                "close", author_email, RECLOSE_NOTE, acceptance="unfinished"
            )
            restored[record.file] = serialize_record(record)
    corrected, corrections = _compute_corrections(OverlayTree(project.tree, restored), settings)
    return restored, corrected, messages + corrections


def _compute_corrections(
    tree: FileTree, settings: ProjectSettings
) -> tuple[list[Entry], list[str]]:
    """Return the corrected entries, and a message for each."""
    lost, diagnostics = find_lost_entries(tree, settings.entries)
    raise_first_error([settings.policy.error, *diagnostics])
    corrected, messages = [], []
    for entry in settings.entries + lost:
        evaluation = read_evaluation(tree, entry, settings.policy, format_timestamp())
        status = derive_status(settings.manifest, entry, evaluation)
        # Only a merge by hand can have left `task_ends` before the end that the records give.
        is_cut_short = evaluation.has_quorum and (entry.task_ends or NEVER) <= format_timestamp()
        if is_cut_short:
            entry = entry.replace(task_ends=evaluation.expires)
            messages.append(f"{entry.id}: task_ends -> {evaluation.expires}")
        elif not entry.line:
            messages.append(f"{entry.id}: restored as {status}")
        elif status != entry.status:
            messages.append(f"{entry.id}: {entry.status} -> {status}")
        else:
            continue
        corrected.append(entries.assign_entry_file(entry, settings.config).replace(status=status))
    return corrected, messages


def _sync_in_merge(project: Project, writer: GitWriter, conflicted: list[str]) -> list[str]:
    """Resolve `conflicted` and stage the result. The merge makes the commit."""
    messages = []
    for path in dict.fromkeys([MANIFEST_FILE, *conflicted]):
        if _resolve_conflict(project, path):
            messages.append(f"Resolved the conflict in {path}.")
    restored, corrected, corrections = _plan_sync(project, get_author_email(project.repository))
    manifest = read_manifest(project.tree)
    rewritten = restored | entries.rewrite_entry_files(project.tree, manifest, corrected)
    written = files.write_files(
        project.repository, {f"{project.root}/{path}": data for path, data in rewritten.items()}
    )
    to_stage = sorted({*conflicted, *(os.path.relpath(path, project.root) for path in written)})
    if not to_stage:
        return []
    writer.run("add", "--", *to_pathspecs([project.prefix + path for path in to_stage]))
    finish = f"Now finish the {project.repository.get_operation_in_progress() or 'merge'}."
    return [*messages, *corrections, f"Staged {format_truncated_list(to_stage)}. {finish}"]


def _resolve_conflict(project: Project, path: str) -> bool:
    """Merge the sides of the conflict markers in `path`. Return False if it has none."""
    file = f"{project.root}/{path}"
    data = read_file(file) or b""
    sides = split_conflict(decode_text(data))
    if sides is None:
        return False
    stage = f":1:{project.prefix}{path}"  # the common ancestor's, if it has the file
    _, base, _ = git.start_command(
        project.repository.worktree_root, "cat-file", "--filters", stage
    ).finish()
    ours, theirs = (encode_like(data, side, path) for side in sides)
    if path != MANIFEST_FILE:
        files.write_files(project.repository, {file: merge_entry_file(path, base, ours, theirs)})
        return True
    merged, is_clean = merge.merge_manifest(base, ours, theirs)
    files.write_files(project.repository, {file: merged})
    if not is_clean:
        raise DeniedError(
            f"{path} also conflicts outside `contracts`. Resolve that, then sync again."
        )
    return True
