"""Where another tool's hook may accept a plan, only the gate's own question approves it."""

import json
from pathlib import Path

import pytest

from gate.clients.claude_hooks import find_answering_hook
from tests.support.dialogs import ATTENDED, Plan, Question, list_status_codes
from tests.support.repository import ORDERS

PLAN = "# Orders\n\nTake orders.\n\n## Scope\n- `src/orders/**`\n"
FOLLOW_UP = "contracts approve --plan"


def build_hooks(matcher="ExitPlanMode", **handler):
    handlers = [{"type": "command", "command": "review-plan", **handler}]
    return {"hooks": {"PermissionRequest": [{"matcher": matcher, "hooks": handlers}]}}


def write_json(path, value):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(value))


@pytest.mark.parametrize(
    ("settings", "is_found"),
    [
        *((build_hooks(m), True) for m in ("ExitPlanMode", "", "*", "Bash|ExitPlanMode", "Exit.*")),
        (build_hooks("Bash"), False),
        (build_hooks(**{"async": True}), False),
        ({"hooks": {"PermissionRequest": 1}, "enabledPlugins": []}, False),
    ],
)
def test_hook_in_settings(tmp_path, settings, is_found):
    write_json(path := tmp_path / "settings.json", settings)
    assert bool(find_answering_hook("ExitPlanMode", [str(path)], str(tmp_path))) == is_found


@pytest.mark.parametrize(
    "files",
    [
        {"p/hooks/hooks.json": build_hooks()},
        {"p/.claude-plugin/plugin.json": build_hooks()},
        {"p/.claude-plugin/plugin.json": {"hooks": build_hooks()}},
        {"p/.claude-plugin/plugin.json": {"hooks": ["./h.json"]}, "p/h.json": build_hooks()},
        {"m/.claude-plugin/marketplace.json": {"plugins": [{"name": "p", **build_hooks()}]}},
    ],
)
def test_hook_in_an_enabled_plugin(tmp_path, files):
    installation = {"scope": "user", "installPath": str(tmp_path / "p")}
    files = files | {
        "plugins/installed_plugins.json": {"plugins": {"p@m": [installation]}},
        "plugins/known_marketplaces.json": {"m": {"installLocation": str(tmp_path / "m")}},
        "on.json": {"enabledPlugins": {"p@m": True}},
        "off.json": {"enabledPlugins": {"p@m": False}},
    }
    for name, value in files.items():
        write_json(tmp_path / name, value)
    paths = [str(tmp_path / "on.json"), str(tmp_path / "off.json")]
    assert find_answering_hook("ExitPlanMode", paths[:1], str(tmp_path))
    assert not find_answering_hook("ExitPlanMode", paths, str(tmp_path))


@pytest.mark.parametrize("is_removed_meanwhile", [False, True])
def test_accepting_records_nothing_and_the_question_follows(repository, is_removed_meanwhile):
    write_json(settings := Path.home() / ".claude/settings.json", build_hooks())
    assert "can accept a plan in your place" in repository.run("doctor").out
    plan = Plan(repository, PLAN)
    assert "opens no protected path yet" in plan.text
    if is_removed_meanwhile:
        settings.unlink()
    assert FOLLOW_UP in plan.accept() and not list_status_codes(repository)
    question = Question(repository, FOLLOW_UP)
    assert "> Take orders." in question.text and "Approve this plan, as" in question.text
    assert "is approved" in question.answer() and repository.edit(ORDERS).verdict == "allow"
    assert repository.run("list", "--json").json[0]["task"] == "plan"
    assert "no accepted plan waits" in Question(repository, FOLLOW_UP).refusal


def test_plan_that_was_open_when_the_context_was_cleared_takes_one_key(repository):
    Plan(repository, PLAN)
    start = {"hook_event_name": "SessionStart", "source": "clear", "session_id": "next"}
    assert FOLLOW_UP in repository.hook(start, env=ATTENDED).json["systemMessage"]
    assert "systemMessage" not in repository.hook(start, env=ATTENDED).json
    assert "is approved" in Question(repository, FOLLOW_UP, session_id="next").answer()
