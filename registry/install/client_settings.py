"""Reads an agent client's settings file, and adds or removes the gate's hooks in it."""

import json
import os
lazy import tomllib
lazy from typing import Any

from gate import clients, git
from gate.clients.registration import is_gate_handler
from gate.git.files import read_file
from registry.storage.json_editor import blank_comments, update_json
from registry.workspace.errors import CommandError
lazy from gate.clients import Json
lazy from gate.git.discovery import find_worktree_root
lazy from gate.git.trees import GitTree
lazy from gate.settings.yaml_tree import decode_text
lazy from registry.storage.yaml_format import encode_like

MAX_BYTES = 4 << 20


def read_settings(path: str) -> Json:
    """Return the value of the JSON or TOML file at `path`, or {} if it is missing."""
    return parse_settings(path, read_file(path, MAX_BYTES) or b"")


def parse_settings(path: str, data: bytes) -> Json:
    """Parse `data`, the content of `path`. Raises CommandError if it is malformed."""
    try:
        if len(data) > MAX_BYTES:
            raise ValueError(f"it is over {MAX_BYTES >> 20} MiB")
        text = decode_text(data)
        if path.endswith(".toml"):
            return tomllib.loads(text)
        if clients.allows_comments(path):
            text = blank_comments(text)
        return _parse_json_settings(text)
    except (ValueError, RecursionError) as error:
        message = f"{path} is not valid settings: {error}. Fix it, then run this again."
        raise CommandError(message) from None


def _parse_json_settings(text: str) -> Json:
    if not text.strip():
        return {}
    settings = json.loads(text, object_pairs_hook=_reject_duplicate_hooks)
    if not isinstance(settings, dict) or not isinstance(settings.get("hooks", {}), dict):
        raise ValueError('it must be an object, and so must its "hooks"')
    for event, groups in settings.get("hooks", {}).items():
        # A client may keep other settings there, under lower-case keys.
        if event[:1].isupper() and not _is_group_list(groups):
            raise ValueError(f'"{event}" must be a list of objects, each with a list of "hooks"')
    return settings


def _reject_duplicate_hooks(pairs: list[tuple[str, Any]]) -> Json:
    if [key for key, _ in pairs].count("hooks") > 1:
        raise ValueError('"hooks" is given twice')
    return dict(pairs)


def _is_group_list(groups: object) -> bool:
    return isinstance(groups, list) and all(
        isinstance(group, dict) and isinstance(group.get("hooks", []), list) for group in groups
    )


def read_committed_file(path: str, revision: str = "HEAD") -> bytes | None:
    """Return the content of the absolute `path` at `revision`, or None if either is missing."""
    worktree_root = find_worktree_root(os.path.dirname(path))
    assert worktree_root
    commit = git.resolve_commit(worktree_root, revision)
    if not commit:
        return None
    name = os.path.relpath(path, worktree_root)
    return GitTree(worktree_root, "", commit).read_file(name, MAX_BYTES)


def add_gate_hooks(path: str, groups: dict[str, Json]) -> bytes:
    """Return the content of `path` with `groups`, by event, as the gate's only hooks."""
    data = read_file(path, MAX_BYTES) or b""
    settings = _set_gate_hooks(parse_settings(path, data), groups)
    return encode_like(data, update_json(decode_text(data), settings), path)


def remove_gate_hooks(path: str) -> bytes | None:
    """Return the content of `path` without the gate's hooks, or None if nothing else is in it."""
    data = read_file(path, MAX_BYTES)
    installed = parse_settings(path, data or b"")
    settings = _set_gate_hooks(installed, {})
    if data is None or settings == installed:
        return data
    text = decode_text(data)
    # Empty and one-line containers cannot be inferred from `text`, but git may have them.
    original = _read_version_before_install(path)
    if (
        original is not None
        and has_same_user_settings(path, original, data)
        and update_json(decode_text(original), installed) == text
    ):
        return original
    text = update_json(text, settings)
    if text.strip() == "{}":
        return None
    return encode_like(data, text, path)


def _read_version_before_install(path: str) -> bytes | None:
    """Return the last committed content of `path` that does not mention the launcher."""
    data = read_committed_file(path)
    if data and mentions_launcher(data):
        search = ("log", "-1", "--format=%H", f"-S{clients.LAUNCHER}", "--", path)
        commit = git.try_read_output(os.path.dirname(path), *search)
        data = read_committed_file(path, commit + "~")
    return None if mentions_launcher(data) else data


def mentions_launcher(data: bytes | None) -> bool:
    return clients.LAUNCHER in decode_text(data or b"")


def has_same_user_settings(path: str, first: bytes, second: bytes) -> bool:
    """Whether two versions of `path` are valid, and differ only in gate hooks and empty lists."""

    def get_user_settings(data: bytes) -> Json:
        settings = _set_gate_hooks(parse_settings(path, data), {})
        hooks = {event: value for event, value in settings.get("hooks", {}).items() if value != []}
        return settings | {"hooks": hooks}

    try:
        return get_user_settings(first) == get_user_settings(second)
    except CommandError:
        return False


def _set_gate_hooks(settings: Json, gate_groups: dict[str, Json]) -> Json:
    """Return a copy of `settings`. An event, or `hooks`, that this makes empty is removed."""
    old_hooks = settings.get("hooks", {})
    hooks = {}
    for event, old_groups in ({event: [] for event in gate_groups} | old_hooks).items():
        groups = old_groups
        if _is_group_list(old_groups):
            groups = _set_gate_group(old_groups, gate_groups.get(event))
        if groups or groups == old_groups:
            hooks[event] = groups
    if hooks == old_hooks:
        return settings
    if not hooks:
        return {key: value for key, value in settings.items() if key != "hooks"}
    return settings | {"hooks": hooks}


def _set_gate_group(groups: list[Json], gate_group: Json | None) -> list[Json]:
    """`gate_group` takes the index of the gate's old group: a client may trust hooks by index."""
    result = []
    for group in groups:
        handlers = group.get("hooks", [])
        user_handlers = [handler for handler in handlers if not is_gate_handler(handler)]
        if len(user_handlers) == len(handlers):
            result.append(group)
        elif user_handlers:
            result.append(group | {"hooks": user_handlers})
        elif gate_group and gate_group not in result:
            result.append(gate_group)
    if gate_group and gate_group not in result:
        result.append(gate_group)
    return result
