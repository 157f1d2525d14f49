"""The report after a command."""

from tests.support.repository import BILLING
from tests.support.shell import HUSKY, LOCAL, build_append_command, get_stop_status


def test_agent_and_user_are_notified_once_and_nothing_is_reverted(repository):
    _, after = repository.shell(build_append_command(BILLING))
    assert BILLING in after.json["systemMessage"]
    assert after.json["hookSpecificOutput"]["additionalContext"] == after.json["systemMessage"]
    assert (
        repository.run_with_hooks("true")
        == repository.run_with_hooks("git commit -qam x")
        == "silent"
    )
    assert repository.read(BILLING).endswith("x")
    assert [
        get_stop_status(repository, stop_hook_active=True),
        get_stop_status(repository),
        get_stop_status(repository),
    ] == [
        0,
        2,
        0,
    ]


def test_report_of_many_paths_is_bounded(repository):
    _, after = repository.shell("python3 -c \"[open(f'src/{n}.py', 'w') for n in range(2000)]\"")
    assert "1980 more" in after.err and len(after.err) < 3000


def test_git_hook_changes_are_reported_only_if_the_commit_check_stops(repository):
    assert (
        repository.run_with_hooks(HUSKY)
        == repository.run_with_hooks("git config --unset core.hooksPath")
        == "silent"
    )
    repository.run("install", "git")
    assert repository.run_with_hooks(build_append_command(".git/hooks/pre-push")) == "silent"
    for _ in range(2):
        output = repository.shell(HUSKY)[1].json["systemMessage"]
        assert "`contracts install`" in output and "undo" not in output
        assert (
            repository.run_with_hooks("git remote add o .; git remote rm o"),
            get_stop_status(repository),
        ) == (
            "silent",
            0,
        )
        assert repository.run_with_hooks("git config --unset core.hooksPath") == "silent"


def test_git_clean_gets_a_notice_with_the_fix(repository):
    settings = repository.read(LOCAL)
    output = repository.shell("git clean -fdx")[1].json["systemMessage"]
    assert LOCAL in output and "`contracts install`" in output and "undo" not in output
    assert (get_stop_status(repository), repository.run_with_hooks("contracts install")) == (
        0,
        "silent",
    )
    assert repository.read(LOCAL) == settings
