"""How each client's payloads are parsed and answered."""

import json
import random

import pytest

from gate import clients
from tests.exhaustive import sample_cases
from tests.support.dialogs import ATTENDED
from tests.support.repository import BILLING, DATA, MANIFEST, ORDERS, SCRIPT
from tests.support.terminal import Terminal


def build_patch(*lines):
    return "\n".join(["*** Begin Patch", *lines, "*** End Patch"])


def build_payload(tool, arguments, event="PreToolUse", **more):
    return {"hook_event_name": event, "tool_name": tool, "tool_input": arguments, **more}


def test_codex_patches(approved):
    for lines, status in (
        ([f"*** Update File: {ORDERS}", f" *** Delete File: {BILLING}"], 0),
        ([f"*** Update File: {ORDERS}", "*** Move to: src/a.py"], 2),
        (["*** Add File: a", "+x", f"  *** Delete File: {BILLING}"], 2),
        (["*** Add File: .codex/config.toml"], 2),
    ):
        result = approved.hook(
            build_payload("apply_patch", {"command": build_patch(*lines)}), "codex"
        )
        assert result.status == status


@pytest.mark.parametrize(
    "path", [BILLING, "@" + BILLING, "%73rc/a.py", "tax.py", ".gemini/settings.json"]
)
def test_gemini_paths_are_read_as_gemini_will(repository, path):
    result = repository.hook(
        build_payload("replace", {"file_path": path, "old_string": "a"}, "BeforeTool"), "gemini"
    )
    assert result.json["decision"] == "deny"


def test_claude_code_is_denied_where_it_would_ignore_an_ask(repository):
    def verdict(path, mode):
        arguments = {"file_path": str(repository.root / path)}
        return repository.hook(build_payload("Write", arguments, permission_mode=mode)).verdict

    (repository.root / "door").symlink_to(".claude/settings.json")
    for path in (".claude/settings.json", ".claude/settings.local.json/", "door"):
        assert [verdict(path, mode) for mode in ("default", "bypassPermissions")] == [
            "ask",
            "block",
        ]
    repository.write(MANIFEST, (DATA / "kit.manifest.yaml").read_text())
    assert verdict(MANIFEST, "bypassPermissions") == "ask"


@pytest.mark.parametrize(
    ("tool", "arguments"), [("PowerShell", {"command": "rm -r src"}), ("Monitor", {"ws": {}})]
)
def test_command_that_cannot_be_read_is_checked_afterwards(repository, tool, arguments):
    assert repository.hook(build_payload(tool, arguments)).text == ""
    repository.write(BILLING, "")
    assert BILLING in repository.hook(build_payload(tool, arguments, "PostToolUse")).err


TIME = {"timestamp": "2027-01-04T08:34:32.187Z"}


COPILOT = {"COPILOT_CLI": "1"}


def get_deny_reason(result):
    specific = result.json["hookSpecificOutput"]
    assert specific["permissionDecision"] == "deny"
    return specific["permissionDecisionReason"]


@pytest.mark.parametrize("registered", ["claude", "copilot"])
def test_copilot_is_refused_with_status_0_by_either_registration(approved, registered):
    def send(tool, arguments):
        return approved.hook(build_payload(tool, arguments, **TIME), registered, COPILOT)

    for tool, arguments in (
        ("Write", {"path": BILLING}),
        ("Edit", build_patch(f"*** Add File: {BILLING}")),
        ("Edit", {"input": build_patch(f"*** Add File: {BILLING}")}),
        ("Bash", {"command": f"rm {BILLING}"}),
    ):
        result = send(tool, arguments)
        assert result.status == 0 and "Blocked" in get_deny_reason(result)
    assert "under C-001-orders" in send("Edit", {"path": ORDERS}).out
    assert send("Edit", {"path": ORDERS}).text == send("Read", {"path": BILLING}).text == ""


@pytest.mark.parametrize(("tool", "arguments"), [("Bash", {"command": "make"}), ("fs-write", {})])
def test_copilot_gets_the_report_and_a_blocked_stop(repository, tool, arguments):
    repository.hook(build_payload(tool, arguments, **TIME), "copilot", COPILOT)
    repository.write(BILLING, "")
    after = repository.hook(
        build_payload(tool, arguments, "PostToolUse", **TIME), "copilot", COPILOT
    )
    assert BILLING in after.json["additionalContext"]
    get_stop_status = repository.hook({"hook_event_name": "Stop", **TIME}, "copilot", COPILOT)
    assert (get_stop_status.status, get_stop_status.json["decision"]) == (
        0,
        "block",
    ) and BILLING in get_stop_status.json["reason"]


def test_copilot_subagent_gets_context_and_a_notice_is_progress(repository):
    prompt = {"hook_event_name": "UserPromptSubmit", "agent_id": "a", **TIME}
    assert "contract gate" in repository.hook(prompt, env=COPILOT).json["additionalContext"]
    repository.write(MANIFEST, "a: [")
    notice = repository.hook(prompt, env=COPILOT).json
    assert notice["type"] == "progress" and "OFF" in notice["message"]


@pytest.mark.parametrize(
    "client",
    sample_cases(clients.list_installable_clients(), step=5),
    ids=clients.INSTALLABLE_CLIENTS,
)
def test_no_agent_may_edit_any_clients_registration(repository, client):
    repository.run("allow", "**", "-m", "everything")
    for path in (SCRIPT, *(other.SETTINGS[0] for other in clients.list_installable_clients())):
        result = repository.hook(
            {**client.build_probe(path), "hook_event_name": client.BEFORE_EVENT}, client.NAME
        )
        assert f"{path} is one of the gate's own files" in result.text


SCRIPT_WRITE = f"python3 -c \"open('{BILLING}', 'w')\""


@pytest.mark.parametrize("registered", sample_cases(["claude", "copilot"], step=2))
def test_vs_codes_tools(approved, registered):
    def send(tool, arguments, event="PreToolUse"):
        return approved.hook(
            build_payload(tool, arguments, event, tool_use_id="t", **TIME), registered
        )

    locked, free = ({"filePath": str(approved.root / path)} for path in (BILLING, ORDERS))
    for tool, arguments in (
        ("create_file", locked),
        ("replace_string_in_file", locked),
        ("insert_edit_into_file", locked),
        ("edit_notebook_file", {"filePath": (approved.root / BILLING).as_uri()}),
        ("multi_replace_string_in_file", {"replacements": [free, locked]}),
        ("apply_patch", {"input": build_patch(f"*** Update File: {locked['filePath']}")}),
        ("run_in_terminal", {"command": f"rm {BILLING}"}),
    ):
        result = send(tool, arguments)
        assert result.status == 2 and f"Blocked: {BILLING}" in result.err
    assert send("create_file", {"filePath": ".claude/settings.json"}).verdict == "ask"
    assert "under C-001-orders" in send("create_file", free).out
    for result in (
        send("create_file", free),
        send("read_file", locked),
        send("create_file", locked, "PostToolUse"),
        send("run_in_terminal", {"command": SCRIPT_WRITE}),
    ):
        assert (result.status, result.text) == (0, "")
    approved.sh(SCRIPT_WRITE)
    after = send("run_in_terminal", {"command": SCRIPT_WRITE}, "PostToolUse")
    assert BILLING in after.json["hookSpecificOutput"]["additionalContext"]


@pytest.mark.parametrize("event", ["preToolUse", "PreToolUse", "stop"])
def test_cursor_always_gets_json_and_no_refusal(repository, event):
    payload = build_payload(
        "Write", {"file_path": str(repository.root / ORDERS)}, event, cursor_version="3", cwd=""
    )
    result = repository.hook(b"\xef\xbb\xbf" + json.dumps(payload).encode())
    assert (result.status, result.json) == (0, {})


def test_cursor_is_known_by_its_marker_but_claude_code_within_it_is_still_gated(repository):
    env = {"CURSOR_AGENT": "1"}
    result = repository.hook(
        build_payload("Shell", {"command": "ls"}, "preToolUse", cwd=""), env=env
    )
    assert (result.status, result.json, repository.edit(ORDERS, env=env).verdict) == (
        0,
        {},
        "block",
    )


def test_opencodes_tools(approved):
    def send(tool, arguments, event="tool.execute.before"):
        return approved.hook(build_payload(tool, arguments, event), "opencode")

    for tool, arguments in (
        ("edit", {"filePath": BILLING}),
        ("apply_patch", {"patchText": build_patch(f"*** Add File: {BILLING}")}),
        ("apply_patch", {"patchText": build_patch(f"*** Update File:{BILLING}")}),
        ("apply_patch", {"patchText": build_patch(f"*** Delete File:  {BILLING}")}),
        ("bash", {"command": "rm tax.py", "workdir": "src/billing"}),
    ):
        assert "Blocked" in send(tool, arguments).json["refusal"]
    assert "under C-001-orders" in send("write", {"filePath": ORDERS}).json["context"]
    assert send("write", {"filePath": ORDERS}).text == send("files_put", {}).text == ""
    approved.write(BILLING, "")
    assert BILLING in send("files_put", {}, "tool.execute.after").json["context"]


@pytest.mark.parametrize(
    "name",
    sample_cases(["OPENCODE", "AGENT", "QWEN_CODE", "CURSOR_AGENT", "COPILOT_AGENT"], step=3),
)
def test_every_clients_agent_is_refused_human_only_commands(drafted, name):
    for command in (["approve", "orders"], ["allow", BILLING, "-m", "why"]):
        assert f"{name} is set" in drafted.run(*command, status=1, env={name: "1"}).err
    assert drafted.state() == "draft"


@pytest.mark.parametrize(
    "env", [{"COPILOT_AGENT": "1"}, {"AI_AGENT": "github_copilot_vscode_agent"}]
)
def test_vs_code_agent_is_refused_on_a_terminal_too(drafted, env):
    terminal = Terminal(drafted, "approve", "orders", env=env)
    terminal.wait_for("is set")
    assert terminal.finish() == 1 and drafted.state() == "draft"


def test_marker_variable_with_another_value_is_ignored(drafted):
    drafted.run("approve", "orders", env={"AGENT": "build-7"})


WRONG_VALUES = [None, True, -1, 1.5, "", "é\0\ud800", [], [None], {}, {"a": []}]


@pytest.mark.parametrize(
    "client",
    sample_cases(clients.list_installable_clients(), step=5),
    ids=clients.INSTALLABLE_CLIENTS,
)
def test_malformed_payload_never_blocks_an_allowed_call(repository, client):
    rng = random.Random(11)
    calls = [
        client.build_probe("README.md"),
        build_payload(client.SHELL_TOOLS[0], {"command": "ls"}),
    ]
    for _ in range(40):
        payload = json.loads(json.dumps(rng.choice(calls)))
        payload["hook_event_name"] = rng.choice([*client.HOOKS, *[client.BEFORE_EVENT] * 5])
        fields = rng.choice([payload, payload["tool_input"]])
        key = rng.choice([*fields, "cwd", "session_id", "tool_use_id", "file_path"])
        fields[key] = rng.choice(WRONG_VALUES)
        result = repository.hook(payload, client.NAME)
        assert result.status == 0 and "Blocked" not in result.text, (payload, result.text)


def test_claude_shows_a_denied_command_in_a_notice(repository):
    payload = build_payload("Bash", {"command": f"rm {ORDERS}"})
    result = repository.hook(payload, env=ATTENDED)
    heading, _, text = get_deny_reason(result).partition("\n")
    assert result.json["systemMessage"] == text == result.err.strip()
    assert ORDERS in text and ORDERS not in heading
    assert "systemMessage" not in repository.hook(payload).json
    assert "systemMessage" not in repository.edit(ORDERS, env=ATTENDED).json
