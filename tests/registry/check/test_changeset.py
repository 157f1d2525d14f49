"""Own files, merges with conflicts, pre-commit, and the advice of `check` and `verify`."""

import re

import pytest

from tests.support.forge import passes_verify, run_advice
from tests.support.repository import (
    ANA,
    BEN,
    BILLING,
    CONFIG,
    DOCUMENT,
    LAUNCHER,
    MANIFEST,
    ORDERS,
    TestRepository,
)


@pytest.mark.parametrize(
    "path", ["pkg/.claude/settings.json", f"pkg/{LAUNCHER}", "pkg/.contracts/a", ".contracts/notes"]
)
def test_which_and_check_agree_on_an_own_file_that_is_no_projects(repository, path):
    repository.write(path, "{}")
    (row,) = repository.run("check", "--json", status=1).json
    assert (row["path"], row["verdict"], row["reason"]) == (path, "block", "own-file")
    assert (repository.which(path)["verdict"], repository.which(path)["reason"]) == (
        "block",
        "own-file",
    )
    repository.sh(re.search("`(contracts draft .*?)`", row["rule"])[1])
    repository.run("check", status=1)
    repository.run("approve", "1")
    assert f"  {path}" in repository.run("check").out


@pytest.mark.parametrize("path", [".claude/settings.json", ".gemini/settings.json", LAUNCHER])
def test_projects_installation_file_is_listed(repository, path):
    repository.write(path, "{}")
    assert repository.which(path)["reason"] == "own-file"
    assert f"Changed setting: {path}." in repository.run("check").out


def test_installation_file_above_a_project_is_listed(uninitialized_repository):
    uninitialized_repository.run("init", "--protect", "orders", cwd="src")
    uninitialized_repository.write(".claude/settings.json", "{}")
    assert "Changed setting: .claude/settings.json." in uninitialized_repository.run("check").out


def test_new_project_within_another_is_listed(repository):
    repository.write(f"tests/fixture/{MANIFEST}", "contract_gate: {protected_paths: x}")
    assert f"tests/fixture/{MANIFEST} is new" in repository.run("check").out


def test_result_of_a_conflict_is_evaluated_and_the_advice_ends_the_merge(repository):
    repository.sh(f"git checkout -qb topic; echo topic > {ORDERS}; git commit -qam topic")
    repository.sh(f"git checkout -q main; echo main > {ORDERS}; git commit -qam main")
    repository.run("install", "git")
    repository.sh("git checkout -q topic; git merge main", status=1)
    assert repository.edit(ORDERS).verdict == "allow"
    repository.write(ORDERS, "both\n")
    repository.git("add", ORDERS)
    advice = repository.sh("git commit --no-edit", status=1).text
    assert f"Blocked: {ORDERS}" in advice
    repository.sh(re.search("`(git commit .*?)`", advice)[1], env={"GIT_EDITOR": "true"})
    repository.run("check", "--base", "main", status=1)
    repository.run_suggested(re.search("`(contracts allow .*?)`", advice)[1])
    repository.run("check", "--base", "main")


def test_worktree_may_commit_what_the_main_worktree_has_approved(repository):
    repository.git("worktree", "add", "-q", "../linked")
    linked = TestRepository(repository.root.parent / "linked")
    repository.run("allow", ORDERS, "-m", "Fix")
    for path, verdict, status in ((ORDERS, "allow", 0), (BILLING, "block", 1)):
        assert linked.edit(path).verdict == verdict
        linked.write(path, "x")
        linked.git("add", path)
        linked.run("check", "--staged", status=status)
    assert "C-001-fix" in linked.run("check", status=1).out


def test_worktree_from_before_init_is_under_the_main_worktrees_manifest(uninitialized_repository):
    uninitialized_repository.git("worktree", "add", "-q", "../linked")
    linked = TestRepository(uninitialized_repository.root.parent / "linked")
    uninitialized_repository.run("init")
    uninitialized_repository.run("allow", ORDERS, "-m", "Fix")
    for path, status in ((ORDERS, 0), (BILLING, 1)):
        linked.write(path, "x")
        assert path in linked.run("check", status=status).out


def test_pre_commit_with_a_range_evaluates_those_commits(repository):
    for path in (ORDERS, "README.md"):
        repository.write(path, "x")
        repository.commit()
    repository.run("check", "--staged")
    for start, end, status in (
        ("HEAD~2", "HEAD", 1),
        ("HEAD~2", "HEAD~1", 1),
        ("HEAD~1", "HEAD", 0),
    ):
        env = {"PRE_COMMIT_FROM_REF": start, "PRE_COMMIT_TO_REF": end}
        repository.run("check", "--staged", env=env, status=status)


def test_entry_file_is_evaluated_like_an_entry_in_the_manifest(repository):
    file = ".contracts/entries/by-hand.yaml"
    repository.write(file, "id: by-hand\nscope: [src]\nstatus: approved\n")
    repository.write(ORDERS, "x")
    rows = repository.run("check", "--json", status=1).json
    assert {row["path"]: row["reason"] for row in rows} == {
        file: "unrecorded",
        ORDERS: "unapproved",
    }
    repository.commit()
    repository.run("approve", "by-hand")
    repository.write(ORDERS, "y")
    repository.run("check")


def test_verify_names_invalid_entry_files_and_owners_with_their_lines(repository):
    repository.write(CONFIG, f"reviewers: [{ANA}]\nowners: CODEOWNERS\n")
    repository.write("CODEOWNERS", f"* {ANA}\nsrc/ @acme/api\n!docs {ANA}\n")
    repository.write(".contracts/entries/a.yaml", "id: a\nscope: [src]\nstatus: aproved\n")
    repository.write(".contracts/entries/b.yaml", "id: b\nstatus: draft\nscope: [src/odrers]\n")
    repository.commit()
    rows = repository.run("verify", "--json", status=1).json
    assert {(row["level"], row["file"], row["line"]) for row in rows} == {
        ("fault", "CODEOWNERS", 3),
        ("warning", "CODEOWNERS", 2),
        ("fault", ".contracts/entries/a.yaml", 3),
        ("warning", ".contracts/entries/b.yaml", 3),
    }
    (unknown_owner_message,) = (row["message"] for row in rows if row["line"] == 2)
    repository.sh("git rm -qr .contracts/entries; sed -i.old 3d CODEOWNERS; git commit -qam Mend")
    repository.sh(re.search("`(.*)`", unknown_owner_message)[1].replace("EMAIL", BEN))
    assert passes_verify(repository)


def test_verifys_advice_on_a_record_removed_from_the_work_tree(approved):
    approved.records("approve")[0].unlink()
    run_advice(approved, approved.run("verify", status=1, cwd="src").out, cwd="src")
    assert passes_verify(approved)


def test_verifys_advice_on_a_changed_record(approved):
    approved.replace(approved.records("approve")[0], ANA, BEN)
    approved.commit()
    run_advice(approved, approved.run("verify", status=1).out)
    approved.commit()
    assert "A person then approves" in approved.run("verify", status=1).out
    approved.run("approve", "1")
    assert "0 faults" in approved.run("verify").out


def test_verifys_advice_on_a_missing_document(approved):
    approved.git("rm", "-q", DOCUMENT)
    approved.commit()
    (fault,) = approved.run("verify", "--json", status=1).json
    assert "close the contract" in fault["message"]
    approved.run("close", "1")
    assert passes_verify(approved)


def test_verifys_advice_on_an_approval_that_never_counted(drafted):
    drafted.run("reviewers", "add", BEN)
    drafted.git("checkout", "-qb", "topic", "HEAD~1")
    drafted.run("approve", "1")
    (file,) = drafted.records("approve")
    drafted.git("checkout", "-q", "main")
    drafted.git("checkout", "topic", "--", str(file))
    advice = drafted.run("verify", status=1).out
    assert "not committed, and" in advice
    drafted.commit()
    drafted.sh(re.search("`(contracts revoke .*?)`", advice)[1])
    assert "0 faults" in drafted.run("verify").out


def test_log_says_how_an_approval_came_and_how_a_contract_was_closed(drafted):
    drafted.write(DOCUMENT, "# Orders\n\n```check\ntrue\n```\n")
    drafted.run("approve", "1")
    drafted.run("close", "1")
    rows = drafted.run("log", "--json").json
    assert [(row["via"], row["acceptance"]) for row in rows] == [
        (None, None),
        ("script", None),
        (None, "passed"),
    ]
