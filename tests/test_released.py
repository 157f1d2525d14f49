"""Projects that earlier releases made, with their launchers, settings and records untouched.

Each tests/data/released-VERSION holds the history, the local settings, any withdrawal copies from
the git directory, and that release's JSON answers. In start.sh.template, placeholders replace the
paths of the installation.
"""

import json
import os
import shutil
import site
import sys
from pathlib import Path

import pytest

import gate
from tests.support.repository import BEN, BILLING, DATA, ORDERS, TestRepository, require_ssh

SETTINGS, LOCAL = ".claude/settings.json", ".claude/settings.local.json"


@pytest.fixture(params=["0.1", "0.2"])
def release_directory(request):
    return DATA / f"released-{request.param}"


@pytest.fixture
def answers(release_directory):
    return json.loads((release_directory / "answers.json").read_text())


@pytest.fixture
def old(tmp_path, release_directory):
    require_ssh()
    (tmp_path / "old shop").mkdir()
    repository = TestRepository(tmp_path / "old shop")
    repository.git("init", "-q", "-b", "main")
    repository.git(
        "fast-import", "--quiet", stdin=(release_directory / "history.fast-export").read_bytes()
    )
    repository.git("reset", "-q", "--hard")
    repository.set_git_user(BEN)
    repository.write(LOCAL, (release_directory / "settings.local.json").read_bytes())
    repository.write(".git/info/exclude", f"/{LOCAL}\n")
    if (withdrawals := release_directory / "contracts-withdrawals").exists():
        shutil.copytree(withdrawals, repository.root / ".git/contracts-withdrawals")
    note = [sys.executable, str(Path(gate.__path__[0]).parent), *site.getsitepackages()]
    repository.write(".git/contracts/installation", "\0".join(note))
    if (start_script := release_directory / "start.sh.template").exists():
        search_path = json.dumps(note[1:])  # double quotes, since the shell's are single
        values = {"python": note[0], "package_root": note[1], "search_path": search_path}
        repository.write(".git/contracts/start.sh", start_script.read_text().format(**values))
    return repository


@pytest.fixture
def without_the_tool(tmp_path):
    """A PATH whose python3 has none of our packages, so that only the note leads to the gate."""
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/python3").symlink_to(os.path.realpath(sys.executable))
    for name in ("git", "ssh-keygen", "sh"):
        (tmp_path / "bin" / name).symlink_to(shutil.which(name))
    return {"PATH": str(tmp_path / "bin")}


def run_hook(repository, path, settings=SETTINGS, start="", env=None):
    """Run the command that `settings` registers, for an edit of `path`."""
    command = json.loads(repository.read(settings))["hooks"]["PreToolUse"][0]["hooks"][0]["command"]
    payload = {
        "hook_event_name": "PreToolUse",
        "cwd": str(repository.root / start),
        "tool_name": "Write",
        "tool_input": {"file_path": str(repository.root / path)},
    }
    env = {"CLAUDE_PROJECT_DIR": str(repository.root / start), **(env or {})}
    return repository.call(
        ["/bin/sh", "-c", command], cwd=start, env=env, stdin=json.dumps(payload)
    )


def edit(*args, **options):
    """Return the exit status of `run_hook`, which must find the gate enabled."""
    result = run_hook(*args, **options)
    assert "OFF" not in result.text
    return result.status


def with_keys(rows, keys):
    return [{key: row[key] for key in keys} for row in rows]


def test_the_same_states_log_and_verdicts(old, answers):
    paths = [row["path"] for row in answers["which"]]
    keys = ["id", "state", "status", "scope", "path", "expires"]
    assert with_keys(old.run("list", "--json").json, keys) == with_keys(answers["list"], keys)
    assert with_keys(old.run("log", "--json").json, answers["log"][0]) == answers["log"]
    which = old.run("which", "--json", *paths, status=1).json
    assert with_keys(which, answers["which"][0]) == answers["which"]
    # A small fix that has simply run out is no longer worth a warning.
    findings = [row for row in answers["verify"] if "C-005-fix-rounding" not in row["message"]]
    keys = ["level", "file", "line"]
    assert with_keys(old.run("verify", "--json").json, keys) == with_keys(findings, keys)
    assert old.git("status", "--porcelain") == ""


def select_keys(actual, expected):
    """Return `actual` without the object keys, at any depth, that `expected` lacks."""
    if isinstance(actual, dict) and isinstance(expected, dict):
        return {key: select_keys(actual[key], expected[key]) for key in expected if key in actual}
    if isinstance(actual, list) and isinstance(expected, list) and len(actual) == len(expected):
        return list(map(select_keys, actual, expected, strict=True))
    return actual


@pytest.mark.parametrize("release_directory", ["0.2"], indirect=True)
def test_list_show_and_blame_keep_every_stored_value(old, answers):
    assert select_keys(old.run("list", "--json").json, answers["list"]) == answers["list"]
    for command in ("show", "blame"):
        for argument, expected in answers[command].items():
            assert select_keys(old.run(command, "--json", argument).json, expected) == expected


@pytest.mark.parametrize("release_directory", ["0.2"], indirect=True)
def test_its_withdrawal_copy_applies_on_a_branch_from_before_the_revoke(old):
    path = "src/search/api.py"
    old.git("switch", "-qc", "earlier", old.git("log", "-1", "--format=%H", "--", path))
    assert old.states()["C-003-search"] == "revoked"
    assert edit(old, path) == 2
    shutil.rmtree(old.root / ".git/contracts-withdrawals")
    assert edit(old, path) == 0


@pytest.mark.parametrize("release_directory", ["0.2"], indirect=True)
def test_its_launcher_gives_those_verdicts_by_its_note_alone(old, answers, without_the_tool):
    for row in answers["which"]:
        status = edit(old, row["path"], env=without_the_tool)
        assert status == {"allow": 0, "block": 2}[row["verdict"]], row
    assert edit(old, BILLING, LOCAL, "src", without_the_tool) == 2


@pytest.mark.parametrize("release_directory", ["0.2"], indirect=True)
def test_its_launcher_finds_the_tool_in_a_clone_with_no_note(old):
    shutil.rmtree(old.root / ".git/contracts")
    assert (edit(old, ORDERS), edit(old, BILLING)) == (0, 2)


@pytest.mark.parametrize("release_directory", ["0.1"], indirect=True)
def test_a_version_1_launcher_asks_for_install_and_never_blocks(old, without_the_tool):
    for env in ({}, without_the_tool):
        for settings, start in ((SETTINGS, ""), (LOCAL, "src")):
            result = run_hook(old, BILLING, settings, start, env)
            assert result.status == 0 and "Traceback" not in result.err
            assert "`contracts install`" in result.json["systemMessage"]
    assert "contracts install" in old.run("doctor", status=1).out


def test_install_upgrades_it(old, without_the_tool):
    old.run("install")
    old.commit()
    os.unlink(without_the_tool["PATH"] + "/python3")
    for settings, start in ((SETTINGS, ""), (LOCAL, "src")):
        assert len(json.loads(old.read(settings))["hooks"]["PreToolUse"]) == 1
        assert [edit(old, p, settings, start, without_the_tool) for p in (ORDERS, BILLING)] == [
            0,
            2,
        ]
