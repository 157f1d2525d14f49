"""`reviewers`, quorums and `sync`."""

from tests.support.repository import ANA, BEN, CONFIG, CY, MANIFEST, ORDERS
from tests.support.workflow import append_config


def test_quorum_reports_approvers_and_candidates(drafted):
    for email in (ANA, BEN.upper(), CY):
        drafted.run("reviewers", "add", email)
    append_config(drafted, "quorum: 2")
    for command in (["approve", "1"], ["approve", "1"], ["show", "1"], ["which", ORDERS]):
        assert (
            f"approved by {ANA}; needs 1 more of {BEN}, {CY}"
            in drafted.run(*command, status=None).out
        )
    drafted.set_git_user("eve@example.com")
    assert "not a reviewer" in drafted.run("approve", "1", status=1).err
    drafted.set_git_user(BEN)
    drafted.run("approve", "1")
    assert drafted.edit(ORDERS).verdict == "allow"
    assert "This locks C-001-orders" in drafted.run("reviewers", "remove", ANA).out
    assert drafted.edit(ORDERS).verdict == "block"
    assert "never reach" in drafted.run("reviewers", "remove", BEN, status=1).err
    assert "0 faults" in drafted.run("verify").out


def test_required_groups_apply_only_with_reviewer_list(drafted):
    drafted.replace(MANIFEST, "  mode:", "  require_approval_by: '@acme/api'\n  mode:")
    drafted.commit()
    assert "@acme/api (not enforced" in drafted.run("show", "1").out
    assert "never reach" in drafted.run("reviewers", "add", ANA, status=1).err
    drafted.run("reviewers", "add", BEN, "--group", "@acme/api")
    drafted.run("reviewers", "add", ANA)
    assert "require_approval_by" in drafted.run("approve", "1", status=1).err
    drafted.run("reviewers", "add", ANA, "--group", "acme/API")
    drafted.run("approve", "1")
    assert [row["eligible"] for row in drafted.run("reviewers", "--json").json] == [True, True]


def test_self_approval_false_excludes_authors(drafted):
    append_config(drafted, f"reviewers: [{ANA}, {BEN}, {CY}]\nself_approval: false")
    drafted.run("approve", "1", status=1)
    drafted.run("allow", ORDERS, "-m", "x", status=1)
    drafted.set_git_user(BEN)
    drafted.run("amend", "1", "--add-scope", "x")
    drafted.run("approve", "1", status=1)
    drafted.set_git_user(CY)
    drafted.run("approve", "1")
    assert drafted.state() == "approved"


def test_invalid_reviewer_list_blocks_edits_but_allows_revoke(approved):
    append_config(approved, "reviewers: [nobody]")
    assert f"{CONFIG}:4" in approved.edit(ORDERS).err
    approved.run("approve", "1", status=2)
    approved.run("revoke", "1")
    assert approved.state() == "revoked"


def test_sync_restores_lost_entries(approved):
    before = approved.read(MANIFEST)
    approved.write(MANIFEST, before.partition("contracts:\n")[0] + "contracts: []\n")
    approved.commit()
    assert "contracts sync" in approved.run("verify", status=1).out
    assert len(approved.run("log", "1", "--json").json) == 2
    approved.run("sync")
    assert (approved.read(MANIFEST), approved.state()) == (before, "approved")
    assert "Nothing to sync" in approved.run("sync").out
