"""The reviewer list, and merging."""

import re
from pathlib import Path

import click

from gate.core.errors import GateError
from gate.core.policy import Policy
from gate.core.text import escape_unprintable, format_truncated_list
from gate.settings.config import LOGIN_PATTERN, Account
from gate.settings.project import read_config
from gate.settings.yaml_tree import decode_text
from registry.cli import options
from registry.cli.options import format_examples
from registry.cli.output import OutputBuffer, emit_json, print_lines, print_notice
from registry.install.clone import CONFLICT_STATUS
from registry.storage import merge
from registry.storage.conflicts import merge_text
from registry.storage.yaml_format import encode_like
from registry.workflow import reviewer_list
from registry.workflow.sync import sync_entries as sync_project
from registry.workspace.errors import raise_first_error
lazy from registry.forge.client import ForgeClient

MAX_LISTED_ID_COUNT = 50


@click.group(invoke_without_command=True, epilog=format_examples("reviewers"))
@options.as_json
@click.pass_context
def reviewers(ctx: click.Context, as_json: bool) -> None:
    """Show or change who may approve."""
    if ctx.invoked_subcommand:
        return
    project = options.open_project()
    config = read_config(project.tree)
    raise_first_error(config.diagnostics)
    policy = project.registry.policy
    if as_json:
        eligible = policy.list_eligible_reviewers()
        linked = {e: {"login": a.login, "account_id": a.id} for e, a in config.accounts.items()}
        emit_json(
            [
                {"email": e, **r, **linked.get(e, {}), "eligible": e in eligible}
                for e, r in policy.reviewers.items()
            ]
        )
        return
    output = OutputBuffer()
    if policy.reviewers:
        _add_reviewer_table(output, policy, config.accounts)
    elif policy.self_approval:
        output.add_line("There is no reviewer list, so anyone at a keyboard approves.")
    else:
        output.add_line(
            "There is no reviewer list, so anyone at a keyboard approves, except the authors."
        )
    if policy.error:
        output.add_line((str(policy.error), "red"))
    output.flush_output()


def _add_reviewer_table(output: OutputBuffer, policy: Policy, accounts: dict[str, Account]) -> None:
    rows = []
    for email, reviewer in policy.reviewers.items():
        signs = "unsigned"
        if reviewer["keys"]:
            signs = "signs"
        login = accounts[email].login if email in accounts else ""
        rows.append((email, signs, ", ".join(reviewer["groups"]), *[login] * bool(accounts)))
    output.add_table(("Reviewer", "Signs", "Groups", *["Login"] * bool(accounts)), rows)
    quorum, may = f"Quorum: {policy.quorum}", "may not"
    if policy.required:
        quorum += f" among {', '.join(policy.required)}"
    if policy.self_approval:
        may = "may"
    output.add_line(f"{quorum}. Authors {may} approve their own contracts.")


@reviewers.command(
    epilog=format_examples(
        "reviewers add lead@example.com --group @acme/api --key lead.pub",
        "reviewers add lead@example.com --login lead",
    )
)
@click.argument("email")
@click.option(
    "--group",
    "groups",
    metavar="G",
    multiple=True,
    help="A group that require_approval_by or CODEOWNERS may name.",
)
@click.option(
    "--key",
    "keys",
    metavar="FILE",
    multiple=True,
    type=click.Path(),
    help="An SSH public key that must sign their approvals. Replaces earlier keys.",
)
@click.option("--login", metavar="NAME", help="Their GitHub or Gitea account, whose reviews count.")
@click.option(
    "--account-id",
    metavar="N",
    type=click.IntRange(min=1),
    help="That account's numeric id. Without it, the forge is asked.",
)
@options.yes
def add(
    email: str,
    groups: tuple[str, ...],
    keys: tuple[str, ...],
    login: str | None,
    account_id: int | None,
    yes: bool,
) -> None:
    """Add a reviewer, or change their groups, key or login."""
    public = list(dict.fromkeys(map(reviewer_list.read_public_key, keys)))
    edit = reviewer_list.ReviewerEdit(
        email, groups=[group.strip() for group in groups], keys=public
    )
    if login is not None:
        options.require_human("reviewers add")  # before any request
        edit.account = _resolve_account(login.removeprefix("@"), account_id)
    elif account_id:
        raise click.UsageError("--account-id needs --login.")
    if _apply_edit(edit, yes):
        print_lines(f"{email} is a reviewer.")
    else:
        print_lines(f"{email} is a reviewer already.")


def _resolve_account(login: str, account_id: int | None) -> Account:
    if not re.fullmatch(LOGIN_PATTERN, login):
        raise click.UsageError(f"--login: '{login}' is not the login of a user.")
    if account_id is None:
        client = ForgeClient.from_environment("Or give the id with --account-id.")
        account_id = client.read_account_id(login)
    return Account(login, account_id)


@reviewers.command(epilog=format_examples("reviewers remove lead@example.com"))
@click.argument("email")
@options.yes
def remove(email: str, yes: bool) -> None:
    """Remove a reviewer. Their approvals stop counting."""
    _apply_edit(reviewer_list.ReviewerEdit(email, is_removal=True), yes)
    print_lines(f"{email} is no longer a reviewer.")


def _apply_edit(edit: reviewer_list.ReviewerEdit, yes: bool) -> bool:
    command = f"reviewers {edit.verb}"
    must_ask = options.require_human(command)
    project = options.open_project()
    if locked := reviewer_list.list_invalidated_entries(
        project, reviewer_list.plan_edit(project, edit)
    ):
        names = format_truncated_list([entry.id for entry in locked], MAX_LISTED_ID_COUNT)
        print_notice(f"This locks {names} until approved again.")
        must_ask = options.require_human(command, yes)
    if must_ask:
        options.confirm(f"{edit.verb.capitalize()} {edit.email}?")
    return reviewer_list.commit_edit(project, edit)


@click.command(epilog=format_examples("sync"))
def sync() -> None:
    """Set statuses and restore lost entries from the records.

    In a merge or rebase it also resolves conflicts in entries, and stages the result.
    """
    if options.require_human("sync"):
        options.confirm("Set the statuses from the records?")
    print_lines(*sync_project(options.open_project()) or ["Nothing to sync."])


@click.command("merge-driver", hidden=True)
@click.argument("paths", nargs=3, type=click.Path(exists=True, path_type=Path))
@click.pass_context
def merge_driver(ctx: click.Context, paths: tuple[Path, Path, Path]) -> None:
    """For git: merges BASE, OURS and THEIRS into OURS."""
    base, ours, theirs = (path.read_bytes() for path in paths)
    try:
        merged, is_clean = merge.merge_manifest(base, ours, theirs)
    except GateError as error:
        click.echo(
            f"contracts: merging the manifest as plain text: {escape_unprintable(str(error))}",
            err=True,
        )
        text, is_clean = merge_text(*map(decode_text, (base, ours, theirs)))
        merged = encode_like(ours, text, str(paths[1]))
    paths[1].write_bytes(merged)
    if not is_clean:
        ctx.exit(CONFLICT_STATUS)
