"""`log`: the audit trail, or the hook's recent blocks."""

import click

from gate.core.text import escape_unprintable
from gate.git import block_log
from registry.audit.log import Event, read_events
from registry.cli import options
from registry.cli.output import Line, OutputBuffer, emit_json, style_keyword
from registry.workspace.project import Project

EMPTY_MESSAGE = "Nothing yet."


@click.command(epilog=options.format_examples("log order-intake", "log --blocks"))
@click.argument("name", metavar="[ID]", required=False, shell_complete=options.complete_id)
@click.option("--blocks", is_flag=True, help="List the hook's recent blocks and warnings instead.")
@options.as_json
@click.pass_context
def log(ctx: click.Context, name: str | None, blocks: bool, as_json: bool) -> None:
    """Show who did what, when, why and in which commit."""
    if name and blocks:
        raise click.UsageError("--blocks takes no ID.")
    project = options.open_project()
    if blocks:
        _print_blocks(project, as_json)
        return
    event_log = read_events(project, name)
    if as_json:
        emit_json([vars(event) for event in event_log.events])
    else:
        _print_events(event_log.events)
    for diagnostic in event_log.diagnostics:
        click.echo(f"contracts: {escape_unprintable(str(diagnostic))}", err=True)
    ctx.exit(int(bool(event_log.diagnostics)))


def _print_blocks(project: Project, as_json: bool) -> None:
    rows, output = block_log.read_entries(project.repository), OutputBuffer()
    if as_json:
        emit_json(rows)
    elif rows:
        cells = [
            (
                _format_time(r["at"], output),
                style_keyword(r["verdict"]),
                r["reason"],
                r["tool"],
                r["path"] or "",
            )
            for r in rows
        ]
        output.add_table(("When (UTC)", "Verdict", "Reason", "Tool", "Path"), cells, whole=3)
    elif output.is_rich:
        output.add_line(EMPTY_MESSAGE)
    output.flush_output()


def _print_events(events: list[Event]) -> None:
    output = OutputBuffer()
    if not output.is_rich:
        rows = [(e.at, e.action, e.contract, e.by, e.commit or "", e.note) for e in events]
        output.add_table(("at", "action", "contract", "by", "commit", "note"), rows)
    elif not events:
        output.add_line(EMPTY_MESSAGE)
    else:
        for event in events:
            time_cell = _format_time(event.at, output), "dim"
            output.add_line(
                [time_cell, " ", style_keyword(event.action), " ", (event.contract, "bold")]
            )
            output.add_line(_format_details(event), indent=2, hang=0)
    output.flush_output()


def _format_time(at: str, output: OutputBuffer) -> str:
    return at[:16].replace("T", " ") if output.is_rich else at


def _format_details(event: Event) -> Line:
    details = [f"by {event.by}"]
    if event.agent:
        details[0] += " (an agent)"
    if event.via:
        details.append(f"via {event.via}")
    if event.signed:
        details.append("signed")
    if event.expires:
        details.append(f"until {event.expires}")
    if event.acceptance:
        details.append(f"acceptance {event.acceptance}")
    if event.commit:
        details.append(f"in {event.commit[:10]}")
    else:
        details.append("in no commit that this clone has")
    if event.note:
        return [(", ".join(details), "dim"), f": {event.note}"]
    return ", ".join(details), "dim"
