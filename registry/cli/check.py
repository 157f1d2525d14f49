"""`check`: the verdict on a change."""

import os

import click

from registry.check.changeset import Changeset
from registry.check.checker import check_change
from registry.cli import options
from registry.cli.output import print_warning
from registry.cli.pull_request import open_reviews, pull_request_option
from registry.cli.reports import github, json_list, markdown, text
from registry.workspace.project import require_repository


@click.command(
    epilog=options.format_examples(
        "check",
        "check --base origin/main --pull-request 12 --format github",
        "check --base origin/main --format markdown > summary.md",
    )
)
@click.option("--staged", is_flag=True, help="Check the next commit.")
@click.option("--base", metavar="REF", help="Check this branch's commits by the rules on REF.")
@pull_request_option
@click.option(
    "--format",
    "output_format",
    type=options.Choice(("text", "json", "github", "markdown")),
    default="text",
    help="How to print.  [default: text]",
)
@click.option("--all", "is_all", is_flag=True, help="List every allowed path too.")
@options.as_json
@click.pass_context
def check(
    ctx: click.Context,
    staged: bool,
    base: str | None,
    number: int | None,
    output_format: str,
    is_all: bool,
    as_json: bool,
) -> None:
    """Check a change, whoever made it. By default, the work tree."""
    if staged and base is not None:
        raise click.UsageError("Give --staged or --base, not both.")
    read_reviews = open_reviews(number, base)
    change = _read_change(staged, base)
    report = check_change(change, read_reviews)
    if as_json or output_format == "json":
        json_list.print_report(report, is_all)
    elif output_format == "github":
        github.print_report(report, change.repository.worktree_root)
    elif output_format == "markdown":
        markdown.print_report(report, change.repository.worktree_root, is_all)
    else:
        # Before a commit, a pass prints nothing.
        text.print_report(report, is_all, is_quiet=staged and not change.head.id and not is_all)
        for contract_id in report.list_omitted_approvals() if not change.head.id else ():
            print_warning(
                f"this has work under {contract_id}, but not its approval. Commit its files in "
                ".contracts/ too, or CI will refuse the work."
            )
    ctx.exit(int(report.count_verdicts("block") > 0))


def _read_change(staged: bool, base: str | None) -> Changeset:
    repository = require_repository()
    if base is not None:
        return Changeset.read_range(repository, base)
    if not staged:
        return Changeset.read_uncommitted(repository, is_staged=False)
    # `pre-commit run --from-ref A --to-ref B` stages nothing, and gives its hooks the range.
    start, end = os.environ.get("PRE_COMMIT_FROM_REF"), os.environ.get("PRE_COMMIT_TO_REF")
    if start and end:
        return Changeset.read_range(repository, start, end)
    return Changeset.read_uncommitted(repository, is_staged=True)
