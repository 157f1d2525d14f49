"""The commands that anyone may run on a contract, agents too."""

import click

from gate.core.models import Entry
from gate.core.text import format_truncated_list
from gate.git import GitError
from gate.rules.messages import quote_id
from registry.cli import options
from registry.cli.options import format_examples
from registry.cli.output import format_count, print_lines, print_notice, print_warning
from registry.cli.testing import (
    format_approve_command,
    run_commands,
    run_invariants,
    timeout_option,
)
from registry.cli.views import print_state, warn_if_unwritten
from registry.workflow import closing, steps
from registry.workflow.acceptance import UnapprovedCommandsError
from registry.workflow.change import preview_change
from registry.workflow.retirement import retire_contract
from registry.workspace.contract import Contract
from registry.workspace.errors import DeniedError
from registry.workspace.project import Project
lazy from registry.queries.coverage import find_overlaps


@click.command(
    epilog=format_examples(
        "draft 'Order intake' --scope 'src/orders/**'",
        "draft Refunds --scope 'src/billing/**' --document specs/refunds",
    )
)
@click.argument("title")
@click.option(
    "--scope",
    metavar="GLOB",
    multiple=True,
    required=True,
    help="Paths to cover, from the manifest's directory. Repeat for more.",
)
@click.option(
    "--document",
    "documents",
    metavar="PATH",
    type=click.Path(),
    multiple=True,  # so that a second one is seen, and does not replace the first
    help="Use this existing spec, a file or a directory, in place of the template.",
)
def draft(title: str, scope: tuple[str, ...], documents: tuple[str, ...]) -> None:
    """Start a contract: an id, an entry and a document."""
    if len(documents) > 1:
        raise click.UsageError("Give --document once. For several files, name their directory.")
    project = options.open_project()
    entry = steps.draft_contract(project, title, scope, next(iter(documents), None))
    if files := steps.list_directory_document(project, entry):
        print_lines(
            f"Its document is {format_count(len(files.included), 'text file')} in {entry.path}."
        )
        if files.excluded:
            print_notice(f"Left out, as binary or a link: {format_truncated_list(files.excluded)}.")
    print_state(project.registry, entry)


@click.command(epilog=format_examples("amend order-intake --add-scope 'openapi/orders.yaml'"))
@options.contract_id
@click.option("--add-scope", "add", metavar="GLOB", multiple=True, help="A glob to add.")
@click.option("--drop-scope", "drop", metavar="GLOB", multiple=True, help="A glob to drop.")
def amend(name: str, add: tuple[str, ...], drop: tuple[str, ...]) -> None:
    """Change a contract's scope. This invalidates any approval."""
    if not add and not drop:
        raise click.UsageError("Give --add-scope or --drop-scope.")
    project = options.open_project()
    entry = steps.amend_scope(project, name, add, drop)
    print_lines(f"Scope: {', '.join(entry.scope)}")
    print_state(project.registry, entry)


@click.command(epilog=format_examples("propose order-intake"))
@options.contract_id
@options.make_note_option("A note for the reviewer.")
def propose(name: str, note: str) -> None:
    """Ask for a review, and commit the current document."""
    project = options.open_project()
    step = steps.propose_contract(project, name, note)
    _print_step(project, step)
    warn_if_unwritten(Contract.read_from_project(project, step.entry))


@click.command(
    epilog=format_examples(
        "close order-intake refunds", "close order-intake --unfinished -m 'Dropped for now'"
    )
)
@click.argument(
    "names", metavar="ID...", nargs=-1, required=True, shell_complete=options.complete_id
)
@click.option("--unfinished", is_flag=True, help="Run no acceptance commands. Needs -m WHY.")
@options.make_note_option("A note for the record.")
@timeout_option
def close(names: tuple[str, ...], unfinished: bool, note: str, timeout: float) -> None:
    """Mark the work done, which locks its scope again.

    The work must be committed. The acceptance commands in its document run first, and must pass,
    as must the invariants of the earlier designs whose scope the work touches.
    Several contracts close in one commit, or none does.
    """
    if unfinished and not note.strip():
        raise click.UsageError("Say why it is unfinished, with -m WHY.")
    project = options.open_project()
    entries = {entry.id: entry for entry in map(project.find_entry, names)}
    passed_by_id: dict[str, list[str] | None] = dict.fromkeys(entries)
    if not unfinished:
        passed_by_id.update(_require_acceptance(project, entries, timeout))
    try:
        comparisons = closing.compare_plans(project, list(entries.values()))
    except GitError as error:  # an unreadable history must not prevent locking the scope
        print_warning(f"plan and work were not compared: {error}")
        comparisons = {}
    for step in closing.close_contracts(project, passed_by_id, note):
        _print_step(project, step)
        if step.is_new and (comparison := comparisons.get(step.entry.id)):
            for line in comparison.format_lines():
                print_notice(line)
        print_scope_warnings(project, step.entry)


@click.command(epilog=format_examples("retire order-intake -m 'An API key was scrubbed'"))
@options.contract_id
@options.make_note_option("Why.", required=True)
def retire(name: str, note: str) -> None:
    """Close a contract whose records are damaged for good.

    Use it after you scrub a secret from them. `verify` and `check` then accept the damage.
    """
    if options.require_human("retire"):
        options.confirm(f"Retire {name}?")
    project = options.open_project()
    _print_step(project, retire_contract(project, name, note))


def _require_acceptance(
    project: Project, entries: dict[str, Entry], timeout: float
) -> dict[str, list[str]]:
    """Run the required commands, and return them by id. Raise DeniedError unless all pass."""
    commands_by_id = {}
    for name, entry in entries.items():  # validate every contract before any command runs
        try:
            commands_by_id[name] = closing.list_required_commands(project, entry, entries)
        except UnapprovedCommandsError as error:
            raise DeniedError(
                f"{error}\nNext: a person runs `{format_approve_command(entry)}`, "
                f"or {_format_unfinished_hint(name)}."
            ) from None
    for name, commands in commands_by_id.items():
        if not run_commands(project, entries[name], commands, timeout):
            raise DeniedError(
                f"nothing was changed, since an acceptance command of {name} failed.\n"
                f"Next: finish the work and close it again, or {_format_unfinished_hint(name)}."
            )
    for design in closing.list_required_designs(project, list(entries.values())):
        if not run_invariants(project, design, timeout):
            raise DeniedError(
                f"nothing was changed, since an invariant of {design.entry.id} failed."
            )
    return commands_by_id


def _format_unfinished_hint(name: str) -> str:
    return f"give it up with `contracts close --unfinished -m WHY {quote_id(name)}`"


def _print_step(project: Project, step: steps.StepResult) -> None:
    if not step.is_new:
        print_lines("Nothing to do.")
    print_state(project.registry, step.entry)


def print_scope_warnings(project: Project, entry: Entry) -> None:
    """Warn of overlapping approvals and uncommitted work, after `entry` is finished."""
    registry = project.registry
    if registry.get_approved_indexes():
        overlaps = find_overlaps(registry, entry)
        if approved_ids := [name for name, state in overlaps.items() if state == "approved"]:
            print_notice(
                f"Some of its scope stays open under {format_truncated_list(approved_ids)}."
            )
    if registry.evaluate_records(entry).state == "approved":
        return  # a small fix, which its commit has ended
    contract = Contract.read_from_project(project, entry, needs_text=False)
    is_unreported = contract.graph.latest[-1].action != "close" or not preview_change(
        project
    ).is_staged(contract)
    if is_unreported and (blocked_paths := closing.list_blocked_changes(project, entry)):
        print_notice(
            "Uncommitted work is now locked, so `check` refuses it: "
            f"{format_truncated_list(blocked_paths)}."
        )
