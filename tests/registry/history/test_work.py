"""Which work was done under which contract: `show`, `diff`, `which --at` and `list --idle`."""

import pytest

from tests.support.history import DAY, commit_lines, squash_commits
from tests.support.repository import (
    ANA,
    BEN,
    BILLING,
    CONFIG,
    DOCUMENT,
    MANIFEST,
    ORDERS,
    ORDERS_ID,
    TestRepository,
)
from tests.support.terminal import Terminal


def list_work(repository, name="1", **options):
    return [
        (w["commit"], w["paths"])
        for w in repository.run("show", name, "--json", **options).json["work"]
    ]


def test_work_is_what_was_protected_and_covered_while_it_was_open(drafted):
    commit_lines(drafted, ORDERS, message="Too early")
    assert "Work" not in drafted.run("show", "1").out
    drafted.run("approve", "1")
    assert "Work: no commit is under it." in drafted.run("show", "1").out
    first = commit_lines(drafted, ORDERS, BILLING, "README.md", "src/orders/api.test.py")
    drafted.write("src/orders/logo.png", b"\0\1")
    second = commit_lines(drafted, "src/orders/new.py", message="Add \x1b[8m more")
    drafted.run("close", "1")
    commit_lines(drafted, ORDERS, message="Too late")
    assert list_work(drafted) == [
        (first, [ORDERS]),
        (second, ["src/orders/logo.png", "src/orders/new.py"]),
    ]
    shown = drafted.run("show", "1", "--json").json
    assert shown["work"][1]["files"] == [
        {"path": "src/orders/logo.png", "added": None, "deleted": None},
        {"path": "src/orders/new.py", "added": 1, "deleted": 0},
    ]
    assert (shown["state"], shown["approvers"], shown["missing"]) == ("closed", [ANA], 0)
    text = drafted.run("show", "1").out
    assert "Work: 2 commits, 3 files, +2 -0" in text and r"Add \x1b[8m more" in text
    assert "binary\tsrc/orders/logo.png" in text and "Still needs" not in text


def test_work_stops_while_the_approval_is_stale_revoked_or_expired(approved):
    text = approved.read(DOCUMENT)
    commit_lines(approved, DOCUMENT)
    commit_lines(approved, ORDERS)
    approved.write(DOCUMENT, text)
    restored = commit_lines(approved, ORDERS)
    approved.run("revoke", "1")
    commit_lines(approved, ORDERS)
    approved.run("approve", "1", "--expires", "2d")
    in_time = commit_lines(approved, ORDERS, days_ahead=1)
    commit_lines(approved, ORDERS, days_ahead=3)
    assert list_work(approved) == [(restored, [ORDERS]), (in_time, [ORDERS])]


def test_work_follows_the_scope_as_it_was(approved):
    before = commit_lines(approved, ORDERS, BILLING)
    approved.replace(MANIFEST, "src/orders/**", "src/billing/**")
    approved.commit()
    approved.run("approve", "1")
    after = commit_lines(approved, ORDERS, BILLING)
    assert list_work(approved) == [(before, [ORDERS]), (after, [BILLING])]


@pytest.mark.parametrize(
    "layout",
    [
        "contracts:\n- id: K-1\n  scope: [{}]\n  status: approved\n# the end\nother:\n- id: K-1\n",
        "contracts:\r\n  # first\r\n  - {{id: K-1, scope: [{}], status: approved}}\r\n",
        "contracts: [{{id: K-1, scope: [{}], status: approved}}]\n",
        "contracts:\n- &a {{id: K-0, scope: [{}], status: draft}}\n- {{<<: *a, id: K-1, status: approved}}\n",
        "contracts:\n- id: K-1\n  scope: [{}]\n  status: approved\n  note: 'see\n- id: K-1\n  too'\n",
    ],
    ids=["plain", "CRLF", "flow", "anchors", "a quoted dash"],
)
def test_entry_with_no_record_has_work_under_each_scope_that_it_had(
    uninitialized_repository, layout
):
    expected = []
    for path in (ORDERS, BILLING):
        uninitialized_repository.write(
            MANIFEST, "contract_gate: {protected_paths: src}\n" + layout.format(path)
        )
        uninitialized_repository.commit()
        expected.append((commit_lines(uninitialized_repository, ORDERS, BILLING), [path]))
    assert list_work(uninitialized_repository, "K-1") == expected
    assert (
        "K-1, marked approved with no record" in uninitialized_repository.run("blame", BILLING).out
    )
    assert "age unknown, used under a minute ago" in uninitialized_repository.run().out


@pytest.mark.parametrize("entries", ["manifest", "files"])
def test_squash_of_a_whole_lifecycle_is_still_under_its_contract(repository, entries):
    repository.write(CONFIG, f"require_records: true\nentries: {entries}\n")
    repository.commit()
    start = repository.git("rev-parse", "HEAD")
    repository.run("draft", "Orders", "--scope", "src/orders/**")
    repository.run("approve", "1")
    commit_lines(repository, ORDERS, BILLING)
    repository.run("close", "1")
    assert repository.which(ORDERS, "--at", "HEAD")["verdict"] == "block"
    commit = squash_commits(repository, start)
    assert list_work(repository) == [(commit, [ORDERS])]
    assert repository.which(ORDERS, "--at", "HEAD")["reason"] == "approved"
    assert repository.which("src/orders", "--at", "HEAD")["verdict"] == "allow"
    for path in (BILLING, "src/orders/untouched.py", MANIFEST):
        assert repository.which(path, "--at", "HEAD")["verdict"] == "block"
    assert repository.run("blame", f"{ORDERS}:3", "--json").json[0]["approvers"] == [ANA]


def test_diff_is_a_patch_that_rebuilds_the_work(approved):
    for key, value in (("diff.noprefix", "true"), ("color.ui", "always"), ("diff.context", "0")):
        approved.git("config", key, value)
    assert "no commit is under it" in approved.run("diff", "1").err
    start = approved.git("rev-parse", "HEAD")
    approved.write("src/orders/logo.png", b"\0\1\2")
    approved.write("src/orders/old.txt", b"caf\xe9\r\n")
    commit_lines(approved, ORDERS, BILLING, 'src/orders/*é "x"\t\n.py', message="--- a/x")
    approved.git("mv", ORDERS, "src/orders/moved.py")
    end = commit_lines(approved, "src/orders/moved.py")
    approved.sh("contracts diff 1 > ../work.patch")
    terminal = Terminal(approved, "diff", "1", env={"PAGER": "cat"})
    assert terminal.finish() == 0 and f"{end[:10]} Work" in terminal.text
    assert "│ +caf\\xe9\n" in terminal.text and "Binary files" in terminal.text
    approved.git("checkout", "-q", start)
    approved.git("am", "--keep-cr", "../work.patch")
    assert approved.git("diff", "--name-only", end) == BILLING
    assert approved.git("log", "-1", "--format=%an %ae") == f"ana {ANA}"


def test_merge_is_work_only_where_it_wrote_lines_itself(approved):
    approved.write(ORDERS, "".join(f"{n}\n" for n in range(20)))
    approved.commit()
    for name, theirs, expected_tags in (
        ("clean", "\n1\n", "\n18\n"),
        ("conflict", "\n9\n", "\n9\n"),
    ):
        approved.git("switch", "-qc", name)
        approved.replace(ORDERS, theirs, "\ntheirs\n")
        approved.commit()
        approved.git("switch", "-q", "main")
        approved.replace(ORDERS, expected_tags, "\nours\n")
        approved.commit()
        approved.git("merge", "--no-edit", name, status=None)
    approved.git("checkout", "--ours", ORDERS)
    approved.replace(ORDERS, "8\nours\n", "8\nboth\n")
    approved.commit("Resolve")
    work = approved.run("show", "1", "--json").json["work"]
    assert [w["subject"] for w in work] == ["Work"] * 5 + ["Resolve"]
    assert (work[-1]["added"], work[-1]["deleted"]) == (1, 0)
    assert "++both" in approved.run("diff", "1").out
    (run,) = approved.run("blame", f"{ORDERS}:10", "--json").json
    assert (run["commit"], run["contracts"]) == (work[-1]["commit"], [ORDERS_ID])


def test_branch_without_the_close_still_works_under_the_contract(approved):
    approved.git("branch", "late")
    approved.run("close", "1")
    approved.git("switch", "-q", "late")
    late = commit_lines(approved, ORDERS)
    approved.git("switch", "-q", "main")
    approved.git("merge", "--no-edit", "late")
    commit_lines(approved, ORDERS)
    assert list_work(approved) == [(late, [ORDERS])]


def test_revert_of_a_revert_is_work_too(repository):
    start = repository.git("rev-parse", "HEAD")
    repository.run("allow", ORDERS, "-m", "Fix")
    commit_lines(repository, ORDERS)
    first = squash_commits(repository, start)
    repository.git("revert", "--no-edit", "HEAD")
    repository.git("revert", "--no-edit", "HEAD")
    assert list_work(repository) == [
        (first, [ORDERS]),
        (repository.git("rev-parse", "HEAD"), [ORDERS]),
    ]


def test_project_in_a_subdirectory_keeps_its_work_when_it_moves(tmp_path):
    repository = TestRepository.create(tmp_path / "mono", "--object-format=sha256")
    commit_lines(repository, "café/src/a.py")
    repository.run("init", cwd="café")
    repository.run("allow", "src/a.py", "-m", "Fix", "--expires", "7d", cwd="café")
    first = commit_lines(repository, "café/src/a.py", "src/a.py")
    repository.git("mv", "café", "lib")
    repository.commit()
    repository.git("mv", "lib", "app")
    while_moving = commit_lines(repository, "app/src/a.py")
    last = commit_lines(repository, "app/src/a.py")
    assert list_work(repository, cwd="app") == [
        (c, ["src/a.py"]) for c in (first, while_moving, last)
    ]
    runs = repository.run("blame", "app/src/a.py", "--json").json
    assert [run["outcome"] for run in runs] == ["before-gate"] + ["approved"] * 3


@pytest.mark.parametrize(
    "document", ["specs/a/orders", "linked.md", "specs/linked.md", "specs/é.md"]
)
def test_document_may_be_a_directory_or_a_link(repository, document):
    real = "specs/a/orders/deep/design.md"
    repository.write(real, "Design\n")
    repository.write("specs/é.md", "Design\n")
    (repository.root / "linked.md").symlink_to(real)
    (repository.root / "specs/linked.md").symlink_to("../linked.md")
    repository.replace(
        MANIFEST,
        "contracts:",
        f"contracts:\n- {{id: K-1, scope: src, status: draft, path: {document}}}\n#",
    )
    repository.commit()
    repository.run("approve", "K-1")
    good = commit_lines(repository, ORDERS)
    commit_lines(repository, real, "specs/é.md")
    commit_lines(repository, ORDERS)
    assert list_work(repository, "K-1") == [(good, [ORDERS])]


def test_owners_narrow_the_work(repository):
    repository.write(CONFIG, f"reviewers: [{ANA}, {BEN}]\nowners: CODEOWNERS\n")
    repository.write(".github/CODEOWNERS", f"/src/billing/ {BEN}\n")
    repository.commit()
    repository.run("draft", "All", "--scope", "src/**")
    repository.run("approve", "1")
    first = commit_lines(repository, ORDERS, BILLING)
    repository.set_git_user(BEN)
    repository.run("approve", "1")
    second = commit_lines(repository, ORDERS, BILLING)
    assert list_work(repository) == [(first, [ORDERS]), (second, [BILLING, ORDERS])]


def test_scope_of_everything_takes_in_a_submodule_but_no_own_file(uninitialized_repository):
    uninitialized_repository.run("init", "--protect", "**")
    uninitialized_repository.run("draft", "All", "--scope", "**")
    uninitialized_repository.run("approve", "1")
    uninitialized_repository.git(
        "update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},vendor/lib"
    )
    uninitialized_repository.git("commit", "-qm", "Pin")
    (uninitialized_repository.root / "vendor/lib").mkdir(parents=True)
    uninitialized_repository.run("close", "1")
    assert [paths for _, paths in list_work(uninitialized_repository)] == [["vendor/lib"]]


def test_shallow_clone_says_what_it_cannot_know(approved):
    for _ in range(3):
        last = commit_lines(approved, ORDERS)
    commit_lines(approved, "README.md")
    clone = approved.clone("shallow", BEN, "--depth", "3", install=False)
    shown = clone.run("show", "1", "--json")
    assert [w["commit"] for w in shown.json["work"]] == [last] and not shown.json["work_complete"]
    for result in (shown, clone.run("diff", "1"), clone.run("which", "--at", "HEAD~2", ORDERS)):
        assert "git fetch --unshallow" in result.err
    clone.git("fetch", "-q", "--depth", "1")
    idle = clone.run_later(30 * DAY, "list", "--idle", "14d", "--json")
    assert idle.json == [] and "git fetch --unshallow" in idle.err
    assert "use unknown" in clone.run().out
    assert "no commit that this clone has" in clone.run("show", "1").out
    clone.git("fetch", "-q", "--unshallow")
    assert (len(list_work(clone)), clone.run("show", "1").err) == (3, "")


def test_idle_contracts_are_found_and_closed(repository):
    for title, days in (("busy", 30), ("left", 30), ("unused", 30), ("fresh", 1)):
        repository.run_later(-days * DAY, "draft", title, "--scope", f"src/{title}")
        repository.run_later(-days * DAY, "approve", "--yes", title)
    repository.run("draft", "Never approved", "--scope", "src/x")
    commit_lines(repository, "src/left/a.py", "src/busy/a.py", days_ahead=-20)
    commit_lines(repository, "src/busy/a.py", "src/left/a.test.py", days_ahead=-2)
    assert repository.run("list", "--idle", "14d").out == (
        "C-002-left\t30 days old\tused 20 days ago\tsrc/left\n"
        "C-003-unused\t30 days old\tnever used\tsrc/unused\n"
    )
    assert "C-001-busy\t30 days old, used 2 days ago" in repository.run().out
    used = {row["id"]: bool(row["last_used"]) for row in repository.run("--json").json["open"]}
    assert used == {
        "C-001-busy": True,
        "C-002-left": True,
        "C-003-unused": False,
        "C-004-fresh": False,
    }
    terminal = Terminal(repository, "list", "--idle", "3w")
    assert terminal.finish() == 0 and "`contracts close ID`" in terminal.text
    repository.run("close", "unused")
    assert repository.run("list", "--idle", "3w", "--json").json == []
    assert "12h, 14d or 2w" in repository.run("list", "--idle", "soon", status=2).err


def test_which_names_the_owners_who_have_yet_to_approve(repository):
    repository.write(CONFIG, f"reviewers: [{ANA}, {BEN}]\nowners: CODEOWNERS\n")
    repository.write("CODEOWNERS", f"/src/billing/ {BEN}\n")
    repository.commit()
    repository.run("draft", "All", "--scope", "src/**")
    repository.run("approve", "1")
    assert repository.which(BILLING)["contracts"][0]["missing_owners"] == [BEN]
    assert "missing_owners" not in repository.which(ORDERS)["contracts"][0]
    assert BEN in repository.run("which", BILLING, status=1).out


@pytest.mark.parametrize(
    "data",
    [
        b'id: "K\\x2d1"\nscope: src\nstatus: "\\x61pproved"\n',
        "id: K-1\nscope: src\nstatus: APPROVED\n".encode("utf-16"),
        "\ufeffid: 'K-1'\r\nscope: src\r\nstatus: Approved\r\n".encode(),
    ],
    ids=["escapes", "UTF-16", "BOM"],
)
def test_entry_file_counts_however_it_is_named_and_spelled(uninitialized_repository, data):
    uninitialized_repository.write(MANIFEST, "contract_gate: {protected_paths: src}\n")
    uninitialized_repository.write(".contracts/entries/any name.yml", data)
    uninitialized_repository.write(".contracts/entries/notes.txt", data)
    uninitialized_repository.commit()
    good = commit_lines(uninitialized_repository, ORDERS)
    uninitialized_repository.write(
        ".contracts/entries/twin.yaml", "{id: k-1, scope: lib, status: draft}"
    )
    uninitialized_repository.commit()
    commit_lines(uninitialized_repository, ORDERS)
    assert list_work(uninitialized_repository, "K-1") == [(good, [ORDERS])]
    runs = uninitialized_repository.run("blame", ORDERS, "--json").json
    assert [run["contracts"] for run in runs] == [[], ["K-1"], []]


def test_damaged_history_is_an_error_and_not_an_empty_answer(approved):
    corrupt_commit = commit_lines(approved, ORDERS)
    commit_lines(approved, ORDERS)
    tree = approved.git("rev-parse", corrupt_commit + "^{tree}")
    (approved.root / ".git/objects" / tree[:2] / tree[2:]).unlink()
    for command in (["show", "1"], ["blame", ORDERS], ["which", "--at", corrupt_commit, ORDERS]):
        assert "git" in approved.run(*command, status=2).err
    assert "use unknown" in approved.run().out


def test_work_of_a_contract_on_another_branch_is_found_there(repository):
    repository.git("switch", "-qc", "topic")
    repository.run("allow", ORDERS, "-m", "Fix")
    commit = commit_lines(repository, ORDERS)
    repository.run("draft", "Later", "--scope", "src/later")
    repository.git("switch", "-q", "main")
    assert repository.run("show", "1", "--json").json["where"] == "topic"
    assert list_work(repository) == [(commit, [ORDERS])]
    for options in ([], ["--where", "topic"]):
        text = repository.run("show", "1", *options).out
        assert "It is on topic." in text
        assert f"From {commit} " in repository.sh(text.partition("Work: ")[2].split("`")[1]).out
    assert "Next, on topic: write" in repository.run("show", "later").out


def test_project_with_no_repository_or_no_commit_has_no_work(tmp_path):
    repository = TestRepository(tmp_path)
    repository.write(
        MANIFEST,
        "contract_gate: {protected_paths: src}\ncontracts: [{id: K-1, scope: src, status: approved}]\n",
    )
    for _ in ("without git", "with git"):
        assert (
            list_work(repository, "K-1") == []
            and "no commit is under it" in repository.run("show", "K-1").out
        )
        assert "never used" in repository.run().out
        repository.git("init", "-q")


def test_withdrawn_contract_is_reported(repository):
    repository.git("switch", "-qc", "topic")
    repository.run("allow", ORDERS, "-m", "Fix")
    commit_lines(repository, ORDERS)
    repository.git("switch", "-q", "main")
    repository.git("merge", "--squash", "topic")
    repository.commit()
    repository.git("revert", "--no-edit", "HEAD")
    message = f"C-001-fix was withdrawn here in commit {repository.git('rev-parse', 'HEAD')[:10]}"
    assert message in repository.run("show", "fix").err
    repository.git("branch", "-qD", "topic")
    for command in ("show", "diff"):
        output = repository.run(command, "fix", status=2).err
        assert message in output
    assert "withdraw" in repository.sh(output.split("`")[1]).out
    assert "no contract 'other'" in repository.run("show", "other", status=2).err
