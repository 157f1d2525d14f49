"""A directory of specs as a contract's document."""

import pytest

from gate.core.documents import MAX_BUNDLE_FILE_COUNT, read_document
from gate.core.models import Entry
from gate.git.repository import Repository
from gate.git.trees import GitTree
from tests.exhaustive import sample_cases
from tests.support.repository import ORDERS

SPEC = "specs/001-orders"

FILES = {
    ".settings.yaml": "schema: plain\n",
    "contracts/api é.yaml": "paths: {}\r\n",
    "spec.md": "\ufeff# Orders\n",
    "tasks.md": f"- [ ] One\n- [ ]* Two\n\n```check\ngrep -q done {ORDERS}\n```\n",
}


def draft_orders(repository, directory=SPEC, **options):
    return repository.run(
        "draft", "Orders", "--scope", "src/orders", "--document", directory, **options
    )


@pytest.fixture
def spec(repository):
    for name, text in FILES.items():
        repository.write(f"{SPEC}/{name}", text)
    (repository.root / SPEC / "empty").mkdir()
    return repository


@pytest.fixture
def approved_spec(spec):
    spec.git("switch", "-qc", "work")
    draft_orders(spec, SPEC + "/")
    spec.run("approve", "1")
    assert spec.edit(ORDERS).verdict == "allow"
    return spec


def test_work_tree_and_commit_give_the_same_text(spec):
    spec.write(f"{SPEC}/.DS_Store", b"\0\0\0\1Bud1")
    spec.write(f"{SPEC}/notes.log", "git ignores this")
    spec.sh(f"ln -s spec.md {SPEC}/link.md; ln -s ../../src {SPEC}/code; mkfifo {SPEC}/pipe")
    output = draft_orders(spec).out
    assert f"4 text files in {SPEC}" in output
    assert f"link: {SPEC}/.DS_Store, {SPEC}/code, {SPEC}/link.md." in output
    assert len(spec.git("ls-files", "specs").split("\n")) == len(FILES)
    spec.commit()
    root, entry = str(spec.root), Entry("a", [], "draft", SPEC)
    trees = Repository(root).get_work_tree(root), GitTree(root, "", "HEAD")
    (text,) = {read_document(tree, entry) for tree in trees}
    assert text.startswith(
        "==> .settings.yaml <==\nschema: plain\n\n==> contracts/api é.yaml <==\npaths: {}\n\n"
        "==> spec.md <==\n# Orders\n\n==> tasks.md <==\n"
    )


@pytest.mark.parametrize(
    "change",
    sample_cases(
        [
            "echo more >> contracts/api*",
            "echo new > empty/new.md",
            "touch new.md",
            "rm spec.md",
            "git rm -rq contracts",
            "git mv spec.md plan.md",
            "printf '\\0' >> spec.md",
        ],
        4,
    ),
)
def test_changed_added_or_removed_file_invalidates_approval(approved_spec, change):
    approved_spec.sh(change, cwd=SPEC)
    assert (approved_spec.edit(ORDERS).verdict, approved_spec.state()) == ("block", "stale")
    approved_spec.run("approve", "1")
    assert (approved_spec.edit(ORDERS).verdict, approved_spec.git("status", "--porcelain")) == (
        "allow",
        "",
    )
    approved_spec.write(ORDERS, "done")
    approved_spec.commit()
    approved_spec.run("check", "--base", "main")


def test_task_progress_and_ignored_files_keep_approval(approved_spec):
    for before, after in (("[ ] One", "[-] One"), ("[-]", "[x]"), ("[ ]*", "[x]*")):
        approved_spec.replace(f"{SPEC}/tasks.md", before, after)
        assert approved_spec.edit(ORDERS).verdict == "allow"
    approved_spec.sh("echo >> spec.md; echo x > run.log; printf '\\0' > .spec.md.swp", cwd=SPEC)
    approved_spec.write(
        f"{SPEC}/big.png", "version https://git-lfs.github.com/spec/v1\noid sha256:0\n"
    )
    assert approved_spec.edit(ORDERS).verdict == "allow"


@pytest.mark.parametrize(
    "rules",
    sample_cases(
        [".gitignore", "specs/.gitignore", ".git/info/exclude", "~/.config/git/ignore"], 3
    ),
)
def test_warm_hook_follows_ignore_rules(approved_spec, rules):
    approved_spec.write(f"{SPEC}/spec.md.orig", "old")
    assert approved_spec.edit(ORDERS).verdict == "block"
    approved_spec.sh(f"mkdir -p $(dirname {rules}); echo '*.orig' >> {rules}")
    assert approved_spec.edit(ORDERS).verdict == "allow"
    approved_spec.git("add", "--force", SPEC)
    assert approved_spec.edit(ORDERS).verdict == "block"


def test_hook_warns_that_edit_invalidates_approval(approved_spec):
    assert "invalidates" in approved_spec.edit(f"{SPEC}/contracts/new.yaml").out


def test_sparse_checkout_without_the_directory(approved_spec):
    approved_spec.git("sparse-checkout", "set", "src", ".claude")
    assert not (approved_spec.root / SPEC / "spec.md").exists()
    assert approved_spec.state() == "approved"


@pytest.mark.parametrize("order", sample_cases(["archive close", "close archive"], 2))
def test_archived_document_passes_check_and_verify(approved_spec, order):
    approved_spec.write(ORDERS, "done")
    approved_spec.commit()
    for step in order.split():
        if step == "close":
            assert "passed" in approved_spec.run("close", "1").out
        else:
            approved_spec.sh(f"mkdir specs/archive && mv {SPEC} specs/archive/")
    approved_spec.commit()
    assert (approved_spec.state(), approved_spec.run("verify", "--json").json) == ("closed", [])
    approved_spec.run("check", "--base", "main")
    assert "1 contract passed" in approved_spec.run("test", "--base", "main").out


@pytest.mark.parametrize(
    ("prepare", "directory", "expected_message"),
    [
        ("true", f"{SPEC}/empty", "no text file"),
        ("echo specs >> .gitignore", SPEC, "git add --force"),
        ("true", ".", "whole project"),
        ("true", ".claude", "own files"),
        ("true", ".contracts", "cannot be"),
        (f"printf 'caf\\351' > {SPEC}/old.txt", SPEC, "old.txt: this text is not UTF-8"),
        (f"printf '\\377\\376a\\0' > {SPEC}/wide.md", SPEC, "wide.md: this text is not UTF-8"),
        (f"yes | head -c 600000 | tee {SPEC}/a > {SPEC}/b", SPEC, "1 MiB"),
        (f"cd {SPEC}; touch $(seq {MAX_BUNDLE_FILE_COUNT})", SPEC, "1,000 files"),
    ],
)
def test_invalid_document_directory_is_rejected(spec, prepare, directory, expected_message):
    spec.sh(prepare)
    before = spec.snapshot_state()
    assert expected_message in draft_orders(spec, directory, status=2).err
    assert spec.snapshot_state() == before


def test_second_document_is_an_error(spec):
    before = spec.snapshot_state()
    twice = ["--document", f"{SPEC}/spec.md", "--document", f"{SPEC}/tasks.md"]
    assert "once" in spec.run("draft", "Orders", "--scope", "src", *twice, status=2).err
    assert spec.snapshot_state() == before


def test_git_call_count_does_not_grow_with_directories(approved_spec):
    def count_git_calls():
        trace = approved_spec.root / "git.log"
        trace.unlink(missing_ok=True)
        approved_spec.sh("touch specs/*/*.md; contracts list")  # caches the search of history
        approved_spec.sh("touch specs/*/*.md")
        approved_spec.run("list", env={"GIT_TRACE": str(trace)})
        return trace.read_text().count("built-in: git")

    with_one = count_git_calls()
    for name in ("b", "c"):
        approved_spec.write(f"specs/{name}/spec.md", "# Spec\n")
        draft_orders(approved_spec, f"specs/{name}")
    assert count_git_calls() <= with_one
