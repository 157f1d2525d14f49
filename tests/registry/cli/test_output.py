"""Colour, paging, wrapping and progress bars."""

import pytest

from tests.support.repository import ANA, CONFIG, DOCUMENT, MANIFEST
from tests.support.terminal import Terminal, run_on_terminal
from tests.support.workflow import (
    write_many_entries,
)


def test_colour_and_pager(repository):
    write_many_entries(repository, 100)
    for env, is_coloured in (({}, True), ({"NO_COLOR": "1"}, False)):
        terminal = Terminal(repository, "list", env={"PAGER": "sed s/^/paged:/", **env})
        assert terminal.finish() == 0 and terminal.text.startswith("paged:")
        assert (b"\x1b" in terminal.raw) == is_coloured
    assert "\x1b" not in repository.run("list").out


def test_closed_pipe_prints_no_error(repository):
    write_many_entries(repository, 5000)
    for command in ("list", "list --json"):
        assert repository.sh(f"contracts {command} | head -c1").err == ""


def test_long_verify_shows_progress_only_on_terminal(repository):
    write_many_entries(repository, 300)
    terminal = Terminal(repository, "verify", env={"PAGER": "cat"})
    assert terminal.finish() == 0 and "Contracts" in terminal.text
    assert repository.run("verify").err == ""


def test_document_wraps_at_words_without_loss(drafted):
    words = [f"word{n:03}" for n in range(40)]
    drafted.write(DOCUMENT, "  " + " ".join(words) + "\n\n" + "長" * 100 + "\n")
    terminal = Terminal(drafted, "show", "1", env={"PAGER": "cat"})
    assert terminal.finish() == 0
    lines = [line[2:] for line in terminal.text.split("\n") if line.startswith("│")]
    assert lines[0].startswith("  word000") and lines[1].startswith("  word") and "" in lines
    assert " ".join(lines).split()[:40] == words and "".join(lines).count("長") == 100
    assert max(map(len, lines)) <= 78


@pytest.mark.parametrize("columns", [30, 80])
def test_id_is_never_split_or_truncated(repository, columns):
    ids = [f"C-00{n}-" + "very-long-" * 5 + "name" for n in (1, 2)]
    entries = "".join(
        f"- {{id: {name}, scope: [src/billing/tax.py], status: approved}}\n" for name in ids
    )
    repository.write(MANIFEST, f"contract_gate: {{protected_paths: src}}\ncontracts:\n{entries}")
    repository.write(CONFIG, "")
    for command in (["list"], ["map"], []):
        text = run_on_terminal(repository, *command, columns=columns)
        assert all(name in text for name in ids) and "tax.py" in text
        assert all(len(line) <= columns or "C-00" in line for line in text.split("\n"))


def test_long_history_search_shows_progress_only_on_terminal(approved):
    committer = f"committer A <{ANA}> 4000000000 +0000\ndata 0\n"
    stream = f"commit refs/heads/main\n{committer}from refs/heads/main^0\n"
    stream += f"commit refs/heads/main\n{committer}" * 2100
    approved.git("fast-import", "--quiet", stdin=stream)
    assert "Commits" in run_on_terminal(approved, "show", "1")
    assert approved.run("show", "1").err == ""


@pytest.mark.parametrize(("ci", "expects_pager"), [("", True), ("true", False)])
def test_no_pager_starts_under_ci(drafted, ci, expects_pager):
    terminal = Terminal(drafted, "show", "1", rows=5, env={"PAGER": "sed s/^/paged:/", "CI": ci})
    assert terminal.finish() == 0 and "C-001-orders" in terminal.text
    assert ("paged:" in terminal.text) == expects_pager
