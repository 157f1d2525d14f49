import re

import pytest

from tests.support.forge import Forge, commit_feature, passes_verify, run_advice
from tests.support.repository import ANA, BILLING, CONFIG, MANIFEST, ORDERS

LINES = "".join(f"line {number}\n" for number in range(20))


@pytest.fixture
def forge(repository):
    return Forge(repository)


def revert_commit(repository, commit, branch="undo"):
    repository.git("checkout", "-qb", branch)
    repository.git("revert", "--no-edit", commit)


def list_log_actions(repository, *name):
    return [event["action"] for event in repository.run("log", *name, "--json").json]


@pytest.mark.parametrize("entries", ["manifest", "files"])
def test_reverted_pull_request_is_a_withdrawal_and_can_come_back(repository, entries):
    repository.write(CONFIG, f"require_records: true\nentries: {entries}\n")
    repository.commit()
    forge = Forge(repository)
    commit_feature(repository, "Orders", ORDERS)
    merged_commit = forge.squash_branch()
    revert_commit(repository, merged_commit)
    assert "Withdrawn: C-001-orders" in forge.check().out
    rows = forge.check("--json", "--all").json
    assert [row["reason"] for row in rows if row["path"] == ORDERS] == ["withdrawn"]
    withdrawn = forge.squash_branch()
    assert passes_verify(repository) and repository.states() == {}
    events = repository.run("log", "orders", "--json").json
    assert [(event["action"], event["commit"]) for event in events] == [
        ("draft", merged_commit),
        ("approve", merged_commit),
        ("close", merged_commit),
        ("withdraw", withdrawn),
    ]
    revert_commit(repository, withdrawn, "redo")
    restored = forge.squash_branch()
    assert passes_verify(repository) and repository.state() == "closed"
    assert list_log_actions(repository) == ["draft", "approve", "close", "withdraw", "restore"]
    revert_commit(repository, restored, "again")
    forge.squash_branch()
    assert passes_verify(repository)


def test_withdrawal_passes_before_it_is_committed(repository, forge):
    repository.git("checkout", "-qb", "topic")
    repository.run("allow", "src", "-m", "Fix")
    repository.sh(
        f"echo x > src/new.py; git rm -q {BILLING}; chmod +x {ORDERS}; ln -s new.py src/link"
    )
    repository.commit()
    repository.git("revert", "--no-commit", forge.squash_branch())
    assert "Withdrawn" in repository.run("check", "--staged").out
    repository.git("reset", "-q")
    assert "Withdrawn" in repository.run("check").out and passes_verify(repository)
    repository.write(BILLING, "not as it was")
    assert f"not undone: {BILLING}" in repository.run("check", status=1).out


def test_revert_keeps_later_work_on_the_same_file_and_may_not_undo_it(repository):
    repository.write(ORDERS, LINES)
    repository.commit()
    forge = Forge(repository)
    commit_feature(repository, "First", ORDERS, "first\n" + LINES)
    first = forge.squash_branch()
    commit_feature(repository, "Second", ORDERS, "first\n" + LINES + "second\n")
    forge.squash_branch()
    repository.git("checkout", "-qb", "undo")
    repository.git("revert", "--no-commit", first, status=None)
    repository.git("checkout", "main", "--", MANIFEST)
    text = repository.read(MANIFEST)
    repository.write(MANIFEST, text[: text.index("id: C-001")] + text[text.index("id: C-002") :])
    repository.commit()
    assert repository.read(ORDERS) == LINES + "second\n" and forge.list_refused() == {}
    repository.write(ORDERS, LINES)
    repository.commit()
    assert forge.list_refused()[ORDERS] == "unapproved"


def test_withdrawal_opens_nothing_else_in_its_scope(repository, forge):
    repository.git("checkout", "-qb", "topic")
    repository.run("allow", "src", "-m", "Fix")
    repository.write(ORDERS, "x")
    repository.commit()
    revert_commit(repository, forge.squash_branch())
    repository.write(BILLING, "x")
    repository.commit()
    assert forge.list_refused() == {BILLING: "uncovered"}


@pytest.mark.parametrize("how", ["merge commit", "commit by commit"])
def test_other_ways_to_merge_and_revert(repository, how):
    start = repository.git("rev-parse", "HEAD")
    commit_feature(repository, "Orders", ORDERS)
    repository.git("branch", "bystander", start)
    if how == "merge commit":
        repository.sh("git checkout -q main && git merge -q --no-ff --no-edit orders")
        undo = "git revert --no-edit -m 1 HEAD"
    else:
        repository.sh("git checkout -q main && git merge -q orders")
        undo = f"git revert --no-edit {start}..HEAD"
    repository.sh("git checkout -q bystander && git merge -q --no-ff --no-edit main")
    repository.sh(f"git checkout -qb undo main && {undo}")
    assert "Withdrawn" in repository.run("check", "--base", "main").out
    repository.sh("git checkout -q main && git merge -q --no-ff --no-edit undo")
    repository.sh("git checkout -q bystander && git merge -q --no-ff --no-commit main")
    repository.run("check", "--staged")
    repository.commit()
    assert passes_verify(repository) and list_log_actions(repository) == [
        "draft",
        "approve",
        "close",
        "withdraw",
    ]


@pytest.fixture
def removed_contract(repository, forge):
    """A branch that removes a contract and keeps its work."""
    commit_feature(repository, "Orders", ORDERS)
    revert_commit(repository, forge.squash_branch())
    repository.git("checkout", "main", "--", ORDERS)
    repository.git("commit", "-q", "--amend", "--no-edit")
    return repository


def test_removing_a_contract_but_not_its_work_fails_until_it_is_kept(removed_contract, forge):
    assert set(forge.list_refused().values()) == {"record-deleted"}
    output = removed_contract.run("check", "--base", "main", status=1, cwd="src").out
    assert output.count(f"its work is not undone: {ORDERS}") == 1
    run_advice(removed_contract, output, cwd="src")
    removed_contract.commit()
    assert removed_contract.git("diff", "main") == ""


def test_removal_passes_once_its_work_is_undone(removed_contract, forge):
    removed_contract.git("checkout", "main~1", "--", ORDERS)
    removed_contract.commit()
    assert forge.list_refused() == {} and passes_verify(removed_contract)


def test_verify_gives_one_fault_for_a_removed_contract_and_its_advice_settles_it(removed_contract):
    (fault,) = removed_contract.run("verify", "--json", status=1).json
    assert f"did not undo its work ({ORDERS})" in fault["message"]
    assert list_log_actions(removed_contract, "1")[-1] == "remove"
    run_advice(removed_contract, fault["message"])
    removed_contract.commit()
    removed_contract.run("sync")
    assert len(removed_contract.run("verify", "--json", status=1).json) == 1
    removed_contract.run("revoke", "1")
    assert f"{ANA} has since run revoke" in removed_contract.run("verify").out


def test_dropping_only_a_revoke_stays_a_fault(approved):
    approved.run("revoke", "1")
    (revoke,) = approved.records("revoke")
    revert_commit(approved, "HEAD")
    output = approved.run("check", "--base", "main", status=1).out
    assert "a record was deleted" in output
    assert "removed in commit" in approved.run("verify", status=1).out
    approved.sh(re.search("`(contracts sync)`", output)[1])
    assert revoke.exists() and approved.state() == "revoked"
    approved.run("check", "--base", "main")


def test_advice_on_reverting_an_approval_ends_in_a_pass(drafted):
    forge = Forge(drafted)
    drafted.git("checkout", "-qb", "topic")
    drafted.run("approve", "1")
    revert_commit(drafted, forge.squash_branch())
    output = drafted.run("check", "--base", "main", status=1).out
    run_advice(drafted, output)
    drafted.commit()
    drafted.run_suggested(re.search("`(contracts revoke .*?)`", output)[1])
    drafted.run("verify")
    forge.squash_branch()
    assert passes_verify(drafted)


@pytest.mark.parametrize("is_committed", [True, False])
def test_reverted_close_stays_locked_and_passes_after_one_sync(approved, is_committed):
    forge, original = Forge(approved), approved.read(ORDERS)
    approved.git("checkout", "-qb", "topic")
    approved.replace(ORDERS, "value = 1", "value = 2")
    approved.commit()
    approved.run("close", "1")
    merged_commit = forge.squash_branch()
    approved.git("checkout", "-qb", "undo")
    approved.git("revert", "--no-edit" if is_committed else "--no-commit", merged_commit)
    assert (approved.read(ORDERS), approved.edit(ORDERS).verdict) == (original, "block")
    options = ("--base", "main") if is_committed else ("--staged",)
    assert "`contracts sync`" in approved.run("check", *options, status=1).out
    approved.run("sync")
    approved.run("check", *options)
    approved.commit()
    approved.run("verify")
    forge.squash_branch()
    assert (approved.state(), approved.edit(ORDERS).verdict) == ("closed", "block")
    assert passes_verify(approved)
    assert approved.run("blame", f"{ORDERS}:2", "--json").json[0]["outcome"] == "withdrawn"


def test_submodule_is_put_back_like_a_file(repository, forge):
    def point_at(commit):
        repository.git("update-index", "--add", "--cacheinfo", f"160000,{commit},src/library")
        repository.git("commit", "-qm", "Point")

    first, second = repository.git("rev-list", "-2", "HEAD").split()
    repository.git("checkout", "-qb", "topic")
    repository.run("allow", "src", "-m", "Fix")
    point_at(first)
    revert_commit(repository, forge.squash_branch())
    assert forge.list_refused() == {}
    point_at(second)
    assert forge.list_refused()["src/library/"] == "uncovered"


def test_approval_may_not_come_back_without_its_revoke(repository, forge):
    repository.git("checkout", "-qb", "topic")
    repository.run("allow", ORDERS, "-m", "Fix")
    repository.git("branch", "unrevoked")
    repository.run("revoke", "1")
    revert_commit(repository, forge.squash_branch())
    forge.squash_branch()
    repository.sh("git checkout -qb back && git checkout unrevoked -- . && git commit -qm back")
    assert list(forge.list_refused().values()) == ["record-missing"]
    assert "has come back without this" in repository.run("verify", status=1).out
    run_advice(repository, repository.run("check", "--base", "main", status=1).out)
    repository.commit()
    repository.run("sync")
    assert (
        forge.list_refused() == {} and passes_verify(repository) and repository.state() == "revoked"
    )


def test_new_contract_may_take_a_withdrawn_ones_id(repository, forge):
    commit_feature(repository, "Orders", ORDERS)
    revert_commit(repository, forge.squash_branch())
    forge.squash_branch()
    repository.git("branch", "-qD", "orders")
    commit_feature(repository, "Orders", "src/billing/tax.py", close=False)
    forge.squash_branch()
    assert passes_verify(repository) and list_log_actions(repository)[3:] == [
        "withdraw",
        "draft",
        "approve",
    ]


def test_revoke_that_landed_meanwhile_is_not_left_behind(repository, forge):
    commit_feature(repository, "Orders", ORDERS, close=False)
    revert_commit(repository, forge.squash_branch())
    repository.git("checkout", "-q", "main")
    repository.run("revoke", "1")
    repository.git("checkout", "-q", "undo")
    assert "a record was deleted" in repository.run("check", "--base", "main", status=1).out


def test_shallow_clone_neither_passes_nor_faults_a_withdrawal(repository, forge):
    commit_feature(repository, "Orders", ORDERS)
    revert_commit(repository, forge.squash_branch())
    clone = repository.clone("shallow", ANA, "--depth=2", install=False)
    assert "--unshallow" in clone.run("check", "--base", "HEAD~1", status=2).err
    assert "0 faults" in clone.run("verify").out


@pytest.mark.parametrize("close", [True, False])
def test_closed_contract_that_comes_back_covers_only_its_old_work(repository, forge, close):
    commit_feature(repository, "Orders", ORDERS, close=close)
    revert_commit(repository, forge.squash_branch())
    revert_commit(repository, forge.squash_branch(), "redo")
    assert "Restored: C-001-orders" in forge.check().out
    repository.write(ORDERS, "something else")
    repository.commit()
    if close:
        assert forge.list_refused() == {ORDERS: "used-up"}
        repository.run_suggested(
            re.search("`(contracts approve .*?)`", forge.check(status=1).out)[1]
        )
    assert forge.list_refused() == {}


def test_restore_keeps_later_work_on_the_same_file(repository):
    repository.write(CONFIG, "require_records: true\nentries: files\n")
    repository.write(ORDERS, LINES)
    repository.commit()
    forge = Forge(repository)
    commit_feature(repository, "First", ORDERS, "first\n" + LINES)
    revert_commit(repository, forge.squash_branch())
    withdrawn = forge.squash_branch()
    commit_feature(repository, "Second", ORDERS, LINES + "second\n")
    forge.squash_branch()
    revert_commit(repository, withdrawn, "redo")
    assert forge.list_refused() == {} and repository.read(ORDERS) == "first\n" + LINES + "second\n"


def test_revert_is_not_early_work_of_the_contract_that_follows_it(repository, forge):
    commit_feature(repository, "First", ORDERS)
    revert_commit(repository, forge.squash_branch())
    commit_feature(repository, "Second", ORDERS, "better\n")
    assert "Note: Code" not in forge.check().out
