"""Records the files that are dirty at a snapshot, so that an identical rewrite is no change."""

import os
from zlib import crc32

from gate.core.models import MANIFEST_FILE, RECORDS_DIRECTORY
from gate.git import store
from gate.git.files import get_stat_signature, read_file
from gate.git.repository import Repository
lazy from gate.git.files import StatSignature
lazy from gate.hook.shell.detect.snapshot import DirtyFile, Snapshot, Status
lazy from gate.index.evaluator import PathEvaluator
lazy from gate.rules.decision import PathDecision

NO_FILE = -1
CHUNK_BYTES = 1 << 20
MAX_SAVED_BYTES = 16 << 20  # for all the contents in one snapshot
REGISTRY_DIRECTORY = RECORDS_DIRECTORY.partition("/")[0]


def add_dirty_files(
    snapshot: Snapshot, status: Status, evaluator: PathEvaluator, may_merge: bool
) -> None:
    """With `may_merge`, save the content of protected files too, not only of the registry's."""
    # Each version of a file is read once, however many commands run while it stays dirty.
    cache_path = Repository(status.worktree_root).state_directory + "/checksums"
    cached: dict[str, tuple[StatSignature, int]] = store.load_value(cache_path) or {}
    cacheable = {}
    registry_names, protected_names = [], []
    for name, letters in status.dirty.items():
        path = f"{status.worktree_root}/{name}"
        signature = get_stat_signature(path)
        file: DirtyFile = {"status": letters, "signature": signature, "checksum": None}
        snapshot["dirty"][name] = file
        result = evaluator.evaluate_path(path, follow=False)
        if is_registry_file(path) or (result and _is_config_or_document(result)):
            registry_names.append(name)
        elif result and result.decision.reason not in ("unprotected", "exempt"):
            protected_names.append(name)
        else:
            continue
        is_cacheable = store.is_safe_to_cache([signature])
        cached_signature, checksum = cached.get(name, (None, NO_FILE))
        if cached_signature != signature:
            checksum = compute_file_checksum(path)
        file["checksum"] = checksum
        if is_cacheable:
            cacheable[name] = signature, checksum
    if cacheable != cached:
        store.save_value(cache_path, cacheable)
    if may_merge:
        registry_names += protected_names
    _save_contents(snapshot, registry_names)


def is_registry_file(path: str) -> bool:
    """Return whether a registry is read from `path`. This excludes contract documents."""
    *directories, name = path.split("/")
    return name in (MANIFEST_FILE, "CODEOWNERS") or REGISTRY_DIRECTORY in directories


def compute_file_checksum(path: str) -> int:
    """Carriage returns are skipped, because git may add or remove them."""
    if os.path.islink(path):
        return compute_checksum(os.fsencode(os.readlink(path)))
    if not os.path.isfile(path):
        return NO_FILE
    crc = length = 0
    try:
        with open(path, "rb") as file:
            while chunk := file.read(CHUNK_BYTES):
                chunk = chunk.replace(b"\r", b"")
                crc = crc32(chunk, crc)
                length += len(chunk)
    except OSError:
        return NO_FILE
    return crc + (length << 32)


def compute_checksum(content: bytes | None) -> int:
    """Return the `compute_file_checksum` of a file with `content`."""
    if content is None:
        return NO_FILE
    content = content.replace(b"\r", b"")
    return crc32(content) + (len(content) << 32)


def _is_config_or_document(result: PathDecision) -> bool:
    if result.decision.reason == "own-file":
        return True
    return bool(result.decision.registry.find_entries_by_document(result.path))


def _save_contents(snapshot: Snapshot, names: list[str]) -> None:
    remaining_bytes = MAX_SAVED_BYTES
    for name in names:
        path = f"{snapshot['worktree_root']}/{name}"
        try:
            if not os.path.isfile(path):
                snapshot["contents"][name] = None
            elif (size := os.path.getsize(path)) <= remaining_bytes:
                snapshot["contents"][name] = read_file(path)
                remaining_bytes -= size
        except OSError:  # it is compared by its checksum alone
            pass
