"""Refuses text with a well-known credential shape, because records are never rewritten."""

import re
from collections.abc import Iterable

from gate.core.records import RETIRE_HINT, Record
from registry.workspace.errors import CommandError

# Each pattern starts with a literal, so that the search is linear.
PATTERNS = {
    "a private key": r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,10}-----(?:\\n|[\s>\"'])+"
    r"(?:[\w-]+: [^\n]{0,80}\s+){0,3}[A-Za-z0-9+/]{40}",
    "an Anthropic key": r"sk-ant-[a-z]+\d\d-[\w-]{32,}",
    "an OpenAI key": r"sk-(?:(?:proj|svcacct|admin)-[\w-]{40,}|[A-Za-z0-9]{40,})",
    "an AWS access key": r"A[KS]IA[A-Z2-7]{16}\b",
    "a GitHub token": r"gh[pousr]_[A-Za-z0-9]{36,}|github_pat_\w{60,}",
    "a GitLab token": r"glpat-[\w-]{20,}",
    "a Google key": r"AIza[\w-]{35}|GOCSPX-[\w-]{28}",
    "a Slack token": r"xox[abeprs]-\d[\w-]{20,}",
    "a Slack webhook": r"hooks\.slack\.com/services/T\w+/B\w+/\w{24}",
    "a Stripe key": r"[rs]k_live_[A-Za-z0-9]{20,}|whsec_[A-Za-z0-9]{32,}",
    "an npm token": r"npm_[A-Za-z0-9]{36}",
    "a PyPI token": r"pypi-AgE[\w-]{50,}",
    "a Hugging Face token": r"hf_[A-Za-z0-9]{34,}",
    "a SendGrid key": r"SG\.[\w-]{22}\.[\w-]{43}",
}
PLACEHOLDER = re.compile(r"(?i)example|your[-_]|(\w)\1{7}")
DIRECTORY_HEADER = re.compile(r"(?m)^==> (.*) <==$")


class CredentialError(CommandError):
    pass


def find_credential(text: str) -> tuple[str, int] | None:
    """Return the kind and the offset of a credential in `text`."""
    for kind, pattern in PATTERNS.items():
        for match in re.finditer(pattern, text, re.ASCII):
            is_inside_word = text[match.start() - 1 : match.start()].isalnum()
            if not is_inside_word and not PLACEHOLDER.search(match[0]):
                return kind, match.start()
    return None


def require_no_credential(text: str | None, source: str) -> None:
    """Raise CredentialError, which names the line of `source` and never the value."""
    if not text or not (found := find_credential(text)):
        return
    kind, end = found
    start = 0
    if text.startswith("==> "):  # the document is a directory
        for header in DIRECTORY_HEADER.finditer(text, 0, end):
            start, name = header.end() + 1, header[1]
        source = f"{source}/{name}" if start else source
    raise CredentialError(
        f"line {text.count('\n', start, end) + 1} of {source} has what looks like {kind}, and git "
        "would keep it for good. Remove it, or name the variable that holds it."
    )


def advise_against_restoring(originals: Iterable[Record]) -> str:
    """Return the advice for damaged records whose `originals` held a credential, or ""."""
    if any(find_credential(f"{record.note}\n{record.text}") for record in originals):
        return f"It held a credential, so do not restore it. {RETIRE_HINT}"
    return ""
