"""What `doctor` reports, and that each remediation works."""

import json

import pytest

from tests.exhaustive import sample_cases
from tests.support.remediation import find_doctor_results, run_commands, run_remediation
from tests.support.repository import (
    ANA,
    BEN,
    CONFIG,
    LAUNCHER,
    MANIFEST,
    ORDERS,
    TestRepository,
)

SETTINGS = ".claude/settings.json"
KIT_COMMAND = "python3 ${CLAUDE_PROJECT_DIR}/" + LAUNCHER
KIT_GROUP = {
    "matcher": "Edit|Write|MultiEdit|NotebookEdit",
    "hooks": [{"type": "command", "command": KIT_COMMAND}],
}
KEY = "ssh-keygen -qt ed25519 -N '' -f ~/key; git config user.signingkey ~/key"
LOCAL_SETTINGS = ".claude/settings.local.json"


def test_valid_project_passes_and_logs_no_block(repository):
    for client in ("codex", "gemini"):
        repository.run("install", client)
    results = repository.run("doctor", "--json").json
    assert sum("refused a simulated edit" in result["message"] for result in results) == 3
    assert repository.run("log", "--blocks", "--json").json == []


@pytest.mark.parametrize(
    ("setup_command", "status", "output"),
    sample_cases(
        [
            (f"rm {LAUNCHER}", 1, "is missing"),
            (f"echo pass > {LAUNCHER}", 1, "stub"),
            (f"rm {SETTINGS}", 1, "no agent client"),
            (f"perl -pi -e 's/Edit.Write/Read/' {SETTINGS}", 1, "no registration"),
            (f"contracts install codex; echo {{}} > {SETTINGS}", 1, "no registration"),
            (
                "echo '{\"disableAllHooks\": true}' > .claude/settings.local.json",
                1,
                "disableAllHooks",
            ),
            (
                "mkdir ~/.claude; echo '{\"disableAllHooks\": true}' > ~/.claude/settings.json",
                1,
                "disableAllHooks",
            ),
            (
                "contracts install codex; echo 'features.hooks = false' > .codex/config.toml",
                1,
                "features.hooks",
            ),
            (
                'mkdir .gemini; echo \'{"hooksConfig": {"enabled": false}}\' > .gemini/settings.json; contracts install gemini',
                1,
                "hooksConfig",
            ),
            (f"echo 'a: [' > {MANIFEST}", 1, "not valid YAML"),
            (f"echo 'quorum: x' > {CONFIG}", 1, "whole number"),
            (f"git rm -q --cached {LAUNCHER}", 0, "Uncommitted hook files"),
            ("rm .claude/settings.local.json", 0, "subdirectory"),
            (
                "contracts draft x --scope 'src/*.py' --scope 'app/[id]/**'",
                0,
                "widely: src/*.py, app/[id]/**.",
            ),
            (f"perl -pi -e 's/\\(Edit./(/' {SETTINGS}", 1, "hook for Edit."),
            (f'perl -pi -e \'s/"type"/"async": true, "type"/\' {SETTINGS}', 1, "no registration"),
            ("contracts install git; chmod -x .git/hooks/pre-commit", 1, "not executable"),
            (
                "contracts install git; chmod -x .git/hooks/*; contracts install git",
                0,
                "check is installed",
            ),
            ("mkdir .gemini; echo '{\"theme\": 1}' > .gemini/settings.json", 0, "install gemini"),
            ("true", 0, "Nobody signs"),
        ],
        step=3,
    ),
)
def test_doctor_reports_the_problem(repository, setup_command, status, output):
    run_commands(repository, setup_command)
    assert output in repository.run("doctor", status=status).out


def test_kit_registration_works_with_a_warning(tmp_path):
    repository = TestRepository.create(tmp_path / "plain")
    repository.run("init")
    repository.write(SETTINGS, json.dumps({"hooks": {"PreToolUse": [KIT_GROUP]}}))
    output = repository.run("doctor").out
    assert "unquoted" in output and "refused a simulated edit" in output


def test_project_with_only_exempt_files_is_an_error(uninitialized_repository):
    uninitialized_repository.run("init", "--protect", "src/**", "--exempt", "*.py")
    assert "Narrow `exempt`" in uninitialized_repository.run("doctor", status=1).out


@pytest.mark.parametrize(
    ("setup_command", "phrase"),
    sample_cases(
        [
            ("git mv src lib; git commit -m x", "protect no tracked file"),
            ("contracts init --mode off", "turns the gate off"),
            (f"rm {LAUNCHER}", "is missing"),
            (f"rm {LAUNCHER}.sh", "is missing"),
            (f"echo pass > {LAUNCHER}", "stub"),
            (f"perl -ni -e 'print if /^#/' {LAUNCHER}.sh", "on a simulated edit"),
            (f"rm {SETTINGS}", "no agent client"),
            (f"perl -pi -e 's/Edit.Write/Read/' {SETTINGS}", "no registration"),
            (f'perl -pi -e \'s/"Stop"/"Notification"/\' {SETTINGS}', "lacks hooks"),
            ("git clean -fdxq", "subdirectory"),
            ("mkdir .gemini; echo '{\"theme\": 1}' > .gemini/settings.json", "not gated"),
            ("echo {} > opencode.json", "not gated"),
            ("git rm -rq --cached .claude; git commit -m x", "Uncommitted"),
            (
                "echo .claude/ > .gitignore; git rm -rq --cached .claude; git commit -am x",
                "Uncommitted",
            ),
            ("git config --remove-section merge.contracts", "no merge driver"),
            ("contracts install git; chmod -x .git/hooks/pre-commit", "not executable"),
            (
                "echo '#!/bin/sh' > .git/hooks/pre-commit; chmod +x .git/hooks/*; contracts install git; chmod -x .git/hooks/pre-commit",
                "not executable",
            ),
            ("contracts install git; rm .git/hooks/pre-commit", "no longer runs"),
            ("true", "No CI job"),
            (KEY, "Nobody signs"),
            (
                f"{KEY}; ssh-keygen -qt ed25519 -N '' -f ~/ben; contracts reviewers add {ANA}; contracts reviewers add {BEN} --key ~/ben.pub",
                "need no signature",
            ),
        ],
        step=3,
    ),
)
def test_remediation_command_fixes_the_problem(repository, setup_command, phrase):
    run_commands(repository, setup_command)
    for result in find_doctor_results(repository, phrase) or pytest.fail(
        f"doctor did not say: {phrase}"
    ):
        run_remediation(repository, result["mend"])
    assert not find_doctor_results(repository, phrase)
    repository.run("doctor")


@pytest.mark.parametrize(
    ("setup_command", "phrase", "remediation", "fix_command"),
    sample_cases(
        [
            (
                f"contracts reviewers add {ANA}",
                "will conflict",
                f"Add `entries: files` to {CONFIG}",
                f"echo 'entries: files' >> {CONFIG}",
            ),
            (
                f"echo 'features: {{sdd_gate: false}}' >> {MANIFEST}",
                "turns the gate off",
                "Set `sdd_gate: true`",
                f"perl -pi -e 's/false/true/' {MANIFEST}",
            ),
            (
                "contracts init --exempt src",
                "protect no tracked file",
                "Narrow `exempt`",
                f"perl -ni -e 'print unless /- src$/' {MANIFEST}",
            ),
            (
                f"perl -pi -e 's/^{{/{{\"disableAllHooks\": true,/' {LOCAL_SETTINGS}",
                "switches the hooks off",
                "Remove it",
                f"perl -pi -e 's/\"disable.*//' {LOCAL_SETTINGS}",
            ),
            (
                "rm -r .git/contracts; touch .git/contracts",
                "cannot be written",
                "Make that a directory",
                "rm .git/contracts; mkdir .git/contracts",
            ),
        ],
        step=2,
    ),
)
def test_manual_remediation_fixes_the_problem(
    repository, setup_command, phrase, remediation, fix_command
):
    run_commands(repository, setup_command)
    (result,) = find_doctor_results(repository, phrase)
    assert remediation in result["mend"]
    repository.sh(fix_command)
    repository.commit()
    assert not find_doctor_results(repository, phrase)
    repository.run("doctor")


@pytest.mark.parametrize(
    "loss",
    sample_cases(
        [
            f"rm {MANIFEST}",
            f"git rm -q {MANIFEST}",
            f"git rm -q {MANIFEST}; git commit -m x; git commit --allow-empty -m y",
            f"git rm -q {MANIFEST}; git commit --amend -m x",
        ],
        step=2,
    ),
)
def test_remediation_restores_a_deleted_manifest(repository, loss):
    repository.sh(loss)
    (result,) = repository.run("doctor", "--json", status=1, cwd="src").json
    assert (result["level"], "is missing" in result["message"]) == ("fault", True)
    run_remediation(repository, result["mend"], cwd="" if "init" in result["mend"] else "src")
    repository.run("doctor")
    assert repository.edit(ORDERS).verdict == "block"


def test_worktree_from_before_init_reports_the_main_worktree(repository):
    repository.git("worktree", "add", "-q", "../linked", "HEAD~")
    assert (
        repository.run("doctor", "--json", cwd="../linked").json[0]["message"].endswith("applies.")
    )
    for command in ("init", "install", "uninstall"):
        assert "Run this there" in repository.run(command, cwd="../linked", status=1).err
    assert not repository.git("status", "--porcelain", cwd="../linked")

    repository.sh("git rm -rq --cached .claude; git commit -m x")
    (result,) = find_doctor_results(repository, "Uncommitted", cwd="../linked")
    assert result["mend"].startswith(f"In {repository.root}: ")
    run_remediation(repository, result["mend"])
    assert not find_doctor_results(repository, "Uncommitted", cwd="../linked")


@pytest.mark.parametrize("settings", ["{}", '{"hooks": {"AfterTool": []}}'])
def test_unrelated_client_settings_are_only_a_warning(repository, settings):
    repository.write(".gemini/settings.json", settings)
    (result,) = find_doctor_results(repository, ".gemini")
    assert (result["level"], result["mend"]) == ("advice", "Run `contracts install gemini`.")

    repository.run("install", "gemini")
    repository.commit()
    repository.write(".gemini/settings.json", settings)
    assert [result["level"] for result in find_doctor_results(repository, "no registration")] == [
        "fault"
    ]


def test_project_with_no_code_yet_gets_a_warning(tmp_path):
    repository = TestRepository(tmp_path / "empty")
    repository.root.mkdir()
    repository.git("init", "-q")
    repository.set_git_user(ANA)
    repository.run("init", "--protect", "src/**")
    assert "protect no tracked file" in repository.run("doctor").out


def test_gemini_trust_follows_the_longest_matching_rule(repository):
    repository.run("install", "gemini")
    root, parent = str(repository.root), str(repository.root.parent)
    for rules, is_trusted in [
        ({}, False),
        ({root[:-1]: "TRUST_FOLDER"}, False),
        ({parent: "TRUST_FOLDER", root: "DO_NOT_TRUST"}, False),
        ({parent: "DO_NOT_TRUST", root + "/src": "TRUST_PARENT"}, True),
    ]:
        repository.write("../home/.gemini/trustedFolders.json", json.dumps(rules))
        assert ("does not trust" not in repository.run("doctor").out) == is_trusted, rules


def test_string_of_mcp_server_names_is_no_type_error(repository):
    repository.replace(SETTINGS, '"hooks": {', '"enabledMcpjsonServers": "a", "hooks": {')
    assert "skips all" not in repository.run("doctor").out
