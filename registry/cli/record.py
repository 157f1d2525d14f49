"""`record`: keeps the reviews of a merged pull request in the repository."""

import click

from registry.cli import options
from registry.cli.output import print_lines
lazy from registry.forge.client import ForgeClient
lazy from registry.forge.pull_requests import PullRequestReader
lazy from registry.forge.recording import record_reviews


@click.command(epilog=options.format_examples("record --pull-request 12"))
@click.option(
    "--pull-request",
    "number",
    metavar="N",
    type=click.IntRange(min=1),
    required=True,
    help="The merged pull request, on GitHub or Gitea.",
)
def record(number: int) -> None:
    """Commit the reviews of a merged pull request as approvals.

    Run it on the branch that was merged into, as the CI job does. It does not push, and a second
    run changes nothing.
    """
    options.require_human("record")
    project = options.open_project()
    reader = PullRequestReader(ForgeClient.from_environment(), project.repository)
    records, notes = record_reviews(project, reader, number)
    lines = [f"Recorded: {one.contract} by {one.email} via review." for one in records]
    print_lines(*notes, *lines or ["Nothing to record."])
