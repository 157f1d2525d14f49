"""A fix or a plan that is approved in the client: its session, its staged files, and widening."""

import pytest

from tests.exhaustive import sample_cases
from tests.support.dialogs import count_commits, list_status_codes, set_config
from tests.support.repository import AGENT, ANA, BEN, BILLING, ORDERS
from tests.support.tasks import AgentSession, get_credit, list_refused

TAX = "src/billing/tax.py"


@pytest.fixture
def session(repository):
    return AgentSession(repository)


@pytest.fixture
def other(repository):
    return AgentSession(repository, "other")


def test_fix_opens_to_its_session_and_subagents(repository, session, other):
    fix = session.request_fix(ORDERS)
    assert session.may_edit(ORDERS) and AgentSession(repository, agent_id="a1").may_edit(ORDERS)
    assert other.list_suggestions(ORDERS) == [f"contracts allow {ORDERS} -m 'WHY'"]
    assert "another session" in other.ask(f"contracts approve {fix}").refusal
    call = {"tool_name": "Bash", "tool_input": {"command": f"echo > {ORDERS}"}}
    assert other.send_event("PreToolUse", **call).verdict == "block"
    assert "only for the agent session that asked" in repository.run("which", ORDERS).out


def test_record_does_not_hold_the_session_id(repository):
    AgentSession(repository, "private-id").request_fix(ORDERS)
    assert "private-id" not in repository.records()[0].read_text()


def test_no_commit_hook_runs(repository, session):
    repository.script(".git/hooks/pre-commit", "exit 1")
    session.request_fix(ORDERS)
    session.request_plan("Billing", "src/billing/**")
    assert session.may_edit(ORDERS) and session.may_edit(BILLING)


def test_question_shows_the_blocked_edit(session):
    block = session.request_edit(ORDERS, old_string="value = 1", new_string="value = 2")
    assert len(block.err.strip().splitlines()) <= 4
    text = session.ask(f"contracts allow {ORDERS} -m Fix").text
    assert "The agent's" in text and "> -value = 1\n> +value = 2" in text
    assert "value = 2" not in session.ask(f"contracts allow {BILLING} -m Fix").text


@pytest.mark.parametrize("kind", ["fix", "plan"])
def test_one_key_widens_the_open_task(repository, session, kind):
    name = session.request_fix(ORDERS) if kind == "fix" else session.request_plan("A", ORDERS)
    session.write_file(ORDERS)
    widen, separate = session.list_suggestions(BILLING)
    assert widen == f"contracts amend {name} --add-scope {BILLING}"
    assert separate.startswith("contracts allow")
    session.ask(widen).answer("Not now")
    assert session.may_edit(ORDERS) and not session.may_edit(BILLING)
    assert "is approved" in session.ask(widen).answer()
    before = count_commits(repository)
    session.commit_work(BILLING)
    assert count_commits(repository) == before + 1 and not list_status_codes(repository)
    assert [get_credit(repository, path) for path in (ORDERS, BILLING)] == [
        ("approved", [name])
    ] * 2
    assert session.may_edit(BILLING) == (kind == "plan")
    repository.run("verify")


def test_widening_a_committed_plan_is_staged(repository, session):
    plan = session.request_plan("Orders", ORDERS)
    session.commit_work(ORDERS)
    before = count_commits(repository)
    session.ask(session.list_suggestions(BILLING)[0]).answer()
    assert count_commits(repository) == before
    session.commit_work(BILLING)
    assert get_credit(repository, BILLING) == ("approved", [plan])


def test_agent_cannot_lock_its_task_by_amending_in_the_shell(repository, session):
    fix = session.request_fix(ORDERS)
    result = repository.run("amend", fix, "--add-scope", BILLING, env=AGENT, status=1)
    assert "Ask the user" in result.err and session.may_edit(ORDERS)


def test_ended_fix_is_never_offered(repository, session):
    fix = session.request_fix(ORDERS)
    session.commit_work(ORDERS)
    for path in ORDERS, BILLING:
        assert session.list_suggestions(path) == [f"contracts allow {path} -m 'WHY'"]
    for question in f"approve {fix}", f"amend {fix} --add-scope {BILLING}":
        assert "is not renewed" in session.ask(f"contracts {question}").refusal


def test_another_session_continues_a_plan_with_one_key(repository, session, other):
    plan = session.request_plan("Order intake", "src/orders/**")
    session.commit_work(ORDERS)
    assert '"Order intake"' in other.request_edit(ORDERS).err
    question = other.list_suggestions(ORDERS)[0]
    assert question == f"contracts approve {plan}" and "is approved" in other.ask(question).answer()
    other.commit_work(ORDERS)
    assert get_credit(repository, ORDERS) == ("approved", [plan]) and session.may_edit(ORDERS)
    assert not AgentSession(repository, "third").may_edit(ORDERS)


@pytest.mark.parametrize("is_committed", [False, True])
def test_terminal_approval_makes_a_plan_a_design(repository, session, other, is_committed):
    plan = session.request_plan("Orders", "src/orders/**")
    if is_committed:
        session.commit_work(ORDERS)
    repository.run("approve", plan)
    (row,) = repository.run("list", "--json").json
    assert other.may_edit(ORDERS) and (row["task"], row["expires"]) == (None, None)
    assert bool(list_status_codes(repository)) != is_committed


def test_revised_plan_with_the_same_title_replaces_the_scope(repository, session):
    plan = session.request_plan("Orders", ORDERS, BILLING)
    session.write_file(ORDERS)
    revised = session.propose_plan("Orders", ORDERS, TAX)
    assert "locks" in revised.text.lower() and BILLING in revised.text
    revised.accept()
    assert repository.states() == {plan: "approved"}
    assert [session.may_edit(path) for path in (ORDERS, BILLING, TAX)] == [True, False, True]


@pytest.mark.parametrize("has_work", [False, True])
def test_other_plan_replaces_only_an_unused_one(repository, session, has_work):
    first = session.request_plan("Orders", ORDERS)
    if has_work:
        session.write_file(ORDERS)
    second = session.request_plan("Billing", BILLING)
    assert repository.states() == {first: "approved" if has_work else "closed", second: "approved"}
    session.commit_work(BILLING)
    repository.run("verify")


def test_every_command_works_with_staged_approvals(repository, session):
    fix, plan = session.request_fix(ORDERS), session.request_plan("Billing", BILLING)
    for command in (
        *("", "list", "map", "log", "verify", "sync", "review --json", "check", "check --staged"),
        *(f"show {fix}", f"diff {plan}", f"test {plan}", f"blame {ORDERS}", "doctor"),
    ):
        repository.run(*command.split())
    before, staged = count_commits(repository), list_status_codes(repository)
    repository.run("draft", "Tax", "--scope", TAX)
    repository.run("approve", "tax")
    assert count_commits(repository) == before + 2 and list_status_codes(repository) == staged
    repository.run("revoke", fix)
    repository.run("close", plan)
    assert count_commits(repository) == before + 2 and set(list_status_codes(repository)) == {"A "}
    assert not session.may_edit(ORDERS) and not session.may_edit(BILLING)
    repository.commit()
    repository.run("verify")


DISCARDS = [
    "git stash -q",
    "git reset -q --hard",
    "git reset -q && git clean -fdq",
    "git rm -rqf .contracts/entries .contracts/records",
    "rm -r .contracts/entries .contracts/records",
]


@pytest.mark.parametrize("command", sample_cases(DISCARDS, 2))
def test_discarding_an_approval_only_locks(repository, session, command):
    session.request_fix(ORDERS)
    assert session.run_command(command) == "" and not session.may_edit(ORDERS)
    assert not session.send_event("Stop").text
    session.request_fix(ORDERS, reason="Again")
    session.commit_work(ORDERS)
    repository.run("verify")


def test_popping_the_stash_brings_back_work_and_approval(repository, session):
    fix = session.request_fix(ORDERS)
    session.write_file(ORDERS)
    assert session.run_command("git stash -q") + session.run_command("git stash pop -q") == ""
    assert session.run_command("git commit -qam Work") == ""
    assert get_credit(repository, ORDERS) == ("approved", [fix])


def test_unused_approval_does_not_prevent_a_merge(repository, session):
    repository.sh("git switch -qc side && echo > a && git add a && git commit -qm Side")
    repository.sh("git switch -qc topic main && git commit -q --allow-empty -m Topic")
    fix = session.request_fix(ORDERS)
    assert "not used yet" in session.send_event("Stop").json["systemMessage"]
    repository.git("merge", "-q", "--no-edit", "side")
    session.write_file(ORDERS)
    assert session.run_command("git commit -qam Work") == ""
    assert get_credit(repository, ORDERS) == ("approved", [fix]) and not list_refused(repository)


def test_agent_can_rebase_with_an_unused_approval(repository, session):
    repository.sh("git switch -qc topic && git switch -q main && git commit -q --allow-empty -m A")
    repository.git("switch", "-q", "topic")
    session.request_fix(ORDERS)
    assert "not used yet" in session.run_command("git rebase -q main")
    assert session.may_edit(ORDERS)


def test_approval_in_use_stays_staged_when_the_agent_stops(repository, session):
    session.request_fix(ORDERS)
    session.write_file(ORDERS)
    assert not session.send_event("Stop").text
    repository.git("commit", "-qam", "By the user")
    assert not list_status_codes(repository) and repository.state() == "closed"


@pytest.mark.parametrize("autocrlf", ["true", "input"])
def test_line_ending_settings_do_not_break_staging(repository, session, autocrlf):
    repository.sh(f"git config core.autocrlf {autocrlf} && git config core.safecrlf true")
    plan = session.request_plan("Orders", ORDERS)
    repository.write(ORDERS, "value = 2\r\n" if autocrlf == "true" else "value = 2\n")
    repository.git("commit", "-qam", "Work")
    assert get_credit(repository, ORDERS) == ("approved", [plan]) and session.may_edit(ORDERS)


def test_approval_that_is_short_of_quorum_is_committed(repository, session):
    set_config(repository, reviewers=[ANA, BEN], quorum=2, approve_in_client=True)
    session.ask(f"contracts allow {ORDERS} -m Fix").answer()
    assert not list_status_codes(repository)
    assert "AskUserQuestion" not in session.request_edit(ORDERS).err
    repository.set_git_user(BEN)
    repository.run("approve", "fix")
    repository.set_git_user(ANA)
    session.commit_work(ORDERS)
    assert repository.state() == "closed"


def test_staged_plan_does_not_close_over_uncommitted_work(repository, session):
    plan = session.request_plan("Orders", ORDERS)
    session.write_file(ORDERS)
    assert "is not committed" in repository.run("close", plan, status=1).err
