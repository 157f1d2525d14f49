"""Reads the manifest. An invalid value is reported and takes its most restrictive meaning."""

from functools import cached_property, lru_cache

from gate.core.errors import InvalidFileError, LimitExceededError
from gate.core.models import MANIFEST_FILE, MODES
from gate.core.text import normalize_nfc
from gate.settings import yaml_tree
from gate.settings.entries import DUPLICATE_KEY, NodeReader, check_glob_weight, mark_duplicates
from gate.settings.manifest_document import ManifestDocument, split_manifest
from gate.settings.yaml_tree import FALSE, TRUE
lazy from gate.core.models import Mode
lazy from gate.core.suggestions import format_unknown_value, suggest_correction

MAX_BYTES = 8 << 20
GATE_KEYS = ("mode", "protected_paths", "scope", "exempt", "require_approval_by", "glob_dialect")
SCHEMA_VERSIONS = ("2", "3", "2.0", "3.0")
MATCH_ALL = "**"


class Manifest(NodeReader):
    """The settings and entries in `data`. Instances and their entries are shared: do not mutate."""

    def __init__(self, data: bytes) -> None:
        if len(data) > MAX_BYTES:
            raise LimitExceededError(f"keep it within {MAX_BYTES >> 20} MiB.", MANIFEST_FILE)
        super().__init__(MANIFEST_FILE)
        self.data = data
        self.split = split_manifest(data)  # if set, its items correspond to `entries`
        if parsed := self.split and self.split.parse():
            document, self._items = parsed
        else:
            self.split = None
            document, self._items = self.document, self.document.read_items()
        self.is_kit = document.is_kit
        self.is_managed = document.contracts_parent is not document.root
        self._schema_version = document.root.get("schema_version")
        self._gate = document.gate or yaml_tree.make_null_node()
        self.report_unknown_keys(self._gate, GATE_KEYS, is_warning=True)
        self.is_switched_off = self._read_feature_switch(document)
        self.mode = self._read_mode()
        self.protected = self._read_protected()
        self.exempt = self._read_exempt()
        self.required = self._read_required()
        if document.contracts and document.contracts.kind == "duplicate":
            self.report(document.contracts, f"contracts {DUPLICATE_KEY}")
        elif document.contracts and document.contracts.kind != "list":
            self.report(document.contracts, "contracts is a list. Start items with '- '.")
        # The errors so far affect every path, so each decision cites the first.
        self.settings_error = next((str(d) for d in self.diagnostics if not d.is_warning), "")
        for item in self._items:
            self.diagnostics += item.diagnostics
            self.glob_weight += item.glob_weight
        check_glob_weight(self.glob_weight, MANIFEST_FILE, self._gate.line)
        self.entries, duplicates = mark_duplicates([item.entry for item in self._items])
        self.diagnostics += duplicates

    @cached_property
    def document(self) -> ManifestDocument:
        """The nodes with their offsets, for editing. This parses all of `data`."""
        return ManifestDocument(self.data)

    @property
    def text(self) -> str:
        return yaml_tree.decode_text(self.data)

    @property
    def has_protected_paths(self) -> bool:
        return self._gate.kind == "duplicate" or bool(self._gate.get_items("protected_paths"))

    def get_settings(self) -> dict[str, object]:
        return {
            "mode": self.mode,
            "protected paths": self.protected,
            "exempt": self.exempt,
            "require_approval_by": self.required,
        }

    def get_glob_lines(self) -> dict[str, int]:
        """Return the first line of each valid glob in the settings and the entries."""
        lines = dict(self.glob_lines)
        for item in self._items:
            for glob, line in item.glob_lines.items():
                lines.setdefault(glob, line)
        return lines

    def require_valid(self) -> Manifest:
        """Return self. Raises InvalidFileError for an unknown schema or no protected paths."""
        version = self._schema_version
        if version and version.kind != "duplicate" and version.text not in SCHEMA_VERSIONS:
            message = f"schema_version '{version.text}' is not 2 or 3. Upgrade contracts."
            raise InvalidFileError(message, MANIFEST_FILE, version.line)
        if not self.has_protected_paths and self.mode != "off":
            message = (
                f"no protected_paths{self._format_misspelled_key()}. "
                "List at least one under contract_gate, or run `contracts init`."
            )
            raise InvalidFileError(message, MANIFEST_FILE, self._gate.line)
        return self

    def _format_misspelled_key(self) -> str:
        if self._gate.kind == "map":
            for key in self._gate.value:
                if key != "protected_paths" and suggest_correction(key, ["protected_paths"]):
                    return f" (found '{key}')"
        return ""

    def _read_feature_switch(self, document: ManifestDocument) -> bool:
        """Return whether `features.sdd_gate` is false."""
        switch = document.find_node("features", "sdd_gate")
        if switch is None:
            return False
        if switch.text.lower() not in TRUE + FALSE:
            self.report(switch, "sdd_gate counts as true. Write it once, as true or false.")
        return switch.text.lower() in FALSE

    def _read_mode(self) -> Mode:
        if self.is_switched_off:
            return "off"
        node = self._gate.get("mode")
        if node is None:
            return "block"
        mode = node.text.lower()
        if mode in FALSE:
            return "off"
        if mode in MODES:
            return mode
        message = format_unknown_value("mode", mode, MODES)
        if node.kind == "duplicate":
            message = f"mode {DUPLICATE_KEY}"
        self.report(node, f"{message} Until then it counts as block.")
        return "block"

    def _read_protected(self) -> list[str]:
        consequence = "Until then everything is protected."
        if self._gate.kind == "duplicate":
            self.report(self._gate, f"contract_gate {DUPLICATE_KEY} {consequence}")
            return [MATCH_ALL]
        globs = []
        for key in ("protected_paths", "scope"):
            for item in self._gate.get_items(key):
                if message := self.validate_glob(item, key):
                    self.report(item, f"{message} {consequence}")
                    globs.append(MATCH_ALL)
                else:
                    globs.append(normalize_nfc(item.text))
        return globs

    def _read_exempt(self) -> list[str]:
        globs = []
        for item in self._gate.get_items("exempt"):
            if message := self.validate_glob(item, "exempt"):
                self.report(item, f"{message} Until then it exempts nothing.")
            else:
                globs.append(normalize_nfc(item.text))
        return globs

    def _read_required(self) -> list[str]:
        """An invalid item is kept as "", which matches no reviewer."""
        items = self._gate.get_items("require_approval_by")
        for item in items:
            if not item.text:
                self.report(item, "write require_approval_by once, with emails or groups.")
        return [item.text for item in items]


@lru_cache(maxsize=8)
def parse_manifest(data: bytes) -> Manifest:
    """Parse `data`. Memoized, because a command validates, writes and indexes the same bytes."""
    return Manifest(data)
