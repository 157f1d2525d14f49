"""`allow`."""

import re

from tests.support.repository import (
    BILLING,
    MANIFEST,
    ORDERS,
)
from tests.support.terminal import Terminal


def test_bare_allow_offers_last_blocked_paths_and_prompts_for_reason(repository):
    for path in "src/billing/tax.py", ORDERS, MANIFEST, "src/new*.py", BILLING, ORDERS:
        repository.edit(path)
    repository.run("allow", "src/billing/tax.py", "-m", "Earlier")
    terminal = Terminal(repository, "allow")
    offered = terminal.answer("Open which", "4")
    assert re.findall(r"\d  (\S+)", offered) == [ORDERS, BILLING, "src/new*.py"]
    assert "from 1 to 3" in terminal.answer("Open which", "1, 3")
    terminal.answer("Why", "Fix rounding")
    terminal.answer("Open this for one commit, within 7 days?", "y")
    assert terminal.finish() == 0 and repository.states()["C-002-fix-rounding"] == "approved"
    verdicts = [
        repository.edit(path).verdict for path in (ORDERS, "src/new*.py", BILLING, "src/newer.py")
    ]
    assert verdicts == ["allow", "allow", "block", "block"]


def test_default_choice_is_all_recent_blocks(repository):
    repository.edit("src/old.py")
    (log,) = repository.root.glob(".git/**/decisions")
    log.write_text(re.sub(r'"at":"\d+', '"at":"2020', log.read_text()))
    repository.edit(ORDERS)
    repository.edit(BILLING)
    terminal = Terminal(repository, "allow", "-m", "Both", "--yes")
    terminal.answer("Open which", "")
    assert terminal.finish() == 0
    assert repository.run("list", "--json").json[0]["scope"] == [BILLING, ORDERS]


def test_missing_paths_or_reason_are_reported(repository):
    terminal = Terminal(repository, "allow")
    assert terminal.finish() == 2 and "Name the paths" in terminal.text
    repository.edit(ORDERS)
    assert "PATH" in repository.run("allow", "-m", "Why", status=2).err
    assert "-m" in repository.run("allow", ORDERS, status=2).err
    assert "say why" in repository.run("allow", ORDERS, "-m", " ", status=2).err
    assert not repository.states()


def test_root_relative_path_is_rejected_in_subdirectory(repository):
    refusal = repository.run("allow", ORDERS, "-m", "x", cwd="src", status=2).err
    assert f"From here it is {ORDERS.removeprefix('src/')}." in refusal
    repository.run("allow", ORDERS.removeprefix("src/"), "./" + ORDERS, "-m", "x", cwd="src")
    assert (repository.edit(ORDERS).verdict, repository.edit("src/" + ORDERS).verdict) == (
        "allow",
        "allow",
    )


def test_approval_without_terminal_requires_yes(drafted):
    before = drafted.snapshot_state()
    for args in (["allow", BILLING, "-m", "Fix"], ["approve", "1"]):
        result = drafted.run(*args, yes=False, status=1)
        assert (
            "no terminal" in result.err and "--yes" not in result.text and "-y" not in result.text
        )
    assert drafted.snapshot_state() == before


def test_allow_opens_only_the_named_paths(repository):
    repository.run("allow", "billing/a[1].py", "orders", "-m", "Fix rounding", cwd="src")
    paths = ["src/billing/a[1].py", ORDERS, "src/billing/a1.py", BILLING]
    assert [repository.edit(path).verdict for path in paths] == ["allow", "allow", "block", "block"]
    assert [(r["action"], bool(r["expires"])) for r in repository.run("log", "--json").json] == [
        ("allow", True)
    ]


def test_suggested_command_allows_path_with_special_characters(repository):
    path = "src/it's $(a) *.py"
    line = repository.run("which", "../" + path, cwd="src", status=1).out
    repository.run_suggested(re.search("`(contracts allow .*)`", line)[1], cwd="src")
    assert (repository.edit(path).verdict, repository.edit("src/it's $(a) b.py").verdict) == (
        "allow",
        "block",
    )
