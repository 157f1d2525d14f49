"""Writing, merging and syncing entry files."""

import random

import pytest

from tests.exhaustive import sample_cases
from tests.support.remediation import run_commands
from tests.support.repository import BEN, CONFIG, MANIFEST, ORDERS

ENTRY = ".contracts/entries/C-001-orders.yaml"
AMEND = "contracts amend 1 --add-scope"


@pytest.fixture
def repository(repository):
    repository.write(CONFIG, repository.read(CONFIG) + "entries: files\n")
    repository.commit()
    return repository


def test_new_entry_is_a_file_and_the_manifest_is_unchanged(repository):
    before = repository.read(MANIFEST)
    repository.run("draft", "Orders", "--scope", "src/orders/**")
    repository.run("approve", "1")
    assert repository.read(ENTRY) == (
        "id: C-001-orders\nscope:\n  - src/orders/**\nstatus: approved\n"
        "path: docs/contracts/C-001-orders.contract.md\n"
    )
    assert (repository.read(MANIFEST), repository.edit(ORDERS).verdict) == (before, "allow")
    assert repository.git("status", "--porcelain") == ""


def test_entry_is_edited_in_place(repository):
    text = "\ufeff# Mine\r\nid: a\r\nstatus: 'draft'  # é\r\nscope: [src/a]\r\nteam: api\r\n"
    repository.write(".contracts/entries/any name.yml", text)
    repository.replace(MANIFEST, "contracts: []", "contracts: [{id: b, scope: x, status: draft}]")
    repository.commit()
    repository.run("amend", "a", "--add-scope", "src/b")
    repository.run("approve", "a", "b")
    expected = text.replace("draft", "approved").replace("src/a", 'src/a, "src/b"')
    assert repository.read(".contracts/entries/any name.yml") == expected
    assert "status: approved" in repository.read(MANIFEST)
    assert len(list(repository.root.glob(".contracts/entries/*"))) == 1


def test_uncommitted_entry_file_stops_a_command_and_an_unrelated_file_does_not(drafted):
    drafted.write(".contracts/entries/.DS_Store", "")
    drafted.run("propose", "1")
    drafted.replace(ENTRY, "src/orders", "src")
    assert f"{ENTRY} has uncommitted" in drafted.run("approve", "1", status=1).err


def test_new_entry_never_overwrites_another(repository):
    repository.write(ENTRY, "id: other\nscope: x\nstatus: draft\n")
    repository.commit()
    assert "Rename it" in repository.run("draft", "Orders", "--scope", "x", status=2).err


@pytest.mark.parametrize("count", sample_cases([3, 20], step=2))
def test_branches_with_one_title_merge_in_any_order_without_a_driver(repository, count):
    start = repository.git("rev-parse", "HEAD")
    for number in range(count):
        repository.git("checkout", "-qb", f"topic{number}", "main")
        name = repository.run("draft", "Fix", "--scope", f"src/part{number}").out.split()[0]
        repository.run("approve", "fix")
        repository.write(f"src/part{number}/work.py", name)
        repository.commit()
        repository.run("close", name)
    repository.git("checkout", "-q", "main")
    forge = repository.clone("forge", BEN, install=False)
    assert forge.git("config", "merge.contracts.driver", status=1) == ""
    rng = random.Random(14)
    for number in rng.sample(range(count), count):
        forge.git(
            "merge",
            "-q",
            "--no-commit",
            rng.choice(["--squash", "--no-ff"]),
            f"origin/topic{number}",
        )
        forge.commit()
    assert list(forge.states().values()) == ["closed"] * count
    assert forge.run("review", "--json").json == []
    forge.run("check", "--base", start)
    forge.run("verify")


def test_sync_sets_a_status_and_restores_a_lost_file(approved):
    before = approved.read(ENTRY)
    for setup_command in (
        f"git rm -q {ENTRY}",
        f"sed -i.old s/approved/draft/ {ENTRY}; rm {ENTRY}.old",
    ):
        approved.sh(setup_command)
        approved.commit()
        approved.run("sync")
        assert (approved.read(ENTRY), approved.git("status", "--porcelain")) == (before, "")


def create_conflict(repository, ours, theirs):
    repository.git("checkout", "-qb", "side")
    run_commands(repository, theirs)
    repository.git("checkout", "-q", "main")
    run_commands(repository, ours)
    repository.git("merge", "side", status=1)


@pytest.mark.parametrize(
    ("ours", "theirs", "state", "scope"),
    sample_cases(
        [
            ("contracts approve --yes 1", "contracts close 1", "closed", []),
            ("contracts approve --yes 1", "contracts reject 1 -m no", "approved", []),
            (
                f"{AMEND} a",
                f"{AMEND} b; echo '# why' >> {ENTRY}; git commit -qam x",
                "draft",
                ["a", "b"],
            ),
            (f"{AMEND} a", f"{AMEND} b; contracts propose 1", "proposed", ["a", "b"]),
            (f"git rm -q {ENTRY}; git commit -qm x", "contracts approve --yes 1", "approved", []),
        ],
        step=2,
    ),
)
def test_sync_resolves_a_conflict_in_an_entry_file(drafted, ours, theirs, state, scope):
    create_conflict(drafted, ours, theirs)
    assert "Now finish the merge" in drafted.run("sync").out
    drafted.git("commit", "--no-edit")
    (row,) = drafted.run("list", "--json").json
    assert (row["state"], sorted(row["scope"])) == (state, [*scope, "src/orders/**"])
    assert ("# why" in drafted.read(ENTRY)) == ("# why" in theirs)


def test_sync_resolves_a_file_that_both_sides_added(drafted):
    drafted.git("checkout", "-qb", "side")
    drafted.run("approve", "1")
    drafted.sh("git checkout -qb squashed main~ && git merge -q --squash main && git commit -qm x")
    drafted.git("merge", "side", status=1)
    drafted.run("sync")
    drafted.git("commit", "--no-edit")
    assert drafted.edit(ORDERS).verdict == "allow"


@pytest.mark.parametrize("line", ["team: {}", "status: {}"])
def test_sync_leaves_any_other_conflict_unresolved(drafted, line):
    add = f"echo '{line}' >> {ENTRY}; git commit -qam x"
    create_conflict(drafted, add.format("api"), add.format("web"))
    assert f"{ENTRY}: the two sides differ" in drafted.run("sync", status=1).err
    assert "<<<<<<<" in drafted.read(ENTRY)
