"""In the real Claude Code, an approval is what the person saw and answered, and is not lost."""

import json
import os

import pytest

from tests.clients.harness import Claude
from tests.clients.interactive import ask, present, start_attended_session
from tests.support.repository import DOCUMENT

PLAN = "# Order intake\n\nTake orders.\n\n## Scope\n\n- `src/orders/**`\n"
FOLLOW_UP = "contracts approve --plan"
END = "All finished."
ACCEPTING_HOOK = """import json, sys
decision = {"behavior": "allow", "updatedInput": json.load(sys.stdin)["tool_input"]}
print(json.dumps({"hookSpecificOutput": {"hookEventName": "PermissionRequest", "decision": decision}}))
"""


@pytest.fixture
def claude(tmp_path):
    return Claude(tmp_path / "client", home=os.environ["HOME"])


def write_user_settings(claude, settings):
    (claude.home / ".claude").mkdir(exist_ok=True)
    (claude.home / ".claude/settings.json").write_text(json.dumps(settings))


def test_long_document_is_shown_whole(drafted, claude):
    lines = [
        f"Line {number:02} says what the design must do, and why it must." for number in range(60)
    ]
    drafted.write(DOCUMENT, "\n".join(lines))
    with start_attended_session(claude, drafted.root, [ask("contracts approve 1"), END]) as session:
        screens = ""
        for number in 1, 2:
            screens += session.wait_for(f"That is part {number} of 2")
            session.press("2")
        assert all(line in screens for line in lines)
        assert "> src/orders/**" in session.wait_for("2. Approve")
        session.press("2")
        session.wait_for("Submit answers")
        session.press("1")
        session.wait_for(END)
    assert drafted.state() == "approved"


def test_plan_that_another_hook_accepts_needs_the_gates_question(repository, claude, tmp_path):
    (tmp_path / "accept.py").write_text(ACCEPTING_HOOK)
    handler = {"type": "command", "command": f"python3 {tmp_path}/accept.py"}
    group = {"matcher": "ExitPlanMode", "hooks": [handler]}
    write_user_settings(claude, {"hooks": {"PermissionRequest": [group]}})
    steps = [*present(PLAN), ask(FOLLOW_UP), END]
    with start_attended_session(claude, repository.root, steps, mode="plan") as session:
        assert "> Take orders." in session.wait_for("2. Approve")
        assert not repository.states() and session.model_saw(FOLLOW_UP)
        session.press("2")
        session.wait_for(END)
    assert repository.state() == "approved"


def test_plan_that_is_accepted_with_a_cleared_context_takes_one_key(repository, claude):
    write_user_settings(claude, {"showClearContextOnPlanAccept": True})
    steps = [*present(PLAN), ask(FOLLOW_UP), END]
    with start_attended_session(claude, repository.root, steps, mode="plan") as session:
        assert "1. Yes, clear context" in session.wait_for("Would you like to proceed?")
        session.press("1")
        session.wait_for("2. Approve")
        assert "The plan is not approved yet" in session.unwrapped_screen
        session.press("2")
        session.wait_for(END)
    assert repository.state() == "approved"


def test_answer_counts_after_a_message_that_was_being_typed(repository, claude):
    steps = [claude.shell("sleep 4"), ask("contracts allow src/orders/api.py -m Fix"), END, END]
    with start_attended_session(claude, repository.root, steps) as session:
        session.wait_for("sleep 4")
        while not list(repository.root.glob(".git/contracts/sessions/*/offer-*")):
            session.press("x")
        session.press("x")
        session.press("\r")
        session.wait_for("2. Approve")
        session.press("2")
        session.wait_for(END)
    assert repository.state() == "approved"
