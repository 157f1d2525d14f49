"""Records an approval of exactly what the reviewer was shown, signed if they have a key."""

import re
from collections.abc import Sequence

from gate.core.markdown import extract_commands, find_skipped_block
from gate.core.models import Action, Via
from gate.core.policy import Policy
from registry.workflow.change import Change
from registry.workflow.tasks import Validity
from registry.workflow.writers import require_other_writer
from registry.workspace.contract import Contract
from registry.workspace.credentials import require_no_credential
from registry.workspace.errors import CommandError, DeniedError, raise_first_error
lazy from gate.settings.project import read_config
lazy from registry.workflow.signing import sign_record

# The identities under which coding agents and CI jobs commit.
BOT_EMAIL = re.compile(
    r"(?i).*\[bot\]@.*|(\d+\+)?(copilot|github-actions)@users\.noreply\.github\.com"
    r"|no-?reply@(anthropic\.com|openai\.com|github\.com|opencode\.ai|aider\.chat)"
    r"|(actions?|copilot|github-actions)@github\.com|claude@anthropic\.com|codex@openai\.com"
    r"|cursoragent@cursor\.com|aider@aider\.chat|openhands@all-hands\.dev|amp@ampcode\.com"
)


def require_approvable(
    contract: Contract, policy: Policy, author_email: str, is_own_draft: bool = False
) -> None:
    entry = contract.entry
    raise_first_error([policy.error])
    if entry.path and contract.text is None:
        raise CommandError(
            f"{entry.id}: its document {entry.path} is missing or unreadable. Restore it."
        )
    if re.search("[\0\ud800-\udfff]", contract.text or ""):
        raise CommandError(
            f"{entry.path} is not UTF-8 text, so it cannot be shown. Save it as UTF-8."
        )
    raise_first_error([find_skipped_block(contract.text, entry.path or entry.id)])
    require_no_credential(contract.text, entry.path or "the document")
    if BOT_EMAIL.fullmatch(author_email):
        raise DeniedError(
            f"git's user is {author_email}, which is a bot's identity, and only a person approves. "
            "Set your own with `git config user.email`, and unset any GIT_AUTHOR_EMAIL."
        )
    if policy.is_review_only(author_email.lower()):
        raise DeniedError(
            f"{author_email} has a login and no key, so approves only in a pull request. To "
            "approve here too, run `contracts reviewers add EMAIL --key FILE`."
        )
    if is_own_draft and not policy.self_approval:
        raise DeniedError(
            "self_approval is false, so nobody may both draft and approve. Use `draft` or, for "
            "another author's commit, `allow --commit REV`."
        )
    if reason := policy.get_ineligibility_reason(author_email.lower(), contract.graph.authors):
        remediation = "Another reviewer must approve"
        if policy.reviewers:
            remediation += "; `contracts reviewers` lists them"
        raise DeniedError(f"{reason}. {remediation}.")


def add_approval(
    change: Change,
    shown: Contract,
    action: Action,
    note: str,
    validity: Validity,
    via: Via | None = None,
    ratifies: Sequence[dict[str, str]] = (),
) -> None:
    """Add an approval of `shown`, whose parents are only the records that the reviewer saw.

    `ratifies` has the record field of each uncovered commit that the reviewer was shown.
    """
    is_own_draft = action == "allow" and validity.task != "ratification"
    require_approvable(shown, change.policy, change.author_email, is_own_draft)
    require_other_writer(change, shown)
    current = change.reload_contract(shown, is_new=action == "allow")
    if not shown.record_hashes <= current.record_hashes:
        raise CommandError(f"the records of {shown.entry.id} changed meanwhile. Run this again.")
    fields: dict[str, object] = {"ratifies": list(ratifies)}
    fields["invariants"] = bool(extract_commands(shown.text, "invariant"))
    if validity.task:
        fields |= {"task": validity.task, "session": validity.session, "head": change.get_head()}
        fields["staged"] = change.is_staged(current)
    record = shown.build_record(
        action, change.author_email, note, validity.expires, via, None, fields
    )
    # Outside the main worktree, the branch's own reviewer list may require a signature too.
    for policy in (change.policy, read_config(change.tree).build_policy([])):
        if policy.get_keys(record.email) and not record.signature:
            record = sign_record(record, change.writer.user_repository, policy)
    change.add_record(current, record)
