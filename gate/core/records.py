"""The record format and the digest, as contracts/C-003-records.contract.md specifies them."""

from functools import lru_cache
lazy from typing import Any

from gate.core.errors import GateError
from gate.core.fast_imports import compute_sha256, dump_json, load_json
from gate.core.models import RECORDS_DIRECTORY, Acceptance, Action, Status, Task, Via
from gate.core.text import normalize_nfc
lazy from gate.core.file_tree import FileTree

VERSION = 1
MAX_RECORD_BYTES = 8 << 20
APPROVAL_ACTIONS: tuple[Action, ...] = ("approve", "allow")
TERMINAL_ACTIONS: dict[Action, Status] = {
    "revoke": "revoked",
    "reject": "rejected",
    "close": "closed",
}
AUTHORING_ACTIONS: tuple[Action, ...] = ("draft", "amend", "allow")
ACTIONS: tuple[Action, ...] = ("draft", "amend", "propose", *APPROVAL_ACTIONS, *TERMINAL_ACTIONS)
VIAS: tuple[Via, ...] = ("terminal", "script", "claude", "review")
TASKS: tuple[Task, ...] = ("fix", "plan", "ratification")
ACCEPTANCES: tuple[Acceptance, ...] = ("passed", "unfinished")
RETIRE_HINT = "If a secret was scrubbed from it, a person runs `contracts retire ID -m WHY`."
_OPTIONAL = (str, type(None))
_FIELDS: dict[str, Any] = {
    "version": int,
    "contract": str,
    "action": str,
    "by": str,
    "at": str,
    "note": str,
    "agent": bool,
    "scope": list,
    "path": _OPTIONAL,
    "digest": str,
    "expires": _OPTIONAL,
    "parents": list,
    "text": _OPTIONAL,
    "signature": _OPTIONAL,
}


class InvalidRecordError(GateError):
    pass


class UnknownRecordVersionError(InvalidRecordError):
    pass


class Record:
    def __init__(self, fields: dict[str, Any]) -> None:
        self.fields = fields
        self.contract: str = fields["contract"]
        self.action: Action = fields["action"]
        self.email: str = fields["by"].lower()
        self.at: str = fields["at"]
        self.note: str = fields["note"]
        self.digest: str = fields["digest"]
        self.parents: list[str] = fields["parents"]
        self.expires: str | None = fields.get("expires")
        self.signature: str | None = fields.get("signature")
        self.scope: list[str] = fields["scope"]
        self.path: str | None = fields.get("path")
        self.text: str | None = fields.get("text")
        self.via: Via | None = _find_known_value(fields.get("via"), VIAS)
        self.acceptance: Acceptance | None = _find_known_value(
            fields.get("acceptance"), ACCEPTANCES
        )
        # The patch id and author time of each earlier commit that the approver was shown.
        self.ratifies = _parse_ratified_commits(fields.get("ratifies"))
        review = fields.get("review")  # the ids of the pull request, the review and its account
        self.review: dict[str, object] = review if isinstance(review, dict) else {}
        self.task: Task | None = _find_known_value(fields.get("task"), TASKS)
        self.session = str(fields.get("session") or "")
        self.head = str(fields.get("head") or "")  # the commit that was checked out
        self.is_staged = fields.get("staged") is True  # it was left for the work's own commit
        # Its approver was shown the `invariant` blocks of `text` as commands.
        self.has_invariants = fields.get("invariants") is True
        # A revoke that only retires the invariants of a merged design, and leaves its work covered.
        self.keeps_work = self.action == "revoke" and fields.get("keeps_work") is True
        writers = fields.get("writers")  # who changed the document, where that matters
        self.writers = [str(one).lower() for one in writers] if isinstance(writers, list) else []
        retires = fields.get("retires") if self.action == "close" else None
        self.retires = list(map(str, retires)) if isinstance(retires, list) else []
        self.hash = compute_sha256(dump_json(fields).encode())

    @property
    def cancels_work(self) -> bool:
        """Whether it takes the approval back from work that is committed already."""
        return self.action in ("revoke", "reject") and not self.keeps_work

    @property
    def file(self) -> str:
        when = self.at.replace("-", "").replace(":", "")
        return f"{get_directory(self.contract)}/{when}-{self.action}-{self.hash}.json"

    @property
    def ratified_ids(self) -> list[str]:
        items = self.fields["ratifies"] if self.ratifies else ()
        return [str(item.get("commit")) for item in items if isinstance(item, dict)]

    def get_signed_bytes(self) -> bytes:
        return dump_json({k: v for k, v in self.fields.items() if k != "signature"}).encode()


def _parse_ratified_commits(value: object) -> dict[str, str]:
    """Return each item's `at` by its `patch`. A malformed item ratifies nothing."""
    items = [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []
    return {str(item["patch"]): str(item.get("at", "")) for item in items if "patch" in item}


def _find_known_value[Word](value: object, known: tuple[Word, ...]) -> Word | None:
    """Return `value` if it is in `known`. Other values are hashed but have no meaning."""
    return next((word for word in known if word == value), None)


def get_file_action(file: str) -> Action | None:
    """Return the action in the name of the record `file`, without reading it."""
    parts = file.rpartition("/")[2].split("-")
    if len(parts) != 3:
        return None
    return _find_known_value(parts[1], ACTIONS)


def get_file_hash(file: str) -> str:
    """Return the hash in the name of the record `file`, without reading it."""
    return file.removesuffix(".json").rpartition("-")[2]


def encode_id(contract: str) -> str:
    """Percent-encode the id `contract` for use as a file name."""
    if contract.replace("-", "").isalnum():
        return contract
    name = ""
    for char in contract:
        if char.isalnum() or char in "-_":
            name += char
        else:
            name += "".join(f"%{byte:02X}" for byte in char.encode())
    return name


def get_directory(contract: str) -> str:
    return f"{RECORDS_DIRECTORY}/{encode_id(contract)}"


@lru_cache(4096)  # `check` reads a contract from several trees
def parse_record(file: str, data: bytes) -> Record:
    """Parse `data`. Raise InvalidRecordError if it is malformed or `file` is not its path."""
    restore = f"Restore it from git, or remove it if no `contracts` command wrote it. {RETIRE_HINT}"
    try:
        fields = load_json(data[:MAX_RECORD_BYTES])
    except ValueError, RecursionError:
        fields = None
    if not isinstance(fields, dict) or len(data) > MAX_RECORD_BYTES:
        raise InvalidRecordError(f"not a JSON record. {restore}", file)
    if fields.get("version", VERSION) != VERSION:
        version = str(fields["version"])[:20]
        raise UnknownRecordVersionError(
            f"record version {version} is unknown. Upgrade contracts.", file
        )
    if not _is_well_formed(fields):
        raise InvalidRecordError(f"a field is missing or of the wrong kind. {restore}", file)
    record = Record(fields)
    if file.rpartition("/")[2] != record.file.rpartition("/")[2]:
        raise InvalidRecordError(
            f"edited or renamed, so that its name does not match its hash. {restore}", file
        )
    if normalize_nfc(file.rpartition("/")[0]) != get_directory(record.contract):
        raise InvalidRecordError(f"copied from {record.contract}. Remove it.", file)
    return record


def _is_well_formed(fields: dict[str, Any]) -> bool:
    return (
        all(isinstance(fields.get(key), kind) for key, kind in _FIELDS.items())
        and fields["action"] in ACTIONS
        and all(isinstance(item, str) for item in fields["scope"] + fields["parents"])
        and all(_is_timestamp(at) for at in (fields["at"], fields.get("expires")) if at is not None)
        and not any("\ud800" <= char <= "\udfff" for char in fields["contract"])
    )


def _is_timestamp(text: str) -> bool:
    return text.translate(str.maketrans("123456789", "000000000")) == "0000-00-00T00:00:00Z"


def list_record_files(tree: FileTree, directory: str) -> list[str]:
    names = sorted(tree.list_directory(directory))
    return [f"{directory}/{name}" for name in names if name.endswith(".json") and name[0] != "."]


def compute_digest(contract: str, scope: list[str], text: str | None) -> str:
    terms = {
        "id": contract,
        "scope": sorted(set(scope)),
        "document": text and normalize_document(text),
    }
    return "sha256:" + compute_sha256(dump_json(terms).encode())


@lru_cache(16)  # each commit under a contract has the same document
def normalize_document(text: str) -> str:
    """Remove trailing whitespace from `text`, and untick its task boxes."""
    return "\n".join(_clear_task_box(line.rstrip(" \t")) for line in text.split("\n")).rstrip("\n")


def _clear_task_box(line: str) -> str:
    before, bracket, after = line.partition("[")
    if not bracket or after[:3] not in ("x] ", "X] ", "x]", "X]") or before[-1:] not in (" ", "\t"):
        return line
    marker = before.strip(" \t>")
    is_numbered = marker[-1:] in (".", ")") and marker.isascii() and marker[:-1].isdigit()
    if is_numbered or marker in ("-", "*", "+"):
        return f"{before}[ {after[1:]}"
    return line


def is_record_file(path: str) -> bool:
    return path.endswith(".json") and path.startswith(RECORDS_DIRECTORY + "/")
