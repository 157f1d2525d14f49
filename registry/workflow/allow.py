"""Allows some paths for a small fix, with a reason, an expiry and no document."""

import os
from collections.abc import Sequence

from gate.core.models import Entry, Via
from gate.globs.matcher import escape_glob
from registry.workflow.approval import add_approval
from registry.workflow.change import start_change
from registry.workflow.steps import validate_globs
from registry.workflow.tasks import Validity
from registry.workspace.contract import Contract
from registry.workspace.errors import CommandError, DeniedError
from registry.workspace.project import Project


def build_scope(project: Project, paths: Sequence[str]) -> list[str]:
    """Return the globs for `paths`, which are relative to the working directory."""
    return validate_globs([glob for argument in paths for glob in _to_globs(project, argument)])


def _to_globs(project: Project, argument: str) -> list[str]:
    path = project.require_relative_path(argument)
    if path == ".":
        raise CommandError(
            f"{argument} is the whole project. Name files or directories, or draft a contract."
        )
    if project.registry.is_gate_config(path):
        raise DeniedError(f"{path} is one of the gate's own files, which no contract opens.")
    _reject_root_relative_path(project, argument)
    # The gate evaluates a path both as written and as resolved, so the scope needs both.
    forms = [path]
    written = os.path.relpath(argument, project.root)
    if not written.startswith("../"):
        forms.append(written)
    if os.path.isdir(argument):
        return [escape_glob(form) + "/**" for form in forms]
    if "*" in path and not os.path.lexists(argument):
        return forms
    return [escape_glob(form) for form in forms]


def _reject_root_relative_path(project: Project, argument: str) -> None:
    """Reject a path relative to the project root, as a block prints it, in a subdirectory."""
    if "/" not in argument or argument.startswith(("./", "../")) or os.path.lexists(argument):
        return
    root_relative = os.path.join(project.root, argument)
    if os.path.lexists(root_relative):
        raise CommandError(
            f"{argument} is not in this directory. From here it is "
            f"{os.path.relpath(root_relative)}. For a new file here, write ./{argument}."
        )


def allow_scope(
    project: Project,
    scope: list[str],
    why: str,
    validity: Validity,
    ratifies: list[dict[str, str]],
    via: Via | None = None,
    is_staged: bool = False,
) -> Entry:
    with start_change(project) as change:
        contract_id = change.generate_id(why, is_staged)
        contract = Contract(Entry(contract_id, scope, "draft"), None)
        if is_staged:
            change.stage_contract(contract)
        add_approval(change, contract, "allow", why, validity, via, ratifies)
        change.commit()
    return change.entries[0]
