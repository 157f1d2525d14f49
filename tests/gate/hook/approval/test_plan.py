"""An accepted plan becomes an approved contract."""

import json

import pytest

from tests.support.dialogs import (
    UNATTENDED,
    Plan,
    Question,
    count_commits,
    list_status_codes,
    set_config,
)
from tests.support.repository import ANA, BILLING, MANIFEST, ORDERS

PLAN = "# Plan: Order intake\n\n## Scope\n- `src/orders/**`\n\n## Steps\nDo it.\n\n```check\ntrue\n```\n"


DOCUMENT = "docs/contracts/C-001-order-intake.contract.md"


def test_accepting_drafts_approves_and_stages(repository):
    before, plan = count_commits(repository), Plan(repository, PLAN)
    assert plan.text.startswith(
        "Accepting approves this plan as a contract.\nScope:\n> src/orders/**\nOpens: 1 of 3 "
    )
    assert plan.text.endswith("`close`\n> $ true") and count_commits(repository) == before
    assert 'C-001-order-intake "Plan: Order intake" is approved' in plan.accept()
    assert count_commits(repository) == before and list_status_codes(repository) == ["A "] * 4
    assert repository.read(DOCUMENT) == PLAN
    assert [row["action"] for row in repository.run("log", "--json").json] == ["draft", "approve"]
    approval = json.loads(repository.records("-approve-")[0].read_text())
    assert (approval["by"], approval["via"], approval["agent"], approval["text"]) == (
        ANA,
        "claude",
        False,
        PLAN,
    )
    assert (repository.edit(ORDERS).verdict, repository.edit(BILLING).verdict) == ("allow", "block")
    repository.run("verify")
    assert not plan.accept() and len(repository.records()) == 2


def test_edited_plan_is_approved_as_edited(repository):
    assert "has no Scope section" in Plan(repository, PLAN).edit_and_accept("# Orders\n")
    assert "bad glob" in Plan(repository, PLAN).edit_and_accept(PLAN.replace("orders/", "../"))
    edited = PLAN.replace("orders/", "billing/")
    assert "Open now: src/billing/**" in Plan(repository, PLAN).edit_and_accept(edited)
    assert repository.read(DOCUMENT) == edited
    assert (repository.edit(ORDERS).verdict, repository.edit(BILLING).verdict) == ("block", "allow")


def test_only_the_plan_that_was_shown_is_approved(repository):
    before = repository.snapshot_state()
    assert "changed while the dialog was open" in Plan(repository, PLAN).accept(PLAN + "More.\n")
    assert "nobody attends" in Plan(repository, PLAN).accept(env=UNATTENDED)
    assert not Plan(repository, PLAN).accept(tool_use_id="another")
    assert repository.snapshot_state() == before


def test_invalid_glob_is_denied_before_the_dialog(repository):
    plan = Plan(repository, PLAN.replace("src/", "src/../"))
    assert "the plan:4: bad glob 'src/../orders/**'" in plan.refusal
    assert not plan.accept() and not repository.states()


def test_plan_does_not_open_gate_configuration_files(repository):
    assert "Take it out" in Plan(repository, PLAN.replace("src/orders/**", MANIFEST)).refusal


def test_other_plans_and_sessions_are_left_alone(repository):
    plans = [
        Plan(repository, "# Tidy\n"),
        Plan(
            repository,
            "# Scope creep\n\nEdit README.md and/or the wiki, e.g. https://example.com/a.html.\n",
        ),
        Plan(repository, PLAN, env=UNATTENDED),
        Plan(repository, PLAN, agent_id="helper"),
    ]
    set_config(repository, approve_in_client=False)
    for plan in [*plans, Plan(repository, PLAN)]:
        assert (plan.before.status, plan.before.text, plan.accept()) == (0, "", "")
    assert not repository.states()


@pytest.mark.parametrize(
    ("obstacle", "cause"),
    [
        (f"echo '#' >> {MANIFEST}", "uncommitted changes"),
        (f"mkdir -p docs/contracts; echo Mine > {DOCUMENT}", "in the way"),
    ],
)
def test_plan_that_cannot_be_approved_is_still_shown_and_says_so(repository, obstacle, cause):
    repository.sh(obstacle)
    before, plan = repository.snapshot_state(), Plan(repository, PLAN)
    assert "opens no protected path" in plan.text and cause in plan.text
    assert "Nothing was approved" in plan.accept() and repository.snapshot_state() == before


def test_nobody_approves_their_own_plan_where_that_is_barred(repository):
    repository.run("reviewers", "add", ANA)
    set_config(repository, approve_in_client=True, self_approval=False)
    plan = Plan(repository, PLAN)
    assert "self_approval is false" in plan.text and "self_approval is false" in plan.accept()
    assert not repository.states()


def build_plan(glob_count, title="Parts"):
    items = "".join(f"- `src/part{n}/**`\n" for n in range(glob_count))
    return f"# {title}\n\n## Scope\n{items}\n## Proof\n```check\ntrue\n```\n"


@pytest.mark.parametrize("glob_count", [3, 4, 12, 20])
def test_dialog_lists_every_glob_within_the_rows_that_the_client_shows(repository, glob_count):
    text = Plan(repository, build_plan(glob_count)).text
    assert text.count("\n") < 9 and max(map(len, text.split("\n"))) <= 72
    assert all(f"src/part{n}/**" in text for n in range(glob_count)) and "Runs: 1 command" in text


def test_wrapped_terms_count_toward_the_row_limit(repository):
    Plan(repository, build_plan(3, "A first plan with a rather long title")).accept()
    text = Plan(repository, PLAN).text
    assert "Replaces: " in text and max(map(len, text.split("\n"))) <= 72
    assert "List fewer" in Plan(repository, build_plan(20)).refusal


def test_scope_that_does_not_fit_is_denied_unless_the_user_wrote_it(repository):
    assert "scope of 60 globs" in Plan(repository, build_plan(60)).refusal
    assert "is approved" in Plan(repository, PLAN).edit_and_accept(build_plan(60))
    assert repository.edit("src/part59/a.py").verdict == "allow"


def test_scope_with_prose_is_denied_every_time(repository):
    for _ in range(2):
        refusal = Plan(repository, PLAN.replace("**`", "**` (read only)")).refusal
        assert "the plan:4: this item is not one path" in refusal and "flat list" in refusal


def test_ambiguous_edit_opens_nothing_and_reports_the_cause(repository):
    edited = PLAN.replace("## Scope\n", "## Scope\nDo not touch:\n")
    for shown in (PLAN, "# Tidy\n"):
        report = Plan(repository, shown).edit_and_accept(edited)
        assert report.startswith(
            "Nothing was approved: the plan:4: the Scope section contains text"
        )
    assert not repository.states()


UNSCOPED_PLAN = f"# Order intake\n\n## Files\n- `{ORDERS}`: add a route\n"


def test_plan_without_scope_is_denied_once_per_session(repository):
    assert Plan(repository, "# Tidy\n", session_id="first").before.text == ""
    refusal = Plan(repository, UNSCOPED_PLAN, session_id="first").refusal
    assert f"protected paths ({ORDERS})" in refusal and "`## Scope`" in refusal
    plan = Plan(repository, UNSCOPED_PLAN + "More.\n", session_id="first")
    assert (plan.before.status, plan.before.text, plan.accept()) == (0, "", "")
    assert not repository.states()
    assert Plan(repository, UNSCOPED_PLAN, session_id="second").refusal == refusal


def test_plan_without_scope_is_shown_if_its_paths_are_open(approved):
    assert Plan(approved, UNSCOPED_PLAN).before.text == ""


def test_plan_without_scope_is_shown_if_the_session_state_is_unwritable(repository):
    repository.sh(
        "mkdir -p .git/contracts; rm -rf .git/contracts/sessions; touch .git/contracts/sessions"
    )
    assert Plan(repository, UNSCOPED_PLAN).before.text == ""


def test_scope_that_the_user_adds_is_approved(repository):
    assert not Plan(repository, "# Tidy\n").edit_and_accept("# Tidy up\n")
    assert not Plan(repository, "# Tidy\n").accept(on_disk=PLAN) and not repository.states()
    plan = Plan(repository, "# Tidy\n")
    assert "Open now: src/orders/**" in plan.edit_and_accept(PLAN)
    assert repository.read(DOCUMENT) == PLAN and repository.edit(ORDERS).verdict == "allow"
    assert not plan.edit_and_accept(PLAN) and len(repository.records()) == 2


def test_route_file_opens_only_itself(repository):
    assert "is approved" in Plan(repository, "## Scope\n- `src/[item-id].vue`\n").accept()
    verdicts = [repository.edit(f"src/{name}.vue").verdict for name in ("[item-id]", "d")]
    assert verdicts == ["allow", "block"]


def test_skipped_check_block_is_denied(repository):
    refusal = Plan(repository, PLAN.replace("```check", "```sh check")).refusal
    assert "the plan:9: this check block would not run" in refusal


def test_plan_that_a_commit_hook_reformats_takes_one_more_key(repository):
    repository.script(
        ".git/hooks/pre-commit", f"sed -i 's/^Do it/Do  it/' {DOCUMENT} && git add {DOCUMENT}"
    )
    assert "is approved" in Plan(repository, PLAN).accept()
    repository.commit()
    assert repository.state() == "stale"
    question = Question(repository, "contracts approve order-intake")
    assert "> -Do it.\n> +Do  it." in question.text and "is approved" in question.answer()
    # The entry file changes only if its end time falls in a later second.
    assert list_status_codes(repository) in (["A "], ["M ", "A "])


def test_entry_file_on_a_branch_has_a_suffix_and_passes_check(repository):
    set_config(repository, entries="files")
    repository.git("switch", "-qc", "side")
    assert "is approved" in Plan(repository, PLAN).accept()
    assert len(list(repository.root.glob(".contracts/entries/C-001-order-intake-*"))) == 1
    repository.write(ORDERS, "value = 2\n")
    repository.commit()
    repository.run("check", "--base", "main")
