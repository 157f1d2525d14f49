"""The line endings of written files, under core.autocrlf, core.safecrlf and git's attributes."""

import json

import pytest

from registry.install.targets import TARGETS
from registry.storage.files import write_file
from tests.exhaustive import sample_cases
from tests.support.repository import BEN, BILLING, DOCUMENT, LAUNCHER, ORDERS

LF, CRLF, MIXED = b"a\nb\n", b"a\r\nb\r\n", b"a\r\nb\n"


def configure_core(repository, settings):
    for setting in settings.split():
        repository.git("config", *f"core.{setting}".split("="))


def check_out_again(repository):
    repository.sh("git rm -rq . && git reset -q --hard")


def run_printed_commit(repository, result):
    for line in result.out.splitlines():
        if line.lstrip().startswith("git add "):
            repository.sh(line)
    assert repository.git("status", "--porcelain") == ""


def assert_committed_with_lf(repository, revision="HEAD"):
    repository.git("grep", "-l", "\r", revision, status=1)


@pytest.mark.parametrize(
    ("settings", "attributes", "committed", "data", "expected"),
    [
        ("autocrlf=true", "", None, LF, CRLF),
        ("autocrlf=yes", "", LF, MIXED, CRLF),
        ("autocrlf=true safecrlf=warn", "", None, LF, LF),
        ("autocrlf=true", "-text", None, LF, LF),
        ("autocrlf=true", "eol=lf", None, CRLF, LF),
        ("autocrlf=true", "", None, b"\0" + LF, b"\0" + LF),
        ("autocrlf=input", "", None, CRLF, LF),
        ("autocrlf=input", "", CRLF, CRLF * 2, CRLF * 2),
        ("autocrlf=input", "text eol=crlf", None, LF, CRLF),
        ("eol=crlf", "text=auto", None, LF, CRLF),
        ("eol=crlf", "", None, LF, LF),
        ("", "text=auto", None, CRLF, LF),
        ("", "", None, MIXED, MIXED),
    ],
)
def test_git_adds_the_written_file(
    uninitialized_repository, settings, attributes, committed, data, expected
):
    repository, name = uninitialized_repository, "new/[é]\t*.md"
    if committed:
        repository.write(name, committed)
        repository.commit()
    repository.write(".git/info/attributes", f"*.md {attributes}\n")
    configure_core(repository, f"safecrlf=true {settings}")
    write_file(str(repository.root / name), data)
    assert (repository.root / name).read_bytes() == expected
    repository.git("add", "new")


@pytest.mark.parametrize("autocrlf", sample_cases(["true", "input"], 2))
def test_workflow_and_clone_under_safecrlf(uninitialized_repository, autocrlf):
    repository = uninitialized_repository
    configure_core(repository, f"autocrlf={autocrlf} safecrlf=true")
    check_out_again(repository)
    repository.run("init")
    repository.run("draft", "Orders", "--scope", "src/orders")
    repository.write(DOCUMENT, MIXED)  # git refuses this under either setting
    repository.run("approve", "1")
    check_out_again(repository)
    options = ("-c", f"core.autocrlf={autocrlf}", "-c", "core.safecrlf=true")
    clone = repository.clone("ben", BEN, *options)
    assert (clone.edit(ORDERS).verdict, clone.edit(BILLING).verdict) == ("allow", "block")
    payload = {"tool_name": "Write", "tool_input": {"file_path": str(clone.root / BILLING)}}
    payload |= {"hook_event_name": "PreToolUse", "cwd": str(clone.root)}
    clone.call(["python3", LAUNCHER], 2, stdin=json.dumps(payload))
    for command in ("doctor", "close 1", f"allow {BILLING} -m Fix", "verify"):
        clone.run(*command.split())
    clone.sh("git reset -q HEAD~ && git add -A && git commit -qam Work")
    assert clone.edit(BILLING).verdict == "allow"
    assert clone.git("status", "--porcelain") == ""
    assert_committed_with_lf(clone)


@pytest.mark.parametrize("target", sample_cases(TARGETS, 3))
@pytest.mark.parametrize("safecrlf", sample_cases(["true", "warn"], 2))
def test_printed_commit_command_succeeds(repository, safecrlf, target):
    configure_core(repository, f"autocrlf=true safecrlf={safecrlf}")
    check_out_again(repository)
    source = ["--from", "git+https://example.com/c.git@v1"] * (target in ("github", "gitlab"))
    run_printed_commit(repository, repository.run("install", target, *source))
    assert "Wrote" not in repository.run("install", target, *source).out
    assert_committed_with_lf(repository)
    run_printed_commit(repository, repository.run("uninstall", target))


def test_git_hook_in_the_work_tree_keeps_lf(repository):
    configure_core(repository, "autocrlf=true safecrlf=true hooksPath=hooks")
    repository.run("install", "git")
    repository.write(ORDERS, CRLF)
    assert f"Blocked: {ORDERS}" in repository.sh(f"git commit -m Work {ORDERS}", 1).err


def test_rollback_restores_line_endings(drafted):
    configure_core(drafted, "autocrlf=true safecrlf=true")
    drafted.script(".git/hooks/pre-commit", "exit 1")
    before = drafted.snapshot_state()
    assert "Nothing was changed" in drafted.run("approve", "1", status=2).err
    assert drafted.snapshot_state() == before


def test_records_copied_to_another_branch_have_lf(approved):
    approved.git("checkout", "-qb", "topic")
    approved.write(DOCUMENT, "# Orders, revised\n")
    approved.run("propose", "1")
    approved.git("checkout", "-q", "main")
    approved.run("revoke", "1")
    approved.sh("rm -r .git/contracts-withdrawals")
    configure_core(approved, "autocrlf=true")
    check_out_again(approved)
    approved.run("approve", "1", "--where", "topic")
    assert "revoke" in approved.git("show", "--name-only", "topic")
    assert_committed_with_lf(approved, "topic")
