"""Changes to a client's settings during a session."""

import json

import pytest

from tests.exhaustive import sample_cases
from tests.support.client_settings import (
    find_diagnostic,
    run_suggested_fix,
    update_settings,
)
from tests.support.repository import (
    LAUNCHER,
)

SETTINGS, LOCAL = ".claude/settings.json", ".claude/settings.local.json"


def send_config_change(repository, file, **options):
    return repository.hook(
        {"hook_event_name": "ConfigChange", "file_path": str(repository.root / file)}, **options
    )


@pytest.mark.parametrize(
    "values", sample_cases([{"model": None}, {"permissions": {"allow": "Bash"}}], step=2)
)
def test_value_of_the_wrong_type_is_denied_and_diagnosed(repository, values):
    update_settings(repository, LOCAL, **values)
    assert send_config_change(repository, LOCAL).status == 0  # the committed file still holds
    assert (
        send_config_change(
            repository, LOCAL, env={"CLAUDE_PROJECT_DIR": f"{repository.root}/src"}
        ).status
        == 2
    )
    assert "is not a" in find_diagnostic(repository, "subdirectory")["message"]
    update_settings(repository, SETTINGS, **values)
    assert "skipped whole" in send_config_change(repository, SETTINGS).err
    assert send_config_change(repository, LOCAL).status == 2
    assert find_diagnostic(repository, "skips all of", 1)["level"] == "fault"


def test_older_registration_is_accepted_until_install_upgrades_it(repository):
    handler = {"type": "command", "command": f'python3 "${{CLAUDE_PROJECT_DIR}}/{LAUNCHER}"'}
    tools = {"matcher": "Edit|Write|MultiEdit|NotebookEdit|Bash|Monitor", "hooks": [handler]}
    events = ("PreToolUse", "PostToolUse", "PostToolUseFailure", "Stop", "ConfigChange")
    upgraded = repository.read(SETTINGS)
    repository.write(SETTINGS, json.dumps({"hooks": {event: [tools] for event in events}}))
    assert send_config_change(repository, SETTINGS).text == ""
    run_suggested_fix(repository, find_diagnostic(repository, "by way of python3")["mend"])
    assert json.loads(repository.read(SETTINGS)) == json.loads(upgraded)


@pytest.mark.parametrize(
    ("name", "change", "status"),
    [
        ("settings.local.json", lambda s: {**s, "disableAllHooks": True}, 2),
        ("settings.json", lambda s: {}, 2),
        ("settings.json", lambda s: json.loads(json.dumps(s).replace("Edit|Write", "Edit")), 2),
        ("settings.json", lambda s: {**s, "model": "other", "disableAllHooks": False}, 0),
        ("settings.local.json", lambda s: {}, 0),
    ],
)
def test_config_change_that_disables_the_gate_is_denied(repository, name, change, status):
    path = repository.root / ".claude" / name
    path.write_text(json.dumps(change(json.loads(path.read_text()))))
    assert repository.event("ConfigChange", file_path=str(path)).status == status
