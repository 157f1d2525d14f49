"""`init`."""

from typing import Any

import click

from gate import clients
from gate.core.models import MANIFEST_FILE, MODES
from gate.core.text import format_truncated_list
from registry.cli import options
from registry.cli.options import Choice, format_examples
from registry.cli.output import Line, OutputBuffer, format_count
from registry.install.default_globs import ARCHETYPES
from registry.install.init import InitResult, apply_plan, find_project_to_init
from registry.install.init_plan import InitOptions, InitPlan, plan_init
from registry.workspace import agent_detection
from registry.workspace.errors import DeniedError
from registry.workspace.project import Project
lazy from registry.cli.approve import print_contract
lazy from registry.queries.coverage import ProtectedFileIndex

MAX_LISTED_IDS = 20
SHARED_MANIFEST = f"{MANIFEST_FILE} is here already, and seems to be another tool's."


@click.command(
    epilog=format_examples("init", "init --protect 'src/**' --exempt '**/*.test.*' --mode warn")
)
@click.option(
    "--archetype",
    type=Choice(tuple(ARCHETYPES)),
    help="Protect the usual paths of this kind of project.",
)
@click.option("--protect", metavar="GLOB", multiple=True, help="Paths to protect. Repeat for more.")
@click.option("--exempt", metavar="GLOB", multiple=True, help="Paths that need no contract.")
@click.option(
    "--mode",
    type=Choice(MODES),
    help="The verdict for an edit that has no contract.  [default: block]",
)
@click.option(
    "--documents",
    metavar="DIR",
    type=click.Path(),
    help="The directory for new contracts' documents.  "
    "[default: docs/contracts, unless that is inside a documentation site]",
)
@click.option(
    "--commit-subject",
    metavar="TEXT",
    help="The subject of this tool's commits, with {action}, {id} and {branch}.",
)
@click.option("--signoff/--no-signoff", default=None, help="Add Signed-off-by to those commits.")
@options.yes
def init(yes: bool, **arguments: Any) -> None:
    """Turn the gate on in this project, and commit.

    Adopts a manifest that is here or above, approving the entries that it marks approved.
    Otherwise writes one in this directory; with no options, from the files that git tracks.
    """
    project = find_project_to_init()
    plan = plan_init(project, InitOptions(**arguments))
    if plan.shares_manifest and not yes:
        _confirm_shared_manifest()
    shows_globs_first = plan.proposes_globs and agent_detection.has_terminal() and not yes
    if shows_globs_first:
        _confirm_globs(plan)
    _confirm_human_actions(project, plan, yes)
    result = apply_plan(project, plan)

    output = OutputBuffer()
    if plan.manifest.is_switched_off:
        output.add_line(f"features.sdd_gate is false in {MANIFEST_FILE}, so no hook was installed.")
    else:
        client = clients.load_client(clients.DEFAULT_CLIENT).TITLE
        output.add_line(f"The gate is set up for {client}, in {plan.manifest.mode} mode.")
    if not shows_globs_first:
        _add_globs(output, plan)
    _add_result(output, plan, result)
    output.flush_output(pager=False)


def _confirm_shared_manifest() -> None:
    if not agent_detection.has_terminal():
        raise DeniedError(
            f"{SHARED_MANIFEST} To add the gate's keys to it, run this again with --yes."
        )
    options.confirm(f"{SHARED_MANIFEST} Add the gate's keys to it?")


def _confirm_globs(plan: InitPlan) -> None:
    output = OutputBuffer()
    _add_globs(output, plan)
    output.flush_output(pager=False)
    if not click.confirm("Turn the gate on with these?", default=True):
        raise DeniedError("nothing was changed. Choose your own globs with --protect and --exempt.")


def _confirm_human_actions(project: Project, plan: InitPlan, yes: bool) -> None:
    if plan.contracts_to_approve and options.require_approver("init", yes):
        file_index = ProtectedFileIndex(project.registry)
        for contract in plan.contracts_to_approve:
            print_contract(project, file_index, contract)
        options.confirm(f"Record your approval of {_format_approved_ids(plan)}?")
    elif plan.changes_settings and options.require_human("init"):
        options.confirm("Change the gate's settings?")


def _format_approved_ids(plan: InitPlan) -> str:
    return format_truncated_list(
        [contract.entry.id for contract in plan.contracts_to_approve], MAX_LISTED_IDS
    )


def _add_globs(output: OutputBuffer, plan: InitPlan) -> None:
    coverage = plan.coverage
    rows: list[list[Line]] = []
    for label, counts in (("Protected", coverage.protected), ("Exempt", coverage.exempt)):
        rows += [
            [(label, "dim"), format_count(count, "file"), glob] for glob, count in counts.items()
        ]
    output.add_table(("", "", ""), rows, whole=2)
    if coverage.gated_count:
        output.add_line(f"That leaves {format_count(coverage.gated_count, 'file')} under the gate.")
    elif plan.manifest.mode != "off":
        warning = (
            "These globs protect no tracked file. Add one with `contracts init --protect GLOB`."
        )
        output.add_line((warning, "yellow"))


def _add_result(output: OutputBuffer, plan: InitPlan, result: InitResult) -> None:
    if plan.config.documents:
        reason = ", outside the documentation site" if plan.avoids_site else ""
        output.add_line(f"New documents go in {plan.config.documents}/{reason}.")
    if plan.contracts_to_approve:
        output.add_line(f"Approved: {_format_approved_ids(plan)}")
    if result.commit:
        output.add_line(f"Committed: {result.commit[:10]}")
    if result.uncommitted_paths:
        names = ", ".join(result.uncommitted_paths)
        output.add_line(f"Not committed, because ignored or with uncommitted changes: {names}")
    output.add_lines((str(diagnostic), "yellow") for diagnostic in plan.manifest.diagnostics)
    output.add_line("Next: open a path with `contracts draft TITLE --scope GLOB`.")
