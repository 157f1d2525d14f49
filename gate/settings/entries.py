"""Reads entries and globs, from the manifest or from an entry file."""

import posixpath
from collections import Counter
from functools import cache
lazy import copy

from gate.core.errors import Diagnostic, InvalidFileError, LimitExceededError
from gate.core.models import ENTRIES_DIRECTORY, STATUSES, Entry
from gate.core.text import normalize_nfc
from gate.globs import syntax
from gate.settings import yaml_tree
from gate.settings.yaml_tree import Node
lazy from gate.core.records import encode_id
lazy from gate.core.suggestions import format_unknown_value

ENTRY_KEYS = ("id", "scope", "status", "path", "task_ends")
ENTRY_FILE_SUFFIXES = (".yaml", ".yml")
MAX_ENTRY_FILE_BYTES = 1 << 20
MAX_ID_LENGTH = 80
MAX_GLOB_WEIGHT = 8_000_000  # characters of all expanded globs, plus SEGMENT_WEIGHT per segment
SEGMENT_WEIGHT = 16
MULTILINE_CORRECTION = (
    "it continues on the next line; start each glob with '- ', at the same indentation"
)
DUPLICATE_KEY = "is given twice. Keep one."


def check_glob_weight(weight: int, file: str, line: int) -> None:
    if weight > MAX_GLOB_WEIGHT:
        message = f"keep the globs, with braces expanded, within {MAX_GLOB_WEIGHT:,} characters."
        raise LimitExceededError(message, file, line)


class NodeReader:
    """Validates nodes of `file`, and collects the diagnostics and the globs."""

    def __init__(self, file: str) -> None:
        self.file = file
        self.diagnostics: list[Diagnostic] = []
        self.glob_lines: dict[str, int] = {}  # the first line of each valid glob
        self.glob_weight = 0

    def get_glob_lines(self) -> dict[str, int]:
        return self.glob_lines

    def report(self, node: Node, message: str, is_warning: bool = False) -> None:
        self.diagnostics.append(Diagnostic(self.file, node.line, message, is_warning))

    def report_unknown_keys(self, node: Node, known: tuple[str, ...], is_warning: bool) -> None:
        if node.kind != "map":
            return
        for key in node.value:
            if key not in known:
                message = format_unknown_value("key", key, known)
                self.report(node.keys.get(key, node), message, is_warning)

    def validate_glob(self, node: Node, key: str) -> str:
        """Return the error message for the glob `node` under `key`, or "" if it is valid."""
        if node.kind == "duplicate":
            return f"{key} {DUPLICATE_KEY}"
        if node.kind in ("list", "map"):
            return f"{key} takes globs. Quote one that starts with [ or {{, or holds ': '."
        glob, message = node.text, ""
        try:
            if node.is_multiline:
                raise syntax.InvalidGlobError(glob, MULTILINE_CORRECTION)
            for segments in syntax.parse_glob(glob):
                self.glob_weight += sum(map(len, segments)) + SEGMENT_WEIGHT * len(segments)
            self.glob_lines.setdefault(normalize_nfc(glob), node.line)
        except syntax.InvalidGlobError as error:
            message = f"{error}."
            if "{" in glob:  # rejecting it may have cost as much as expanding it
                self.glob_weight += min(len(glob), syntax.MAX_LENGTH) * syntax.MAX_ALTERNATIVES
        check_glob_weight(self.glob_weight, self.file, node.line)
        return message

    def read_entry(self, node: Node) -> Entry:
        """Return the entry in the map `node`, with its first error, if any, in `error`."""
        contract_id = normalize_nfc(node.get_text("id"))
        entry = Entry(contract_id, [], "draft", None, None, node.line, self.file)
        errors: list[tuple[Node, str]] = []
        self.report_unknown_keys(node, ENTRY_KEYS, is_warning=True)
        if node.kind == "map":
            for key, value in node.value.items():
                if value.kind == "duplicate":
                    errors.append((value, f"{key} {DUPLICATE_KEY}"))
        if not 0 < len(entry.id) <= MAX_ID_LENGTH or "\ufffd" in entry.id:
            errors.append((node, f"give it an id of 1 to {MAX_ID_LENGTH} characters, in UTF-8."))
        for item in node.get_items("scope"):
            if message := self.validate_glob(item, "scope"):
                errors.append((item, message))
            else:
                entry.scope.append(normalize_nfc(item.text))
        if not entry.scope:
            errors.append((node, "no scope. List the globs that it covers."))
        status = node.get_text("status").lower()
        if status in STATUSES:
            entry.status = status
        else:
            message = format_unknown_value("status", status, STATUSES)
            errors.append((node.get("status") or node, message))
        path = node.get("path")
        if path and path.value != "":
            entry.path = normalize_project_path(path.text)
            if entry.path is None:
                errors.append((path, "path must name a file inside the project."))
        entry.task_ends = node.get_text("task_ends") or None
        if errors:
            invalid_node, message = errors[0]
            entry.error = Diagnostic(self.file, invalid_node.line, message)
            self.report(invalid_node, f"{entry.id or 'an entry'}: {message}")
        return entry


class ManifestItem(NodeReader):
    """One item of the manifest's `contracts` list."""

    def __init__(self, file: str, node: Node) -> None:
        super().__init__(file)
        self.entry = self.read_entry(node)
        self.value_count = node.value_count

    def move_to(self, line: int) -> ManifestItem:
        """Return a copy whose line numbers are those of the same text starting at `line`."""
        offset = line - self.entry.line

        def shift(old: Diagnostic) -> Diagnostic:
            return Diagnostic(old.file, old.line + offset, old.message, old.is_warning)

        item = copy.copy(self)
        error = self.entry.error and shift(self.entry.error)
        item.entry = self.entry.replace(line=line, error=error)
        item.diagnostics = list(map(shift, self.diagnostics))
        item.glob_lines = {glob: old + offset for glob, old in self.glob_lines.items()}
        return item


class EntryFile(NodeReader):
    """One file under `.contracts/entries/`. One that cannot be parsed is an invalid entry."""

    def __init__(self, file: str, data: bytes) -> None:
        super().__init__(file)
        self.data = data
        self.text = yaml_tree.decode_text(data)
        self.root = yaml_tree.make_null_node()
        try:
            if len(data) > MAX_ENTRY_FILE_BYTES:
                message = f"keep it within {MAX_ENTRY_FILE_BYTES >> 20} MiB."
                raise LimitExceededError(message, file, 1)
            self.root = yaml_tree.parse_yaml(self.text, file)
            if self.root.kind != "map":
                message = "write one entry here, as `id:`, `scope:` and `status:` with no dash."
                raise InvalidFileError(message, file, self.root.line)
            self.entry = self.read_entry(self.root)
        except InvalidFileError as error:
            name = posixpath.splitext(posixpath.basename(file))[0]
            self.entry = Entry(normalize_nfc(name), [], "draft", None, error.diagnostic, 1, file)
            self.diagnostics.append(error.diagnostic)


@cache
def read_entry_file(file: str, data: bytes) -> EntryFile:
    """Parse `data`. Memoized, because both sides of a change have mostly the same files."""
    return EntryFile(file, data)


def get_entry_file_path(contract_id: str) -> str:
    """Return the path of a new entry under the config setting `entries: files`."""
    return f"{ENTRIES_DIRECTORY}/{encode_id(contract_id)}.yaml"


def mark_duplicates(entries: list[Entry]) -> tuple[list[Entry], list[Diagnostic]]:
    """Return `entries` with an error on each valid one whose id is not unique, and those errors.

    Ids are compared case-insensitively, because each names a directory of records.
    """
    ids = [entry.id.lower() for entry in entries]
    if len(set(ids)) == len(ids):
        return entries, []
    counts = Counter(ids)
    message = "duplicate id. Rename or remove one of the entries."
    marked, diagnostics = [], []
    for entry in entries:
        if counts[entry.id.lower()] > 1 and not entry.error:
            entry = entry.replace(error=Diagnostic(entry.file, entry.line, message))
            diagnostics.append(Diagnostic(entry.file, entry.line, f"{entry.id}: {message}"))
        marked.append(entry)
    return marked, diagnostics


def normalize_project_path(text: str) -> str | None:
    """Return the normalized path `text`, or None if it leaves the project or enters `.git`."""
    path = posixpath.normpath(text)
    parts = path.lower().split("/")
    if not text or "\0" in text or parts[0] in ("", "..") or ".git" in parts:
        return None
    return path
