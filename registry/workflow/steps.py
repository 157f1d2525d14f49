"""The steps that anyone may take to write a contract: draft, amend and propose."""

import os
from collections.abc import Sequence
from typing import NamedTuple

from gate import git
from gate.core.documents import list_document_files, read_document
from gate.core.markdown import find_skipped_block
from gate.core.models import Entry
from gate.core.records import Record
from gate.core.text import normalize_nfc
from gate.git import withdrawals
from gate.globs import syntax
from gate.globs.matcher import escape_glob
from registry.workflow.change import Change, start_change
from registry.workflow.closed_designs import require_invariants_kept
from registry.workflow.writers import list_writers
from registry.workspace.agent_detection import is_agent
from registry.workspace.contract import Contract
from registry.workspace.errors import CommandError, DeniedError, raise_first_error
from registry.workspace.project import Project
lazy from gate.settings.entries import normalize_project_path
lazy from gate.settings.project import read_config
lazy from registry.workspace.template import render_template


class StepResult(NamedTuple):
    entry: Entry  # after the step
    is_new: bool  # False if the step changed nothing, so nothing was committed


def validate_globs(argument: Sequence[str]) -> list[str]:
    for glob in argument:
        syntax.parse_glob(glob)
    return list(dict.fromkeys(normalize_nfc(glob.strip()) for glob in argument))


def validate_scope(project: Project, argument: Sequence[str]) -> list[str]:
    """Validate the globs, and make any absolute path within the project relative."""
    globs = [glob.removeprefix(project.root + "/") for glob in argument]
    # The brackets of an existing file, such as `[user-id].tsx`, are no character class.
    return validate_globs(
        [
            escape_glob(glob) if "[" in glob and os.path.isfile(f"{project.root}/{glob}") else glob
            for glob in globs
        ]
    )


def draft_contract(
    project: Project, title: str, scope: Sequence[str], document: str | None
) -> Entry:
    globs = validate_scope(project, scope)
    if not title.strip():
        raise CommandError("the title is empty. Say in a few words what the contract is for.")
    path = None
    if document is not None:
        path = _validate_document_path(project, document)
    with start_change(project) as change:
        name = change.generate_id(title)
        entry = Entry(name, globs, "draft", path or get_document_path(change.project, name))
        text = read_document(project.tree, entry)
        if text is None and path:
            raise CommandError(
                f"{document} has no text file, or git ignores them all. Write the spec there, "
                "or add it with `git add --force`."
            )
        if text is None:
            text = render_template(title)
            change.write_file(str(entry.path), text.encode())
        contract = Contract(entry, text)
        change.add_record(contract, contract.build_record("draft", change.author_email))
        change.commit()
    return change.entries[0]


def get_document_path(project: Project, contract: str) -> str:
    """Return the configured path for the document of the new `contract`."""
    config = read_config(project.tree)
    if config.documents is None:
        raise CommandError(str(config.diagnostics[-1]))
    return os.path.normpath(f"{config.documents}/{contract}.contract.md")


def _validate_document_path(project: Project, argument: str) -> str:
    relative_path = project.to_relative_path(argument or ".")
    if relative_path == ".":
        raise CommandError(
            f"'{argument}' is the whole project. Name the file or directory of one spec."
        )
    path = normalize_project_path(relative_path or "")
    if path is None:
        raise CommandError(
            f"{argument} is outside the project. Move the document into {project.root}."
        )
    if not os.path.isfile(argument) and not os.path.isdir(argument):
        raise CommandError(
            f"{argument} is not a file or a directory. Name an existing spec, or leave out "
            "--document."
        )
    if not path.isprintable() or project.registry.is_gate_config(path):
        raise CommandError(f"{argument} cannot be a contract's document. Choose another.")
    for file in project.tree.list_files(path):
        if project.registry.is_gate_config(file):
            raise CommandError(
                f"{argument} holds {file}, one of the gate's own files. Choose another."
            )
    return path


class DocumentFiles(NamedTuple):
    """The files of a directory document."""

    included: list[str]
    excluded: list[str]  # binary files and symlinks


def list_directory_document(project: Project, entry: Entry) -> DocumentFiles | None:
    """Return the files of the document of `entry`, or None if it is not a directory."""
    if not entry.path or not os.path.isdir(f"{project.root}/{entry.path}"):
        return None
    included = list_document_files(project.tree, entry)
    return DocumentFiles(
        included, sorted(set(git.list_files(project.root, entry.path)) - set(included))
    )


def amend_scope(project: Project, name: str, add: Sequence[str], drop: Sequence[str]) -> Entry:
    added, dropped = validate_scope(project, add), validate_scope(project, drop)
    with start_change(project) as change:
        contract = change.find_contract(name)
        entry, evaluation = contract.entry, contract.evaluate_state(change.policy)
        if added and evaluation.sessions and evaluation.state == "approved" and is_agent():
            raise DeniedError(
                f"that would lock {entry.id} until it is approved again. Ask the user instead, "
                "with a question whose whole text is this command."
            )
        dropped = [_find_scope_glob(entry, glob) for glob in dropped]
        scope = [glob for glob in entry.scope if glob not in dropped]
        scope += [glob for glob in added if glob not in scope]
        if not scope:
            raise CommandError(
                f"that would leave {entry.id} with no scope. Use `contracts close` instead."
            )
        if set(scope) == set(entry.scope):
            return entry
        contract.entry = entry.replace(scope=scope)
        record = contract.build_record("amend", change.author_email)
        require_invariants_kept(contract, record)
        change.add_record(contract, record)
        change.commit()
    return change.entries[0]


def _find_scope_glob(entry: Entry, argument: str) -> str:
    """Return the glob in the scope that equals `argument`: `./src` and `src/` equal `src`."""
    if argument in entry.scope:
        return argument
    for glob in entry.scope:
        if syntax.parse_glob(glob) == syntax.parse_glob(argument):
            return glob
    raise CommandError(
        f"{entry.id} has no glob '{argument}'. Its scope is: {', '.join(entry.scope)}"
    )


def propose_contract(project: Project, name: str, note: str) -> StepResult:
    with start_change(project) as change:
        contract = change.find_contract(name)
        if contract.evaluate_state(change.policy).state == "approved":
            raise DeniedError(
                f"{contract.entry.id} is approved already. Change its document or amend it first."
            )
        path = contract.entry.path or contract.entry.id
        raise_first_error([find_skipped_block(contract.text, path)])
        fields: dict[str, object] = {"writers": list_writers(change, contract)}
        record = contract.build_record("propose", change.author_email, note, optional_fields=fields)
        return commit_step(change, contract, record)


def commit_step(change: Change, contract: Contract, record: Record) -> StepResult:
    step = add_step(change, contract, record)
    if step.is_new:
        change.commit()
    return step


def add_step(change: Change, contract: Contract, record: Record) -> StepResult:
    """Add `record` to `change`, unless it only repeats the contract's latest record."""
    require_invariants_kept(contract, record)
    change.add_record(contract, record)
    latest = [(r.action, r.digest, r.acceptance) for r in contract.graph.latest]
    is_repeat = latest == [(record.action, record.digest, record.acceptance)] and not record.note
    if is_repeat and change.entries[-1].status == contract.entry.status:
        change.records.remove(record)
        change.set_entry(contract.entry)
        if record.action in withdrawals.CLONE_WIDE_ACTIONS:  # the first may come from another clone
            change.write_copies(contract.graph)
        return StepResult(contract.entry, is_new=False)
    return StepResult(change.entries[-1], is_new=True)
