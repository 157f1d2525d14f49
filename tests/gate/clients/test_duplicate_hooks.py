"""Only one of several registrations answers."""

import json

import pytest

from tests.support.repository import ORDERS

TIME = {"timestamp": "2027-01-04T08:34:32.187Z"}


COPILOT = {"COPILOT_CLI": "1"}


def build_payload(tool, arguments, event="PreToolUse", **more):
    return {"hook_event_name": event, "tool_name": tool, "tool_input": arguments, **more}


def get_deny_reason(result):
    specific = result.json["hookSpecificOutput"]
    assert specific["permissionDecision"] == "deny"
    return specific["permissionDecisionReason"]


@pytest.mark.parametrize(
    ("tool", "arguments"), [("Write", {"path": ORDERS}), ("create_file", {"filePath": ORDERS})]
)
def test_client_that_runs_every_registration_gets_one_answer(repository, tool, arguments):
    local = json.loads(repository.read(".claude/settings.local.json"))["hooks"]["PreToolUse"][0]
    payload = build_payload(tool, arguments, **TIME)

    def answered():
        runs = (repository.hook(payload), repository.hook(payload, env=local["hooks"][0]["env"]))
        return [bool(result.out) for result in runs]

    assert answered() == [True, False]
    repository.write(".claude/settings.json", "{")
    assert answered()[1]
    repository.git("checkout", ".")
    repository.run("install", "copilot")
    assert answered() == [False, False] and "Blocked" in get_deny_reason(
        repository.hook(payload, "copilot")
    )
    assert (
        repository.edit(ORDERS, env=COPILOT).verdict == "block"
    )  # Claude Code, started by Copilot


def test_registration_added_during_a_session_does_not_silence_the_first(repository):
    start, edit = (
        {"hook_event_name": "SessionStart", **TIME},
        build_payload("Edit", {"path": ORDERS}, **TIME),
    )
    assert repository.hook(start, env=COPILOT).out
    repository.run("install", "copilot")
    assert "Blocked" in get_deny_reason(repository.hook(edit, env=COPILOT))
    subagents = {**edit, "session_id": "other", "parent_agent_id": "session"}
    assert "Blocked" in get_deny_reason(repository.hook(subagents, env=COPILOT))
    assert repository.hook(start, env=COPILOT).text == repository.hook(edit, env=COPILOT).text == ""
