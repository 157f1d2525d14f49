"""Backups of reported files: restoring, size limits, deduplication and pruning."""

import os

import pytest

from tests.support.repository import BILLING, ORDERS
from tests.support.shell import build_append_command, start_background_command

COPIES = ".git/contracts/kept"


MAX_FILE_BYTES, MAX_TOTAL_BYTES = 10_000_000, 100_000_000


def report_changes(repository, contents):
    """Write `contents` during a shell command, and return the hook's report."""
    _, after = repository.shell(
        "true", meanwhile=lambda: [repository.write(*c) for c in contents.items()]
    )
    return after.err


def list_copies(repository):
    return [path for path in (repository.root / COPIES).rglob("*") if path.is_file()]


def test_file_over_the_limit_is_not_copied_and_the_others_are(repository):
    contents = {BILLING: bytes(MAX_FILE_BYTES + 1), ORDERS: bytes(MAX_FILE_BYTES)}
    for report in (report_changes(repository, contents), repository.event("Stop").err):
        assert f"No copy was kept of {BILLING}: " in report and "ask before undoing" in report
    assert [path.name for path in list_copies(repository)] == ["api.py"]
    repository.git("checkout", "--", ORDERS)
    repository.sh(report.splitlines()[-1])
    assert (repository.root / ORDERS).read_bytes() == contents[ORDERS]


def test_skipped_file_is_reported_once_and_copied_when_it_shrinks(repository):
    assert "a copy is kept" not in report_changes(repository, {BILLING: bytes(MAX_FILE_BYTES + 1)})
    assert os.listdir(repository.root / COPIES) == []
    assert repository.run_with_hooks("true") == "silent"
    repository.write(BILLING, "small")
    repository.shell(f"git checkout -- {BILLING}")
    assert [path.read_text() for path in list_copies(repository)] == ["small"]


def get_stored_bytes(repository):
    return sum(
        {path.stat().st_ino: path.stat().st_size for path in list_copies(repository)}.values()
    )


def fill_store(repository, size):
    repository.write(f"{COPIES}/earlier/file", "")
    os.truncate(repository.root / COPIES / "earlier/file", size)


def test_total_limit_stops_new_content_and_deletes_nothing(repository):
    fill_store(repository, MAX_TOTAL_BYTES - 5)
    assert "No copy" not in report_changes(repository, {BILLING: "12345"})
    assert f"No copy was kept of {ORDERS}: " in report_changes(repository, {ORDERS: "6"})
    assert "No copy" not in report_changes(repository, {"src/duplicate.py": "12345"})
    assert get_stored_bytes(repository) == MAX_TOTAL_BYTES


def test_identical_content_is_stored_once_and_restored_as_separate_files(repository):
    report = report_changes(repository, {BILLING: "same", ORDERS: "same", "src/other.py": "diff"})
    report_changes(repository, {"src/later.py": "same"})
    assert (len(list_copies(repository)), get_stored_bytes(repository)) == (4, 8)
    repository.sh("rm -r src")
    repository.sh(report.splitlines()[-1])
    repository.write(ORDERS, "edited")
    assert (repository.read(BILLING), repository.read("src/other.py")) == ("same", "diff")
    assert {path.read_text() for path in list_copies(repository)} == {"same", "diff"}


def test_copy_keeps_its_mode_when_another_has_the_same_content(repository):
    report_changes(repository, {BILLING: "#!/bin/sh\ntrue\n"})
    repository.shell("true", meanwhile=lambda: repository.script("src/run.sh", "true"))
    is_executable = {path.name: os.access(path, os.X_OK) for path in list_copies(repository)}
    assert is_executable == {"invoice.py": False, "run.sh": True}


@pytest.mark.parametrize("event", ["Stop", "SubagentStop"])
def test_stop_prunes_expired_copies_without_a_new_copy(repository, event):
    for name in ("expired", "recent"):
        repository.write(f"{COPIES}/{name}/file", name)
    os.utime(repository.root / COPIES / "expired", (0, 0))
    assert repository.event(event).text == ""
    assert os.listdir(repository.root / COPIES) == ["recent"]


def run_restore_commands(repository, text):
    """Runs the commands that the user is given."""
    commands = [line for line in text.splitlines() if line.startswith("  cp ")]
    assert commands
    for command in commands:
        repository.sh(command)


def test_users_save_can_be_restored(repository):
    start_background_command(repository)
    repository.write(BILLING, "saved\n")
    output = repository.event("Stop").err
    assert "cannot tell who" in output and "only if your command made it" in output
    assert repository.run_with_hooks(f"git checkout -- {BILLING}") == "silent"
    run_restore_commands(repository, output)
    assert repository.read(BILLING) == "saved\n"


@pytest.mark.parametrize("count", [1, 5])
def test_new_files_can_be_restored_after_their_directory_is_removed(repository, count):
    names = [f"src/it's new/{n}.py" for n in range(count)]
    _, after = repository.shell(
        "true", meanwhile=lambda: [repository.write(name, name) for name in names]
    )
    assert repository.run_with_hooks("git clean -fdq src") == "silent"
    run_restore_commands(repository, after.json["systemMessage"])
    assert [repository.read(name) for name in names] == names


def test_second_save_is_backed_up_before_the_undo(repository):
    _, after = repository.shell("true", meanwhile=lambda: repository.write(BILLING, "first\n"))
    repository.write(BILLING, "second\n")
    before, _ = repository.shell(f"git checkout -- {BILLING}")
    for output, content in ((before, "second\n"), (after, "first\n")):
        run_restore_commands(repository, output.json["systemMessage"])
        assert repository.read(BILLING) == content


def test_agent_must_ask_first_if_the_backup_fails(repository):
    repository.write(".git/contracts/kept", "in the way")
    assert "ask before undoing" in repository.shell(build_append_command(BILLING))[1].err
