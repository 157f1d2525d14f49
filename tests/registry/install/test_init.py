"""What `init` prompts for, writes and commits."""

import json
import re

import pytest

from tests.exhaustive import sample_cases
from tests.support.remediation import get_next_step, run_remediation
from tests.support.repository import (
    AGENT,
    BILLING,
    CONFIG,
    DATA,
    LAUNCHER,
    MANIFEST,
    ORDERS,
)
from tests.support.terminal import Terminal

SETTINGS = ".claude/settings.json"
KIT_COMMAND = "python3 ${CLAUDE_PROJECT_DIR}/" + LAUNCHER
KIT_GROUP = {
    "matcher": "Edit|Write|MultiEdit|NotebookEdit",
    "hooks": [{"type": "command", "command": KIT_COMMAND}],
}


@pytest.mark.parametrize(("answer", "status"), [("", 0), ("n", 1)])
def test_terminal_shows_file_counts_and_prompts(uninitialized_repository, answer, status):
    terminal = Terminal(uninitialized_repository, "init")
    output = terminal.answer("Turn the gate on with these?", answer)
    assert re.search(r"Protected +4 files +src/\*\*", output)
    assert re.search(r"Exempt +1 file +\S*\*\.test\.\*", output)
    assert terminal.finish() == status
    assert (uninitialized_repository.root / MANIFEST).exists() == (status == 0)


@pytest.mark.parametrize("options", [["--yes"], ["--protect", "src"]])
def test_terminal_does_not_prompt_when_options_decide(uninitialized_repository, options):
    assert Terminal(uninitialized_repository, "init", *options).finish() == 0


def test_init_warns_of_globs_that_protect_nothing(uninitialized_repository):
    assert "protect no tracked file" in uninitialized_repository.run("init", "--protect", "lib").out
    assert (
        "protect no tracked file"
        not in uninitialized_repository.run("init", "--protect", "src").out
    )


def test_manifest_of_another_tool_needs_confirmation(uninitialized_repository):
    original = "name: shop\nservices: [web]\n"
    uninitialized_repository.write(MANIFEST, original)
    uninitialized_repository.commit()
    before = uninitialized_repository.snapshot_state()
    assert (
        "another tool's" in uninitialized_repository.run("init", "--protect", "src", status=1).err
    )
    terminal = Terminal(uninitialized_repository, "init")
    terminal.answer("Add the gate's keys to it?", "")
    assert terminal.finish() == 1 and uninitialized_repository.snapshot_state() == before
    uninitialized_repository.run("init", "--yes")
    assert (
        uninitialized_repository.read(MANIFEST).startswith(original)
        and uninitialized_repository.edit(ORDERS).verdict == "block"
    )


@pytest.mark.parametrize(
    ("config", "ignored"),
    [
        ({}, None),
        ({".prettierrc.json": "{}"}, f".contracts/\n{MANIFEST}\n"),
        ({"package.json": '{"devDependencies": {"prettier": "3"}}'}, f".contracts/\n{MANIFEST}\n"),
        ({".prettierignore": "dist\r\nout"}, f"dist\r\nout\r\n.contracts/\r\n{MANIFEST}\r\n"),
    ],
)
def test_prettier_is_configured_to_ignore_the_records(uninitialized_repository, config, ignored):
    for path, text in config.items():
        uninitialized_repository.write(path, text)
    uninitialized_repository.commit()
    for _ in range(2):
        uninitialized_repository.run("init")
    assert uninitialized_repository.git("status", "--porcelain") == ""
    if ignored:
        assert uninitialized_repository.read(".prettierignore") == ignored
    else:
        assert not (uninitialized_repository.root / ".prettierignore").exists()


def test_ignore_file_with_uncommitted_changes_is_not_committed(uninitialized_repository):
    uninitialized_repository.write(".prettierignore", "secret\n")
    assert ".prettierignore" in uninitialized_repository.run("init").out
    assert uninitialized_repository.git("status", "--porcelain") == "?? .prettierignore"


def test_init_follows_commit_message_rules(uninitialized_repository):
    uninitialized_repository.script(
        ".git/hooks/commit-msg", 'grep -q "^\\[main] " "$1" && grep -q Signed-off-by "$1"'
    )
    assert "commit_subject" in uninitialized_repository.run("init", status=2).err
    uninitialized_repository.run(
        "init", "--commit-subject", "[{branch}] {action} {id}", "--signoff"
    )
    uninitialized_repository.run("draft", "Orders", "--scope", "src/orders")
    subjects = uninitialized_repository.git("log", "-2", "--format=%s").splitlines()
    assert subjects == ["[main] draft C-001-orders", "[main] init"]


def test_only_a_human_changes_commit_message_rules(repository):
    before = repository.snapshot_state()
    repository.run("init", "--signoff", status=1, env=AGENT)
    assert "{action}" in repository.run("init", "--commit-subject", "{ticket}", status=2).err
    assert repository.snapshot_state() == before
    repository.run("init", "--signoff")
    assert "signoff: true" in repository.read(CONFIG)


def test_invalid_config_is_not_edited(repository):
    repository.write(CONFIG, "quorum: x\n")
    repository.commit()
    assert f"{CONFIG}:1" in repository.run("init", "--signoff", status=2).err


@pytest.mark.parametrize(("command", "status"), [("init", 2), ("install", 2), ("doctor", 1)])
def test_unwritable_git_directory_is_reported(repository, command, status):
    repository.sh("rm -r .git/contracts; touch .git/contracts")  # no mode would stop root
    assert "cannot be written" in repository.run(command, status=status).text


def test_corrupt_git_config_is_reported(uninitialized_repository):
    uninitialized_repository.write(".git/config", "[broken")
    assert "git cannot work in" in uninitialized_repository.run("init", status=2).err


def test_tracked_local_settings_are_not_left_changed(uninitialized_repository):
    uninitialized_repository.write(".claude/settings.local.json", "{}\n")
    uninitialized_repository.commit()
    uninitialized_repository.run("init")
    assert "contract-gate" in uninitialized_repository.git(
        "show", "HEAD:.claude/settings.local.json"
    )
    assert not uninitialized_repository.git("status", "--porcelain")


def test_local_settings_stay_ignored_when_the_project_moves(repository):
    repository.sh("mkdir moved; git mv .claude moved/")
    assert (repository.root / "moved/.claude/settings.local.json").exists()
    assert "settings.local.json" not in repository.git("status", "--porcelain", "-uall")


@pytest.fixture
def kit(uninitialized_repository):
    uninitialized_repository.write(MANIFEST, (DATA / "kit.manifest.yaml").read_text())
    uninitialized_repository.write(LAUNCHER, "import sys; sys.exit(0)\n")
    uninitialized_repository.write(
        SETTINGS, json.dumps({"hooks": {"PreToolUse": [KIT_GROUP]}}, indent=2)
    )
    uninitialized_repository.commit()
    return uninitialized_repository


def test_init_adopts_a_kit_project_and_locks_nothing(kit):
    original = kit.read(MANIFEST)
    kit.run("init", status=1, env=AGENT)
    kit.run("init", "--yes")
    assert kit.read(MANIFEST) == original
    assert (kit.edit(ORDERS).verdict, kit.edit(BILLING).verdict) == ("allow", "block")
    assert len(json.loads(kit.read(SETTINGS))["hooks"]["PreToolUse"]) == 1
    kit.replace(MANIFEST, "status: draft", "status: approved")
    kit.commit()
    kit.run("init")
    assert kit.states() == {"C-001-orders": "approved", "C-002-billing": "unrecorded"}


def test_init_applies_options_to_an_existing_manifest(uninitialized_repository):
    uninitialized_repository.write(MANIFEST, (DATA / "loose.manifest.yaml").read_text())
    uninitialized_repository.run(
        "init", "--yes", "--mode", "warn", "--protect", "lib", "--exempt", "lib/x"
    )
    paths = ("lib/a", "lib/x", "src/a.test.ts", ORDERS)
    assert [uninitialized_repository.edit(path).verdict for path in paths] == [
        "warn",
        "allow",
        "allow",
        "allow",
    ]
    assert uninitialized_repository.git("status", "--porcelain") == ""


def test_disabled_feature_installs_no_hook(uninitialized_repository):
    uninitialized_repository.write(MANIFEST, "features: {sdd_gate: false}\n")
    uninitialized_repository.run("init")
    uninitialized_repository.run("install", status=1)
    assert not (uninitialized_repository.root / ".claude").exists()


def test_init_does_not_commit_uncommitted_user_settings(uninitialized_repository):
    uninitialized_repository.write(SETTINGS, '{"env": {"TOKEN": "secret"}}')
    assert SETTINGS in uninitialized_repository.run("init").out
    assert uninitialized_repository.git("status", "--porcelain") == f"?? {SETTINGS}"


@pytest.mark.parametrize(
    "text",
    sample_cases(["{", "[]", '{"hooks": []}', '{"hooks": {"Stop": {}}}', '{"a": 1,}'], step=5),
)
def test_malformed_settings_stay_untouched(uninitialized_repository, text):
    uninitialized_repository.write(SETTINGS, text)
    before = uninitialized_repository.snapshot_state()
    assert SETTINGS in uninitialized_repository.run("init", status=2).err
    assert uninitialized_repository.snapshot_state() == before


def test_init_commits_what_install_wrote_and_verify_passes(kit):
    kit.run("install")
    kit.run("init", "--yes")
    assert (kit.git("status", "--porcelain"), kit.run("verify").out) == (
        "",
        "0 faults, 0 warnings.\n",
    )


def test_next_step_after_init_allows_the_edit(uninitialized_repository):
    run_remediation(
        uninitialized_repository, get_next_step(uninitialized_repository.run("init").out)
    )
    run_remediation(
        uninitialized_repository,
        get_next_step(uninitialized_repository.edit(ORDERS).err).splitlines()[0],
    )
    assert uninitialized_repository.edit(ORDERS).verdict == "allow"


def test_remediation_after_an_init_that_protects_nothing(uninitialized_repository):
    (warning,) = re.findall(
        ".*protect no.*", uninitialized_repository.run("init", "--protect", "lib").out
    )
    run_remediation(uninitialized_repository, warning)
    assert uninitialized_repository.edit(ORDERS).verdict == "block"
