"""`doctor`."""

import click

from registry.cli import options
from registry.cli.output import OutputBuffer, emit_json, style_keyword
from registry.install.doctor import run_checks

LEVELS = {"error": "fault", "warning": "advice", "ok": "ok"}  # the documented spellings
LEVEL_WIDTH = 8


@click.command(epilog=options.format_examples("doctor"))
@options.as_json
@click.pass_context
def doctor(ctx: click.Context, as_json: bool) -> None:
    """Test that the gate is really on, and say how to fix it."""
    rows = [
        {"level": LEVELS[item.severity], "message": str(item), "mend": item.remediation}
        for item in run_checks()
    ]
    if as_json:
        emit_json(rows)
    else:
        output = OutputBuffer()
        for row in rows:
            padding = " " * (LEVEL_WIDTH - len(row["level"]))
            text = f"{row['message']} {row['mend']}".strip()
            output.add_line([style_keyword(row["level"]), padding, text], hang=LEVEL_WIDTH)
        output.flush_output()
    if any(row["level"] == LEVELS["error"] for row in rows):
        ctx.exit(1)
