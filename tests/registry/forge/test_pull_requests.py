"""`check --pull-request`, `record` and logins, against a mock of GitHub."""

import json

import pytest

from gate.core.records import Record
from registry.storage.record_file import serialize_record
from tests.exhaustive import sample_cases
from tests.support.pull_requests import DEV, MERGE_STYLES, TOKEN
from tests.support.repository import (
    AGENT,
    ANA,
    BEN,
    BILLING,
    CONFIG,
    CY,
    DOCUMENT,
    MANIFEST,
    ORDERS,
    ORDERS_ID,
)

RATIFIED = ("ratified", [ANA], ["review"])


def add_setting(team, text):
    team.repository.write(CONFIG, team.repository.read(CONFIG) + text + "\n")
    team.repository.commit()
    team.push_main()


def update_branch(team, number):
    team.push_branch()
    team.forge.update_refs(number)


@pytest.mark.parametrize("style", MERGE_STYLES)
def test_review_ratifies_only_the_pull_requests_commits(team, github, style):
    team.start_branch()
    team.commit_file(text="first\n")
    team.commit_file(text="second\n")
    number = team.open_pull_request()
    assert ORDERS in team.check(number, status=1).out
    github.submit_review(number, "ana")
    team.pull_main()
    team.commit_file(BILLING, "pushed with no approval\n")
    team.push_main()
    assert f"{ANA} via review" in team.check(number).out
    team.check(number, ref="merge")
    assert team.runner.git("status", "--porcelain") == ""
    assert "not merged" in team.record(number, status=1).err
    team.merge_and_record(number, style)
    rows = team.audit(status=1)
    assert rows.count(RATIFIED) == len(rows) - 1 == (1 if style == "squash" else 2)
    before = team.repository.snapshot_state()
    assert "Nothing to record" in team.record(number).out
    assert team.repository.snapshot_state() == before
    assert team.repository.edit(ORDERS).verdict == "block"
    assert team.repository.run("verify", "--json").json == []


@pytest.mark.parametrize("style", sample_cases(MERGE_STYLES, step=3))
def test_design_review_covers_later_work_and_opens_the_scope(team, github, style):
    team.start_branch()
    team.propose_design()
    number = team.open_pull_request()
    review = github.submit_review(number, "ana")
    team.commit_file()
    update_branch(team, number)
    assert ORDERS_ID in team.check(number, "--format", "markdown").out
    team.merge_and_record(number, style)
    assert team.repository.states() == {ORDERS_ID: "approved"}
    assert team.repository.edit(ORDERS).verdict == "allow"
    assert team.audit() == [RATIFIED]
    (file,) = team.repository.records("approve")
    assert json.loads(file.read_text())["review"]["id"] == review["id"]
    assert team.repository.run("verify", "--json").json == []


@pytest.mark.parametrize("edit", ["document", "scope", "outside", "rejection"])
def test_stale_review_covers_neither_a_changed_design_nor_other_paths(team, github, edit):
    team.start_branch()
    team.propose_design()
    team.commit_file()
    number = team.open_pull_request()
    github.submit_review(number, "ana")
    if edit == "document":
        team.commit_file(DOCUMENT, "# Another design\n")
    elif edit == "scope":
        team.repository.run("amend", "orders", "--add-scope", "src/billing/**")
        team.repository.run("propose", "orders")
    elif edit == "outside":
        team.commit_file(BILLING)
    else:
        team.repository.run("reject", "orders", "-m", "No")
        team.repository.run("propose", "orders")
    update_branch(team, number)
    refused = [row["path"] for row in team.check(number, "--json", status=1).json]
    assert refused == [BILLING if edit == "outside" else ORDERS]
    github.submit_review(number, "ana")
    team.check(number)


@pytest.mark.parametrize("base_state", ["draft", "proposed"])
def test_review_approves_no_design_that_is_proposed_after_it(team, github, base_state):
    team.repository.run("draft", "Orders", "--scope", "src/orders/**")
    if base_state == "proposed":
        team.repository.run("propose", "orders")
    team.push_main()
    team.start_branch()
    team.commit_file("README.md")
    number = team.open_pull_request()
    github.submit_review(number, "ana")
    team.repository.run("propose", "orders", "-m", "Please review")
    team.commit_file()
    update_branch(team, number)
    assert "does not propose this version" in team.check(number, status=1).out
    github.submit_review(number, "ana")
    assert f"{ORDERS_ID} by {ANA} via review" in team.check(number).out


def test_review_renews_an_edited_design(team, github):
    team.start_branch()
    team.propose_design()
    for index in range(2):
        if index:
            team.start_branch("edit")
            team.commit_file(DOCUMENT, "# Another design\n")
        number = team.open_pull_request()
        github.submit_review(number, "ana")
        assert "Recorded" in team.merge_and_record(number, "squash").out
        assert team.repository.state() == "approved"
        team.push_main()


def test_comment_keeps_an_approval_and_dismissal_ends_it(team, github):
    number = team.open_typo_fix(login="dependabot[bot]")
    review = github.submit_review(number, "ana")
    for _ in range(60):
        github.submit_review(number, "ana", "COMMENTED")
    github.submit_review(number, "ana", "PENDING")
    github.submit_review(number, "cy")["user"] = None
    team.check(number)
    later = github.submit_review(number, "ana", "CHANGES_REQUESTED")  # on the second page
    team.check(number, status=1)
    github.pull_requests[number]["reviews"].remove(later)
    review["state"] = "DISMISSED"
    team.check(number, status=1)


def test_login_that_someone_else_took_does_not_count(team, github):
    number = team.open_typo_fix()
    github.account_ids |= {"ana": 99, "ana-renamed": 1}
    github.submit_review(number, "ana")
    assert "account_id 99" in team.check(number, status=1).out
    github.submit_review(number, "ana-renamed")
    team.check(number)


@pytest.mark.parametrize("email", [ANA, "ana@home.example"])
def test_author_of_a_commit_cannot_approve(team, github, email):
    github.account_ids_by_email["ana@home.example"] = 1
    team.repository.set_git_user(email)
    number = team.open_typo_fix()
    github.submit_review(number, "ana")
    assert "an author" in team.check(number, status=1).out


def test_reviewer_who_merges_the_base_in_is_no_author(team, github):
    number = team.open_typo_fix()
    team.pull_main()
    team.commit_file("README.md")
    team.push_main()
    team.repository.set_git_user(ANA)
    team.repository.sh("git checkout -q topic && git merge -q --no-edit main")
    update_branch(team, number)
    github.submit_review(number, "ana")
    team.check(number)


def test_reviewers_and_quorum_are_the_bases(team, github):
    add_setting(team, "quorum: 2")
    team.start_branch()
    team.repository.run("reviewers", "add", CY, "--login", "cy", "--account-id", "3")
    team.repository.replace(CONFIG, "quorum: 2", "quorum: 1")
    team.commit_file()
    number = team.open_pull_request()
    github.submit_review(number, "cy")
    github.submit_review(number, "ana")
    team.check(number, status=1)
    github.submit_review(number, "ben")
    team.check(number)
    team.merge_and_record(number, "squash")
    assert team.audit() == [("ratified", [ANA, BEN], ["review"])]


def test_owner_must_review(team, github):
    team.repository.write("CODEOWNERS", f"/src/orders/ {BEN}\n")
    add_setting(team, "owners: CODEOWNERS")
    number = team.open_typo_fix()
    github.submit_review(number, "ana")
    team.check(number, status=1)
    github.submit_review(number, "ben")
    team.check(number)


def test_review_covers_no_other_content(team, github):
    number = team.open_typo_fix()
    github.submit_review(number, "ana")
    team.commit_file(text="not in the pull request\n")
    arguments = ("check", "--base", "main", "--pull-request", str(number))
    assert "differs" in team.repository.run(*arguments, env=team.env, status=1).out


def test_review_against_another_base_does_not_count(team, github):
    team.start_branch("parent")
    team.commit_file(BILLING)
    team.push_branch()
    team.repository.git("checkout", "-qb", "child")
    team.commit_file()
    number = team.open_pull_request(base="parent")
    github.submit_review(number, "ana")
    assert [row["path"] for row in team.check(number, "--json", status=1).json] == [BILLING]
    github.change_base(number, "main")
    assert "base branch was changed" in team.check(number, status=1).out


def test_copy_of_a_ratified_commit_is_not_ratified(team, github):
    team.start_branch()
    team.commit_file(BILLING, "never in the net diff\n")
    undone_id = team.repository.git("rev-parse", "HEAD")
    team.repository.git("revert", "--no-edit", "HEAD")
    team.commit_file()
    number = team.open_pull_request()
    github.submit_review(number, "ana")
    team.merge_and_record(number)
    assert team.audit() == [RATIFIED] * 3
    team.start_branch("copy")
    team.repository.git("cherry-pick", undone_id)
    assert BILLING in team.repository.run("check", "--base", "main", status=1).out


def test_revoke_after_the_merge_wins_over_a_late_record(team, github):
    team.start_branch()
    team.propose_design()
    number = team.open_pull_request()
    github.submit_review(number, "ana")
    github.merge_pull_request(number, "squash")
    team.pull_main()
    team.repository.run("reject", "orders", "-m", "No")
    team.record(number)
    assert team.repository.state() == "rejected"


@pytest.mark.parametrize("is_design", [False, True])
def test_records_land_by_pull_request_only_if_the_forge_confirms_them(team, github, is_design):
    repository = team.repository
    team.start_branch()
    if is_design:
        team.propose_design()
    team.commit_file()
    number = team.open_pull_request()
    review = github.submit_review(number, "ana")
    github.merge_pull_request(number, "squash")
    team.pull_main()
    team.start_branch("records")
    team.record(number)
    landing = team.open_pull_request()
    assert "confirmed by the forge" in team.check(landing).out
    offline = repository.run("check", "--base", "main", "--json", status=1).json
    assert [row["reason"] for row in offline] == ["record-unconfirmed"]
    if not is_design:  # the commit that adds a ratification gets no cover from it
        repository.write(ORDERS, "extra\n")
        repository.git("commit", "-qa", "--amend", "--no-edit")
        update_branch(team, landing)
        assert [row["path"] for row in team.check(landing, "--json", status=1).json] == [ORDERS]
    review["state"] = "DISMISSED"
    assert "has not confirmed" in team.check(landing, status=1).out
    review["state"] = "APPROVED"
    (file,) = repository.records("approve" if is_design else "allow")
    forged = Record(json.loads(file.read_text()) | {"scope": ["src/**"]})
    file.unlink()
    repository.write(forged.file, serialize_record(forged))
    repository.commit()
    update_branch(team, landing)
    assert "has not confirmed" in team.check(landing, status=1).out


def test_reviewer_with_only_a_login_cannot_be_impersonated(team):
    repository = team.repository
    team.start_branch()
    team.propose_design()
    repository.set_git_user(ANA)
    assert "only in a pull request" in repository.run("approve", "orders", status=1).err
    repository.write(CONFIG, "require_records: true\n")
    repository.commit()
    repository.run("approve", "orders")
    repository.set_git_user(DEV)
    team.commit_file()
    assert "does not count" in team.check(team.open_pull_request(), status=1).out


def test_reviewer_with_a_key_needs_the_ci_key(team, github):
    repository = team.repository
    personal_key, ci_key = repository.key(ANA), repository.key("ci")
    repository.run("reviewers", "add", ANA, "--key", personal_key)
    team.push_main()
    number = team.open_typo_fix()
    github.submit_review(number, "ana")
    assert "no ci_keys" in team.check(number, status=1).out
    team.pull_main()
    add_setting(team, f"ci_keys: [{repository.read(ci_key + '.pub').strip()}]")
    team.check(number)
    github.merge_pull_request(number, "merge")
    team.pull_main()
    assert "no signing key" in team.record(number, status=2).err
    repository.git("config", "contracts.signingkey", personal_key)
    assert "not one of ci_keys" in team.record(number, status=2).err
    repository.git("config", "contracts.signingkey", ci_key)
    team.record(number)
    assert [row["signed"] for row in repository.run("audit", "--json").json] == [True]
    (file,) = repository.records("allow")
    forged = Record(json.loads(file.read_text()) | {"signature": "pending"})
    file.unlink()
    repository.write(forged.file, serialize_record(forged))
    repository.run("audit", status=1)


def test_record_fetches_the_head_of_a_deleted_branch(team, github):
    number = team.open_typo_fix()
    github.submit_review(number, "ana")
    team.runner.git("fetch", "-q", "origin", "main")
    github.merge_pull_request(number, "squash")
    arguments = ("record", "--pull-request", str(number))
    assert "pull" in team.runner.run(*arguments, env=team.env, status=2).err
    team.runner.git("pull", "-q", "origin", "main")
    team.runner.run(*arguments, env=team.env | AGENT, status=1)
    assert "Recorded" in team.runner.run(*arguments, env=team.env).out


def test_forge_failure_exits_2_even_if_the_change_needs_no_review(team, github):
    team.start_branch()
    team.commit_file("README.md")
    number = team.open_pull_request()
    team.check(number)
    for env, expected in [
        ({"GITHUB_TOKEN": "wrong-" + TOKEN}, "invalid or has expired"),
        ({"GITHUB_API_URL": ""}, "GITHUB_API_URL is not set"),
        ({"GITHUB_REPOSITORY": "shop"}, "OWNER/NAME"),
    ]:
        result = team.check(number, status=2, env=env)
        assert expected in result.err and TOKEN not in result.text
    github.submit_review(number, "ana")
    github.pull_requests[number]["commits"] *= 251
    assert "more commits than the forge lists" in team.check(number).out
    github.pull_requests[number]["commits"] = [["e" * 40, DEV, DEV]]
    assert "changed meanwhile" in team.check(number, status=2).err
    github.error_response = 429, {"Retry-After": "5"}, {}
    assert "rate limit" in team.check(number, status=2).err


def test_login_is_stored_with_its_id(repository, github):
    repository.run("reviewers", "add", ANA, "--login", "@ana", env=github.env)
    repository.run("reviewers", "add", ANA, "--group", "api")
    repository.run("reviewers", "add", BEN, "--login", "ben", "--account-id", "22")
    rows = repository.run("reviewers", "--json").json
    assert [(row["login"], row["account_id"]) for row in rows] == [("ana", 1), ("ben", 22)]
    assert "api\tana" in repository.run("reviewers").out
    for options, env, expected in [
        (("--login", "cy"), None, "--account-id"),
        (("--login", "nobody"), github.env, "does not exist"),
        (("--login", "ana"), github.env, "two reviewers"),
        (("--login", "../x"), github.env, "not the login"),
        (("--account-id", "3"), None, "needs --login"),
    ]:
        assert expected in repository.run("reviewers", "add", CY, *options, env=env, status=2).err
    repository.replace(CONFIG, "account_id: 22", "account_id: ben")
    assert "numeric" in repository.run("reviewers", status=2).err


def test_each_project_of_a_monorepo_records_its_own_paths(team, github):
    repository = team.repository
    repository.write(f"web/{MANIFEST}", "contract_gate: {protected_paths: [app]}\ncontracts: []\n")
    repository.write(f"web/{CONFIG}", f"reviewers: [{{email: {BEN}, login: ben, account_id: 2}}]\n")
    repository.commit()
    team.push_main()
    team.start_branch()
    repository.write("web/app/[id] page.tsx", "x\n")
    team.commit_file()
    number = team.open_pull_request()
    github.submit_review(number, "ana")
    refused = [row["path"] for row in team.check(number, "--json", status=1).json]
    assert refused == ["web/app/[id] page.tsx"]
    github.submit_review(number, "ben")
    team.check(number)
    team.merge_and_record(number, "rebase")
    repository.run("audit", status=1, cwd="web")
    repository.run("record", "--pull-request", str(number), cwd="web", env=team.env)
    for directory in ("", "web"):
        repository.run("audit", cwd=directory)
        repository.run("verify", cwd=directory)


def test_review_covers_a_deletion_a_rename_and_a_resolved_conflict(team, github):
    repository = team.repository
    team.start_branch()
    repository.sh(f"git rm -q src/billing/tax.py && git mv {BILLING} src/billing/bill.py")
    team.commit_file()
    number = team.open_pull_request()
    team.start_branch("other")
    team.commit_file(text="other\n")
    other = team.open_pull_request()
    github.submit_review(other, "ana")
    team.merge_and_record(other, "squash")
    team.push_main()
    repository.sh("git checkout -q topic && git merge -q main", status=1)
    team.commit_file(text="both\n")
    update_branch(team, number)
    github.submit_review(number, "ana")
    team.check(number, ref="merge")
    team.merge_and_record(number)
    assert team.audit() == [RATIFIED] * 3


def test_rebase_never_ratifies_a_commit_that_the_base_had(team, github):
    team.commit_file(BILLING, "pushed with no approval\n")
    team.push_main()
    team.start_branch()
    team.repository.git("commit", "-q", "--allow-empty", "-C", "main")  # the rebase drops it
    team.commit_file()
    number = team.open_pull_request()
    github.submit_review(number, "ana")
    team.merge_and_record(number, "rebase")
    assert [row[0] for row in team.audit(status=1)] == ["unapproved", "ratified"]


def test_commands_of_a_reviewed_design_run_before_the_merge(team, github):
    team.start_branch()
    team.repository.run("draft", "Orders", "--scope", "src/orders/**")
    team.repository.write(DOCUMENT, "# Orders\n\n```check\nexit 7\n```\n")
    team.repository.run("propose", "orders")
    team.commit_file()
    number = team.open_pull_request()
    github.submit_review(number, "ana")
    team.check(number)
    arguments = "test", "--base", "origin/main"
    assert "commands were not run" in team.runner.run(*arguments, status=1).out
    result = team.runner.run(*arguments, "--pull-request", str(number), status=1, env=team.env)
    assert "exit status 7" in result.out
