"""`show`: one contract, what has changed since it was approved, and the work done under it."""

import shlex
from dataclasses import asdict

import click

from gate.core.models import FINISHED_STATES, Acceptance, Entry
from gate.core.record_graph import RecordGraph
from gate.rules import messages
from registry.cli import options, views
from registry.cli.listing import to_json_row
from registry.cli.output import OutputBuffer, Span, emit_json
from registry.cli.work import add_work, find_version, read_work, to_work_fields
from registry.history.comparison import Comparison, compare_work
from registry.history.patches import ContractWork
from registry.queries import owners
from registry.queries.coverage import ProtectedFileIndex
from registry.queries.listing import WAITING_STATES
from registry.queries.locations import ContractVersion
from registry.workspace.project import Project

ACCEPTANCE_MESSAGES: dict[Acceptance, Span] = {
    "passed": ("Its acceptance commands passed when it was closed.", "green"),
    "unfinished": ("It was closed unfinished.", "yellow"),
}


@click.command(epilog=options.format_examples("show order-intake"))
@options.contract_id
@options.where
@options.as_json
def show(name: str, where: str | None, as_json: bool) -> None:
    """Show a contract: the text approved, and the work under it.

    One that only another branch or worktree has is found there.
    """
    project = options.open_project()
    version = find_version(project, name, where)
    work = read_work(project, version)
    comparison = Comparison()
    if version.contract.find_last_approval():
        comparison = compare_work(project.registry, version.contract, work)
    if as_json:
        emit_json(_to_json_object(project, version, work) | {"comparison": asdict(comparison)})
        return
    entry, evaluation = version.contract.entry, version.evaluation
    output = OutputBuffer()
    output.add_line(views.format_heading(entry, evaluation))
    if not version.location.is_here:
        output.add_line(f"It is {version.location.phrase}.")
    coverage = None
    if project.maybe_repository and evaluation.state != "closed":
        coverage = ProtectedFileIndex(project.registry).compute_coverage(entry)
    views.add_terms(output, project.registry, entry, evaluation, coverage)
    if acceptance := _get_acceptance(version):
        output.add_line(ACCEPTANCE_MESSAGES[acceptance])
    _add_document(output, version)
    if version.contract.find_last_approval() or evaluation.state == "approved" or work.commits:
        add_work(output, work, _format_diff_command(entry, where))
    if lines := comparison.format_lines():
        output.add_lines(["", *((line, "yellow") for line in lines)])
    step = messages.format_next_step(entry, evaluation)
    if step and (version.location.is_here or evaluation.state in WAITING_STATES):
        output.add_line(f"Next: {step}.")
    elif step:  # only a review can be submitted from another location
        output.add_line(f"Next, {version.location.phrase}: {step}.")
    output.flush_output()


def _format_diff_command(entry: Entry, where: str | None) -> str:
    if where:
        return f"contracts diff --where {shlex.quote(where)} {messages.quote_id(entry.id)}"
    return f"contracts diff {messages.quote_id(entry.id)}"


def _to_json_object(
    project: Project, version: ContractVersion, work: ContractWork
) -> dict[str, object]:
    entry, evaluation = version.contract.entry, version.evaluation
    approval = version.contract.find_last_approval()
    missing_approvals = []
    if project.maybe_repository and evaluation.state != "closed":
        missing_approvals = owners.find_missing_owners(project.registry, entry, evaluation)
    return {
        **to_json_row(entry, evaluation),
        "where": version.location.name,
        "missing": evaluation.missing_approval_count,
        "candidates": evaluation.candidates,
        "missing_owners": owners.to_json_rows(missing_approvals),
        "acceptance": _get_acceptance(version),
        "document": version.contract.text,
        "approval": approval and approval.fields,
        "diff": _format_changes(version),
        "work": list(map(to_work_fields, work.commits)),
        "work_complete": work.is_complete,
    }


def _get_acceptance(version: ContractVersion) -> Acceptance | None:
    """Return the acceptance result of a closed contract, if it had commands."""
    graph = version.contract.graph
    if any(record.keeps_work for record in graph.latest):
        graph = RecordGraph(record for record in graph.records if not record.keeps_work)
    elif version.evaluation.state != "closed":
        return None
    return next(filter(None, (record.acceptance for record in graph.latest)), None)


def _is_archived(version: ContractVersion) -> bool:
    is_missing = version.contract.entry.path is not None and version.contract.text is None
    return is_missing and version.evaluation.state in FINISHED_STATES


def _format_changes(version: ContractVersion) -> str:
    approval = version.contract.find_last_approval()
    if approval is None or _is_archived(version):
        return ""
    return version.contract.format_changes_since(approval)


def _add_document(output: OutputBuffer, version: ContractVersion) -> None:
    contract = version.contract
    approval = contract.find_last_approval()
    if approval is None:
        if contract.text is not None:
            output.add_source(contract.text)
        return
    title = f"As {approval.email} approved it at {approval.at}"
    if approval.note:
        title += f": {approval.note}"
    output.add_line()
    output.add_line((title, "bold"))
    if approval.text is not None:
        output.add_source(approval.text)
    if _is_archived(version):
        output.add_line((f"Its document is no longer at {contract.entry.path}.", "dim"))
    if diff := _format_changes(version):
        output.add_line()
        output.add_line(("Changed since", "bold"))
        output.add_source(diff, is_diff=True)
