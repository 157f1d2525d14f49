"""Approving in the real, interactive Claude Code."""

import os
import sys
from pathlib import Path

import pytest

from tests.clients.harness import Claude
from tests.clients.interactive import (
    EDITOR_KEY,
    ESCAPE,
    ask,
    ask_suggested,
    present,
    start_attended_session,
)
from tests.support.dialogs import count_commits, list_status_codes
from tests.support.repository import ANA, BILLING, DOCUMENT, ORDERS
from tests.support.tasks import get_credit, parse_suggestions

NEW = "src/orders/new.py"
LATER = "src/orders/later.py"
OUTSIDE = "src/billing/new.py"  # of the scope of PLAN
ALLOW = f"contracts allow {NEW} -m 'Fix rounding'"
PLAN = (
    "# Order intake\n\nTake orders.\n\n## Scope\n\n- `src/orders/**`\n\n```check\npytest -q\n```\n"
)
PLAN_DOCUMENT = "docs/contracts/C-001-order-intake.contract.md"
COMMIT = "git add -A && git commit -qm Work"
END = "All finished."


@pytest.fixture
def claude(tmp_path):
    return Claude(tmp_path / "client", home=os.environ["HOME"])


@pytest.fixture
def edit(repository, claude):
    return claude.write(repository.root / NEW, "x = 1\n")


def list_approvals(repository):
    rows = repository.run("log", "--json").json
    return [(r["by"], r["via"], r["agent"]) for r in rows if r["action"] in ("allow", "approve")]


def test_fix_takes_one_key_and_ends_with_its_commit(repository, claude, edit):
    base = repository.git("rev-parse", "HEAD")
    second_edit = claude.write(repository.root / NEW, "x = 2\n")
    steps = [edit, ask_suggested, edit, claude.shell(COMMIT), second_edit, END]
    with start_attended_session(claude, repository.root, steps) as session:
        dialog = session.wait_for("2. Approve")
        assert "> Fix rounding" in dialog and f"> {NEW}" in dialog and "1. Not now" in dialog
        assert "> +x = 1" in dialog and not (repository.root / NEW).exists()
        session.press("2")
        screen = session.wait_for(END)
    (fix_id,) = repository.states()
    assert f"{fix_id} is approved" in screen and session.model_saw(f"{fix_id} is approved")
    assert session.model_saw("## Scope") and not session.model_saw("changed gated paths")
    assert list_approvals(repository) == [(ANA, "claude", False)]

    assert repository.git("log", "--format=%s", f"{base}..") == "Work"
    (record,) = repository.records()
    committed_paths = repository.git("diff", "--name-only", base, "HEAD").splitlines()
    assert {NEW, str(record.relative_to(repository.root))} < set(committed_paths)
    assert get_credit(repository, NEW) == ("approved", [fix_id])
    repository.run("check", "--base", base)

    for block_text in session.results[0], session.results[4]:
        assert parse_suggestions(block_text) == [f"contracts allow {NEW} -m 'WHY'"]
    assert repository.read(NEW) == "x = 1\n" and not list_status_codes(repository)
    assert repository.state() == "closed"


@pytest.mark.parametrize("case", ["Edit", "Write", "Bash", "grouped Bash", "Monitor"])
def test_user_sees_each_block_once(drafted, claude, edit, case):
    path = str(drafted.root / ORDERS)
    command = f"sed -i s/1/2/ {ORDERS}"
    steps = {
        "Edit": [
            claude.call("Read", file_path=path),
            claude.call("Edit", file_path=path, old_string="1", new_string="2"),
        ],
        "Write": [edit],
        "Bash": [claude.shell(command)],
        "grouped Bash": [claude.shell(text) for text in ("ls", f"rm {BILLING}", command)],
        "Monitor": [claude.call("Monitor", command=command, description="Edit", timeout_ms=1000)],
    }[case]
    with start_attended_session(claude, drafted.root, [*steps, END]) as session:
        session.wait_for(END)
    block_text = session.results[-1][session.results[-1].index("Blocked: ") :]
    lines = block_text.splitlines()
    assert len(lines) == 4 and lines[1] == "C-001-orders is draft."
    assert " ".join(block_text.split()) in session.unwrapped_screen, session.screen
    assert session.unwrapped_screen.count("Blocked: src/orders/") == 1, session.screen


@pytest.mark.parametrize("keys", [["1"], ["\r"], ["3", "yes please", "\r"]])
def test_any_other_answer_leaves_it_blocked(repository, claude, edit, keys):
    before = count_commits(repository)
    with start_attended_session(claude, repository.root, [edit, ask(ALLOW), edit, END]) as session:
        session.wait_for("2. Approve")
        for key in keys:
            session.press(key)
        assert "Nothing was approved" in session.wait_for(END)
    assert "no contract covers it" in session.results[2]
    assert not (repository.root / NEW).exists() and count_commits(repository) == before


def test_dismissed_question_records_nothing(repository, claude):
    with start_attended_session(claude, repository.root, [ask(ALLOW), END]) as session:
        session.wait_for("2. Approve")
        session.press(ESCAPE)
        session.submit_prompt("Go on.")
        session.wait_for(END)
    assert not repository.states() and not list(repository.root.glob(".git/**/*offer*"))


def test_client_takes_the_longest_question(drafted, claude, edit):
    """It has four parts, which the client measures in UTF-16 units."""
    text = "Take 🙂 orders, 注文を受ける. " * 190
    drafted.write(DOCUMENT, f"# Orders\n\n{text}\n\n```check\npytest -q\n```\n")
    steps = [ask("contracts approve orders"), edit, END]
    with start_attended_session(claude, drafted.root, steps) as session:
        for number in 1, 2, 3:
            session.wait_for(f"That is part {number} of 3")
            session.press("2")
        assert "> $ pytest -q" in session.wait_for("2. Approve")
        session.press("2")
        session.wait_for("Submit answers")
        session.press("1")
        session.wait_for(END)
    assert drafted.state() == "approved" and drafted.read(NEW) == "x = 1\n"


def accept(session):
    """Takes the choice that keeps asking about edits, and lets the edit through."""
    session.press("2")
    session.wait_for("Do you want to create")
    session.press("1")
    session.wait_for(END)


def test_accepted_plan_is_the_contract(repository, claude, edit):
    before = count_commits(repository)
    with start_attended_session(
        claude, repository.root, [*present(PLAN), edit, END], mode="plan"
    ) as session:
        dialog = session.wait_for("Would you like to proceed?")
        assert "Accepting approves this plan as a contract." in dialog
        assert "> src/orders/**" in dialog and "pytest -q" in dialog
        accept(session)
    assert 'C-001-order-intake "Order intake" is approved' in session.unwrapped_screen
    assert repository.read(NEW) == "x = 1\n" and repository.read(PLAN_DOCUMENT) == PLAN
    assert count_commits(repository) == before
    assert PLAN_DOCUMENT in repository.git("diff", "--cached", "--name-only").splitlines()
    assert list_approvals(repository) == [(ANA, "claude", False)]


def test_plan_is_widened_and_then_continued_after_clear(repository, claude, edit):
    base = repository.git("rev-parse", "HEAD")
    outside_edit = claude.write(repository.root / OUTSIDE, "y = 1\n")
    later_edit = claude.write(repository.root / LATER, "z = 1\n")
    commit = claude.shell(COMMIT)
    plan = PLAN.partition("```check")[0]  # untested commands would send the agent back
    steps = [*present(plan), edit, outside_edit, ask_suggested, outside_edit, commit, "Paused."]
    steps += [later_edit, ask_suggested, later_edit, commit, END]
    with start_attended_session(claude, repository.root, steps, mode="plan") as session:
        session.wait_for("Would you like to proceed?")
        session.press("2")
        session.wait_for("Do you want to create")
        session.press("2")  # accepts this and all further edits
        dialog = session.wait_for("2. Approve")
        (plan_id,) = repository.states()
        widening = f"contracts amend {plan_id} --add-scope {OUTSIDE}"
        assert parse_suggestions(session.results[-1])[0] == widening
        assert f"> {OUTSIDE}" in dialog and not (repository.root / OUTSIDE).exists()
        session.press("2")
        session.wait_for("Paused.")

        session.submit_prompt("/clear")
        session.submit_prompt("Go on.")
        session.wait_for("2. Approve")
        assert f'{plan_id} "Order intake" is approved' in session.unwrapped_screen
        assert parse_suggestions(session.results[-1])[0] == f"contracts approve {plan_id}"
        assert not (repository.root / LATER).exists()
        session.press("2")
        session.wait_for(END)
    assert repository.git("log", "--format=%s", f"{base}..").splitlines() == ["Work", "Work"]
    assert repository.states() == {plan_id: "approved"} and not list_status_codes(repository)
    for path in NEW, OUTSIDE, LATER:
        assert get_credit(repository, path) == ("approved", [plan_id])
    assert not session.model_saw("changed gated paths")
    repository.run("check", "--base", base)
    repository.run("verify")


def test_edited_plan_is_approved_as_edited(repository, claude, edit):
    addition = "\n## Limits\n\nKeep it small.\n"
    repository.script("../editor", f"printf '{addition}' >> \"$1\"")
    env = {"EDITOR": str(repository.root.parent / "editor")}
    with start_attended_session(
        claude, repository.root, [*present(PLAN), edit, END], "plan", env
    ) as session:
        session.wait_for("Would you like to proceed?")
        session.press(EDITOR_KEY)
        session.wait_for("Keep it small.")
        accept(session)
    assert repository.read(PLAN_DOCUMENT) == PLAN + addition and repository.state() == "approved"


def test_plan_that_changes_under_the_dialog_is_not_approved(repository, claude):
    with start_attended_session(
        claude, repository.root, [*present(PLAN), END], mode="plan"
    ) as session:
        session.wait_for("Would you like to proceed?")
        Path(session.model.plan_file).write_text(PLAN.replace("orders/", ""))
        session.press("2")
        assert "Nothing was approved" in session.wait_for(END)
    assert not repository.states()


def test_unattended_session_gets_no_question_hint(repository, claude, edit):
    run = claude.run(repository.root, [edit], extra_path=os.path.dirname(sys.executable))
    assert "no contract covers it" in run.results[0] and not run.model_saw("with one key")
