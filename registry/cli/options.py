"""Parameters and guards that several commands share."""

from collections.abc import Callable
from typing import Any

import click
lazy from click.shell_completion import CompletionItem

from gate.core.errors import GateError
from gate.core.text import escape_unprintable
from registry.workspace.errors import DeniedError
from registry.workspace.ids import split_id
from registry.workspace.project import Project
lazy from gate.core.suggestions import format_unknown_value
lazy from registry.workspace import agent_detection

MAX_DESCRIBED_COUNT = 100

as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
yes = click.option("--yes", "-y", is_flag=True, help="Do not ask for confirmation.")
where = click.option(
    "--where",
    metavar="LOCATION",
    help="The branch or worktree to take it from, as `review --json` names it.",
)
push = click.option(
    "--push", is_flag=True, help="Push a review of a remote's branch to that remote."
)


def format_examples(*commands: str) -> str:
    return "\b\nExample:\n" + "\n".join(f"  contracts {command}" for command in commands)


def make_note_option(help_text: str, required: bool = False) -> Callable[[Any], Any]:
    def validate_note(ctx: click.Context, param: click.Parameter, value: str | None) -> str:
        if required and not (value or "").strip() and not ctx.resilient_parsing:
            raise click.BadParameter("say why, in a few words.")
        return value or ""

    return click.option(
        "-m",
        "--message",
        "note",
        metavar="WHY" if required else "NOTE",
        required=required,
        callback=validate_note,
        help=help_text,
    )


class Choice(click.Choice[str]):
    """A case-insensitive choice that suggests a correction."""

    def __init__(self, choices: tuple[str, ...]) -> None:
        super().__init__(choices, case_sensitive=False)

    def get_invalid_choice_message(self, value: Any, ctx: click.Context | None) -> str:
        return format_unknown_value("value", value, self.choices)


def complete_id(ctx: click.Context, param: click.Parameter, argument: str) -> list[CompletionItem]:
    try:
        registry = Project.require_current().registry
    except GateError, OSError:
        return []
    found = {}
    for name in registry.statuses:
        forms = [
            form for form in (name, split_id(name)[1]) if form.lower().startswith(argument.lower())
        ]
        # A shell puts a completion on the command line unquoted.
        if forms and name.replace("-", "").replace("_", "").isalnum():
            found[forms[0]] = name
    if len(found) > MAX_DESCRIBED_COUNT:
        return list(map(CompletionItem, found))
    return [
        CompletionItem(form, help=registry.evaluate_entry(registry.get_entry_by_id(name)).state)
        for form, name in found.items()
    ]


contract_id = click.argument("name", metavar="ID", shell_complete=complete_id)


def open_project() -> Project:
    found = Project.require_current()
    click.get_current_context().call_on_close(found.save_cache)
    return found


def require_human(command: str, yes: bool = True) -> bool:
    """Raise DeniedError in an agent's shell. Return whether to ask for confirmation.

    A terminal that has an agent's marker must confirm even with `yes`.
    """
    if agent_detection.is_agent():
        raise DeniedError(
            f"only a person runs `contracts {command}`, and this is an agent's shell "
            f"({agent_detection.describe_agent_evidence()}). Use a terminal of your own."
        )
    return agent_detection.has_terminal() and (not yes or bool(agent_detection.find_marker()))


def require_approver(command: str, yes: bool) -> bool:
    """Like `require_human`, for a command that records an approval.

    An agent with no known marker is indistinguishable from a script, so with no terminal `yes`
    is required. The message does not name that option, because an agent would follow it.
    """

    must_ask = require_human(command, yes)
    if not yes and not agent_detection.has_terminal():
        raise DeniedError(
            f"only a person runs `contracts {command}`, and this shell has no terminal. "
            "Nothing was approved. Use a terminal of your own."
        )
    return must_ask


def confirm(question: str) -> None:
    if not click.confirm(escape_unprintable(question)):
        raise DeniedError("nothing was changed.")
