"""For GitHub Actions: workflow commands, which it shows beside the files of a pull request."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

import click

from gate.core.text import escape_unprintable
from gate.rules import messages
from registry.check.report import Report
from registry.check.summary import summarize_report
from registry.cli.reports import wording
lazy from gate.core.models import Verdict

type Level = Literal["error", "warning", "notice"]
MAX_ANNOTATION_COUNT = 10  # GitHub drops a step's further annotations of each level


class Annotation(NamedTuple):
    lines: list[str]
    path: str = ""
    line: int = 0


def print_report(report: Report, worktree_root: str) -> None:
    _print_annotations("error", list(_iter_refusals(report, "block", worktree_root)))
    _print_annotations("warning", list(_iter_refusals(report, "warn", worktree_root)))
    _print_annotations("notice", list(_iter_notices(report)))
    click.echo(wording.format_outcome(report))


def _iter_refusals(report: Report, verdict: Verdict, worktree_root: str) -> Iterator[Annotation]:
    for finding in report.findings:
        if finding.verdict == verdict:
            yield Annotation([finding.message], finding.path, finding.line)
    refused = (pair for pair in report.refused.items() if pair[1].decision.verdict == verdict)
    for index, (path, path_decision) in enumerate(refused):
        if index < MAX_ANNOTATION_COUNT:
            yield Annotation(
                messages.explain_decision(
                    path_decision.decision, path_decision.path, worktree_root
                ),
                path,
            )
        else:
            yield Annotation(
                [messages.format_decision(path_decision.decision, path_decision.path)], path
            )


def _iter_notices(report: Report) -> Iterator[Annotation]:
    yield from (Annotation([note]) for note in report.notes)
    summary = summarize_report(report)
    for contract in summary.contracts:
        heading = f"{contract.entry.id}: {wording.format_heading(contract)}"
        yield Annotation([heading, *contract.notes, *contract.comparison.format_lines()])
    yield from (Annotation([line]) for line in wording.iter_waiting_notes(summary))


def _print_annotations(level: Level, annotations: list[Annotation]) -> None:
    shown, rest = annotations, []
    if len(annotations) > MAX_ANNOTATION_COUNT:
        shown, rest = (
            annotations[: MAX_ANNOTATION_COUNT - 1],
            annotations[MAX_ANNOTATION_COUNT - 1 :],
        )
        shown.append(Annotation([f"And {len(rest):,} more, which this step's log lists."]))
    lines = [_format_command(level, annotation) for annotation in shown]
    lines += [_format_log_line(level, annotation) for annotation in rest]
    click.echo("".join(line + "\n" for line in lines), nl=False)


def _format_command(level: Level, annotation: Annotation) -> str:
    properties = []
    if annotation.path:
        properties.append(
            "file=" + _percent_encode(escape_unprintable(annotation.path), extra_characters=":,")
        )
    if annotation.line:
        properties.append(f"line={annotation.line}")
    properties.append("title=contracts")
    message = _percent_encode("\n".join(map(escape_unprintable, annotation.lines)))
    return f"::{level} {','.join(properties)}::{message}"


def _percent_encode(text: str, extra_characters: str = "") -> str:
    return text.translate({ord(char): f"%{ord(char):02X}" for char in "%\r\n" + extra_characters})


def _format_log_line(level: Level, annotation: Annotation) -> str:
    text = ": ".join(filter(None, (level, annotation.path, " ".join(annotation.lines))))
    # The runner obeys its older form of command anywhere in a line.
    return escape_unprintable(text).replace("##[", "##\\[")
