"""`test`: runs the acceptance commands that were approved with a design."""

import sys

import click

from gate.core.models import Entry
from gate.rules.messages import quote_id
from registry.cli import options
from registry.cli.output import Line, format_count, print_lines, print_notice
from registry.cli.pull_request import open_reviews, pull_request_option
from registry.workspace.project import Project
lazy from gate.git.passes import record_pass
lazy from registry.queries.designs import Design
lazy from registry.workflow import acceptance
lazy from registry.workflow.command_runner import CommandResult, run_command

DEFAULT_TIMEOUT_SECONDS = 600

timeout_option = click.option(
    "--timeout",
    metavar="SECONDS",
    type=click.FloatRange(min=0, min_open=True),
    default=DEFAULT_TIMEOUT_SECONDS,
    show_default=True,
    help="The timeout for each acceptance command.",
)


@click.command(
    "test", epilog=options.format_examples("test order-intake", "test --base origin/main")
)
@click.argument("names", metavar="[ID]...", nargs=-1, shell_complete=options.complete_id)
@click.option(
    "--base", metavar="REF", help="Test the contracts that the commits since REF are under."
)
@pull_request_option
@timeout_option
def test(names: tuple[str, ...], base: str | None, number: int | None, timeout: float) -> None:
    """Run a contract's approved acceptance commands.

    They are the lines of the fenced blocks marked `check` or `invariant` in its document, and run
    in the project's directory. The invariants of each closed design whose scope the work touches
    run too. With no ID, every open contract is tested. Exits 1 if a command fails, or if the text
    that holds it is not approved.
    """
    if names and base is not None:
        raise click.UsageError("Give ids or --base, not both.")
    project, read_reviews = options.open_project(), open_reviews(number, base)
    if base is None:
        suites, designs, notes = acceptance.select_in_worktree(project, names)
    else:
        suites, designs, notes = acceptance.select_since(project, base, read_reviews)
    for note in notes:
        print_notice(note)
    results = {suite.contract: _run_suite(project, suite, timeout, bool(names)) for suite in suites}
    # A design that the change is under has run its invariants with its checks.
    run_ids = {contract.entry.id for contract, result in results.items() if result is not None}
    design_results = [
        run_invariants(project, design, timeout)
        for design in designs
        if design.entry.id not in run_ids
    ]
    if project.maybe_repository and all(design_results):
        for contract in filter(results.get, results):
            record_pass(project.repository, project.root, contract.entry, contract.digest)
    outcomes = [result for result in (*results.values(), *design_results) if result is not None]
    total = format_count(len(outcomes), "contract")
    if not all(outcomes):
        print_lines((f"{outcomes.count(False)} of {total} did not pass.", "red"))
        sys.exit(1)
    if outcomes:
        print_lines((f"{total} passed.", "green"))
    elif suites and not names:
        print_lines(
            f"Nothing to run: no acceptance commands in {format_count(len(suites), 'contract')}."
        )
    elif base is not None:
        print_lines(f"Nothing to run: the commits since {base} are under no approved contract.")
    elif not names:
        print_lines("Nothing to run: no contract is open.")


def _run_suite(
    project: Project, suite: acceptance.AcceptanceSuite, timeout: float, is_named: bool
) -> bool | None:
    """Return whether the commands of `suite` passed, or None if it has none."""
    entry = suite.contract.entry
    try:
        commands = suite.list_commands()
    except acceptance.UnapprovedCommandsError as error:
        print_lines((str(error), "red"), f"Next: a person runs `{format_approve_command(entry)}`.")
        return False
    if commands:
        return run_commands(project, entry, commands, timeout)
    if suite.is_retired:
        print_lines(f"{entry.id} was revoked after it merged, so its commands no longer run.")
    elif is_named:
        print_lines(f"{entry.id} has no acceptance commands: they go in a `check` block.")
    return None


def run_invariants(project: Project, design: Design, timeout: float) -> bool:
    """Run the invariant commands of the earlier `design`. Return whether all passed."""
    if run_commands(project, design.entry, design.commands, timeout):
        return True
    name = quote_id(design.entry.id)
    print_lines(
        (f"The work breaks an invariant of the earlier design {design.format_name()}.", "red"),
        f"Next: change the work to keep it; `contracts show {name}` has the design. If it is "
        f"obsolete, a person retires it with `contracts revoke {name} -m WHY`.",
    )
    sys.stdout.flush()
    return False


def run_commands(project: Project, entry: Entry, commands: list[str], timeout: float) -> bool:
    """Run `commands` in order, up to the first that fails. Return whether all passed."""
    for number, command in enumerate(commands, 1):
        print_lines([(f"{entry.id} [{number}/{len(commands)}]", "bold"), f" $ {command}"])
        result = run_command(command, project.root, timeout)
        print_lines(_format_result(result))
        if not result.passed and number < len(commands):
            print_lines(f"Not run: {format_count(len(commands) - number, 'later command')}.")
        sys.stdout.flush()  # ahead of whatever follows on stderr
        if not result.passed:
            return False
    return True


def _format_result(result: CommandResult) -> Line:
    if result.passed:
        return [("passed", "green"), f" in {result.seconds:.1f} s"]
    if result.status is None:
        cause = f"timed out after {result.seconds:g} s. --timeout sets the time limit."
    elif result.status < 0:
        cause = f"ended by signal {-result.status} after {result.seconds:.1f} s"
    else:
        cause = f"exit status {result.status} after {result.seconds:.1f} s"
    return [("failed", "red"), f": {cause}"]


def format_approve_command(entry: Entry) -> str:
    return f"contracts approve {quote_id(entry.id)}"
