"""`approve`, `reject` and `revoke` in this checkout."""

import json

import pytest

from tests.exhaustive import sample_cases
from tests.support.repository import (
    AGENT,
    ANA,
    DOCUMENT,
    ORDERS,
)
from tests.support.terminal import Terminal


def test_contract_lifecycle(drafted):
    for command, state, verdict in (
        (["propose", "1"], "proposed", "block"),
        (["reject", "C-001", "-m", "Too vague"], "rejected", "block"),
        (["approve", "orders", "-m", "Fine"], "approved", "allow"),
        (["amend", "ord", "--add-scope", "src/more/**"], "stale", "block"),
        (["amend", "001", "--drop-scope", "src/more/**"], "approved", "allow"),
        (["revoke", "c-001-orders"], "revoked", "block"),
        (["approve", "1"], "approved", "allow"),
        (["close", "1"], "closed", "block"),
    ):
        drafted.run(*command)
        assert (drafted.state(), drafted.edit(ORDERS).verdict) == (state, verdict)
    log = drafted.run("log", "--json").json
    assert (
        " ".join(row["action"] for row in log)
        == "draft propose reject approve amend amend revoke approve close"
    )
    assert [row["commit"] for row in log] == drafted.git(
        "rev-list", "--reverse", "-9", "HEAD"
    ).split()
    assert (log[2]["by"], log[2]["note"]) == (ANA, "Too vague")
    assert drafted.git("status", "--porcelain") == ""


def test_approval_expires_in_warm_hook(drafted):
    drafted.run("approve", "1", "--expires", "2999-01-31")
    assert drafted.run("list", "--json").json[0]["expires"] == "2999-02-01T00:00:00Z"
    drafted.run("approve", "1", "--expires", "1h")
    assert drafted.edit(ORDERS).verdict == "allow"
    payload = {"tool_name": "Write", "tool_input": {"file_path": str(drafted.root / ORDERS)}}
    hook = {"stdin": json.dumps(payload), "status": 2}
    assert "is expired" in drafted.run_later(3601, "hook", str(drafted.root), **hook).err


def test_revoke_names_overlapping_approvals(approved):
    approved.run("allow", ORDERS, "-m", "hotfix")
    assert "stays open under C-002-hotfix" in approved.run("revoke", "1").out


@pytest.mark.parametrize(
    "ending", ["git add docs", "test -e .git/ran || { touch .git/ran; exit 1; }"]
)
def test_approve_reports_document_rewritten_by_commit_hook(drafted, ending):
    drafted.script(".git/hooks/pre-commit", f"echo tidied > {DOCUMENT}\n{ending}")
    assert "rewritten" in drafted.run("approve", "1").out
    assert (drafted.state(), drafted.git("status", "--porcelain")) == ("stale", "")


def test_oversized_document_does_not_block_revoke(approved):
    approved.write(DOCUMENT, "x" * 2_000_000)
    approved.run("revoke", "1")
    approved.git("restore", DOCUMENT)
    assert approved.state() == "revoked"


def test_approve_shows_source_and_records_shown_text(drafted):
    drafted.write(DOCUMENT, "<!-- hidden --> [red]x[/red] \x1b[8mconcealed \u202eback\n")
    terminal = Terminal(drafted, "approve", "1")
    shown = terminal.wait_for("[y/N]")
    for part in (
        r"<!-- hidden --> [red]x[/red] \x1b[8mconcealed \u202eback",
        "src/orders/**",
        "1 of 3",
    ):
        assert part in shown
    drafted.write(DOCUMENT, "swapped while the reviewer read\n")
    terminal.type("y\n")
    assert terminal.finish() == 0 and "rewritten" in terminal.text
    assert drafted.state() == "stale"


@pytest.mark.parametrize(
    ("keys", "status"), sample_cases([("n\n", 1), ("\n", 1), ("\x03", 130)], 2)
)
def test_decline_or_interrupt_changes_nothing(drafted, keys, status):
    before = drafted.snapshot_state()
    terminal = Terminal(drafted, "approve", "1")
    terminal.wait_for("[y/N]")
    terminal.type(keys)
    assert (terminal.finish(), drafted.snapshot_state()) == (status, before)
    assert "Traceback" not in terminal.text


def test_yes_skips_confirmation_unless_agent_marker_is_set(drafted):
    assert Terminal(drafted, "approve", "1", "--yes").finish() == 0
    for command in (
        ["approve", "1", "--yes"],
        ["allow", "src/x", "-m", "x", "--yes"],
        ["revoke", "1"],
    ):
        terminal = Terminal(drafted, *command, env=AGENT)
        terminal.answer("[y/N]", "y")
        assert terminal.finish() == 0
