"""`review`: the contracts that wait for a reviewer, one after another."""

import click

from gate.core.errors import GateError
from gate.core.text import escape_unprintable
from registry.cli import options
from registry.cli.approve import print_version, submit_and_report
from registry.cli.options import format_examples
from registry.cli.output import emit_json, format_count, print_lines
from registry.queries import owners, reviews
from registry.queries.coverage import ProtectedFileIndex
from registry.queries.locations import ContractVersion
from registry.queries.reviews import PendingReview
from registry.workflow.review import ReviewAction, list_uncovered_commits
from registry.workspace.errors import CommandError
from registry.workspace.git_reader import get_author_email
from registry.workspace.project import Project

CHOICES = ("approve", "reject", "skip", "document", "quit")
MENU = ", ".join(f"[{choice[0]}]{choice[1:]}" for choice in CHOICES)


@click.command(epilog=format_examples("review"))
@options.as_json
@options.push
def review(as_json: bool, push: bool) -> None:
    """Walk through the contracts that wait for you.

    It covers this checkout, the clone's other worktrees, and its unmerged local and fetched
    branches.
    """
    has_terminal = options.require_human("review", yes=False)
    project = options.open_project()
    reviewer = get_author_email(project.repository).lower()
    queue = reviews.list_pending_reviews(project, reviewer)
    if as_json:
        emit_json(list(map(_to_json_row, queue)))
        return
    if not queue:
        print_lines("Nothing waits for you.")
    elif not has_terminal:
        raise CommandError(
            f"review needs a terminal ({format_count(len(queue), 'contract')} waiting). "
            "Without one, use `contracts review --json` and `contracts show`."
        )
    for position, (version, _) in enumerate(queue, 1):
        print_lines("", (f"{position} of {len(queue)}", "dim"))
        if not _review_contract(project, version, reviewer, push):
            return


def _to_json_row(review: PendingReview) -> dict[str, object]:
    version = review.version
    return {
        "id": version.id,
        "state": version.evaluation.state,
        "scope": version.contract.entry.scope,
        "where": version.location.name,
        "missing_owners": owners.to_json_rows(review.missing_approvals),
    }


def _review_contract(project: Project, listed: ContractVersion, reviewer: str, push: bool) -> bool:
    """Review one contract, and return whether to continue. An error does not end the queue."""
    file_index, version, choice = ProtectedFileIndex(project.registry), None, ""
    while choice not in ("skip", "quit"):
        try:
            if version is None:  # reload it: an earlier review may have moved its branch
                version = reviews.find_version(project, listed.id, listed.location.name)
                commits = list_uncovered_commits(project, version)
                print_version(project, file_index, version, commits, diff_for=reviewer)
            choice = _prompt_choice()
            if choice == "document":
                print_version(project, file_index, version, commits)
            elif choice in ("approve", "reject"):
                action = ReviewAction("approve", shown_commits={version.id: commits})
                if choice == "reject":
                    action = ReviewAction("reject", click.prompt("What must change"))
                submit_and_report(project, [version], action, push, may_ask=True)
                return True
        except GateError as error:
            print_lines(*((escape_unprintable(line), "red") for line in str(error).split("\n")))
            if version is None:
                return True
            version = None
    return choice == "skip"


def _prompt_choice() -> str:
    """Return one of CHOICES, or "" for any other answer."""
    # Spaces alone count as the default, since every choice starts with nothing.
    answer = click.prompt(MENU, "s").strip().lower() or "s"
    return next((choice for choice in CHOICES if choice.startswith(answer)), "")
