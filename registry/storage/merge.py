"""Three-way merge of the manifest: `contracts[]` by id, and the remainder as text."""

import re
from typing import Any, NamedTuple

from gate.core.errors import GateError
from gate.core.merging import merge_entries
from gate.core.models import MANIFEST_FILE, Entry
from gate.settings.manifest import Manifest, parse_manifest
from registry.storage import entries
from registry.storage.conflicts import merge_text
from registry.storage.excerpt import edit_excerpts, get_items_by_id
from registry.storage.yaml_editor import YamlEditor
from registry.storage.yaml_format import encode_like
from registry.workspace.errors import CommandError

_COMMENT = re.compile(r"(?<!\S)#[^\r\n]*")
_PLACEHOLDER = "\x01contracts\n"  # replaces the entries while git merges the remainder


class ManualMergeError(CommandError):
    def __init__(self, reason: str) -> None:
        super().__init__(f"{reason}. Merge it by hand.", MANIFEST_FILE)


class EntryText(NamedTuple):
    """An item of a block list, with the comments above it."""

    start: int
    end: int
    lines: list[str]  # without the list's indentation


def merge_manifest(base_data: bytes, our_data: bytes, their_data: bytes) -> tuple[bytes, bool]:
    """Return the merged manifest, and whether it is free of conflict markers."""
    sides = [parse_manifest(data) for data in (our_data, base_data, their_data)]
    ours, base, theirs = (get_items_by_id(side).items() for side in sides)
    changed_ids = {contract_id for contract_id, _ in (ours ^ base) | (theirs ^ base)}
    if data := edit_excerpts(sides, changed_ids, _try_clean_merge):
        return data, True
    return _merge_sides(*sides)


def _try_clean_merge(ours: Manifest, base: Manifest, theirs: Manifest) -> bytes | None:
    data, is_clean = _merge_sides(ours, base, theirs)
    return data if is_clean else None


def _merge_sides(ours: Manifest, base: Manifest, theirs: Manifest) -> tuple[bytes, bool]:
    _require_mergeable(base, ours, theirs)
    merged = _merge_entry_lists(base, ours, theirs)
    remainders = [_split_off_entries(side)[0] for side in (base, merged, theirs)]
    remainder, is_clean = merge_text(*remainders)
    if remainder.count(_PLACEHOLDER) != remainders[1].count(_PLACEHOLDER):
        raise ManualMergeError("the two sides lay out `contracts` differently")
    _, entry_list = _split_off_entries(merged)
    comments = _find_lost_comments(base, theirs, remainder.replace(_PLACEHOLDER, entry_list))
    text = remainder.replace(_PLACEHOLDER, comments + entry_list)
    data = encode_like(ours.data, text, MANIFEST_FILE)
    expected = entries.get_comparison_keys(merged.entries)
    if is_clean and entries.get_comparison_keys(parse_manifest(data).entries) != expected:
        raise ManualMergeError("its entries depend on what else has changed")
    _require_unknown_fields_merged(base, theirs, merged)
    return data, is_clean


def _get_ids(side: Manifest) -> set[str]:
    return {entry.id for entry in side.entries}


def _require_mergeable(base: Manifest, ours: Manifest, theirs: Manifest) -> None:
    if any(len(_get_ids(side)) < len(side.entries) for side in (base, ours, theirs)):
        raise ManualMergeError("some entries have no id of their own")
    their_fields, *other_fields = map(entries.get_non_entry_fields, (theirs, base, ours))
    if theirs.document.contracts_parent.is_flow and their_fields not in other_fields:
        raise ManualMergeError("`contracts` may share its lines with other changes")


def _require_unknown_fields_merged(base: Manifest, theirs: Manifest, merged: Manifest) -> None:
    """Raise if `merged` lost a change that `theirs` made to a user-defined key of an entry."""
    old, new, result = map(_get_unknown_fields, (base, theirs, merged))
    common_ids = _get_ids(theirs) & _get_ids(merged)
    for field in old | new:
        contract_id, key = field
        if contract_id in common_ids and new.get(field) not in (old.get(field), result.get(field)):
            raise ManualMergeError(f"`{key}` of {contract_id} does not merge")


def _get_unknown_fields(side: Manifest) -> dict[tuple[str, str], Any]:
    return {
        (entry.id, key): value
        for entry, node in zip(side.entries, side.document.entry_nodes, strict=True)
        for key, value in entries.get_unknown_fields(node).items()
    }


def _find_lost_comments(base: Manifest, theirs: Manifest, merged: str) -> str:
    """Return the comments that `theirs` added and `merged` lacks, one per line."""
    known = {*_COMMENT.findall(base.text), *_COMMENT.findall(merged)}
    lost = [comment for comment in _COMMENT.findall(theirs.text) if comment not in known]
    newline = YamlEditor(merged).newline
    return "".join(comment + newline for comment in dict.fromkeys(lost))


def _split_off_entries(side: Manifest) -> tuple[str, str]:
    """Return the text with a placeholder for the lines of `contracts`, and those lines."""
    parent, text, entry_list = side.document.contracts_parent, side.text, ""
    if parent.kind == "map" and "contracts" in parent.keys:
        editor = YamlEditor(text)
        start = editor.find_line_start(parent.keys["contracts"].start)
        end = editor.find_line_end(parent.value["contracts"].end)
        if _has_block_list(side):
            end = editor.find_item_end(side.document.entry_nodes[-1])
        text, entry_list = text[:start] + _PLACEHOLDER + text[end:], text[start:end]
    return text.removesuffix("\n") + "\n", entry_list


def _has_block_list(side: Manifest) -> bool:
    node = side.document.contracts
    return bool(side.entries and node and not node.is_flow and not node.is_alias)


def _merge_entry_lists(base: Manifest, ours: Manifest, theirs: Manifest) -> Manifest:
    """Return `ours` with the merged entries."""
    merged = merge_entries(base.entries, ours.entries, theirs.entries)
    try:
        sides = [_set_statuses(side, merged) for side in (base, ours, theirs)]
        return _set_entries(_merge_entry_texts(*sides), merged)
    except GateError:  # their text is not valid in ours, as when it uses an anchor that we lack
        return _set_entries(ours, merged)


def _set_entries(side: Manifest, merged: list[Entry]) -> Manifest:
    side = parse_manifest(entries.update_manifest_entries(side, merged))
    return parse_manifest(entries.retain_entries(side, {entry.id for entry in merged}))


def _set_statuses(side: Manifest, merged: list[Entry]) -> Manifest:
    """Give `side` the merged statuses, so that a change to an adjacent line is no conflict."""
    statuses = {entry.id: entry.status for entry in merged if not entry.error}
    changed = [
        entry.replace(status=statuses[entry.id])
        for entry in side.entries
        if not entry.error and statuses.get(entry.id, entry.status) != entry.status
    ]
    if not changed:
        return side
    return parse_manifest(entries.update_manifest_entries(side, changed))


def _merge_entry_texts(base: Manifest, ours: Manifest, theirs: Manifest) -> Manifest:
    """Return `ours` with the text, including comments, of the entries that `theirs` changed."""
    if theirs.entries and not ours.entries and not base.entries:
        # Their first entry starts the list, and its text is then merged like any other change.
        ours = base = parse_manifest(entries.update_manifest_entries(ours, theirs.entries[:1]))
    base_texts, our_texts, their_texts = map(_get_entry_texts, (base, ours, theirs))
    if not our_texts:
        return ours
    editor, last_node = YamlEditor(ours.text), ours.document.entry_nodes[-1]
    indent, known_ids = editor.find_dash(last_node).column, _get_ids(base) | _get_ids(ours)
    added: list[str] = []
    for contract_id, their_text in their_texts.items():
        base_text, our_text = base_texts.get(contract_id), our_texts.get(contract_id)
        if contract_id not in known_ids:
            added += their_text.lines
        elif base_text and our_text and their_text.lines != base_text.lines:
            lines = _merge_lines(base_text.lines, our_text.lines, their_text.lines)
            editor.insert_lines(our_text.start, lines, indent)
            editor.replace_text(our_text.start, our_text.end, "")
    if added:
        editor.insert_lines(editor.find_item_end(last_node), added, indent)
    return parse_manifest(editor.apply_edits().encode())


def _get_entry_texts(side: Manifest) -> dict[str, EntryText]:
    if not _has_block_list(side):
        return {}
    document, texts = side.document, {}
    editor = YamlEditor(document.text)
    start = editor.find_line_end(document.contracts_parent.keys["contracts"].end)
    for entry, node in zip(side.entries, document.entry_nodes, strict=True):
        end, indent = editor.find_item_end(node), editor.find_dash(node).column
        lines = document.text[start:end].splitlines()
        dedented = [line[:indent].lstrip(" ") + line[indent:] for line in lines]
        texts[entry.id] = EntryText(start, end, dedented)
        start = end
    return texts


def _merge_lines(base: list[str], ours: list[str], theirs: list[str]) -> list[str]:
    """On a conflict return `ours`: the entry's fields are set afterwards."""
    if ours == base:
        return theirs
    text, is_clean = merge_text(*("\n".join(lines) + "\n" for lines in (base, ours, theirs)))
    return text.splitlines() if is_clean else ours
