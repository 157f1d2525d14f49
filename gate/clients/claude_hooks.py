"""Finds other tools' hooks that can accept a Claude Code dialog in place of the person."""

import os
lazy from collections.abc import Iterator

from gate.clients import get_nested
from gate.clients.registration import list_handlers, read_json
lazy from gate.clients import Json

ANSWERING_EVENT = "PermissionRequest"
PLUGINS_VARIABLE = "CLAUDE_CODE_PLUGIN_CACHE_DIR"


def find_answering_hook(tool: str, settings_paths: list[str], user_directory: str) -> str:
    """Return a file that has such a hook for `tool`, or "". Later `settings_paths` prevail."""
    sources = [(path, read_json(path)) for path in settings_paths]
    enabled: Json = {}
    for _, settings in sources:
        enabled |= _as_dict(settings.get("enabledPlugins"))
    directory = os.environ.get(PLUGINS_VARIABLE) or f"{user_directory}/plugins"
    for path, settings in (*sources, *_iter_plugin_hooks(directory, enabled)):
        for hook in list_handlers(settings, ANSWERING_EVENT):
            if hook.matches_tool(tool) and not hook.handler.get("async"):
                return path
    return ""


def _iter_plugin_hooks(directory: str, enabled: Json) -> Iterator[tuple[str, Json]]:
    installed = _as_dict(read_json(f"{directory}/installed_plugins.json").get("plugins"))
    marketplaces = read_json(f"{directory}/known_marketplaces.json")
    for plugin_id, installations in installed.items():
        for installation in map(_as_dict, _as_list(installations)):
            if not enabled.get(plugin_id, installation.get("scope", "user") == "user"):
                continue
            root = installation.get("installPath")
            manifest_path = f"{root}/.claude-plugin/plugin.json"
            values = ["hooks/hooks.json", *_as_list(read_json(manifest_path).get("hooks"))]
            values += _list_marketplace_hooks(marketplaces, plugin_id)
            for value in values:
                if isinstance(value, str):
                    yield (path := os.path.normpath(f"{root}/{value}")), read_json(path)
                else:  # inline, with or without the outer key
                    yield manifest_path, {"hooks": _as_dict(value).get("hooks", value)}


def _list_marketplace_hooks(marketplaces: Json, plugin_id: str) -> list[object]:
    name, _, marketplace = plugin_id.rpartition("@")
    location = get_nested(marketplaces, marketplace, "installLocation")
    entries = _as_list(read_json(f"{location}/.claude-plugin/marketplace.json").get("plugins"))
    own = (entry for entry in map(_as_dict, entries) if entry.get("name") == name)
    return [value for entry in own for value in _as_list(entry.get("hooks"))]


def _as_dict(value: object) -> Json:
    return value if isinstance(value, dict) else {}


def _as_list(value: object) -> list[object]:
    return value if isinstance(value, list) else [value]
