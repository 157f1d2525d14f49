"""Content that git produced from existing changes is not new work."""

import json
import os
import shutil

import pytest

from tests.exhaustive import sample_cases
from tests.support.repository import BILLING, CONFIG, MANIFEST, ORDERS
from tests.support.shell import NEW, build_append_command, stop_in_a_conflict


@pytest.mark.parametrize(
    "operation", sample_cases(["merge", "rebase", "cherry-pick", "revert"], step=2)
)
@pytest.mark.parametrize("end", ["--abort", "--continue"])
def test_aborting_or_continuing_the_users_operation_is_silent(repository, operation, end):
    stop_in_a_conflict(repository, operation)
    command = f"git {operation} {end}"
    if end == "--continue":
        command = f"{build_append_command(BILLING)}; git add -u; GIT_EDITOR=true {command}"
    assert repository.run_with_hooks(command) == "silent"
    assert repository.last.status == 0


def test_stash_pop_does_not_depend_on_show_stash(repository, tmp_path, monkeypatch):
    """Before 2.35 git takes --show-stash, but prints nothing for it in this format."""
    without = 'for arg; do shift; [ "$arg" = --show-stash ] || set -- "$@" "$arg"; done'
    repository.script("../bin/git", f'{without}; exec {shutil.which("git")} "$@"')
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}:{os.environ['PATH']}")
    repository.write(BILLING, "the person's\n")
    repository.git("stash", "-q")
    assert repository.run_with_hooks("git stash pop") == "silent"


def test_aborting_a_cherry_pick_does_not_excuse_deleting_an_untracked_file(repository):
    stop_in_a_conflict(repository, "cherry-pick")
    repository.write("src/billing/mine.py", "the person's\n")
    assert repository.run_with_hooks("git cherry-pick --abort && git clean -fdq") == "reported"


def create_feature_branch(repository):
    """Both branches change one file, far enough apart to merge. The feature is checked out."""
    repository.write(BILLING, "top\n1\n2\n3\n4\nbottom\n")
    repository.commit()
    repository.git("branch", "feature")
    repository.replace(BILLING, "top", "main")
    repository.commit()
    repository.git("switch", "-q", "feature")
    repository.replace(BILLING, "bottom", "feature")
    repository.write(NEW, "done earlier\n")
    repository.commit()


@pytest.mark.parametrize(
    "command",
    sample_cases(
        [
            "git merge -q --no-commit main && WORK && git commit -qm merged",
            "git rebase -q main && git reset -q --soft main && WORK && git commit -qam squashed",
            "git rebase -q main && git reset -q main && WORK",
            "git reset -q --soft HEAD~ && git stash -q && git switch -q main && git stash pop && WORK",
            "echo >> README.md && git commit -qam readme && git switch -q main"
            " && git merge -q --squash feature && WORK && git commit -qm squashed",
            "git rebase -q main && WORK && git commit -qam more --allow-empty && git reset -q HEAD~",
        ],
        step=5,
    ),
)
@pytest.mark.parametrize(
    ("work", "outcome"), [("true", "silent"), (build_append_command(BILLING), "reported")]
)
def test_rewritten_history_is_not_new_work(repository, command, work, outcome):
    create_feature_branch(repository)
    assert repository.run_with_hooks(command.replace("WORK", f"{work} && git add -u")) == outcome
    assert repository.last.status == 0


@pytest.mark.parametrize("operation", sample_cases(["--squash", "--no-commit --no-ff"], step=2))
@pytest.mark.parametrize("end", ["true", "git commit -qm merged"])
def test_work_on_a_new_branch_is_not_excused_by_merging_it(repository, operation, end):
    work = f"git switch -qc fix && {build_append_command(BILLING)} && git commit -qam fix"
    assert (
        repository.run_with_hooks(
            f"{work} && git switch -q main && git merge {operation} fix && {end}"
        )
        == "reported"
    )
    assert repository.last.status == 0


@pytest.mark.parametrize(
    "command",
    sample_cases(
        [
            "git pull -q --no-rebase --no-edit . other",
            "git rebase -q other",
            "git merge --squash other",
            "git merge --no-commit other",
        ],
        step=2,
    ),
)
def test_merged_content_is_not_reported(repository, command):
    repository.git("checkout", "-qb", "other")
    repository.run("draft", "X", "--scope", "src/x")
    repository.write(BILLING, "theirs\n")
    repository.commit()
    repository.git("checkout", "-q", "main")
    repository.write("README.md", "ours\n")
    repository.commit()
    assert repository.run_with_hooks(command) == "silent"
    assert repository.read(BILLING) == "theirs\n"
    assert repository.run_with_hooks("git commit -qm merged") == "silent"


CONTINUE = "git add -A && GIT_EDITOR=true git rebase --continue"


@pytest.mark.parametrize(
    ("setup", "command", "outcome"),
    sample_cases(
        [
            (build_append_command(BILLING), "git pull -q --rebase --autostash . other", "silent"),
            (
                build_append_command(BILLING),
                "git stash -q && git merge -q --no-edit other && git stash pop -q",
                "silent",
            ),
            (
                build_append_command(BILLING) + "; git stash; git merge --no-edit other",
                "git stash pop",
                "silent",
            ),
            (
                build_append_command(BILLING) + "; git stash",
                "git stash pop; " + build_append_command(BILLING),
                "reported",
            ),
            ("true", "git merge --squash other && git commit -qm x", "silent"),
            (
                "true",
                "git merge --no-commit other; " + build_append_command("src/a") + "; git add -A",
                "reported",
            ),
            ("true", "git merge clash", "silent"),
            ("git merge clash", f"git checkout --theirs {BILLING} && git commit -qam x", "silent"),
            ("git merge clash", "git merge --abort", "silent"),
            ("git merge clash", build_append_command(BILLING), "silent"),
            ("git merge clash", build_append_command(ORDERS), "reported"),
            ("git merge clash", f"echo x > {BILLING} && git commit -qam x", "silent"),
            (
                "git merge clash",
                f"{build_append_command(BILLING)}; {build_append_command(ORDERS)}; git commit -qam x",
                "reported",
            ),
            (
                "git merge clash; git add -A",
                f"{build_append_command(BILLING)} && git commit -qam x",
                "silent",
            ),
            ("git merge clash; git commit -qam x", build_append_command(BILLING), "reported"),
            (
                "true",
                f"git merge clash; {build_append_command(BILLING)}; git commit -qam x",
                "silent",
            ),
            ("true", f"git merge clash; {build_append_command(BILLING)}; git add -A", "silent"),
            (
                "git cherry-pick clash",
                f"{build_append_command(BILLING)}; git commit -qam x",
                "silent",
            ),
            (
                "true",
                f"git cherry-pick clash; {build_append_command(BILLING)}; git commit -qam x",
                "silent",
            ),
            (
                "git revert clash",
                f"{build_append_command(BILLING)}; git commit -qa --no-edit",
                "silent",
            ),
            ("git rebase clash", f"git checkout --theirs {BILLING} && {CONTINUE}", "silent"),
            ("git rebase clash", "git rebase --abort", "silent"),
            ("git rebase clash", f"{build_append_command(BILLING)} && {CONTINUE}", "silent"),
            ("touch src/a; git add -A", "echo src/a | xargs git rm -qf", "reported"),
            (
                "git worktree add .claude/worktrees/w",
                f"cd .claude/worktrees/w && {build_append_command(BILLING)}",
                "reported",
            ),
            (
                build_append_command(BILLING) + "; git stash; git merge --no-edit other",
                build_append_command(BILLING, "y") + "; git commit -qam stash",
                "reported",
            ),
            (
                build_append_command(BILLING),
                f"git pull -q --rebase --autostash . other; {build_append_command(BILLING)}",
                "reported",
            ),
            (
                build_append_command(BILLING),
                f"{build_append_command(BILLING)}; git commit -qam x; git checkout -q other",
                "reported",
            ),
            (build_append_command(BILLING), "git commit -qam x; git checkout -q other", "silent"),
            (
                "true",
                f"git merge --squash other && {build_append_command(BILLING)} && git commit -qam x",
                "reported",
            ),
            ("true", "git pull --squash --no-rebase . other && git commit -qm x", "silent"),
            ("true", "git rebase --apply clash", "silent"),
            ("true", f"git rebase clash; git checkout --theirs {BILLING}; {CONTINUE}", "silent"),
            ("true", f"git rebase clash; {build_append_command(ORDERS)}; {CONTINUE}", "reported"),
            ("mkdir -p .git/hooks", build_append_command(".git/hooks/pre-push"), "silent"),
            ("true", build_append_command(".git/info/attributes"), "reported"),
            ("git clone . ../scratch", "rm -rf ../scratch", "silent"),
        ],
        step=5,
    ),
)
def test_common_git_operations(diverged, setup, command, outcome):
    diverged.sh(setup, None)
    assert diverged.run_with_hooks(command) == outcome


@pytest.mark.parametrize(
    "files",
    sample_cases(
        [{BILLING: b"x" * (20 << 20)}, {f"src/{n}.py": b"%d" % n for n in range(700)}], step=2
    ),
    ids=["big", "many"],
)
def test_stash_and_its_pop_change_nothing_however_much_is_dirty(repository, files):
    for path, content in files.items():
        repository.write(path, content)
    for command in ("git stash -uq && git stash pop -q", "git stash -uq", "git stash pop -q"):
        assert repository.run_with_hooks(command) == "silent", command
    assert (
        repository.run_with_hooks(
            f"git stash -uq; git stash pop -q; {build_append_command(list(files)[-1])}"
        )
        == "reported"
    )


def test_reformatted_configuration_files_are_unchanged(approved):
    def reformat():
        for path in [*approved.records(), approved.root / ".claude/settings.json"]:
            path.write_text(json.dumps(json.loads(path.read_text()), indent="\t", sort_keys=True))
        approved.replace(MANIFEST, "mode: block", "mode:   'block'")

    assert approved.run_with_hooks("true", meanwhile=reformat) == "silent"
    record = approved.records("approve")[0].relative_to(approved.root)
    for path, old in ((record, "ana"), (MANIFEST, "src")):
        output = approved.shell("true", meanwhile=lambda p=path, o=old: approved.replace(p, o, "x"))
        assert f"changed gated paths: {path}." in output[1].err
    assert approved.run_with_hooks(build_append_command(CONFIG, "quorum: [")) == "reported"
