"""Gemini CLI."""

import os
lazy from collections.abc import Iterator, Mapping
lazy from urllib.parse import unquote

from gate.clients import LAUNCHER, Answer, Client, Event, get_nested
from gate.core.errors import Diagnostic, GateError
from gate.core.fast_imports import dump_json
lazy from gate import git
lazy from gate.clients import EventKind, Json, ReadSettings, Reply
lazy from gate.git.repository import Repository


class Gemini(Client):
    NAME = "gemini"
    TITLE = "Gemini CLI"
    MARKERS = ("GEMINI_CLI",)
    INDICATOR_PATHS = (".gemini/settings.json", ".gemini/commands", "GEMINI.md")
    SETTINGS = (".gemini/settings.json",)
    USER_SETTINGS = ("settings.json",)
    ALLOWS_COMMENTS = True
    POST_INSTALL_HINT = (
        "Trust the directory in Gemini CLI, and start it here: it reads no parent's settings."
    )

    BEFORE_EVENT = "BeforeTool"
    AFTER_EVENTS = ("AfterTool",)
    EVENT_KINDS: Mapping[str, EventKind] = {
        "AfterAgent": "stop",
        "SessionStart": "start",
        "BeforeAgent": "prompt",
    }
    HOOKS: Mapping[str, str] = {
        "BeforeTool": "^(write_file|replace|run_shell_command|mcp_.*)$",
        "AfterTool": "^(run_shell_command|mcp_.*)$",
        **dict.fromkeys(EVENT_KINDS, ""),
    }
    EDIT_TOOLS = ("write_file", "replace")
    SHELL_TOOLS = ("run_shell_command",)

    def parse_event(self, payload: Json) -> Event | None:
        event = super().parse_event(payload)
        if event and event.tool in self.SHELL_TOOLS:
            event.runs_in_background = bool(event.input.get("is_background"))
            event.cwd = os.path.join(event.cwd, event.input.get("dir_path") or "")
        return event

    def list_edited_paths(self, event: Event) -> list[str]:
        """The payload has the model's raw path, so normalize it as the client will."""
        path = event.input["file_path"].replace("\0", "")
        first = os.path.join(event.cwd, path.partition("/")[0])
        if path.startswith("@") and "/" in path and not os.path.exists(first):
            path = path[1:].lstrip("/")
        if "%" in path:
            path = unquote(path)
        if os.path.isabs(path) or os.path.exists(os.path.join(event.cwd, path)):
            return [path]
        if event.tool == "replace" and event.input.get("old_string"):
            return _find_files_by_suffix(path, event.cwd) or [path]
        return [path]

    def format_reply(self, event: Event, answer: Answer) -> Reply:
        if answer.kind in ("deny", "ask") and event.name == self.BEFORE_EVENT:
            return 2, dump_json({"decision": "deny", "reason": answer.text}), answer.text
        return super().format_reply(event, answer)

    def find_disabling_setting(self, settings: Json) -> str:
        if get_nested(settings, "hooksConfig", "enabled") is False:
            return "hooksConfig.enabled"
        if LAUNCHER in str(get_nested(settings, "hooksConfig", "disabled")):
            return "hooksConfig.disabled"
        return ""

    def iter_diagnostics(
        self, repository: Repository, project_root: str, read: ReadSettings
    ) -> Iterator[Diagnostic]:
        if not self._is_trusted(project_root, read):
            message = "Gemini CLI does not trust this directory, so it skips the hooks."
            yield Diagnostic.create("warning", message, self.POST_INSTALL_HINT)

    def _is_trusted(self, project_root: str, read: ReadSettings) -> bool:
        override = os.environ.get("GEMINI_CLI_TRUST_WORKSPACE")
        if override in ("true", "false"):
            return override == "true"
        settings = read(self.list_user_settings()[0])
        if get_nested(settings, "security", "folderTrust", "enabled") is False:
            return True
        rules = read(
            os.environ.get("GEMINI_CLI_TRUSTED_FOLDERS_PATH")
            or f"{self.get_user_directory()}/trustedFolders.json"
        )
        for path in sorted(rules, key=len, reverse=True):  # the longest matching rule applies
            is_parent = rules[path] == "TRUST_PARENT"
            directory = os.path.realpath(os.path.dirname(path) if is_parent else path)
            if os.path.commonpath([directory, project_root]) == directory:
                return rules[path] in ("TRUST_FOLDER", "TRUST_PARENT")
        return False


def _find_files_by_suffix(path: str, directory: str) -> list[str]:
    """Return the files that the `replace` tool finds when it searches `directory` for `path`."""

    try:
        files = git.list_files(directory)
    except GateError:
        return []
    name = "/" + os.path.basename(path)
    return [file for file in files if file.endswith(path) and file.endswith(name)]


CLIENT = Gemini()
