"""Linked worktrees, clone-wide withdrawals and unfinished merges."""

import json
import shutil
import time

import pytest

from tests.exhaustive import sample_cases
from tests.support.repository import (
    ANA,
    BEN,
    BILLING,
    CONFIG,
    DOCUMENT,
    MANIFEST,
    ORDERS,
)
from tests.support.workflow import (
    add_worktree,
    list_pending,
    propose_contract,
)

WORKTREE_PATHS = [".claude/worktrees/w", "../linked"]


def get_verdict(repository, linked, path=ORDERS):
    """Asked twice, so that the second answer comes from the index."""
    first = repository.edit(linked.root / path).verdict
    time.sleep(0.02)
    answers = {first, *(repository.edit(linked.root / path).verdict for _ in range(2))}
    assert answers == {linked.which(path)["verdict"]}
    return first


@pytest.mark.parametrize("worktree_path", sample_cases(WORKTREE_PATHS, 2))
def test_worktree_without_manifest_uses_main_manifest(repository, worktree_path):
    linked = add_worktree(repository, worktree_path, "HEAD~1")
    assert not (linked.root / MANIFEST).exists()
    assert (get_verdict(repository, linked), get_verdict(repository, linked, "README.md")) == (
        "block",
        "allow",
    )
    repository.run("draft", "Orders", "--scope", "src/orders")
    repository.run("approve", "1")
    assert (get_verdict(repository, linked), get_verdict(repository, linked, BILLING)) == (
        "allow",
        "block",
    )


@pytest.mark.parametrize("worktree_path", sample_cases(WORKTREE_PATHS, 2))
def test_steps_in_main_worktree_apply_to_linked_worktree(drafted, worktree_path):
    linked = add_worktree(drafted, worktree_path)
    for step, expected in (
        ("approve", "allow"),
        ("revoke", "block"),
        ("approve", "allow"),
        ("close", "block"),
    ):
        drafted.run(step, "1")
        assert get_verdict(drafted, linked) == expected, step


def test_approval_in_linked_worktree_applies_only_there(drafted):
    linked = add_worktree(drafted)
    linked.run("approve", "1")
    assert (get_verdict(drafted, linked), get_verdict(drafted, drafted)) == ("allow", "block")


@pytest.mark.parametrize("autocrlf", sample_cases(["true", "false"], 2))
def test_document_comes_from_the_side_that_changed_it(drafted, autocrlf):
    drafted.git("config", "core.autocrlf", autocrlf)
    linked = add_worktree(drafted)
    drafted.write(DOCUMENT, "# The real design\n")
    drafted.run("approve", "1")
    assert get_verdict(drafted, linked) == "allow"
    linked.write(DOCUMENT, "# Another\n")
    assert (get_verdict(drafted, linked), get_verdict(drafted, drafted)) == ("block", "allow")


def test_linked_worktree_cannot_loosen_main_rules(drafted):
    drafted.run("reviewers", "add", BEN)
    linked = add_worktree(drafted)
    linked.replace(MANIFEST, "mode: block", "mode: off")
    linked.replace(CONFIG, BEN, ANA)
    linked.commit()
    linked.run("approve", "1", status=None)
    assert get_verdict(drafted, linked) == "block"


def test_invalid_manifest_on_one_side_falls_back_to_the_other(repository):
    linked = add_worktree(repository)
    for broken in (repository, linked):
        broken.write(MANIFEST, "a: [")
        assert repository.edit(linked.root / ORDERS).verdict == "block"
        broken.git("restore", MANIFEST)


def test_worktree_without_manifest_reports_invalid_main_manifest(repository):
    linked = add_worktree(repository, revision="HEAD~1")
    repository.write(MANIFEST, "a: [")
    output = repository.edit(linked.root / ORDERS).json["systemMessage"]
    assert "not valid YAML" in output and f"Warning: {ORDERS}" in output


def test_project_in_subdirectory_of_worktree(uninitialized_repository):
    uninitialized_repository.run("init", "--protect", "**", cwd="src")
    linked = add_worktree(uninitialized_repository, revision="HEAD~1")
    uninitialized_repository.run("allow", "orders", "-m", "fix", cwd="src")
    rows = linked.run("which", "--json", ORDERS, BILLING, "README.md", status=1).json
    assert [row["verdict"] for row in rows] == ["allow", "block", "allow"]


@pytest.mark.parametrize("step", sample_cases(["revoke", "reject"], 2))
def test_withdrawal_in_linked_worktree_locks_main_worktree(approved, step):
    linked = add_worktree(approved)
    assert get_verdict(approved, approved) == "allow"
    linked.run(step, "1", "-m", "No")
    assert (get_verdict(approved, approved), get_verdict(approved, linked)) == ("block", "block")
    approved.run("approve", "1")
    assert (get_verdict(approved, approved), get_verdict(approved, linked)) == ("allow", "allow")


def test_revoke_applies_to_every_branch_until_next_approval(approved):
    approved.git("branch", "old")
    approved.run("revoke", "1")
    approved.git("checkout", "-q", "old")
    shutil.rmtree(approved.root / ".git/contracts")
    assert "elsewhere in this clone" in approved.run("which", ORDERS, status=1).out
    assert get_verdict(approved, approved) == "block"
    approved.sh("git checkout -q main && contracts approve --yes 1 && git checkout -q old")
    assert get_verdict(approved, approved) == "allow"


def test_approving_new_document_does_not_restore_old_approval(approved):
    approved.git("branch", "old")
    approved.run("revoke", "1")
    approved.write(DOCUMENT, "# A better design\n")
    approved.run("approve", "1")
    approved.git("checkout", "-q", "old")
    assert (approved.state(), get_verdict(approved, approved)) == ("stale", "block")


def test_damaged_withdrawal_copy_blocks_edits(approved):
    approved.git("branch", "old")
    approved.run("revoke", "1")
    approved.git("checkout", "-q", "old")
    (copy,) = approved.root.glob(".git/contracts-withdrawals/**/*-revoke-*")
    assert approved.edit(copy).verdict == "block"
    copy.write_text("{}")
    assert "copy of a record is damaged" in approved.edit(ORDERS).err


@pytest.mark.parametrize(
    ("start", "end"),
    sample_cases(
        [
            ("git merge other", "git commit --no-edit"),
            ("git merge other", "git merge --abort"),
            ("git merge --squash other", "git commit -m squash"),
            ("git rebase other", "git rebase --continue"),
            ("git cherry-pick other", "git cherry-pick --continue"),
            ("git revert HEAD~1", "git revert --continue"),
        ],
        3,
    ),
)
def test_conflicted_file_is_allowed_until_operation_ends(repository, start, end):
    repository.sh(
        f"git checkout -qb other; echo theirs > {BILLING}; git commit -qam theirs; git checkout -q main;"
        f"echo first > {BILLING}; git commit -qam first; echo ours > {BILLING}; git commit -qam ours"
    )
    repository.sh(start, 1)
    assert (get_verdict(repository, repository, BILLING), get_verdict(repository, repository)) == (
        "allow",
        "block",
    )
    repository.write(BILLING, "both\n")
    repository.git("add", BILLING)
    assert repository.which(BILLING)["reason"] == "conflicted"
    repository.run("check", "--staged", status=1)
    repository.sh(f"{end} || git rebase --skip", env={"GIT_EDITOR": "true"})
    assert get_verdict(repository, repository, BILLING) == "block"


def test_gate_config_stays_blocked_during_merge(repository):
    repository.sh(
        f"git checkout -qb other; echo '# a' >> {CONFIG}; git commit -qam a; git checkout -q main;"
        f"echo '# b' >> {CONFIG}; git commit -qam b; git merge other",
        1,
    )
    assert repository.edit(CONFIG).verdict == "block"
    assert "Next: finish or abort the merge. Then run" in repository.edit(ORDERS).err


def test_review_of_proposal_in_linked_worktree(repository):
    linked = add_worktree(repository)
    propose_contract(linked)
    linked.write(DOCUMENT, "# Orders\n\nNot yet committed.\n")
    linked.sh("git config extensions.worktreeConfig true; git config --worktree user.email bot@x")
    before = repository.snapshot_state()
    assert list_pending(repository) == [("C-001-orders", str(linked.root))]
    assert "Not yet committed." in repository.run("show", "1").out
    repository.run("approve", "1")
    assert (linked.edit(ORDERS).verdict, repository.snapshot_state(), list_pending(repository)) == (
        "allow",
        before,
        [],
    )
    assert json.loads(linked.records("approve")[0].read_text())["by"] == ANA
    linked.sh(f"echo '# x' >> {MANIFEST}")
    assert f"changes in {linked.root}" in repository.run("revoke", "1", status=1).err
    linked.git("restore", MANIFEST)
    repository.run("revoke", "1")
    assert linked.edit(ORDERS).verdict == "block"


@pytest.mark.parametrize("action", sample_cases(["revoke", "reject"], 2))
def test_new_approval_commits_the_withdrawal_that_it_overrides(approved, action):
    approved.git("checkout", "-qb", "side")
    approved.run(action, "1", "-m", "No")
    approved.git("checkout", "-q", "main")
    blocked = approved.edit(ORDERS)
    assert blocked.verdict == "block"
    approved.run("approve", "1")
    assert (approved.edit(ORDERS).verdict, len(approved.records(action))) == ("allow", 1)
    approved.run("verify")
    assert approved.clone("other", BEN).edit(ORDERS).verdict == "allow"


@pytest.mark.parametrize("entries", sample_cases(["files", "manifest"], 2))
def test_step_copies_contract_from_main_worktree(repository, entries):
    repository.write(CONFIG, f"require_records: true\nentries: {entries}\n")
    repository.commit()
    start = repository.git("rev-parse", "HEAD")
    linked = add_worktree(repository)
    propose_contract(repository)
    repository.run("approve", "1")
    linked.write(ORDERS, "done\n")
    linked.commit()
    linked.run("close", "1")
    assert (linked.state(), linked.git("status", "--porcelain")) == ("closed", "")
    assert linked.run("draft", "Orders", "--scope", "x").out.startswith("C-002-orders")
    elsewhere = linked.clone("elsewhere", BEN, install=False)
    elsewhere.run("check", "--base", start)
    elsewhere.run("verify")


def test_worktree_without_manifest_commits_in_main_worktree(repository):
    linked = add_worktree(repository, revision="HEAD~")
    assert str(repository.root) in linked.run("draft", "Orders", "--scope", "src/orders").err
    linked.write(DOCUMENT, "# Written in the worktree\n")
    linked.run("propose", "1")
    assert repository.read(DOCUMENT) == "# Written in the worktree\n"
    linked.run("approve", "1")
    linked.run("allow", BILLING, "-m", "Fix")
    linked.run("reviewers", "add", ANA)
    assert {repository.edit(linked.root / path).verdict for path in (ORDERS, BILLING)} == {"allow"}
    assert (
        "require_records" in repository.read(CONFIG)
        and repository.git("status", "--porcelain") == ""
    )


def test_document_changed_in_two_worktrees_is_not_overwritten(drafted):
    linked = add_worktree(drafted, revision="HEAD~2")
    linked.write(DOCUMENT, "the agent's")
    drafted.write(DOCUMENT, "the person's")
    assert "uncommitted" in linked.run("propose", "1", status=1).err
    assert drafted.read(DOCUMENT) == "the person's"


def test_repeated_revoke_restores_missing_withdrawal_copies(approved):
    approved.git("branch", "earlier")
    approved.run("revoke", "1")
    approved.sh("rm -r .git/contracts-withdrawals")
    assert "Nothing to do" in approved.run("revoke", "1").out
    approved.git("checkout", "-q", "earlier")
    assert approved.state() == "revoked"
