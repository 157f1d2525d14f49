"""Commands that end with no event, in the real Claude Code."""

import os
import sys

import pytest

from tests.clients.harness import Claude
from tests.clients.interactive import ESCAPE, start_attended_session
from tests.clients.test_real_clients import list_blocks
from tests.support.repository import BILLING, ORDERS
from tests.support.shell import build_append_command

END = "All finished."


@pytest.fixture
def claude(tmp_path):
    return Claude(tmp_path / "client", home=os.environ["HOME"])


def test_interrupted_command_is_reported_at_the_next_prompt(repository, claude):
    command = f"{build_append_command(BILLING)}; touch started.log; sleep 80"
    with start_attended_session(claude, repository.root, [claude.shell(command), END]) as session:
        session.wait_until((repository.root / "started.log").exists, "running command")
        session.press(ESCAPE)
        session.wait_for("Interrupted")
        session.press("Continue")
        repository.write(ORDERS, "saved by the user\n")
        session.press("\r")
        session.wait_for("Finished.")
    assert session.model_saw(f"or someone else meanwhile, changed gated paths: {BILLING}.")
    assert list_blocks(repository) == [BILLING]


def test_declined_command_is_not_reported(repository, claude):
    repository.write("../home/.claude/settings.json", '{"permissions": {"ask": ["Bash(make:*)"]}}')
    with start_attended_session(claude, repository.root, [claude.shell("make"), END]) as session:
        session.wait_for("proceed")
        repository.write(BILLING, "saved by the user\n")
        session.press(ESCAPE)
        session.submit_prompt("Continue")
        session.wait_for(END)
    assert list_blocks(repository) == []


@pytest.mark.parametrize("is_predictable", [True, False])
def test_inline_command_is_denied_or_reported(repository, claude, is_predictable):
    command = f"rm {BILLING}" if is_predictable else build_append_command(BILLING)
    skill = f"---\ndescription: Test\nallowed-tools: Bash\n---\nResult: !`{command}`\n"
    repository.write(".claude/skills/example/SKILL.md", skill)
    repository.commit()
    run = claude.run(
        repository.root, [END], prompt="/example", extra_path=os.path.dirname(sys.executable)
    )
    assert list_blocks(repository) == [BILLING]
    if is_predictable:
        assert f"Blocked: {BILLING}" in run.output and (repository.root / BILLING).exists()
    else:
        assert run.model_saw(f"These blocked paths are still changed: {BILLING}")
