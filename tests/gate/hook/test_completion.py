"""Stop sends the agent back until its contract's acceptance commands have passed."""

import pytest

from tests.support.repository import DOCUMENT, ORDERS
from tests.support.tasks import AgentSession

TEST, CLOSE = "`contracts test C-001-orders`", "`contracts close C-001-orders`"


@pytest.fixture
def session(drafted):
    commands = f"touch ../ran\ngrep -q done {ORDERS}"
    drafted.write(DOCUMENT, f"# Orders\n\n- [ ] Build it\n\n```check\n{commands}\n```\n")
    drafted.run("approve", "1")
    return AgentSession(drafted)


def get_request(session, **fields):
    result = session.send_event("Stop", **fields)
    return result.json["reason"] if result.status else ""


def test_agent_is_sent_back_once_until_the_commands_next_pass(drafted, session):
    assert get_request(session) == ""
    session.write_file(ORDERS)
    assert get_request(AgentSession(drafted, "other")) == ""
    assert not session.send_event("SubagentStop", agent_id="a1").text
    assert TEST in get_request(session) and not (drafted.root / "../ran").exists()
    session.run_command("contracts test 1", status=1)
    repeat = session.send_event("Stop", stop_hook_active=True)
    assert repeat.status == 0 and "have not passed" in repeat.json["systemMessage"]
    assert get_request(session) == ""
    session.run_command(f"echo done > {ORDERS} && contracts test 1")
    assert get_request(session) == ""
    drafted.write("src/orders/new.py", "")
    assert TEST in get_request(session) and get_request(session) == ""


def test_stop_requests_close_once_for_tested_and_committed_work(drafted, session):
    session.run_command(f"echo done > {ORDERS} && rm README.md && contracts test 1")
    drafted.replace(DOCUMENT, "[ ]", "[x]")
    assert get_request(session) == ""
    drafted.commit()
    assert CLOSE in get_request(session) and get_request(session) == ""


def test_stop_requests_no_close_while_a_task_is_open(drafted, session):
    session.run_command(f"echo done > {ORDERS} && git commit -qam Work && contracts test 1")
    assert get_request(session) == ""


def test_work_through_the_shell_or_a_subagent_counts(drafted, session):
    session.run_command(f"echo more >> {ORDERS}")
    AgentSession(drafted, "other", agent_id="a1").write_file(ORDERS)
    assert TEST in get_request(session) and TEST in get_request(AgentSession(drafted, "other"))


def test_closed_contract_and_one_with_no_commands_are_left_alone(drafted, session):
    session.write_file(ORDERS)
    drafted.commit()
    drafted.run("close", "1", "--unfinished", "-m", "Later")
    session.request_plan("Billing", "src/billing/**")
    session.write_file("src/billing/new.py")
    assert not session.send_event("Stop").text
