"""Merges text with git, parses conflict markers, and resolves a conflict in an entry file."""

import re

from gate import git
from gate.core.merging import merge_entries
from gate.settings.entries import read_entry_file
from registry.storage import entries
from registry.storage.yaml_format import encode_like
from registry.workspace.errors import DeniedError

_MARKER = re.compile(r"([<|=>])\1{6}(?:[ \r\n]|$)")


def merge_text(base: str, ours: str, theirs: str) -> tuple[str, bool]:
    """Return the merged text, and whether it is free of conflict markers."""
    merged, is_clean = git.merge_file(base.encode(), ours.encode(), theirs.encode())
    return merged.decode(), is_clean


def split_conflict(text: str) -> tuple[str, str] | None:
    """Return our and their version of `text`, or None if it has no conflict markers."""
    ours, theirs = [], []
    last_marker = ">"
    for line in text.splitlines(keepends=True):
        marker = _MARKER.match(line)
        if marker and (marker[1] == "<" or last_marker != ">"):
            last_marker = marker[1]
            continue
        if last_marker in "<>":
            ours.append(line)
        if last_marker in "=>":
            theirs.append(line)
    if "".join(ours) == text:
        return None
    return "".join(ours), "".join(theirs)


def merge_entry_file(path: str, base_data: bytes, our_data: bytes, their_data: bytes) -> bytes:
    """Merge the entry by field, and its comments and user-defined keys as text."""
    base, ours, theirs = (read_entry_file(path, data) for data in (base_data, our_data, their_data))
    error = DeniedError("the two sides differ in more than their entry. Merge it by hand.", path)
    if ours.entry.error or theirs.entry.error or ours.entry.id != theirs.entry.id:
        raise error
    if base.entry.error or base.entry.id != ours.entry.id:  # both sides added the file
        (merged,) = merge_entries([], [ours.entry], [theirs.entry])
        base = read_entry_file(path, entries.format_entry_file(merged))
    else:
        (merged,) = merge_entries([base.entry], [ours.entry], [theirs.entry])
    # With the merged entry on every side, only the remaining text can conflict.
    base, ours, theirs = (
        read_entry_file(path, entries.update_entry_file(side, merged))
        for side in (base, ours, theirs)
    )
    if sorted(theirs.text.splitlines()) == sorted(base.text.splitlines()):
        return ours.data  # theirs differs at most in the order of its globs
    text, is_clean = merge_text(base.text, ours.text, theirs.text)
    result = read_entry_file(path, encode_like(our_data, text, path))
    if not is_clean or result.entry.get_comparison_key() != merged.get_comparison_key():
        raise error
    return result.data
