"""OpenCode. It has no hooks, so a plugin forwards each event to the launcher."""

import os
lazy import re
lazy import subprocess
lazy from collections.abc import Iterator, Mapping

from gate.clients import LAUNCHER_MARK, Answer, Client, Event
from gate.core.fast_imports import dump_json
from gate.git.files import read_file
lazy from gate.clients import EventKind, Json, ReadSettings, Reply
lazy from gate.clients.patch import list_patched_paths
lazy from gate.core.errors import Diagnostic
lazy from gate.git.repository import Repository

# Any other tool may write, since MCP tools have no distinguishing prefix.
READ_ONLY_TOOLS = (
    *("read", "grep", "glob", "list", "lsp", "skill", "task", "question", "invalid"),
    *("todowrite", "todoread", "webfetch", "websearch", "codesearch", "subagent"),
)
PATCH_TOOLS = ("apply_patch", "patch")
MIN_VERSION = (1, 18, 29)  # the first that loads an object as the default export
VERSION_TIMEOUT_SECONDS = 30

# As Prettier would write it.
PLUGIN = """\
// @MARK@. Written by `contracts install opencode`.
// It forwards each event to the contract gate's launcher, and applies the answer.
import { execFile } from "node:child_process";
import { fileURLToPath } from "node:url";

const COMMAND =
  '@COMMAND@';
const READERS =
  /^(@READERS@)$/;
const PROJECT = fileURLToPath(new URL("../..", import.meta.url));

function launch(payload) {
  return new Promise((resolve) => {
    const done = (_error, stdout) => resolve(stdout);
    const child = execFile("/bin/sh", ["-c", COMMAND], { cwd: PROJECT }, done);
    child.stdin.on("error", () => {});
    child.stdin.end(JSON.stringify(payload));
  });
}

// The part that both versions share. `notify` shows a message to the user.
function createGate(directory, notify) {
  const started = new Set();
  const blocked = new Set();
  const pending = new Map(); // context for the model, added when its call ends

  async function sendEvent(name, session, fields) {
    const head = { hook_event_name: name, session_id: session, cwd: directory };
    const answer = JSON.parse((await launch({ ...head, ...fields })) || "{}");
    if (answer.systemMessage) await notify(session, answer).catch(() => {});
    return answer;
  }

  async function sendToolEvent(name, { tool, sessionID }, id, input) {
    if (READERS.test(tool)) return {};
    const call = { tool_name: tool, tool_input: input, tool_use_id: id };
    return sendEvent(`tool.execute.${name}`, sessionID, call);
  }

  return {
    async checkCall(call, id, input) {
      const answer = await sendToolEvent("before", call, id, input);
      if (answer.refusal) throw new Error(answer.refusal);
      if (answer.context) pending.set(id, answer.context);
    },
    async checkResult(call, id, input) {
      const answer = await sendToolEvent("after", call, id, input);
      const texts = [pending.get(id), answer.context].filter(Boolean);
      pending.delete(id);
      return texts.join("\\n\\n");
    },
    async getContext(session) {
      const name = started.has(session) ? "chat.message" : "session.created";
      started.add(session);
      return (await sendEvent(name, session)).context;
    },
    async checkStop(session) {
      const fields = { stop_hook_active: blocked.delete(session) };
      const { refusal } = await sendEvent("session.idle", session, fields);
      if (refusal) blocked.add(session);
      return refusal;
    },
  };
}

// OpenCode 1
async function server({ client, directory }) {
  const gate = createGate(directory, async (_session, answer) => {
    const body = { message: answer.systemMessage, variant: "warning" };
    client.tui.showToast({ body }).catch(() => {});
  });
  return {
    "tool.execute.before": (call, { args }) =>
      gate.checkCall(call, call.callID, args),
    "tool.execute.after": async (call, output) => {
      const text = await gate.checkResult(call, call.callID, call.args);
      if (!text) return;
      if (output.content) output.content.push({ type: "text", text });
      else output.output += `\\n\\n${text}`;
    },
    "chat.message": async ({ sessionID }, { message, parts }) => {
      const text = await gate.getContext(sessionID);
      if (!text) return;
      const id = message.id.replace(/^msg/, "prt");
      const ids = { id, sessionID, messageID: message.id };
      parts.push({ ...ids, type: "text", text, synthetic: true });
    },
    event: async ({ event }) => {
      if (event.type !== "session.idle") return;
      const id = event.properties.sessionID;
      const text = await gate.checkStop(id);
      if (!text) return;
      const body = { parts: [{ type: "text", text }] };
      await client.session.promptAsync({ path: { id }, body });
    },
  };
}

// OpenCode 2
async function setup({ location, session, tool }) {
  const contexts = new Map(); // by session
  const addMessage = (sessionID, text, resume) =>
    session.synthetic({ sessionID, text, description: text, resume });
  const gate = createGate(location.directory, async (id, answer) => {
    // A report is already in the tool's result.
    if (!answer.context) await addMessage(id, answer.systemMessage, false);
  });
  await tool.hook("execute.before", (call) =>
    gate.checkCall(call, call.id, call.input),
  );
  await tool.hook("execute.after", async (call) => {
    const text = await gate.checkResult(call, call.id, call.input);
    if (!text) return;
    if (call.status === "error") await addMessage(call.sessionID, text, false);
    else if (Array.isArray(call.result.content))
      call.result.content = [...call.result.content, { type: "text", text }];
    else call.result.content = `${call.result.content ?? ""}\\n\\n${text}`;
  });
  await session.hook("prompt", async ({ sessionID: id }) => {
    const text = await gate.getContext(id);
    if (text) contexts.set(id, [...(contexts.get(id) ?? []), text]);
  });
  await session.hook("context", ({ sessionID, system }) => {
    for (const text of contexts.get(sessionID) ?? [])
      system.push({ type: "text", text });
  });
  await session.hook("experimental.idle", async ({ sessionID }) => {
    const text = await gate.checkStop(sessionID);
    if (text) await addMessage(sessionID, text, true);
  });
}

export default { id: "contract-gate", server, setup };
"""


class OpenCode(Client):
    NAME = "opencode"
    TITLE = "OpenCode"
    MARKERS = ("OPENCODE", "AGENT=1")
    INDICATOR_PATHS = (".opencode", "opencode.json", "opencode.jsonc")
    SETTINGS = (".opencode/plugins/contract-gate.js",)

    BEFORE_EVENT = "tool.execute.before"
    AFTER_EVENTS = ("tool.execute.after",)
    EVENT_KINDS: Mapping[str, EventKind] = {
        "session.idle": "stop",
        "session.created": "start",
        "chat.message": "prompt",
    }
    HOOKS = dict.fromkeys([BEFORE_EVENT, *AFTER_EVENTS, *EVENT_KINDS], "")
    EDIT_TOOLS = ("write", "edit", "multiedit", *PATCH_TOOLS)
    SHELL_TOOLS = ("bash", "shell")
    DENY_STATUS = 0

    def parse_event(self, payload: Json) -> Event | None:
        event = super().parse_event(payload)
        if event and event.command:
            event.cwd = os.path.join(event.cwd, event.input.get("workdir") or "")
            event.runs_in_background = bool(event.input.get("background"))
        if event and event.kind in ("shell", "tool"):
            event.may_lack_after_event = True  # if the tool throws
        return event

    def list_edited_paths(self, event: Event) -> list[str]:
        if event.tool in PATCH_TOOLS:
            return list_patched_paths(event.input["patchText"])
        # Version 1 reads `filePath` and version 2 `path`, but the model may send both.
        paths = [event.input[key] for key in ("filePath", "path") if key in event.input]
        if not paths:
            raise KeyError("path")
        return paths

    def may_write(self, tool: str) -> bool:
        return tool not in self.EDIT_TOOLS and tool not in READ_ONLY_TOOLS

    def format_reply(self, event: Event, answer: Answer) -> Reply:
        if answer.kind in ("deny", "ask"):
            return 0, dump_json({"refusal": answer.text}), answer.text
        return super().format_reply(event, answer)

    def format_context(self, event: Event, text: str) -> Json:
        return {"context": text}

    def build_settings_file(self, prefix: str) -> str:
        text = PLUGIN.replace("@MARK@", LAUNCHER_MARK).replace(
            "@READERS@", "|".join(READ_ONLY_TOOLS)
        )
        return text.replace("@COMMAND@", self.build_command())

    def build_probe(self, path: str) -> Json:
        return {"tool_name": "write", "tool_input": {"filePath": path}}

    def iter_diagnostics(
        self, repository: Repository, project_root: str, read: ReadSettings
    ) -> Iterator[Diagnostic]:
        """OpenCode skips a plugin whose exports are not in the form that its version expects."""
        name, version = self.SETTINGS[0], _read_installed_version()
        if b"export default" not in (read_file(f"{project_root}/{name}") or b""):
            yield Diagnostic.create(
                "error" if version and version >= (2,) else "warning",
                f"OpenCode 2 does not load {name}, which is outdated.",
                "Run `contracts install opencode`.",
            )
        elif version and version < MIN_VERSION:
            installed, required = (".".join(map(str, v)) for v in (version, MIN_VERSION))
            message = f"OpenCode {installed} does not load {name}."
            yield Diagnostic.create("error", message, f"Upgrade OpenCode to {required} or later.")


def _read_installed_version() -> tuple[int, ...]:
    """Return the version of `opencode` on PATH, or () if it is missing or prints none."""
    try:
        output = subprocess.check_output(
            ["opencode", "--version"],
            stdin=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            timeout=VERSION_TIMEOUT_SECONDS,
        )
    except OSError, subprocess.SubprocessError:
        return ()
    match = re.search(rb"(\d+)\.(\d+)\.(\d+)", output)
    return tuple(map(int, match.groups())) if match else ()


CLIENT = OpenCode()
