"""`list`: the contracts in the registry."""

import click

from gate.core.models import STATES, ContractEvaluation, Entry, State
from gate.core.text import escape_unprintable
from registry.cli import options
from registry.cli.output import (
    Line,
    OutputBuffer,
    emit_json,
    format_count,
    print_warning,
    style_keyword,
    track_progress,
)
from registry.queries import listing
from registry.queries.listing import EvaluatedEntry
from registry.workspace.project import Project
lazy from registry.history.last_use import Use, find_idle_contracts
lazy from registry.workspace.expiry import format_duration_until, parse_duration

all_option = click.option(
    "--all", "is_all", is_flag=True, help="On a terminal, show finished contracts too."
)


def format_finished_note(count: int) -> Line:
    return f"{format_count(count, 'finished contract')} left out: add `--all`.", "dim"


def to_json_row(entry: Entry, evaluation: ContractEvaluation) -> dict[str, object]:
    return {
        "id": entry.id,
        "state": evaluation.state,
        "status": entry.status,
        "scope": entry.scope,
        "path": entry.path,
        "why": evaluation.detail,
        "approvers": evaluation.approvers,
        "expires": evaluation.expires,
        "task": evaluation.task,
    }


def to_use_fields(use: Use) -> dict[str, object]:
    return {"approved_at": use.approved_at, "last_used": use.last_used}


def format_use_cells(use: Use) -> tuple[str, str]:
    """Return the table cells for a contract's age and last use."""
    age = "age unknown"
    if use.approved_at:
        age = f"{format_duration_until(use.approved_at)} old"
    if use.last_used:
        return age, f"used {format_duration_until(use.last_used)} ago"
    if use.is_known:
        return age, "never used"
    return age, "use unknown"


@click.command(
    "list",
    epilog=options.format_examples(
        "list --state proposed", "list --covering src/orders/api.py", "list --idle 14d"
    ),
)
@click.option(
    "--state",
    "states",
    metavar="STATE",
    type=options.Choice(STATES),
    multiple=True,
    help=f"Only these: {', '.join(STATES)}.",
)
@click.option(
    "--covering",
    metavar="PATH",
    type=click.Path(readable=False),
    help="Only those whose scope covers PATH.",
)
@click.option(
    "--idle",
    metavar="DURATION",
    help="Only the open ones with no approval or commit in this long: 12h, 14d, 2w.",
)
@all_option
@options.as_json
def list_contracts(
    states: tuple[State, ...], covering: str | None, idle: str | None, is_all: bool, as_json: bool
) -> None:
    """List the contracts, with their states and scopes."""
    project = options.open_project()
    contracts = listing.list_contracts(project, states, covering)
    if idle is not None:
        _list_idle(project, contracts, idle, as_json)
        return
    if as_json:
        emit_json([to_json_row(entry, evaluation) for entry, evaluation in contracts])
        return
    output = OutputBuffer()
    shown = contracts
    if output.is_rich and not (is_all or states):
        shown = [
            (entry, evaluation)
            for entry, evaluation in contracts
            if not listing.is_finished(entry, evaluation)
        ]
    if shown:
        rows = [
            (e.id, style_keyword(evaluation.state), ", ".join(e.scope)) for e, evaluation in shown
        ]
        output.add_table(("Contract", "State", "Scope"), rows, whole=2)
    if len(shown) < len(contracts):
        output.add_line(format_finished_note(len(contracts) - len(shown)))
    if output.is_rich and not contracts:
        if states or covering:
            output.add_line("None.")
        else:
            output.add_line("None yet. Start one with `contracts draft TITLE --scope GLOB`.")
    output.flush_output()
    for entry, evaluation in shown:
        if evaluation.state == "invalid":
            click.echo(escape_unprintable(f"{entry.id}: {evaluation.detail}"), err=True)


def _list_idle(
    project: Project, contracts: list[EvaluatedEntry], argument: str, as_json: bool
) -> None:
    duration = parse_duration(argument)
    if duration is None:
        raise click.BadParameter("write a duration such as 12h, 14d or 2w.", param_hint="--idle")
    found = find_idle_contracts(project, contracts, duration, track_progress)
    if found.unknown_count:
        print_warning(
            "this clone lacks the history to tell the last use of "
            f"{format_count(found.unknown_count, 'contract')}. If it is shallow, run `git fetch "
            "--unshallow`."
        )
    idle = found.contracts
    if as_json:
        emit_json(
            [to_json_row(entry, evaluation) | to_use_fields(use) for entry, evaluation, use in idle]
        )
        return
    output = OutputBuffer()
    if idle:
        rows = [
            (entry.id, *format_use_cells(use), ", ".join(entry.scope)) for entry, _, use in idle
        ]
        output.add_table(("Contract", "Age", "Last use", "Scope"), rows)
    if output.is_rich and idle:
        output.add_line("Where the work is done, lock the scope again with `contracts close ID`.")
    elif output.is_rich:
        output.add_line("None.")
    output.flush_output()
