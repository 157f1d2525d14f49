"""For a terminal or a log."""

import os
from itertools import islice

from registry.check.report import Report
from registry.check.summary import ContractSummary, summarize_report
from registry.cli.output import OutputBuffer
from registry.cli.reports import wording
from registry.cli.verdicts import add_explanation

MAX_PATH_COUNT = 10  # under each contract


def print_report(report: Report, is_all: bool, is_quiet: bool) -> None:
    output = OutputBuffer()
    if not is_quiet:
        summary = summarize_report(report)
        for contract in summary.contracts:
            _add_contract(output, contract, is_all)
        output.add_lines(wording.iter_waiting_notes(summary))
    if is_all:
        allowed = wording.iter_allowed_without_contract(report)
        output.add_lines(f"Allowed ({reason}): {path}" for path, reason in allowed)
    for refusal in wording.iter_refusals(report, os.getcwd()):
        add_explanation(output, refusal.verdict, refusal.lines)
        output.add_lines(f"  Likewise: {path}" for path in refusal.other_paths)
    output.add_lines(report.notes)
    if report.refused or report.findings or not is_quiet:
        output.add_line(wording.format_outcome(report))
    output.flush_output(pager=not is_quiet)


def _add_contract(output: OutputBuffer, contract: ContractSummary, is_all: bool) -> None:
    output.add_line([(contract.entry.id, "bold"), f": {wording.format_heading(contract)}"])
    limit = len(contract.paths) if is_all else MAX_PATH_COUNT
    output.add_lines(f"  {path}" for path in islice(contract.paths, limit))
    if len(contract.paths) > limit:
        output.add_line((f"  and {len(contract.paths) - limit:,} more; --all lists them", "dim"))
    notes = [*contract.notes, *contract.comparison.format_lines()]
    output.add_lines([("  Note:", "yellow"), f" {note}"] for note in notes)
