"""Finds the gate's hook registrations in a client's settings."""

lazy import re

from gate import clients
from gate.clients import LAUNCHER
from gate.core.fast_imports import load_json
from gate.git.files import read_file
lazy from gate.clients import Client, Json
lazy from gate.git.repository import Repository


class Registration:
    """A handler, and its position in the settings."""

    def __init__(self, event: str, group: Json, handler: Json, position: tuple[int, int]) -> None:
        self.event = event
        self.matcher = str(group.get("matcher") or "")
        self.handler = handler
        self.command = _get_command(handler)
        self.group_index, self.handler_index = position

    def matches_tool(self, tool: str) -> bool:
        """A matcher is a list of whole names, or else a pattern that may match anywhere."""

        if self.matcher in ("", "*"):
            return True
        if re.fullmatch(r"[\w|, ]+", self.matcher):
            return tool in re.split("[|, ]", self.matcher)
        try:
            return bool(re.search(self.matcher, tool))
        except re.error:
            return False


def _get_command(handler: object) -> str:
    if not isinstance(handler, dict):
        return ""
    return str(handler.get("bash") or handler.get("command"))


def is_gate_handler(handler: object) -> bool:
    """Return whether `handler` runs the launcher, not a script with a longer name."""
    endings = _get_command(handler).split(LAUNCHER)[1:]
    return any(ending.removeprefix(".sh")[:1] in " \"';" for ending in endings)


def find_registrations(settings: Json, event: str) -> list[Registration]:
    return [hook for hook in list_handlers(settings, event) if is_gate_handler(hook.handler)]


def list_handlers(settings: Json, event: str) -> list[Registration]:
    """Return the handlers for `event`, whether or not they are nested in a group."""
    try:
        return [
            Registration(event, group, handler, (group_index, handler_index))
            for group_index, group in enumerate(settings["hooks"][event])
            for handler_index, handler in enumerate(group.get("hooks", [group]))
            if isinstance(handler, dict)
        ]
    except LookupError, TypeError, AttributeError:
        return []


def find_effective_registrations(settings: Json, event: str) -> list[Registration]:
    """Exclude handlers with `async`, which cannot block, or `if`, which misses paths."""
    hooks = find_registrations(settings, event)
    return [hook for hook in hooks if not hook.handler.get("async") and "if" not in hook.handler]


def list_unregistered_events(client: Client, settings: Json, is_local: bool = False) -> list[str]:
    """Return the events that have no effective registration with the expected matcher."""
    return [
        event
        for event, expected_matcher in client.get_matchers(is_local).items()
        if not any(
            hook.matcher in (expected_matcher, "", "*")
            for hook in find_effective_registrations(settings, event)
        )
    ]


def read_json(path: str) -> Json:
    """Return the JSON object at `path`, or {} if it is missing or invalid."""
    try:
        settings = load_json(read_file(path) or b"{}")
    except ValueError, OSError, RecursionError:
        return {}
    if not isinstance(settings, dict):
        return {}
    return settings


def get_main_worktree_root(repository: Repository) -> str:
    return (repository.get_main_worktree() or repository).worktree_root


def get_local_settings_path(repository: Repository) -> str:
    name = clients.load_client(clients.DEFAULT_CLIENT).LOCAL_SETTINGS
    return f"{get_main_worktree_root(repository)}/{name}"
