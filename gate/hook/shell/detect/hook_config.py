"""The gate configuration files that `git status` may not show."""

import os
from zlib import crc32

from gate import clients
from gate.clients import LAUNCHER, LAUNCHERS
from gate.core.fast_imports import dump_json, load_json
from gate.core.models import CONFIG_FILE, MANIFEST_FILE
from gate.git.files import get_stat_signature, read_file
lazy from gate.git.repository import Repository
lazy from gate.hook.shell.detect.snapshot import HookConfig

MAX_FILE_BYTES = 16 << 20
REGISTRATION_MARKS = (os.path.basename(LAUNCHER).encode(), b"merge=contracts")
GIT_HOOK_FILES = ("config", "hooks", "hooks/pre-commit")  # in the git directory


def list_gate_files(project_roots: list[str]) -> list[str]:
    """Return the files that a project normally commits."""
    names = [MANIFEST_FILE, CONFIG_FILE, *LAUNCHERS]
    names += [client.SETTINGS[0] for client in clients.list_installable_clients()]
    return [f"{project_root}/{name}" for project_root in project_roots for name in names]


def list_hook_configs(repository: Repository, project_roots: list[str]) -> list[str]:
    """Return the files that git and the clients also rewrite in normal use."""
    paths = [f"{repository.common_dir}/{name}" for name in ("config", "info/attributes")]
    for client in clients.list_installable_clients():
        paths += client.list_user_settings()
        for project_root in {*project_roots, repository.worktree_root}:
            paths += [f"{project_root}/{name}" for name in client.SETTINGS[1:]]
    return paths


def read_hook_config(path: str) -> HookConfig:
    signature = get_stat_signature(path)
    try:
        data = read_file(path, MAX_FILE_BYTES) or b""
    except OSError:
        data = b""
    return {
        "signature": signature,
        "checksum": crc32(_extract_hook_settings(path, data)),
        "has_registration": any(mark in data for mark in REGISTRATION_MARKS),
    }


def _extract_hook_settings(path: str, data: bytes) -> bytes:
    """Drop the settings that do not affect the gate, such as remotes and permissions."""
    if path.endswith("/info/attributes"):
        return data
    if data and path.endswith(".json"):
        try:
            hooks = {key: value for key, value in load_json(data).items() if "hook" in key.lower()}
        except ValueError, AttributeError:
            return data
        if not hooks:
            return b""
        return dump_json(hooks).encode()
    return b"".join(line for line in data.lower().splitlines() if _is_hook_setting(line))


def _is_hook_setting(line: bytes) -> bool:
    """`line` is from git's config, or from a client's TOML file."""
    key, equals, value = b"".join(line.split()).partition(b"=")
    if b"merge-driver" in value or b"hooks=" in value:
        return True
    return bool(equals) and key.endswith((b"ignorecase", b"hooks"))
