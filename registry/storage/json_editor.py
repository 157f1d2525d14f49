"""Changes the value of JSON text, and keeps its comments and the text of unchanged values."""

import json
import re
from typing import Any, NamedTuple

_STRING_OR_COMMENT = re.compile(r'("(?:[^"\\]|\\.)*")|//[^\r\n]*|/\*.*?\*/', re.DOTALL)
_TOKEN_START = re.compile(r"[^\s,:]")
_REMOVED = object()


class Item(NamedTuple):
    """A member of an object, or an element of an array."""

    gap: str  # the whitespace and comments before it, without the comma
    key: str | None
    label: str  # the text from the key up to the value
    text: str


def blank_comments(text: str) -> str:
    """Return `text` with spaces in place of comments, so that offsets stay the same."""
    return _STRING_OR_COMMENT.sub(lambda match: match[1] or re.sub(r"\S", " ", match[0]), text)


def update_json(text: str, value: dict[str, Any]) -> str:
    """Return `text`, which is a JSON object or blank, changed to represent `value`.

    An object or array that changes gets one item per line, in the indentation of `text`.
    """
    editor = _JsonEditor(text)
    if not blank_comments(text).strip():
        if text and not text.endswith("\n"):
            text += editor.newline
        text += "{}" + editor.newline
    blanked = blank_comments(text)
    start, end = blanked.index("{"), blanked.rindex("}") + 1
    return text[:start] + editor.update_value(text[start:end], value, 0) + text[end:]


class _JsonEditor:
    def __init__(self, text: str) -> None:
        self.newline = "\r\n" if "\r\n" in text else "\n"
        first_key = re.search(r'\n([ \t]+)"', blank_comments(text))
        self._indent = first_key[1] if first_key else "  "

    def update_value(self, text: str, value: Any, depth: int) -> str:
        old = json.loads(blank_comments(text))
        if old == value:
            return text
        if type(old) is not type(value) or not isinstance(value, dict | list):
            return self._format_value(value, depth)
        items, end_gap = _split_items(text)
        new_values, added = _match_items(items, old, value)
        parts, comments = [], ""  # `comments` are those of removed items, which are kept
        for item, new_value in zip(items, new_values, strict=True):
            if new_value is _REMOVED:
                comments += item.gap.rstrip()
                for comment in _find_comments(item.label + item.text):
                    comments += self._break_line(depth + 1) + comment
            else:
                gap, comments = self._join_gaps(comments, item.gap, depth + 1), ""
                parts.append(gap + item.label + self.update_value(item.text, new_value, depth + 1))
        comments = self._join_gaps(comments, end_gap, depth + 1).rstrip()
        for label, new_value in added:
            gap, comments = comments + self._break_line(depth + 1), ""
            parts.append(gap + label + self._format_value(new_value, depth + 1))
        if not parts and not comments:
            return text[0] + text[-1]
        return text[0] + ",".join(parts) + comments + self._break_line(depth) + text[-1]

    def _join_gaps(self, comments: str, gap: str, depth: int) -> str:
        if comments:
            return comments + self._break_line(depth) + gap.lstrip()
        if "\n" in gap:
            return gap
        return gap.rstrip() + self._break_line(depth)

    def _break_line(self, depth: int) -> str:
        return self.newline + self._indent * depth

    def _format_value(self, value: Any, depth: int) -> str:
        text = json.dumps(value, indent=self._indent, ensure_ascii=False)
        return text.replace("\n", self._break_line(depth))


def _find_comments(text: str) -> list[str]:
    return [match[0] for match in _STRING_OR_COMMENT.finditer(text) if not match[1]]


def _split_items(text: str) -> tuple[list[Item], str]:
    """Return the items of the object or array `text`, and the gap before its closing bracket."""
    blanked, decoder = blank_comments(text), json.JSONDecoder()

    def find_token(offset: int) -> int:
        return next(_TOKEN_START.finditer(blanked, offset)).start()

    items, end = [], 1
    while (start := find_token(end)) < len(text) - 1:
        gap = text[end:start]
        if (comma := blanked.find(",", end, start)) >= 0:
            gap = text[end:comma] + text[comma + 1 : start]
        key, value_start = None, start
        if text[0] == "{":
            key, key_end = decoder.raw_decode(blanked, start)
            value_start = find_token(key_end)
        _, end = decoder.raw_decode(blanked, value_start)
        items.append(Item(gap, key, text[start:value_start], text[value_start:end]))
    return items, text[end:-1]


def _match_items(items: list[Item], old: Any, new: Any) -> tuple[list[Any], list[tuple[str, Any]]]:
    """Return the new value of each of `items`, or _REMOVED, and the labels and values to append."""
    if isinstance(new, dict):
        values = [new.get(item.key, _REMOVED) for item in items]
        keys = [item.key for item in items]
        for index, item in enumerate(items):
            if item.key in new and item.key in keys[index + 1 :]:  # the last duplicate counts
                values[index] = json.loads(blank_comments(item.text))
        return values, [(json.dumps(key) + ": ", new[key]) for key in new if key not in old]
    values, pending = [], list(new)
    for element in old:
        is_kept = pending and (pending[0] == element or pending[0] not in old)
        values.append(pending.pop(0) if is_kept else _REMOVED)
    return values, [("", element) for element in pending]
