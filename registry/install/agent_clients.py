"""Registers the launcher with agent clients, and reports the state of each registration."""

import os
lazy import shlex
lazy from importlib import resources

from gate import clients
from gate.clients import FALLBACK_SCRIPT, LAUNCHER_SCRIPT, LAUNCHERS, Client
from gate.clients.registration import find_registrations, get_main_worktree_root
from gate.core.errors import GateError
from gate.git.files import read_file
from registry.install import client_settings
from registry.workspace.project import Project
lazy from gate.clients import Json
lazy from registry.storage.files import Files


def get_settings_directory(project: Project, client: Client) -> str:
    if client.READS_AT_WORKTREE_ROOT and project.maybe_repository:
        return project.repository.worktree_root
    return project.root


def get_settings_path(project: Project, client: Client) -> str:
    return f"{get_settings_directory(project, client)}/{client.SETTINGS[0]}"


def get_local_settings_path(project: Project, client: Client) -> str:
    return f"{get_main_worktree_root(project.repository)}/{client.LOCAL_SETTINGS}"


def list_inherited_settings(project: Project, client: Client) -> list[str]:
    """Return the settings files of the default client that `client` also loads."""
    if not client.RUNS_DEFAULT:
        return []
    directory = get_settings_directory(project, client)
    return [f"{directory}/{name}" for name in clients.load_client(clients.DEFAULT_CLIENT).SETTINGS]


def build_shared_files(project: Project, client: Client) -> Files:
    """Return the files to commit: the launcher, then the registration."""
    templates = resources.files(clients) / "launcher"
    files: Files = {
        f"{project.root}/{launcher}": (templates / os.path.basename(launcher)).read_bytes()
        for launcher in LAUNCHERS
    }
    path = get_settings_path(project, client)
    if text := client.build_settings_file(project.prefix):
        files[path] = text.encode()
    else:
        files[path] = client_settings.add_gate_hooks(path, _build_groups(client, is_local=False))
    return files


def build_local_files(project: Project, client: Client) -> Files:
    """Return the uncommitted registration, which applies where the committed one is not read."""
    if not client.LOCAL_SETTINGS:
        return {}
    path = get_local_settings_path(project, client)
    files: Files = {
        path: client_settings.add_gate_hooks(path, _build_groups(client, is_local=True))
    }
    if script_path := _get_fallback_path(project):
        # It runs at the worktree root, and starts the launcher of a project below it.
        directory, script = shlex.quote("./" + project.prefix), LAUNCHER_SCRIPT
        text = f"if [ -f {directory}{script} ]; then\n  cd {directory} && . {script}\nfi\n"
        files[script_path] = os.fsencode(text)
    return files


def build_uninstall_files(project: Project, client: Client) -> Files:
    """Return the changes that unregister `client`. The last one also removes the launcher."""
    path = get_settings_path(project, client)
    files: Files = {path: None}
    if not client.build_settings_file(project.prefix):
        files[path] = client_settings.remove_gate_hooks(path)
    if client.LOCAL_SETTINGS:
        local_path = get_local_settings_path(project, client)
        files[local_path] = client_settings.remove_gate_hooks(local_path)
        if script_path := _get_fallback_path(project):
            files[script_path] = None
    others = [other for other in clients.list_installable_clients() if other is not client]
    if not any(is_registered(project, other) for other in others):
        files |= dict.fromkeys(f"{project.root}/{launcher}" for launcher in LAUNCHERS)
    return files


def _build_groups(client: Client, is_local: bool) -> dict[str, Json]:
    groups: dict[str, Json] = {}
    for event, matcher in client.get_matchers(is_local).items():
        groups[event] = {"matcher": matcher} if matcher else {}
        groups[event]["hooks"] = [client.build_handler(is_local)]
    return groups


def _get_fallback_path(project: Project) -> str | None:
    """Return None if `.git` is not a directory, as in a submodule."""
    worktree_root = get_main_worktree_root(project.repository)
    if not os.path.isdir(worktree_root + "/.git"):
        return None
    return f"{worktree_root}/{FALLBACK_SCRIPT}"


def is_registered(project: Project, client: Client) -> bool:
    path = get_settings_path(project, client)
    data = read_file(path) or b""
    if not path.endswith(".json"):
        return LAUNCHER_SCRIPT.encode() in data
    if not client_settings.mentions_launcher(data):  # unrelated settings need not be valid
        return False
    settings = client_settings.parse_settings(path, data)
    return any(find_registrations(settings, event) for event in client.HOOKS)


def find_disabling_settings(project: Project, client: Client) -> list[str]:
    """Return "KEY in PATH" for each project or user setting that disables the hooks of `client`."""
    paths = [f"{get_settings_directory(project, client)}/{name}" for name in client.SETTINGS]
    paths += client.list_user_settings()
    if client.LOCAL_SETTINGS and project.maybe_repository:
        paths.append(get_local_settings_path(project, client))
    paths += list_inherited_settings(project, client)
    return [
        f"{key} in {path}"
        for path in dict.fromkeys(paths)
        if path.endswith((".json", ".toml"))
        and (key := client.find_disabling_setting(client_settings.read_settings(path)))
    ]


def list_gated_clients(project: Project) -> list[str]:
    """Return the titles of the clients that are configured to run the hook."""
    if not any(os.path.exists(f"{project.root}/{name}") for name in LAUNCHERS):
        return []
    titles = []
    for client in clients.list_installable_clients():
        try:
            if is_registered(project, client) and not find_disabling_settings(project, client):
                titles.append(client.TITLE)
        except GateError:  # the client cannot read those settings either
            continue
    return titles
