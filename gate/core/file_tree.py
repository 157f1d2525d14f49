"""The interface through which a registry is read. Paths are relative to the project root."""


class FileTree:
    """Implemented by WorkTree, GitTree, MergedTree and OverlayTree."""

    # The project root within its repository: empty, or ending in a slash. A path may leave the
    # project with `../`, as far as the worktree root.
    prefix = ""

    def read_file(self, path: str, limit: int) -> bytes | None:
        """Return None if `path` is not a file. Content over `limit` may be cut to `limit` + 1."""
        raise NotImplementedError

    def list_directory(self, directory: str) -> list[str]:
        """Return the names in `directory`, or an empty list if it does not exist."""
        raise NotImplementedError

    def list_files(self, directory: str) -> list[str]:
        """Return the regular files at any depth below `directory`, as git would commit them."""
        raise NotImplementedError

    def list_dependencies(self, directory: str) -> list[str]:
        """Return the paths on disk whose stat signatures change with `list_files(directory)`."""
        return []
