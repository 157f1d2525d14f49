"""An approval names exactly the earlier, uncovered commits that the approver was shown."""

import json

import pytest

from tests.exhaustive import sample_cases
from tests.support.dialogs import Plan, Question
from tests.support.repository import ANA, BEN, BILLING, CONFIG, MANIFEST, ORDERS
from tests.support.terminal import REVIEW_MENU, Terminal
from tests.support.workflow import add_worktree, propose_contract

APPROVE = ["approve", "1"]
ALLOW = ["allow", ORDERS, "-m", "Fix"]


def commit_work(repository, subject, path=ORDERS):
    repository.write(path, repository.read(path) + f"# {subject}\n")
    repository.git("commit", "-qam", subject)
    return repository.git("rev-parse", "HEAD")


def list_ratified(repository):
    """Return the ids of the commits that any record names."""
    records = [json.loads(file.read_text()) for file in repository.records()]
    return [item["commit"] for record in records for item in record.get("ratifies", [])]


@pytest.fixture
def early(drafted):
    """A branch with one unapproved commit in scope, `early.commit_id`, after one on `main`."""
    commit_work(drafted, "On main")
    drafted.git("switch", "-qc", "work")
    drafted.commit_id = commit_work(drafted, "Round half up")
    return drafted


@pytest.mark.parametrize("command", [APPROVE, ALLOW], ids=lambda command: command[0])
def test_yes_prints_and_names_commits_in_scope(early, command):
    early.run("check", "--base", "main", status=1)
    commit_work(early, "Out of scope", BILLING)
    output = early.run(*command).out
    assert f"{early.commit_id[:10]} Round half up ({ORDERS})" in output
    assert "On main" not in output and "Out of scope" not in output
    assert list_ratified(early) == [early.commit_id]
    early.run("allow", BILLING, "-m", "Billing")
    early.run("check", "--base", "main")


def test_ratification_survives_rebase_and_renewal(early):
    early.run(*APPROVE)
    assert "Round half up" not in early.run(*APPROVE, "--expires", "1d").out
    early.sh("git switch -q main && git commit -q --allow-empty -m Later && git rebase main work")
    early.run("check", "--base", "main")


def test_record_has_no_field_without_commits(approved):
    assert "ratifies" not in json.loads(approved.records("approve")[0].read_text())


@pytest.mark.parametrize(
    ("command", "prompt", "answer"),
    [(APPROVE, "[y/N]", "y"), (ALLOW, "[y/N]", "y"), (["review"], REVIEW_MENU, "a")],
    ids=["approve", "allow", "review"],
)
def test_commit_made_during_prompt_is_not_named(early, command, prompt, answer):
    early.run("propose", "1")
    terminal = Terminal(early, *command)
    assert "Opens" in terminal.wait_for(prompt).partition("Round half up")[2]
    commit_work(early, "Unseen")
    terminal.type(answer + "\n")
    assert (terminal.finish(), list_ratified(early)) == (0, [early.commit_id])
    early.run("check", "--base", "main", status=1)


def test_commits_on_another_branch(topic):
    topic.git("switch", "-q", "topic")
    commit_id = commit_work(topic, "Round half up")
    topic.git("switch", "-qc", "mine", "main")
    commit_work(topic, "Local work")
    output = topic.run(*APPROVE).out
    assert "Round half up" in output and "Local work" not in output
    topic.git("switch", "-q", "topic")
    assert list_ratified(topic) == [commit_id]
    topic.run("check", "--base", "main")


def test_repeated_approval_on_another_branch_names_remaining_commits(topic):
    topic.git("switch", "-q", "topic")
    terminal = Terminal(topic, *APPROVE)
    terminal.wait_for("[y/N]")
    commit_id = commit_work(topic, "Unseen")
    terminal.type("y\n")
    assert terminal.finish() == 0
    topic.git("switch", "-q", "main")
    topic.run(*APPROVE)
    topic.git("switch", "-q", "topic")
    assert list_ratified(topic) == [commit_id]


def test_commits_in_another_worktree(repository):
    linked = add_worktree(repository)
    propose_contract(linked)
    commit_id = commit_work(linked, "Round half up")
    assert "Round half up" in repository.run(*APPROVE).out
    assert list_ratified(linked) == [commit_id]
    linked.run("check", "--base", "main")


@pytest.mark.parametrize(
    "command", sample_cases([ALLOW, APPROVE], 2), ids=lambda command: command[0]
)
def test_dialog_names_only_shown_commits_and_offers_the_rest_later(early, command):
    request = " ".join(["contracts", *command])
    question = Question(early, request)
    assert f"\n> {early.commit_id[:10]} Round half up" in question.text
    unseen = commit_work(early, "Unseen")
    question.answer()
    assert list_ratified(early) == [early.commit_id]
    question = Question(early, request)
    assert "Unseen" in question.text and "Round half up" not in question.text
    question.answer()
    assert sorted(list_ratified(early)) == sorted([early.commit_id, unseen])
    refusal = Question(early, request).refusal
    assert "approved already" in refusal or "no approval is needed" in refusal
    early.commit("The staged approvals")
    early.run("check", "--base", "main")


def test_dialog_refers_to_terminal_if_commits_do_not_fit(early):
    commit_work(early, "Long subject " * 200)
    for command in (APPROVE, ALLOW):
        refusal = Question(early, " ".join(["contracts", *command])).refusal
        assert f"runs `contracts {command[0]} " in refusal and "2 commits" in refusal


def test_accepted_plan_names_no_commits(early):
    plan = Plan(early, "# Rounding\n\n## Scope\n\n- `src/orders/**`\n")
    assert "Round half up" not in plan.text and "is approved" in plan.accept()
    assert list_ratified(early) == []
    early.run("check", "--base", "main", status=1)


def test_commit_subject_is_escaped(early):
    commit_work(early, "Hide\x1b[2J")
    assert "Hide\\x1b[2J" in early.run(*APPROVE).out


def test_invalid_entry_is_reported_before_any_commit(early):
    early.replace(MANIFEST, "- src/orders/**", "- src/orders/**\n      - '!x'")
    early.commit()
    result = early.run(*APPROVE, status=2)
    assert "C-001-orders is invalid" in result.err and result.out == ""


def get_blame(repository, path=ORDERS):
    line = repository.run("blame", path, "--json").json[-1]
    return line["outcome"], line["contracts"]


@pytest.mark.parametrize("is_committed", [True, False])
def test_revert_of_ratified_work_is_a_withdrawal(repository, is_committed):
    repository.git("switch", "-qc", "work")
    commit_work(repository, "Early")
    repository.run(*ALLOW)
    commit_work(repository, "In time")
    repository.sh("git switch -q main; git merge -q --no-ff --no-edit work; git switch -qc undo")
    repository.git("revert", "-m1", "--no-edit" if is_committed else "--no-commit", "HEAD")
    options = ("--base", "main") if is_committed else ("--staged",)
    assert repository.run("check", "--json", *options).json == []
    assert repository.run("verify", "--json").json == []


@pytest.mark.parametrize("is_backport", [True, False])
def test_commit_on_a_release_branch_can_be_ratified(repository, is_backport):
    repository.git("branch", "release")
    repository.run("allow", "src", "-m", "Open on main")
    fix = commit_work(repository, "Fix")
    repository.git("switch", "-qc", "hotfix", "release")
    if is_backport:
        repository.git("cherry-pick", fix)
    else:
        commit_work(repository, "Hotfix")
    repository.run("check", "--base", "release", status=1)
    repository.run(*ALLOW)
    repository.run("check", "--base", "release")
    assert get_blame(repository)[0] == "ratified"


def test_work_under_a_revoked_contract_is_credited_to_its_ratification(approved):
    approved.git("switch", "-qc", "work")
    commit_id = commit_work(approved, "Work")
    approved.run("revoke", "1")
    approved.run(*ALLOW)
    approved.run("check", "--base", "main")
    assert get_blame(approved) == ("ratified", ["C-001-orders", "C-002-fix"])
    assert [w["commit"] for w in approved.run("show", "2", "--json").json["work"]] == [commit_id]


@pytest.mark.parametrize(("options", "is_limited"), [([], True), (["--expires", "never"], False)])
def test_approve_keeps_a_small_fix_limited(repository, options, is_limited):
    repository.run(*ALLOW)
    repository.run(*APPROVE, *options)
    (row,) = repository.run("list", "--json").json
    assert (bool(row["expires"]), row["task"]) == (is_limited, "fix" if is_limited else None)


def test_advice_names_the_merge_if_the_base_has_closed_the_contract(approved):
    approved.git("switch", "-qc", "work")
    commit_work(approved, "Work")
    approved.sh("git switch -q main; contracts close 1; git switch -q work")
    assert "merge the base" in approved.run("check", "--base", "main", status=1).out
    approved.git("merge", "-q", "--no-edit", "main")
    approved.run(*APPROVE)
    approved.run("check", "--base", "main")


def test_advice_names_the_missing_reviewer_under_a_quorum(drafted):
    drafted.write(CONFIG, f"reviewers: [{ANA}, {BEN}]\nquorum: 2\n")
    drafted.commit()
    drafted.git("switch", "-qc", "work")
    drafted.run(*APPROVE)
    commit_work(drafted, "Between the approvals")
    drafted.set_git_user(BEN)
    drafted.run(*APPROVE)
    output = drafted.run("check", "--base", "main", status=1).out
    assert f"only by {BEN}" in output and "another reviewer" in output
    drafted.set_git_user(ANA)
    drafted.run(*APPROVE)
    drafted.run("check", "--base", "main")


def test_no_approval_is_advised_for_a_commit_on_the_default_branch(repository):
    commit_work(repository, "On main")
    repository.run(*ALLOW)
    output = repository.run("check", "--base", "HEAD~2", status=1).out
    assert "on the default branch" in output and "contracts approve" not in output
