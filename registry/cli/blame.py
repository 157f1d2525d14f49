"""`blame`: the contract behind each line."""

import os
import re

import click

from gate.history.attribution import CREDITED_OUTCOMES, Outcome
from registry.cli import options
from registry.cli.output import (
    SHORT_ID_LENGTH,
    Line,
    OutputBuffer,
    Span,
    emit_json,
    print_warning,
    track_progress,
)
from registry.history.blame import LineRange, Origin, blame_file

WITHOUT_CONTRACT: dict[Outcome, Span] = {
    "unapproved": ("no approved contract", "red"),
    "withdrawn": ("put back by the revert of a contract", "dim"),
    "unprotected": ("needed no contract", "dim"),
    "before-gate": ("predates the gate", "dim"),
    "uncommitted": ("not committed yet", "dim"),
    "shallow": ("unknown: this clone is shallow", "yellow"),
    "unusable": ("unknown: the manifest was unusable", "yellow"),
}


@click.command(
    epilog=options.format_examples("blame src/orders/api.py", "blame src/orders/api.py:40-60")
)
@click.argument("location", metavar="PATH[:LINE[-LINE]]", type=click.Path(readable=False))
@options.as_json
def blame(location: str, as_json: bool) -> None:
    """Show the contract behind each line, and who approved it."""
    path, lines = _parse_location(location)
    ranges = blame_file(path, lines, track_progress)
    if as_json:
        emit_json(list(map(_to_json_object, ranges)))
    elif ranges:
        output = OutputBuffer()
        if output.is_rich:
            ranges = _fold_before_gate(ranges)
        output.add_table(("Lines", "Commit", "Date", "Contract"), map(_format_row, ranges), whole=3)
        output.flush_output()
    else:
        print_warning(f"{path} is empty.")
    if any(line_range.origin.outcome == "shallow" for line_range in ranges):
        print_warning("some lines are older than this shallow clone. Run `git fetch --unshallow`.")


def _parse_location(location: str) -> tuple[str, tuple[int, int] | None]:
    """A file's own name may end in a colon and a number."""
    match = re.fullmatch(r"(.+):(\d{1,18})(?:-(\d{1,18}))?", location, re.DOTALL)
    if os.path.lexists(location):
        return location, None
    if match is None and os.path.isfile(location.rpartition(":")[0]):
        raise click.BadParameter("write lines as PATH:40 or PATH:40-60.")
    if match is None:
        return location, None
    first, last = int(match[2]), int(match[3] or match[2])
    if not 1 <= first <= last:
        raise click.BadParameter("lines count from 1, and the lower comes first.")
    return match[1], (first, last)


def _to_json_object(line_range: LineRange) -> dict[str, object]:
    return {"start": line_range.start, "end": line_range.end, **line_range.origin._asdict()}


def _fold_before_gate(ranges: list[LineRange]) -> list[LineRange]:
    """Merge consecutive `before-gate` ranges into one, which has no commit or date."""
    folded = ranges[:1]
    for current in ranges[1:]:
        if folded[-1].origin.outcome == current.origin.outcome == "before-gate":
            origin = Origin("before-gate", current.origin.path)
            folded[-1] = LineRange(folded[-1].start, current.end, origin, is_renamed=False)
        else:
            folded.append(current)
    return folded


def _format_row(line_range: LineRange) -> list[Line]:
    origin = line_range.origin
    lines = str(line_range.start)
    if line_range.end > line_range.start:
        lines += f"-{line_range.end}"
    description = _describe_origin(origin)
    if line_range.is_renamed:
        description.append((f" (as {origin.path})", "dim"))
    return [lines, (origin.commit or "")[:SHORT_ID_LENGTH], (origin.at or "")[:10], description]


def _describe_origin(origin: Origin) -> list[Span]:
    if origin.outcome not in CREDITED_OUTCOMES:
        return [WITHOUT_CONTRACT[origin.outcome]]
    names = (", ".join(origin.contracts), "green")
    if not origin.approvers:
        return [names, ", marked approved with no record"]
    description: list[Span] = [names, f", {origin.outcome} by {', '.join(origin.approvers)}"]
    if origin.revoked:
        description.append((f"; since revoked: {', '.join(origin.revoked)}", "red"))
    return description
