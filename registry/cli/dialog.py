"""`dialog`: formats the client's dialog for the hook, and records the user's approval.

Each step reads its text from standard input, and prints the hook's `Reply` as JSON.
"""

import json
import os
import shlex
import sys

import click

from gate.core.text import escape_unprintable
from registry.cli import dialog_text, options
from registry.cli.output import emit_json
from registry.workflow import dialog as action
from registry.workflow.dialog import Proposal
from registry.workspace.credentials import CredentialError
from registry.workspace.errors import CommandError
from registry.workspace.project import Project
lazy from gate.hook.approval.command import EXIT_INVALID_PLAN, Reply, Request
lazy from registry.storage import transaction
lazy from registry.workflow import staged_files
lazy from registry.workspace.git_writer import GitWriter
lazy from registry.workspace.plans import InvalidPlanError, read_plan

USAGE_HINT = (
    "Ask `contracts approve ID`, `contracts amend ID --add-scope GLOB` or "
    "`contracts allow PATH... -m 'WHY'`, and nothing else."
)


@click.group(hidden=True)
def dialog() -> None:
    """For the gate's hook."""


@dialog.command()
def question() -> None:
    current_project = Project.find_nearest()
    request: Request = json.load(sys.stdin)
    proposal = _parse_question(request)
    is_elsewhere = current_project is None or current_project.root != proposal.project.root
    _emit_reply(
        {
            "lines": dialog_text.format_question(proposal, is_elsewhere, request["edits"]),
            "terms": proposal.to_terms(),
        }
    )


@dialog.command()
@click.pass_context
def plan(ctx: click.Context) -> None:
    """For a plan with no Scope section, the reply has no terms, and its lines ask for one."""
    request: Request = json.load(sys.stdin)
    try:
        parsed_plan, project = read_plan(request["text"]), options.open_project()
        if parsed_plan.items:
            proposal = action.propose_plan(project, request, parsed_plan)
            lines = dialog_text.format_plan_notice(proposal)
            _emit_reply({"lines": lines, "terms": proposal.to_terms()})
        else:
            paths = action.list_blocked_paths(project, request, parsed_plan)
            _emit_reply({"lines": dialog_text.format_scope_request(paths), "terms": None})
    except (InvalidPlanError, CredentialError) as error:
        click.echo(escape_unprintable(str(error)), err=True)
        ctx.exit(EXIT_INVALID_PLAN)


@dialog.command()
def edited_plan() -> None:
    """The user wrote this plan's Scope section, so it need not fit in a dialog."""
    request: Request = json.load(sys.stdin)
    parsed_plan = read_plan(request["text"])
    terms = None
    if parsed_plan.items:
        terms = action.propose_plan(options.open_project(), request, parsed_plan).to_terms()
    _emit_reply({"lines": [], "terms": terms})


@dialog.command()
def record() -> None:
    project = options.open_project()
    entry, staged_paths = action.record_approval(project, sys.stdin.read())
    lines = dialog_text.format_result(project.registry, entry, bool(staged_paths))
    reply: Reply = {"lines": lines, "terms": None}
    if staged_paths:
        reply["staged"] = entry.id, staged_paths
    _emit_reply(reply)


@dialog.command()
@click.argument("operation")
def files(operation: str) -> None:
    """Apply `operation` to the files of an approval that is not committed."""
    project, paths = options.open_project(), json.load(sys.stdin)
    if operation == "copy":
        staged_files.copy_from_main_worktree(project, paths)
    elif operation == "discard":
        staged_files.discard_changes(project, paths)
    else:
        names = [project.prefix + path for path in paths]
        transaction.set_staged(GitWriter(project.repository), names, operation == "stage")
    _emit_reply({"lines": [], "terms": None})


def _emit_reply(reply: Reply) -> None:
    emit_json(reply)


def _parse_question(request: Request) -> Proposal:
    # Models are told to end a question with a question mark, and like to quote a command.
    command = request["text"].strip().removesuffix("?").strip("` ")
    try:
        proposal: Proposal = _question_parser.main(
            shlex.split(command)[1:], standalone_mode=False, obj=request
        )
    except ValueError as error:
        raise CommandError(f"{error}. {USAGE_HINT}") from None
    except click.ClickException as error:
        raise CommandError(f"{error.format_message()} {USAGE_HINT}") from None
    return proposal


# What an agent may ask: three commands, less the options that make sense only in a terminal.


@click.group(context_settings={"help_option_names": []}, no_args_is_help=False)
@click.option("-C", "directory", type=click.Path(exists=True, file_okay=False), default=".")
def _question_parser(directory: str) -> None:
    os.chdir(directory)


@_question_parser.command("approve")
@click.argument("name", metavar="ID", default="")
@click.option("--plan", "is_plan", is_flag=True)
@options.make_note_option("")
@click.option("--expires")
@click.pass_obj
def _parse_approve(
    request: Request, name: str, is_plan: bool, note: str, expires: str | None
) -> Proposal:
    if is_plan == bool(name):
        raise click.UsageError("Name one contract.")
    if name:
        return action.propose_approval(options.open_project(), request, name, note, expires, ())
    if not (pending := read_plan(request["pending_plan"])).items:
        raise CommandError("no accepted plan waits for approval. Present it in plan mode.")
    return action.propose_plan(options.open_project(), request, pending)


@_question_parser.command("amend")
@click.argument("name", metavar="ID")
@click.argument("more_globs", nargs=-1)  # models list further paths after one option
@click.option("--add-scope", "globs", multiple=True, required=True)
@options.make_note_option("")
@click.pass_obj
def _parse_amend(
    request: Request, name: str, more_globs: tuple[str, ...], globs: tuple[str, ...], note: str
) -> Proposal:
    project = options.open_project()
    return action.propose_approval(project, request, name, note, None, globs + more_globs)


@_question_parser.command("allow")
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@options.make_note_option("", required=True)
@click.option("--expires")
@click.pass_obj
def _parse_allow(
    request: Request, paths: tuple[str, ...], note: str, expires: str | None
) -> Proposal:
    return action.propose_allowance(options.open_project(), request, paths, note, expires)
