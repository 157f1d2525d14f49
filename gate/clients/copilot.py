"""GitHub Copilot CLI. It also runs Claude Code's registration, and VS Code runs this one."""

import os
lazy import json
lazy from collections.abc import Iterator, Mapping

from gate.clients import Answer, Client, Event, format_permission
from gate.core.fast_imports import dump_json, quote_shell_word
from gate.git.discovery import find_worktree_root
lazy from gate.clients import EventKind, Json, ReadSettings, Reply
lazy from gate.clients.patch import list_patched_paths
lazy from gate.core.errors import Diagnostic
lazy from gate.git.repository import Repository

MCP_TOOLS = ".+-.+"  # the server's name, then the tool's


class Copilot(Client):
    NAME = "copilot"
    TITLE = "Copilot CLI"
    MARKERS = ("COPILOT_CLI",)
    INDICATOR_PATHS = (".github/copilot", ".github/hooks", ".github/copilot-instructions.md")
    RUNS_DEFAULT = True
    SETTINGS = (
        ".github/hooks/contract-gate.json",
        ".github/copilot/settings.json",
        ".github/copilot/settings.local.json",
    )
    USER_SETTINGS = ("settings.json",)
    USER_DIRECTORY_VARIABLE = "COPILOT_HOME"
    PROJECT_DIRECTORY_VARIABLE = "COPILOT_PROJECT_DIR"
    READS_AT_WORKTREE_ROOT = True
    ALLOWS_COMMENTS = True
    POST_INSTALL_HINT = "Trust the directory in Copilot CLI: otherwise it silently skips the hooks."

    AFTER_EVENTS = ("PostToolUse", "PostToolUseFailure")
    EVENT_KINDS: Mapping[str, EventKind] = {
        "Stop": "stop",
        "SessionStart": "start",
        "UserPromptSubmit": "prompt",
    }
    HOOKS: Mapping[str, str] = {
        "PreToolUse": f"^(Edit|Write|Bash|{MCP_TOOLS})$",
        "PostToolUse": f"^(Bash|{MCP_TOOLS})$",
        "PostToolUseFailure": f"^(Bash|{MCP_TOOLS})$",
        **dict.fromkeys(EVENT_KINDS, ""),
    }
    EDIT_TOOLS = ("Write", "Edit")
    SHELL_TOOLS = ("Bash",)
    DENY_STATUS = 0  # with any other status, the model does not get the reason

    def recognizes_payload(self, payload: Json) -> bool:
        if "timestamp" not in payload:
            return False
        if payload.get("tool_name") in self.EDIT_TOOLS + self.SHELL_TOOLS:
            return True
        return "COPILOT_CLI" in os.environ and "tool_use_id" not in payload

    def parse_event(self, payload: Json) -> Event | None:
        event = super().parse_event(payload)
        if event is None:
            return None
        # A subagent has a session of its own, which starts with a prompt.
        if event.kind == "prompt" and event.agent:
            event.kind = "start"
        event.agent = ""
        if event.kind == "after" and event.command:
            result = payload.get("tool_result") or {}
            last_line = result.get("text_result_for_llm", "").rstrip().rpartition("\n")[2]
            is_background = event.input.get("mode") == "async" or bool(event.input.get("detach"))
            event.runs_in_background = is_background or "still running" in last_line
        return event

    def list_edited_paths(self, event: Event) -> list[str]:
        arguments = event.payload["tool_input"]
        if isinstance(arguments, dict) and "path" in arguments:
            return [os.path.expanduser(arguments["path"])]

        if isinstance(arguments, str):
            return list_patched_paths(arguments)
        return list_patched_paths(arguments.get("input") or arguments["patch"])

    def may_write(self, tool: str) -> bool:
        return "-" in tool

    def format_reply(self, event: Event, answer: Answer) -> Reply:
        if answer.kind == "notice":  # it only displays progress lines
            line = {"type": "progress", "message": answer.text, "systemMessage": answer.text}
            return 0, dump_json(line), answer.text
        if answer.kind not in ("deny", "ask"):
            return super().format_reply(event, answer)
        if event.name == self.BEFORE_EVENT:
            return 0, format_permission(event, "deny", answer.text), answer.text
        return 0, dump_json({"decision": "block", "reason": answer.text}), answer.text

    def format_context(self, event: Event, text: str) -> Json:
        if event.name == self.BEFORE_EVENT:
            return super().format_context(event, text)
        return {"additionalContext": text}

    def get_workspace(self, event: Event) -> str:
        return os.environ.get(self.PROJECT_DIRECTORY_VARIABLE) or find_worktree_root(event.cwd)

    def get_main_session(self, event: Event) -> str:
        return str(event.payload.get("parent_agent_id") or event.session)

    def build_settings_file(self, prefix: str) -> str:

        command = self.build_command()
        if prefix:  # a hook starts at the worktree root
            command = f"cd {quote_shell_word('./' + prefix)}; {command}"
        hooks = {}
        for event, matcher in self.HOOKS.items():
            handler = {"type": "command", "bash": command}
            if matcher:
                handler["matcher"] = matcher
            hooks[event] = [handler]
        return json.dumps({"version": 1, "hooks": hooks}, indent=2) + "\n"

    def build_probe(self, path: str) -> Json:
        return {"tool_name": "Write", "tool_input": {"path": path}, "timestamp": ""}

    def find_disabling_setting(self, settings: Json) -> str:
        if settings.get("disableAllHooks") is True:
            return "disableAllHooks"
        return ""

    def iter_diagnostics(
        self, repository: Repository, project_root: str, read: ReadSettings
    ) -> Iterator[Diagnostic]:
        config = read(self.get_user_directory() + "/config.json")
        trusted = [
            os.path.realpath(directory)
            for directory in map(str, config.get("trustedFolders") or ())
        ]
        if not any(
            os.path.commonpath([directory, project_root]) == directory for directory in trusted
        ):
            message = "Copilot CLI has not been told to trust this directory permanently."
            yield Diagnostic.create("warning", message, self.POST_INSTALL_HINT)


CLIENT = Copilot()
