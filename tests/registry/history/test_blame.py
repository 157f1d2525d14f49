"""`blame`: the contract behind each line."""

import pytest

from tests.support.history import commit_lines, squash_commits
from tests.support.repository import ANA, BEN, BILLING, MANIFEST, ORDERS, ORDERS_ID
from tests.support.terminal import run_on_terminal


def list_blame(repository, location, **options):
    runs = repository.run("blame", location, "--json", **options).json
    return [(run["start"], run["end"], run["outcome"], run["contracts"]) for run in runs]


def test_each_run_of_lines_has_its_commit_contract_and_approvers(drafted):
    commit_lines(drafted, ORDERS)
    drafted.run("approve", "1")
    commit = commit_lines(drafted, ORDERS, ORDERS)
    drafted.set_git_user(BEN)
    drafted.run("draft", "Wide", "--scope", "src/**")
    drafted.run("approve", "2")
    commit_lines(drafted, ORDERS)
    drafted.run("close", "1")
    drafted.write(ORDERS, drafted.read(ORDERS) + "no line end")
    assert list_blame(drafted, ORDERS) == [
        (1, 2, "before-gate", []),
        (3, 3, "unapproved", []),
        (4, 5, "approved", [ORDERS_ID]),
        (6, 6, "approved", [ORDERS_ID, "C-002-wide"]),
        (7, 7, "uncommitted", []),
    ]
    runs = drafted.run("blame", "api.py:5-7", "--json", cwd="src/orders").json
    assert [(run["start"], run["approvers"]) for run in runs] == [
        (5, [ANA]),
        (6, [ANA, BEN]),
        (7, []),
    ]
    assert (runs[0]["commit"], runs[2]["commit"]) == (commit, None)
    lines = [line.split("\t") for line in drafted.run("blame", ORDERS).out.splitlines()]
    assert [(line[0], line[3]) for line in lines if line[0] != "6"] == [
        ("1-2", "predates the gate"),
        ("3", "no approved contract"),
        ("4-5", f"{ORDERS_ID}, approved by {ANA}"),
        ("7", "not committed yet"),
    ]


def test_terminal_folds_consecutive_lines_that_predate_the_gate(uninitialized_repository):
    repository = uninitialized_repository
    repository.write(ORDERS, repository.read(ORDERS) + "second\nlast\n")
    repository.commit()
    second = repository.git("rev-parse", "HEAD")[:10]
    repository.run("init")
    repository.replace(ORDERS, "last", "new\nlast")
    rows = [row.split() for row in run_on_terminal(repository, "blame", ORDERS).splitlines()[1:]]
    assert [row[:2] for row in rows] == [["1-3", "predates"], ["4", "not"], ["5", second]]
    piped = repository.run("blame", ORDERS).out.splitlines()
    assert [row.split("\t")[0] for row in piped] == ["1-2", "3", "4", "5"]
    assert len(list_blame(repository, ORDERS)) == 4


def test_lines_are_evaluated_by_the_name_that_the_file_had(approved):
    unusual_path = 'src/billing/-é "x"\t*:3'
    commit_lines(approved, *["notes.py"] * 3)
    approved.git("mv", "notes.py", "src/orders/notes.py")
    commit_lines(approved, "src/orders/notes.py")
    approved.git("mv", "src/orders/notes.py", unusual_path)
    commit_lines(approved, unusual_path)
    assert list_blame(approved, unusual_path) == [
        (1, 3, "unprotected", []),
        (4, 4, "approved", [ORDERS_ID]),
        (5, 5, "unapproved", []),
    ]
    assert approved.run("blame", unusual_path + ":5", "--json").json[0]["path"] == unusual_path
    assert "needed no contract (as notes.py)" in approved.run("blame", unusual_path).out


def test_no_setting_hides_the_commit_that_changed_a_line(approved):
    commit_lines(approved, ORDERS)
    approved.run("close", "1")
    approved.replace(ORDERS, "line", "line!")
    approved.commit()
    approved.git("config", "blame.ignoreRevsFile", "skipped")
    assert list_blame(approved, f"{ORDERS}:3") == [(3, 3, "unapproved", [])]
    approved.write("skipped", approved.git("rev-parse", "HEAD"))
    assert list_blame(approved, f"{ORDERS}:3") == [(3, 3, "unapproved", [])]


def test_nested_project_needs_both_approvals(approved):
    approved.write(
        f"src/{MANIFEST}",
        "contract_gate: {protected_paths: '**'}\n"
        "contracts:\n- {id: K-1, scope: [orders, billing], status: approved}\n",
    )
    approved.commit()
    commit_lines(approved, ORDERS, BILLING)
    assert list_blame(approved, f"{ORDERS}:3") == [(3, 3, "approved", [ORDERS_ID, "K-1"])]
    assert list_blame(approved, f"{BILLING}:3") == [(3, 3, "unapproved", [])]


def test_nothing_is_guessed_where_history_cannot_tell(approved):
    valid_text = approved.read(MANIFEST)
    approved.write(MANIFEST, valid_text + "  - [broken\n")
    approved.commit()
    commit_lines(approved, ORDERS)
    approved.write(MANIFEST, valid_text)
    approved.commit()
    commit_lines(approved, ORDERS)
    assert [run[2] for run in list_blame(approved, ORDERS)] == [
        "before-gate",
        "unusable",
        "approved",
    ]
    clone = approved.clone("shallow", BEN, "--depth", "2", install=False)
    result = clone.run("blame", ORDERS, "--json")
    assert [(run["end"], run["outcome"]) for run in result.json] == [
        (3, "shallow"),
        (4, "approved"),
    ]
    assert result.json[0]["commit"] is None and "git fetch --unshallow" in result.err


@pytest.mark.parametrize(
    ("location", "answer"),
    [
        ("src/new.py", "is not tracked"),
        ("src/logo.png", "is a binary file"),
        ("src/gone.py:3", "there is no file src/gone.py"),
        ("src", "is a directory"),
        ("../outside.py", "not in a git repository"),
        (f"{ORDERS}:3", "line 3 is past the end of src/orders/api.py, whose last line is 2"),
        (f"{ORDERS}:1-9", "line 9 is past the end"),
        (f"{ORDERS}:0", "lines count from 1"),
        (f"{ORDERS}:2-1", "the lower comes first"),
        (f"{ORDERS}:1,2", "PATH:40-60"),
    ],
)
def test_bad_input_gets_a_clear_answer(uninitialized_repository, location, answer):
    uninitialized_repository.write(MANIFEST, "contract_gate: {protected_paths: src}\n")
    uninitialized_repository.write("src/logo.png", b"\x89PNG\0\n")
    uninitialized_repository.commit()
    uninitialized_repository.write("src/new.py", "x\n")
    uninitialized_repository.write("../outside.py", "x\n")
    result = uninitialized_repository.run("blame", location, status=2)
    assert answer in result.err and not result.out


def test_files_with_no_lines_no_commit_or_no_gate(uninitialized_repository):
    assert (
        "under no project.manifest.yaml"
        in uninitialized_repository.run("blame", ORDERS, status=2).err
    )
    uninitialized_repository.write(MANIFEST, "contract_gate: {protected_paths: src}\n")
    uninitialized_repository.write("src/empty.py", "")
    uninitialized_repository.git("add", "-A")
    assert "is empty" in uninitialized_repository.run("blame", "src/empty.py").err
    assert list_blame(uninitialized_repository, MANIFEST) == [(1, 1, "uncommitted", [])]
    uninitialized_repository.git("checkout", "-q", "--orphan", "new")
    assert "no commit yet" in uninitialized_repository.run("blame", ORDERS, status=2).err


@pytest.mark.parametrize(("extra", "outcome"), [("", "withdrawn"), ("smuggled\n", "unapproved")])
def test_revert_of_a_whole_contract_is_not_unapproved(repository, extra, outcome):
    start = repository.git("rev-parse", "HEAD")
    repository.run("allow", ORDERS, "-m", "Fix")
    repository.replace(ORDERS, "value = 1", "value = 2")
    repository.commit()
    squash_commits(repository, start)
    repository.git("revert", "--no-commit", "HEAD")
    repository.write(ORDERS, repository.read(ORDERS) + extra)
    repository.commit()
    assert list_blame(repository, f"{ORDERS}:2") == [(2, 2, outcome, [])]
    clone = repository.clone("shallow", BEN, "--depth", "2", install=False)
    assert list_blame(clone, f"{ORDERS}:2") == [(2, 2, "shallow", [])]
