"""`audit` and `allow --commit`."""

import csv
import io

import pytest

from tests.support.forge import Forge
from tests.support.repository import ANA, BEN, BILLING, CONFIG, CY, MANIFEST, ORDERS
from tests.support.terminal import Terminal
from tests.support.workflow import append_config


def commit_change(repository, path, subject="Work", author=ANA):
    repository.write(path, repository.read(path) + f"# {subject}\n")
    repository.git("commit", "-qam", subject, f"--author=A <{author}>")
    return repository.git("rev-parse", "HEAD")


def list_rows(repository, *args, status=0):
    return repository.run("audit", "--json", *args, status=status).json


def list_outcomes(repository, *args, status=0):
    return [row["outcome"] for row in list_rows(repository, *args, status=status)]


def test_each_commit_has_a_row_until_the_last_is_ratified(approved):
    approved.git("tag", "v1")
    first = commit_change(approved, ORDERS, "Take orders", BEN)
    commit_change(approved, "README.md")
    hotfix = commit_change(approved, BILLING, "Hotfix")
    approved.git("tag", "v2")
    commit_change(approved, ORDERS)
    row, other = list_rows(approved, "v1..v2", status=1)
    assert row.pop("approved_at") and row == {
        **{"commit": first, "subject": "Take orders", "author": BEN, "outcome": "approved"},
        **{"paths": [ORDERS], "contracts": ["C-001-orders"], "approvers": [ANA], "revoked": []},
        **{"via": ["script"], "signed": False, "self_approved": False},
    }
    assert (other["commit"], other["outcome"], other["paths"]) == (hotfix, "unapproved", [BILLING])
    assert "2 of 3 commits changed" in approved.run("audit", "v1..v2", status=1).out
    assert "| +# Hotfix" in approved.run("allow", "--commit", hotfix, "-m", "Emergency").out
    _, ratified = list_rows(approved, "v1..v2")
    assert (ratified["outcome"], ratified["self_approved"]) == ("ratified", True)
    assert f"ratified by {ANA} on 2" in approved.run("audit").out
    assert approved.run("blame", BILLING, "--json").json[-1]["outcome"] == "ratified"
    assert approved.run("verify", "--json").json == []
    assert "Nothing to do" in approved.run("allow", "--commit", hotfix, "-m", "Again").out


def test_ratification_opens_no_path_even_if_it_is_marked_approved(repository):
    repository.run("allow", "--commit", commit_change(repository, ORDERS), "-m", "Typo")
    assert repository.state() == "closed"
    repository.replace(MANIFEST, "status: closed", "status: approved")
    repository.commit()
    assert repository.edit(ORDERS).verdict == "block"
    commit_change(repository, ORDERS, "More")
    assert list_outcomes(repository, status=1) == ["ratified", "unapproved"]


def test_ratified_commit_passes_check_and_survives_a_squash(repository):
    forge = Forge(repository)
    repository.git("switch", "-qc", "topic")
    commit_change(repository, ORDERS)
    terminal = Terminal(repository, "allow", "--commit", "HEAD")
    assert "+# Work" in terminal.answer("Why", "Typo")
    terminal.answer("Ratify 1 commit?", "y")
    assert terminal.finish() == 0
    forge.squash_branch()
    assert list_outcomes(repository) == ["approved"]


def test_without_self_approval_only_another_authors_commit_is_ratified(repository):
    append_config(repository, f"reviewers: [{ANA}, {BEN}]\nself_approval: false")
    own, other = commit_change(repository, ORDERS), commit_change(repository, BILLING, author=CY)
    assert "wrote commit" in repository.run("allow", "--commit", own, "-m", "A", status=1).err
    repository.run("allow", "--commit", other, "-m", "B")
    assert list_outcomes(repository, status=1) == ["unapproved", "ratified"]


def test_self_ratification_does_not_count_under_the_commits_own_settings(repository):
    append_config(repository, "self_approval: false")
    own = commit_change(repository, ORDERS)
    repository.replace(CONFIG, "self_approval: false", "")
    repository.commit()
    repository.run("allow", "--commit", own, "-m", "A")
    assert list_outcomes(repository, status=1) == ["unapproved"]


def test_quorum_takes_a_second_reviewer(repository):
    append_config(repository, f"reviewers: [{ANA}, {BEN}]\nquorum: 2")
    commit = commit_change(repository, ORDERS, author=CY)
    assert "contracts approve" in repository.run("allow", "--commit", commit, "-m", "Fix").out
    assert list_outcomes(repository, status=1) == ["unapproved"]
    repository.set_git_user(BEN)
    assert commit[:10] in repository.run("approve", "fix").text
    assert list_rows(repository)[0]["approvers"] == [ANA, BEN] and repository.state() == "closed"


def test_former_reviewers_approval_stays_signed(signing):
    signing.run("approve", "1")
    commit_change(signing, ORDERS)
    signing.write(CONFIG, f"reviewers: [{BEN}]\n")
    signing.commit()
    assert list_rows(signing)[0]["signed"] is True


def test_subject_stays_text_in_every_format(repository):
    subject = '=HYPERLINK("x") | `a` <b> \x1b[2J'
    commit_change(repository, ORDERS, subject)
    text, markdown, table = (
        repository.run("audit", "--format", name, status=1).out
        for name in ("text", "markdown", "csv")
    )
    (row,) = csv.DictReader(io.StringIO(table))
    assert row["subject"].startswith('\'=HYPERLINK("x")') and row["signed"] == "no"
    assert '`` =HYPERLINK("x") \\| `a` <b> ' in markdown and "\x1b" not in text + markdown + table


def test_commits_without_the_gate_are_counted_and_a_shallow_clone_fails(repository):
    repository.replace(MANIFEST, "mode: block", "mode: off")
    repository.commit()
    commit_change(repository, ORDERS)
    assert "1 commit had no manifest or the gate off" in repository.run("audit", "HEAD~..").err
    shallow = repository.clone("shallow", BEN, "--depth=1", install=False)
    assert list_outcomes(shallow, status=1) == ["shallow"]


@pytest.mark.parametrize("argument", ["main", "a...b", "nothing..HEAD"])
def test_invalid_range_is_an_error(repository, argument):
    assert argument.split("..")[0] in repository.run("audit", argument, status=2).err


def test_work_that_is_amended_into_a_ratification_is_not_covered(repository):
    repository.run("allow", "--commit", commit_change(repository, ORDERS), "-m", "Typo")
    repository.write(ORDERS, "value = 3\n")
    repository.git("commit", "-qa", "--amend", "--no-edit")
    assert list_outcomes(repository, status=1) == ["ratified", "unapproved"]


def test_ratification_does_not_replace_the_advice_for_a_blocked_path(repository):
    result = repository.run("allow", "--commit", commit_change(repository, ORDERS), "-m", "Typo")
    block = repository.edit(ORDERS).err
    assert "Next:" not in result.out and "contracts allow" in block and "sync" not in block


def test_merge_stands_for_the_commits_that_it_brought(repository):
    repository.git("switch", "-qc", "topic")
    commit_change(repository, ORDERS)
    repository.sh("git switch -q main && git merge -q --no-ff --no-edit topic")
    repository.run("allow", "--commit", "HEAD", "-m", "Emergency")
    assert list_outcomes(repository) == ["ratified"]


def test_work_under_a_revoked_approval_can_be_ratified(approved):
    approved.git("tag", "v1")
    commit = commit_change(approved, ORDERS)
    approved.run("revoke", "1")
    approved.run("check", "--base", "v1", status=1)
    approved.run("allow", "--commit", commit, "-m", "Keep it")
    approved.run("check", "--base", "v1")
