"""The pre-commit check, alongside other hooks and hook managers."""

import os
import shlex
import shutil

import pytest
from ruamel.yaml import YAML

from tests.exhaustive import sample_cases
from tests.support.repository import BASE_PYTHON, MANIFEST, ORDERS, TestRepository

HOOK = ".git/hooks/pre-commit"
LOG_HOOK_NAME = 'echo "$(basename "$0")" >> ran.log'
BROKEN_SHEBANGS = pytest.mark.parametrize(
    "shebang",
    ["/missing/python", f"{BASE_PYTHON} -IS"],
    ids=["no-interpreter", "no-package"],
)


def is_locked_change_rejected(repository, **options):
    repository.write(ORDERS, os.urandom(4).hex())
    result = repository.call(["git", "commit", "-m", "x", ORDERS], **options)
    repository.git("checkout", "--", ORDERS)
    return result.status != 0 and ORDERS in result.text


@pytest.mark.parametrize("directory", [".git/hooks", "my hooks"])
def test_hook_is_written_and_removed(repository, directory):
    repository.git("config", "core.hooksPath", directory)
    assert "Next" not in repository.run("install", "git").out
    assert "already" in repository.run("install", "git").out
    assert is_locked_change_rejected(repository)
    repository.git("checkout", "-q", "HEAD~1")
    assert not is_locked_change_rejected(repository)  # a branch from before the gate
    repository.git("checkout", "-q", "main")
    repository.git("config", "contracts.signingkey", "mine")
    repository.run("uninstall", "git")
    assert not (repository.root / directory / "pre-commit").exists()
    assert repository.git("config", "contracts.signingkey") == "mine"
    repository.run("doctor")


@pytest.mark.parametrize(
    "shebang", sample_cases(["/bin/sh", "/usr/bin/env bash", "/bin/sh -e"], step=3)
)
def test_existing_shell_hook_keeps_its_name_and_still_runs(repository, shebang):
    repository.script(HOOK, LOG_HOOK_NAME + "\nexit 0")
    repository.replace(HOOK, "/bin/sh", shebang)
    (repository.root / ".git/hooks/post-commit").symlink_to("pre-commit")
    original, names = repository.read(HOOK), set(os.listdir(repository.root / ".git/hooks"))
    repository.run("install", "git")
    assert is_locked_change_rejected(repository)
    repository.git("commit", "--allow-empty", "-m", "x")
    assert repository.read("ran.log") == "pre-commit\npost-commit\n"
    repository.run("uninstall", "git")
    assert (repository.read(HOOK), set(os.listdir(repository.root / ".git/hooks"))) == (
        original,
        names,
    )


def test_install_restores_a_deleted_script(repository):
    repository.script(HOOK, "true")
    repository.run("install", "git")
    installed = repository.read(HOOK)
    (repository.root / ".git/hooks/contracts-check").unlink()
    assert "no longer runs" in repository.run("doctor", status=1).out
    repository.run("install")
    assert repository.read(HOOK) == installed and is_locked_change_rejected(repository)


def get_manual_line(repository, *target):
    """Runs `install`, which must write no hook, and returns the line that it prints."""
    before = repository.snapshot_state()
    result = repository.run("install", *target, status=len(target))
    assert repository.snapshot_state() == before
    (line,) = [line.strip() for line in result.out.splitlines() if line.startswith("    ")]
    return line


def test_a_hook_in_another_language_is_left_alone(repository):
    repository.script(HOOK, "print('user')")
    repository.replace(HOOK, "/bin/sh", "/usr/bin/env python3")
    original = repository.read(HOOK)
    command = get_manual_line(repository, "git")
    repository.write(ORDERS, "x")
    repository.git("add", ORDERS)
    assert ORDERS in repository.call(shlex.split(command), 1).out
    assert repository.read(HOOK) == original


def test_non_executable_hook_stays_disabled(repository):
    repository.write(HOOK, "#!/bin/sh\nexit 1\n")
    assert "not executable" in repository.run("install", "git", status=1).err
    repository.git("commit", "--allow-empty", "-m", "x")


@pytest.mark.parametrize(
    "setup",
    sample_cases(
        [
            "git config core.hooksPath team",
            "ln -s ../../team/pre-commit .git/hooks/pre-commit",
            "rm -r .git/hooks; ln -s ../team .git/hooks",
        ],
        step=2,
    ),
)
def test_tracked_hook_needs_a_manual_step(repository, setup):
    repository.script("team/pre-commit", "true")
    repository.commit()
    repository.sh(setup)
    repository.script("team/pre-commit", get_manual_line(repository, "git") + "\ntrue")
    assert "already" in repository.run("install", "git").out
    assert is_locked_change_rejected(repository)
    assert "remove that line yourself" in repository.run("uninstall", "git").out


@pytest.mark.parametrize("scope", sample_cases(["--global", "--local"], step=2))
def test_hooks_that_other_repositories_use_are_left_alone(repository, tmp_path, scope):
    shared = tmp_path / "hooks"
    shared.mkdir()
    repository.git("config", scope, "core.hooksPath", str(shared))
    line = get_manual_line(repository, "git")
    assert os.listdir(shared) == []
    repository.script(shared / "pre-commit", line)
    assert is_locked_change_rejected(repository)
    other = TestRepository.create(tmp_path / "other")
    other.git("config", "core.hooksPath", str(shared))
    assert other.call(["git", "commit", "-q", "--allow-empty", "-m", "x"], 0).text == ""


def install_husky(repository):
    """The layout that husky's `prepare` step leaves."""
    repository.write(".husky/_/.gitignore", "*")
    repository.script(".husky/_/pre-commit", "sh -e .husky/pre-commit")
    repository.write(".husky/pre-commit", "true\n")
    repository.git("config", "core.hooksPath", ".husky/_")


def test_check_dropped_by_husky_is_an_error_until_its_line_is_added(repository):
    repository.run("install", "git")
    install_husky(repository)
    assert "no longer runs" in repository.run("doctor", status=1).out
    repository.write(".husky/pre-commit", get_manual_line(repository) + "\ntrue\n")
    assert "check is installed" in repository.run("doctor").out
    assert is_locked_change_rejected(repository)


def test_husky_is_no_error_if_the_check_is_not_installed(repository):
    install_husky(repository)
    repository.write(
        ".husky/pre-commit", "# contracts check --staged\ncd contracts && cargo check\n"
    )
    assert "pre-commit" not in repository.run("doctor").out
    repository.sh("git config --unset core.hooksPath; contracts install git")
    install_husky(repository)
    repository.run("uninstall", "git")
    assert "pre-commit" not in repository.run("doctor").out


def test_under_lefthook_the_line_goes_into_its_config(repository):
    repository.run("install", "git")
    repository.script(HOOK, 'call_lefthook() { :; }\ncall_lefthook run "pre-commit"')
    repository.write("lefthook.yml", "pre-commit:\n  commands:\n")
    repository.run("doctor", status=1)
    repository.write(
        "lefthook.yml", f"pre-commit:\n  commands:\n    {get_manual_line(repository, 'git')}\n"
    )
    assert "check is installed" in repository.run("doctor").out


def test_the_pre_commit_frameworks_own_hook_is_not_touched(repository):
    repository.script(HOOK, '# File generated by pre-commit\nexec "$0.legacy"')
    original = repository.read(HOOK)
    repository.run("install", "git")
    assert repository.read(HOOK) == original and is_locked_change_rejected(repository)
    repository.run("uninstall", "git")
    repository.write(".pre-commit-config.yaml", "repos:\n- repo: x\n  hooks: [{id: contracts}]\n")
    assert "already" in repository.run("install", "git").out
    assert not (repository.root / f"{HOOK}.legacy").exists()


def test_hook_and_merge_driver_ignore_user_modules_with_the_same_names(repository, tmp_path):
    for name in ("registry.py", "gate/__init__.py"):
        repository.write(tmp_path / "user" / name, "raise SystemExit('user')\n")
    env = {"PYTHONPATH": str(tmp_path / "user")}
    repository.run("install", "git")
    assert is_locked_change_rejected(repository, env=env)
    for branch in ("one", "two"):
        repository.git("checkout", "-qb", branch, "main")
        repository.run("draft", branch, "--scope", f"src/{branch}")
    repository.git("merge", "one", env=env)
    assert "C-001-one" in repository.read(MANIFEST) and "C-001-two" in repository.read(MANIFEST)


def test_uninstall_reports_the_merge_driver(repository):
    assert "from .git/info/attributes" in repository.run("uninstall", "git").out
    assert "is not installed" in repository.run("uninstall", "git").out


def install_commit_check(repository, manager):
    if manager == "husky":
        install_husky(repository)
        repository.write(".husky/pre-commit", get_manual_line(repository, "git") + "\ntrue\n")
    elif manager == "lefthook":
        repository.script(HOOK, "# call_lefthook")
        repository.write("lefthook.yml", "")
        command = YAML(typ="safe").load(get_manual_line(repository, "git"))["contracts"]["run"]
        repository.script(HOOK, "sh -c " + shlex.quote(command))
    elif manager == "shared":
        repository.git("config", "core.hooksPath", str(repository.root.parent / "hooks"))
        repository.script("../hooks/pre-commit", get_manual_line(repository, "git") + "\ntrue")
    else:
        if manager == "script":
            repository.script(HOOK, "true")
        repository.run("install", "git")


def break_installation(repository, shebang):
    """Point the clone at a `contracts` that cannot start. Return an environment with no other."""
    program = repository.root.parent / "broken/contracts"
    repository.write(program, f"#!{shebang}\nfrom contract_registry_start import main\nmain()\n")
    program.chmod(0o755)
    driver = repository.git("config", "merge.contracts.driver")
    assert shutil.which("contracts") in driver
    repository.git(
        "config", "merge.contracts.driver", driver.replace(shutil.which("contracts"), str(program))
    )
    repository.git("config", "contracts.command", str(program))
    for name in ("git", "sh"):
        (program.parent / name).symlink_to(shutil.which(name))
    return {"PATH": str(program.parent)}


@BROKEN_SHEBANGS
@pytest.mark.parametrize(
    "manager", sample_cases(["none", "script", "husky", "lefthook", "shared"], step=5)
)
def test_only_a_broken_installation_lets_the_commit_pass(repository, manager, shebang):
    install_commit_check(repository, manager)
    assert is_locked_change_rejected(repository)
    repository.write(MANIFEST, "a: [")
    assert "not valid YAML" in repository.call(["git", "commit", "-m", "x", MANIFEST], 1).text
    repository.git("checkout", "--", MANIFEST)
    env = break_installation(repository, shebang)
    assert is_locked_change_rejected(repository)  # a working installation is still on PATH
    repository.write(ORDERS, "x")
    result = repository.call(["git", "commit", "-m", "x", ORDERS], 0, env=env)
    assert "was not checked" in result.err and "Traceback" not in result.err


def test_a_check_that_exits_2_stops_the_commit(repository):
    repository.run("install", "git")
    repository.script("../bin/contracts", '[ "$1" = --version ] || exit 2')
    repository.git("config", "contracts.command", str(repository.root.parent / "bin/contracts"))
    repository.git("commit", "--allow-empty", "-m", "x", status=1)


@BROKEN_SHEBANGS
def test_a_broken_installation_falls_back_to_a_text_merge(repository, shebang):
    for branch in ("one", "two"):
        repository.git("checkout", "-qb", branch, "main")
        repository.run("draft", branch, "--scope", f"src/{branch}")
    repository.git("merge", "one", env=break_installation(repository, shebang), status=1)
    assert all(text in repository.read(MANIFEST) for text in ("<<<<<<<", "C-001-one", "C-001-two"))


@pytest.mark.parametrize(("name", "target"), [("pre-commit", ()), ("contracts-check", ("git",))])
def test_install_rewrites_an_outdated_hook_and_keeps_a_backup(repository, name, target):
    install_commit_check(repository, "none" if name == "pre-commit" else "script")
    repository.script(
        f".git/hooks/{name}",
        "# Written by `contracts install git`.\necho added >&2\n"
        'contracts=$(git config --local contracts.command)\nexec "$contracts" check --staged',
    )
    assert name in repository.run("install", *target).out
    assert "already" in repository.run("install", *target).out
    assert is_locked_change_rejected(repository)
    env = break_installation(repository, "/missing/python")
    repository.call(["git", "commit", "--allow-empty", "-m", "x"], 0, env=env)
    assert "echo added" in repository.read(f".git/hooks/{name}.bak")


@pytest.fixture
def new_git(repository, monkeypatch):
    if not (directory := os.environ.get("CONTRACTS_VCS_TOOLS")):
        pytest.skip("CONTRACTS_VCS_TOOLS is not set")
    monkeypatch.setenv("PATH", directory, prepend=os.pathsep)
    repository.git("config", "--global", "hook.contract-gate.enabled", "true")


def test_config_hook_is_installed_beside_husky(repository, new_git):
    install_husky(repository)
    assert "Wrote .git/config" in repository.run("install", "git").out
    assert "already" in repository.run("install", "git").out
    assert "check is installed" in repository.run("doctor").out
    assert is_locked_change_rejected(repository)
    repository.write(".husky/pre-commit", "touch ran.log\n")
    repository.commit()
    assert (repository.root / "ran.log").exists()
    assert "still runs" not in repository.run("uninstall", "git").out
    assert not is_locked_change_rejected(repository)


def test_users_config_hook_counts_only_while_it_is_enabled(repository, new_git):
    repository.git("config", "hook.mine.command", "contracts check --staged")
    repository.git("config", "hook.mine.event", "pre-commit")
    assert "check is installed" in repository.run("doctor").out
    assert ".git/config still runs" in repository.run("uninstall", "git").out
    repository.git("config", "hook.mine.enabled", "false")
    assert "check is installed" not in repository.run("doctor").out
