"""The edit hook, as a process."""

import os
import random
import re
import time

import pytest

from tests.support.repository import BILLING, CONFIG, DATA, DOCUMENT, LAUNCHER, MANIFEST, ORDERS


def test_block_is_a_deny_with_the_reason_that_which_gives(drafted):
    result = drafted.edit(ORDERS)
    reason = result.err.strip()
    decision = {
        "hookEventName": "PreToolUse",
        "permissionDecision": "deny",
        "permissionDecisionReason": reason,
    }
    assert (result.status, result.json) == (2, {"hookSpecificOutput": decision})
    assert reason.splitlines()[0] == drafted.run("which", ORDERS, status=1).out.splitlines()[0]
    assert len(reason.splitlines()) == 4
    for part in (
        ORDERS,
        "src/**",
        "C-001-orders is draft",
        "contracts propose",
        "do not work round",
    ):
        assert part in reason


def test_allowed_edit_has_no_output_once_the_design_is_delivered(approved):
    approved.edit(ORDERS)
    for path in (ORDERS, "README.md", "src/a.test.py", "/elsewhere/src/a.py"):
        result = approved.edit(path)
        assert (result.status, result.text) == (0, "")


def test_warning_reaches_agent_and_user_with_no_decision(repository):
    repository.replace(MANIFEST, "mode: block", "mode: warn")
    result = repository.edit(ORDERS)
    assert (result.status, result.verdict) == (0, "warn")
    assert (
        result.json["systemMessage"]
        == result.json["hookSpecificOutput"]["additionalContext"]
        == result.err.strip()
    )
    assert repository.run("log", "--blocks", "--json").json[0]["verdict"] == "warn"


def test_every_spelling_of_a_path_is_blocked(repository):
    (repository.root / "link").symlink_to("src")
    (repository.root / "dangling").symlink_to("src/new.py")
    (repository.root / "src/out").symlink_to("../README.md")
    (repository.root.parent / "door").symlink_to(repository.root)
    (repository.root / "deep").symlink_to("src/orders")
    for path in (
        ORDERS + "/",
        "link/a",
        "dangling",
        "src/out",
        "../door/src/a",
        "docs/../src//a",
        "deep/../a",
    ):
        assert repository.edit(path).verdict == "block", path
    for tool in ("Edit", "MultiEdit", "NotebookEdit"):
        assert repository.edit("src/é.ipynb", tool, env={"LC_ALL": "C"}).verdict == "block"
    assert repository.edit("SRC/a").verdict == "allow"
    repository.git("config", "--global", "core.ignorecase", "true")
    assert [repository.edit(path).verdict for path in ("SRC/a", ".Contracts/x")] == [
        "block",
        "block",
    ]


def test_strictest_enclosing_manifest_decides(repository):
    repository.write(f"src/{MANIFEST}", "contract_gate: {mode: off, protected_paths: x}")
    repository.write(f"lib/{MANIFEST}", "contract_gate: {protected_paths: core}")
    assert [repository.edit(p).verdict for p in ("src/a", "lib/core/a", "lib/a")] == [
        "block",
        "block",
        "allow",
    ]


INDEX = ".git/contracts/index"


def test_gate_configuration_files_are_blocked(repository):
    repository.run("allow", "**", "-m", "everything")
    for path in (
        MANIFEST,
        CONFIG,
        LAUNCHER,
        ".git/config",
        ".git/hooks/pre-commit",
        INDEX,
        f"a/{MANIFEST}",
    ):
        assert repository.edit(path).verdict == "block", path
    for path in (
        ".claude/settings.local.json",
        ".codex/config.toml",
        os.path.expanduser("~/.claude/settings.json"),
    ):
        assert repository.edit(path).verdict == "ask", path
    assert repository.edit(".claude/commands/a.md").verdict == "allow"
    repository.write(MANIFEST, (DATA / "kit.manifest.yaml").read_text())
    assert repository.edit(MANIFEST).verdict == "ask"


def test_edit_to_an_approved_document_warns_the_agent(drafted):
    assert drafted.edit(DOCUMENT).verdict == "allow"
    drafted.run("approve", "1")
    assert "invalidates" in drafted.edit(DOCUMENT).json["hookSpecificOutput"]["additionalContext"]


def test_index_sees_a_change_that_keeps_size_and_mtime(approved):
    for path, old, new in (
        (MANIFEST, "status: approved", "status: rejected"),
        (DOCUMENT, "Purpose", "Purpost"),
        (CONFIG, "require_records", "require_recordz"),
        (approved.records("approve")[0], '"agent": false', '"agent": true '),
    ):
        for a, b, verdict in ((old, new, "block"), (new, old, "allow")):
            time.sleep(0.03)
            assert approved.edit(ORDERS).verdict != verdict
            stat = (approved.root / path).stat()
            approved.replace(path, a, b)
            os.utime(approved.root / path, ns=(stat.st_atime_ns, stat.st_mtime_ns))
            assert approved.edit(ORDERS).verdict == verdict, path


def test_corrupt_or_unwritable_index_is_rebuilt(approved):
    rng = random.Random(7)
    for _ in range(12):
        for file in (approved.root / INDEX, *approved.root.glob(".git/contracts/states/*")):
            data = bytearray(file.read_bytes())
            for _ in range(rng.choice([1, 20])):
                data[rng.randrange(len(data))] ^= 1 << rng.randrange(8)
            file.write_bytes(data[: rng.choice([0, 9, len(data), len(data), len(data)])] or b"\0")
        assert [approved.edit(path).verdict for path in (ORDERS, BILLING)] == ["allow", "block"]
    (approved.root / INDEX).unlink()
    (approved.root / INDEX).mkdir()
    assert [approved.edit(path).verdict for path in (ORDERS, BILLING)] == ["allow", "block"]


def test_log_is_capped_and_holds_no_content(repository):
    repository.write(".git/contracts/decisions", "x" * 200_000 + "\n")
    repository.write(".git/contracts/decisions.old", "older")
    repository.shell(f"echo SECRET > {ORDERS}")
    repository.shell("contracts approve SECRET")
    logs = [file.read_text() for file in repository.root.glob(".git/contracts/decisions*")]
    assert not any("SECRET" in log or "older" in log for log in logs)
    assert [row["reason"] for row in repository.run("log", "--blocks", "--json").json] == [
        "uncovered",
        "person-only",
    ]
    assert f"Blocked: {ORDERS}" in repository.run("which", status=1).out


def test_non_utf8_locale(repository):
    env = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    repository.run("allow", "src/é", "-m", "é", env=env)
    assert [repository.edit(path, env=env).verdict for path in ("src/é/a", "src/è/a")] == [
        "allow",
        "block",
    ]


def test_which_agrees_with_the_hook_under_an_invalid_nested_manifest(repository):
    repository.write(f"src/fixture/{MANIFEST}", "a: 1")
    result = repository.run("which", "src/fixture/a", status=1)
    assert repository.edit("src/fixture/a").err.startswith(result.out.splitlines()[0])
    assert "no protected_paths" in result.err


@pytest.mark.parametrize(
    ("fix", "state"), [(f"git restore {DOCUMENT}", "approved"), ("contracts close 1", "closed")]
)
def test_both_suggested_fixes_for_a_missing_document_work(approved, fix, state):
    (approved.root / DOCUMENT).unlink()
    output = approved.edit(ORDERS).err
    assert f"Next: restore {DOCUMENT}; or" in output and "`contracts close C-001-orders`" in output
    approved.sh(fix)
    assert approved.state() == state


@pytest.mark.exhaustive  # waits for a real expiry
def test_expired_allow_is_not_offered_for_renewal(repository):
    repository.run("allow", ORDERS, "-m", "fix", "--expires", "2s")
    time.sleep(2)
    block = repository.edit(ORDERS).err
    assert "contracts approve" not in block
    repository.run_suggested(re.search("`(contracts allow .*)`", block)[1])
    assert list(repository.states().values()) == ["expired", "approved"]
