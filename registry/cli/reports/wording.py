"""The text that several output formats share."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from gate.core.text import format_truncated_list
from gate.rules import messages
from gate.rules.decision import Decision
from registry.check.report import Finding, Report
from registry.check.summary import ContractSummary, Summary
from registry.cli.output import format_count
lazy from gate.core.models import Verdict


class Refusal(NamedTuple):
    """A reason, given once for all the paths that share it."""

    verdict: Verdict
    lines: list[str]
    other_paths: list[str]


def iter_refusals(report: Report, cwd: str) -> Iterator[Refusal]:
    by_decision: dict[Decision, list[str]] = {}
    for path, path_decision in report.refused.items():
        by_decision.setdefault(path_decision.decision, []).append(path)
    for decision, (first, *other_paths) in by_decision.items():
        lines = messages.explain_decision(decision, report.refused[first].path, cwd)
        yield Refusal(decision.verdict, lines, other_paths)
    by_message: dict[str, list[Finding]] = {}
    for finding in report.findings:
        by_message.setdefault(finding.message, []).append(finding)
    for finding, *similar in by_message.values():
        yield Refusal(
            finding.verdict, [_format_finding(finding)], [other.path for other in similar]
        )


def _format_finding(finding: Finding) -> str:
    return f"{messages.LABELS[finding.verdict]}: {finding.path}: {finding.message}"


def format_outcome(report: Report) -> str:
    counts = [
        (report.count_verdicts("block"), "blocked"),
        (report.count_verdicts("warn"), "with a warning"),
    ]
    text = ", ".join(f"{count:,} {label}" for count, label in counts if count)
    return f"{format_count(len(report.paths), 'changed path')}: {text or 'all allowed'}."


def format_state(contract: ContractSummary, quote: Callable[[str], str] = str) -> str:
    """`quote` is applied to users' text."""
    if not contract.is_approved:
        return contract.evaluation.state
    names = []
    for approval in contract.approvals:
        names.append(quote(approval.email))
        if approval.via:
            names[-1] += f" via {approval.via}"
    if not names:
        return "approved with no record"
    return f"approved by {', '.join(names)}"


def format_heading(contract: ContractSummary) -> str:
    """Return the text that follows the contract's id."""
    text = f"{format_state(contract)}; {format_count(len(contract.paths), 'protected path')}"
    if contract.title:
        return f'"{contract.title}", {text}'
    return text


def iter_waiting_notes(summary: Summary) -> Iterator[str]:
    if summary.waiting_ids:
        yield (
            "Proposals that wait outside this change: "
            f"{format_truncated_list(summary.waiting_ids)}."
        )


def iter_allowed_without_contract(report: Report) -> Iterator[tuple[str, str]]:
    """Yield each such path, with the reason."""
    for path, decision in report.list_allowed().items():
        reason = decision.reason if decision else "unprotected"
        if reason != "approved":
            yield path, reason
