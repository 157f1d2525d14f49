"""Selects the reviews that count. No I/O."""

from typing import NamedTuple

from gate.settings.config import Account


class Review(NamedTuple):
    submitted_at: str  # with `id`, the sort key
    id: int
    account_id: int
    commit_id: str
    is_approval: bool  # otherwise it requests changes, or was dismissed


class PullRequest(NamedTuple):
    number: int
    head_id: str
    merge_id: str  # empty until it is merged
    reviews: list[Review]  # without comments, which change nobody's verdict
    # The fields below are read only if a review approves.
    commit_ids: frozenset[str] = frozenset()
    author_ids: frozenset[int] = frozenset()  # who opened it, or wrote or committed any of it
    author_emails: frozenset[str] = frozenset()
    base_changed_at: str = ""
    has_unlisted_commits: bool = False


def select_reviews(
    pull_request: PullRequest, accounts: dict[str, Account]
) -> tuple[dict[str, Review], list[str]]:
    """Return the reviews that count by reviewer's email, and why other approvals do not."""
    emails = {account.id: email for email, account in accounts.items()}
    latest = {review.account_id: review for review in sorted(pull_request.reviews)}
    selected, notes = {}, []
    for review in (review for review in latest.values() if review.is_approval):
        email = emails.get(review.account_id)
        if email is None:
            reason = f"no reviewer on the base has account_id {review.account_id}"
        elif pull_request.has_unlisted_commits:
            reason = "the change has more commits than the forge lists, so its authors are unknown"
        elif review.account_id in pull_request.author_ids or email in pull_request.author_emails:
            reason = f"{email} is an author of the change"
        elif review.submitted_at <= pull_request.base_changed_at:
            reason = f"the base branch was changed after {email} approved"
        else:
            selected[email] = review
            continue
        notes.append(f"Review {review.id} does not count: {reason}.")
    return selected, notes
