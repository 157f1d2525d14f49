"""Codex."""

lazy from collections.abc import Iterator, Mapping

from gate.clients import LAUNCHER_SCRIPT, Client, Event, get_nested
from gate.clients.patch import list_patched_paths
from gate.core.fast_imports import compute_sha256, dump_json
lazy from gate.clients import EventKind, Json, ReadSettings
lazy from gate.clients.registration import find_registrations, get_main_worktree_root
lazy from gate.core.errors import Diagnostic
lazy from gate.git.repository import Repository

DEFAULT_TIMEOUT_SECONDS = 600


class Codex(Client):
    NAME = "codex"
    TITLE = "Codex"
    MARKERS = ("CODEX_THREAD_ID",)
    INDICATOR_PATHS = (".codex",)
    SETTINGS = (".codex/hooks.json", ".codex/config.toml")
    USER_SETTINGS = ("hooks.json", "config.toml")
    USER_DIRECTORY_VARIABLE = "CODEX_HOME"
    POST_INSTALL_HINT = (
        "In Codex, trust the project, then trust each hook under /hooks: it skips any other."
    )

    EVENT_KINDS: Mapping[str, EventKind] = {
        "Stop": "stop",
        "SubagentStop": "stop",
        "SessionStart": "start",
        "SubagentStart": "start",
        "UserPromptSubmit": "prompt",
    }
    HOOKS: Mapping[str, str] = {
        "PreToolUse": "^(apply_patch|Bash|mcp__.*)$",
        "PostToolUse": "^(Bash|mcp__.*)$",
        **dict.fromkeys(EVENT_KINDS, ""),
    }
    EDIT_TOOLS = ("apply_patch",)
    SHELL_TOOLS = ("Bash",)

    def parse_event(self, payload: Json) -> Event | None:
        event = super().parse_event(payload)
        if event and event.kind in ("shell", "tool"):
            event.may_lack_after_event = True  # if the agent stops polling a slow command
        return event

    def list_edited_paths(self, event: Event) -> list[str]:
        return list_patched_paths(event.input["command"])

    def build_command(self) -> str:
        """Codex uses the user's shell, which may be zsh or fish. Only bash needs no `/bin/sh`."""
        script = LAUNCHER_SCRIPT
        in_bash = f'test -n "$BASH_VERSION" -a -f {script} && set -- codex && command . {script}'
        return f"{in_bash}; exec /bin/sh -c '{super().build_command()}'"

    def build_probe(self, path: str) -> Json:
        return {"tool_name": "apply_patch", "tool_input": {"command": f"*** Add File: {path}"}}

    def find_disabling_setting(self, settings: Json) -> str:
        for key in ("hooks", "codex_hooks"):
            if get_nested(settings, "features", key) is False:
                return f"features.{key}"
        return ""

    def iter_diagnostics(
        self, repository: Repository, project_root: str, read: ReadSettings
    ) -> Iterator[Diagnostic]:
        """Codex runs a hook only while it is enabled, and is exactly as the user trusted it."""

        # In a linked worktree it takes the main checkout's hooks, with their trust.
        main_root = get_main_worktree_root(repository)
        path = f"{main_root}/{repository.get_prefix(project_root)}{self.SETTINGS[0]}"
        settings = read(path)
        states = get_nested(read(self.get_user_directory() + "/config.toml"), "hooks", "state")
        hooks = [hook for event in self.HOOKS for hook in find_registrations(settings, event)]
        if not hooks:
            message = f"In a linked worktree Codex reads {path}, which lacks the gate's hooks."
            yield Diagnostic.create(
                "error", message, "Run `contracts install codex` in the main checkout."
            )
        disabled, changed, untrusted = [], [], []
        for hook in hooks:
            label = _to_snake_case(hook.event)
            key = f"{path}:{label}:{hook.group_index}:{hook.handler_index}"
            trusted_hash = get_nested(states, key, "trusted_hash")
            if get_nested(states, key, "enabled") is False:
                disabled.append(hook.event)
            elif not trusted_hash:
                untrusted.append(hook.event)
            elif trusted_hash != _compute_trust_hash(label, hook.matcher, hook.handler):
                changed.append(hook.event)
        if disabled:
            message = f"Codex has the hooks for {', '.join(disabled)} disabled."
            yield Diagnostic.create("error", message, "In Codex, enable them under /hooks.")
        if changed:
            message = f"Codex skips the hooks for {', '.join(changed)}, which have changed."
            yield Diagnostic.create("error", message, "In Codex, trust them again under /hooks.")
        if untrusted:
            message = f"Codex has not been told to trust the hooks for {', '.join(untrusted)}."
            yield Diagnostic.create("warning", message, self.POST_INSTALL_HINT)


def _to_snake_case(name: str) -> str:
    return "".join(f"_{c.lower()}" if c.isupper() else c for c in name).lstrip("_")


def _compute_trust_hash(label: str, matcher: str, handler: Json) -> str:
    """Hash the hook as Codex does: with defaults applied, as canonical JSON."""
    with_defaults = {"async": False, "timeout": DEFAULT_TIMEOUT_SECONDS, **handler}
    identity: Json = {"event_name": label, "hooks": [with_defaults]}
    if matcher:
        identity["matcher"] = matcher
    return "sha256:" + compute_sha256(dump_json(identity).encode())


CLIENT = Codex()
