"""The comparison of plan and work, in `show`, `close` and `check --base`."""

import pytest

from tests.support.repository import BILLING, DOCUMENT, ORDERS
from tests.support.tasks import AgentSession

TEST, OTHER_TEST, SCRIPT = "tests/test_orders.py", "web/cart.spec.js", "tools/my check.sh"
DESIGN = f"""# Orders

- [x] Take one

```check
cd tools && sh './my check.sh'
grep -q value {ORDERS}
```
"""


@pytest.fixture
def planned(drafted):
    for path in (TEST, OTHER_TEST, SCRIPT):
        drafted.write(path, "true\n")
    drafted.write(DOCUMENT, DESIGN)
    drafted.commit()
    drafted.git("switch", "-qc", "work")
    drafted.run("approve", "1")
    return drafted


def commit_files(repository, *paths):
    for path in paths:
        repository.sh(f"echo '# value' >> '{path}'")
    repository.commit()


def read_comparison(repository, name="1"):
    comparison = repository.run("show", name, "--json").json["comparison"]
    return {key: items for key, items in comparison.items() if items}


def test_commands_print_the_same_differences(planned):
    commit_files(planned, ORDERS)
    planned.git("rm", "-q", OTHER_TEST)
    commit_files(planned, TEST, SCRIPT)
    planned.write(DOCUMENT, DESIGN + "\n- [ ] Refund <b>one</b>\n")
    planned.run("amend", "1", "--add-scope", "src/billing/**")
    planned.run("approve", "1")
    expected_lines = [
        "Scope never touched: src/billing/**",
        "Scope added by widening: src/billing/**",
        "Unticked tasks: Refund <b>one</b>",
        f"Existing tests changed since the approval: {TEST}, {SCRIPT}",
        f"Existing tests deleted since the approval: {OTHER_TEST}",
    ]
    for command in ("show 1", "check --base main", "close 1", "show 1", "check --base main"):
        output = planned.run(*command.split()).out
        assert [line for line in expected_lines if f"{line}\n" not in output] == [], command
    markdown = planned.run("check", "--base", "main", "--format", "markdown").out
    assert "Unticked tasks: `Refund <b>one</b>`" in markdown


def test_work_that_matches_the_plan_prints_nothing(planned):
    assert read_comparison(planned) == {}
    commit_files(planned, ORDERS, "tests/test_new.py", "README.md", TEST)
    planned.write(TEST, "true\n")
    commit_files(planned, "tests/test_new.py")
    assert len(planned.run("close", "1").out.split("passed")[-1].splitlines()) == 2
    commit_files(planned, TEST, SCRIPT)
    assert read_comparison(planned) == {}
    assert "Note" not in planned.run("check", "--base", "main").out


def test_close_reports_uncommitted_test_change(planned):
    commit_files(planned, ORDERS)
    planned.write(TEST, "pass\n")
    assert f"changed since the approval: {TEST}\n" in planned.run("close", "1").out


def test_commit_under_another_contract_counts_only_for_named_files(planned):
    fix_id = AgentSession(planned).request_fix(BILLING)
    commit_files(planned, BILLING, TEST, SCRIPT)
    commit_files(planned, ORDERS, OTHER_TEST)
    assert read_comparison(planned) == {"changed_tests": [SCRIPT, OTHER_TEST]}
    assert read_comparison(planned, fix_id) == {"changed_tests": [TEST]}


def test_check_omits_untouched_scope_if_the_base_may_have_work(planned):
    planned.run("amend", "1", "--add-scope", "src/billing/**")
    planned.run("approve", "1")
    commit_files(planned, BILLING)
    planned.git("branch", "-f", "main")
    commit_files(planned, TEST)
    commit_files(planned, ORDERS)
    output = planned.run("check", "--base", "main").out
    assert "never touched" not in output and f"since the approval: {TEST}\n" in output


def test_unreadable_history_does_not_prevent_the_close(planned):
    commit_files(planned, ORDERS)
    blob_id = planned.git("rev-parse", f"HEAD:{ORDERS}")
    commit_files(planned, ORDERS)
    (planned.root / ".git/objects" / blob_id[:2] / blob_id[2:]).unlink()
    assert "were not compared" in planned.run("close", "1").err
