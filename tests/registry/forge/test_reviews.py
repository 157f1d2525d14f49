"""Which reviews count."""

import pytest

from gate.settings.config import Account
from registry.forge.reviews import PullRequest, Review, select_reviews
from tests.support.repository import ANA

APPROVAL = Review("2027-01-02T00:00:00Z", 10, 1, "head", True)
EARLIER_REJECTION = Review("2027-01-01T00:00:00Z", 11, 1, "head", False)
LATER_REJECTION = APPROVAL._replace(id=12, is_approval=False)


@pytest.mark.parametrize(
    ("fields", "is_counted", "expected_note"),
    [
        ({}, True, ""),
        ({"reviews": [APPROVAL, EARLIER_REJECTION]}, True, ""),
        ({"reviews": [LATER_REJECTION, APPROVAL]}, False, ""),
        ({"reviews": [APPROVAL._replace(account_id=2)]}, False, "account_id 2"),
        ({"has_unlisted_commits": True}, False, "more commits"),
        ({"author_ids": {1}}, False, "an author"),
        ({"author_emails": {ANA}}, False, "an author"),
        ({"base_changed_at": APPROVAL.submitted_at}, False, "base branch was changed"),
        ({"base_changed_at": EARLIER_REJECTION.submitted_at}, True, ""),
    ],
)
def test_select_reviews(fields, is_counted, expected_note):
    pull_request = PullRequest(1, "head", "", [APPROVAL])._replace(**fields)
    selected, notes = select_reviews(pull_request, {ANA: Account("ana", 1)})
    assert selected == ({ANA: APPROVAL} if is_counted else {})
    assert [expected_note in note for note in notes] == [True] * bool(expected_note)
