"""Helpers for the tests of the shell check."""

from tests.support.repository import BILLING, ORDERS

HUSKY = "mkdir -p .husky/_ && touch .husky/_/pre-commit && git config core.hooksPath .husky/_"
LOCAL = ".claude/settings.local.json"
NEW = "src/billing/new.py"


def build_append_command(path, text="x"):
    """Return a command whose write the hook cannot predict."""
    return f"perl -e \"open F, '>>', '{path}' or die; print F '{text}'\""


def get_stop_status(repository, **fields):
    return repository.event("Stop", **fields).status


def send_tool_event(repository, event, command="make", tool="Bash", **fields):
    return repository.event(event, tool_name=tool, tool_input={"command": command}, **fields)


def start_background_command(repository):
    assert repository.run_with_hooks("true", run_in_background=True) == "silent"


def stop_in_a_conflict(repository, operation):
    """The commit that is being applied also adds a file and changes another."""
    repository.git("switch", "-qc", "other")
    for path in (BILLING, ORDERS, NEW):
        repository.write(path, "theirs\n")
    repository.commit()
    if operation == "revert":
        repository.git("rm", "-q", NEW)
        repository.write(BILLING, "next\n")
        repository.write(ORDERS, "next\n")
        repository.commit()
    repository.git("branch", "wanted")
    if operation != "revert":
        repository.git("switch", "-q", "main")
    repository.write(BILLING, "ours\n")
    repository.commit()
    repository.git(operation, "wanted", status=1)
