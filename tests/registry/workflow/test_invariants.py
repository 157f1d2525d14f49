"""The `invariant` blocks of a design, through approval, later work and retirement."""

import pytest

from registry.check import invariants
from registry.workflow import approval
from registry.workflow.acceptance import select_since
from registry.workflow.change import start_change
from registry.workflow.tasks import Validity
from registry.workspace.project import Project
from tests.exhaustive import sample_cases
from tests.support.dialogs import Plan, Question, set_config
from tests.support.repository import (
    AGENT,
    ANA,
    BEN,
    BILLING,
    DOCUMENT,
    MANIFEST,
    ORDERS,
    ORDERS_ID,
)
from tests.support.terminal import Terminal
from tests.support.workflow import propose_contract

COMMAND = f"! grep billing {ORDERS}"
DESIGN = f"# Orders\n\n## Invariants\n\n```invariant\n{COMMAND}\n```\n"
FAILURE = f'breaks an invariant of the earlier design {ORDERS_ID} "Orders", approved by {ANA}.'
END_NOTE = f'Invariants end: {ORDERS_ID} "Orders", approved by {ANA}, '


def complete_design(repository):
    repository.write(DOCUMENT, DESIGN)
    repository.run("approve", "1")
    repository.write(ORDERS, "value = 2\n")
    repository.commit()
    repository.run("close", "1")


@pytest.fixture
def merged(drafted, setup_steps):
    """`main` has the closed design, and the branch `later` is checked out."""

    def merge_design():
        drafted.git("tag", "release")
        complete_design(drafted)
        drafted.git("switch", "-qc", "later")

    setup_steps.apply_step("merge design", drafted.root, merge_design)
    return drafted


def commit_violation(repository):
    repository.run("allow", ORDERS, "-m", "Fix")
    repository.write(ORDERS, "import billing\n")
    repository.commit()


def approve_as_earlier_release(repository, monkeypatch):
    monkeypatch.setattr(approval, "find_skipped_block", lambda text, path: None)
    monkeypatch.setattr(approval, "extract_commands", lambda text, mark: [])
    with start_change(Project(str(repository.root))) as change:
        approval.add_approval(change, change.find_contract("1"), "approve", "", Validity())
        change.commit()


def test_own_invariant_must_pass_and_cannot_be_deleted(drafted):
    drafted.write(DOCUMENT, DESIGN)
    assert "were not run" in drafted.run("test", "1", status=1).out
    drafted.run("approve", "1")
    drafted.write(ORDERS, "import billing\n")
    drafted.commit()
    assert f"$ {COMMAND}" in drafted.run("close", "1", status=1).out
    drafted.write(DOCUMENT, "# Orders\n")
    assert "were not run" in drafted.run("close", "1", status=1).err


def test_near_miss_is_refused(drafted):
    drafted.write(DOCUMENT, DESIGN.replace("```invariant", "```sh invariants"))
    for step in ("propose", "approve"):
        error = drafted.run(step, "1", status=2).err
        assert f"{DOCUMENT}:5: this invariant block would not run: mark it `invariant`" in error


def test_every_approval_screen_shows_the_commands(drafted):
    drafted.write(DOCUMENT, DESIGN)
    assert f"for later work too:\n> $ {COMMAND}\n" in Question(drafted, "contracts approve 1").text
    plan = Plan(drafted, f"{DESIGN}\n## Scope\n- `src/billing/**`\n")
    assert f"1 of them for later work too\n> $ {COMMAND}" in plan.text
    terminal = Terminal(drafted, "approve", "1", env={"PAGER": "cat"})
    terminal.answer("[y/N]", "n")
    terminal.finish()
    assert COMMAND in terminal.text.partition("for later work too:")[2]


def test_later_contract_runs_the_invariants_of_touched_designs(merged):
    name = propose_contract(merged, "Later", "src/**")
    merged.run("approve", name)
    merged.write(BILLING, "value = 2\n")
    assert COMMAND not in merged.run("test", name).out
    merged.write(ORDERS, "import billing\n")
    assert FAILURE in merged.run("test", name, status=1).out
    merged.commit()
    for command in ("test", "test --base main", f"close {name}"):
        output = merged.run(*command.split(), status=1).out
        assert FAILURE in output and f"`contracts revoke {ORDERS_ID} -m WHY`" in output
    merged.write(ORDERS, "value = 3\n")
    merged.commit()
    assert f"$ {COMMAND}" in merged.run("close", name).out
    assert COMMAND not in merged.run("close", name).out
    assert merged.run("test", "--base", "release").out.count(COMMAND) == 1


def test_small_fix_runs_the_invariants(merged):
    merged.write(ORDERS, "import billing\n")
    assert FAILURE in merged.run("test", status=1).out
    merged.run("allow", ORDERS, "-m", "Fix")
    assert FAILURE in merged.run("test", status=1).out
    merged.commit()
    assert FAILURE in merged.run("test", "2", status=1).out
    assert FAILURE in merged.run("test", "--base", "main", status=1).out


def test_pass_is_recorded_only_if_the_invariants_pass(merged):
    merged.write("later.md", "# Later\n\n```check\ntrue\n```\n")
    merged.run("draft", "Later", "--scope", "src/**", "--document", "later.md")
    merged.run("approve", "2")
    merged.write(ORDERS, "import billing\n")
    pattern = ".git/contracts/**/*pass*"
    merged.run("test", "2", status=1)
    assert not any(merged.root.glob(pattern))
    merged.write(ORDERS, "value = 3\n")
    merged.run("test", "2")
    assert any(merged.root.glob(pattern))


def test_search_of_the_records_selects_the_same_designs(merged, monkeypatch):
    commit_violation(merged)
    monkeypatch.setattr(invariants, "MAX_READ_COUNT", 0)
    (design,) = select_since(Project(str(merged.root)), "main").designs
    assert (design.entry.id, design.commands) == (ORDERS_ID, [COMMAND])


def test_project_in_subdirectory_ignores_paths_outside_it(uninitialized_repository):
    repository = uninitialized_repository
    repository.write(f"pkg/{MANIFEST}", "contract_gate: {protected_paths: src}\ncontracts: []\n")
    repository.write("pkg/design.md", DESIGN)
    repository.commit()

    def run_script(script, status=0):
        return repository.sh(f"set -e; {script}", status, cwd="pkg").out

    run_script("contracts draft Orders --scope src/orders --document design.md")
    run_script("contracts approve --yes 1; contracts close 1; git switch -qc later")
    run_script("contracts draft Later --scope src; contracts approve --yes 2")
    for path in (ORDERS, f"pkg/{BILLING}"):
        repository.write(path, "import billing\n")
    repository.commit()
    assert COMMAND not in run_script("contracts test 2; contracts test --base main")
    repository.write(f"pkg/{ORDERS}", "import billing\n")
    repository.commit()
    for arguments in ("2", "--base main"):
        assert FAILURE in run_script(f"contracts test {arguments}", 1)


def test_base_skips_design_that_the_change_only_carries(drafted):
    drafted.git("switch", "-qc", "later")
    drafted.write(DOCUMENT, DESIGN)
    drafted.run("approve", "1")
    drafted.run("close", "1")
    commit_violation(drafted)
    assert COMMAND not in drafted.run("test", "--base", "main").out


@pytest.mark.parametrize("mark", ["invariant", "sh invariant"])
def test_block_in_earlier_approval_is_only_text(drafted, monkeypatch, mark):
    drafted.write(DOCUMENT, f"# Orders\n\n```{mark}\nfalse\n```\n")
    approve_as_earlier_release(drafted, monkeypatch)
    assert drafted.edit(ORDERS).verdict != "block"
    assert "false" not in drafted.run("close", "1").out
    drafted.write(ORDERS, "value = 2\n")
    assert "Nothing to run" in drafted.run("test").out


def test_whole_quorum_must_have_been_shown_the_commands(drafted, monkeypatch):
    set_config(drafted, quorum=2, reviewers=[{"email": ANA}, {"email": BEN}])
    drafted.write(DOCUMENT, DESIGN)
    approve_as_earlier_release(drafted, monkeypatch)
    drafted.set_git_user(BEN)
    drafted.run("approve", "1")
    assert COMMAND not in drafted.run("test", "1").out
    drafted.set_git_user(ANA)
    drafted.run("approve", "1")
    assert COMMAND in drafted.run("test", "1").out


def test_retirement_keeps_the_attribution_of_past_work(merged):
    def read_past_work():
        shown = merged.run("show", "1", "--json").json
        report = merged.run("check", "--base", "release").out.splitlines()[:-1]
        return merged.run("blame", ORDERS).out, shown["work"], shown["acceptance"], report

    before = read_past_work()
    assert "retires its invariants" in merged.run("revoke", "1").out
    merged.run("revoke", "1", "-m", "Again")
    assert read_past_work() == before
    merged.run("verify")
    merged.run("test", "--base", "release")
    commit_violation(merged)
    for command in ("test", "check"):
        assert f"{END_NOTE}is revoked here by {ANA}." in merged.run(command, "--base", "main").out
    merged.git("reset", "-q", "--hard", "HEAD~2")
    merged.git("reset", "-q", "--soft", "release")
    merged.commit("Squash the release")
    merged.run("check", "--base", "release")


def test_revoke_before_the_merge_fails_the_branch(drafted):
    drafted.git("switch", "-qc", "work")
    complete_design(drafted)
    assert "has not reached the default branch" in drafted.run("revoke", "1").out
    assert "has since revoked it" in drafted.run("check", "--base", "main", status=1).out


@pytest.mark.parametrize(
    "command",
    sample_cases(
        [
            f"sed -i.log 's/src.orders/lib/' {MANIFEST}",
            "contracts close 1 --unfinished -m Skip",
            f"sed -i.log 's/status: closed/status: revoked/' {MANIFEST}",
            f"sed -i.log '/^contracts:/,$d' {MANIFEST}",
            "contracts propose 1",
        ],
        2,
    ),
)
def test_edit_of_the_design_is_listed_and_does_not_skip_it(merged, command):
    commit_violation(merged)
    merged.sh(command)
    merged.commit()
    note = f"{END_NOTE}has its entry or records changed here."
    output = merged.run("test", "--base", "main", status=1).out
    assert FAILURE in output and note in output
    assert note in merged.run("check", "--base", "main", status=None).out


def test_revert_of_the_design_is_listed_and_skips_it(merged):
    merged.git("revert", "--no-commit", "release~..HEAD")
    merged.commit()
    for command in ("test", "check"):
        output = merged.run(command, "--base", "main").out
        assert f"{END_NOTE}is removed whole here." in output and COMMAND not in output


def test_agent_cannot_stop_the_invariants(merged):
    for command in ("propose 1", "amend 1 --add-scope lib", "close 1 --unfinished -m Skip"):
        assert "only a person" in merged.run(*command.split(), env=AGENT, status=1).err
    assert "Nothing to do" in merged.run("close", "1", env=AGENT).out
    assert "is approved" in Question(merged, "contracts amend 1 --add-scope lib").answer()


def test_which_lists_effective_designs(merged):
    line = f'  {ORDERS_ID} "Orders", approved by {ANA}; 1 invariant command\n'
    assert merged.run("which", ORDERS, status=1).out.endswith(line)
    design = {"id": ORDERS_ID, "title": "Orders", "path": DOCUMENT, "approvers": [ANA]}
    assert merged.which(ORDERS)["designs"] == [design | {"invariants": [COMMAND]}]
    assert merged.which(BILLING)["designs"] == []
    assert merged.which(ORDERS, "--at", "release")["designs"] == []
    merged.run("revoke", "1")
    assert "Earlier designs" not in merged.run("which", ORDERS, status=1).out


def test_config_that_stops_counting_a_designs_approval_is_listed(merged):
    set_config(merged, reviewers=[BEN])
    assert END_NOTE + "has no approval" in merged.run("check", "--base", "main").out
