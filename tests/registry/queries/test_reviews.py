"""Which versions of a contract wait for a reviewer, and which one a name selects."""

import pytest

from tests.exhaustive import sample_cases
from tests.support.repository import (
    ANA,
    BEN,
    BILLING,
    CONFIG,
    CY,
    DOCUMENT,
    MANIFEST,
    ORDERS,
)
from tests.support.terminal import REVIEW_MENU, Terminal
from tests.support.workflow import (
    add_worktree,
    commit_document_change,
    list_pending,
    propose_contract,
    run_suggestion,
)


@pytest.fixture
def owned(repository):
    repository.write("CODEOWNERS", f"src/orders/ {ANA}\nsrc/billing/ @acme/money\nsrc/new/ {CY}\n")
    repository.write(
        CONFIG,
        f"owners: CODEOWNERS\nreviewers: [{ANA}, {CY}, {{email: {BEN}, groups: ['@acme/money']}}]\n",
    )
    repository.commit()
    return repository


def test_squashed_branch_and_superseded_version_are_not_pending(topic):
    topic.sh("git branch earlier topic; git checkout -q topic")
    topic.run("approve", "1")
    topic.git("checkout", "-q", "main")
    assert list_pending(topic) == []
    topic.sh("git merge -q --squash topic && git commit -qm squash")
    assert list_pending(topic) == []
    topic.write(DOCUMENT, "# A second design\n")
    topic.run("approve", "1")
    assert list_pending(topic) == []


def test_squashed_proposal_is_pending_once(topic):
    topic.sh("git merge -q --squash topic && git commit -qm squash")
    assert list_pending(topic) == [("C-001-orders", ".")]


def test_document_changed_on_branch_is_pending_there(approved):
    approved.git("checkout", "-qb", "topic")
    commit_document_change(approved)
    approved.git("checkout", "-q", "main")
    assert list_pending(approved) == [("C-001-orders", "topic")]
    approved.run("approve", "1")
    approved.git("merge", "-q", "topic")
    assert approved.edit(ORDERS).verdict == "allow"


def test_two_versions_require_where(topic):
    for name in ("one", "two"):
        topic.git("checkout", "-qb", name, "topic")
        topic.run("amend", "1", "--add-scope", f"src/{name}")
        topic.run("propose", "1")
    topic.git("checkout", "-q", "main")
    assert "--where" in topic.run("approve", "1", status=2).err
    assert "one, two" in topic.run("approve", "1", "--where", "three", status=2).err
    run_suggestion(topic, topic.run("approve", "1", "--where", "one"), "contracts")
    assert list_pending(topic) == []


def test_local_pending_version_is_preferred(topic):
    topic.sh("git merge -q topic; git checkout -q topic")
    topic.run("amend", "1", "--add-scope", "src/more")
    topic.run("propose", "1")
    topic.git("checkout", "-q", "main")
    assert "Another version waits on topic" in topic.run("approve", "1").out
    assert topic.state() == "approved"


def test_abbreviation_shared_by_two_branches(topic):
    topic.run("allow", BILLING, "-m", "Orders fix")
    assert "ambiguous" in topic.run("approve", "1", status=2).err
    assert "C-001-orders is rejected" in topic.run("reject", "1", "-m", "x", "--where", "topic").out
    assert "Committed on topic" in topic.run("approve", "C-001-orders").out
    assert "C-001-orders-fix is revoked" in topic.run("revoke", "1").out


def test_invalid_branches_do_not_break_the_list(topic):
    topic.git("checkout", "-qb", "forged", "topic")
    topic.write(topic.records("propose")[0], "{")
    topic.commit()
    topic.sh("git checkout -q --orphan pages; git rm -qrf .; git commit -q --allow-empty -m pages")
    topic.git("checkout", "-q", "topic")
    topic.write(MANIFEST, "contract_gate: {protected_paths: src}\n")
    topic.commit()
    topic.git("checkout", "-q", "main")
    assert list_pending(topic) == [("C-001-orders", "topic")]
    assert "no entry" in topic.run("approve", "1", status=2).err


def test_version_shared_by_two_worktrees_is_pending_once(drafted):
    drafted.run("propose", "1")
    linked = add_worktree(drafted)
    assert list_pending(drafted) == list_pending(linked) == [("C-001-orders", ".")]
    drafted.run("approve", "1")
    assert list_pending(drafted) == list_pending(linked) == []


@pytest.mark.parametrize("where", sample_cases(["topic", "."], 2))
def test_contract_is_pending_for_each_missing_owner(owned, where):
    if where != ".":
        owned.git("checkout", "-qb", where)
    propose_contract(owned, "Wide", "src/**")
    owned.git("checkout", "-q", "main")
    missing = f"the approval of @acme/money for {BILLING}, src/billing/tax.py"
    assert missing in owned.run("approve", "1").out
    assert missing in owned.run("show", "1").out
    owned.set_git_user(CY)
    assert list_pending(owned) == []
    owned.set_git_user(BEN)
    (row,) = owned.run("review", "--json").json
    assert (row["where"], row["missing_owners"][0]["owners"]) == (where, ["@acme/money"])
    terminal = Terminal(owned, "review")
    shown = terminal.answer(REVIEW_MENU, "a")
    assert "The design of Wide." in shown and "@acme/money" in shown
    assert (terminal.finish(), list_pending(owned)) == (0, [])


def test_scope_without_files_is_pending_for_its_owner(owned):
    propose_contract(owned, "New", "src/new/**")
    assert f"the approval of {CY} for src/new/*" in owned.run("approve", "1").out
    owned.set_git_user(CY)
    assert list_pending(owned) == [("C-001-new", ".")]


def test_approve_selects_branch_that_lacks_this_owner(owned):
    propose_contract(owned)
    owned.run("approve", "1")
    owned.git("checkout", "-qb", "topic")
    owned.run("amend", "1", "--add-scope", "src/billing/**")
    owned.run("approve", "1")
    owned.git("checkout", "-q", "main")
    owned.set_git_user(BEN)
    assert "Committed on topic" in owned.run("approve", "1").out
