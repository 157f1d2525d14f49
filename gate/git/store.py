"""Disposable files in the git directory. One that is corrupt or unwritable only costs time."""

import marshal
import os
import time
lazy from collections.abc import Iterable
lazy from typing import Any

from gate.git.files import read_file
lazy from gate.git.files import StatSignature

MARSHAL_VERSION = 4  # a clone may be used by installations on several Pythons
TIMESTAMP_RESOLUTION_NS = 15_000_000
_PRIME = (1 << 30) - 35


def write_atomically(path: str, data: bytes, mode: int = 0o600, temporary_path: str = "") -> None:
    os.makedirs(os.path.dirname(path), exist_ok=True)
    temporary_path = temporary_path or f"{path}.{os.getpid()}.tmp"
    try:
        with open(
            temporary_path, "wb", opener=lambda name, flags: os.open(name, flags, mode)
        ) as file:
            file.write(data)
        os.replace(temporary_path, path)
    except BaseException:
        remove_file(temporary_path)
        raise


def remove_file(path: str) -> None:
    try:
        os.unlink(path)
    except OSError:
        pass


def try_write(path: str, data: bytes) -> None:
    try:
        write_atomically(path, data)
    except OSError:
        pass


def append_to_log(path: str, data: bytes, limit: int) -> None:
    """Append `data`, and rotate the log once it exceeds `limit` bytes."""
    try:
        with open(path, "ab", buffering=0) as file:
            file.write(data)
            if file.tell() > limit:
                os.replace(path, path + ".old")
    except OSError:
        pass


def read_log(path: str) -> bytes:
    return (read_file(path + ".old") or b"") + (read_file(path) or b"")


def compute_checksum(data: bytes) -> int:
    """Unlike zlib, this needs no import."""
    return int.from_bytes(data, "little") % _PRIME


def pack_value(value: Any, salt: int = 0) -> bytes:
    data = marshal.dumps(value, MARSHAL_VERSION)
    return (compute_checksum(data) + salt).to_bytes(8, "little") + data


def unpack_value(packed: bytes, salt: int = 0) -> Any:
    data = packed[8:]
    if not data or int.from_bytes(packed[:8], "little") != compute_checksum(data) + salt:
        raise ValueError("corrupt")
    return marshal.loads(data)


def save_value(path: str, value: Any) -> None:
    try_write(path, pack_value(value))


def load_value(path: str) -> Any:
    try:
        with open(path, "rb", buffering=0) as file:
            return unpack_value(file.readall())
    except OSError, ValueError, EOFError, TypeError:
        return None


def is_safe_to_cache(signatures: Iterable[StatSignature]) -> bool:
    """Return whether a further write must change `signatures`, given the clock's resolution."""
    now = time.time_ns()
    for ctime, *_ in filter(None, signatures):
        resolution_ns = TIMESTAMP_RESOLUTION_NS
        if ctime % 1_000_000_000 == 0:  # a file system that counts in seconds, or in two
            resolution_ns = 2_000_000_000
        if now - ctime < resolution_ns:
            return False
    return True
