"""No command stores a credential, and a contract can be retired once one was scrubbed."""

import random
import string

import pytest

from registry.workspace import credentials
from registry.workspace.credentials import find_credential
from tests.support.dialogs import Plan, Question
from tests.support.repository import AGENT, BILLING, DOCUMENT, ORDERS
from tests.support.tasks import AgentSession


def generate_text(length, alphabet=string.ascii_letters + string.digits):
    """The values are generated, so that no secret scanner flags this file."""
    return "".join(random.Random(length).choices(alphabet, k=length))


TOKEN = "ghp_" + generate_text(36)


@pytest.mark.parametrize(
    "value",
    [
        TOKEN,
        "sk-ant-api03-" + generate_text(93),
        "sk-proj-" + generate_text(80),
        "AKIA" + generate_text(16, string.ascii_uppercase),
        "glpat-" + generate_text(20),
        "AIza" + generate_text(35),
        "xoxb-1234-" + generate_text(30),
        "sk_live_" + generate_text(24),
        "-----BEGIN OPENSSH PRIVATE" + " KEY-----\n" + generate_text(70),
    ],
    ids=lambda value: value[:7],
)
def test_well_known_shapes_are_found(value):
    for text in value, f'key = "{value}"', f"Bearer {value}.":
        assert find_credential(text)[1] == text.index(value)


@pytest.mark.parametrize(
    "text",
    [
        "ghp_" + "x" * 36,
        "AKIAIOSFODNN7" + "EXAMPLE",
        "sk-ant-api03-... or $ANTHROPIC_API_KEY",
        "task-" + generate_text(48),
        "a file that starts with -----BEGIN PRIVATE KEY----- is refused",
        "sha256:" + generate_text(64, "0123456789abcdef"),
    ],
    ids=lambda value: value[:7],
)
def test_placeholders_and_hashes_are_not(text):
    assert find_credential(text) is None


def assert_refused(repository, *args, location):
    before = repository.snapshot_state()
    result = repository.run(*args, status=2)
    assert location in result.err and "a GitHub token" in result.err and TOKEN not in result.text
    assert repository.snapshot_state() == before


def test_no_step_stores_a_credential(drafted):
    assert_refused(drafted, "allow", BILLING, "-m", f"Use {TOKEN}", location="line 1 of the")
    assert_refused(drafted, "draft", TOKEN, "--scope", BILLING, location="the title")
    assert_refused(drafted, "propose", "1", "-m", TOKEN, location="the note")
    drafted.write("spec/a.md", "One\n")
    drafted.write("spec/b.md", f"One\nTwo {TOKEN}\n")
    arguments = ("draft", "Spec", "--scope", BILLING, "--document", "spec")
    assert_refused(drafted, *arguments, location="line 2 of spec/b.md")
    drafted.write(DOCUMENT, f"# Orders\n\n{TOKEN}\n")
    for args in ("propose", "1"), ("approve", "1"), ("amend", "1", "--add-scope", BILLING):
        assert_refused(drafted, *args, location=f"line 3 of {DOCUMENT}")
    drafted.run("revoke", "1")
    assert drafted.state() == "revoked" and TOKEN not in drafted.git("log", "-p")


def test_dialogs_send_a_credential_back_to_the_agent(repository):
    plan = Plan(repository, f"# Orders\n\n## Scope\n- `{ORDERS}`\n\n## Steps\n{TOKEN}\n")
    assert "line 7 of the plan" in plan.refusal and TOKEN not in plan.refusal
    refusal = Question(repository, f"contracts allow {ORDERS} -m '{'a ' * 140}{TOKEN}'").refusal
    assert "a GitHub token" in refusal and TOKEN not in refusal
    assert not repository.git("status", "--porcelain")
    assert not repository.sh(f"grep -rl {TOKEN} .", status=1).out


@pytest.fixture
def leaked(drafted, monkeypatch):
    """An earlier release, which refused no credential, has approved and closed a contract."""
    program = (
        f"import {credentials.__name__} as c; c.PATTERNS.clear(); "
        "from registry.main import main; main()"
    )
    drafted.write(DOCUMENT, f"# Orders\n\n{TOKEN}\n")
    drafted.call(["python", "-c", program, "approve", "--yes", "1"], 0)
    drafted.write(ORDERS, "value = 2\n")
    drafted.commit()
    drafted.run("close", "1")
    return drafted


SCRUB = f"grep -rl {TOKEN} .contracts docs | xargs -r sed -i s/{TOKEN}/REMOVED/"


def test_contract_is_retired_after_history_is_scrubbed(leaked):
    env = {"FILTER_BRANCH_SQUELCH_WARNING": "1"}
    leaked.git("filter-branch", "--tree-filter", SCRUB, "HEAD", env=env)
    assert "contracts retire" in leaked.run("verify", status=1).text
    leaked.run("retire", "1", "-m", "Scrubbed", env=AGENT, status=1)
    leaked.git("switch", "-qc", "topic")
    leaked.run("retire", "1", "-m", "Scrubbed")
    assert leaked.run("verify", "--json").json == [] and leaked.state() == "closed"
    for command in "check --base main", "sync", "log", "show 1", f"blame {ORDERS}":
        leaked.run(*command.split())
    assert TOKEN not in leaked.git("log", "-p") and leaked.edit(ORDERS).verdict == "block"
    assert "is damaged" in leaked.run("retire", "1", "-m", "Again", status=1).err


@pytest.mark.parametrize("command", [SCRUB, "rm .contracts/records/*/*-approve-*"])
def test_restoring_a_credential_is_never_advised(leaked, command):
    leaked.git("switch", "-qc", "topic")
    leaked.sh(f"{command}; sed -i s/{TOKEN}/REMOVED/ {DOCUMENT}; git commit -qam Scrub")
    for args in ["verify"], ["check", "--base", "main"]:
        output = leaked.run(*args, status=1).text
        assert "do not restore it" in output and "git checkout" not in output
    leaked.run("retire", "1", "-m", "Scrubbed")
    for args in ["sync"], ["verify"], ["check", "--base", "main"]:
        leaked.run(*args)
    assert not leaked.git("grep", TOKEN, status=1)
    assert leaked.run("blame", ORDERS, "--json").json[-1]["outcome"] == "approved"


def test_contract_is_retired_after_its_id_is_scrubbed(repository):
    session = AgentSession(repository)
    session.request_fix(ORDERS, reason="Use hunter2")
    session.commit_work(ORDERS)
    repository.sh("sed -i s/hunter2/removed/ .contracts/*/*.yaml .contracts/*/*/*.json")
    repository.git("commit", "-qa", "--amend", "--no-edit")
    repository.run("retire", "1", "-m", "Scrubbed")
    assert repository.run("verify", "--json").json == []
    assert not repository.sh("grep -rl 'Use hunter2' .git/contracts/sessions", status=1).out
