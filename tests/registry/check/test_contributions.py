"""Valid history passes: approvals that have ended, stacked branches and moved directories."""

import json

import pytest

from gate.core.records import Record
from tests.support.forge import Forge, commit_feature, passes_verify
from tests.support.repository import ANA, BEN, BILLING, CONFIG, MANIFEST, ORDERS

ALLOWED, IN_TIME, ENDED, LATE = (f"2020-01-{day}T00:00:00Z" for day in ("01", "02", "08", "09"))


def build_date_environment(at):
    return {"GIT_AUTHOR_DATE": at}


def allow_in_the_past(repository, path):
    known = repository.records()
    repository.run("allow", path, "-m", "Fix")
    (file,) = set(repository.records()) - set(known)
    old = Record({**json.loads(file.read_text()), "at": ALLOWED, "expires": ENDED})
    file.unlink()
    repository.write(old.file, json.dumps(old.fields))
    repository.git("add", "-A")
    repository.git("commit", "-q", "--amend", "--no-edit", "--date", ALLOWED)


def commit_work(repository, path, at):
    repository.write(path, at)
    repository.git("commit", "-qam", "Work", env=build_date_environment(at))


@pytest.fixture
def expired_forge(repository):
    """A branch whose `allow` ended while it waited for review."""
    forge = Forge(repository)
    repository.git("checkout", "-qb", "topic")
    allow_in_the_past(repository, "src")
    commit_work(repository, ORDERS, IN_TIME)
    return forge


def test_approval_that_arrives_covers_the_commits_authored_before_it_ended(
    repository, expired_forge
):
    assert f"Expired at {ENDED}: C-001-fix still covers" in expired_forge.check().out
    commit_work(repository, BILLING, ENDED)
    assert expired_forge.list_refused() == {BILLING: "unapproved"}
    late = repository.git("rev-parse", "HEAD")[:10]
    assert f"Commit {late} was authored after" in expired_forge.check(status=1).out
    commit_work(repository, ORDERS, LATE)
    assert expired_forge.list_refused().keys() == {ORDERS, BILLING}
    assert "is not renewed" in repository.run("approve", "1", status=1).err
    assert "`contracts allow src/" in expired_forge.check(status=1).out
    repository.run("allow", ORDERS, BILLING, "-m", "Late work")
    assert expired_forge.list_refused() == {}


@pytest.mark.parametrize(("step", "refused"), [("close", {}), ("revoke", {ORDERS: "unapproved"})])
def test_expired_approval_may_be_closed_since_but_not_revoked(
    repository, expired_forge, step, refused
):
    repository.run(step, "1")
    assert expired_forge.list_refused() == refused


def test_release_passes_with_a_late_squash_and_the_base_then_covers_nothing(
    repository, expired_forge
):
    repository.git("branch", "release", "main")
    expired_forge.squash_branch(env=build_date_environment(LATE))
    assert "still covers" in repository.run("check", "--base", "release").out
    repository.git("checkout", "-qb", "backdated")
    commit_work(repository, BILLING, IN_TIME)
    assert expired_forge.list_refused() == {BILLING: "unapproved"}


def test_expired_change_can_be_reverted_and_brought_back(repository, expired_forge):
    merged_commit = expired_forge.squash_branch()
    for branch in ("undo", "redo"):
        repository.sh(f"git checkout -qb {branch} && git revert --no-edit {merged_commit}")
        merged_commit = expired_forge.squash_branch()
        assert passes_verify(repository)
    assert repository.read(ORDERS) == IN_TIME


def test_merging_the_base_in_later_is_not_late_work(repository):
    lines = "".join(f"{number}\n" for number in range(20))
    repository.write(ORDERS, lines)
    repository.commit()
    repository.git("checkout", "-qb", "topic")
    allow_in_the_past(repository, ORDERS)
    repository.write(ORDERS, lines + "topic\n")
    repository.git("commit", "-qam", "Work", env=build_date_environment(IN_TIME))
    repository.git("checkout", "-q", "main")
    repository.write(ORDERS, "main\n" + lines)
    repository.commit()
    repository.sh("git checkout -q topic && git merge -q --no-commit main")
    repository.run("check", "--staged")
    repository.commit()
    repository.run("check", "--base", "main")


def test_stacked_branch_passes_after_its_parent_was_squashed(repository):
    repository.write(CONFIG, "require_records: true\nentries: files\n")
    repository.commit()
    forge = Forge(repository)
    commit_feature(repository, "Parent", ORDERS)
    commit_feature(repository, "Child", BILLING)
    repository.git("checkout", "-q", "parent")
    forge.squash_branch()
    repository.git("checkout", "-q", "child")
    output = forge.check().out
    assert "C-002-child" in output and "parent" not in output and ORDERS not in output
    forge.squash_branch()
    assert passes_verify(repository)
    repository.git("checkout", "-q", "child")
    repository.write(ORDERS, "more")
    repository.commit()
    assert forge.list_refused() == {ORDERS: "unapproved"}


def test_base_may_have_built_on_the_parents_file_but_not_have_undone_it(repository):
    lines = "".join(f"{number}\n" for number in range(20))
    repository.write(ORDERS, lines)
    repository.commit()
    forge = Forge(repository)
    commit_feature(repository, "Parent", ORDERS, "parent\n" + lines)
    forge.squash_branch()
    for text, refused in (("parent\n" + lines + "later\n", {}), (lines, {ORDERS: "unapproved"})):
        forge.clone.git("checkout", "-q", "main")
        forge.clone.write(ORDERS, text)
        forge.clone.commit()
        repository.git("checkout", "-q", "parent")
        assert forge.list_refused() == refused


def move_project(repository):
    repository.git("checkout", "-qb", "move")
    repository.sh(f"mkdir app && git mv src docs .contracts .claude {MANIFEST} app")


def test_moved_project_passes_and_keeps_its_history(approved):
    approved.run("close", "1")
    approved.run("reviewers", "add", BEN)  # a roster by which the approval would not count
    before = approved.run("log", "--json").json
    forge = Forge(approved)
    move_project(approved)
    approved.run("check", "--staged")
    approved.git("reset", "-q")
    approved.run("check")
    approved.commit()
    assert "Moved: the project in ./ is now in ./app/." in forge.check().out
    forge.squash_branch()
    assert approved.run("log", "--json", cwd="app").json == before and passes_verify(
        approved, "app"
    )


@pytest.mark.parametrize(
    ("command", "path", "reason"),
    [
        (f"echo x > app/{BILLING}", f"app/{BILLING}", "uncovered"),
        ("echo x > app/src/new.py", "app/src/new.py", "uncovered"),
        (f"rm app/{BILLING}", BILLING, "uncovered"),
        (f"mkdir -p src/billing; mv app/{BILLING} {BILLING}", BILLING, "uncovered"),
    ],
)
def test_move_hides_no_other_change(approved, command, path, reason):
    move_project(approved)
    approved.sh(f"{command}; echo x > app/{ORDERS}")
    uncommitted = approved.run("check", "--json", status=1).json
    approved.commit()
    assert approved.run("check", "--base", "main", "--json", status=1).json == uncommitted
    assert [(row["path"], row["reason"]) for row in uncommitted] == [(path, reason)]


def test_move_hides_no_deleted_record(approved):
    approved.run("revoke", "1")
    move_project(approved)
    approved.sh("rm app/.contracts/records/*/*revoke*")
    approved.commit()
    assert "a record was deleted" in approved.run("check", "--base", "main", status=1).out
    assert "removed in commit" in approved.run("verify", status=1, cwd="app").out


def test_branch_from_before_a_move_is_still_evaluated(approved):
    move_project(approved)
    approved.commit()
    approved.git("checkout", "-qb", "topic", "main")
    approved.write(ORDERS, "x")
    approved.write(BILLING, "x")
    approved.commit()
    rows = approved.run("check", "--base", "move", "--json", status=1).json
    assert [row["path"] for row in rows] == [BILLING]


def test_branch_from_before_init_is_evaluated_by_the_base(uninitialized_repository):
    uninitialized_repository.git("branch", "topic")
    uninitialized_repository.run("init")
    uninitialized_repository.git("checkout", "-q", "topic")
    uninitialized_repository.write(ORDERS, "x")
    uninitialized_repository.commit()
    assert ORDERS in uninitialized_repository.run("check", "--base", "main", status=1).out


def test_seventy_projects_need_few_open_files_and_can_all_move(uninitialized_repository):
    for number in range(70):
        uninitialized_repository.write(
            f"p/{number}/{MANIFEST}", "contract_gate: {protected_paths: src}\n"
        )
        uninitialized_repository.write(f"p/{number}/src/a.py", f"{number}")
    uninitialized_repository.commit()
    uninitialized_repository.sh(
        "git checkout -qb topic; for file in p/*/src/a.py; do echo >> $file; done"
    )
    uninitialized_repository.commit()
    result = uninitialized_repository.sh(
        "ulimit -n 256; contracts check --base main --json", status=1
    )
    assert len(result.json) == 70
    uninitialized_repository.sh("git checkout -qb move main; git mv p packages")
    assert uninitialized_repository.run("check", "--staged").out.count("Moved") == 70


def test_owners_are_the_bases_and_a_change_to_them_is_listed(repository):
    repository.write(CONFIG, f"reviewers: [{ANA}, {BEN}]\nowners: CODEOWNERS\n")
    repository.write(".github/CODEOWNERS", f"src/orders/ {BEN}\n")
    repository.commit()
    forge = Forge(repository)
    repository.git("checkout", "-qb", "topic")
    repository.write(".github/CODEOWNERS", f"src/orders/ {ANA}\n")
    repository.commit()
    repository.run("allow", ORDERS, "-m", "Fix")
    repository.write(ORDERS, "x")
    repository.commit()
    assert forge.list_refused() == {ORDERS: "unapproved"}
    output = forge.check(status=1).out
    assert f"an owner: {BEN}" in output and "Changed setting: .github/CODEOWNERS" in output
    repository.set_git_user(BEN)
    repository.run("approve", "1")
    assert forge.list_refused() == {} and repository.state() == "closed"
    repository.write(ORDERS, "y")
    repository.commit()
    assert forge.list_refused() == {ORDERS: "unapproved"}


def test_ended_approval_that_comes_back_covers_no_new_work(repository, expired_forge):
    merged_commit = expired_forge.squash_branch()
    repository.sh(f"git checkout -qb undo && git revert --no-edit {merged_commit}")
    repository.sh(
        f"git checkout -qb redo {expired_forge.squash_branch()} && git revert --no-commit HEAD"
    )
    repository.write(BILLING, "more")
    repository.commit()
    assert expired_forge.list_refused() == {BILLING: "used-up"}


def test_late_work_that_is_undone_again_does_not_count(repository, expired_forge):
    commit_work(repository, ORDERS, LATE)
    assert expired_forge.list_refused() == {ORDERS: "unapproved"}
    repository.git("revert", "--no-edit", "HEAD")
    assert expired_forge.list_refused() == {}


def test_release_passes_with_an_ended_approval_and_a_withdrawal_on_one_file(
    repository, expired_forge
):
    repository.git("branch", "release", "main")
    expired_forge.squash_branch()
    commit_feature(repository, "Mistake", ORDERS)
    merged_commit = expired_forge.squash_branch()
    repository.sh(f"git checkout -qb undo && git revert --no-edit {merged_commit}")
    expired_forge.squash_branch()
    assert "Note: Code" not in repository.run("check", "--base", "release").out
