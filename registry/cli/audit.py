"""`audit`: the approval behind each commit of a range."""

import sys
from collections import Counter
lazy import csv

import click

from gate.core.text import escape_unprintable, format_truncated_list
from gate.history.attribution import CREDITED_OUTCOMES
from registry.cli import options
from registry.cli.blame import WITHOUT_CONTRACT
from registry.cli.output import (
    SHORT_ID_LENGTH,
    Line,
    OutputBuffer,
    emit_json,
    format_count,
    print_warning,
    track_progress,
)
from registry.history.range_audit import FAILING_OUTCOMES, AuditRow, RangeAudit, audit_range
lazy from registry.cli.reports.markdown import format_code

FORMULA_PREFIXES = ("=", "+", "-", "@", "\uff1d", "\uff0b", "\uff0d", "\uff20")
TABLE_COLUMNS = [name for name in AuditRow._fields if name != "paths"]


@click.command(epilog=options.format_examples("audit v1.0..v1.1", "audit v1.0.. --format csv"))
@click.argument("revision_range", metavar="[A..B]", required=False)
@click.option(
    "--format",
    "output_format",
    type=click.Choice(["text", "json", "markdown", "csv"]),
    default="text",
    show_default=True,
)
@options.as_json
def audit(revision_range: str | None, output_format: str, as_json: bool) -> None:
    """List each commit that changed a protected path, with its approval.

    By default the range is all of HEAD's history. Exits 1 while a commit is unapproved.
    """
    result = audit_range(options.open_project(), revision_range, track_progress)
    if as_json or output_format == "json":
        emit_json([row._asdict() for row in result.rows])
    elif output_format == "csv":
        rows = ([_to_csv_cell(cell) for cell in _list_cells(row)] for row in result.rows)
        csv.writer(sys.stdout, quoting=csv.QUOTE_ALL).writerows([TABLE_COLUMNS, *rows])
    elif output_format == "markdown":
        _print_markdown(result)
    else:
        _print_text(result)
    if result.ungated_count:
        count = format_count(result.ungated_count, "commit")
        print_warning(f"{count} had no manifest or the gate off, and so no protected path.")
    if any(row.outcome in FAILING_OUTCOMES for row in result.rows):
        sys.exit(1)


def _print_text(result: RangeAudit) -> None:
    output = OutputBuffer()
    rows = ([r.commit[:SHORT_ID_LENGTH], r.author, r.subject, _describe(r)] for r in result.rows)
    if result.rows:
        output.add_table(("Commit", "Author", "Subject", "Approval"), rows, whole=3)
    output.add_line(_format_totals(result))
    if any(row.outcome == "unapproved" for row in result.rows):
        output.add_line("Next: to ratify one, a person runs `contracts allow --commit REV -m WHY`.")
    output.flush_output()


def _describe(row: AuditRow) -> Line:
    if row.outcome == "unapproved":
        return [("unapproved", "red"), f": {format_truncated_list(row.paths, 3)}"]
    if row.outcome not in CREDITED_OUTCOMES:
        return WITHOUT_CONTRACT[row.outcome]
    names = (", ".join(row.contracts), "green")
    if not row.approved_at:
        return [names, ", marked approved with no record"]
    details = [*(f"via {via}" for via in row.via), "signed" if row.signed else "unsigned"]
    details += ["by its author"] * row.self_approved + ["since revoked"] * bool(row.revoked)
    approvers, date = ", ".join(row.approvers), row.approved_at[:10]
    return [names, f", {row.outcome} by {approvers} on {date} ({', '.join(details)})"]


def _format_totals(result: RangeAudit) -> str:
    counts = Counter(row.outcome for row in result.rows)
    totals = ", ".join(f"{count:,} {outcome}" for outcome, count in sorted(counts.items()))
    commits = format_count(result.commit_count, "commit")
    return f"{len(result.rows):,} of {commits} changed a protected path{totals and ': '}{totals}."


def _print_markdown(result: RangeAudit) -> None:
    lines = [f"| {' | '.join(TABLE_COLUMNS)} |", "|" + "---|" * len(TABLE_COLUMNS)]
    for row in result.rows:
        cells = (cell and format_code(cell).replace("|", "\\|") for cell in _list_cells(row))
        lines.append(f"| {' | '.join(cells)} |")
    click.echo("\n".join([*lines, "", _format_totals(result)]))


def _list_cells(row: AuditRow) -> list[str]:
    cells = []
    for value in (getattr(row, name) for name in TABLE_COLUMNS):
        if isinstance(value, bool):
            value = "yes" if value else "no"
        cells.append(" ".join(value) if isinstance(value, list) else value or "")
    return cells


def _to_csv_cell(text: str) -> str:
    """A spreadsheet runs a cell that starts like a formula, also after white space."""
    text = escape_unprintable(text)
    return f"'{text}" if text.lstrip().startswith(FORMULA_PREFIXES) else text
