"""For programs: a JSON list with an item for each path."""

import click

from gate.core.text import escape_unprintable
from gate.rules.decision import Decision
from registry.check.report import Finding, Report
from registry.cli.verdicts import emit_verdicts


def print_report(report: Report, is_all: bool) -> None:
    decisions: dict[str, Decision | None] = report.list_allowed() if is_all else {}
    decisions |= {path: item.decision for path, item in report.refused.items()}
    paths = sorted(decisions) if is_all else decisions
    emit_verdicts(
        ((decisions[path], path) for path in paths), {}, map(_to_json_object, report.findings)
    )
    for note in report.notes:
        click.echo(escape_unprintable(note), err=True)


def _to_json_object(finding: Finding) -> dict[str, object]:
    return {
        "path": finding.path,
        "verdict": finding.verdict,
        "reason": finding.reason,
        "rule": finding.message,
        "contracts": [],
    }
