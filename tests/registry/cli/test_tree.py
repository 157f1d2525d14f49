"""`map`."""

from tests.support.repository import BILLING


def test_map_collapses_directories_with_one_status(approved):
    assert (
        approved.run("map").out == "src/billing/\t2\tblock\t\nsrc/orders/\t1\tallow\tC-001-orders\n"
    )
    approved.run("allow", BILLING, "-m", "fix")
    rows = approved.run("map", "src/billing", "--json").json
    assert {row["path"]: row["verdict"] for row in rows} == {
        BILLING: "allow",
        "src/billing/tax.py": "block",
    }


def test_map_rejects_directory_outside_project(repository):
    assert "outside the project" in repository.run("map", "..", status=2).err
