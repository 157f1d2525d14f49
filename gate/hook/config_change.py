"""Denies a change to a client's settings that would disable the gate."""

import os

from gate import clients
from gate.clients import Answer, Event
from gate.clients.registration import (
    find_effective_registrations,
    get_local_settings_path,
    read_json,
)
from gate.core.text import escape_unprintable
from gate.git import block_log
from gate.git.repository import Repository
lazy from gate.clients import Client, Json
lazy from gate.index.evaluator import PathEvaluator


def handle_config_change(event: Event, evaluator: PathEvaluator) -> Answer | None:
    path = event.paths[0]
    if not path.endswith(".json") or not evaluator.has_manifest(evaluator.session_project_root):
        return None
    registry = evaluator.get_registry(evaluator.session_project_root)
    if not registry or registry.mode == "off":
        return None
    cause = _find_disabling_change(path, event, evaluator.session_project_root)
    if not cause:
        return None
    block_log.append_entry(registry.project_root, path, registry.mode, "own-file", event.name)
    lines = [escape_unprintable(f"{path} now {cause}, which switches the contract gate off.")]
    if registry.mode == "warn":
        return Answer("notice", lines)
    return Answer("deny", [*lines, "The hooks stay on for this session. Undo the change."])


def _find_disabling_change(path: str, event: Event, project_root: str) -> str:
    client = clients.load_client(clients.DEFAULT_CLIENT)  # no other client has this event
    settings = read_json(path)
    if setting := client.find_disabling_setting(settings):
        return f"sets {setting}"
    if os.path.realpath(path) not in map(
        os.path.realpath, _list_required_files(client, event, project_root)
    ):
        return ""
    if diagnostic := client.find_type_error(settings):
        return f"is skipped whole, because {diagnostic}"
    if not _has_essential_hooks(client, settings):
        return "drops the gate's hooks"
    return ""


def _list_required_files(client: Client, event: Event, project_root: str) -> list[str]:
    """Return the settings files that this session's hooks depend on."""
    committed = f"{project_root}/{client.SETTINGS[0]}"
    local = get_local_settings_path(Repository.discover(project_root) or Repository(project_root))
    if os.path.realpath(client.get_workspace(event)) != project_root:
        return [local]  # from a subdirectory, the client does not read the committed file
    settings = read_json(committed)
    if client.find_type_error(settings) or not _has_essential_hooks(client, settings):
        return [committed, local]
    return [committed]


def _has_essential_hooks(client: Client, settings: Json) -> bool:
    """Require only the essential hooks, since a branch may have an older registration."""
    if not all(find_effective_registrations(settings, event) for event in client.ESSENTIAL_EVENTS):
        return False
    hooks = find_effective_registrations(settings, client.BEFORE_EVENT)
    tools = client.EDIT_TOOLS + client.SHELL_TOOLS
    return all(any(hook.matches_tool(tool) for hook in hooks) for tool in tools)
