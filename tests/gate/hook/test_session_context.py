"""What the agent is told about asking for an approval."""

from tests.support.dialogs import ATTENDED, UNATTENDED, Question, set_config
from tests.support.repository import (
    BILLING,
    LAUNCHER,
    MANIFEST,
)

APPROVE = "contracts approve orders"


QUESTION_TOOL = "AskUserQuestion"


def list_hints(repository, env=ATTENDED):
    """Whether a block, and the briefing, teach the question."""
    output = (
        repository.edit(BILLING, env=env),
        repository.hook({"hook_event_name": "SessionStart"}, env=env),
    )
    (answer,) = {QUESTION_TOOL in result.text for result in output}
    assert ("## Scope" in output[1].text) == ("```check" in output[1].text) == answer
    return answer


def test_question_hint_appears_only_where_it_works(drafted):
    assert list_hints(drafted) and not list_hints(drafted, UNATTENDED)
    assert QUESTION_TOOL not in drafted.edit(MANIFEST, env=ATTENDED).text
    set_config(drafted, approve_in_client=False)
    assert not list_hints(drafted) and "approve_in_client" in Question(drafted, APPROVE).refusal
    set_config(drafted, approve_in_client=True)
    for file in drafted.root.glob(".claude/settings*.json"):
        file.write_text(file.read_text().replace("|AskUserQuestion|ExitPlanMode", ""))
    assert not list_hints(drafted)


def test_subagent_context_does_not_hide_changes_from_the_main_agent(drafted):
    drafted.event("SessionStart")
    drafted.run("approve", "orders")
    briefing = drafted.hook(
        {"hook_event_name": "SubagentStart", "agent_id": "helper"}, env=ATTENDED
    ).out
    assert "C-001-orders: src/orders/**" in briefing and QUESTION_TOOL not in briefing
    assert "C-001-orders is now approved" in drafted.event("UserPromptSubmit").out


def test_shell_approval_is_denied_with_the_question_hint(repository):
    for command in APPROVE, "contracts dialog record", "contracts hook .", f"python3 {LAUNCHER}":
        payload = {
            "hook_event_name": "PreToolUse",
            "tool_name": "Bash",
            "tool_input": {"command": command},
        }
        result = repository.hook(payload, env=ATTENDED)
        assert result.verdict == "block"
        assert QUESTION_TOOL in result.err or command != APPROVE


def test_denied_approval_has_the_question_hint_only_if_attended(drafted):
    payload = {
        "hook_event_name": "PreToolUse",
        "tool_name": "Bash",
        "tool_input": {"command": "contracts approve 1"},
    }
    for attended in ("0", "1"):
        output = drafted.hook(payload, env={"CLAUDE_CODE_SESSION_ATTENDED": attended})
        assert output.status == 2
        assert ("AskUserQuestion" in output.err) == (attended == "1")
