"""Reads git objects. All readers of a repository share one `git cat-file` process."""

import os
import re
from functools import cache, cached_property, lru_cache

from gate import git
from gate.core.text import normalize_nfc
from gate.git.files import read_file
from gate.git.log import Commit, Version
lazy from gate.git.process import Process

DIRECTORY = "40000"
MAX_SKIPPED_BYTES = 1 << 20  # past this, a new process is cheaper than reading an unused remainder
MAX_SEARCH_COUNT = 8  # past this many lookups in one tree, parsing all of it is cheaper
MAX_METADATA_BYTES = 1 << 30


class TreeObject:
    """One directory. A row is an item in git's binary format, which is cheap to compare."""

    def __init__(self, data: bytes, id_length: int) -> None:
        self._data = data
        self._id_length = id_length
        self._row_pattern = rb"(?s:[^\0]++\0.{%d})" % id_length
        self._found: dict[str, Version | None] = {}

    @cached_property
    def rows(self) -> frozenset[bytes]:
        return frozenset(re.findall(self._row_pattern, self._data))

    @cached_property
    def items(self) -> dict[str, Version]:
        return dict(map(parse_row, self.rows))

    def find_item(self, name: str) -> Version | None:
        """Look up `name`, which is in NFC. One lookup in a large tree does not parse all of it."""
        if len(self._found) >= MAX_SEARCH_COUNT or not name.isascii():
            return self.items.get(name)
        if name not in self._found:
            self._found[name] = self._search_item(name)
        return self._found[name]

    def _search_item(self, name: str) -> Version | None:
        label = b" %s\0" % name.encode()
        index = self._data.find(label)
        if index < 0:
            return None
        mode_length = 5 if self._data[index - 5 : index] == DIRECTORY.encode() else 6
        start = index - mode_length
        row = self._data[start : index + len(label) + self._id_length]
        is_row = row in vars(self).get("rows", ()) or (
            start >= 0 and re.compile(self._row_pattern + b"*+").fullmatch(self._data, 0, start)
        )
        # Otherwise the match is the end of a longer name.
        return parse_row(row)[1] if is_row else self.items.get(name)


@cache
def parse_row(row: bytes) -> tuple[str, Version]:
    label, _, binary_id = row.partition(b"\0")
    mode, _, name = os.fsdecode(label).partition(" ")
    return normalize_nfc(name), Version(mode.lstrip("0"), binary_id.hex())


class ObjectReader:
    def __init__(self, worktree_root: str) -> None:
        self._worktree_root = worktree_root
        self._process: Process | None = None
        self._unstored_paths: dict[str, str] = {}
        # Neighbouring commits share most of their objects.
        self.read_blob = lru_cache(32)(self._read_blob)
        self.read_tree = lru_cache(256)(self._read_tree)

    def read_commit(self, commit_id: str) -> Commit:
        """Return a commit with no edits. It has its parents even if a shallow clone lacks them."""
        header = self._read_object(commit_id)[1].partition(b"\n\n")[0].decode(errors="replace")
        parents = re.findall(r"(?m)^parent (\w+)$", header)
        times = dict(re.findall(r"(?m)^(author|committer) .*> (\d+) ", header))
        author_time, commit_time = int(times.get("author", 0)), int(times.get("committer", 0))
        author = re.search(r"(?m)^author (.*?) ?<(.*)>", header)
        name, email = author.groups() if author else ("", "")
        return Commit(commit_id, parents, author_time, commit_time, {}, name, email)

    def resolve_tree(self, revision: str) -> TreeObject:
        """Return the root tree of `revision`. Unlike an object id, a ref is never cached."""
        if re.fullmatch(r"[0-9a-f]{40,64}", revision):
            return self.read_tree(revision + "^{tree}")
        return self._read_tree(revision + "^{tree}")

    def add_unstored_blob(self, object_id: str, path: str) -> None:
        """Read `object_id`, which git has hashed but not stored, from the file at `path`."""
        self._unstored_paths[object_id] = path

    def _read_blob(self, object_id: str, limit: int) -> bytes:
        """Return at most `limit` + 1 bytes."""
        if path := self._unstored_paths.get(object_id):
            return read_file(path, limit) or b""
        return self._read_object(object_id, limit)[1]

    def _read_tree(self, name: str) -> TreeObject:
        object_id, data = self._read_object(name)
        return TreeObject(data, len(object_id) // 2)

    def _read_object(self, name: str, limit: int = MAX_METADATA_BYTES) -> tuple[str, bytes]:
        process = self._process or git.start_command(self._worktree_root, "cat-file", "--batch")
        self._process = None  # it is reused only after a complete response
        process.send_input(os.fsencode(name) + b"\n")
        response = bytearray()
        while b"\n" not in response:
            response += self._read_chunk(process)
        start = response.index(b"\n") + 1
        header = response[:start].decode(errors="replace").split()
        if len(header) != 3 or not header[2].isdecimal():
            process.finish()
            raise git.GitError(f"git cannot read object {name}. Fetch it, or run `git fsck`.")
        size = int(header[2])
        is_truncated = size > max(limit, MAX_SKIPPED_BYTES)
        while len(response) <= start + (limit if is_truncated else size):
            response += self._read_chunk(process)
        if is_truncated:
            process.terminate()
        else:
            self._process = process
        return header[0], bytes(memoryview(response)[start : start + min(size, limit + 1)])

    def _read_chunk(self, process: Process) -> bytes:
        if chunk := process.read_chunk():
            return chunk
        git.finish_command(process)
        raise git.GitError("git stopped while it read an object. Run `git fsck`.")


@cache
def get_object_reader(worktree_root: str) -> ObjectReader:
    return ObjectReader(worktree_root)
