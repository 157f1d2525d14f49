"""The checks of `doctor` for agent clients: inspects each registration, and runs its command."""

import json
import os
import re
import shlex
import subprocess
from collections.abc import Iterator

from gate import clients, git
from gate.clients import LAUNCHER, LAUNCHER_MARK, LAUNCHER_SCRIPT, LAUNCHERS, Client
from gate.clients.registration import find_effective_registrations, list_unregistered_events
from gate.core.errors import Diagnostic, GateError
from gate.core.text import format_truncated_list
from gate.git.block_log import PROBE_SESSION
from gate.git.files import read_file
from registry.install import agent_clients
from registry.install.agent_clients import get_settings_path
from registry.install.client_settings import mentions_launcher, read_committed_file, read_settings
from registry.workspace.git_reader import get_status
from registry.workspace.project import Project

RUN_INSTALL = "Run `contracts install`."
PROBE_PATH = ".contracts/probe"  # gate configuration, which no contract can make editable
PROBE_TIMEOUT_SECONDS = 30


def check_clients(project: Project, mode: str) -> Iterator[Diagnostic]:
    launcher_error = _check_launcher(project)
    if launcher_error:
        yield launcher_error
    expected_clients = _list_expected_clients(project)
    if not expected_clients:
        message = "The hook is registered with no agent client."
        yield Diagnostic.create("error", message, RUN_INSTALL)
    for client in clients.list_known_clients():
        try:
            if client in expected_clients:
                yield from _check_expected_client(project, client, mode, not launcher_error)
            else:
                yield from _check_other_client(project, client)
        except GateError as error:
            yield Diagnostic.create("error", str(error))
    paths = [f"{project.root}/{name}" for name in LAUNCHERS]
    paths += [get_settings_path(project, client) for client in expected_clients]
    yield from _check_committed(project, paths)


def _check_launcher(project: Project) -> Diagnostic | None:
    """Look only for LAUNCHER_MARK, which survives formatters. The probe tests the rest."""
    for name in reversed(LAUNCHERS):
        data = read_file(f"{project.root}/{name}")
        if data is None:
            return Diagnostic.create("error", f"The launcher {name} is missing.", RUN_INSTALL)
        if LAUNCHER_MARK.encode() not in data:
            message = f"{name} is the kit's stub, or another script."
            return Diagnostic.create("error", message, RUN_INSTALL)
    return None


def _list_expected_clients(project: Project) -> list[Client]:
    """Return the clients whose settings mention the launcher, or else all that have settings."""
    configured, expected = [], []
    for client in clients.list_installable_clients():
        path = get_settings_path(project, client)
        if not os.path.exists(path):
            continue
        configured.append(client)
        if (
            os.path.basename(LAUNCHER) in os.path.basename(path)  # the whole file is the gate's
            or mentions_launcher(read_file(path))
            or mentions_launcher(read_committed_file(path))
        ):
            expected.append(client)
    return expected or configured


def _format_install_hint(client: Client) -> str:
    return f"Run `contracts install {client.GATED_BY or client.NAME}`."


def _check_other_client(project: Project, client: Client) -> Iterator[Diagnostic]:
    indicators = [
        name
        for directory in (project.root, project.repository.worktree_root)
        for name in client.INDICATOR_PATHS
        if os.path.exists(f"{directory}/{name}")
    ]
    if not indicators:
        return
    gating_client = client.GATED_BY and clients.load_client(client.GATED_BY)
    if gating_client and agent_clients.is_registered(project, gating_client):
        return
    default = clients.load_client(clients.DEFAULT_CLIENT)
    for path in agent_clients.list_inherited_settings(project, client):
        if find_effective_registrations(read_settings(path), default.BEFORE_EVENT):
            yield Diagnostic.create("ok", f"{client.TITLE} runs the hook that {default.TITLE} has.")
            yield from _check_hooks_enabled(project, client)
            return
    message = f"{indicators[0]} shows that {client.TITLE} is used here, but it is not gated."
    remediation = "It cannot be. `contracts check` still evaluates its commits."
    if client.GATED_BY or client.NAME in clients.INSTALLABLE_CLIENTS:
        remediation = _format_install_hint(client)
    yield Diagnostic.create("warning", message, remediation)


def _check_expected_client(
    project: Project, client: Client, mode: str, has_launcher: bool
) -> Iterator[Diagnostic]:
    path, hint = get_settings_path(project, client), _format_install_hint(client)
    if path.endswith(".json"):
        hooks = find_effective_registrations(read_settings(path), client.BEFORE_EVENT)
        ungated = [t for t in client.EDIT_TOOLS if not any(hook.matches_tool(t) for hook in hooks)]
        if ungated:
            message = f"{client.TITLE} has no registration of the hook for {', '.join(ungated)}."
            yield Diagnostic.create("error", message, hint)
            return
        command = next(hook.command for hook in hooks if hook.matches_tool(client.EDIT_TOOLS[0]))
        yield from _check_registration(project, client, command)
    elif agent_clients.is_registered(project, client):
        command = client.build_command()
    else:
        yield Diagnostic.create("error", f"{path} does not start the launcher.", hint)
        return
    yield from _check_hooks_enabled(project, client)
    if has_launcher:
        yield _probe_hook(project, client, command, mode)


def _check_registration(project: Project, client: Client, command: str) -> Iterator[Diagnostic]:
    path, hint = get_settings_path(project, client), _format_install_hint(client)
    settings = read_settings(path)
    if type_error := client.find_type_error(settings):
        message = f"{client.TITLE} skips all of {path}: {type_error}."
        yield Diagnostic.create("error", message, "Fix that value.")
    if missing_events := list_unregistered_events(client, settings):
        events = format_truncated_list(missing_events, 9)
        message = f"{client.TITLE} gates edits, but lacks hooks for {events}."
        yield Diagnostic.create("warning", message, hint)
    if re.search(r'(?<!")\$\{?\w+_PROJECT_DIR', command):
        message = "The hook's command is unquoted: a space in the path blocks every edit."
        yield Diagnostic.create("warning", message, hint)
    elif LAUNCHER_SCRIPT not in command:
        message = f"{client.TITLE} starts the hook by way of python3."
        yield Diagnostic.create("warning", message, hint)
    if not client.LOCAL_SETTINGS:
        return
    local_path = agent_clients.get_local_settings_path(project, client)
    local_settings = read_settings(local_path)
    message = f"In this clone the gate is off when {client.TITLE} starts in a subdirectory"
    if type_error := client.find_type_error(local_settings):
        message += f": in {local_path}, {type_error}."
        yield Diagnostic.create("warning", message, "Fix that value.")
    elif not find_effective_registrations(local_settings, client.BEFORE_EVENT):
        yield Diagnostic.create("warning", message + ".", hint)
    elif not missing_events and list_unregistered_events(client, local_settings, is_local=True):
        yield Diagnostic.create("warning", f"The hooks in {local_path} are not up to date.", hint)


def _check_hooks_enabled(project: Project, client: Client) -> Iterator[Diagnostic]:
    for setting in agent_clients.find_disabling_settings(project, client):
        message = f"{setting} switches the hooks off for {client.TITLE}."
        yield Diagnostic.create("error", message, "Remove it.")
    yield from client.iter_diagnostics(project.repository, project.root, read_settings)


def _check_committed(project: Project, paths: list[str]) -> Iterator[Diagnostic]:
    root = project.repository.worktree_root + "/"
    changed = get_status(project.repository, paths, ignored=False)
    ignored = git.filter_ignored([path for path in paths if os.path.exists(path)])
    if names := sorted({*changed, *(path.removeprefix(root) for path in ignored)}):
        command = "git add -f" if ignored else "git add"
        arguments = shlex.join(os.path.relpath(root + name) for name in names)
        yield Diagnostic.create(
            "warning",
            f"Uncommitted hook files: {format_truncated_list(names)}.",
            f"Run `{command} {arguments}` and commit: teammates get only what is committed.",
        )


def _probe_hook(project: Project, client: Client, command: str, mode: str) -> Diagnostic:
    """Run the registered `command` on a simulated edit that must not be allowed."""
    payload = client.build_probe(f"{project.root}/{PROBE_PATH}")
    payload.update(hook_event_name=client.BEFORE_EVENT, cwd=project.root, session_id=PROBE_SESSION)
    directory = agent_clients.get_settings_directory(project, client)
    environment = dict(os.environ)
    if client.PROJECT_DIRECTORY_VARIABLE:
        environment[client.PROJECT_DIRECTORY_VARIABLE] = directory
    try:
        result = subprocess.run(
            ["/bin/sh", "-c", command],
            input=json.dumps(payload),
            cwd=directory,
            env=environment,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=PROBE_TIMEOUT_SECONDS,
        )
    except subprocess.TimeoutExpired:
        message = f"{client.TITLE}: the hook timed out after {PROBE_TIMEOUT_SECONDS} s."
        return Diagnostic.create("error", message)
    expected_status, verb = 0, "warned of"
    if mode == "block":
        expected_status, verb = client.DENY_STATUS, "refused"
    if result.returncode == expected_status and PROBE_PATH in result.stderr:
        message = f"{client.TITLE}: the registered hook {verb} a simulated edit."
        return Diagnostic.create("ok", message)
    stderr = " ".join(result.stderr.split())[-300:] or "(empty)"
    message = f"on a simulated edit the hook exited {result.returncode}, with stderr: {stderr}"
    return Diagnostic.create("error", f"{client.TITLE}: {message}", _format_install_hint(client))
