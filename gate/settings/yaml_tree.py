"""Parses YAML into a tree of nodes that know their position in the text.

The tree is built from libyaml's events, not from its nodes: events expose aliases and duplicate
keys, and allow the depth and size limits to be enforced while parsing.
"""

import json
import re
from itertools import pairwise
lazy from collections.abc import Iterable
lazy from typing import Any, Literal

from yaml import YAMLError, events
from yaml.cyaml import CBaseLoader

from gate.core.errors import InvalidFileError, LimitExceededError

FALSE = ("false", "no", "off")
TRUE = ("true", "yes", "on")
MAX_DEPTH = 64
MAX_VALUE_COUNT = 500_000  # an alias counts as all the values that it expands to
FORMATTER_WIDTH = 80  # the column at which YAML serializers and Prettier wrap a scalar
_NULLS = frozenset(("", "~", "null", "Null", "NULL"))
# The remediation for a syntax error, by a substring of the lines around it.
_REMEDIATIONS = {
    "```": "Remove the Markdown fence",
    "\xa0": "Replace the no-break space with a plain one",
    "\t": "Indent with spaces, not tabs",
    **dict.fromkeys((" *", "[*", " @", "[@"), "Quote a value that starts with * or @"),
}

type Kind = Literal["text", "null", "list", "map", "duplicate"]  # duplicate: of a repeated key


class Node:
    """A YAML value at `text[start:end]`. The range excludes trailing comments."""

    keys: dict[str, Node]  # the keys written in the map itself, without those merged by `<<`
    text = ""  # the stripped value of a scalar
    is_alias = False
    is_flow = False
    is_multiline = False
    has_anchors = False  # set on the root only, for the whole document
    value_count = 1  # including all descendants

    def __init__(self, kind: Kind, value: Any, start: int = 0, end: int = 0, line: int = 1) -> None:
        self.kind = kind
        self.value = value
        self.start = start
        self.end = end
        self.line = line

    def get(self, key: str) -> Node | None:
        """Return the value of `key`, or None if it is missing or null or this is not a map."""
        if self.kind != "map":
            return None
        node: Node | None = self.value.get(key)
        if node is None or node.kind == "null":
            return None
        return node

    def get_items(self, key: str) -> list[Node]:
        """Return the list under `key`. A single value counts as a list of one item."""
        node = self.get(key)
        if node is None:
            return []
        return node.to_list()

    def get_text(self, key: str) -> str:
        node = self.get(key)
        if node is None:
            return ""
        return node.text

    def to_list(self) -> list[Node]:
        if self.kind == "list":
            return list(self.value)
        return [self]

    def to_python(self) -> Any:
        if self.kind == "map":
            return {key: node.to_python() for key, node in self.value.items()}
        if self.kind == "list":
            return [node.to_python() for node in self.value]
        return self.value


def make_null_node() -> Node:
    """Return the root of an empty file."""
    return Node("null", None)


def decode_text(data: bytes) -> str:
    """Decode `data` without its BOM, which would shift offsets. Invalid bytes become U+FFFD."""
    return data.decode(json.detect_encoding(data), "replace")


def parse_yaml(text: str, file: str) -> Node:
    """Return the root of `text`. Raises InvalidFileError with the line in `file`."""
    # JSON writers escape an emoji as a surrogate pair, which libyaml rejects.
    source = re.sub(r"\\u[dD][89a-fA-F]\w\w", r"\\ufffd", text).encode()
    try:
        return _build_tree(iter(CBaseLoader(source).get_event, None), text, file)
    except YAMLError as error:
        if mark := getattr(error, "problem_mark", None):
            line = mark.line + 1
        else:
            line = source.count(b"\n", 0, getattr(error, "position", 0)) + 1
        problem = getattr(error, "problem", None) or str(error).partition("\n")[0]
        message = f"not valid YAML: {problem}. {_suggest_remediation(text, line)}."
        raise InvalidFileError(message, file, line) from None


def _suggest_remediation(text: str, line: int) -> str:
    if "\n<<<<<<< " in text:
        return "It holds a merge conflict: a person runs `contracts sync`"
    context = "\n".join(text.splitlines()[max(line - 2, 0) : line])
    for substring, remediation in _REMEDIATIONS.items():
        if substring in context:
            return remediation
    return "Check the indentation and the quotes there"


def _build_tree(stream: Iterable[Any], text: str, file: str) -> Node:
    children: list[Node] = []
    # For each open collection: its node, its siblings, its anchor and the count before it.
    stack: list[tuple[Node, list[Node], str | None, int]] = []
    anchors: dict[str, Node] = {}
    value_count = 0
    for event in stream:
        event_type = type(event)
        start, end = event.start_mark, event.end_mark
        if event_type is events.ScalarEvent:
            node = Node("text", event.value, start.index, end.index, start.line + 1)
            if end.line > start.line:
                node.is_multiline = _is_multiline(event, text)
            if event.tag and event.tag.startswith("!"):
                node.value = event.tag + node.value  # an unquoted `!glob`
            if node.value in _NULLS and not event.style:
                node.kind, node.value = "null", None
            else:
                node.text = node.value.strip()
            anchor = event.anchor
            value_count += 1
        elif event_type is events.MappingStartEvent or event_type is events.SequenceStartEvent:
            kind: Kind = "map" if event_type is events.MappingStartEvent else "list"
            node = Node(kind, None, start.index, start.index, start.line + 1)
            node.is_flow = bool(event.flow_style)
            stack.append((node, children, event.anchor, value_count))
            if len(stack) > MAX_DEPTH:
                message = f"keep nesting within {MAX_DEPTH} levels."
                raise LimitExceededError(message, file, node.line)
            children = []
            value_count += 1
            continue
        elif event_type is events.MappingEndEvent or event_type is events.SequenceEndEvent:
            node, siblings, anchor, previous_count = stack.pop()
            # The end mark of a block collection lies past the comments that follow it.
            node.end = end.index if node.is_flow else children[-1].end
            node.value_count = value_count - previous_count
            node.value = children
            if node.kind == "map":
                node.keys, node.value = _pair_children(children)
            children = siblings
        elif event_type is events.AliasEvent:
            node, anchor = _resolve_alias(event, anchors, file), None
            value_count += node.value_count
        else:
            continue
        if value_count > MAX_VALUE_COUNT:
            message = f"keep it within {MAX_VALUE_COUNT:,} values and aliases."
            raise LimitExceededError(message, file, node.line)
        if anchor:
            anchors[anchor] = node
        children.append(node)
    documents = [node for node in children if node.kind != "null"] or [make_null_node()]
    if len(documents) > 1:
        raise InvalidFileError("a second YAML document. Remove the `---`.", file, documents[1].line)
    documents[0].has_anchors = bool(anchors)
    return documents[0]


def _resolve_alias(event: Any, anchors: dict[str, Node], file: str) -> Node:
    line = event.start_mark.line + 1
    if event.anchor not in anchors:
        message = f"*{event.anchor} names no anchor. Quote a glob that starts with *."
        raise InvalidFileError(message, file, line)
    target = anchors[event.anchor]
    node = Node(target.kind, target.value, event.start_mark.index, event.end_mark.index, line)
    node.text = target.text
    node.keys = {}
    node.is_alias = True
    node.is_multiline = target.is_multiline
    node.value_count = target.value_count
    return node


def _is_multiline(scalar: Any, text: str) -> bool:
    """Whether `scalar` has a line break that is not a formatter's wrapping of a long value."""
    start = scalar.start_mark
    source = " " * start.column + text[start.index : scalar.end_mark.index]
    lines = [line for line in source.splitlines() if line.strip()]
    if scalar.style in ("|", ">"):
        del lines[0]  # the block scalar's header
    return " " in scalar.value and any(
        len(f"{line} {next_line.split()[0]}") <= FORMATTER_WIDTH or next_line.split()[0] == "-"
        for line, next_line in pairwise(lines)
    )


def _pair_children(children: list[Node]) -> tuple[dict[str, Node], dict[str, Node]]:
    """Return the key nodes and the value nodes of a map, both by key."""
    keys: dict[str, Node] = {}
    values: dict[str, Node] = {}
    for key, value in zip(children[::2], children[1::2], strict=True):
        name = key.text
        keys[name] = key
        if name in values:
            value = Node("duplicate", None, key.start, value.end, key.line)
        values[name] = value
    if "<<" in values:
        for source in values.pop("<<").to_list():
            if source.kind == "map":
                values = {**source.value, **values}
    return keys, values
