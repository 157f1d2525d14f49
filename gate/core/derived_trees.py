"""File trees that are computed from other file trees."""

from gate.core.file_tree import FileTree
from gate.core.models import RECORDS_DIRECTORY


class OverlayTree(FileTree):
    """`base` with the content of some paths replaced. None removes a path."""

    def __init__(self, base: FileTree, files: dict[str, bytes | None]) -> None:
        self.prefix = base.prefix
        self._base = base
        self._files = files

    def read_file(self, path: str, limit: int) -> bytes | None:
        if path in self._files:
            return self._files[path]
        return self._base.read_file(path, limit)

    def list_directory(self, directory: str) -> list[str]:
        start = len(directory) + 1
        names = {path[start:].partition("/")[0] for path in self._list_added(directory)}
        names.update(self._base.list_directory(directory))
        return [name for name in names if not self._is_removed(f"{directory}/{name}")]

    def list_files(self, directory: str) -> list[str]:
        paths = {*self._base.list_files(directory), *self._list_added(directory)}
        return [path for path in paths if not self._is_removed(path)]

    def _list_added(self, directory: str) -> list[str]:
        paths = [path for path in self._files if path.startswith(directory + "/")]
        return [path for path in paths if not self._is_removed(path)]

    def _is_removed(self, path: str) -> bool:
        return self._files.get(path, b"") is None


class MergedTree(FileTree):
    """The result of merging `new` into `base`.

    It has the records of both, and each other file from the side that changed it since `ancestor`.
    """

    def __init__(self, base: FileTree, ancestor: FileTree, new: FileTree) -> None:
        self.prefix = new.prefix
        self.base = base
        self.ancestor = ancestor
        self.new = new

    def read_file(self, path: str, limit: int) -> bytes | None:
        data = self.new.read_file(path, limit)
        if path.startswith(RECORDS_DIRECTORY + "/"):
            return data or self.base.read_file(path, limit)
        if self.base is self.ancestor:
            return data
        base_data = self.base.read_file(path, limit)
        if data == base_data or is_same_content(data, self.ancestor.read_file(path, limit)):
            return base_data
        return data

    def list_directory(self, directory: str) -> list[str]:
        """The result includes names that one side removed, which `read_file` does not find."""
        return list({*self.base.list_directory(directory), *self.new.list_directory(directory)})

    def list_files(self, directory: str) -> list[str]:
        paths = {*self.base.list_files(directory), *self.new.list_files(directory)}
        return [path for path in paths if self.read_file(path, 1 << 20) is not None]

    def list_dependencies(self, directory: str) -> list[str]:
        paths = self.base.list_dependencies(directory) + self.new.list_dependencies(directory)
        return list(set(paths))


def is_same_content(one: bytes | None, other: bytes | None) -> bool:
    """Compare without line ends, which differ between a commit and a work tree under autocrlf."""
    if one is None or other is None:
        return one is other
    return one.replace(b"\r\n", b"\n") == other.replace(b"\r\n", b"\n")
