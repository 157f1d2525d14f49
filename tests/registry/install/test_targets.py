"""`install` and `uninstall` for agent clients."""

import json

import pytest

from tests.exhaustive import sample_cases
from tests.support.remediation import PLACEHOLDER_VALUES, get_next_step, run_remediation
from tests.support.repository import (
    LAUNCHER,
    MANIFEST,
)

USER_GROUP = {"matcher": "Write", "hooks": [{"type": "command", "command": "lint é"}]}
SETTINGS = ".claude/settings.json"


@pytest.mark.parametrize("client", ["claude", "codex", "gemini"])
@pytest.mark.parametrize("encoding", sample_cases(["utf-8", "utf-8-sig"], step=2))
def test_install_is_idempotent_and_uninstall_restores_user_settings(repository, client, encoding):
    path = {"codex": ".codex/hooks.json"}.get(client, f".{client}/settings.json")
    event = "BeforeTool" if client == "gemini" else "PreToolUse"
    value = {"a": [1.50, {"hooks": "}"}], "hooks": {event: [USER_GROUP]}, "z": 1}
    original = (
        json.dumps(value, indent=4, ensure_ascii=False).replace("\n", "\r\n").encode(encoding)
    )
    repository.write(path, original)
    repository.run("install", client)
    once = repository.read(path)
    assert "already" in repository.run("install", client).out and repository.read(path) == once
    groups = json.loads(once.encode())["hooks"][event]
    assert len(groups) == 2 and groups[0] == USER_GROUP
    repository.run("uninstall", client)
    assert (repository.root / path).read_bytes() == original
    assert (repository.root / LAUNCHER).exists() == (client != "claude")


@pytest.mark.parametrize(
    "text", ['{\n  // mine\n  "a": "//" /* too */\n}\n', '{\n  "a": 1 // last\n}\n']
)
def test_comments_in_geminis_settings_stay(repository, text):
    repository.write(".gemini/settings.json", text)
    repository.run("install", "gemini")
    assert "Gemini CLI: the registered hook refused" in repository.run("doctor").out
    repository.run("uninstall", "gemini")
    assert repository.read(".gemini/settings.json") == text


def test_hook_with_a_similar_name_is_kept(repository):
    user_group = {"hooks": [{"type": "command", "command": LAUNCHER + "-notify.sh"}]}
    repository.write(SETTINGS, json.dumps({"hooks": {"Stop": [user_group]}}))
    repository.run("install")
    assert user_group in json.loads(repository.read(SETTINGS))["hooks"]["Stop"]


def test_status_reports_disabled_hooks(repository):
    repository.write(".claude/settings.local.json", '{"disableAllHooks": true}')
    assert "no agent runs the hook" in repository.run().out


def test_uninstall_works_without_a_manifest(repository):
    repository.git("rm", "-q", MANIFEST)
    repository.run("uninstall", cwd="src")
    assert not (repository.root / ".claude").exists()


@pytest.mark.parametrize("target", sample_cases(["codex", "copilot", "github", "gitlab"], step=2))
def test_suggested_commit_command_works(repository, target):
    repository.run("init", "--commit-subject", "gate: {action} {id}", "--signoff")
    repository.script(
        ".git/hooks/commit-msg", 'grep -q "^gate: " "$1" && grep -q Signed-off-by "$1"'
    )
    repository.run("install", "git")
    repository.write("README.md", "staged, and not for this commit")
    repository.git("add", "README.md")
    source = []
    if target.startswith("git"):
        source = ["--from", PLACEHOLDER_VALUES["URL"]]
    for command in (["install", target, *source], ["uninstall", target]):
        run_remediation(
            repository, get_next_step(repository.run(*command, cwd="src").out), cwd="src"
        )
        assert repository.git("status", "--porcelain") == "M  README.md"
    repository.run("draft", "Orders", "--scope", "src/orders")
    assert (repository.root / ".contracts/entries").exists() == bool(source)


@pytest.mark.parametrize("command", sample_cases(["init", "install", "doctor"], step=3))
def test_safe_directory_remediation_works(repository, command):
    other_owner = {"GIT_TEST_ASSUME_DIFFERENT_OWNER": "1"}
    result = repository.run(command, status=None, env=other_owner)
    assert result.status != 0
    run_remediation(repository, result.text, env=other_owner)
    repository.run(command, env=other_owner)
