"""`allow`: a small fix, with no document."""

import os

import click

from gate.core.models import ContractEvaluation, Entry
from gate.globs.matcher import escape_glob
from registry.cli import options, views
from registry.cli.approve import EXPIRES_HELP
from registry.cli.options import format_examples
from registry.cli.output import OutputBuffer, format_count, print_lines
from registry.queries.coverage import ProtectedFileIndex
from registry.queries.listing import list_last_blocked
from registry.workflow import allow as action
from registry.workflow.tasks import choose_validity
from registry.workspace import agent_detection
from registry.workspace.errors import CommandError
from registry.workspace.expiry import format_duration_until
from registry.workspace.project import Project
lazy from registry.check.ratification import find_uncovered_commits
lazy from registry.history.patches import AttributedCommit, read_patch
lazy from registry.workflow import ratify
lazy from registry.workflow.change import preview_change, start_change


@click.command(
    epilog=format_examples(
        "allow src/orders/tax.py -m 'Fix rounding'", "allow", "allow --commit HEAD -m 'Fix a typo'"
    )
)
@click.argument("paths", metavar="[PATH]...", nargs=-1, type=click.Path())
@click.option("-m", "--message", "why", metavar="WHY", help="Why. It also names the contract.")
@click.option("--expires", metavar="WHEN", help=f"Cover every commit until then. {EXPIRES_HELP}")
@click.option("--no-commit", "is_staged", is_flag=True, help="Stage it for your next commit.")
@click.option(
    "--commit",
    "revisions",
    metavar="REV",
    multiple=True,
    help="Ratify this existing commit, and open no path.",
)
@options.yes
def allow(
    paths: tuple[str, ...],
    why: str | None,
    expires: str | None,
    is_staged: bool,
    revisions: tuple[str, ...],
    yes: bool,
) -> None:
    """Open some paths for a small fix: draft and approve in one step.

    It covers the first commit that changes them, within 7 days.

    On a terminal it asks for what is left out, and offers the paths that were last blocked.
    """
    must_ask = options.require_approver("allow", yes)
    if revisions and (paths or expires is not None or is_staged):
        raise click.UsageError("--commit takes no PATH, --expires or --no-commit.")
    if not paths and not revisions and not agent_detection.has_terminal():
        raise click.UsageError("Missing argument 'PATH...'. Only a terminal is offered any.")
    if why is None and not agent_detection.has_terminal():
        raise click.UsageError("Missing option '-m': say why, in a few words.")
    if why is not None and not why.strip():
        raise click.BadParameter("say why, in a few words.", param_hint="'-m'")
    if revisions:
        _ratify_commits(options.open_project(), revisions, why, must_ask)
        return
    project, validity = options.open_project(), choose_validity("fix", expires)
    scope = action.build_scope(project, paths or _choose_blocked(project))
    commits = find_uncovered_commits(project, scope)
    views.print_uncovered_commits(commits)
    if must_ask:
        _print_coverage(project, scope)
    why = _require_reason(why)
    if must_ask and validity.expires:
        limit = "one commit, within " if validity.task else ""
        options.confirm(f"Open this for {limit}{format_duration_until(validity.expires)}?")
    elif must_ask:
        options.confirm("Open this with no end?")
    ratifies = [commit.to_field() for commit in commits]
    entry = action.allow_scope(project, scope, why, validity, ratifies, is_staged=is_staged)
    if not must_ask:
        print_lines(f"Scope: {', '.join(scope)}")
    views.print_state(project.registry, entry)
    if is_staged:
        print_lines(views.STAGED)
    views.print_missing_owners(project.registry, entry, project.registry.evaluate_entry(entry))


def _ratify_commits(
    project: Project, revisions: tuple[str, ...], why: str | None, must_ask: bool
) -> None:
    commits = ratify.read_commits(project, revisions)
    scope, uncovered = ratify.describe_unapproved(project, commits)
    if not uncovered:
        print_lines("Nothing to do: that has no unapproved change to a protected path.")
        return
    by_id = {commit.id: commit for commit in commits}
    ratify.require_other_author(preview_change(project), [by_id[one.id] for one in uncovered])
    output = OutputBuffer()
    for one in uncovered:
        commit = by_id[one.id]
        output.add_line([(commit.short_id, "bold"), f" {commit.subject} ({commit.author})"])
        item = AttributedCommit(commit, project.prefix, dict.fromkeys(one.paths))
        patch = read_patch(project.repository.worktree_root, item, "--text")
        output.add_source(patch.decode(errors="replace"), is_diff=True)
    output.flush_output()
    why = _require_reason(why)
    if must_ask:
        options.confirm(f"Ratify {format_count(len(uncovered), 'commit')}? It opens no path.")
    with start_change(project) as change:
        ratify.add_ratification(change, scope, uncovered, why, None)
        change.commit()
    (entry,) = change.entries
    views.print_state(project.registry, entry)
    views.print_missing_owners(project.registry, entry, project.registry.evaluate_entry(entry))


def _require_reason(why: str | None) -> str:
    while not why or not why.strip():
        why = click.prompt("Why")
    return why


def _print_coverage(project: Project, scope: list[str]) -> None:
    output, entry = OutputBuffer(), Entry("", scope, "draft")
    coverage = ProtectedFileIndex(project.registry).compute_coverage(entry)
    views.add_terms(output, project.registry, entry, ContractEvaluation("draft"), coverage)
    output.flush_output(pager=False)


def _choose_blocked(project: Project) -> list[str]:
    """Prompt for a choice of the last blocked paths, and return them as path arguments."""
    blocked = list_last_blocked(project)
    if not blocked:
        raise CommandError(
            "nothing that was blocked lately is still locked. Name the paths to open."
        )
    print_lines("Last blocked:", *(f"  {number}  {path}" for number, path in enumerate(blocked, 1)))
    if len(blocked) > 1:
        numbers = click.prompt(
            "Open which", "all", value_proc=lambda argument: _parse_numbers(argument, len(blocked))
        )
        blocked = [blocked[number - 1] for number in numbers]
    return [_to_path_argument(project, path) for path in blocked]


def _parse_numbers(argument: str, count: int) -> list[int]:
    offered = {str(number): number for number in range(1, count + 1)}
    words = argument.lower().replace(",", " ").split()
    if words == ["all"]:
        return list(offered.values())
    if not words or not all(word in offered for word in words):
        raise click.BadParameter(f"type numbers from 1 to {count}, or all.")
    return [offered[word] for word in words]


def _to_path_argument(project: Project, path: str) -> str:
    file = os.path.join(project.root, path)
    if "*" in path and not os.path.lexists(file):  # it would be read as a glob
        return os.path.join(project.root, escape_glob(path))
    return file
