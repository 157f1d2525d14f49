"""Plain `contracts`: the status screen."""

from collections.abc import Sequence

import click

from gate.core.models import ContractEvaluation, Entry
from gate.core.text import format_truncated_list
from registry.audit.status import ProjectStatus, WaitingContract
from registry.cli import options
from registry.cli.listing import format_use_cells, to_json_row, to_use_fields
from registry.cli.output import (
    Line,
    OutputBuffer,
    Span,
    emit_json,
    format_count,
    style_keyword,
    track_progress,
)
from registry.history.last_use import Use, read_uses
from registry.workspace.expiry import format_duration_until
from registry.workspace.project import Project

MAX_SECTION_ROW_COUNT = 4  # so that the status fits on one screen


@click.command(hidden=True)
@options.as_json
def status(as_json: bool) -> None:
    """Show the mode, what is open, what waits and the latest blocks."""
    project = options.open_project()
    summary = ProjectStatus(project)
    if as_json:
        _emit_status(project, summary)
        return
    output = OutputBuffer()
    _add_settings(output, summary)

    shown = summary.open[:MAX_SECTION_ROW_COUNT]
    use_by_id = read_uses(project, [entry for entry, _ in shown], track_progress)
    rows = [_format_open_row(entry, evaluation, use_by_id[entry.id]) for entry, evaluation in shown]
    _add_section(output, "Open", rows, len(summary.open), "list --state approved")

    rows = list(map(_format_waiting_row, summary.waiting[:MAX_SECTION_ROW_COUNT]))
    _add_section(output, "Waiting", rows, len(summary.waiting), "review")
    if summary.draft_count:
        output.add_line((f"{format_count(summary.draft_count, 'draft')} not yet proposed.", "dim"))

    rows = [
        [
            f"  {format_duration_until(row['at'])} ago",
            style_keyword(row["verdict"]),
            row["path"] or row["reason"],
        ]
        for row in summary.blocks
    ]
    _add_section(output, "Latest blocks", rows, len(rows), "log --blocks")
    output.flush_output()


def _emit_status(project: Project, summary: ProjectStatus) -> None:
    use_by_id = read_uses(project, [entry for entry, _ in summary.open], track_progress)
    emit_json(
        {
            "mode": summary.mode,
            "clients": summary.clients,
            "open": [
                to_json_row(e, evaluation) | to_use_fields(use_by_id[e.id])
                for e, evaluation in summary.open
            ],
            "waiting": [
                to_json_row(e, evaluation) | {"where": location.name}
                for e, evaluation, location in summary.waiting
            ],
            "invalid": [to_json_row(entry, evaluation) for entry, evaluation in summary.invalid],
            "drafts": summary.draft_count,
            "blocks": summary.blocks,
        }
    )


def _add_settings(output: OutputBuffer, summary: ProjectStatus) -> None:
    mode: list[Span] = ["Mode ", (summary.mode, "bold"), ", "]
    if summary.clients:
        output.add_line([*mode, f"hooked into {', '.join(summary.clients)}."])
    else:
        output.add_line([*mode, ("but no agent runs the hook: see `contracts doctor`.", "red")])
    output.add_line(f"Protected: {format_truncated_list(summary.protected, 4)}")
    if summary.diagnostics:
        diagnostics = format_count(len(summary.diagnostics), "error")
        output.add_line((f"{diagnostics} in the registry: run `contracts verify`.", "red"))
    if summary.invalid:
        names = format_truncated_list([entry.id for entry, _ in summary.invalid], 2)
        output.add_line((f"Invalid: {names}. `contracts verify` says why.", "red"))


def _format_open_row(entry: Entry, evaluation: ContractEvaluation, use: Use) -> list[Line]:
    times = [*format_use_cells(use)]
    if evaluation.expires:
        times.append(f"{format_duration_until(evaluation.expires)} left")
    return [f"  {entry.id}", ", ".join(times), _format_scope(entry)]


def _format_waiting_row(waiting: WaitingContract) -> list[Line]:
    entry, evaluation, location = waiting
    state = [style_keyword(evaluation.state)]
    if not location.is_here:
        state.append(f" {location.phrase}")
    return [f"  {entry.id}", state, _format_scope(entry)]


def _format_scope(entry: Entry) -> str:
    return format_truncated_list(entry.scope, 1)


def _add_section(
    output: OutputBuffer, title: str, rows: Sequence[list[Line]], count: int, command: str
) -> None:
    """Add `rows` under `title`. If `count` is larger, name the `command` that shows the rest."""
    output.add_line()
    if not rows:
        output.add_line([(title, "bold"), ": none"])
    elif count > len(rows):
        output.add_line([(title, "bold"), f" ({count - len(rows):,} more: `contracts {command}`)"])
    else:
        output.add_line((title, "bold"))
    output.add_table((), rows, whole=2)
