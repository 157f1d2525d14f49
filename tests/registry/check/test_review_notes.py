"""What `check` and `verify` tell a team about reviews and moves."""

import pytest

from tests.support.repository import ANA, BEN, CONFIG, CY, ORDERS
from tests.support.workflow import append_config, propose_contract


def run_check(repository, *options):
    return repository.run("check", "--base", "main", *options).out


@pytest.mark.parametrize("output_format", ["text", "markdown"])
def test_rejections_feedback_is_listed_until_it_is_approved(repository, output_format):
    repository.git("switch", "-qc", "topic")
    propose_contract(repository)
    repository.run("reject", "1", "-m", "Say what a retry does")
    assert "Say what a retry does" in run_check(repository, "--format", output_format)
    repository.run("approve", "1")
    assert "Say what a retry does" not in run_check(repository, "--format", output_format)


@pytest.mark.parametrize(("target", "is_listed"), [("api.py", True), ("src/orders/b.py", False)])
def test_file_that_leaves_protection_is_listed(approved, target, is_listed):
    approved.git("switch", "-qc", "topic")
    approved.git("mv", ORDERS, target)
    note = f"Leaves protection: {ORDERS} is now {target}."
    assert (note in approved.run("check", "--staged").text) == is_listed
    approved.commit()
    assert (note in run_check(approved)) == is_listed


def test_former_reviewers_approval_is_not_called_unsigned(signing):
    signing.git("switch", "-qc", "topic")
    signing.run("approve", "1")
    assert "New approval (signed)" in run_check(signing)
    signing.git("switch", "-q", "main")
    signing.write(CONFIG, f"reviewers: [{BEN}]\n")
    signing.commit()
    signing.git("switch", "-q", "topic")
    assert "New approval (signed, but not by a key that the base lists)" in run_check(signing)


@pytest.mark.parametrize("has_later_change", [False, True])
def test_reviewer_who_was_added_on_main_may_approve_an_older_branch(repository, has_later_change):
    append_config(repository, f"reviewers: [{ANA}]")
    repository.git("switch", "-qc", "topic")
    propose_contract(repository)
    repository.git("switch", "-q", "main")
    repository.run("reviewers", "add", BEN)
    repository.set_git_user(BEN)
    repository.run("approve", "orders")
    repository.git("switch", "-q", "topic")
    repository.run("verify")
    repository.sh("git switch -q main && git merge -q --no-edit --no-ff topic")
    if has_later_change:
        repository.run("reviewers", "add", CY, env={"GIT_COMMITTER_DATE": "2099-01-01T00:00:00Z"})
    assert repository.run("verify", "--json").json == []
