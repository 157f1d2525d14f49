"""Prints rich text on a terminal and plain lines in a pipe, escaping users' text in both."""

import os
import re
import sys
import time
from collections.abc import Iterable, Iterator, Sequence, Sized
from itertools import chain
from typing import Literal
lazy import json

import click
lazy from rich.cells import cell_len
lazy from rich.console import Console
lazy from rich.progress import track
lazy from rich.text import Text

from gate.core.text import escape_unprintable

Span = str | tuple[str, str]  # text, or text and its style
Line = Span | list[Span]

_WORDS_BY_STYLE = {
    "green": ("allow", "approved", "approve", "ok"),
    "yellow": ("warn", "warning", "advice", "proposed", "stale", "expired", "unrecorded"),
    "red": (
        "block",
        "fault",
        "invalid",
        "revoked",
        "revoke",
        "rejected",
        "reject",
        "withdraw",
        "remove",
    ),
    "dim": ("closed", "close", "off"),
}
STYLES = {text: style for style, words in _WORDS_BY_STYLE.items() for text in words}
DIFF_STYLES = {"+": "green", "-": "red", "@": "cyan"}
SOURCE_PREFIX = "│ "  # before each line of a document, so that none can imitate our output
COLUMN_GAP = "  "  # between columns
WORD = r"(?:`[^`]+`|\S)+"  # a `command` counts as one word
SHORT_ID_LENGTH = 10  # characters of a commit's id
MIN_PROGRESS_ITEM_COUNT = 200
ITEMS_BEFORE_PROGRESS = 2000
SECONDS_BEFORE_PROGRESS = 1


def style_keyword(text: str) -> Span:
    """Return the verdict, state or action `text` with its colour."""
    return text, STYLES.get(text, "")


def format_count(count: int, noun: str) -> str:
    if count == 1:
        return f"1 {noun}"
    return f"{count:,} {noun}s"


def to_json(value: object) -> str:
    return json.dumps(value, sort_keys=True, separators=(",", ":"))


def emit_json(value: object) -> None:
    sys.stdout.write(to_json(value) + "\n")


def print_lines(*lines: Line) -> None:
    output = OutputBuffer()
    output.add_lines(lines)
    output.flush_output(pager=False)


def print_notice(message: str) -> None:
    """Print `message` on stdout, highlighted."""
    print_lines((message, "yellow"))


def print_warning(message: str) -> None:
    """Print `message` on stderr, so that it stays out of machine-readable output."""
    click.echo(f"contracts: {escape_unprintable(message)}", err=True)


def track_progress[Item](items: Iterable[Item], title: str) -> Iterable[Item]:
    """Return `items`, with a progress bar if stderr is a terminal and the work is long."""
    if not sys.stderr.isatty():
        return items
    if isinstance(items, Sized) and len(items) >= MIN_PROGRESS_ITEM_COUNT:
        return _track_with_bar(items, title)
    return _track_after_delay(iter(items), title)


def _track_after_delay[Item](items: Iterator[Item], title: str) -> Iterator[Item]:
    """Yield `items`, and start the progress bar once they prove to be many or slow."""
    deadline = time.monotonic() + SECONDS_BEFORE_PROGRESS
    for count, item in enumerate(items):
        if count >= ITEMS_BEFORE_PROGRESS or time.monotonic() > deadline:
            yield from _track_with_bar(chain([item], items), title)
        else:
            yield item


def _track_with_bar[Item](items: Iterable[Item], title: str) -> Iterable[Item]:
    return track(items, title, console=_create_console(stderr=True), transient=True)


class OutputBuffer:
    """Collects output, and prints it at once."""

    def __init__(self) -> None:
        self.is_rich = sys.stdout.isatty()
        self._plain_lines: list[str] = []
        self._rich_lines: list[Text] = []
        if self.is_rich:
            self._console = _create_console()

    def add_line(self, line: Line = "", indent: int = 0, hang: int = 2) -> None:
        """Add `line`, wrapped at words, with continuation lines indented by `hang` columns."""
        if not self.is_rich:
            self._plain_lines.append(" " * indent + _to_plain_text(line))
            return
        text = _to_rich_text(" " * indent) + _to_rich_text(line)
        text.highlight_regex("`[^`]+`", "bold")
        margin = len(text.plain) - len(text.plain.lstrip(" "))
        width = self._console.width
        for piece in _wrap_text(text, width, margin + hang):
            self._rich_lines += piece.wrap(self._console, width, overflow="fold")

    def add_lines(self, lines: Iterable[Line]) -> None:
        for line in lines:
            self.add_line(line)

    def add_source(self, text: str, is_diff: bool = False) -> None:
        """Add `text` unrendered, since rendering Markdown would hide some of it."""
        for line in text.rstrip("\n").expandtabs(4).split("\n"):
            if not self.is_rich:
                self._plain_lines.append("| " + escape_unprintable(line))
                continue
            style = ""
            if is_diff:
                style = DIFF_STYLES.get(line[:1], "")
            self._add_source_line(_to_rich_text((line, style)))

    def _add_source_line(self, text: Text) -> None:
        width = self._console.width - len(SOURCE_PREFIX)
        pieces = [text]
        if text.cell_len > width:
            pieces = list(text.wrap(self._console, width - len(COLUMN_GAP), overflow="fold"))
        # Continuation lines are indented, or the end of a comment could pass for a command.
        prefix = SOURCE_PREFIX
        for piece in pieces:
            self._rich_lines.append(_to_rich_text([(prefix, "dim")]) + piece)
            prefix = SOURCE_PREFIX + COLUMN_GAP

    def add_table(
        self, headers: Sequence[str], rows: Iterable[Sequence[Line]], whole: int = 1
    ) -> None:
        """Columns, of which the last wraps at words. No word is ever split or cut.

        A row that is too wide for that keeps its first `whole` columns, and goes on below them.
        In a pipe there are tabs between the fields, and no header.
        """
        if not self.is_rich:
            self._plain_lines += ["\t".join(map(_to_plain_text, row)) for row in rows]
            return
        cells = [[_to_rich_text(cell) for cell in row] for row in rows]
        if any(headers):
            cells.insert(0, [_to_rich_text((header, "dim")) for header in headers])
        widths = [max(cell.cell_len for cell in column) for column in zip(*cells, strict=True)]
        for row in cells:
            self._rich_lines += _layout_row(row, widths, whole, self._console.width)

    def flush_output(self, pager: bool = True) -> None:
        if not self.is_rich:
            sys.stdout.write("".join(line + "\n" for line in self._plain_lines))
            return
        with self._console.capture() as captured:
            for line in self._rich_lines:
                line.rstrip()
                self._console.print(line, soft_wrap=True)
        # A CI runner may allocate a terminal, but nobody is there to quit the pager.
        is_interactive = sys.stdin.isatty() and not os.environ.get("CI")
        if pager and is_interactive and len(self._rich_lines) >= self._console.height:
            os.environ.setdefault("LESS", "FRX")
            click.echo_via_pager(captured.get().removesuffix("\n"), color=True)
        else:
            sys.stdout.write(captured.get())


def _layout_row(row: list[Text], widths: list[int], whole: int, width: int) -> Iterable[Text]:
    """Return the lines of one table row."""
    *leading, last = row
    start = _pad_columns(leading, widths)
    longest = max(map(cell_len, re.findall(WORD, last.plain)), default=0)
    if start.cell_len + longest <= width:
        return _wrap_text(start + last, width, start.cell_len, keep=len(start))
    first = _pad_columns(row[:whole], widths)
    first.rstrip()
    if first.cell_len > width:
        first, whole = row[0], 1
    margin = " " * (len(first.plain) - len(first.plain.lstrip())) + COLUMN_GAP
    rest = _to_rich_text(margin) + _to_rich_text(COLUMN_GAP).join(
        cell for cell in row[whole:] if cell.plain
    )
    lines = [first, *_wrap_text(rest, width, len(margin))]
    return [line for line in lines if line.plain.strip()]


def _pad_columns(cells: list[Text], widths: list[int]) -> Text:
    line = _to_rich_text("")
    for cell, width in zip(cells, widths, strict=False):
        line.append(cell).append(" " * (width - cell.cell_len) + COLUMN_GAP)
    return line


def _wrap_text(text: Text, width: int, hang: int, keep: int = 0) -> Iterator[Text]:
    """Wrap `text` at words after its first `keep` characters, with a `hang`-column indent."""
    plain = text.plain
    start = 0
    indent = 0
    for match in re.compile(WORD).finditer(plain, keep):
        is_over = indent + cell_len(plain[start : match.end()]) > width
        if is_over and plain[start : match.start()].strip():
            line = _to_rich_text(" " * indent) + text[start : match.start()]
            line.rstrip()
            yield line
            start = match.start()
            indent = hang
    yield _to_rich_text(" " * indent) + text[start:]


def _iter_spans(line: Line) -> Iterator[tuple[str, str]]:
    if not isinstance(line, list):
        line = [line]
    for span in line:
        if isinstance(span, str):
            yield escape_unprintable(span), ""
        else:
            yield escape_unprintable(span[0]), span[1]


def _to_plain_text(line: Line) -> str:
    if isinstance(line, str):
        return escape_unprintable(line)
    return "".join(text for text, _ in _iter_spans(line))


def _to_rich_text(line: Line) -> Text:
    return Text.assemble(*_iter_spans(line))


def _create_console(stderr: bool = False) -> Console:
    colours: Literal["auto"] | None = "auto"
    if os.environ.get("NO_COLOR"):
        colours = None
    return Console(color_system=colours, highlight=False, markup=False, emoji=False, stderr=stderr)
