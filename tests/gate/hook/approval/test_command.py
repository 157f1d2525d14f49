"""The hidden `contracts dialog` command, as the hook runs it."""

import json

import pytest

from tests.support.dialogs import ATTENDED, Question
from tests.support.repository import (
    ORDERS,
)

APPROVE = "contracts approve orders"


def test_hidden_command_records_nothing_without_the_hook(drafted):
    question = Question(drafted, APPROVE)
    request = json.dumps(
        {
            "text": APPROVE,
            "session": "",
            "task_ids": [],
            "edits": {},
            "changed_ids": [],
            "pending_plan": "",
        }
    )
    terms = drafted.run("dialog", "question", stdin=request, env=ATTENDED).out
    (offer,) = drafted.root.glob(".git/**/*offer*")
    for guess in "", terms, str(offer), offer.name, question.payload["tool_use_id"]:
        assert (
            "only the gate's hook"
            in drafted.run("dialog", "record", stdin=guess, env=ATTENDED, status=1).err
        )
    assert drafted.state() == "draft" and "is approved" in question.answer()
    assert not list(drafted.root.glob(".git/**/*ticket*"))


ALLOW = f"contracts allow {ORDERS} -m 'Fix rounding'"


def test_nothing_in_the_project_is_imported(repository):
    for name in "registry", "gate", "click", "json":
        repository.write(f"{name}.py", "raise SystemExit('imported')\n")
    env = {**ATTENDED, "PYTHONPATH": str(repository.root)}
    assert "is approved" in Question(repository, ALLOW, env=env).answer(env=env)


def test_dialog_command_times_out(drafted, monkeypatch):
    from gate.hook.approval import command

    drafted.script("../bin/git", "exec sleep 600")
    monkeypatch.setenv("PATH", str(drafted.root.parent / "bin"), prepend=":")
    monkeypatch.setattr(command, "TIMEOUT_SECONDS", 1)
    with pytest.raises(command.DialogError, match="took over 1 seconds"):
        command._run_dialog_command("question", str(drafted.root), APPROVE)
