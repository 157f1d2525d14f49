"""Agent client adapters. Each module defines a `Client` instance named CLIENT.

Every edit loads this module, so it holds `Event`, `Answer` and the base class together.
"""

import os
lazy from collections.abc import Callable, Iterator, Mapping
lazy from typing import Any, Literal

from gate.core.fast_imports import dump_json
lazy from gate.core.errors import Diagnostic
lazy from gate.core.models import Via
lazy from gate.git.repository import Repository

type Json = dict[str, Any]  # a payload or a settings file, in the client's format
type Reply = tuple[int, str, str]  # exit status, stdout, stderr
type ReadSettings = Callable[[str], Json]
type EventKind = Literal[
    "edit",  # before a tool that names the files it changes
    "shell",  # before a shell command
    "tool",  # before any other tool that may write
    "after",  # after either of those two
    "stop",
    "start",
    "prompt",
    "config",
    "question",  # before the agent asks the user a question
    "answer",
    "plan",  # before the user is shown a plan
    "accepted",
]
type AnswerKind = Literal[
    "deny",
    "ask",
    "report",  # to the agent and the user
    "inform",  # the agent
    "notice",  # to the user
    "question",  # replaces the agent's question
]

DEFAULT_CLIENT = "claude"
INSTALLABLE_CLIENTS = (
    DEFAULT_CLIENT,
    "codex",
    "gemini",
    "copilot",
    "opencode",
)
# Clients that may run the default client's registration, in the order in which they are tried.
COMPATIBLE_CLIENTS = ("copilot", "vscode", "cursor")
UNGATED_CLIENTS = ("qwen",)

LAUNCHER = ".claude/hooks/contract-gate"  # for `python3`; it only starts the script
LAUNCHER_SCRIPT = LAUNCHER + ".sh"
LAUNCHERS = (LAUNCHER_SCRIPT, LAUNCHER)
LAUNCHER_MARK = "contract-gate launcher, version 2"  # in a comment, which formatters leave alone
FALLBACK_SCRIPT = ".git/contracts/fallback.sh"  # for a project below the worktree root
# Searches the working directory and its parents, then the main worktree. It always succeeds, so a
# missing or broken launcher allows the tool call.
FIND_LAUNCHER = (
    f"f={LAUNCHER_SCRIPT}; until [ -f $f -o -e .git -o . -ef .. ]; do cd -P .. || break; done; "
    '[ ! -f $f -a -f .git ] && read -r _ d <.git && cd "${d%/.git/worktrees/*}"; '
    f"for f in $f {FALLBACK_SCRIPT}; do [ ! -f $f ] || command . $f || :; done"
)
LOCAL_MARK = "CONTRACTS_LOCAL_HOOK"  # in the environment of the uncommitted registration
NOT_NOW, NEXT_PART, APPROVE = "Not now", "Next", "Approve"


class Event:
    """One hook invocation, in a client-independent form."""

    def __init__(self, kind: EventKind, payload: Json) -> None:
        self.kind = kind
        self.payload = payload  # only the client's adapter reads this
        self.name: str = payload.get("hook_event_name", "PreToolUse")
        self.tool: str = payload.get("tool_name", "")
        self.input: Json = payload.get("tool_input", {})
        self.cwd: str = payload.get("cwd", "")
        self.session: str = payload.get("session_id", "")
        self.agent: str = payload.get("agent_id", "")  # empty for the main agent
        self.call_id: str = payload.get("tool_use_id", "")
        self.is_repeat = bool(payload.get("stop_hook_active"))
        self.is_cleared = payload.get("source") == "clear"  # this session replaces another
        self.is_resumed = payload.get("source") == "resume"  # the model's context is intact
        self.paths: list[str] = []
        self.edit: tuple[str | None, str] | None = None  # the replaced text or None, and the new
        self.command = ""  # before and after a shell command
        self.runs_in_background = False
        self.may_lack_after_event = False  # the client may not report the command's end
        self.is_inline = False  # a skill runs the command while it loads; no event follows
        self.transcript_path = ""  # the file that records whether the call was interrupted
        self.is_attended = False  # this is the main agent of an interactive session
        self.question_tool = ""  # the tool that asks the user, if it is available
        self.dialog_texts: list[str] = []  # the text of each question, or the plan
        self.choices: list[str] = []  # the label chosen for each question, or ""
        self.option_texts: list[str] = []  # the labels and descriptions of their options
        self.answering_hook = ""  # the file of another tool's hook that may answer this dialog
        self.was_edited = False  # the user edited the plan in the dialog
        self.via: Via | None = None  # the `via` field of a resulting approval record


class Answer:
    def __init__(self, kind: AnswerKind, lines: list[str]) -> None:
        self.kind = kind
        self.lines = lines  # of a question, the text of each part
        self.text = "\n".join(lines)
        self.user_text = ""  # what the user sees of an answer that informs the agent


class Client:
    """The behaviour that most clients share. Subclasses override the differences."""

    NAME = ""
    TITLE = ""
    MARKERS: tuple[str, ...] = ()  # NAME or NAME=VALUE, set in its agent's shell
    TERMINAL_MARKERS: tuple[str, ...] = ()  # set nowhere else, so they count on a terminal too
    INDICATOR_PATHS: tuple[str, ...] = ()  # their presence shows that a project uses it
    GATED_BY = ""  # if not installable, the client whose registration it runs
    RUNS_DEFAULT = False  # the default client's registration is enough to gate it

    SETTINGS: tuple[str, ...] = ()  # project settings files; the first holds the registration
    LOCAL_SETTINGS = ""  # an uncommitted file that also holds the registration
    USER_SETTINGS: tuple[str, ...] = ()  # settings files in `get_user_directory()`
    USER_DIRECTORY_VARIABLE = ""
    PROJECT_DIRECTORY_VARIABLE = ""  # names the directory whose settings it loaded
    READS_AT_WORKTREE_ROOT = False  # it reads settings only at the worktree root
    ALLOWS_COMMENTS = False
    POST_INSTALL_HINT = ""  # what the user must do in the client after `install`

    BEFORE_EVENT = "PreToolUse"
    AFTER_EVENTS: tuple[str, ...] = ("PostToolUse",)
    HOOKS: Mapping[str, str]  # the matcher of each registered event
    LOCAL_EVENTS: tuple[str, ...] = ()  # registered only in LOCAL_SETTINGS, with no matcher
    ESSENTIAL_EVENTS: tuple[str, ...] = ()  # a settings change must not remove these
    EVENT_KINDS: Mapping[str, EventKind]  # by name, the events that have no tool
    EDIT_TOOLS: tuple[str, ...] = ()
    SHELL_TOOLS: tuple[str, ...] = ()
    DENY_STATUS = 2
    EMPTY_REPLY = (0, "", "")

    def recognizes_payload(self, payload: Json) -> bool:
        """Return whether this client sent `payload`, whichever registration ran."""
        return False

    def parse_event(self, payload: Json) -> Event | None:
        """Return None for an event that the gate does not handle."""
        event = Event("edit", payload)
        if event.name in self.EVENT_KINDS:
            event.kind = self.EVENT_KINDS[event.name]
            return event
        if event.name == self.BEFORE_EVENT and event.tool in self.EDIT_TOOLS:
            event.paths = self.list_edited_paths(event)
            return event
        if event.tool in self.SHELL_TOOLS:
            command = event.input.get("command")
            if isinstance(command, str):
                event.command = command
        elif not self.may_write(event.tool):
            return None
        if event.name in self.AFTER_EVENTS:
            event.kind = "after"
        elif event.name != self.BEFORE_EVENT:
            return None
        elif event.command:
            event.kind = "shell"
        else:
            event.kind = "tool"
        return event

    def list_edited_paths(self, event: Event) -> list[str]:
        return [event.input["file_path"]]

    def may_write(self, tool: str) -> bool:
        """Return whether `tool`, which is not an edit or shell tool, may write files."""
        return tool.startswith("mcp_")

    def format_reply(self, event: Event, answer: Answer) -> Reply:
        if answer.kind in ("deny", "ask"):
            return 2, "", answer.text
        body: Json = {}
        if answer.kind != "notice":
            body.update(self.format_context(event, answer.text))
        if answer.kind == "inform":
            if answer.user_text:
                body["systemMessage"] = answer.user_text
            return 0, dump_json(body), ""
        return 0, dump_json({**body, "systemMessage": answer.text}), answer.text

    def format_context(self, event: Event, text: str) -> Json:
        """Return the reply fields that pass `text` to the model."""
        return {"hookSpecificOutput": {"hookEventName": event.name, "additionalContext": text}}

    def get_workspace(self, event: Event) -> str:
        """Return the directory whose settings the client loaded."""
        return os.environ.get(self.PROJECT_DIRECTORY_VARIABLE) or event.cwd

    def get_main_session(self, event: Event) -> str:
        """Return the session id that an agent shares with its subagents."""
        return event.session

    def get_matchers(self, is_local: bool) -> Mapping[str, str]:
        """Return the matcher of each event in the local or the committed registration."""
        return {**self.HOOKS, **dict.fromkeys(self.LOCAL_EVENTS if is_local else (), "")}

    def build_command(self) -> str:
        """Return the POSIX shell command that the client runs."""
        return f"set -- {self.NAME}; {FIND_LAUNCHER}"

    def build_handler(self, is_local: bool) -> Json:
        """Return the handler to register under each event."""
        return {"type": "command", "command": self.build_command()}

    def build_settings_file(self, prefix: str) -> str:
        """Return the text of `SETTINGS[0]` if the gate owns that whole file, else ""."""
        return ""

    def build_probe(self, path: str) -> Json:
        """Return the payload fields of a synthetic edit of `path`."""
        return {"tool_name": self.EDIT_TOOLS[0], "tool_input": {"file_path": path}}

    def find_disabling_setting(self, settings: Json) -> str:
        """Return the key in `settings` that disables hooks, or ""."""
        return ""

    def find_type_error(self, settings: Json) -> str:
        """Return the type error for which the client would skip `settings`, or ""."""
        return ""

    def iter_diagnostics(
        self, repository: Repository, project_root: str, read: ReadSettings
    ) -> Iterator[Diagnostic]:
        """Yield the other local causes that stop the client from running the hooks."""
        return iter(())

    def get_user_directory(self) -> str:
        return os.environ.get(self.USER_DIRECTORY_VARIABLE) or os.path.expanduser(f"~/.{self.NAME}")

    def list_user_settings(self) -> list[str]:
        return [f"{self.get_user_directory()}/{name}" for name in self.USER_SETTINGS]


def load_client(name: str) -> Client:
    client: Client = __import__(f"gate.clients.{name}", fromlist=["CLIENT"]).CLIENT
    return client


def list_installable_clients() -> list[Client]:
    return [load_client(name) for name in INSTALLABLE_CLIENTS]


def list_known_clients() -> list[Client]:
    return [
        load_client(name)
        for name in dict.fromkeys(INSTALLABLE_CLIENTS + COMPATIBLE_CLIENTS + UNGATED_CLIENTS)
    ]


def list_outer_settings(worktree_root: str) -> dict[str, str]:
    """Map settings files at `worktree_root` and in HOME to their project-relative names."""
    names_by_path = {}
    for client in list_installable_clients():
        names_by_path.update(dict.fromkeys(client.list_user_settings(), client.SETTINGS[0]))
        names_by_path.update({f"{worktree_root}/{name}": name for name in client.SETTINGS})
    return names_by_path


def allows_comments(path: str) -> bool:
    """Return whether the client that reads the JSON file `path` allows comments."""
    return any(
        path.endswith(client.SETTINGS) or path.startswith(client.get_user_directory() + "/")
        for client in list_installable_clients()
        if client.ALLOWS_COMMENTS
    )


def get_nested(settings: object, *keys: str) -> Any:
    """Return the value at `keys` in `settings`, or None."""
    for key in keys:
        if not isinstance(settings, dict):
            return None
        settings = settings.get(key)
    return settings


def format_permission(
    event: Event,
    decision: Literal["deny", "ask"],
    reason: str,
    notice: str = "",
    **extra_fields: Any,
) -> str:
    """Format a permission decision in Claude Code's format, which other clients share."""
    body = {"permissionDecision": decision, "permissionDecisionReason": reason, **extra_fields}
    reply: Json = {"hookSpecificOutput": {"hookEventName": event.name, **body}}
    return dump_json({**reply, "systemMessage": notice} if notice else reply)
