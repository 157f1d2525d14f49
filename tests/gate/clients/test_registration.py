"""Installing each client's hooks, and what `doctor` finds about them."""

import json
import os

import pytest

from gate import clients
from tests.exhaustive import sample_cases
from tests.support.client_settings import (
    find_diagnostic,
    run_doctor,
    run_suggested_fix,
    update_settings,
)
from tests.support.repository import ORDERS, SCRIPT, TestRepository


@pytest.mark.parametrize("project", sample_cases(["", "src"], step=2))
@pytest.mark.parametrize("name", ["copilot", "opencode"])
def test_generated_file_is_installed_probed_and_removed(uninitialized_repository, name, project):
    uninitialized_repository.run("init", "--protect", "**", cwd=project)
    before = uninitialized_repository.snapshot_state()
    uninitialized_repository.run("install", name, cwd=project)
    assert "already" in uninitialized_repository.run("install", name, cwd=project).out
    assert (
        find_diagnostic(
            uninitialized_repository,
            f"{clients.load_client(name).TITLE}: the registered",
            cwd=project,
        )["level"]
        == "ok"
    )
    uninitialized_repository.run("uninstall", name, cwd=project)
    assert uninitialized_repository.snapshot_state() == before


def test_empty_plugin_is_an_error(repository):
    repository.write(".opencode/plugins/contract-gate.js", "")
    run_suggested_fix(
        repository, find_diagnostic(repository, "does not start the launcher", 1)["mend"]
    )
    assert find_diagnostic(repository, "OpenCode: the registered")["level"] == "ok"


def lacks_diagnostic(repository, words):
    return not any(words in row["message"] for row in run_doctor(repository))


@pytest.mark.parametrize(
    ("file", "title"),
    sample_cases(
        [
            (".codex/config.toml", "Codex"),
            ("opencode.json", "OpenCode"),
            (".vscode/mcp.json", "VS Code"),
        ],
        step=3,
    ),
)
def test_doctor_names_a_client_that_is_here_but_not_gated(repository, file, title):
    repository.write(file, "")
    found = find_diagnostic(repository, "is not gated")
    assert title in found["message"]
    run_suggested_fix(repository, found["mend"])
    assert lacks_diagnostic(repository, "is not gated")


def test_doctor_names_the_clients_that_cannot_be_gated(repository):
    repository.write(".cursor/hooks.json", "{}")
    repository.write(".qwen/settings.json", "{}")
    output = [row["message"] for row in run_doctor(repository) if "is not gated" in row["message"]]
    assert len(output) == 2 and "Cursor" in output[0] and "Qwen Code" in output[1]


def test_doctor_on_copilot_after_init_alone(repository):
    repository.write(".github/copilot/settings.json", "{}")
    assert find_diagnostic(repository, "Copilot CLI runs the hook")["level"] == "ok"
    assert not lacks_diagnostic(repository, "told to trust")
    trust = json.dumps({"trustedFolders": [str(repository.root.parent)]})
    repository.write(os.path.expanduser("~/.copilot/config.json"), f"// managed\n{trust}")
    assert lacks_diagnostic(repository, "told to trust")
    repository.write(".github/copilot/settings.json", '{"disableAllHooks": true}')
    assert find_diagnostic(repository, "off for Copilot CLI", 1)


SETTINGS, LOCAL = ".claude/settings.json", ".claude/settings.local.json"


def test_doctor_reads_managed_settings(repository, tmp_path):
    env = {"CLAUDE_CODE_MANAGED_SETTINGS_PATH": str(tmp_path / "it")}
    repository.write("../it/managed-settings.json", '{"allowManagedHooksOnly": true}')
    assert find_diagnostic(repository, "allowManagedHooksOnly", 1, env=env)["level"] == "fault"
    for drop_in in ('{"allowManagedHooksOnly": false}', repository.read(SETTINGS)):
        repository.write("../it/managed-settings.d/later.json", drop_in)
        repository.run("doctor", env=env)
    update_settings(repository, SETTINGS, allowManagedHooksOnly=True)
    assert find_diagnostic(repository, "allowManagedHooksOnly")["level"] == "advice"


def test_doctor_probes_a_modified_launcher(repository):
    repository.replace(SCRIPT, "line_end=\n", "exit 0\n")
    run_suggested_fix(repository, find_diagnostic(repository, "exited 0", 1)["mend"])
    assert repository.edit(ORDERS).verdict == "block"


def test_ignored_launcher_is_added_by_force(uninitialized_repository):
    uninitialized_repository.write(".gitignore", ".claude/\n")
    uninitialized_repository.commit()
    uninitialized_repository.run("init")
    run_suggested_fix(
        uninitialized_repository,
        find_diagnostic(uninitialized_repository, "Uncommitted hook files")["mend"],
    )
    uninitialized_repository.git("commit", "-qm", "Hooks")
    assert (
        lacks_diagnostic(uninitialized_repository, "Uncommitted")
        and uninitialized_repository.git("ls-files", LOCAL) == ""
    )


def test_codex_trust_is_the_main_checkouts(repository):
    repository.run("install", "codex")
    repository.commit()
    repository.git("worktree", "add", "-q", "../linked")
    linked, config = (
        TestRepository(repository.root.parent / "linked"),
        os.path.expanduser("~/.codex/config.toml"),
    )
    assert "Stop" in find_diagnostic(linked, "not been told to trust")["message"]
    state = f'[hooks.state."{repository.root}/.codex/hooks.json:stop:0:0"]\n'
    repository.write(config, state + 'trusted_hash = "sha256:old"')
    assert "for Stop, which have changed" in find_diagnostic(linked, "Codex skips", 1)["message"]
    repository.write(config, state + "enabled = false")
    assert find_diagnostic(linked, "for Stop disabled", 1)
    repository.run("uninstall", "codex")
    assert find_diagnostic(linked, "lacks the gate's hooks", 1)


@pytest.mark.parametrize(
    ("version", "is_outdated", "level"),
    [
        ("opencode v2.2.5", True, "fault"),
        ("1.19.6", True, "advice"),
        ("1.18.28", False, "fault"),
        ("1.18.29", False, None),
        ("opencode v2.2.5", False, None),
    ],
)
def test_doctor_fails_for_a_plugin_that_opencode_does_not_load(
    repository, monkeypatch, version, is_outdated, level
):
    repository.run("install", "opencode")
    if is_outdated:
        plugin_path = ".opencode/plugins/contract-gate.js"
        repository.replace(plugin_path, "export default", "export const ContractGate =")
    repository.script("../bin/opencode", f"echo {version}")
    monkeypatch.setenv("PATH", str(repository.root.parent / "bin"), prepend=":")
    rows = repository.run("doctor", "--json", status=int(level == "fault")).json
    levels = [row["level"] for row in rows if "does not load" in row["message"]]
    assert levels == ([level] if level else [])
