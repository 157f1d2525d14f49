"""Acceptance commands, through `test` and `close`."""

import json
import os
import re
import signal
import subprocess
import sys
import time

import pytest

from registry.workflow import approval
from registry.workflow.change import start_change
from registry.workflow.tasks import Validity
from registry.workspace.project import Project
from tests.exhaustive import sample_cases
from tests.support.repository import AGENT, CONFIG, DOCUMENT, MANIFEST, ORDERS, TestRepository

CHECK_DONE = f"grep -q done {ORDERS}"


def write_commands(repository, *commands, document=DOCUMENT):
    repository.write(
        document, "# Orders\n\n- [ ] Take one\n\n```check\n" + "\n".join(commands) + "\n```\n"
    )


def approve_commands(repository, *commands):
    write_commands(repository, *commands)
    repository.run("approve", "1")


def pop_logged_words(repository):
    """Return the words that commands have logged, and clear the log."""
    log = repository.root / "ran.log"
    if not log.exists():
        return []
    words = log.read_text().split()
    log.unlink()
    return words


def list_acceptances(repository):
    return sorted(
        json.loads(r.read_text()).get("acceptance", "") for r in repository.records("close")
    )


def list_suggested_commands(text):
    return re.findall("`(contracts [^`]+)`", text.partition("Next:")[2])


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def has_ended(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", pid], capture_output=True, text=True).stdout
    return state.strip()[:1] in ("", "Z")


def test_commands_run_in_order_in_project_root_until_failure(drafted):
    approve_commands(
        drafted, "echo a >> ran.log; cd src", "cat; echo said", CHECK_DONE, "echo b >> ran.log"
    )
    failed = drafted.run("test", "orders", "1", cwd="src", status=1, stdin="typed")
    assert pop_logged_words(drafted) == ["a"]
    assert re.search(
        r"\[2/4\] \$ cat; echo said\nsaid\npassed.*\n.*\[3/4\].*\nfailed: exit status 1", failed.out
    )
    drafted.write(ORDERS, "done")
    assert drafted.run("test", env=AGENT).out.endswith("1 contract passed.\n")
    assert pop_logged_words(drafted) == ["a", "b"]


def test_failure_of_one_contract_does_not_stop_the_next(drafted):
    approve_commands(drafted, "kill -9 $$")
    write_commands(drafted, "echo b >> ran.log", document="b.md")
    drafted.run("draft", "Billing", "--scope", "src/billing", "--document", "b.md")
    assert "signal 9" in drafted.run("test", status=1).out
    assert pop_logged_words(drafted) == []
    drafted.run("approve", "2")
    assert "1 of 2 contracts did not pass" in drafted.run("test", status=1).out
    assert pop_logged_words(drafted) == ["b"]


def test_other_commands_do_not_run_acceptance_commands(drafted):
    write_commands(drafted, "echo a >> ran.log")
    for command in (
        "propose 1",
        "approve 1",
        "show 1",
        "list",
        "verify",
        "check",
        "log",
        "revoke 1",
    ):
        drafted.run(*command.split())
        drafted.edit(ORDERS)
    assert pop_logged_words(drafted) == []


@pytest.mark.parametrize(
    "invalidating_command",
    sample_cases(
        [
            f"sed -i.log 's/echo a/echo b/' {DOCUMENT}",
            f"echo '# Nothing to prove' > {DOCUMENT}",
            f"echo '# Nothing to prove' > {DOCUMENT} && contracts propose 1",
            "contracts amend 1 --add-scope lib",
            "contracts revoke 1",
        ],
        3,
    ),
)
def test_invalidated_approval_runs_nothing_and_blocks_close(drafted, invalidating_command):
    approve_commands(drafted, "echo a >> ran.log")
    drafted.sh(invalidating_command)
    before = drafted.snapshot_state()
    tested, closed = drafted.run("test", "1", status=1), drafted.run("close", "1", status=1)
    assert "were not run" in tested.out and "were not run" in closed.err
    assert drafted.snapshot_state() == before
    assert list_suggested_commands(tested.out) == list_suggested_commands(closed.err)[:1]
    drafted.run_suggested(list_suggested_commands(closed.err)[0])
    drafted.run("close", "1")
    assert drafted.state() == "closed"


def test_stale_contract_stays_in_the_run(drafted):
    approve_commands(drafted, "false")
    write_commands(drafted, "true")
    assert "C-001-orders is stale" in drafted.run("test", status=1).out


def test_unapproved_text_never_runs(drafted):
    write_commands(drafted, "echo a >> ran.log")
    drafted.run("test", "1", status=1)
    drafted.run_suggested(list_suggested_commands(drafted.run("close", "1", status=1).err)[1])
    assert (drafted.state(), list_acceptances(drafted)) == ("closed", ["unfinished"])
    assert "not approved when it closed" in drafted.run("test", "1", status=1).out
    assert pop_logged_words(drafted) == []


def test_approval_below_quorum_runs_nothing(drafted):
    drafted.write(
        CONFIG, "quorum: 2\nreviewers: [{email: ana@example.com}, {email: b@example.com}]\n"
    )
    drafted.commit()
    approve_commands(drafted, "echo a >> ran.log")
    assert "is proposed" in drafted.run("test", "1", status=1).out
    assert pop_logged_words(drafted) == []


def test_status_without_record_approves_no_text(uninitialized_repository):
    uninitialized_repository.write(
        MANIFEST,
        "contract_gate: {protected_paths: src}\ncontracts: [{id: -a b, scope: src, status: approved, path: a.md}]",
    )
    write_commands(uninitialized_repository, "echo a >> ran.log", document="a.md")
    uninitialized_repository.commit()
    refused = uninitialized_repository.run("test", status=1).out
    assert "no record" in refused and pop_logged_words(uninitialized_repository) == []
    uninitialized_repository.run_suggested(list_suggested_commands(refused)[0])
    uninitialized_repository.run("test")
    assert pop_logged_words(uninitialized_repository) == ["a"]


def test_close_fails_until_commands_pass(drafted):
    approve_commands(drafted, CHECK_DONE, "echo a >> ran.log")
    before = drafted.snapshot_state()
    assert "finish the work and close it again" in drafted.run("close", "1", status=1).err
    assert drafted.snapshot_state() == before
    drafted.write(ORDERS, "done")
    drafted.commit()
    assert "Unticked tasks" in drafted.run("close", "1", env=AGENT).out
    assert (drafted.state(), list_acceptances(drafted), pop_logged_words(drafted)) == (
        "closed",
        ["passed"],
        ["a"],
    )
    assert "Nothing to do" in drafted.run("close", "1").out
    assert (list_acceptances(drafted), pop_logged_words(drafted)) == (["passed"], [])
    assert drafted.run("verify").out.startswith("0 faults")


def test_unfinished_close_requires_reason_and_can_be_finished(drafted):
    approve_commands(drafted, CHECK_DONE)
    assert "-m WHY" in drafted.run("close", "1", "--unfinished", "-m", " ", status=2).err
    drafted.run_suggested(list_suggested_commands(drafted.run("close", "1", status=1).err)[0])
    assert (drafted.state(), list_acceptances(drafted)) == ("closed", ["unfinished"])
    drafted.run("close", "1", status=1)
    drafted.write(ORDERS, "done")
    drafted.run("close", "1")
    assert list_acceptances(drafted) == ["passed", "unfinished"]


def test_closed_contract_runs_the_approved_text(drafted):
    approve_commands(drafted, "echo a >> ran.log")
    drafted.replace(DOCUMENT, "[ ]", "[x]")
    assert "Unticked" not in drafted.run("close", "1").out
    write_commands(drafted, "echo b >> ran.log")
    drafted.run("test", "1")
    assert "Nothing to run" in drafted.run("test").out
    assert pop_logged_words(drafted) == ["a", "a"]


def test_deleting_the_document_does_not_skip_commands(drafted):
    approve_commands(drafted, CHECK_DONE)
    drafted.sh(f"rm {DOCUMENT}")
    assert "exit status 1" in drafted.run("close", "1", status=1).out


def test_template_has_no_commands(approved):
    assert "```check" in approved.read(DOCUMENT)
    assert "has no acceptance commands" in approved.run("test", "1").out
    approved.run("close", "1")
    assert (approved.state(), list_acceptances(approved)) == ("closed", [""])


def test_close_does_not_hold_the_lock_while_commands_run(drafted):
    approve_commands(drafted, "contracts draft Other --scope lib")
    drafted.run("close", "1")
    assert drafted.states() == {"C-001-orders": "closed", "C-002-other": "draft"}


@pytest.mark.parametrize(
    "concurrent_command", sample_cases(["", "&& contracts approve --yes 1"], 2)
)
def test_close_fails_if_document_changes_while_commands_run(drafted, concurrent_command):
    approve_commands(drafted, f"printf '~~~check\\nfalse\\n' > {DOCUMENT} {concurrent_command}")
    assert "passed" in drafted.run("close", "1", status=1).out
    assert list_acceptances(drafted) == []


def test_close_checks_preconditions_before_running_commands(drafted):
    approve_commands(drafted, "echo a >> ran.log")
    drafted.sh(f"echo '# x' >> {MANIFEST}")
    assert "uncommitted" in drafted.run("close", "1", status=1).err
    assert pop_logged_words(drafted) == []


def test_command_cannot_recurse(drafted):
    approve_commands(drafted, "contracts test")
    assert "may not run" in drafted.run("test", status=1).err


@pytest.mark.parametrize("step", sample_cases(["test", "close"], 2))
def test_timeout_kills_the_process_group(drafted, step):
    approve_commands(drafted, "trap '' TERM; sleep 100 & echo $! >> ran.log; wait")
    assert "timed out after 1 s" in drafted.run(step, "1", "--timeout", "1", status=1).out
    (pid,) = pop_logged_words(drafted)
    wait_until(lambda: has_ended(pid))


def test_background_processes_are_terminated(drafted):
    approve_commands(drafted, "sleep 100 & echo $! >> ran.log")
    drafted.run("test")
    assert has_ended(*pop_logged_words(drafted))


def start_and_wait_for_command(repository, step):
    def reset_signals():
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, signal.SIG_DFL)

    process = subprocess.Popen(
        ["contracts", step, "1"], cwd=repository.root, preexec_fn=reset_signals, process_group=0
    )
    wait_until((repository.root / "ran.log").exists)
    return process


@pytest.mark.parametrize("number", sample_cases([signal.SIGINT, signal.SIGTERM, signal.SIGHUP], 2))
def test_interrupt_terminates_the_command(drafted, number):
    approve_commands(drafted, "sleep 100 & echo $! > pid.log; mv pid.log ran.log; wait")
    closing = start_and_wait_for_command(drafted, "close")
    os.kill(closing.pid, number)
    assert closing.wait(30) == 128 + number
    assert has_ended(*pop_logged_words(drafted)) and drafted.state() == "approved"


@pytest.mark.parametrize(("step", "kill"), [("close", os.kill), ("test", os.killpg)])
def test_sigkill_terminates_the_command(drafted, step, kill):
    approve_commands(
        drafted, "trap '' TERM; sleep 100 & echo $$ $! > pid.log; mv pid.log ran.log; wait"
    )
    process = start_and_wait_for_command(drafted, step)
    kill(process.pid, signal.SIGKILL)
    assert process.wait(30) == -signal.SIGKILL
    shell_pid, child_pid = pop_logged_words(drafted)
    wait_until(lambda: has_ended(shell_pid) and has_ended(child_pid))


def test_signal_during_the_grace_period_still_kills_the_command(drafted):
    approve_commands(
        drafted,
        "trap 'touch term.log' TERM; echo $$ > pid.log; mv pid.log ran.log; for n in $(seq 100); do sleep 1; done",
    )
    closing = start_and_wait_for_command(drafted, "close")
    closing.send_signal(signal.SIGINT)
    wait_until((drafted.root / "term.log").exists)
    closing.terminate()
    closing.wait(30)
    (pid,) = pop_logged_words(drafted)
    wait_until(lambda: has_ended(pid))


@pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_child_in_another_process_group_is_terminated(drafted, number):
    approve_commands(
        drafted, "timeout 100 sh -c 'echo $$ > pid.log; mv pid.log ran.log; exec sleep 100' & wait"
    )
    closing = start_and_wait_for_command(drafted, "close")
    closing.send_signal(number)
    closing.wait(30)
    (pid,) = pop_logged_words(drafted)
    wait_until(lambda: has_ended(pid))


SKIPPED_BLOCK = "# Orders\n\n```sh check\necho a >> ran.log\n```\n"


def test_skipped_check_block_prevents_approval_and_close(drafted):
    drafted.write(DOCUMENT, SKIPPED_BLOCK)
    for step in ("propose", "approve"):
        assert (
            f"{DOCUMENT}:3: this check block would not run" in drafted.run(step, "1", status=2).err
        )
    assert "were not run" in drafted.run("close", "1", status=1).err
    assert drafted.state() == "draft" and pop_logged_words(drafted) == []


def test_stored_approval_with_skipped_check_block_opens_but_does_not_close(drafted, monkeypatch):
    drafted.write(DOCUMENT, SKIPPED_BLOCK)
    monkeypatch.setattr(approval, "find_skipped_block", lambda text, path: None)
    project = Project(str(drafted.root))
    with start_change(project) as change:
        contract = change.find_contract("1")
        change.add_pending_records(contract)
        approval.add_approval(change, contract, "approve", "", Validity(None, None, ""))
        change.commit()
    assert drafted.edit(ORDERS).verdict == "allow"
    drafted.run("verify")
    assert "not `sh check`" in drafted.run("test", status=1).out
    refusal = drafted.run("close", "1", status=1).err
    assert f"{DOCUMENT}:3: " in refusal and pop_logged_words(drafted) == []
    drafted.replace(DOCUMENT, "sh check", "check")
    drafted.run_suggested(list_suggested_commands(refusal)[0])
    drafted.run("close", "1")
    assert pop_logged_words(drafted) == ["a"]


def test_base_selects_contracts_that_cover_the_change(drafted):
    write_commands(drafted, "echo billing >> ran.log", document="b.md")
    drafted.run("draft", "Billing", "--scope", "src/billing", "--document", "b.md")
    drafted.run("approve", "2")
    drafted.git("switch", "-qc", "work")
    approve_commands(drafted, "echo orders >> ran.log", CHECK_DONE)
    assert "Nothing to run" in drafted.run("test", "--base", "main").out
    drafted.write(ORDERS, "half")
    drafted.commit()
    drafted.run("close", "1", "--unfinished", "-m", "Later")
    drafted.run("test", "--base", "main", status=1)
    assert pop_logged_words(drafted) == ["orders"]


@pytest.mark.parametrize(
    ("args", "expected_message"),
    sample_cases(
        [
            (["1", "--base", "main"], "not both"),
            (["--base", "nowhere"], "no commit 'nowhere'"),
            (["--timeout", "0"], "--timeout"),
            (["1", "9"], "no contract '9'"),
        ],
        2,
    ),
)
def test_bad_input_runs_nothing(drafted, args, expected_message):
    approve_commands(drafted, "echo a >> ran.log")
    assert expected_message in drafted.run("test", *args, status=2).err
    assert pop_logged_words(drafted) == []


def test_approval_in_main_worktree_counts_in_linked_worktree(drafted):
    write_commands(drafted, "echo a >> ran.log")
    drafted.run("propose", "1")
    linked = TestRepository(drafted.root.parent / "linked")
    drafted.git("worktree", "add", "-q", str(linked.root))
    drafted.run("approve", "1")
    linked.run("test")
    linked.run("close", "1")
    assert (pop_logged_words(linked), pop_logged_words(drafted), list_acceptances(linked)) == (
        ["a", "a"],
        [],
        ["passed"],
    )


def test_revoke_on_another_branch_stops_the_commands(drafted):
    approve_commands(drafted, "echo a >> ran.log")
    drafted.git("switch", "-qc", "other")
    drafted.run("revoke", "1")
    drafted.git("switch", "-q", "main")
    assert "is revoked" in drafted.run("test", "1", status=1).out
    assert pop_logged_words(drafted) == []


def test_expired_approval_runs_only_for_work_committed_before_expiry(drafted):
    drafted.git("switch", "-qc", "work")
    write_commands(drafted, "echo a >> ran.log")
    drafted.run("approve", "1", "--expires", "1h")
    drafted.write(ORDERS, "done")
    drafted.git("commit", "-qam", "Work", "--date", drafted.git("log", "-1", "--format=%aI"))
    assert "is expired" in drafted.run_later(3601, "test", "1", status=1).out
    drafted.run_later(3601, "test", "--base", "main")
    assert pop_logged_words(drafted) == ["a"]


def test_base_finds_approval_that_only_the_base_has(drafted):
    drafted.git("branch", "work")
    approve_commands(drafted, "echo a >> ran.log")
    drafted.git("switch", "-q", "work")
    drafted.write(ORDERS, "done")
    drafted.commit()
    drafted.run("test", "--base", "main")
    assert pop_logged_words(drafted) == ["a"]


def approve_second_contract(repository, scope, *commands):
    write_commands(repository, *commands, document="b.md")
    repository.run("draft", "Billing", "--scope", scope, "--document", "b.md")
    repository.run("approve", "2")


def test_close_of_several_ids_closes_all_in_one_commit_or_none(drafted):
    approve_commands(drafted, "echo a >> ran.log")
    approve_second_contract(drafted, "src/billing", "echo b >> ran.log", "test -e done.log")
    head = drafted.git("rev-parse", "HEAD")
    assert "unknown" in drafted.run("close", "1", "unknown", status=2).err
    assert pop_logged_words(drafted) == []
    assert "billing failed" in drafted.run("close", "1", "2", status=1).err
    assert pop_logged_words(drafted) == ["a", "b"]
    assert list_acceptances(drafted) == []
    drafted.write("done.log", "")
    assert drafted.run("close", "1", "2", "orders").out.count("Unticked tasks") == 2
    assert pop_logged_words(drafted) == ["a", "b"]
    assert list_acceptances(drafted) == ["passed", "passed"]
    assert drafted.git("rev-parse", "HEAD~") == head
    drafted.run("verify")


def test_close_of_several_ids_skips_closed_contract(drafted):
    approve_commands(drafted, "true")
    approve_second_contract(drafted, "src/billing", "true")
    drafted.run("close", "1")
    assert drafted.run("close", "1", "2").out.count("Nothing to do") == 1
    assert list_acceptances(drafted) == ["passed", "passed"]
    assert "orders" not in drafted.git("show", "--name-only", "--format=%B")


def test_close_refuses_uncommitted_work_that_only_the_given_ids_allow(drafted):
    approve_commands(drafted, "true")
    approve_second_contract(drafted, ORDERS, "true")
    drafted.write(ORDERS, "uncommitted")
    assert f"is not committed: {ORDERS}" in drafted.run("close", "1", "2", status=1).err
    drafted.run("close", "1")
