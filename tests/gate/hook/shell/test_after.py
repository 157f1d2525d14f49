"""The hook after a tool call, with or without a snapshot."""

import pytest

from tests.support.repository import BILLING, ORDERS
from tests.support.shell import get_stop_status, send_tool_event


def test_mcp_tool_is_checked_afterwards(repository):
    assert repository.run_with_hooks(f"echo x > {BILLING}", tool="mcp__files__write") == "reported"


@pytest.mark.parametrize(
    ("tool", "arguments"), [("PowerShell", {"command": "ls"}), ("Monitor", {"ws": {}})]
)
def test_tool_with_no_shell_command_is_checked_afterwards(repository, tool, arguments):
    fields = {"tool_name": tool, "tool_input": arguments}  # and no id for the call
    assert repository.event("PreToolUse", **fields).text == ""
    repository.write(BILLING, "x\n")
    assert BILLING in repository.event("PostToolUse", **fields).err


def test_command_whose_first_hook_was_killed_is_checked_afterwards(repository, tmp_path):
    repository.write(ORDERS, "mine\n")
    repository.script("../bin/git", "kill -9 $PPID")
    payload = {"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_use_id": "1"}
    killing = {"PATH": f"{tmp_path / 'bin'}:/usr/bin:/bin"}
    assert repository.hook({**payload, "tool_input": {"command": "make"}}, env=killing).status
    repository.git("rm", "-q", "src/billing/tax.py")
    repository.git("commit", "-qm", "x")
    repository.write(BILLING, "x\n")
    output = send_tool_event(repository, "PostToolUse", tool_use_id="1").err
    assert f"changed gated paths: {BILLING}, src/billing/tax.py." in output
    assert send_tool_event(repository, "PostToolUse", tool_use_id="1").text == ""


def test_command_whose_first_hook_never_ran_is_checked_afterwards(uninitialized_repository):
    uninitialized_repository.write(ORDERS, "from before the gate\n")
    uninitialized_repository.run("init")
    (uninitialized_repository.root / BILLING).unlink()
    assert send_tool_event(uninitialized_repository, "PostToolUse", "ls").text == ""
    assert (
        f"changed gated paths: {BILLING}."
        in send_tool_event(uninitialized_repository, "PostToolUse").err
    )


def test_user_is_notified_if_the_snapshot_cannot_be_saved(repository):
    repository.write(".git/contracts/sessions", "in the way")
    repository.write(BILLING, "mine\n")
    before, after = repository.shell("true")
    assert "NOT checked" in before.json["systemMessage"]
    assert (after.text, get_stop_status(repository)) == ("", 0)
