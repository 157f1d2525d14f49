"""The cached search for removed records gives what a new search would."""

import pytest

from gate.git.removed_records import RemovedRecords
from tests.support.repository import BEN, ORDERS_ID

DIRECTORY = f".contracts/records/{ORDERS_ID}"
OLD, FUTURE = "2000-01-01T00:00:00Z", "2099-01-01T00:00:00Z"


def list_removed_actions(repository, revision="HEAD", since=OLD):
    tips = [repository.git("rev-parse", revision)]
    found = RemovedRecords(str(repository.root), "", tips).find_records(DIRECTORY, since, tips)
    return [item.record.action for item in found]


@pytest.fixture
def reverted(approved):
    approved.run("close", "1")
    approved.git("revert", "--no-edit", "HEAD")
    return approved


def test_cache_follows_new_commits_and_other_branches(reverted):
    assert list_removed_actions(reverted, "HEAD~") == []
    assert list_removed_actions(reverted) == ["close"]
    assert list_removed_actions(reverted, "HEAD~") == []
    reverted.sh(
        "git reset -q --hard HEAD~; git reflog expire --expire=now --all; rm .git/ORIG_HEAD"
    )
    reverted.sh("git gc -q --prune=now; git commit -q --allow-empty -m Next")
    assert list_removed_actions(reverted) == []


def test_cache_is_extended_to_an_earlier_time(reverted):
    reverted.sh("rm -f .git/contracts/removals*")
    for _ in ("not cached", "cached"):
        assert list_removed_actions(reverted, since=FUTURE) == []
        assert list_removed_actions(reverted) == ["close"]


def test_cache_of_a_shallow_clone_is_dropped_when_it_is_deepened(reverted):
    clone = reverted.clone("shallow", BEN, "--depth", "1", install=False)
    assert list_removed_actions(clone) == []
    clone.git("fetch", "-q", "--unshallow")
    assert list_removed_actions(clone) == ["close"]
