"""The context that the hook gives an agent at the start of a session and on each prompt."""

from tests.support.repository import DOCUMENT
from tests.support.workflow import write_many_entries


def get_context(repository, event):
    result = repository.event(event)
    return result.out and result.json["hookSpecificOutput"]["additionalContext"]


def test_context_is_sent_once_and_then_only_changes(drafted):
    context = get_context(drafted, "SessionStart")
    assert all(
        part in context for part in ("src/**", "Open now: nothing", "contracts draft", "propose")
    )
    assert get_context(drafted, "UserPromptSubmit") == ""
    drafted.run("approve", "1")
    assert get_context(drafted, "UserPromptSubmit") == "Contracts: C-001-orders is now approved."
    assert get_context(drafted, "UserPromptSubmit") == ""
    drafted.write(DOCUMENT, "changed")
    assert get_context(drafted, "UserPromptSubmit") == "Contracts: C-001-orders is now stale."


def test_context_size_is_bounded(repository):
    get_context(repository, "SessionStart")
    write_many_entries(repository, 3000)
    assert 0 < len(get_context(repository, "UserPromptSubmit")) < 1000
    assert 0 < len(get_context(repository, "SessionStart")) < 2000
