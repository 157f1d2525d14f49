"""Calls that end with no event: interrupted commands, and a skill's inline commands."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from tests.support.repository import BILLING, MANIFEST, ORDERS
from tests.support.shell import LOCAL, get_stop_status, send_tool_event

INLINE = "PreSkillShellCommand"
INTERRUPTED = {"toolDenialKind": "user-rejected", "toolCallEnded": "stopped_during_run"}
DECLINED = {"toolDenialKind": "user-rejected", "toolDenialBeforeRun": True}


def start_command(repository, **fields):
    transcript_path = str(repository.root.parent / "session.jsonl")
    send_tool_event(
        repository, "PreToolUse", tool_use_id="call_1", transcript_path=transcript_path, **fields
    )


def write_result(repository, fields, call_id="call_1", age_seconds=0, name="session.jsonl"):
    timestamp = (datetime.now(UTC) - timedelta(seconds=age_seconds)).isoformat()
    message = {"content": [{"type": "tool_result", "tool_use_id": call_id}]}
    row = json.dumps({"message": message, "timestamp": timestamp, **fields})
    repository.write(f"../{name}", f'{{"partial": "call_1\n{row}\n')


def test_interrupted_command_is_reported_once_at_the_next_prompt(repository):
    start_command(repository)
    repository.write(BILLING, "x\n")
    write_result(repository, INTERRUPTED)
    reply = repository.event("UserPromptSubmit").json
    expected = f"An interrupted command, or someone else meanwhile, changed gated paths: {BILLING}."
    assert expected in reply["systemMessage"]
    assert expected in reply["hookSpecificOutput"]["additionalContext"]
    assert repository.event("UserPromptSubmit").text == ""
    assert [get_stop_status(repository), get_stop_status(repository)] == [2, 0]


def test_interrupted_command_of_a_subagent_blocks_the_main_stop(repository):
    start_command(repository, agent_id="a1")
    repository.write(BILLING, "x\n")
    write_result(repository, INTERRUPTED, name="session/subagents/agent-a1.jsonl")
    assert get_stop_status(repository) == 2


def test_file_saved_after_the_interrupt_is_not_reported(repository):
    start_command(repository)
    (repository.root / BILLING).unlink()
    write_result(repository, INTERRUPTED, age_seconds=60)
    repository.write(ORDERS, "saved by the user\n")
    assert f"changed gated paths: {BILLING}." in repository.event("UserPromptSubmit").err


def test_declined_command_is_not_reported(repository):
    start_command(repository)
    repository.write(BILLING, "saved by the user\n")
    write_result(repository, DECLINED)
    assert (repository.event("UserPromptSubmit").text, get_stop_status(repository)) == ("", 0)


def test_running_command_is_reported_only_when_it_ends(repository):
    start_command(repository)
    repository.write(BILLING, "x\n")
    write_result(repository, INTERRUPTED, call_id="call_10")
    assert repository.event("UserPromptSubmit").text == ""
    assert repository.run_with_hooks("ls") == "silent"
    assert BILLING in send_tool_event(repository, "PostToolUse", tool_use_id="call_1").err


def test_inline_write_is_denied(repository):
    result = send_tool_event(repository, INLINE, f"rm {BILLING}")
    assert result.status == 2 and f"Blocked: {BILLING}" in result.err


@pytest.mark.parametrize("command", ["ls", "make", f"rm {ORDERS}"])
def test_inline_script_is_reported_before_its_agents_next_command(repository, command):
    assert send_tool_event(repository, INLINE, tool_use_id="1").text == ""
    assert send_tool_event(repository, INLINE, tool_use_id="2").text == ""
    assert repository.event("UserPromptSubmit").text == ""
    assert send_tool_event(repository, "PreToolUse", "ls", agent_id="a1").text == ""
    repository.write(BILLING, "x\n")
    result = send_tool_event(repository, "PreToolUse", command)
    assert result.err.count("inline command, or someone else meanwhile, changed") == 1
    assert result.status == (2 if ORDERS in command else 0)


@pytest.mark.parametrize(("mode", "status"), [("block", 2), ("warn", 0)])
def test_inline_script_is_reported_at_the_stop(repository, mode, status):
    repository.replace(MANIFEST, "mode: block", f"mode: {mode}")
    send_tool_event(repository, INLINE)
    repository.write(BILLING, "x\n")
    result = repository.event("Stop")
    assert result.status == status and BILLING in result.err
    assert "hookSpecificOutput" not in result.json


def test_inline_event_is_registered_only_in_the_local_settings(repository):
    assert INLINE not in repository.read(".claude/settings.json")
    settings = json.loads(repository.read(LOCAL))
    del settings["hooks"][INLINE]
    repository.write(LOCAL, json.dumps(settings))
    assert "not up to date" in " ".join(repository.run("doctor").out.split())
    repository.run("install")
    assert INLINE in repository.read(LOCAL)
