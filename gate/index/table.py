"""A hash table in a file, of which a look-up reads only a few buckets."""

import os
lazy from collections.abc import Callable
lazy from typing import Any

from gate.git.store import compute_checksum, pack_value, try_write, unpack_value

MAX_SMALL_BYTES = 64 << 10


def _get_bucket_index(key: str, count: int) -> int:
    return compute_checksum(key.encode("utf-8", "surrogatepass")) % count


def save_table(path: str, table: dict[str, Any]) -> None:
    """Write a bucket count, the buckets' offsets, then the buckets."""
    count = len(table) // 4 | 1
    buckets: list[dict[str, Any]] = [{} for _ in range(count)]
    for key, value in table.items():
        # A large value is packed apart, so that reading its neighbours stays cheap.
        if key[:1] == "+":
            buckets.append({key: value})
            value = len(buckets) - 1
        buckets[_get_bucket_index(key, count)][key] = value
    packed = [pack_value(bucket, index + count) for index, bucket in enumerate(buckets)]
    offsets = [count, 4 * (len(packed) + 2)]
    for data in packed:
        offsets.append(offsets[-1] + len(data))
    try_write(path, b"".join([*(n.to_bytes(4, "little") for n in offsets), *packed]))


class Table:
    """Reads only the buckets that are asked for. If one is corrupt, it calls `rebuild`."""

    def __init__(self, path: str, rebuild: Callable[[], dict[str, Any]]) -> None:
        self._fd = os.open(path, os.O_RDONLY)
        self._size = os.fstat(self._fd).st_size
        self._content: bytes | None = None
        if self._size <= MAX_SMALL_BYTES:  # so that many projects do not use up the open files
            with open(self._fd, "rb", buffering=0) as file:
                self._content = file.readall()
        self._count = int.from_bytes(self._read_bytes(0, 4), "little") or 1
        self._rebuild = rebuild
        self._buckets: dict[int, dict[str, Any]] = {}
        self._lookup_count = 0
        self.get: Callable[[str], Any] = self._find_value

    def _find_value(self, key: str) -> Any:
        try:
            self._lookup_count += 1
            if self._lookup_count == 1000 + 4 * self._count:  # by now it is cheaper to have it all
                self.get = self._read_all().get
            return self._resolve_value(
                key, self._read_bucket(_get_bucket_index(key, self._count)).get(key)
            )
        except OSError, ValueError, EOFError, TypeError:
            self.get = self._rebuild().get
            return self.get(key)

    def _read_all(self) -> dict[str, Any]:
        buckets = map(self._read_bucket, range(self._count))
        return {k: self._resolve_value(k, v) for bucket in buckets for k, v in bucket.items()}

    def _resolve_value(self, key: str, value: Any) -> Any:
        """For a large value, the bucket holds only the index of its own bucket."""
        if value and key.startswith("+"):
            return self._read_bucket(value)[key]
        return value

    def _read_bytes(self, start: int, end: int) -> bytes:
        if self._content is not None:
            return self._content[start:end]
        return os.pread(self._fd, end - start, start)

    def _read_bucket(self, index: int) -> dict[str, Any]:
        if index not in self._buckets:
            span = self._read_bytes(4 + 4 * index, 12 + 4 * index)
            start, end = int.from_bytes(span[:4], "little"), int.from_bytes(span[4:], "little")
            if not start < end <= self._size:
                raise ValueError("corrupt")
            packed = self._read_bytes(start, end)
            self._buckets[index] = unpack_value(packed, index + self._count)
        return self._buckets[index]
