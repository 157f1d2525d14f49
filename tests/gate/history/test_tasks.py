"""A small fix covers one commit, and an accepted plan the commits of its own author."""

import random

import pytest

from tests.exhaustive import sample_cases
from tests.support.dialogs import count_commits, list_status_codes
from tests.support.forge import Forge
from tests.support.repository import BEN, BILLING, CY, MANIFEST, ORDERS
from tests.support.tasks import AgentSession, get_credit, list_refused
from tests.support.workflow import add_worktree

TAX = "src/billing/tax.py"
ADVANCE_MAIN = "git switch -q main && git commit -q --allow-empty -m Other"
REWRITES = {
    "amend": "git commit -q --amend -m Reworded",
    "rebase": f"{ADVANCE_MAIN} && git rebase -q main topic",
    "cherry-pick": f"{ADVANCE_MAIN} && git switch -qc copy && git cherry-pick topic",
    "squash": "git switch -qc copy main && git merge -q --squash topic && git commit -qm Squash",
    "merge": f"{ADVANCE_MAIN} && git switch -qc copy && git merge -q --no-edit topic",
}


@pytest.fixture
def session(repository):
    repository.git("switch", "-qc", "topic")
    return AgentSession(repository)


def commit_as_person(repository, path):
    repository.write(path, repository.read(path) + "more = 1\n")
    repository.commit()


def test_fix_rides_in_its_commit_and_ends_with_it(repository, session):
    manifest, before = repository.read(MANIFEST), count_commits(repository)
    fix = session.request_fix(ORDERS)
    commit = session.commit_work(ORDERS)
    assert count_commits(repository) == before + 1 and repository.read(MANIFEST) == manifest
    assert not session.may_edit(ORDERS) and repository.state() == "closed"
    assert get_credit(repository, ORDERS) == ("approved", [fix]) and not list_refused(repository)
    assert commit[:10] in repository.run("show", fix).out
    repository.run("verify")
    repository.run("close", fix)
    assert count_commits(repository) == before + 1 and not list_status_codes(repository)
    commit_as_person(repository, ORDERS)
    assert get_credit(repository, ORDERS) == ("unapproved", [])
    output = repository.run("check", "--base", "main", status=1).out
    assert f"comes after {commit[:10]}, which ended the small fix" in output


@pytest.mark.parametrize("name", sample_cases(list(REWRITES), 2))
def test_fix_follows_its_commit(repository, session, name):
    fix = session.request_fix(ORDERS)
    session.commit_work(ORDERS)
    assert session.run_command(REWRITES[name]) == ""
    assert get_credit(repository, ORDERS) == ("approved", [fix]) and not list_refused(repository)
    assert not session.may_edit(ORDERS)


def test_undoing_the_commit_reopens_the_fix(repository, session):
    session.request_fix(ORDERS)
    session.commit_work(ORDERS)
    assert session.run_command("git reset -q --soft HEAD~") == ""
    session.commit_work(ORDERS)
    assert not list_refused(repository) and not session.may_edit(ORDERS)


def test_commit_outside_the_scope_does_not_end_a_fix(repository, session):
    fix = session.request_fix("src/orders")
    session.commit_work("README.md", "src/orders/api.test.py")
    session.commit_work(ORDERS)
    assert get_credit(repository, ORDERS) == ("approved", [fix]) and not list_refused(repository)


def test_terminal_fix_opens_to_any_session_for_one_commit(repository, session):
    repository.run("allow", ORDERS, "-m", "Fix")
    assert not list_status_codes(repository) and AgentSession(repository, "other").may_edit(ORDERS)
    session.commit_work(ORDERS)
    assert not session.may_edit(ORDERS) and not list_refused(repository)


def test_no_commit_stages_a_terminal_fix(repository, session):
    before = count_commits(repository)
    repository.run("allow", ORDERS, "-m", "Fix", "--no-commit")
    assert list_status_codes(repository) == ["A ", "A "] and count_commits(repository) == before
    session.commit_work(ORDERS)
    assert repository.state() == "closed" and not list_refused(repository)


def test_allow_with_an_expiry_covers_every_commit(repository, session):
    repository.run("allow", ORDERS, "-m", "Fix", "--expires", "1d")
    session.commit_work(ORDERS)
    AgentSession(repository, "other").commit_work(ORDERS)
    assert repository.state() == "approved" and not list_refused(repository)


def test_unused_fix_expires(repository, session):
    fix = session.request_fix(ORDERS)
    week = 7 * 24 * 3600
    assert repository.run_later(week + 5, "list", "--json").json[0]["state"] == "expired"
    assert "not renewed" in repository.run_later(week + 5, "approve", "--yes", fix, status=1).err


@pytest.mark.parametrize("command", ["git commit -qm Work src", "git reset -q; git commit -qam W"])
def test_commit_that_leaves_the_approval_behind_is_covered_once_it_follows(
    repository, session, command
):
    repository.run("install", "git")
    fix = session.request_fix(ORDERS)
    session.write_file(ORDERS)
    repository.sh("git reset -q && git add src")
    assert "but not its approval" in repository.run("check", "--staged").err
    notice = session.run_command(command)
    assert "but not its approval" in notice and "changed gated paths" not in notice
    assert "approval is not committed" in repository.run("check", "--base", "main", status=1).out
    assert not session.may_edit(ORDERS)
    assert session.run_command("git add .contracts && git commit -qm Approval") == ""
    assert get_credit(repository, ORDERS) == ("approved", [fix]) and not list_refused(repository)
    assert not session.may_edit(ORDERS)


def test_partial_commit_is_explained_and_can_be_amended(repository, session):
    repository.run("install", "git")
    fix = session.request_fix(BILLING, TAX)
    session.write_file(BILLING)
    session.write_file(TAX)
    notice = session.run_command(f"git add {BILLING} && git commit -qm Part")
    assert f"Not committed: {TAX}" in notice and "changed gated paths" not in notice
    assert session.send_event("Stop").status == 0
    assert (
        repository.sh("git commit -qam Rest --date=2099-01-01T00:00:00Z", status=1).text.count(
            "Blocked"
        )
        == 1
    )
    assert session.run_command("git commit -qa --amend --no-edit") == ""
    assert get_credit(repository, TAX) == ("approved", [fix]) and not list_refused(repository)


def test_plan_covers_only_the_commits_of_who_accepted_it(repository, session):
    plan = session.request_plan("Orders", "src/orders/**")
    session.commit_work(ORDERS)
    session.commit_work(ORDERS)
    assert get_credit(repository, ORDERS) == ("approved", [plan]) and not list_refused(repository)
    repository.set_git_user(BEN)
    commit_as_person(repository, ORDERS)
    assert get_credit(repository, ORDERS) == ("unapproved", [])
    output = repository.run("check", "--base", "main", status=1).out
    assert f"is by {BEN}, who did not accept the plan" in output


def test_plan_covers_the_author_of_its_squash(repository):
    forge, session = Forge(repository), AgentSession(repository)
    repository.git("switch", "-qc", "topic")
    plan = session.request_plan("Orders", "src/orders/**")
    session.commit_work(ORDERS)
    forge.squash_branch()
    repository.git("switch", "-qc", "next")
    repository.set_git_user(CY)
    commit_as_person(repository, ORDERS)
    assert get_credit(repository, ORDERS) == ("approved", [plan]) and not list_refused(repository)


def test_newer_task_gets_the_credit(repository, session):
    session.request_plan("Orders", "src/orders/**")
    session.commit_work(ORDERS)
    other = AgentSession(repository, "other")
    fix = other.request_fix(ORDERS)
    other.commit_work(ORDERS)
    assert get_credit(repository, ORDERS) == ("approved", [fix])


def test_two_sessions_fix_one_file_in_turn(repository, session):
    other = AgentSession(repository, "other")
    first = session.request_fix(ORDERS, reason="First")
    session.commit_work(ORDERS)
    second = other.request_fix(ORDERS, reason="Second")
    assert not session.may_edit(ORDERS)
    other.commit_work(ORDERS)
    shown = [repository.run("show", name, "--json").json["work"] for name in (first, second)]
    assert [len(work) for work in shown] == [1, 1] and shown[0] != shown[1]


def test_fix_in_a_linked_worktree_rides_in_its_commit(repository):
    linked = add_worktree(repository)
    session = AgentSession(linked)
    fix = session.request_fix(ORDERS)
    session.commit_work(ORDERS)
    assert not list_status_codes(repository) and not session.may_edit(ORDERS)
    assert get_credit(linked, ORDERS) == ("approved", [fix]) and not list_refused(linked)


@pytest.mark.parametrize("seed", sample_cases(range(8), step=8))
def test_each_task_gets_exactly_its_own_commits(repository, seed):
    """Random tasks on the same two directories, merged by a random method."""
    rng, expected = random.Random(seed), {}
    for index in range(5):
        repository.git("switch", "-qC", "topic", "main")
        session, directory = AgentSession(repository, f"s{index}"), rng.choice(["src/a", "src/b"])
        paths = [f"{directory}/task{index}_{number}.py" for number in range(3)]
        assert not session.may_edit(paths[0])
        if is_plan := rng.random() < 0.4:
            name = session.request_plan(f"Plan {index}", f"{directory}/**")
            session.commit_work(paths[0])
        else:
            name = session.request_fix(f"'{directory}/**'", reason=f"Fix {index}")
            session.write_file(paths[0])
        session.commit_work(paths[1])
        assert session.may_edit(paths[2]) == is_plan
        repository.sh(REWRITES[rng.choice(["amend", "rebase"])])
        assert not list_refused(repository)
        expected |= dict.fromkeys(paths[:2], ("approved", [name]))
        merges = ["git merge -q --no-ff --no-edit topic", "git merge -q topic"]
        merges.append("git merge -q --squash topic && git commit -qm Squash")
        repository.sh(f"git switch -q main && {rng.choice(merges)}")
    assert {path: get_credit(repository, path) for path in expected} == expected


def test_squash_of_a_plan_and_a_later_fix_is_under_both(repository, session):
    session.request_plan("Abandoned", "src/orders/**")
    plan = session.request_plan("Orders", "src/orders/**")
    session.commit_work(ORDERS)
    other = AgentSession(repository, "other")
    fix = other.request_fix(ORDERS)
    other.commit_work(ORDERS)
    repository.sh(REWRITES["squash"])
    assert sorted(get_credit(repository, ORDERS)[1]) == [plan, fix]


def test_teammate_neither_uses_nor_ends_a_sessions_fix(repository, session):
    fix = session.request_fix(ORDERS)
    session.commit_work("README.md")
    repository.write(ORDERS, "value = 2\n")
    repository.git("commit", "-qam", "Other work", f"--author=Ben <{BEN}>")
    assert get_credit(repository, ORDERS) == ("unapproved", [])
    session.commit_work(ORDERS)
    assert get_credit(repository, ORDERS) == ("approved", [fix])


def test_agents_revert_of_a_fix_is_a_withdrawal(repository, session):
    session.request_fix(ORDERS)
    session.commit_work(ORDERS)
    assert session.run_command("git revert --no-edit HEAD") == ""
    assert get_credit(repository, ORDERS)[0] == "withdrawn" and not session.send_event("Stop").text


def test_same_reason_in_two_clones_makes_two_fixes(repository):
    clones = [repository.clone(name, email) for name, email in (("b", BEN), ("c", CY))]
    for clone, path in zip(clones, (ORDERS, BILLING), strict=True):
        AgentSession(clone).request_fix(path, reason="Fix lint errors")
        AgentSession(clone).commit_work(path)
    clones[0].git("pull", "-q", "--rebase", str(clones[1].root), "main")
    assert list(clones[0].states().values()) == ["closed", "closed"]


@pytest.mark.parametrize("kind", ["fix", "plan"])
def test_approval_follows_its_work_to_a_linked_worktree(repository, kind):
    main = AgentSession(repository)
    name = main.request_fix(ORDERS) if kind == "fix" else main.request_plan("Orders", ORDERS)
    linked = add_worktree(repository)
    subagent = AgentSession(repository, agent_id="a1", cwd=str(linked.root))
    assert subagent.may_edit(linked.root / ORDERS)
    linked.write(ORDERS, "value = 2\n")
    commit = f"cd '{linked.root}' && git commit -qa"
    notice = subagent.run_command(f"{commit} -m Work")
    assert "but not its approval" in notice and "changed gated paths" not in notice
    assert subagent.run_command(f"{commit} --amend --no-edit") == ""
    assert get_credit(linked, ORDERS) == ("approved", [name]) and not list_refused(linked)
    assert main.may_edit(ORDERS) == (kind == "plan")
    assert ("went with its work" in main.send_event("Stop").text) == (kind == "plan")
    assert main.run_command("git merge -q --no-ff --no-edit agent") == ""
    assert get_credit(repository, ORDERS) == ("approved", [name])
    assert not list_status_codes(repository)
