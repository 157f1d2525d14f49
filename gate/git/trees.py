"""A project's files as git stores them: in a commit, or in the commit that is about to be made."""

import os
import posixpath
from bisect import bisect_left
from functools import cached_property
lazy from collections.abc import Mapping

from gate import git
from gate.core.file_tree import FileTree
from gate.core.text import normalize_nfc
from gate.git.files import read_file
from gate.git.log import Edit, Version
from gate.git.objects import DIRECTORY, TreeObject, get_object_reader, parse_row

MAX_SYMLINK_COUNT = 8
MAX_SYMLINK_BYTES = 4096
_NEW_DIRECTORY = Version(DIRECTORY, "")  # the root, or one that only `edits` create

type Resolved = tuple[str, Version | None]  # a path from the worktree root, and what is there


class GitTree(FileTree):
    """Follows symlinks that stay in the repository, as reading a checkout would."""

    def __init__(
        self,
        worktree_root: str,
        prefix: str,
        revision: str,
        edits: Mapping[str, Edit] | None = None,
    ) -> None:
        """`revision` is empty for an empty tree. `edits` are applied on top of it."""
        self.prefix = prefix
        self._worktree_root = worktree_root
        self._revision = revision
        self._edits = edits or {}
        self._objects = get_object_reader(worktree_root)
        self._resolved: dict[str, Resolved] = {".": ("", _NEW_DIRECTORY)}

    def read_file(self, path: str, limit: int) -> bytes | None:
        real_path, version = self._resolve_path(self.prefix + path)
        if version is None or version.mode in (DIRECTORY, git.SUBMODULE):
            return None
        return self._read_content(real_path, version, limit)

    def list_directory(self, directory: str) -> list[str]:
        real_path, version = self._resolve_path(self.prefix + directory)
        tree_object = self._get_tree_object(real_path, version)
        names = set(tree_object.items if tree_object else ())
        if edited_names := self._list_edited_names(real_path):
            names = {n for n in names | edited_names if self._find_child(real_path, version, n)}
        return sorted(names)

    def list_files(self, directory: str) -> list[str]:
        version = self._find_item(directory)[1]
        if version is None or version.mode != DIRECTORY:
            return []
        files = []
        for name in self.list_directory(directory):
            path = f"{directory}/{name}"
            child = self._find_item(path)[1]
            if child and child.mode.startswith("100"):
                files.append(path)
            else:
                files += self.list_files(path)
        return files

    def get_mode(self, path: str) -> str:
        """Return the mode of `path` itself, even if it is a symlink, or "" if it is absent."""
        version = self._find_item(path)[1]
        return version.mode if version else ""

    def get_version(self, path: str) -> Version | None:
        """Return the file, symlink or submodule at `path`, hashing it if git has not."""
        real_path, version = self._find_item(path)
        if version is None or version.mode == DIRECTORY:
            return None
        if version.id:
            return version
        object_id = self._hash_work_tree_item(real_path, version.mode)
        self._objects.add_unstored_blob(object_id, self._locate_on_disk(real_path))
        return Version(version.mode, object_id)

    def get_object_id(self, path: str) -> str | None:
        """Return the id of the file or directory that `path` leads to, for use as a cache key.

        It is "" if there is none, and None if `edits` change it.
        """
        real_path, version = self._resolve_path(self.prefix + path)
        if real_path in self._edited_versions or self._list_edited_names(real_path):
            return None
        return version.id if version else ""

    def list_rows(self, directory: str) -> frozenset[bytes]:
        """Return the committed rows of `directory`, without `edits`."""
        tree_object = self._get_tree_object(*self._resolve_path(self.prefix + directory))
        return tree_object.rows if tree_object else frozenset()

    def list_changed_names(self, directory: str, old_tree: GitTree) -> set[str]:
        """Return the names in `directory` that differ from those in the commit `old_tree`."""
        names = self._list_edited_names(self._resolve_path(self.prefix + directory)[0])
        if self.get_object_id(directory) != old_tree.get_object_id(directory):
            rows = self.list_rows(directory) ^ old_tree.list_rows(directory)
            names |= {parse_row(row)[0] for row in rows}
        return names

    def _find_item(self, path: str) -> Resolved:
        """Like `_resolve_path` for a path in the project, but a final symlink is not followed."""
        parent, _, name = normalize_nfc(self.prefix + path).rstrip("/").rpartition("/")
        real_parent, version = self._resolve_path(parent)
        return posixpath.join(real_parent, name), self._find_child(real_parent, version, name)

    def _resolve_path(self, path: str, symlink_count: int = 0) -> Resolved:
        if path not in self._resolved:
            normalized = normalize_nfc(posixpath.normpath(path))
            if symlink_count > MAX_SYMLINK_COUNT or normalized.split("/")[0] in ("", ".."):
                return path, None
            if normalized != path:
                return self._resolve_path(normalized, symlink_count)
            parent, _, name = path.rpartition("/")
            real_parent, parent_version = self._resolve_path(parent or ".", symlink_count)
            real_path = posixpath.join(real_parent, name)
            version = self._find_child(real_parent, parent_version, name)
            if version and version.mode == git.SYMLINK:
                target = os.fsdecode(self._read_content(real_path, version, MAX_SYMLINK_BYTES))
                target = posixpath.join(real_parent, target)
                real_path, version = self._resolve_path(target, symlink_count + 1)
            self._resolved[path] = real_path, version
        return self._resolved[path]

    def _find_child(self, directory: str, version: Version | None, name: str) -> Version | None:
        if version is None or version.mode != DIRECTORY:
            return None
        tree_object = self._get_tree_object(directory, version)
        child = tree_object.find_item(name) if tree_object else None
        if self._edits:
            path = posixpath.join(directory, name)
            child = self._edited_versions.get(path, child)
            if child is None and self._list_edited_names(path):
                return _NEW_DIRECTORY
        return child

    def _get_tree_object(self, path: str, version: Version | None) -> TreeObject | None:
        if version and version.mode == DIRECTORY and version.id:
            return self._objects.read_tree(version.id)
        return None if path else self._root_object

    @cached_property
    def _root_object(self) -> TreeObject | None:
        return self._objects.resolve_tree(self._revision) if self._revision else None

    @cached_property
    def _edited_versions(self) -> dict[str, Version | None]:
        return {normalize_nfc(path).rstrip("/"): edit.new for path, edit in self._edits.items()}

    @cached_property
    def _edited_paths(self) -> list[str]:
        return sorted(self._edited_versions)

    def _list_edited_names(self, directory: str) -> set[str]:
        prefix = directory and directory + "/"
        paths = select_by_prefix(self._edited_paths, prefix)
        return {path[len(prefix) :].partition("/")[0] for path in paths}

    def _read_content(self, path: str, version: Version, limit: int) -> bytes:
        if version.id:
            return self._objects.read_blob(version.id, limit)
        if version.mode == git.SYMLINK:
            return os.fsencode(os.readlink(self._locate_on_disk(path)))
        return read_file(self._locate_on_disk(path), limit) or b""

    def _locate_on_disk(self, path: str) -> str:
        """`path` is in NFC, which the name on disk may not be."""
        if not path.isascii():
            path = next((name for name in self._edits if normalize_nfc(name) == path), path)
        return f"{self._worktree_root}/{path}"

    def _hash_work_tree_item(self, path: str, mode: str) -> str:
        if mode == git.SUBMODULE:
            return git.resolve_commit(self._locate_on_disk(path), "HEAD")
        if mode == git.SYMLINK:
            process = git.start_command(self._worktree_root, "hash-object", "--stdin")
            target = os.fsencode(os.readlink(self._locate_on_disk(path)))
            return git.finish_command(process, target).strip()
        return self._work_tree_file_ids[path]

    @cached_property
    def _work_tree_file_ids(self) -> dict[str, str]:
        paths = [
            path
            for path, (_, new) in self._edits.items()
            if new and not new.id and new.mode not in (git.SUBMODULE, git.SYMLINK)
        ]
        ids = git.read_in_batches(self._worktree_root, ["hash-object", "--"], paths).split()
        return dict(zip(map(normalize_nfc, paths), ids, strict=True))


def select_by_prefix(sorted_paths: list[str], prefix: str) -> list[str]:
    start = bisect_left(sorted_paths, prefix)
    end = bisect_left(sorted_paths, True, start, key=lambda path: not path.startswith(prefix))
    return sorted_paths[start:end]


def read_sparse_files(worktree_root: str, prefix: str, path: str) -> GitTree:
    """Return the files at or below `path` that are in the index but not in a sparse checkout."""
    edits = {}
    for row in git.read_nul_fields(worktree_root, "ls-files", "-t", "--stage", "--", path):
        details, _, file = row.partition("\t")
        status, mode, object_id, _ = details.split()
        if status == "S":
            edits[file] = Edit(None, Version(mode, object_id))
    return GitTree(worktree_root, prefix, "", edits)
