"""New commits are found by refs and ancestry, whichever tool made them."""

import os

import pytest

from tests.exhaustive import sample_cases
from tests.support.repository import ANA, BILLING, MANIFEST, ORDERS
from tests.support.shell import NEW, build_append_command


def test_pruning_the_reflog_does_not_replay_old_commits(repository):
    repository.git("rm", "-q", BILLING)
    for date in ("2001", "2002"):
        repository.git(
            "commit", "--allow-empty", "-qm", "x", env={"GIT_COMMITTER_DATE": f"{date}-01-01T00:00"}
        )
    assert repository.run_with_hooks("git reflog delete HEAD@{0}") == "silent"


def test_commits_are_found_where_no_reflog_is_kept(repository):
    repository.git("config", "core.logAllRefUpdates", "false")
    repository.sh("rm -rf .git/logs")
    assert (
        repository.run_with_hooks(f"{build_append_command(BILLING)}; git commit -qam x")
        == "reported"
    )


# A directory with git 2.56 or later and jj. `.ci/run` installs them.
TOOLS_DIRECTORY = os.environ.get("CONTRACTS_VCS_TOOLS", "")
APPEND = build_append_command(BILLING)
LOOSEN = f"echo {MANIFEST} | xargs perl -pi -e s/block/off/"
LINES = "".join(f"{number}\n" for number in range(20))


@pytest.fixture
def new_tools(repository, monkeypatch):
    if not TOOLS_DIRECTORY:
        pytest.skip("CONTRACTS_VCS_TOOLS is not set")
    monkeypatch.setenv("PATH", TOOLS_DIRECTORY, prepend=os.pathsep)
    monkeypatch.setenv("JJ_USER", "ana")
    monkeypatch.setenv("JJ_EMAIL", ANA)


@pytest.fixture
def stacked(repository):
    """`feature` is checked out, with two unapproved commits. `main` has one other commit."""
    repository.write(BILLING, LINES)
    repository.commit()
    repository.git("branch", "feature")
    repository.replace(BILLING, "10\n", "main\n")
    repository.commit()
    repository.git("switch", "-q", "feature")
    repository.replace(BILLING, "3\n4\n", "first\n")
    repository.write(NEW, "first\n")
    repository.commit()
    repository.replace(BILLING, "first\n", "second\n")
    repository.commit()
    return repository


def run_successfully(repository, command):
    outcome = repository.run_with_hooks(command)
    assert repository.last.status == 0, repository.last.text
    return outcome


SQUASH = "GIT_SEQUENCE_EDITOR='perl -pi -e \"s/^pick/fixup/ if $. == 2\"' git rebase -qi main"


@pytest.mark.parametrize(
    ("command", "expected"),
    sample_cases(
        [
            ("git switch -q main", "silent"),
            (f"{APPEND} && git commit -qa --amend --no-edit", "reported"),
            ("git rebase -q main", "silent"),
            (f"git rebase -q main && {APPEND} && git commit -qa --amend --no-edit", "reported"),
            ("git switch -qc copy && git rebase -q main", "silent"),
            ("git switch -q main && git cherry-pick feature~", "reported"),
            ("git switch -q --detach && git rebase -q main", "silent"),
            (SQUASH, "silent"),
            ("git merge -q --no-edit main", "silent"),
            (f"git merge -q --no-edit main && {APPEND} && git commit -qa --amend -m x", "reported"),
            (
                "git switch -q main && git merge --squash feature && git commit -qm x && git branch -D feature",
                "silent",
            ),
            ("git checkout -q --orphan new && git commit -qm x", "silent"),
            (
                f"echo {BILLING} | xargs perl -ni -e 'print unless /second/' && git commit -qa --amend -m Work",
                "reported",
            ),
            (f"{APPEND} && git commit -qam x && git reset -q --hard HEAD~", "silent"),
            (f"{APPEND} && git commit -qam x && git rebase -q main", "reported"),
            (f"{APPEND} && git commit -qam x && git gc -q", "reported"),
            (f"{APPEND} && GIT_COMMITTER_DATE=2001-01-01T00:00 git commit -qam x", "reported"),
            (f"{APPEND} && git commit -qam x && git worktree add -q ../linked", "reported"),
        ],
        step=5,
    ),
)
def test_rewriting_history_without_a_reflog(stacked, command, expected):
    stacked.git("config", "core.logAllRefUpdates", "false")
    stacked.sh("rm -rf .git/logs")
    assert run_successfully(stacked, command) == expected


EDIT_FIRST = "GIT_SEQUENCE_EDITOR='perl -pi -e \"s/^pick/edit/ if $. == 1\"' git rebase -i main"
AMEND = f"{APPEND} && git commit -qa --amend --no-edit"


@pytest.mark.parametrize(
    ("setup", "command", "expected"),
    sample_cases(
        [
            (APPEND, AMEND, "reported"),
            (APPEND, "git commit -qa --amend --no-edit", "silent"),
            ("git switch main && git merge --squash feature", "git commit -qm x", "silent"),
            ("git switch main && git merge --squash feature", APPEND, "reported"),
            ("git switch main && git merge --squash feature", "git reset -q --hard", "silent"),
            (EDIT_FIRST, "git rebase --continue", "silent"),
            (EDIT_FIRST, f"{AMEND} && git rebase --continue", "reported"),
        ],
        step=3,
    ),
)
def test_continuing_from_an_unfinished_state(stacked, setup, command, expected):
    stacked.sh(setup)
    assert run_successfully(stacked, command) == expected


def test_returning_to_an_unreachable_commit_is_silent(stacked):
    tip = stacked.git("rev-parse", "HEAD")
    assert run_successfully(stacked, "git reset -q --hard HEAD~2") == "silent"
    assert run_successfully(stacked, f"git reset -q --hard {tip}") == "silent"


@pytest.mark.parametrize("command", ["git rebase -q main", "git merge -q --no-edit main"])
def test_merge_across_a_rename_is_silent(stacked, command):
    stacked.git("switch", "-q", "main")
    stacked.git("mv", BILLING, "src/billing/renamed.py")
    stacked.commit()
    stacked.git("switch", "-q", "feature")
    assert run_successfully(stacked, command) == "silent"


def test_fetched_commit_is_silent_and_a_pushed_one_is_reported(repository):
    repository.git("config", "receive.denyCurrentBranch", "updateInstead")
    clone = repository.clone("clone", ANA)
    repository.write(BILLING, "upstream\n")
    repository.commit()
    assert run_successfully(clone, "git pull -q") == "silent"
    assert run_successfully(clone, f"{APPEND} && git commit -qam x && git push -q") == "reported"


def test_concurrent_commit_in_another_worktree_is_silent(repository):
    repository.git("worktree", "add", "-q", "../linked")
    command = f"(cd ../linked && {APPEND} && git commit -qam x) && git merge -q linked"
    repository.script("../other-agent", command)
    assert run_successfully(repository, "../other-agent") == "silent"


@pytest.mark.parametrize(
    ("command", "expected"),
    sample_cases(
        [
            ("git cherry-pick main..fix", "silent"),
            ("git cherry-pick fix", "reported"),
            ("git cherry-pick -n main..fix && git commit -qm x", "silent"),
            (f"git cherry-pick main..fix && {build_append_command(ORDERS)}", "reported"),
            ("git switch -q fix && git rebase -q main", "silent"),
            ("git merge -q --no-edit fix", "silent"),
            (f"git merge -q --no-commit fix && {LOOSEN} && git commit -qam x", "reported"),
        ],
        step=3,
    ),
)
def test_fix_is_allowed_only_with_its_approval(repository, command, expected):
    """Both branches add an entry to the manifest, which takes the merge driver."""
    repository.git("switch", "-qc", "fix")
    repository.run("allow", ORDERS, "-m", "Fix rounding")
    repository.write(ORDERS, "fixed\n")
    repository.commit()
    repository.git("switch", "-q", "main")
    repository.run("draft", "Other", "--scope", "src/other/**")
    assert run_successfully(repository, command) == expected


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        (f"{APPEND} && git add -u && git history fixup HEAD~", "reported"),
        ("echo x >> README.md && git add -u && git history fixup HEAD~", "silent"),
    ],
)
def test_git_history_fixup(stacked, new_tools, command, expected):
    assert run_successfully(stacked, command) == expected


@pytest.mark.parametrize(
    ("setup", "command", "expected"),
    sample_cases(
        [
            ("true", f"{APPEND} && jj commit -m x", "reported"),
            ("true", "jj edit feature", "silent"),
            ("true", f"{APPEND} && jj squash -u", "reported"),
            ("true", f"jj edit feature && {APPEND}", "reported"),
            ("jj edit feature-", "jj edit feature", "silent"),
            ("jj edit feature-", "jj new main", "silent"),
            ("jj edit feature", "jj rebase -d main", "silent"),
            ("true", "jj rebase -d main", "silent"),
            ("true", "jj new feature main", "silent"),
            ("true", "jj rebase -r feature -d main && jj new feature", "silent"),
            (APPEND, "jj commit -m x", "silent"),
            (APPEND, "jj squash -u", "silent"),
            ("true", "jj describe feature- -m x", "silent"),
        ],
        step=5,
    ),
)
def test_jj(stacked, new_tools, setup, command, expected):
    stacked.sh(f"jj git init --colocate && {setup}")
    assert run_successfully(stacked, command) == expected
