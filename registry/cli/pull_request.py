"""The `--pull-request` option of `check` and `test`."""

import click

lazy from registry.check.checker import ReadReviews
lazy from registry.forge.client import ForgeClient
lazy from registry.forge.pull_requests import PullRequestReader
lazy from registry.workspace.project import require_repository

pull_request_option = click.option(
    "--pull-request",
    "number",
    metavar="N",
    type=click.IntRange(min=1),
    help="With --base: count its reviews on GitHub or Gitea as approvals.",
)


def open_reviews(number: int | None, base: str | None) -> ReadReviews | None:
    if not number:
        return None
    if base is None:
        raise click.UsageError("--pull-request needs --base.")
    reader = PullRequestReader(ForgeClient.from_environment(), require_repository())
    pull_request = reader.read_pull_request(number)
    return lambda project: reader.build_overlay(project, pull_request)
