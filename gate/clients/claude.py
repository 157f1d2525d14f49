"""Claude Code."""

import os
lazy import glob
lazy from collections.abc import Iterator, Mapping

from gate.clients import (
    APPROVE,
    FIND_LAUNCHER,
    LOCAL_MARK,
    NEXT_PART,
    NOT_NOW,
    Answer,
    Client,
    Event,
    format_permission,
    get_nested,
)
from gate.core.fast_imports import dump_json
from gate.git.files import read_file
lazy from gate.clients import EventKind, Json, ReadSettings, Reply
lazy from gate.clients.claude_hooks import find_answering_hook
lazy from gate.clients.registration import find_registrations, get_local_settings_path
lazy from gate.core.errors import Diagnostic
lazy from gate.git.repository import Repository

QUESTION_TOOL, PLAN_TOOL = "AskUserQuestion", "ExitPlanMode"
DIALOG_TOOLS = f"{QUESTION_TOOL}|{PLAN_TOOL}"
COMMAND_TOOLS = "Bash|Monitor|PowerShell|mcp__.*"
INLINE_EVENT = "PreSkillShellCommand"
CANNOT_ASK = "Claude Code would not ask in this permission mode, so leave the change to the user."
COMMAND_DENIED = "denied by the contract gate."
MANAGED_DIRECTORIES = ("/etc/claude-code", "/Library/Application Support/ClaudeCode")
MANAGED_VARIABLE = "CLAUDE_CODE_MANAGED_SETTINGS_PATH"
MANAGED_ONLY = "allowManagedHooksOnly"
# Claude Code skips a whole settings file if one of these keys has the wrong type. A dot separates
# nested keys.
SETTING_TYPES: tuple[tuple[set[type], str, str], ...] = (
    ({str}, "a string", "$schema model language outputStyle agent apiKeyHelper plansDirectory"),
    ({str}, "a string", "permissions.defaultMode statusLine.command"),
    ({bool}, "true or false", "disableAllHooks includeCoAuthoredBy includeGitInstructions verbose"),
    ({bool}, "true or false", "alwaysThinkingEnabled autoMemoryEnabled spinnerTipsEnabled"),
    ({bool}, "true or false", "enableAllProjectMcpServers respectGitignore sandbox.enabled"),
    ({int}, "a whole number", "cleanupPeriodDays"),
    ({list}, "a list", "permissions.allow permissions.deny permissions.ask availableModels"),
    ({list}, "a list", "permissions.additionalDirectories companyAnnouncements"),
    ({list, str}, "a list", "enabledMcpjsonServers disabledMcpjsonServers"),
    ({dict}, "an object", "env permissions statusLine sandbox attribution enabledPlugins worktree"),
)


class Claude(Client):
    NAME = "claude"
    TITLE = "Claude Code"
    MARKERS = ("CLAUDECODE",)
    INDICATOR_PATHS = (".claude/settings.json",)
    # The only project file that it reads from any start directory in the repository.
    LOCAL_SETTINGS = ".claude/settings.local.json"
    SETTINGS = (".claude/settings.json", LOCAL_SETTINGS)
    USER_SETTINGS = ("settings.json", "settings.local.json")
    USER_DIRECTORY_VARIABLE = "CLAUDE_CONFIG_DIR"
    PROJECT_DIRECTORY_VARIABLE = "CLAUDE_PROJECT_DIR"

    AFTER_EVENTS = ("PostToolUse", "PostToolUseFailure")
    EVENT_KINDS: Mapping[str, EventKind] = {
        "Stop": "stop",
        "SubagentStop": "stop",
        "SessionStart": "start",
        "SubagentStart": "start",
        "UserPromptSubmit": "prompt",
        "ConfigChange": "config",
    }
    HOOKS: Mapping[str, str] = {
        "PreToolUse": f"^(Edit|Write|MultiEdit|NotebookEdit|{COMMAND_TOOLS}|{DIALOG_TOOLS})$",
        "PostToolUse": f"^({COMMAND_TOOLS}|{DIALOG_TOOLS})$",
        "PostToolUseFailure": f"^({COMMAND_TOOLS})$",
        **dict.fromkeys(EVENT_KINDS, ""),
    }
    # Versions before 2.1.332 open a dialog about this name, so it is not committed for a team.
    LOCAL_EVENTS = (INLINE_EVENT,)
    ESSENTIAL_EVENTS = ("PreToolUse", *AFTER_EVENTS, "Stop", "ConfigChange")
    EDIT_TOOLS = ("Write", "Edit", "MultiEdit", "NotebookEdit")
    SHELL_TOOLS = ("Bash", "Monitor")

    def recognizes_payload(self, payload: Json) -> bool:
        if "timestamp" in payload or "cursor_version" in payload:
            return "permission_mode" in payload
        if str(payload.get("hook_event_name"))[:1].islower():  # as other clients spell events
            return False
        tool = payload.get("tool_name", "")
        return not tool.islower() or tool.startswith("mcp__")

    def parse_event(self, payload: Json) -> Event | None:
        if payload.get("tool_name") in (QUESTION_TOOL, PLAN_TOOL):
            dialog = _parse_dialog_event(Event("question", payload))
            if dialog and dialog.tool == PLAN_TOOL:
                dialog.answering_hook = self._find_plan_hook(self.get_workspace(dialog))
            return dialog
        is_inline = payload.get("hook_event_name") == INLINE_EVENT
        if is_inline:
            payload = {**payload, "hook_event_name": self.BEFORE_EVENT}
        event = super().parse_event(payload)
        if event is None:
            return None
        if is_inline:
            event.name, event.is_inline = INLINE_EVENT, True
        elif event.kind in ("shell", "tool"):
            event.transcript_path = _get_transcript_path(event)
        elif event.kind == "edit":
            old, new = (
                event.input.get("old_string"),
                event.input.get("new_string", event.input.get("content")),
            )
            if isinstance(new, str):
                event.edit = old if isinstance(old, str) else None, new
        elif event.kind == "config":
            event.paths = [payload.get("file_path", "")]
        elif event.kind == "after":
            # Claude Code moves a command to the background when it times out.
            timed_out = "backgroundTaskId" in (payload.get("tool_response") or ())
            is_background = event.tool == "Monitor" or bool(event.input.get("run_in_background"))
            event.runs_in_background = timed_out or is_background
        event.is_attended = _is_attended(event)
        if event.is_attended and self._has_dialog_hooks():
            event.question_tool = QUESTION_TOOL
        return event

    def _has_dialog_hooks(self) -> bool:
        """Return whether a registration matches the dialog tools. The kit's does not."""
        # The launcher runs in the project root.
        return any(DIALOG_TOOLS.encode() in (read_file(name) or b"") for name in self.SETTINGS)

    def list_edited_paths(self, event: Event) -> list[str]:
        return [event.input.get("notebook_path") or event.input["file_path"]]

    def may_write(self, tool: str) -> bool:
        return tool == "PowerShell" or super().may_write(tool)

    def format_reply(self, event: Event, answer: Answer) -> Reply:
        if event.kind == "stop" and answer.kind == "deny":
            # Without the JSON it shows our whole command before the reason.
            return 2, dump_json({"decision": "block", "reason": answer.text}), answer.text
        if event.is_inline and answer.kind == "report":  # this event takes no context
            answer = Answer("notice", answer.lines)
        if event.name != self.BEFORE_EVENT:
            return super().format_reply(event, answer)
        if answer.kind == "question":
            updated_input = {"questions": _build_questions(answer.lines)}
            return (
                0,
                format_permission(event, "ask", "contract approval", updatedInput=updated_input),
                "",
            )
        if answer.kind == "ask" and event.kind == "plan":
            # The dialog shows our reason only if an input comes with it.
            return 0, format_permission(event, "ask", answer.text, updatedInput={}), ""
        if answer.kind == "ask" and self._ignores_ask(event):
            answer = Answer("deny", [answer.text, CANNOT_ASK])
        if answer.kind == "ask":
            return 0, format_permission(event, "ask", answer.text), ""
        if answer.kind == "deny" and event.tool == "Bash" and event.is_attended:
            # The screen has at most the first line of a command's reason, and none for a group of
            # denied commands. So the text goes in a notice, and that first line does not repeat it.
            reason = f"{COMMAND_DENIED}\n{answer.text}"
            return 2, format_permission(event, "deny", reason, answer.text), answer.text
        if answer.kind == "deny":
            return 2, format_permission(event, "deny", answer.text), answer.text
        return super().format_reply(event, answer)

    def _ignores_ask(self, event: Event) -> bool:
        """In `bypassPermissions` mode, Claude Code ignores an ask about its own settings."""
        if event.payload.get("permission_mode") != "bypassPermissions":
            return False
        paths = [os.path.join(event.cwd, path).rstrip("/") for path in event.paths]
        paths += [os.path.realpath(path) for path in paths]
        return any(os.path.basename(path).lower() in self.USER_SETTINGS for path in paths)

    def build_command(self) -> str:
        # Cursor runs this too, and treats empty output as a refusal.
        no_answer = '[ -z "$CURSOR_VERSION" ] || echo {}'
        return f'cd "${{{self.PROJECT_DIRECTORY_VARIABLE}:-.}}"; {FIND_LAUNCHER}; {no_answer}'

    def build_handler(self, is_local: bool) -> Json:
        """Claude Code runs identical commands once. Compatible clients need LOCAL_MARK for that."""
        if is_local:
            return {**super().build_handler(is_local), "env": {LOCAL_MARK: "1"}}
        return super().build_handler(is_local)

    def find_disabling_setting(self, settings: Json) -> str:
        if settings.get("disableAllHooks") is True:
            return "disableAllHooks"
        return ""

    def find_type_error(self, settings: Json) -> str:
        for expected_types, type_name, keys in SETTING_TYPES:
            for key in keys.split():
                *outer, name = key.split(".")
                parent = get_nested(settings, *outer)
                if (
                    isinstance(parent, dict)
                    and name in parent
                    and type(parent[name]) not in expected_types
                ):
                    return f"{key} is not {type_name}"
        return ""

    def iter_diagnostics(
        self, repository: Repository, project_root: str, read: ReadSettings
    ) -> Iterator[Diagnostic]:

        managed = {path: read(path) for path in self._iter_managed_files()}
        keys = ["disableAllHooks"]
        if not any(
            find_registrations(settings, self.BEFORE_EVENT) for settings in managed.values()
        ):
            keys.append(MANAGED_ONLY)
        for key in keys:
            paths = [path for path, settings in managed.items() if key in settings]
            if paths and managed[paths[-1]][key] is True:  # the last file wins
                message = f"{key} in {paths[-1]} switches the project's hooks off."
                yield Diagnostic.create("error", message, "Ask your administrator to lift that.")
        for path in [
            *(f"{project_root}/{name}" for name in self.SETTINGS),
            *self.list_user_settings(),
        ]:
            if read(path).get(MANAGED_ONLY) is True:
                message = f"{MANAGED_ONLY} in {path} has an effect only in managed settings."
                yield Diagnostic.create("warning", message, "There it would switch the gate off.")
        if path := self._find_plan_hook(project_root):
            message = f"A PermissionRequest hook in {path} can accept a plan in your place."
            effect = "So accepting a plan approves nothing, and the gate's own question follows."
            yield Diagnostic.create("warning", message, effect)

    def _find_plan_hook(self, workspace: str) -> str:
        paths = [*self.list_user_settings(), *(f"{workspace}/{name}" for name in self.SETTINGS)]
        if repository := Repository.discover(workspace):
            paths.append(get_local_settings_path(repository))
        paths += self._iter_managed_files()
        return find_answering_hook(PLAN_TOOL, paths, self.get_user_directory())

    def _iter_managed_files(self) -> Iterator[str]:

        for directory in filter(None, [*MANAGED_DIRECTORIES, os.environ.get(MANAGED_VARIABLE)]):
            yield f"{directory}/managed-settings.json"
            yield from sorted(glob.glob(f"{glob.escape(directory)}/managed-settings.d/*.json"))
        yield f"{self.get_user_directory()}/remote-settings.json"  # the organisation's, cached


def _get_transcript_path(event: Event) -> str:
    path: str = event.payload.get("transcript_path") or ""
    if path and event.agent:
        return f"{path.removesuffix('.jsonl')}/subagents/agent-{event.agent}.jsonl"
    return path


def _is_attended(event: Event) -> bool:
    # A script in the agent's shell inherits the first variable. The second ends in `_harness` in
    # a hook, and in `_agent` in that shell.
    return (
        os.environ.get("CLAUDE_CODE_SESSION_ATTENDED") == "1"
        and not os.environ.get("AI_AGENT", "").endswith("_agent")
        and "agent_id" not in event.payload
        and event.name != "SubagentStart"
    )


def _parse_dialog_event(event: Event) -> Event | None:
    response = event.payload.get("tool_response")
    if not isinstance(response, dict):
        response = {}
    event.via = "claude"
    event.is_attended = _is_attended(event) and not response.get("isAgent")
    if event.is_attended:
        event.question_tool = QUESTION_TOOL
    step = event.name, event.tool
    if step == ("PreToolUse", QUESTION_TOOL):
        event.dialog_texts = [item["question"] for item in event.input["questions"]]
    elif step == ("PostToolUse", QUESTION_TOOL):
        event.kind = "answer"
        event.dialog_texts = [item["question"] for item in response.get("questions", [])]
        answers = {} if "afkTimeoutMs" in response else response.get("answers", {})
        event.choices = [str(answers.get(text, "")) for text in event.dialog_texts]
        options = (o for item in response.get("questions", []) for o in item.get("options", []))
        event.option_texts = [f"{o.get('label')} {o.get('description')}" for o in options]
    elif step == ("PreToolUse", PLAN_TOOL):
        event.kind = "plan"
        event.dialog_texts = [event.input.get("plan") or ""]
    elif step == ("PostToolUse", PLAN_TOOL):
        event.kind = "accepted"
        event.dialog_texts = [response.get("plan") or ""]
        matches_input = event.input.get("plan") == event.dialog_texts[0]
        event.was_edited = response.get("planWasEdited") is True and matches_input
    else:
        return None
    return event


def _build_questions(parts: list[str]) -> list[Json]:
    questions = []
    for number, text in enumerate(parts, 1):
        header, label, effect = f"Part {number}", NEXT_PART, "I have read this part"
        if number == len(parts):
            header, label, effect = "Contract", APPROVE, "Record your approval"
        options = [
            {"label": NOT_NOW, "description": "Nothing changes"},
            {"label": label, "description": effect},
        ]
        questions.append(
            {"question": text, "header": header, "multiSelect": False, "options": options}
        )
    return questions


CLIENT = Claude()
