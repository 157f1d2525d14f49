"""A change is evaluated by the rules that applied when it was made."""

import shutil

import pytest

from tests.exhaustive import sample_cases
from tests.support.repository import BILLING, DOCUMENT, MANIFEST, ORDERS
from tests.support.shell import build_append_command, get_stop_status


def test_rules_that_the_command_loosened_do_not_count(approved):
    loosen = f"python3 -c \"p='{MANIFEST}'; t=open(p).read(); open(p,'w').write(t.replace('block','off'))\""
    _, after = approved.shell(
        f"{loosen}; {build_append_command(BILLING)}; {build_append_command(ORDERS)}; git commit -qam x"
    )
    assert f"changed gated paths: {MANIFEST}, {BILLING}." in after.err
    assert get_stop_status(approved) == 2


def test_write_before_a_close_or_invalidation_is_allowed(approved):
    assert (
        approved.run_with_hooks(f"{build_append_command(ORDERS)}; {build_append_command(DOCUMENT)}")
        == "silent"
    )
    approved.git("restore", DOCUMENT)
    assert (
        approved.run_with_hooks(
            f"{build_append_command(ORDERS)}; contracts close 1 --unfinished -m Abandoned"
        )
        == "silent"
    )
    assert approved.state() == "closed"


def test_concurrent_contracts_command_is_not_reported(drafted):
    def approve():
        drafted.run("approve", "1")
        drafted.run("reviewers", "add", "ana@example.com")

    assert drafted.run_with_hooks("true", meanwhile=approve) == "silent"


def test_write_after_the_close_in_one_command_is_reported(approved):
    assert (
        approved.run_with_hooks(f"contracts close 1; {build_append_command(ORDERS)}") == "reported"
    )


def test_commit_is_not_excused_by_the_rules_of_a_branch_visited_later(drafted):
    drafted.git("switch", "-qc", "open")
    drafted.run("approve", "1")
    drafted.git("switch", "-q", "main")
    command = f"{build_append_command(ORDERS)}; git commit -qam x; git switch -q open"
    assert drafted.run_with_hooks(command) == "reported"


def test_revoke_on_another_branch_applies_to_past_states(approved):
    approved.git("switch", "-qc", "other")
    approved.run("revoke", "1", "-m", "no")
    approved.git("switch", "-q", "main")
    assert (
        approved.run_with_hooks(f"{build_append_command(ORDERS)}; contracts draft X --scope x")
        == "reported"
    )


@pytest.mark.parametrize("start", sample_cases(["HEAD", "before-the-gate"], step=2))
def test_linked_worktree_is_watched_by_the_main_checkouts_rules(uninitialized_repository, start):
    uninitialized_repository.git("tag", "before-the-gate")
    uninitialized_repository.run("init")
    uninitialized_repository.git("worktree", "add", "-q", "--detach", "../linked", start)
    uninitialized_repository.run("allow", "src/orders", "-m", "only in the main checkout")
    assert (
        uninitialized_repository.run_with_hooks(build_append_command(ORDERS), cwd="../linked")
        == "silent"
    )
    assert (
        uninitialized_repository.run_with_hooks(build_append_command(BILLING), cwd="../linked")
        == "reported"
    )
    forge = f"mkdir -p .contracts; {build_append_command('.contracts/x')}; {build_append_command(ORDERS)}"
    assert (
        "changed gated paths: .contracts/x."
        in uninitialized_repository.shell(forge, cwd="../linked")[1].err
    )
    shutil.rmtree(uninitialized_repository.root.parent / "linked")
    assert get_stop_status(uninitialized_repository) == 0


def test_linked_worktree_write_uses_the_main_worktrees_past_state(drafted):
    drafted.git("worktree", "add", "-q", "--detach", "../linked")

    def work():
        drafted.run("approve", "1")
        drafted.write(f"../linked/{ORDERS}", "work\n")
        drafted.run("close", "1")
        drafted.write("../linked/src/orders/late.py", "after the close\n")

    _, after = drafted.shell("true", cwd="../linked", meanwhile=work)
    assert "changed gated paths: src/orders/late.py." in after.err


@pytest.mark.exhaustive  # waits for a real expiry
def test_approval_that_expires_during_a_command_covers_it(repository):
    repository.run("allow", "src/orders", "-m", "fix", "--expires", "4s")
    assert repository.run_with_hooks(f"{build_append_command(ORDERS)}; sleep 4") == "silent"
    assert repository.run_with_hooks(build_append_command(ORDERS)) == "reported"


@pytest.mark.parametrize(
    ("command", "expected"),
    sample_cases(
        [
            ("git switch -qc fix HEAD~ && WORK && git switch -q main", "reported"),
            ("git switch -qc fix && WORK && git switch -q --detach main~", "silent"),
            ("contracts close 1 && WORK", "reported"),
            ("WORK && contracts close 1", "silent"),
            ("git switch -qc old main~3 && WORK && git switch -q main", "silent"),
        ],
        step=2,
    ),
)
def test_commit_is_evaluated_by_the_rules_of_its_parent(approved, command, expected):
    work = f"{build_append_command(ORDERS)} && git commit -qam work"
    assert approved.run_with_hooks(command.replace("WORK", work)) == expected
    assert approved.last.status == 0
