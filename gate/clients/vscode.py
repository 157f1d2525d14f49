"""VS Code's agent. It runs Copilot CLI's registration, and by a setting Claude Code's too.

It ignores matchers, so every tool call comes here. This follows the source of
microsoft/vscode-copilot-chat; no test runs the real client.
"""

lazy from collections.abc import Mapping
lazy from urllib.parse import unquote, urlsplit

from gate.clients import Answer, Client, Event, format_permission
lazy from gate.clients import EventKind, Json, Reply
lazy from gate.clients.patch import list_patched_paths

OTHER_WRITERS = ("create_and_run_task", "run_task", "run_notebook_cell", "run_vscode_command")


class VsCode(Client):
    NAME = "vscode"
    TITLE = "VS Code's agent"
    TERMINAL_MARKERS = ("COPILOT_AGENT", "AI_AGENT=github_copilot_vscode_agent")
    INDICATOR_PATHS = (".github/copilot-instructions.md", ".github/agents", ".vscode/mcp.json")
    GATED_BY = "copilot"

    EVENT_KINDS: Mapping[str, EventKind] = {
        "Stop": "stop",
        "SessionStart": "start",
        "SubagentStart": "start",
        "UserPromptSubmit": "prompt",
    }
    EDIT_TOOLS = (
        "create_file",
        "replace_string_in_file",
        "multi_replace_string_in_file",
        "insert_edit_into_file",
        "edit_notebook_file",
        "apply_patch",
    )
    SHELL_TOOLS = ("run_in_terminal", "send_to_terminal")

    def recognizes_payload(self, payload: Json) -> bool:
        if payload.get("tool_name") in self.EDIT_TOOLS + self.SHELL_TOOLS:
            return True
        return "timestamp" in payload and "cursor_version" not in payload

    def parse_event(self, payload: Json) -> Event | None:
        event = super().parse_event(payload)
        if event and event.command:
            # The terminal outlives the call, so a command keeps running after its timeout.
            is_background = event.input.get("isBackground") or event.input.get("mode") == "async"
            event.runs_in_background = bool(is_background or event.input.get("timeout"))
        return event

    def list_edited_paths(self, event: Event) -> list[str]:
        if event.tool == "apply_patch":
            paths = list_patched_paths(event.input["input"])
        elif event.tool == "multi_replace_string_in_file":
            paths = [item["filePath"] for item in event.input["replacements"]]
        else:
            paths = [event.input["filePath"]]
        return [_to_local_path(path) for path in paths]

    def may_write(self, tool: str) -> bool:
        return tool in OTHER_WRITERS or super().may_write(tool)

    def format_reply(self, event: Event, answer: Answer) -> Reply:
        if answer.kind == "ask":
            return 0, format_permission(event, "ask", answer.text), ""
        if answer.kind == "deny" and event.name == self.BEFORE_EVENT:
            return 2, format_permission(event, "deny", answer.text), answer.text
        return super().format_reply(event, answer)


def _to_local_path(path: str) -> str:
    """Convert `path` to a file system path if it is a URI."""
    if not path.startswith(("file:", "vscode-remote:", "vscode-notebook-cell:")):
        return path

    return unquote(urlsplit(path).path)


CLIENT = VsCode()
