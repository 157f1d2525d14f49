"""`verify`: the audit."""

import click

from gate.core.errors import Diagnostic
from registry.audit.audit import audit_project
from registry.cli import options
from registry.cli.output import OutputBuffer, emit_json, format_count, style_keyword, track_progress

MAX_WITHDRAWAL_COUNT = 5


@click.command(epilog=options.format_examples("verify"))
@options.as_json
@click.pass_context
def verify(ctx: click.Context, as_json: bool) -> None:
    """Audit the registry against its records and git history."""
    audit = audit_project(options.open_project(), track_progress)
    warning_count = sum(diagnostic.is_warning for diagnostic in audit.diagnostics)
    error_count = len(audit.diagnostics) - warning_count
    if as_json:
        emit_json(
            [
                {
                    "level": _get_level(d),
                    "file": d.file,
                    "line": d.line or None,
                    "message": d.message,
                }
                for d in audit.diagnostics
            ]
        )
    else:
        output = OutputBuffer()
        output.add_lines(
            [style_keyword(_get_level(diagnostic)), f": {diagnostic}"]
            for diagnostic in audit.diagnostics
        )
        output.add_line(
            f"{format_count(error_count, 'fault')}, {format_count(warning_count, 'warning')}."
        )
        for removal in audit.withdrawals[-MAX_WITHDRAWAL_COUNT:]:
            commit_id = removal.node.commit.short_id
            line = f"{removal.contract_id} was withdrawn: removed in commit {commit_id}."
            output.add_line((line, "dim"))
        output.flush_output()
    ctx.exit(int(error_count > 0))


def _get_level(diagnostic: Diagnostic) -> str:
    return "warning" if diagnostic.is_warning else "fault"
