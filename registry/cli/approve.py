"""`approve`, `reject` and `revoke`."""

import shlex
from collections.abc import Sequence

import click

from gate.core.markdown import Mark, extract_commands
from gate.core.records import Record
from gate.core.text import escape_unprintable
from gate.rules import messages
from registry.cli import options, views
from registry.cli.authoring import print_scope_warnings
from registry.cli.options import format_examples
from registry.cli.output import OutputBuffer, print_lines, print_notice
from registry.queries import reviews
from registry.queries.branches import get_short_name
from registry.queries.coverage import ProtectedFileIndex
from registry.queries.locations import HERE, ContractLocation, ContractVersion
from registry.workflow.review import (
    ReviewAction,
    ReviewResult,
    list_uncovered_commits,
    require_approvable,
    submit_review,
)
from registry.workspace import agent_detection
from registry.workspace.contract import Contract
from registry.workspace.expiry import parse_expiry
from registry.workspace.project import Project
lazy from registry.check.ratification import UncoveredCommit
lazy from registry.workflow.closed_designs import has_effective_invariants, is_retirement

EXPIRES_HELP = "When the approval ends: 12h, 14d, 2w, a date (at its end, UTC) or never."
COMMAND_HEADINGS: dict[Mark, str] = {
    "check": "Once it is approved, `contracts test` and `close` run:",
    "invariant": "Its invariants, which `contracts test` and `close` run for later work too:",
}


def print_contract(project: Project, file_index: ProtectedFileIndex, contract: Contract) -> None:
    """Print a local contract for review."""
    evaluation = project.registry.evaluate_entry(contract.entry)
    version = ContractVersion(ContractLocation(HERE, project), contract, evaluation, project.tree)
    print_version(project, file_index, version)


def print_version(
    project: Project,
    file_index: ProtectedFileIndex,
    version: ContractVersion,
    commits: Sequence[UncoveredCommit] = (),
    diff_for: str = "",
) -> None:
    """Print `version` for review, as a diff if the reviewer `diff_for` has approved it before.

    `commits` are those that an approval would ratify. The scope comes last, so that no document
    can push it off the screen.
    """
    contract, entry, output = version.contract, version.contract.entry, OutputBuffer()
    output.add_line(views.format_heading(entry, version.evaluation))
    if previous := _find_diff_base(project, contract, diff_for):
        since = f"since {previous.email} approved it at {previous.at}"
        if diff := contract.format_changes_since(previous):
            output.add_line(f"Changes {since}")
            output.add_source(diff, is_diff=True)
        else:
            output.add_line(f"No change {since}")
    elif contract.text is not None:
        output.add_source(contract.text)
    output.flush_output(pager=True)
    views.print_uncovered_commits(commits)

    output = OutputBuffer()
    for record in contract.graph.latest:
        if record.note and record.action == "propose":
            output.add_line(f"Note from {record.email}: {record.note}")
    for mark, heading in COMMAND_HEADINGS.items():
        if commands := extract_commands(contract.text, mark):
            output.add_line((heading, "bold"))
            output.add_source("\n".join(map(escape_unprintable, commands)))
    if not version.location.is_here:
        output.add_line((f"It is {version.location.phrase}.", "bold"))
    views.add_terms(
        output, project.registry, entry, version.evaluation, file_index.compute_coverage(entry)
    )
    output.flush_output(pager=False)
    views.warn_if_unwritten(contract)


def _find_diff_base(project: Project, contract: Contract, reviewer: str) -> Record | None:
    """Return the approval to diff against, or None if `reviewer` must read the whole text."""
    previous = contract.find_last_approval(reviewer)
    if not reviewer or previous is None:
        return None
    is_team = project.registry.policy.reviewers or project.registry.header.owners_paths
    if is_team and previous.email != reviewer:
        return None
    return previous


def submit_and_report(
    project: Project,
    versions: list[ContractVersion],
    review: ReviewAction,
    push: bool,
    may_ask: bool,
) -> None:
    """Submit `review` of `versions`, which must share one location, and print the result."""
    location = versions[0].location
    remote = location.branch and location.branch.remote_ref
    if remote and may_ask and not push:
        push = click.confirm(escape_unprintable(f"Push it to {get_short_name(remote)}?"))
    result = submit_review(project, versions, review, push)
    if not result.is_new and not result.pushed_to:
        print_lines("Nothing to do.")
    for entry, evaluation in result.evaluations:
        if location.is_here:
            views.print_state(project.registry, entry)
        else:
            print_lines(views.format_heading(entry, evaluation))
        views.print_missing_owners(project.registry, entry, evaluation)
        if location.project and review.action != "approve":
            print_scope_warnings(location.project, entry)
    for entry in result.rewritten:
        message = (
            f"{entry.path or entry.id} was rewritten after it was shown, by a commit hook or an "
            "editor, so this approval does not hold. Read it, then approve it again."
        )
        print_notice(message)
    _print_destination(location, result, push)


def _print_destination(location: ContractLocation, result: ReviewResult, push: bool) -> None:
    if result.pushed_to:
        print_lines(f"Pushed to {result.pushed_to}.")
    elif result.push_command:
        print_notice(f"Committed on {result.branch} in this clone. Without --push it is not sent.")
        print_lines(f"Next: run `{result.push_command}`.")
        if result.unpushed_commits:
            print_lines(("That also publishes these commits:", "yellow"), *result.unpushed_commits)
    elif result.is_new:
        if not location.is_here:
            print_lines(f"Committed {location.phrase}.")
        if push:
            print_notice("Not pushed: --push is for a remote's branch that is not checked out.")


def _print_other_versions(action: str, others: list[ContractVersion]) -> None:
    for version in others:
        where = shlex.quote(version.location.name)
        command = f"contracts {action} --where {where} {messages.quote_id(version.id)}"
        print_notice(f"Another version waits {version.location.phrase}: `{command}`.")


@click.command(
    epilog=format_examples(
        "approve order-intake",
        "approve 1 2 -m 'Agreed in review' --expires 14d",
        "approve refunds --push",
    )
)
@click.argument(
    "names", metavar="ID...", nargs=-1, required=True, shell_complete=options.complete_id
)
@options.make_note_option("A note for the record.")
@click.option("--expires", metavar="WHEN", help=EXPIRES_HELP)
@options.where
@options.push
@options.yes
def approve(
    names: tuple[str, ...], note: str, expires: str | None, where: str | None, push: bool, yes: bool
) -> None:
    """Approve contracts, which opens their scopes.

    Commits in scope that this branch made without an approval are listed, and approved too.
    """
    must_ask = options.require_approver("approve", yes)
    project = options.open_project()
    review = ReviewAction("approve", note, expires)
    parse_expiry(expires)  # report an invalid value before the documents are shown
    found = [reviews.find_version_to_review(project, name, where) for name in names]
    versions = list({version.id: version for version, _ in found}.values())
    review.shown_commits = {v.id: list_uncovered_commits(project, v) for v in versions}
    if must_ask or len(versions) > 1 or any(review.shown_commits.values()):
        require_approvable(project, versions, expires)
    file_index = ProtectedFileIndex(project.registry)
    for version in versions:
        commits = review.shown_commits[version.id]
        if must_ask:
            print_version(project, file_index, version, commits)
            options.confirm(f"Approve {version.id}?")
        else:
            views.print_uncovered_commits(commits)
    for name in dict.fromkeys(version.location.name for version in versions):
        group = [version for version in versions if version.location.name == name]
        submit_and_report(project, group, review, push, may_ask=must_ask)
    for _, others in found:
        _print_other_versions("approve", others)


@click.command(epilog=format_examples("reject order-intake -m 'Say what happens on a retry'"))
@options.contract_id
@options.make_note_option("What the author must change.", required=True)
@options.where
@options.push
def reject(name: str, note: str, where: str | None, push: bool) -> None:
    """Reject a contract."""
    must_ask = options.require_human("reject")
    project = options.open_project()
    version, others = reviews.find_version_to_review(project, name, where)
    _confirm_and_submit(project, version, ReviewAction("reject", note), push, must_ask)
    _print_other_versions("reject -m WHY", others)


@click.command(epilog=format_examples("revoke order-intake -m 'The design changed'"))
@options.contract_id
@options.make_note_option("Why.")
@options.where
@options.push
def revoke(name: str, note: str, where: str | None, push: bool) -> None:
    """Withdraw a contract's approval.

    For a design that is closed and merged, this retires its invariants. Its work stays approved.
    """
    must_ask = options.require_human("revoke")
    project = options.open_project()
    version = reviews.find_version(project, name, where)
    if has_effective_invariants(version.contract):
        if is_retirement(project, version.contract):
            print_lines("This retires its invariants. The work under it stays approved.")
        else:
            print_notice(
                "Its close has not reached the default branch, so this also makes `check` refuse "
                "the work under it."
            )
    _confirm_and_submit(project, version, ReviewAction("revoke", note), push, must_ask)


def _confirm_and_submit(
    project: Project, version: ContractVersion, review: ReviewAction, push: bool, must_ask: bool
) -> None:
    if must_ask:
        options.confirm(f"{review.action.capitalize()} {version.id}?")
    submit_and_report(project, [version], review, push, may_ask=agent_detection.has_terminal())
