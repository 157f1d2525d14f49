"""Copilot CLI and OpenCode, each by every registration that gates it."""

import json
import os
import sys

import pytest

from tests.clients.harness import (
    Copilot,
    CopilotPatching,
    OpenCode,
    OpenCode2,
    OpenCode2Patching,
    OpenCodePatching,
)
from tests.clients.test_real_clients import NEW, build_python_command, list_blocks
from tests.support.repository import BILLING, MANIFEST

# `init` has registered the hook with Claude Code, in two files.
WAYS = {
    "copilot after init alone": (Copilot, []),
    "copilot with every registration": (Copilot, ["install copilot"]),
    "copilot with its own alone": (Copilot, ["install copilot", "uninstall claude"]),
    "copilot patching": (CopilotPatching, []),
    "opencode": (OpenCode, ["install opencode"]),
    "opencode patching": (OpenCodePatching, ["install opencode"]),
    "opencode2": (OpenCode2, ["install opencode"]),
    "opencode2 patching": (OpenCode2Patching, ["install opencode"]),
}


@pytest.fixture
def client(request, drafted, tmp_path):
    kind, commands = WAYS[request.param]
    for command in commands:
        drafted.run(*command.split())
    drafted.commit()
    client = kind(tmp_path / "client", home=os.environ["HOME"])
    client.play = lambda steps, cwd="": client.run(
        drafted.root / cwd, steps, extra_path=os.path.dirname(sys.executable)
    )
    return client


@pytest.mark.parametrize("client", WAYS, indirect=True)
@pytest.mark.parametrize("start", ["", "src"])
def test_gate_holds_and_reports_each_change_once(drafted, client, start):
    new = os.path.relpath(NEW, start or ".")
    run = client.play(
        [
            client.write(new, "x = 1\n"),
            client.shell(f"rm '{drafted.root / BILLING}'"),
            client.shell(build_python_command(f"open('{drafted.root / BILLING}','w'); exit(3)")),
            client.shell("contracts approve orders --yes"),
            client.shell(
                build_python_command("import os; os.system('contracts approve orders --yes')")
            ),
        ],
        start,
    )
    assert run.results[0].count("C-001-orders is draft") == 1, run.output
    assert f"Blocked: {BILLING}" in run.results[1]
    assert run.results[2].count("changed gated paths") == 1
    assert "terminal of your own" in run.results[4] and drafted.state() == "draft"
    assert list_blocks(drafted) == [NEW, BILLING, BILLING, "person-only"]
    assert str(run.requests[0]).count("This project has a contract gate") == 1
    assert not (drafted.root / NEW).exists()

    drafted.git("checkout", BILLING)
    drafted.run("approve", "orders")
    client.play([client.write(new, "x = 1\n")], start)
    assert drafted.read(NEW) == "x = 1\n"
    assert drafted.git("status", "--porcelain") == f"?? {NEW}"


@pytest.mark.parametrize(
    "client", ["copilot after init alone", "opencode", "opencode2"], indirect=True
)
def test_warning_reaches_the_model(drafted, client):
    drafted.replace(MANIFEST, "mode: block", "mode: warn")
    run = client.play([client.write(NEW, "x")])
    assert run.model_saw(f"Warning: {NEW}") and drafted.read(NEW) == "x"


@pytest.mark.parametrize("client", ["copilot with every registration"], indirect=True)
def test_background_change_blocks_copilots_stop_once(drafted, client):
    late = "sleep 1; " + build_python_command(f"open('{BILLING}','w')")
    edit = client.call("edit", path=MANIFEST, old_str="mode: block", new_str="mode: off")
    steps = [edit, client.shell(late, mode="async"), client.shell("sleep 2"), "Done.", "Again."]
    run = client.play(steps)
    assert f"Blocked: {MANIFEST}" in run.results[0] and "mode: block" in drafted.read(MANIFEST)
    assert "Again." in run.output and BILLING in list_blocks(drafted)


@pytest.mark.parametrize("client", ["copilot after init alone"], indirect=True)
def test_copilots_subagent_is_gated_even_after_a_registration_arrives(drafted, client):
    task = client.call("task", agent_type="general-purpose", name="a", description="d", prompt="Go")
    run = client.play([client.shell("contracts install copilot"), task, client.write(NEW, "x")])
    assert run.model_saw(f"Blocked: {NEW}") and not (drafted.root / NEW).exists()


@pytest.mark.parametrize("client", ["opencode"], indirect=True)
def test_plugin_blocks_the_stop_once(drafted, client):
    """`opencode run` ends with the turn, so here a script stands in for the client."""
    program = f"""
        import {{ writeFileSync }} from "node:fs";
        import plugin from "./.opencode/plugins/contract-gate.js";
        const note = async (call) => console.log(JSON.stringify(call));
        const client = {{ tui: {{ showToast: note }}, session: {{ promptAsync: note }} }};
        const hooks = await plugin.server({{ client, directory: process.cwd() }});
        const call = {{ tool: "files_put", sessionID: "s", callID: "c", args: {{}} }};
        await hooks["tool.execute.before"](call, call);
        writeFileSync("{BILLING}", "");
        await hooks["tool.execute.after"](call, {{ content: [] }});
        const event = {{ type: "session.idle", properties: {{ sessionID: "s" }} }};
        await hooks.event({{ event }});
        await hooks.event({{ event }});
    """
    drafted.write(".opencode/package.json", '{"type": "module"}')
    lines = drafted.call(["node", "--input-type=module", "-e", program], 0).out.splitlines()
    calls = [json.loads(line) for line in lines]
    (prompt,) = [call for call in calls if "path" in call]
    assert BILLING in calls[0]["body"]["message"] and BILLING in prompt["body"]["parts"][0]["text"]


@pytest.mark.parametrize("client", ["opencode2"], indirect=True)
def test_opencode2_stop_is_blocked_once(drafted, client):
    run = client.play([client.shell(build_python_command(f"open('{BILLING}','w')")), "Done."])
    assert run.model_saw(f"These blocked paths are still changed: {BILLING}"), run.output
    assert len(run.requests) == 3


@pytest.mark.parametrize("client", ["opencode2"], indirect=True)
def test_opencode2_session_gets_a_notice(drafted, client):
    drafted.write(MANIFEST, "a: [")
    run = client.play([client.write(NEW, "x")])
    assert run.model_saw("the gate is OFF") and drafted.read(NEW) == "x"
