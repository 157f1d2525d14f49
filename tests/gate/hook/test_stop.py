"""Which violations block an agent's stop, and how they are resolved."""

import pytest

from tests.exhaustive import sample_cases
from tests.support.repository import BILLING, MANIFEST, ORDERS
from tests.support.shell import build_append_command, get_stop_status, send_tool_event


@pytest.mark.parametrize(
    ("change", "undo"),
    sample_cases(
        [
            (build_append_command(BILLING), f"git restore {BILLING}"),
            (build_append_command("src/new.py"), "rm src/new.py"),
            (build_append_command(BILLING) + " && git commit -qam x", "git revert --no-edit HEAD"),
            (
                build_append_command(BILLING) + " && git commit -qam x",
                f"git checkout HEAD~1 -- {BILLING}",
            ),
            ("git config core.ignorecase true", "git config --unset core.ignorecase"),
        ],
        step=2,
    ),
)
def test_undoing_is_allowed_and_resolves_the_violation(repository, change, undo):
    assert (
        repository.run_with_hooks(change),
        repository.run_with_hooks(undo),
        get_stop_status(repository),
    ) == (
        "reported",
        "silent",
        0,
    )


def test_later_approval_resolves_the_violation(drafted):
    drafted.run_with_hooks(build_append_command(ORDERS))
    drafted.run("approve", "1")
    assert get_stop_status(drafted) == 0


def test_warn_mode_reports_once_and_never_blocks_the_stop(repository):
    repository.replace(MANIFEST, "mode: block", "mode: warn")
    before, after = repository.shell(f"echo x > {BILLING}")
    assert (before.verdict, after.text) == ("warn", "")
    assert (
        repository.run_with_hooks(build_append_command(ORDERS)),
        get_stop_status(repository),
    ) == ("reported", 0)


def test_pull_after_an_undo_does_not_block_the_stop(diverged):
    commands = (build_append_command(BILLING), "git checkout -- .", "git merge --no-edit other")
    assert [diverged.run_with_hooks(command) for command in commands] == [
        "reported",
        "silent",
        "silent",
    ]
    assert get_stop_status(diverged) == 0


def test_violation_that_is_approved_and_closed_is_resolved(drafted):
    assert drafted.run_with_hooks(build_append_command(ORDERS)) == "reported"
    drafted.run("approve", "1")
    assert drafted.run_with_hooks("git commit -qam work && contracts close 1") == "silent"
    assert get_stop_status(drafted) == 0


def test_main_agents_stop_leaves_a_subagents_command_watched(repository):
    repository.write(ORDERS, "mine\n")
    send_tool_event(repository, "PreToolUse", tool_use_id="1", agent_id="helper")
    repository.write(BILLING, "early\n")
    assert get_stop_status(repository) == 0
    output = send_tool_event(repository, "PostToolUse", tool_use_id="1", agent_id="helper").err
    assert f"changed gated paths: {BILLING}." in output
    stops = [repository.event("SubagentStop", agent_id=name).status for name in ("other", "helper")]
    assert [*stops, get_stop_status(repository), get_stop_status(repository)] == [0, 2, 2, 0]


def test_main_agents_stop_leaves_a_subagents_background_command_watched(repository):
    for event in ("PreToolUse", "PostToolUse"):
        send_tool_event(repository, event, tool="Monitor", tool_use_id="1", agent_id="helper")
    assert get_stop_status(repository) == 0
    repository.write(BILLING, "later\n")
    assert BILLING in repository.event("SubagentStop", agent_id="helper").err


def test_declined_command_is_forgotten(repository):
    send_tool_event(repository, "PreToolUse", tool_use_id="1")
    repository.write(BILLING, "mine\n")
    assert get_stop_status(repository) == 0
    assert not list(repository.root.glob(".git/contracts/sessions/*/command-*"))


def test_expired_sessions_and_backups_are_pruned(repository):
    repository.sh(
        "mkdir -p .git/contracts/{sessions,kept}/old && touch -t 200001010000 .git/contracts/*/old"
    )
    assert (
        repository.run_with_hooks(build_append_command(BILLING)),
        get_stop_status(repository),
    ) == ("reported", 2)
    assert not list(repository.root.glob(".git/contracts/*/old"))
