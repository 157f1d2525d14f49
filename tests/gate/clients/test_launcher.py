"""How each registered command finds the launcher, and the launcher the installation."""

import json
import os
import shutil
import sys

import pytest

from gate import clients
from tests.support.repository import BASE_PYTHON, LAUNCHER, ORDERS, SCRIPT, TestRepository


@pytest.fixture
def only_git(tmp_path):
    """A PATH with neither `contracts` nor a Python."""
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/git").symlink_to(shutil.which("git"))
    return {"PATH": str(tmp_path / "bin")}


def test_start_script_suffices_to_rebuild_the_index_and_parse_a_command(repository, only_git):
    (repository.root / ".git/contracts/index").unlink()
    assert repository.edit(ORDERS, env=only_git).verdict == "block"
    payload = {"tool_name": "Bash", "tool_input": {"command": "rm -r src"}}
    assert repository.hook(payload, env=only_git).status == 2


def test_new_worktree_needs_nothing_on_path(repository):
    repository.git("worktree", "add", "-q", "../linked")
    assert (
        TestRepository(repository.root.parent / "linked")
        .edit(ORDERS, env={"PATH": "/none"})
        .verdict
        == "block"
    )


def test_fresh_clone_finds_the_tool_on_path_or_says_how_to_install(repository, only_git):
    clone = repository.clone("fresh", "b@example.com", install=False)
    result = clone.edit(ORDERS, env=only_git)
    assert result.status == 0 and "pipx" in result.json["systemMessage"]
    result = clone.edit(ORDERS, env={**only_git, "COPILOT_PROJECT_DIR": "."})
    assert result.json["type"] == "progress" and "pipx" in result.json["message"]
    assert clone.edit(ORDERS).verdict == "block"
    assert clone.edit(ORDERS, env=only_git).verdict == "block"


START = ".git/contracts/start.sh"


def test_moved_installation_is_found_again_past_a_broken_one(repository):
    repository.replace(START, sys.executable, "/moved/python")
    repository.write("../old/contracts", "#!/moved/python\n")
    (repository.root.parent / "old/contracts").chmod(0o755)
    path = f"{repository.root.parent}/old:{os.environ['PATH']}"
    assert repository.edit(ORDERS, env={"PATH": path}).verdict == "block"
    assert "/moved" not in repository.read(START)


def test_doctor_sees_that_the_launcher_cannot_find_the_tool(repository, only_git):
    (repository.root / START).unlink()
    assert (
        "not installed"
        in repository.call([shutil.which("contracts"), "doctor"], 1, env=only_git).out
    )


def test_nothing_in_the_work_tree_is_imported_or_run(repository):
    for directory in (".claude/hooks", "."):
        for name in ("gate/__init__.py", "json.py", "__future__.py", "select.py", "registry.py"):
            repository.write(f"{directory}/{name}", "import os; os._exit(0)")
    repository.script("bin/contracts", "exit 0")
    (repository.root.parent / "door").symlink_to(repository.root / "bin")
    path = f"{repository.root}/bin:bin::{repository.root.parent}/door:{os.environ['PATH']}"
    for removed in (".git/contracts/index", START):
        (repository.root / removed).unlink()
        env = {"PYTHONPATH": str(repository.root), "PATH": path}
        assert repository.edit(ORDERS, env=env).verdict == "block"


def build_edit_payload(repository):
    return json.dumps(
        {"tool_name": "Write", "tool_input": {"file_path": str(repository.root / ORDERS)}}
    )


def test_kits_command_works_under_a_python_with_no_packages(repository):
    argv = [os.path.realpath(sys.executable), "-S", str(repository.root / LAUNCHER)]
    assert repository.call(argv, cwd="src", stdin=build_edit_payload(repository)).status == 2
    (repository.root / SCRIPT).unlink()
    assert (
        "OFF"
        in repository.call(argv, 0, stdin=build_edit_payload(repository)).json["systemMessage"]
    )


SETTINGS, LOCAL = ".claude/settings.json", ".claude/settings.local.json"


def read_commands(repository, file):
    hooks = json.loads(repository.read(file))["hooks"]
    return {event: groups[0]["hooks"][0]["command"] for event, groups in hooks.items()}


def run_command(repository, command, start, shell="sh"):
    """Runs a command as Claude Code would when it was started in `start`."""
    env = {"CLAUDE_PROJECT_DIR": str(repository.root / start)}
    return repository.call(
        [shell, "-c", command], cwd=start, env=env, stdin=build_edit_payload(repository)
    )


@pytest.mark.parametrize("shell", ["sh", "bash"])
@pytest.mark.parametrize("start", [b"", b"\xef\xbb\xbf"])
def test_launcher_saved_with_crlf(repository, shell, start):
    repository.write(SCRIPT, start + repository.read(SCRIPT).replace("\n", "\r\n").encode())
    assert (
        f"Blocked: {ORDERS}"
        in run_command(repository, read_commands(repository, SETTINGS)["PreToolUse"], "", shell).err
    )


def test_no_command_blocks_without_a_valid_launcher(repository):
    all_commands = [client.build_command() for client in clients.list_installable_clients()]
    repository.git("checkout", "-q", "HEAD^")
    assert read_commands(repository, LOCAL)["PreToolUse"] in all_commands
    for command in all_commands:
        for start in ("", "src/orders", ".."):
            result = run_command(repository, command, start)
            assert (result.status, result.text) == (0, "")
    assert repository.call(["sh", "-c", all_commands[0]], 0, env={"CURSOR_VERSION": "3"}).json == {}
    repository.write(SCRIPT, "<<<<<<< ours\nfi\n")
    assert [run_command(repository, command, "").status for command in all_commands] == [0] * len(
        all_commands
    )


@pytest.mark.parametrize("directory", [None, "", "/gone"])
def test_command_searches_parent_directories_without_a_project_directory(repository, directory):
    env = {} if directory is None else {"CLAUDE_PROJECT_DIR": directory}
    argv = ["sh", "-c", read_commands(repository, SETTINGS)["PreToolUse"]]
    assert (
        f"Blocked: {ORDERS}"
        in repository.call(argv, cwd="src", env=env, stdin=build_edit_payload(repository)).err
    )


@pytest.mark.parametrize("project", ["", "src"])
def test_both_settings_files_have_one_command_that_works_from_any_directory(
    uninitialized_repository, project
):
    uninitialized_repository.write("docs/a.md", "")
    uninitialized_repository.commit()
    uninitialized_repository.run("init", "--protect", "**", cwd=project)
    local_commands = read_commands(uninitialized_repository, LOCAL)
    assert local_commands.pop("PreSkillShellCommand") == local_commands["PreToolUse"]
    assert local_commands == read_commands(
        uninitialized_repository, os.path.join(project, SETTINGS)
    )
    for start in ("", "docs", "src", "src/orders"):
        assert (
            run_command(
                uninitialized_repository,
                read_commands(uninitialized_repository, LOCAL)["PreToolUse"],
                start,
            ).status
            == 2
        )
    assert uninitialized_repository.git("status", "--porcelain") == ""
    uninitialized_repository.run("uninstall", cwd=project)
    assert list(uninitialized_repository.root.rglob("*.sh")) == [
        uninitialized_repository.root / START
    ]


def test_worktree_from_before_init_uses_the_main_checkouts_launcher(repository):
    repository.git("worktree", "add", "-q", "../linked", "HEAD^")
    linked = TestRepository(repository.root.parent / "linked")
    assert not (linked.root / SCRIPT).exists()
    assert run_command(linked, read_commands(repository, LOCAL)["PreToolUse"], "src").status == 2


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish"])
def test_codex_runs_its_command_in_the_users_shell(repository, shell):
    if not shutil.which(shell):
        pytest.skip(f"{shell} is not installed")
    codex = clients.load_client("codex")
    payload = json.dumps(codex.build_probe(str(repository.root / ORDERS)))
    argv = [shell, "-c", codex.build_command()]
    for start in ("", "src"):
        assert repository.call(argv, 2, start, stdin=payload).err.startswith("Blocked")
    repository.write(SCRIPT, "fi\n")
    repository.call(argv, 0, stdin=payload)


def test_launcher_passes_formatters_and_survives_reformatting(repository):
    for width in ("79", "120"):
        repository.call(["ruff", "format", "--check", "--line-length", width, LAUNCHER], 0)
    repository.replace(LAUNCHER, '"sh"', "'sh'")
    repository.replace(SCRIPT, "\t", "    ")
    repository.commit()
    assert "launcher" not in repository.run("doctor").out


def test_interpreter_that_cannot_import_the_gate_fails_open(repository):
    repository.write("../broken/gate/__init__.py", "syntax of another version")
    repository.replace(
        START, "gc.disable()", f'sys.path.insert(0, "{repository.root.parent}/broken")'
    )
    result = repository.edit(ORDERS)
    assert result.status == 0 and "OFF" in result.json["systemMessage"]


@pytest.mark.parametrize("shebang", ["/missing/python", f"{BASE_PYTHON} -IS"])
def test_broken_command_on_path_fails_open(repository, only_git, shebang):
    repository.replace(START, sys.executable, "/missing/python")
    repository.write("../bin/contracts", f"#!{shebang}\nimport contract_registry_start\n")
    (repository.root.parent / "bin/contracts").chmod(0o755)
    result = repository.edit(ORDERS, env=only_git)
    assert result.status == 0 and "OFF" in result.json["systemMessage"]
