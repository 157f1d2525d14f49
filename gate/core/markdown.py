"""Extracts a document's title and acceptance commands, parsing it as CommonMark."""

from functools import cache, lru_cache
lazy import re
lazy from collections.abc import Iterator
lazy from typing import Literal

lazy from markdown_it import MarkdownIt
lazy from markdown_it.token import Token

from gate.core.document_bundle import split_files
from gate.core.errors import Diagnostic
from gate.core.records import Record, normalize_document

type Mark = Literal["check", "invariant"]  # the info string of a fenced block of commands

MARKS: tuple[Mark, ...] = ("check", "invariant")
TITLE_LINES = 50  # only this many lines are searched for a title
# The files whose heading may name a directory document. OpenSpec and Kiro use generic headings.
TITLED_FILES = ("", "README.md", "spec.md", "proposal.md")
GENERIC_TITLES = ("Proposal",)
# These patterns stay uncompiled, since most processes that import this module need none of them.
SHELL_NAME = r"(?:(?:ba|z)?sh|shell|console)"
# A word of an info string that was meant as the mark: `check`, `.check`, `sh-check`, `checks`.
MARK_WORD = rf"\.?(?:{SHELL_NAME}[-_/.])?MARKs?(?:[-_/]{SHELL_NAME})?"
ATTRIBUTE = r"""(?<![\w-])[\w-]++=(?:"[^"]*"|'[^']*'|\S*)"""
# What resembles a fence and its info string: at the start of a line, or at the end of one.
FENCE_LINE = r"^[-+*>\d.)\s]*+(?:\[ \] )?(`{2,}+|~{3,}+)([^`]*+|[^`\s]++\s[^`]++`{3,})$"
TRAILING_FENCE = rf"(```|~~~) ?((?:{SHELL_NAME} )?MARK)$"


def extract_commands(text: str | None, mark: Mark) -> list[str]:
    """Return the lines of each `mark` block in `text`, except comments and blank lines."""
    commands = []
    # Normalized as for the digest, so that texts with equal digests have equal commands.
    for _, body in split_files(normalize_document(text or "")):
        for block in _iter_command_blocks(body, mark):
            lines = [line.strip(" \t") for line in block.split("\n")]
            commands += [line for line in lines if line and not line.startswith("#")]
    return commands


def extract_approved_commands(approval: Record) -> list[str]:
    """Return the commands that the author of `approval` was shown."""
    marks = MARKS if approval.has_invariants else MARKS[:1]
    return [command for mark in marks for command in extract_commands(approval.text, mark)]


def find_skipped_block(
    text: str | None, path: str, marks: tuple[Mark, ...] = MARKS
) -> Diagnostic | None:
    """Return an error for a block in `text` that resembles one with one of `marks` but is none.

    Running it instead would add commands to stored approvals, whose reviewers were not shown them.
    """
    for name, body in split_files(normalize_document(text or "")):
        for mark in marks:
            for line_index, marker, info in _iter_marked_lines(body, mark):
                if cause := _describe_skipped_block(body, mark, line_index, marker, info):
                    message = f"this {mark} block would not run: {cause}."
                    return Diagnostic(f"{path}/{name}" if name else path, line_index + 1, message)
    return None


def get_mark(token: Token) -> Mark | None:
    """Return the mark of `token`, if it is a fenced block of commands."""
    words = token.info.lower().split()[:1] if token.type == "fence" else []
    return next((mark for mark in MARKS if mark in words), None)


def extract_title(text: str | None) -> str:
    """Return the first top-level heading of `text`, or "" if it has none."""
    files = dict(split_files(text or ""))
    for name in TITLED_FILES:
        title = " ".join(_find_first_heading(files.get(name, "")).split())
        if title and not (name and title in GENERIC_TITLES):
            return title.replace("\\*", "*").replace("\\_", "_")
    return ""


def _find_first_heading(body: str) -> str:
    if not body:
        return ""
    first_line = body.partition("\n")[0]
    if first_line.startswith("# ") and "#" not in first_line[2:]:  # the usual case needs no parser
        return first_line[2:]
    tokens = parse_blocks("\n".join(body.split("\n", TITLE_LINES)[:TITLE_LINES]))
    for index, token in enumerate(tokens):
        if (token.type, token.tag, token.level) == ("heading_open", "h1", 0):
            return tokens[index + 1].content
    return ""


def _iter_command_blocks(body: str, mark: Mark) -> Iterator[str]:
    has_fence = "```" in body or "~~~" in body
    if has_fence and mark in body.lower():
        yield from (token.content for token in parse_blocks(body) if get_mark(token) == mark)


def _iter_marked_lines(body: str, mark: Mark) -> Iterator[tuple[int, str, str]]:
    """Yield the index, fence marker and info string of each line that resembles a `mark` fence."""
    mark_word, trailing_fence = (p.replace("MARK", mark) for p in (MARK_WORD, TRAILING_FENCE))
    for line_index, line in enumerate(body.lower().split("\n")):
        if mark in line and (
            match := re.match(FENCE_LINE, line) or re.search(trailing_fence, line)
        ):
            info = re.sub(r"""="[^"]* [^"]*"|='[^']* [^']*'""", "=", match[2])  # a caption
            words = re.split(r"""[\s,:;=|"'(){}\[\]]""", info)
            if any(re.fullmatch(mark_word, word) for word in words):
                yield line_index, match[1], match[2]


def _describe_skipped_block(body: str, mark: Mark, line_index: int, marker: str, info: str) -> str:
    """Return why the fence at `line_index` is skipped, or "" if it runs or is only quoted."""
    token = _index_literal_blocks(body).get(line_index)
    if token is None or token.map is None:
        return f"put ```{mark} on a line of its own, indented no more than the text before it"
    offset = line_index - token.map[0]
    if token.type == "html_block":
        if offset in _find_commented_lines(token.content):
            return ""
        return f"the HTML on line {token.map[0] + 1} contains it. End that, then add a blank line"
    if offset:
        is_closed = _count_lines(token.content) + 2 == token.map[1] - token.map[0]
        if is_closed and not marker.startswith(token.markup):
            return ""
        return f"the fence on line {token.map[0] + 1} contains it. Close that, or make it longer"
    if get_mark(token) != mark:
        return f"mark it `{mark}` alone, not `{token.info.strip()[:80]}`"
    if re.sub(rf"{ATTRIBUTE}|\{{[^{{}}]*\}}|\b{SHELL_NAME}\b", "", info).split() != [mark]:
        return f"move the text after `{mark}` to the next line, or remove it"
    return ""


@lru_cache(maxsize=1)  # this and the next two run for each marked line of a block
def _count_lines(content: str) -> int:
    return content.removesuffix("\n").count("\n") + 1


@lru_cache(maxsize=1)
def _find_commented_lines(html: str) -> set[int]:
    """Return the indexes of the lines of `html` that start inside a closed comment."""
    line_indexes: set[int] = set()
    line_index = 0
    for part in html.split("-->")[:-1]:
        before, _, comment = part.partition("<!--")
        start = line_index + before.count("\n")
        line_index = start + comment.count("\n")
        line_indexes.update(range(start + 1, line_index + 1))
    return line_indexes


@lru_cache(maxsize=1)
def _index_literal_blocks(body: str) -> dict[int, Token]:
    """Return the fence or HTML block that contains each line of `body`, by line index."""
    blocks = [token for token in parse_blocks(body) if token.type in ("fence", "html_block")]
    return {index: token for token in blocks if token.map for index in range(*token.map)}


@lru_cache(maxsize=1)  # a command extracts several things from one document
def parse_blocks(body: str) -> list[Token]:
    return _get_parser().parse(body)


@cache
def _get_parser() -> MarkdownIt:
    return MarkdownIt("commonmark").disable("inline")
