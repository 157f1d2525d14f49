"""The syntax of the manifest: its nodes, and an incremental parser of its `contracts` list.

Each step of each contract makes a new version of the manifest, so parsing every version whole
would be quadratic. A block list is split into items by text, and each item is parsed once.
"""

import re

from gate.core.errors import InvalidFileError
from gate.core.models import MANIFEST_FILE
from gate.settings import yaml_tree
from gate.settings.entries import MAX_GLOB_WEIGHT, ManifestItem, check_glob_weight
from gate.settings.yaml_tree import Node

# `contracts:`, any blank lines and comments, and the separator before the first item.
_LIST_START = re.compile(rb"^ *contracts: *(?:#.*)?\r?(?:\n *(?:#.*)?\r?)*(\n *- )", re.MULTILINE)
_item_cache: dict[bytes, dict[bytes, ManifestItem]] = {}  # by separator, then by text


class ManifestDocument:
    """The nodes of the manifest `data`."""

    def __init__(self, data: bytes) -> None:
        self.text = yaml_tree.decode_text(data)
        self.root = yaml_tree.parse_yaml(self.text, MANIFEST_FILE)
        managed = self.root.get("managed")
        self.is_kit = managed is not None and managed.kind == "map"
        self.sections = [managed, self.root] if managed else [self.root]  # may hold our keys
        self.gate = self.find_node("contract_gate")
        self.contracts = self.find_node("contracts")
        self.entry_nodes: list[Node] = []
        if self.contracts and self.contracts.kind == "list":
            self.entry_nodes = self.contracts.value

    @property
    def contracts_parent(self) -> Node:
        """The map that has the key `contracts`, or to which it is to be added."""
        for key in ("contracts", "contract_gate"):
            for section in self.sections:
                if section.kind == "map" and key in section.value:
                    return section
        return self.sections[0] if self.is_kit else self.root

    def find_node(self, *keys: str) -> Node | None:
        """Return the value under the nested `keys`. One in both sections is a duplicate."""
        found = []
        for section in self.sections:
            node: Node | None = section
            for key in keys:
                if node and node.kind != "duplicate":
                    node = node.get(key)
            if node:
                found.append(node)
        if len(found) > 1:
            return Node("duplicate", None, line=found[1].line)
        return next(iter(found), None)

    def read_items(self) -> list[ManifestItem]:
        items, glob_weight = [], 0
        for node in self.entry_nodes:
            items.append(ManifestItem(MANIFEST_FILE, node))
            glob_weight += items[-1].glob_weight
            check_glob_weight(glob_weight, MANIFEST_FILE, node.line)
        return items


class SplitManifest:
    """A manifest as `separator.join([head, *items]) + tail`."""

    def __init__(self, head: bytes, separator: bytes, items: list[bytes], tail: bytes) -> None:
        self.head = head
        self.separator = separator  # a newline, the list's indentation and "- "
        self.items = items
        self.tail = tail

    def join_items(self, items: list[bytes]) -> bytes:
        """Return the manifest with `items` in place of its own."""
        return self.separator.join([self.head, *items]) + self.tail

    def parse(self) -> tuple[ManifestDocument, list[ManifestItem]] | None:
        """Return a document for the settings and all items, or None if the split is not valid.

        Cached items are blanked out of the document, so its line numbers are right and its
        offsets are not. The last item is never cached: only the start of the next item proves
        where an item ends.
        """
        cache = _item_cache.setdefault(self.separator, {})
        items = [*map(cache.get, self.items[:-1]), None]
        uncached: dict[int, int] = {}  # the index of each item to parse, by line
        parts = [self.head]
        line = blank_start = self.head.count(b"\n") + 2
        for index, text in enumerate(self.items):
            item = items[index]
            next_line = line + text.count(b"\n") + 1
            if item is None:
                uncached[line] = index
                parts += b"\n" * (line - blank_start), self.separator, text
                blank_start = next_line
            elif item.entry.line != line:
                items[index] = cache[text] = item.move_to(line)
            line = next_line
        try:
            document = ManifestDocument(b"".join([*parts, self.tail]))
            parsed = document.read_items()
        except InvalidFileError:
            return None
        if document.root.has_anchors or [item.entry.line for item in parsed] != list(uncached):
            return None
        for index, item in zip(uncached.values(), parsed, strict=True):
            items[index] = item
            if item is not parsed[-1]:
                cache[self.items[index]] = item
        all_items = list(filter(None, items))
        if _exceeds_limits(document, parsed, all_items):
            return None
        return document, all_items


def _exceeds_limits(
    document: ManifestDocument, parsed: list[ManifestItem], items: list[ManifestItem]
) -> bool:
    value_count = document.root.value_count - sum(item.value_count for item in parsed)
    glob_weight = 0
    for item in items:
        value_count += item.value_count
        glob_weight += item.glob_weight
    return value_count > yaml_tree.MAX_VALUE_COUNT or glob_weight > MAX_GLOB_WEIGHT


def split_manifest(data: bytes) -> SplitManifest | None:
    """Split `data` by text alone. Returns None unless `contracts` looks like a block list."""
    start = _LIST_START.search(data)
    if start is None:
        return None
    separator = start[1]
    # The list ends at the first line that is not an item, part of one, blank or a comment.
    list_end = re.compile(rb"\n(?!%s[ -]| *[#\r\n])" % separator[1:-2]).search(data, start.end())
    end = list_end.start() if list_end else len(data)
    items = data[start.end() : end].split(separator)
    return SplitManifest(data[: start.start(1)], separator, items, data[end:])
