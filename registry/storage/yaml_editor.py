"""Edits YAML text in place, and leaves every other byte unchanged."""

import re
from typing import Any, NamedTuple

from gate.core.models import CONFIG_FILE, MANIFEST_FILE
from gate.settings.config import Config
from gate.settings.yaml_tree import Node
from registry.storage.record_file import PRETTIER_WIDTH
from registry.storage.yaml_format import (
    PLAIN,
    encode_like,
    format_block,
    format_flow,
    format_scalar,
)
from registry.workspace.errors import CommandError

_DASH = re.compile(r"^( *)-( +|(?=\r?$))", re.MULTILINE)


class Edit(NamedTuple):
    start: int
    end: int
    text: str


class Dash(NamedTuple):
    """The dash before an item of a block list."""

    line_start: int
    column: int


class YamlEditor:
    """Collects edits to `text`, addressed by the nodes that were parsed from it."""

    def __init__(self, text: str, file: str = MANIFEST_FILE) -> None:
        self._original = text
        self._file = file
        self.text = re.sub("\r(?!\n)", "\n", text)  # same offsets; every line ends in LF
        self.newline = _detect_newline(text)
        self._edits: list[Edit] = []

    def apply_edits(self) -> str:
        parts, offset = [], 0
        for edit in sorted(self._edits, key=lambda edit: edit.start):
            parts += [self._original[offset : edit.start], edit.text]
            offset = max(offset, edit.end)
        return "".join([*parts, self._original[offset:]])

    def replace_text(self, start: int, end: int, new: str) -> None:
        self._edits.append(Edit(start, end, new))

    def find_line_start(self, offset: int) -> int:
        return self.text.rfind("\n", 0, offset) + 1

    def find_line_end(self, offset: int) -> int:
        """Return the offset after the line that contains a value ending at `offset`."""
        return self.text.find("\n", max(offset - 1, 0)) + 1 or len(self.text)

    def insert_lines(self, offset: int, lines: list[str], indent: int) -> None:
        new = self.newline.join((" " * indent + line).rstrip(" ") for line in lines)
        if offset == 0 or self.text[offset - 1] == "\n":
            self.replace_text(offset, offset, new + self.newline)
        else:  # the last line has no line ending
            self.replace_text(offset, offset, self.newline + new)

    def set_value(self, parent: Node, key: str, value: Any, after: str = "") -> None:
        """Set `key` in the map `parent`, overriding an inherited value.

        A new key is added last, or below the key `after`.
        """
        if parent.kind == "null":
            self.insert_lines(len(self.text), format_block({key: value}), 0)
        elif parent.is_alias or parent.kind != "map":
            message = f"cannot set {key} there. Write it out as a plain map."
            raise CommandError(message, self._file, parent.line)
        elif key in parent.keys:
            self._replace_value(parent, key, value)
        elif parent.is_flow:
            self._append_in_flow(parent, f"{format_flow(key)}: {format_flow(value)}")
        else:
            previous = parent
            if after in parent.keys:
                previous = parent.value[after]
            self.insert_lines(
                self.find_line_end(previous.end),
                format_block({key: value}),
                self._get_indent(parent),
            )

    def append_items(self, parent: Node, key: str, values: list[Any]) -> None:
        self.update_list(parent, key, [], values)

    def update_list(self, parent: Node, key: str, removed: list[Node], added: list[Any]) -> None:
        """Delete `removed` from the list under `key`, and append `added`."""
        kept = [item for item in parent.get_items(key) if item not in removed]
        node = _get_literal_list(parent, key)
        if node is None or not kept:
            self.set_value(parent, key, [*(item.to_python() for item in kept), *added])
        elif node.is_flow:
            self._update_flow_list(parent, key, kept, added)
        else:
            for item in removed:
                self.replace_text(self.find_dash(item).line_start, self.find_line_end(item.end), "")
            if added:
                last = node.value[-1]
                self.insert_lines(
                    self.find_item_end(last), format_block(added), self.find_dash(last).column
                )

    def find_dash(self, item: Node) -> Dash:
        offset = self.find_line_start(item.start)
        while not (match := _DASH.match(self.text, offset)):
            if offset == 0:
                return Dash(0, 0)
            offset = self.find_line_start(offset - 1)
        return Dash(offset, len(match[1]))

    def find_item_end(self, item: Node) -> int:
        """Return the offset after a block item's last line and the comments indented under it."""
        offset, min_indent = self.find_line_end(item.end), self.find_dash(item).column + 1
        comment = re.compile(rf" {{{min_indent},}}#[^\n]*\n?")
        while match := comment.match(self.text, offset):
            offset = match.end()
        return offset

    def _get_indent(self, parent: Node) -> int:
        first = next(iter(parent.keys.values())).start
        return first - self.find_line_start(first)

    def _find_colon_end(self, parent: Node, key: str) -> int:
        return self.text.index(":", parent.keys[key].end) + 1

    def _replace_value(self, parent: Node, key: str, value: Any) -> None:
        old: Node = parent.value[key]
        colon = self._find_colon_end(parent, key)
        old_text = self.text[old.start : old.end].rstrip()  # a block scalar ends past its line
        end = max(colon, old.start + len(old_text))
        if isinstance(value, str) and old.kind == "text":
            self.replace_text(old.start, end, _quote_like(old_text, value))
        elif value and isinstance(value, list | dict) and not parent.is_flow:
            self.replace_text(colon, end, "")
            self.insert_lines(
                self.find_line_end(old.end), format_block(value), self._get_indent(parent) + 2
            )
        else:
            self.replace_text(colon, end, " " + format_flow(value))

    def _update_flow_list(self, parent: Node, key: str, kept: list[Node], added: list[Any]) -> None:
        node: Node = parent.value[key]
        if self._needs_block_style(parent, key, kept, added):
            # Prettier has one layout for a long [list] and another for a short one, but
            # leaves a block list as it finds it.
            lines = [f"- {self.text[item.start : item.end]}" for item in kept]
            if added:
                lines += format_block(added)
            self.replace_text(self._find_colon_end(parent, key), node.end, "")
            self.insert_lines(self.find_line_end(node.end), lines, self._get_indent(parent) + 2)
            return
        items: list[Node] = node.value
        for index, item in enumerate(items):
            if item in kept:
                continue
            if item.start < kept[-1].start:
                self.replace_text(item.start, items[index + 1].start, "")
            else:
                self.replace_text(items[index - 1].end, item.end, "")
        if added:
            self._append_in_flow(node, ", ".join(map(format_flow, added)))

    def _needs_block_style(
        self, parent: Node, key: str, kept: list[Node], added: list[Any]
    ) -> bool:
        """Whether the flow list is or becomes too long for its line, and can be rewritten."""
        node: Node = parent.value[key]
        written = self.text[self._find_colon_end(parent, key) : node.end]
        pieces = [self.text[item.start : item.end] for item in kept]
        has_comment_or_anchor = bool(re.search(r"\s[#&]", written))
        if parent.is_flow or has_comment_or_anchor or any("\n" in piece for piece in pieces):
            return False
        line = f"{key}: [{', '.join([*pieces, *map(format_flow, added)])}]"
        return "\n" in written or self._get_indent(parent) + len(line) > PRETTIER_WIDTH

    def _append_in_flow(self, node: Node, new: str) -> None:
        end = self._find_last_item_end(node)
        if end is None:
            self.replace_text(node.end - 1, node.end - 1, new)
        else:
            self.replace_text(end, end, ", " + new)

    def _find_last_item_end(self, node: Node) -> int | None:
        """Return the end offset of the last value in `node`, or None if it is empty."""
        if node.kind == "list":
            return int(node.value[-1].end)
        if not node.keys:
            return None
        last = list(node.keys)[-1]
        if last == "<<":  # the tree has merged its value away
            return len(self.text[: node.end - 1].rstrip(" \t\r\n,"))
        return int(node.value[last].end)


def set_config_values(config: Config, values: dict[str, object]) -> Config:
    """Return `config` with `values` set. Raises CommandError if it is or becomes invalid."""
    for key, value in values.items():
        for diagnostic in config.diagnostics:
            raise CommandError(diagnostic.message, diagnostic.file, diagnostic.line)
        editor = YamlEditor(config.text, CONFIG_FILE)
        editor.set_value(config.root, key, value)
        config = Config(encode_like(config.data, editor.apply_edits(), CONFIG_FILE))
        for diagnostic in config.diagnostics:  # no location: the invalid value is in no file
            raise CommandError(diagnostic.message)
    return config


def _get_literal_list(parent: Node, key: str) -> Node | None:
    """Return the non-empty list under `key`, unless it is inherited or an alias."""
    node = parent.get(key)
    if node and key in parent.keys and not node.is_alias and node.kind == "list" and node.value:
        return node
    return None


def _detect_newline(text: str) -> str:
    if "\r" in text and "\n" not in text:
        return "\r"
    if text.count("\r\n") * 2 > text.count("\n"):
        return "\r\n"
    return "\n"


def _quote_like(old_text: str, value: str) -> str:
    if old_text.startswith("'") and PLAIN.fullmatch(value):
        return f"'{value}'"
    if old_text.startswith(("'", '"')):
        return format_flow(value)
    return format_scalar(value)
