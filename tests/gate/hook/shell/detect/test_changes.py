"""Which paths count as changed by a command."""

import json

import pytest

from tests.support.dialogs import Plan, Question
from tests.support.repository import BILLING, CONFIG, DOCUMENT, ORDERS
from tests.support.shell import NEW, build_append_command, get_stop_status, start_background_command


@pytest.mark.parametrize("command", ["git switch -q main", "git stash", "git restore .gitignore"])
def test_file_that_git_stops_ignoring_is_not_new(repository, command):
    repository.git("switch", "-qc", "feature")
    repository.write(".gitignore", "*.gen\n")
    if "switch" in command:
        repository.commit()
    repository.write("src/billing/schema.gen", "built earlier\n")
    repository.run("list")  # so that the file is older than one tick of the clock
    assert repository.run_with_hooks(command) == "silent"


@pytest.mark.parametrize("leave", ["git switch -q main", "git switch -q main && git merge -q wip"])
def test_new_file_that_is_committed_and_left_on_its_branch_is_not_deleted(repository, leave):
    repository.write(NEW, "the person's\n")
    command = f"git switch -qc wip && git add -A && git commit -qm wip && {leave}"
    assert repository.run_with_hooks(command) == "silent"


def test_new_file_that_is_committed_and_then_deleted_is_reported(repository):
    repository.write(NEW, "the person's\n")
    assert (
        repository.run_with_hooks(f"git add -A && git commit -qm wip && echo {NEW} | xargs rm")
        == "reported"
    )


def test_dirty_file_is_reported_only_when_it_changes_again(repository):
    repository.write(BILLING, "mine\n")
    repository.write("src/new.py", "mine\n")
    for command in (
        "true",
        "git stash -uq && git stash pop -q",
        "git stash -uq",
        "git stash pop -q",
    ):
        assert repository.run_with_hooks(command) == "silent", command
    assert repository.run_with_hooks("rm src/new.py") == "denied"
    assert repository.run_with_hooks("find src -name new.py -delete") == "reported"
    assert repository.run_with_hooks(build_append_command(BILLING)) == "reported"


def test_permission_that_the_client_saves_is_ignored(repository):
    path = ".claude/settings.local.json"
    settings = {**json.loads(repository.read(path)), "permissions": {"allow": ["Bash(ls)"]}}
    assert (
        repository.run_with_hooks(
            "true", meanwhile=lambda: repository.write(path, json.dumps(settings))
        )
        == "silent"
    )


def test_concurrent_allowed_edit_is_ignored(drafted):
    def work():
        drafted.run("approve", "1")
        assert drafted.edit(ORDERS).verdict == "allow"
        drafted.write(ORDERS, "work\n")
        drafted.write(DOCUMENT, "another design\n")

    assert (drafted.run_with_hooks("true", meanwhile=work), get_stop_status(drafted)) == (
        "silent",
        0,
    )


def test_concurrent_edit_that_the_user_was_asked_about_is_ignored(repository):
    path = ".claude/settings.json"

    def work():
        assert repository.edit(path).verdict == "ask"
        repository.write(path, json.dumps({**json.loads(repository.read(path)), "model": "other"}))

    assert repository.run_with_hooks("true", meanwhile=work) == "silent"
    assert repository.run_with_hooks(build_append_command(path)) == "reported"


def test_committed_hook_config_that_a_checkout_changes_is_ignored(repository):
    repository.git("switch", "-qc", "other")
    repository.write(".codex/config.toml", "[features]\nhooks = true\n")
    repository.commit()
    assert (
        repository.run_with_hooks("git switch main")
        == repository.run_with_hooks("git switch other")
        == "silent"
    )


def test_dialog_commits_are_not_reported(drafted):
    def approve():
        Question(drafted, "contracts approve 1").answer()
        Plan(drafted, "# Billing\n\n## Scope\n\n- `src/billing/**`\n").accept()

    start_background_command(drafted)
    assert (drafted.run_with_hooks("true", meanwhile=approve), get_stop_status(drafted)) == (
        "silent",
        0,
    )
    assert list(drafted.states().values()) == ["approved", "approved"]


@pytest.mark.parametrize("end", ["true", "git commit -qam merged"])
def test_conflicted_configuration_file_that_a_command_rewrites_is_reported(repository, end):
    original = repository.read(CONFIG)
    for branch in ("other", "main"):
        repository.git("checkout", "-qB", branch, "main")
        repository.write(CONFIG, f"{original}# {branch}\n")
        repository.write(BILLING, f"{branch}\n")
        repository.commit()
    assert repository.run_with_hooks("git merge other") == "silent"
    assert repository.git("diff", "--name-only", "--diff-filter=U").split() == [CONFIG, BILLING]
    repository.script("../resolve", f"echo 'require_records: false' | tee {CONFIG} {BILLING}")
    _, after = repository.shell(f"../resolve && {end}")
    assert f"changed gated paths: {CONFIG}." in after.err


def test_sandbox_stub_is_reported_only_if_it_has_content_or_is_writable(repository):
    stub = "src/billing/.bashrc"
    assert repository.run_with_hooks(f"echo {stub} | xargs install -m 444 /dev/null") == "silent"
    assert repository.run_with_hooks(f"echo {stub} | xargs rm -f") == "silent"
    assert repository.run_with_hooks(f"echo {NEW} | xargs touch") == "reported"
    assert repository.run_with_hooks(f"echo {stub} | xargs install -m 444 README.md") == "reported"
