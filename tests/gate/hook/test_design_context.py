"""The agent gets the design that it works under, and the invariants of earlier ones."""

import pytest

from tests.support.dialogs import ATTENDED
from tests.support.repository import BILLING, DOCUMENT, MANIFEST, ORDERS
from tests.support.tasks import AgentSession

DESIGN = (
    "# Order intake\n\nBackground.\n\n## Invariants\n\n- Totals are in cents.\n\n"
    "## Tasks\n\n- [ ] Add the route\n- [ ] Add the table\n"
)


@pytest.fixture
def session(repository):
    return AgentSession(repository)


def get_context(session, path=ORDERS):
    result = session.request_edit(path)
    assert result.status == 0 and "systemMessage" not in result.out, result.text
    return result.json["hookSpecificOutput"]["additionalContext"] if result.out else ""


def approve_design(repository, title, text, scope="src/orders/**"):
    name = repository.run("draft", title, "--scope", scope).out.split()[0]
    repository.write(f"docs/contracts/{name}.contract.md", text)
    repository.run("approve", name)
    return name


def close_design(repository, title, *options, scope="src/orders/**"):
    name = approve_design(repository, title, f"# A\n## Invariants\n{title} holds.\n", scope)
    repository.run("close", name, *options)
    return name


def test_each_agent_gets_the_design_once_and_again_after_compaction(repository, session):
    approve_design(repository, "Orders", DESIGN)
    repository.replace(DOCUMENT, "[ ] Add the route", "[x] Add the route")
    context = get_context(session)
    for part in "> # Order intake", DOCUMENT, "> - Totals are in cents.", "> - [ ] Add the table":
        assert part in context
    assert "Background" not in context and "Add the route" not in context
    repository.run("draft", "Other", "--scope", "src/orders/new.py")
    assert get_context(session) == get_context(session, "src/orders/new.py") == ""
    subagent = AgentSession(repository, agent_id="a1")
    assert get_context(subagent) == get_context(AgentSession(repository, "other")) == context
    session.send_event("SessionStart", source="resume")
    assert get_context(session) == ""
    session.send_event("SessionStart", source="compact")
    assert (get_context(session), get_context(subagent)) == (context, "")


def test_three_newest_effective_designs_reach_a_later_fix(repository, session):
    for title in "One", "Two", "Three", "Four":
        close_design(repository, title)
    close_design(repository, "Elsewhere", scope=BILLING)
    close_design(repository, "Abandoned", "--unfinished", "-m", "Dropped")
    repository.run("revoke", close_design(repository, "Retired"))
    repository.write("docs/contracts/C-004-four.contract.md", "## Invariants\nEdited later.\n")
    assert "holds" not in session.request_edit(ORDERS).text
    session.request_fix(ORDERS)
    quoted = [line for line in get_context(session).splitlines() if line.startswith(">")]
    assert quoted == ["> Four holds.", "> Three holds.", "> Two holds."]
    assert get_context(session) == ""


def test_reverted_design_does_not_stand(repository, session):
    name = approve_design(repository, "Orders", DESIGN)
    repository.write(ORDERS, "value = 2\n")
    repository.commit()
    repository.run("close", name)
    repository.git("revert", "--no-edit", "HEAD", "HEAD~")
    repository.run("sync")
    session.request_fix(ORDERS)
    assert get_context(session) == ""


def test_text_with_no_record_is_not_delivered(repository, session):
    repository.write("design.md", DESIGN)
    entry = "{id: C-1, scope: [src], status: approved, path: design.md}"
    repository.write(MANIFEST, f"contract_gate: {{protected_paths: src}}\ncontracts: [{entry}]\n")
    repository.write(".contracts/config.yaml", "")
    assert get_context(session) == ""


def test_long_designs_share_the_limit_and_stay_text(repository, session):
    long_text = "# Long\n## Invariants\n" + "It must hold.\x1b[2J\n" * 500
    for title in "One", "Two":
        repository.run("close", approve_design(repository, title, long_text))
    close_design(repository, "Short")
    approve_design(repository, "Current", long_text)
    context = get_context(session)
    assert 1400 < len(context) <= 1500 and "\x1b" not in context and "> Short holds." in context
    assert context.count("...\nThe rest: `contracts show C-00") == 3


def test_briefing_with_three_open_contracts_is_short(repository):
    for name in "order-intake", "invoice-rounding", "tax-tables":
        approve_design(repository, name, DESIGN, f"src/{name}/**")
    result = repository.hook({"hook_event_name": "SessionStart"}, env=ATTENDED)
    briefing = result.json["hookSpecificOutput"]["additionalContext"]
    assert briefing.count("C-00") == 3 and "## Scope" in briefing and len(briefing) <= 1300
