"""Reads all of a project's settings from a file tree."""

import re

from gate.core.errors import Diagnostic, InvalidFileError, LimitExceededError
from gate.core.file_tree import FileTree
from gate.core.models import CONFIG_FILE, ENTRIES_DIRECTORY, MANIFEST_FILE
from gate.settings import config, entries, manifest, owners
from gate.settings.config import Config
from gate.settings.entries import EntryFile
from gate.settings.manifest import Manifest
from gate.settings.owners import Owners


class ProjectSettings:
    """The manifest, the config, the entry files and the owners."""

    def __init__(self, tree: FileTree, must_be_valid: bool = True) -> None:
        """If `must_be_valid` is false, an invalid or missing manifest counts as empty."""
        self.prefix = tree.prefix
        self.manifest = read_manifest(tree, must_be_valid)
        self.config = read_config(tree)
        self.policy = self.config.build_policy(self.manifest.required)
        self.diagnostics = [*self.manifest.diagnostics, *self.config.diagnostics]
        self.entry_files = self._read_entry_files(tree)
        self.entries, duplicates = entries.mark_duplicates(
            self.manifest.entries + [file.entry for file in self.entry_files.values()]
        )
        self.diagnostics += duplicates
        self.owners_paths = owners.list_search_paths(tree, self.config.owners)
        self.owners = self._read_owners(tree)

    def _read_entry_files(self, tree: FileTree) -> dict[str, EntryFile]:
        result = {}
        weight = self.manifest.glob_weight
        for path in list_entry_files(tree):
            try:
                data = tree.read_file(path, entries.MAX_ENTRY_FILE_BYTES)
            except OSError as error:
                self.diagnostics.append(Diagnostic(path, 0, f"cannot read it: {error.strerror}."))
                continue
            if data is None:
                continue
            file = result[path] = entries.read_entry_file(path, data)
            self.diagnostics += file.diagnostics
            weight += file.glob_weight
            entries.check_glob_weight(weight, path, 1)
        return result

    def _read_owners(self, tree: FileTree) -> Owners | None:
        if not self.owners_paths:
            return None
        try:
            result = _find_owners_file(tree, self.owners_paths)
        except InvalidFileError as error:
            # Without the file, the required approvers are unknown.
            line = (self.config.root.get("owners") or self.config.root).line
            diagnostic = Diagnostic(CONFIG_FILE, line, f"owners: {error}")
            self.diagnostics.append(diagnostic)
            self.policy.error = self.policy.error or diagnostic
            return None
        self.diagnostics += result.diagnostics
        return result


def _find_owners_file(tree: FileTree, paths: list[str]) -> Owners:
    for path in paths:
        try:
            data = tree.read_file(path, owners.MAX_BYTES)
        except OSError as error:
            raise InvalidFileError(f"cannot read it: {error.strerror}.", path) from None
        if data is None:
            continue
        if len(data) > owners.MAX_BYTES:
            raise LimitExceededError(f"keep it within {owners.MAX_BYTES >> 20} MiB.", path)
        return owners.parse_owners(
            path, data, tree.read_file(owners.get_marker_path(tree), 0) is not None
        )
    raise InvalidFileError(f"there is no {' or '.join(paths)}. Add it, or remove this key.")


def list_entry_files(tree: FileTree) -> list[str]:
    """Return the entry files in natural order, so that C-1000 follows C-999."""
    names = [
        name
        for name in tree.list_directory(ENTRIES_DIRECTORY)
        if name.endswith(entries.ENTRY_FILE_SUFFIXES) and not name.startswith(".")
    ]
    names.sort(key=lambda name: (re.sub(r"\d+", lambda digits: digits[0].zfill(9), name), name))
    return [f"{ENTRIES_DIRECTORY}/{name}" for name in names]


def read_manifest(tree: FileTree, must_be_valid: bool = True) -> Manifest:
    try:
        data = tree.read_file(MANIFEST_FILE, manifest.MAX_BYTES)
        if data is None:
            raise InvalidFileError(
                f"{MANIFEST_FILE} is missing. Restore it, or run `contracts init`."
            )
        return manifest.parse_manifest(data).require_valid()
    except InvalidFileError:
        if must_be_valid:
            raise
        return manifest.parse_manifest(b"")


def read_config(tree: FileTree) -> Config:
    try:
        return config.parse_config(tree.read_file(CONFIG_FILE, config.MAX_BYTES))
    except OSError as error:
        return Config(None, read_error=f"cannot read it: {error.strerror}.")
