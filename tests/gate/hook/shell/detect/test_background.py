"""Changes made while a command runs in the background."""

import pytest

from tests.exhaustive import sample_cases
from tests.support.repository import BILLING, MANIFEST, ORDERS
from tests.support.shell import (
    HUSKY,
    build_append_command,
    get_stop_status,
    start_background_command,
)


def test_later_change_blocks_the_stop(repository):
    assert repository.run_with_hooks(f"rm {BILLING}", tool="Monitor") == "denied"
    assert repository.run_with_hooks("true", tool="Monitor") == "silent"
    repository.write(BILLING, "later\n")
    assert [get_stop_status(repository), get_stop_status(repository)] == [2, 0]


def test_command_with_an_ampersand_is_watched(repository):
    assert repository.run_with_hooks("nohup true &") == "silent"
    repository.write(BILLING, "later\n")
    assert get_stop_status(repository) == 2


def test_work_that_is_approved_committed_and_closed_in_the_turn_passes(repository):
    start_background_command(repository)
    assert repository.run_with_hooks("contracts draft Orders --scope 'src/orders/**'") == "silent"
    repository.run("approve", "1")
    assert repository.run_with_hooks(build_append_command(ORDERS)) == "silent"
    assert repository.run_with_hooks("git commit -qam work && contracts close 1") == "silent"
    assert get_stop_status(repository) == 0


@pytest.mark.parametrize("commits", sample_cases([True, False], step=2))
def test_stop_ignores_write_approved_and_closed_between_hooks(repository, commits):
    start_background_command(repository)
    repository.run("draft", "Orders", "--scope", "src/orders/**")
    repository.run("approve", "1")
    repository.write(ORDERS, "work\n")
    if commits:
        repository.commit()
    repository.run("close", "1", "--unfinished", "-m", "Abandoned")
    repository.write("src/orders/late.py", "after the close\n")
    repository.write(BILLING, "never open\n")
    output = repository.event("Stop")
    assert output.status == 2
    assert f"still changed: {BILLING}, src/orders/late.py." in output.err


@pytest.mark.parametrize("by_agent", [True, False])
def test_stash_pop_beside_a_background_command_passes(repository, by_agent):
    repository.write(BILLING, "mine\n")
    repository.git("stash", "-q")
    start_background_command(repository)
    if by_agent:
        assert repository.run_with_hooks("git stash pop") == "silent"
    else:
        repository.git("stash", "pop")
    assert get_stop_status(repository) == 0


def test_background_change_is_not_lost_when_other_commands_follow(repository):
    start_background_command(repository)
    repository.write(BILLING, "later\n")
    assert (
        repository.run_with_hooks("true")
        == repository.run_with_hooks("git commit -qam x")
        == "silent"
    )
    assert [get_stop_status(repository), get_stop_status(repository)] == [2, 0]


def test_change_in_warn_mode_is_reported_to_the_user_once(repository):
    repository.replace(MANIFEST, "mode: block", "mode: warn")
    start_background_command(repository)
    repository.write(BILLING, "later\n")
    assert BILLING in repository.event("Stop").json["systemMessage"]
    assert repository.event("Stop").text == ""


def test_nothing_is_watched_once_the_turn_has_ended(repository):
    start_background_command(repository)
    assert get_stop_status(repository) == 0
    repository.write(BILLING, "mine\n")
    assert (repository.run_with_hooks("true"), get_stop_status(repository)) == ("silent", 0)


def test_lost_registration_is_reported_at_the_stop(repository):
    repository.run("install", "git")
    start_background_command(repository)
    repository.sh(f"git clean -fdx; {HUSKY}")
    output = repository.event("Stop")
    assert (output.status, output.json["systemMessage"].count("`contracts install`")) == (0, 2)
    assert repository.event("Stop").text == ""


def test_command_without_an_after_event_is_checked_at_the_stop(repository):
    def codex(event, **fields):
        return repository.hook({"hook_event_name": event, **fields}, client="codex")

    bash = {"tool_name": "Bash", "tool_input": {"command": "make"}}
    for event in ("PreToolUse", "PostToolUse"):
        codex(event, **bash, tool_use_id="ended")
    repository.write(ORDERS, "mine\n")
    codex("PreToolUse", **bash, tool_use_id="slow")
    repository.write(BILLING, "later\n")
    assert f"still changed: {BILLING}." in codex("Stop").err
