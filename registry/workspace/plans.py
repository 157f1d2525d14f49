"""Parses an agent's plan: its title, and the paths that it lists under a Scope heading.

Prose can negate or narrow a path, so a Scope section that contains any is rejected.
"""

import re
from dataclasses import dataclass
from typing import NamedTuple
lazy from urllib.parse import unquote

lazy from markdown_it.token import Token

from gate.core.documents import MAX_DOCUMENT_BYTES
from gate.core.errors import GateError
from gate.core.markdown import (
    extract_title,
    find_skipped_block,
    get_mark,
    parse_blocks,
)
from gate.core.text import escape_unprintable

HEADING = re.compile(r"[*_]*(\d+[.)] *)?scope:?[*_]*:?", re.IGNORECASE)
LIST_TYPES = ("bullet_list_open", "ordered_list_open")
SCOPE_FENCE_INFO = ("", "text", "txt", "plain", "plaintext", "glob", "scope", "sh", "bash")
LINE_NUMBERS = r"(?:[:#]L?\d++(?:[-\u2013:,]L?\d++){0,20}+)"
LINK = re.compile(r"\[(.+)\]\(([^\s()]+)\)")
CODE_SPAN = re.compile(rf"(\*{{0,2}}|_{{1,2}})`([^`]+)`{LINE_NUMBERS}?\1")  # perhaps emphasized
# Outside backticks, these may be Markdown syntax instead of part of a glob.
MARKUP = re.compile(r"[\s`\\]|^[*_]+[^*_/].*[*_]$")
PATH_HINT = re.compile(r"[/*]|\.\w")
# Control characters, and those that reorder text: a dialog would not show these as they are.
HIDDEN_CHARACTER = re.compile("[\0-\b\v-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
SCOPE_FORMAT_HINT = (
    "Write one `## Scope` section that contains only a flat list of the paths to edit, relative to "
    "the project root. Each item is one path or glob in backticks, such as `src/orders/**`, with "
    "no other text. Put remarks and exclusions under another `##` heading."
)


class InvalidPlanError(GateError):
    """An error that the plan's author can fix."""

    def __init__(self, message: str, line: int = 0) -> None:
        super().__init__(message, "the plan", line)


class ScopeFormatError(InvalidPlanError):
    def __init__(self, cause: str, line: int) -> None:
        super().__init__(f"{cause}. {SCOPE_FORMAT_HINT}", line)


class ScopeItem(NamedTuple):
    line: int
    path: str  # or a glob, without its markup and line numbers


@dataclass
class Plan:
    text: str
    title: str
    items: list[ScopeItem]  # empty if it has no Scope section


def read_plan(text: str) -> Plan:
    """Parse `text`. Raise InvalidPlanError if it is too large, or its Scope is ambiguous."""
    if len(text.encode(errors="replace")) >= MAX_DOCUMENT_BYTES:
        raise InvalidPlanError(f"keep it within {MAX_DOCUMENT_BYTES >> 20} MiB.")
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    if not text.endswith("\n"):
        text += "\n"
    items = _parse_scope(parse_blocks(text)) if "scope" in text.lower() else []
    if items:
        if match := HIDDEN_CHARACTER.search(text):
            message = f"remove the hidden character {escape_unprintable(match[0])}."
            raise InvalidPlanError(message, text.count("\n", 0, match.start()) + 1)
        if skipped := find_skipped_block(text, ""):
            raise InvalidPlanError(skipped.message, skipped.line)
    return Plan(text, get_plan_title(text), items)


def get_plan_title(text: str | None) -> str:
    return re.sub(r"(?i)^plan:\s*", "", extract_title(text)) or "Plan"


def _parse_scope(tokens: list[Token]) -> list[ScopeItem]:
    starts = [
        index
        for index, token in enumerate(tokens)
        if _is_heading(token) and HEADING.fullmatch(tokens[index + 1].content)
    ]
    if not starts:
        return []
    if len(starts) > 1:
        raise ScopeFormatError("this is a second Scope section", _get_line(tokens[starts[1]]))
    heading = tokens[starts[0]]
    items: list[ScopeItem] = []
    for token in tokens[starts[0] + 3 :]:  # a heading is three tokens
        if _is_heading(token) and token.tag <= heading.tag:
            break
        if token.nesting < 0 or (not token.level and (token.type == "hr" or get_mark(token))):
            continue
        line = _get_line(token)
        if token.type == "inline":
            items.append(_parse_item(token.content, line))
        elif (token.type, token.level) not in (("list_item_open", 1), ("paragraph_open", 2)):
            if cause := _describe_unexpected_block(token, bool(items)):
                raise ScopeFormatError(f"the Scope section contains {cause}", line)
            if token.type == "fence":
                items += _parse_fence(token)
    if not items:
        raise ScopeFormatError("the Scope section lists no path", _get_line(heading))
    return items


def _describe_unexpected_block(token: Token, has_items: bool) -> str:
    """Return "" if `token` starts the one list or fence of the section."""
    if token.level:
        return "a nested list or block"
    if token.type == "heading_open":
        return "a subheading"
    if token.type not in (*LIST_TYPES, "fence"):
        return "text or a table outside its list"
    if token.info.strip().lower() not in SCOPE_FENCE_INFO:
        return f"a fence marked `{token.info.strip()[:80]}`"
    return "a second list or fence" if has_items else ""


def _parse_fence(token: Token) -> list[ScopeItem]:
    items = []
    for line, text in enumerate(token.content.split("\n"), _get_line(token) + 1):
        if len(text.split()) > 1 or (text.strip() and text[0].isspace()):
            raise ScopeFormatError("this line is not one unindented path", line)
        if text.strip():
            items.append(ScopeItem(line, _remove_line_numbers(text.rstrip())))
    return items


def _parse_item(text: str, line: int) -> ScopeItem:
    text = text.removeprefix("[ ] ")
    if link := LINK.fullmatch(text):
        label, path = _parse_path(link[1], line), _remove_line_numbers(unquote(link[2]))
        if not f"/{path}".endswith(f"/{label}"):
            raise ScopeFormatError("this link's text and target are different paths", line)
        return ScopeItem(line, path)
    return ScopeItem(line, _parse_path(text, line))


def _parse_path(text: str, line: int) -> str:
    if code_span := CODE_SPAN.fullmatch(text):
        return _remove_line_numbers(code_span[2].strip())
    if MARKUP.search(text):
        raise ScopeFormatError("this item is not one path with no other text", line)
    return _remove_line_numbers(text)


def _remove_line_numbers(path: str) -> str:
    return re.sub(rf"{LINE_NUMBERS}$", "", path)


def _is_heading(token: Token) -> bool:
    return token.type == "heading_open" and not token.level


def _get_line(token: Token) -> int:
    assert token.map
    return token.map[0] + 1
