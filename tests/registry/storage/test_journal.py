"""Recovery from a command that was interrupted."""

import itertools
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from gate.hook.approval import command
from gate.settings import manifest
from tests.exhaustive import sample_cases
from tests.support.interruption import remove_reported_lock, run_with_git_hook
from tests.support.repository import (
    ANA,
    BEN,
    BILLING,
    CONFIG,
    DOCUMENT,
    MANIFEST,
    ORDERS,
    TestRepository,
)

INTERRUPT = [sys.executable, str(Path(__file__).parents[2] / "support/interrupt.py")]
ALLOW = ("allow", "--yes", BILLING, "-m", "Fix")


@pytest.mark.parametrize("mode", sample_cases(["kill", "full"], step=2))
@pytest.mark.parametrize(
    "command",
    sample_cases(
        [
            "approve --yes 1",
            "draft X --scope src/billing",
            "amend 1 --add-scope src/billing",
            "revoke 1",
            f"reviewers add {BEN}",
        ],
        step=5,
    ),
)
def test_interruption_at_every_write_is_atomic(approved, mode, command):
    files, head, _ = approved.snapshot_state()
    outcomes = set()
    for step in itertools.count():
        repository = TestRepository(
            shutil.copytree(approved.root, approved.root.parent / f"copy{step}")
        )
        result = repository.call([*INTERRUPT, mode, str(step), *command.split()])
        assert "Traceback" not in result.err and "internal" not in result.err
        assert (
            manifest.parse_manifest((repository.root / MANIFEST).read_bytes())
            .require_valid()
            .entries
        )
        assert repository.edit(BILLING).verdict == "block"
        repository.run("verify")
        assert repository.git("status", "--porcelain") == "", step
        outcomes.add(repository.git("rev-parse", "HEAD") == head)
        if "interrupted" not in result.out:
            break
    assert outcomes == {True, False} and files


@pytest.mark.exhaustive
def test_init_interrupted_at_every_step_finishes_when_run_again(uninitialized_repository):
    for step in itertools.count():
        repository = TestRepository(
            shutil.copytree(
                uninitialized_repository.root, uninitialized_repository.root.parent / f"copy{step}"
            )
        )
        result = repository.call([*INTERRUPT, "kill", str(step), "init"])
        repository.run("init")
        assert (repository.edit(ORDERS).verdict, repository.git("status", "--porcelain")) == (
            "block",
            "",
        ), step
        if result.status == 0:
            break
    assert step > 10


@pytest.mark.parametrize(
    ("hook", "kill", "state"),
    sample_cases(
        [
            ("post-commit", "kill -9 0", "approved"),
            ("pre-commit", "kill -9 0", "draft"),
            ("pre-commit", "kill -9 $(cat .git/pid); sleep 1", "approved"),
        ],
        step=2,
    ),
)
def test_next_command_recovers_from_a_kill_inside_git(drafted, hook, kill, state):
    drafted.script(f".git/hooks/{hook}", f'rm "$0"; {kill}')
    argv = ["sh", "-c", "echo $$ > .git/pid; exec contracts approve --yes 1"]
    assert subprocess.run(argv, cwd=drafted.root, start_new_session=True).returncode == -9
    if kill == "kill -9 0" and hook == "pre-commit":
        remove_reported_lock(drafted, drafted.run("draft", "Next", "--scope", "x", status=2))
    drafted.run("draft", "Next", "--scope", "x")
    assert drafted.states()["C-001-orders"] == state
    assert drafted.git("status", "--porcelain") == ""


def test_recovery_keeps_a_later_user_edit(repository):
    repository.script(".git/hooks/pre-commit", 'rm "$0"; kill -9 0')
    subprocess.run(
        ["contracts", "draft", "Orders", "--scope", "x"],
        cwd=repository.root,
        start_new_session=True,
    )
    repository.write(DOCUMENT, "an hour's work")
    remove_reported_lock(repository, repository.run("list"))
    assert repository.states() == {} and repository.read(DOCUMENT) == "an hour's work"


@pytest.mark.parametrize("age", [0, 3600])
def test_recovery_keeps_the_index_lock_of_a_running_commit(repository, age):
    repository.script(".git/hooks/pre-commit", 'rm "$0"; kill -9 0')
    argv = ["contracts", "draft", "Orders", "--scope", "x"]
    subprocess.run(argv, cwd=repository.root, start_new_session=True)
    repository.sh("rm .git/*.lock; echo more >> README.md")
    backdate = f"import os, time; os.utime('.git/index.lock', (time.time() - {age},) * 2)"
    repository.script(
        "../editor", f'python3 -c "{backdate}"; contracts list 2> ../told; echo Mine > "$1"'
    )
    repository.git("commit", "README.md", env={"GIT_EDITOR": "../editor"})
    assert "index.lock" in repository.read("../told")
    assert repository.git("show", "--name-only", "--format=%s").split() == ["Mine", "README.md"]
    assert (repository.states(), repository.git("status", "--porcelain")) == ({}, "")


def test_recovery_keeps_a_record_that_was_committed_since(drafted):
    drafted.script(".git/hooks/pre-commit", 'rm "$0"; kill -9 0')
    subprocess.run(["contracts", "revoke", "1"], cwd=drafted.root, start_new_session=True)
    drafted.sh("rm .git/*.lock; git commit -m part -- .contracts")
    assert (drafted.state(), drafted.git("status", "--porcelain")) == ("revoked", "")


def add_worktree(repository):
    repository.git("worktree", "add", "-q", "../linked")
    return TestRepository(repository.root.parent / "linked")


@pytest.mark.parametrize(("event", "expected"), [("pre-commit", "block"), ("post-commit", "allow")])
def test_after_sigkill_an_approval_counts_only_if_committed(approved, event, expected):
    linked = add_worktree(approved)
    assert run_with_git_hook(approved, event, "kill -KILL 0", *ALLOW) == -signal.SIGKILL
    for checkout in (approved, approved, linked, linked):  # the second run reads cached states
        assert checkout.edit(BILLING).verdict == expected
    assert approved.edit(ORDERS).verdict == linked.edit(ORDERS).verdict == "allow"
    assert (approved.root / ".git/contracts/journal").exists()


def test_a_shell_write_under_an_uncommitted_approval_is_reported(repository):
    run_with_git_hook(repository, "pre-commit", "kill -KILL 0", *ALLOW)
    repository.sh("rm .git/*.lock")
    assert repository.run_with_hooks(f"python3 -c \"open('{BILLING}', 'w')\"") == "reported"
    # A change to the registry makes the hook use the snapshot, which has the uncommitted files.
    _, after = repository.shell(f"echo .contracts/x {ORDERS} {BILLING} | xargs -n1 cp README.md")
    assert f"changed gated paths: .contracts/x, {BILLING}, {ORDERS}." in after.err


def test_uncommitted_sync_allows_nothing(approved):
    approved.replace(MANIFEST, "status: approved", "status: draft")
    approved.commit()
    run_with_git_hook(approved, "pre-commit", "kill -KILL 0", "sync")
    assert "status: approved" in approved.read(MANIFEST)
    assert approved.edit(ORDERS).verdict == "block"


def test_approval_allows_nothing_while_its_commit_hook_runs(drafted):
    drafted.sh("mkfifo ../started ../resume")
    drafted.script(".git/hooks/pre-commit", "echo > ../started; cat ../resume")
    with subprocess.Popen(["contracts", "approve", "--yes", "1"], cwd=drafted.root) as process:
        drafted.sh("cat ../started")
        verdict = drafted.edit(ORDERS).verdict
        drafted.sh("echo > ../resume")
    assert (verdict, process.returncode, drafted.edit(ORDERS).verdict) == ("block", 0, "allow")


@pytest.mark.parametrize(
    ("number", "target"), [(signal.SIGTERM, "$(cat .git/pid)"), (signal.SIGHUP, "0")]
)
def test_sigterm_and_sighup_roll_back_immediately(repository, number, target):
    expected = repository.snapshot_state()
    body = f"kill -{number:d} {target}; while kill -0 $PPID; do sleep 0.1; done"
    assert run_with_git_hook(repository, "pre-commit", body, *ALLOW) == 128 + number
    assert (
        repository.snapshot_state() == expected
        and not (repository.root / ".git/contracts/journal").exists()
    )


@pytest.mark.parametrize(
    ("event", "signal_name", "expected"),
    [
        ("post-commit", "INT", "block"),
        ("post-commit", "KILL", "block"),
        ("pre-commit", "TERM", "allow"),
    ],
)
def test_an_interrupted_revoke_locks_the_clone_if_committed(approved, event, signal_name, expected):
    approved.git("branch", "earlier")
    assert run_with_git_hook(approved, event, f"kill -{signal_name} 0", "revoke", "1") != 0
    approved.git("checkout", "-q", "earlier")
    assert approved.edit(ORDERS).verdict == expected


def test_a_rollback_keeps_the_copies_that_a_later_revoke_follows(approved):
    linked = add_worktree(approved)
    run_with_git_hook(approved, "pre-commit", "kill -KILL 0", "revoke", "1")
    linked.run("revoke", "1", "-m", "Again")
    approved.sh("rm .git/*.lock")
    assert approved.state() == "revoked"


def test_recovery_keeps_the_records_of_an_entry_that_was_edited_since(repository):
    run_with_git_hook(repository, "pre-commit", "kill -KILL 0", "draft", "Orders", "--scope", "x")
    repository.sh(f"rm .git/*.lock; echo '# edited' >> {MANIFEST}")
    assert "undone" not in repository.run("list").err
    assert len(repository.records("draft")) == 1 and (repository.root / DOCUMENT).exists()


@pytest.mark.parametrize(
    ("event", "expected_text", "expected_verdict"),
    [("pre-commit", "Nothing was approved", "block"), ("post-commit", "is committed", "allow")],
)
def test_the_dialog_timeout_reports_whether_it_committed(
    repository, monkeypatch, event, expected_text, expected_verdict
):
    repository.sh("mkfifo ../started")
    repository.script(f".git/hooks/{event}", "echo > ../started; exec sleep 600")

    class TimesOutInHook(subprocess.Popen):
        def communicate(self, data, timeout):
            self.stdin.write(data)
            self.stdin.close()
            repository.sh("cat ../started")
            raise subprocess.TimeoutExpired(self.args, timeout)

    replacement = SimpleNamespace(**{**vars(subprocess), "Popen": TimesOutInHook})
    monkeypatch.setattr(command, "subprocess", replacement)
    monkeypatch.setattr(command, "ROLLBACK_TIMEOUT_SECONDS", 120)
    repository.write(CONFIG, "approve_in_client: true\n")
    repository.git("-c", "core.hooksPath=/dev/null", "commit", "-qam", "Configure")
    terms = {"root": str(repository.root), "by": ANA, "action": "allow", "scope": [BILLING]}
    terms |= {"note": "Fix", "expires": None, "ratifies": [], "task": None, "session": ""}
    answer = command.record_approval(SimpleNamespace(via="claude"), None, terms | {"contract": ""})
    assert expected_text in answer.text and repository.edit(BILLING).verdict == expected_verdict
    assert repository.git("status", "--porcelain") == ""
