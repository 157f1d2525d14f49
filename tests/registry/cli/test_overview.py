"""The status screen."""

from tests.support.repository import MANIFEST
from tests.support.terminal import Terminal
from tests.support.workflow import write_many_entries


def test_status_fits_one_screen(repository):
    write_many_entries(repository, 500)
    for n in range(5):
        repository.edit(f"src/{n}.py")
    terminal = Terminal(repository, rows=25, env={"PAGER": "false"})
    assert terminal.finish() == 0
    assert all(part in terminal.text for part in ("block", "Claude Code", "246 more", "src/4.py"))
    assert len(repository.run("--json").json["open"]) == 250


def test_status_and_review_list_the_same_pending_contracts(drafted):
    drafted.run("propose", "1")
    drafted.replace(MANIFEST, "contracts:\n", "contracts:\n  - {id: K-1, status: proposed}\n")
    status = drafted.run("--json").json
    waiting = [row["id"] for row in drafted.run("review", "--json").json]
    assert [row["id"] for row in status["waiting"]] == waiting == ["C-001-orders"]
    assert [row["id"] for row in status["invalid"]] == ["K-1"]
    assert "Invalid: K-1" in drafted.run().out


def test_status_shows_pending_contract_on_another_branch(repository):
    repository.git("switch", "-qc", "topic")
    repository.run("draft", "Orders", "--scope", "src/orders")
    repository.run("propose", "1")
    repository.git("switch", "-q", "main")
    assert "C-001-orders\tproposed on topic" in repository.run().out
    for rows in (repository.run("--json").json["waiting"], repository.run("review", "--json").json):
        assert [(row["id"], row["where"]) for row in rows] == [("C-001-orders", "topic")]


def test_status_names_gated_clients(repository):
    repository.git("worktree", "add", "-q", "../early", "HEAD~")
    assert "hooked into Claude Code" in repository.run(cwd="../early").out
    repository.run("uninstall")
    assert "no agent runs the hook" in repository.run().out
