"""Decides whose approvals count."""

lazy from collections.abc import Callable

lazy from gate.core.errors import Diagnostic
lazy from gate.core.records import Record

# Whether a record's signature is by one of these keys.
type Verifier = Callable[[Record, list[str]], bool]


class Policy:
    def __init__(
        self,
        require_records: bool,
        reviewers: dict[str, dict[str, list[str]]],
        required: list[str],
        quorum: int,
        self_approval: bool,
        verify_signature: Verifier,
        error: Diagnostic | None = None,
        account_ids: dict[str, int] | None = None,
        ci_keys: list[str] | None = None,
    ) -> None:
        self.require_records = require_records
        self.reviewers = reviewers
        self.required = required
        self.quorum = quorum
        self.self_approval = self_approval
        self.account_ids = account_ids or {}  # on the forge, by email
        self.ci_keys = ci_keys or []  # they sign the records of pull request reviews
        self.verify_signature = verify_signature
        self.error = error

    def to_dict(self) -> dict[str, object]:
        """Return the settings as plain values, for the index."""
        return {
            key: value
            for key, value in vars(self).items()
            if key not in ("verify_signature", "error")
        }

    def list_eligible_reviewers(self) -> list[str]:
        return [email for email in self.reviewers if self._is_required(email)]

    def get_keys(self, email: str) -> list[str]:
        if email not in self.reviewers:
            return []
        return self.reviewers[email]["keys"]

    def resolve_owner(self, owner: str) -> list[str]:
        """Return the emails of the reviewers who may approve for the CODEOWNERS name `owner`."""
        if not self.reviewers and not owner.startswith("@"):
            return [owner.lower()]
        return [email for email in self.reviewers if self._matches_any_name(email, [owner])]

    def _matches_any_name(self, email: str, names: list[str]) -> bool:
        reviewer_names = {
            _normalize_name(name) for name in (email, *self.reviewers[email]["groups"]) if name
        }
        return any(_normalize_name(name) in reviewer_names for name in names)

    def _is_required(self, email: str) -> bool:
        return not self.required or self._matches_any_name(email, self.required)

    def get_ineligibility_reason(self, email: str, authors: set[str]) -> str:
        """Return why `email` may not approve a contract by `authors`, or "" if they may."""
        if self.reviewers and email not in self.reviewers:
            return f"{email} is not a reviewer"
        if self.reviewers and not self._is_required(email):
            return f"{email} is not among require_approval_by ({', '.join(self.required)})"
        if not self.self_approval and email in authors:
            return f"{email} drafted, wrote or amended it, and self_approval is false"
        return ""

    def is_review_only(self, email: str) -> bool:
        """Return whether only a forge can authenticate `email`, who has a login and no key."""
        return email in self.account_ids and not self.get_keys(email)

    def is_signed(self, approval: Record) -> bool:
        keys = self.ci_keys if approval.via == "review" else self.get_keys(approval.email)
        return bool(keys and approval.signature) and self.verify_signature(approval, keys)

    def get_rejection_reason(self, approval: Record, authors: set[str]) -> str:
        """Return why `approval` does not count, or "" if it does."""
        reason = self.get_ineligibility_reason(approval.email, authors)
        if approval.via == "review":
            return reason or self._check_review(approval)
        if not reason and self.is_review_only(approval.email):
            return f"{approval.email} has a login and no key, so approves only in a pull request"
        keys = self.get_keys(approval.email)
        if reason or not keys:
            return reason
        if not approval.signature:
            return f"{approval.email} has a key, but the approval is not signed"
        if not self.verify_signature(approval, keys):
            return f"the signature is not by the key of {approval.email} over this record"
        return ""

    def _check_review(self, approval: Record) -> str:
        account_id = self.account_ids.get(approval.email)
        if account_id is None or account_id != approval.review.get("account_id"):
            return f"the review is not by the linked account of {approval.email}"
        if not self.ci_keys and self.get_keys(approval.email):
            return f"{approval.email} has a key, but the config has no ci_keys to sign a review"
        if self.ci_keys and not self.is_signed(approval):
            return "the record of the review is not signed by one of ci_keys"
        return ""


def _normalize_name(name: str) -> str:
    return name.lower().lstrip("@")


def parse_public_key(line: str) -> str:
    """Return the type and body of the SSH public key in `line`, or "" if it has none."""
    words = line.split()
    if len(words) < 2 or not words[0].startswith(("ssh-", "ecdsa-", "sk-")):
        return ""
    kind, body = words[:2]
    if not body.startswith("AAAA") or len(body) < 68 or len(body) % 4:
        return ""
    return f"{kind} {body}"
