"""Files on disk, and the work tree as a FileTree."""

import os
lazy from collections.abc import Callable

from gate.core.file_tree import FileTree
lazy from gate.git import worktree

type StatSignature = tuple[int, int, int, int] | None  # ctime, mtime, size and inode


class WorkTree(FileTree):
    def __init__(
        self,
        project_root: str,
        prefix: str = "",
        sparse_index_path: str = "",
        read_sparse_files: Callable[[str], FileTree] | None = None,
    ) -> None:
        """In a sparse checkout, `read_sparse_files` supplies what it omits from git's index."""
        self.project_root = project_root
        self.prefix = prefix
        self._sparse_index_path = sparse_index_path
        self._read_sparse_files = read_sparse_files
        self._sparse_trees: dict[str, FileTree] = {}

    def read_file(self, path: str, limit: int) -> bytes | None:
        data = read_file(f"{self.project_root}/{path}", limit)
        if data is None and self._sparse_index_path:
            return self._get_sparse_tree(path).read_file(path, limit)
        return data

    def list_directory(self, directory: str) -> list[str]:
        try:
            names = os.listdir(f"{self.project_root}/{directory}")
        except FileNotFoundError, NotADirectoryError:
            names = []
        if self._sparse_index_path:
            return list({*names, *self._get_sparse_tree(directory).list_directory(directory)})
        return names

    def list_files(self, directory: str) -> list[str]:
        paths = []
        if os.path.isdir(f"{self.project_root}/{directory}"):
            paths = worktree.list_files(self.project_root, directory)
        if self._sparse_index_path:
            return list({*paths, *self._get_sparse_tree(directory).list_files(directory)})
        return paths

    def list_dependencies(self, directory: str) -> list[str]:
        if not os.path.isdir(f"{self.project_root}/{directory}"):
            return []
        return worktree.list_dependencies(self.project_root, directory)

    def get_stat_signature(self, path: str) -> StatSignature:
        file = f"{self.project_root}/{path}"
        signature = get_stat_signature(file)
        if self._sparse_index_path and not os.path.isfile(file):
            signatures = (signature, get_stat_signature(self._sparse_index_path))
            return max(filter(None, signatures), default=None)
        return signature

    def _get_sparse_tree(self, path: str) -> FileTree:
        """Each top-level directory is listed once, since a sparse index may be very large."""
        listed_path = path if path.startswith("../") else path.partition("/")[0]
        if listed_path not in self._sparse_trees:
            assert self._read_sparse_files
            full_path = os.path.normpath(self.prefix + listed_path)
            self._sparse_trees[listed_path] = self._read_sparse_files(full_path)
        return self._sparse_trees[listed_path]


def read_file(path: str, limit: int = 1 << 30) -> bytes | None:
    if not os.path.isfile(path):  # reading a pipe or a device would never end
        return None
    with open(path, "rb") as file:
        if os.fstat(file.fileno()).st_size > limit:
            return file.read(limit + 1)
        return file.read()


def get_stat_signature(path: str) -> StatSignature:
    """It changes whenever the file does: a copy can keep the size and mtime, but not the ctime."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_ctime_ns, status.st_mtime_ns, status.st_size, status.st_ino
