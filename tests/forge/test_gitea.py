"""Pull requests on a real Gitea."""

import tempfile
import uuid

import pytest

from tests.forge.gitea import GiteaRepository, GiteaServer
from tests.support.pull_requests import Team
from tests.support.repository import ANA, BILLING, ORDERS, ORDERS_ID

RATIFIED = ("ratified", [ANA], ["review"])


@pytest.fixture(scope="session")
def server():
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as directory:
        server = GiteaServer(directory)
        try:
            server.create_accounts()
            yield server
        finally:
            server.stop()


@pytest.fixture
def team(repository, server):
    return Team(repository, GiteaRepository(server, "shop-" + uuid.uuid4().hex[:8]))


def test_design_review_and_landing_its_record_by_pull_request(team):
    team.start_branch()
    team.propose_design()
    number = team.open_pull_request()
    team.forge.submit_review(number, "ana")
    assert "via review" in team.check(number).out
    team.forge.merge_pull_request(number, "squash")
    team.pull_main()
    assert team.repository.edit(ORDERS).verdict == "block"
    team.start_branch("records")
    team.record(number)
    landing = team.open_pull_request()
    assert "confirmed by the forge" in team.check(landing).out
    team.forge.merge_pull_request(landing, "merge")
    team.pull_main()
    assert team.repository.states() == {ORDERS_ID: "approved"}
    assert team.repository.edit(ORDERS).verdict == "allow"
    assert team.repository.run("verify", "--json").json == []


@pytest.mark.parametrize(
    "style", ["merge", "squash", "rebase", "rebase-merge", "fast-forward-only"]
)
def test_typo_fix_in_each_merge_style(team, server, style):
    if style == "fast-forward-only":
        options = {"has_pull_requests": True, "allow_fast_forward_only_merge": True}
        server.call_api("dev", "PATCH", team.forge.path, **options)
    team.start_branch()
    for text in ("first\n", "second\n", "third\n"):
        team.commit_file(text=text)
    number = team.open_pull_request()
    team.check(number, status=1)
    team.forge.submit_review(number, "ana")
    if style != "fast-forward-only":
        team.pull_main()
        team.commit_file("README.md")
        team.push_main()
    team.check(number)
    team.merge_and_record(number, style)
    assert team.audit() == [RATIFIED] * (1 if style == "squash" else 3)
    assert "Nothing to record" in team.record(number).out


def test_bot_opens_a_pull_request_from_a_fork(team, server):
    forge = team.forge
    server.call_api("renovate", "POST", forge.path + "/forks")
    team.repository.set_git_user("renovate@example.com")
    team.start_branch()
    team.commit_file()
    team.repository.git("push", "-q", server.get_clone_url("renovate", forge.name), "topic")
    number = forge.open_pull_request("renovate", "renovate:topic", "main")
    forge.submit_review(number, "cy")
    assert "no reviewer" in team.check(number, status=1).out
    forge.submit_review(number, "ana")
    team.check(number)
    forge.merge_pull_request(number, "squash")
    runner = team.repository.clone(
        "recorder", "ci@example.com", "--branch=main", "--single-branch", install=False
    )
    runner.git("remote", "set-url", "origin", forge.url)
    runner.git("pull", "-q")
    runner.run("audit", status=1)
    runner.run("record", "--pull-request", str(number), env=team.env)
    runner.run("audit")


def test_stale_superseded_and_dismissed_reviews(team, server):
    forge, number = team.forge, team.open_typo_fix()
    forge.submit_review(number, "ana")
    team.commit_file(BILLING)
    team.push_branch()
    forge.wait_for_head(number, team.repository.git("rev-parse", "HEAD"))
    assert "ratifies nothing" in team.check(number, status=1).out
    forge.submit_review(number, "ana")
    forge.submit_review(number, "ana", "COMMENT")
    team.check(number)
    forge.submit_review(number, "ana", "REQUEST_CHANGES")
    team.check(number, status=1)
    review = forge.submit_review(number, "ben")
    team.check(number)
    path = f"{forge.path}/pulls/{number}/reviews/{review['id']}/dismissals"
    server.call_api("dev", "POST", path, message="Outdated")
    team.check(number, status=1)
    assert (
        "invalid or has expired" in team.check(number, status=2, env={"GITHUB_TOKEN": "0" * 40}).err
    )


def test_review_against_another_base_does_not_count(team, server):
    team.start_branch("parent")
    team.commit_file(BILLING)
    team.push_branch()
    team.repository.git("checkout", "-qb", "child")
    team.commit_file()
    number = team.open_pull_request(base="parent")
    team.forge.submit_review(number, "ana")
    server.call_api("dev", "PATCH", f"{team.forge.path}/pulls/{number}", base="main")
    assert "base branch was changed" in team.check(number, status=1).out
