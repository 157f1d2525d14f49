"""`list`."""

from tests.support.repository import (
    BILLING,
)
from tests.support.terminal import run_on_terminal


def test_list_filters(approved):
    approved.run("draft", "Billing", "--scope", "src/billing")
    assert approved.run("list", "--state", "DRAFT").out == "C-002-billing\tdraft\tsrc/billing\n"
    assert approved.run("list", "--covering", "orders", cwd="src").out.startswith("C-001-orders\t")
    assert approved.run("list", "--covering", "README.md").out == ""


def test_terminal_omits_finished_contracts_by_default(repository):
    assert "None yet" in run_on_terminal(repository, "list")
    repository.run("allow", BILLING, "-m", "Done")
    repository.run("close", "1")
    repository.run("draft", "Orders", "--scope", "src/orders")
    for command in ("list", "map"):
        text = run_on_terminal(repository, command)
        assert "C-001" not in text and "C-002-orders" in text
        assert "1 finished contract left out: add `--all`." in text
        everything = run_on_terminal(repository, command, "--all")
        assert "C-001" in everything and "left out" not in everything
        assert "C-001" in repository.run(command).out and "C-001" in run_on_terminal(
            repository, command, "--json"
        )
    assert "C-001" in run_on_terminal(repository, "list", "--state", "closed")
    assert "None." in run_on_terminal(repository, "list", "--state", "stale")
    assert "invoice.py" not in run_on_terminal(
        repository, "map"
    )  # its directory has one status again


def test_list_covering_resolves_symlinks(drafted):
    (drafted.root / "link").symlink_to("src/orders")
    for path, count in (("src/orders", 1), ("link/api.py", 1), (BILLING, 0)):
        assert len(drafted.run("list", "--covering", path, "--json").json) == count
