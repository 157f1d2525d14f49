"""Formats the messages of the commits that commands make."""

import re
import textwrap

from gate.core.records import Record
from gate.core.text import escape_unprintable

MAX_SUBJECT_ID_COUNT = 3
# Well within the 100 columns at which commitlint stops by default.
SUBJECT_WIDTH = 90
BODY_WIDTH = 72


def format_commit_message(
    pattern: str, branch: str, records: list[Record], action: str = ""
) -> str:
    """`pattern` is the config's commit_subject. An `action` replaces that of the records."""
    if action:
        subject = _format_subject(pattern, action, "", branch)
    else:
        subject = _format_records_subject(pattern, branch, records)
    trailers = [
        f"Contract: {escape_unprintable(record.contract)}\n"
        f"Contract-Action: {record.action}\n"
        f"Contract-Digest: {record.digest}"
        for record in records
    ]
    parts = (subject, "\n".join(_quote_notes(records)), "\n".join(trailers))
    return "\n\n".join(filter(None, parts)) + "\n"


def _format_records_subject(pattern: str, branch: str, records: list[Record]) -> str:
    action = records[-1].action
    ids = list(dict.fromkeys(record.contract for record in records))
    named = _format_subject(pattern, action, ", ".join(ids), branch)
    if len(ids) == 1 or (len(ids) <= MAX_SUBJECT_ID_COUNT and len(named) <= SUBJECT_WIDTH):
        return named
    return _format_subject(pattern, action, f"{len(ids)} contracts", branch)


def _format_subject(pattern: str, action: str, ids: str, branch: str) -> str:
    values = {"action": action, "id": ids, "branch": branch}
    filled = re.sub(r"\{(action|id|branch)\}", lambda field: values[field[1]], pattern)
    return " ".join(escape_unprintable(filled).split())


def _quote_notes(records: list[Record]) -> list[str]:
    """Return the notes as quoted lines, so that none can be parsed as a trailer."""
    quoted = []
    for note in dict.fromkeys(record.note for record in records):
        for line in note.splitlines():
            pieces = textwrap.wrap(escape_unprintable(line), BODY_WIDTH - 2, break_on_hyphens=False)
            quoted += [f"> {piece}" for piece in pieces] or [">"]
    return quoted
