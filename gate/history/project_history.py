"""One project's files, settings and approved entries in any commit, each read once."""

import re
from collections import Counter
from functools import lru_cache

from gate import git
from gate.core.derived_trees import OverlayTree
from gate.core.errors import InvalidFileError
from gate.core.models import CONFIG_FILE, ENTRIES_DIRECTORY, MANIFEST_FILE, Entry
from gate.core.record_graph import RecordGraph
from gate.git.files import read_file
from gate.git.log import Commit, Edit, read_diff
from gate.git.objects import get_object_reader, parse_row
from gate.git.repository import Repository
from gate.git.trees import GitTree
from gate.history.moves import find_old_prefix
from gate.index.loader import load_rules
from gate.rules.decision import Registry
from gate.settings import config, owners
from gate.settings.entries import ENTRY_FILE_SUFFIXES, MAX_ENTRY_FILE_BYTES, read_entry_file
from gate.settings.manifest import Manifest
from gate.settings.project import ProjectSettings, read_config, read_manifest

MAX_CACHED_VERSION_COUNT = 16
# With an escape, a tag or another encoding, a status may not be spelled out in the text.
_MAY_BE_APPROVED = re.compile(rb"(?i)approved|[\\!\0]")
_PLAIN_ID = re.compile(rb"(?m)^id: ([\w.-]+)\r?$")


class ProjectHistory:
    def __init__(self, repository: Repository, prefixes: list[str]) -> None:
        """`prefixes` are the project's known locations, the current one first."""
        self.worktree_root = repository.worktree_root
        self.prefixes = list(dict.fromkeys(prefixes))
        self.project_root = f"{self.worktree_root}/{prefixes[0]}".rstrip("/")
        self.ignore_case = git.is_case_insensitive(self.worktree_root)
        self.objects = get_object_reader(self.worktree_root)
        self.get_tree = lru_cache(64)(self._build_tree)
        self._approved_entries: dict[object, list[Entry]] = {}
        self._shallow_commits = read_shallow_commits(repository)
        self._manifests: dict[str | None, Manifest] = {}  # the last one, by blob id
        self._rules: dict[object, Registry] = {}
        self._graphs: dict[tuple[str, str | None], RecordGraph] = {}
        self._seen_rows: set[bytes] = set()
        self._parsed_by_row: dict[bytes, Entry] = {}
        self._ids_by_row: dict[bytes, str] = {}

    def is_shallow_boundary(self, commit: Commit) -> bool:
        """Return whether the clone lacks the parents of `commit`, which `git log` then hides."""
        is_listed = commit.id in self._shallow_commits
        return is_listed and bool(self.objects.read_commit(commit.id).parents)

    def get_trees(self, commit: Commit) -> tuple[list[GitTree], GitTree]:
        """Return the project in each parent of `commit`, and in `commit` itself."""
        if commit.id:
            tree = self.get_tree(commit.id)
        else:
            tree = self._build_tree(next(iter(commit.parents), ""), commit.edits)
        parents = list(map(self.get_tree, commit.parents))
        if parents and not has_manifest(parents[0]) and has_manifest(tree):
            edits = commit.edits
            if commit.id:
                edits = read_diff(self.worktree_root, commit.parents[0], commit.id)
            if (old_prefix := find_old_prefix(edits, tree.prefix)) is not None:
                self.prefixes.append(old_prefix)
                self.get_tree.cache_clear()
                parents = list(map(self.get_tree, commit.parents))
        return parents, tree

    def list_paths(self, commit: Commit) -> list[str]:
        """Return the project's paths that the edits of `commit` may have changed."""
        parents, tree = self.get_trees(commit)
        prefixes = dict.fromkeys(one.prefix for one in (tree, *parents[:1]))
        paths = [
            path[len(prefix) :]
            for prefix in prefixes
            for path in commit.edits
            if path.startswith(prefix)
        ]
        return paths if len(prefixes) == 1 else list(dict.fromkeys(paths))

    def read_graph(self, tree: GitTree, directory: str) -> RecordGraph:
        """Raise InvalidRecordError if a record in `directory` is invalid."""
        key = directory, tree.get_object_id(directory)
        if key[1] is None or key not in self._graphs:
            self._graphs[key] = RecordGraph.read_from(tree, directory)
        return self._graphs[key]

    def list_approved_entries(self, tree: GitTree) -> list[Entry]:
        """Return the valid entries whose status is approved."""
        ids = tree.get_object_id(MANIFEST_FILE), tree.get_object_id(ENTRIES_DIRECTORY)
        key = tree if None in ids else ids
        if key not in self._approved_entries:
            if len(self._approved_entries) == MAX_CACHED_VERSION_COUNT:
                del self._approved_entries[next(iter(self._approved_entries))]
            self._approved_entries[key] = self._read_approved_entries(tree)
        return self._approved_entries[key]

    def get_rules(self, tree: GitTree) -> Registry:
        """Raise InvalidFileError if the manifest of `tree` is invalid."""
        manifest = self._read_manifest(tree)
        files = {CONFIG_FILE: tree.read_file(CONFIG_FILE, config.MAX_BYTES)}
        for path in owners.list_search_paths(tree, read_config(tree).owners):
            files[path] = tree.read_file(path, owners.MAX_BYTES)
        if len(files) > 1:
            marker = owners.get_marker_path(tree)
            files[marker] = None if tree.read_file(marker, 0) is None else b""
        key = tree.prefix, repr(manifest.get_settings()), *files.items()
        if key not in self._rules:
            files[MANIFEST_FILE] = manifest.data
            settings_tree = OverlayTree(GitTree(self.worktree_root, tree.prefix, ""), files)
            self._rules[key] = load_rules(settings_tree, self.project_root, self.ignore_case)
        return self._rules[key]

    def _read_manifest(self, tree: GitTree) -> Manifest:
        blob_id = tree.get_object_id(MANIFEST_FILE)
        if blob_id is None or blob_id not in self._manifests:
            self._manifests = {blob_id: read_manifest(tree)}
        return self._manifests[blob_id]

    def _build_tree(self, revision: str, edits: dict[str, Edit] | None = None) -> GitTree:
        """Return the project at the first of its prefixes that has a manifest."""
        trees = [GitTree(self.worktree_root, prefix, revision, edits) for prefix in self.prefixes]
        return trees[0] if len(trees) == 1 else next(filter(has_manifest, trees), trees[0])

    def _read_approved_entries(self, tree: GitTree) -> list[Entry]:
        entries = None
        if tree.get_object_id(ENTRIES_DIRECTORY) is not None:
            try:
                entries = self._scan_entries(tree)
            except InvalidFileError:
                return []
        if entries is None:
            entries = ProjectSettings(tree, must_be_valid=False).entries
        return [entry for entry in entries if entry.status == "approved" and not entry.error]

    def _scan_entries(self, tree: GitTree) -> list[Entry] | None:
        """Parse only the entry files that may be approved. Return None if an id may be repeated."""
        rows = tree.list_rows(ENTRIES_DIRECTORY)
        for row in rows - self._seen_rows:
            self._seen_rows.add(row)
            self._scan_entry_file(tree, row)
        in_files = [self._parsed_by_row[row] for row in sorted(self._parsed_by_row.keys() & rows)]
        in_manifest = self._read_manifest(tree).entries
        entries = in_manifest + in_files
        counts = Counter(filter(None, map(self._ids_by_row.get, rows)))
        counts.update(entry.id.lower() for entry in in_manifest if rows)
        is_repeated = counts.total() > len(counts) and any(
            entry.status == "approved" and counts[entry.id.lower()] > 1 for entry in entries
        )
        return None if is_repeated else entries

    def _scan_entry_file(self, tree: GitTree, row: bytes) -> None:
        name = parse_row(row)[0]
        if not name.endswith(ENTRY_FILE_SUFFIXES) or name.startswith("."):
            return
        path = f"{ENTRIES_DIRECTORY}/{name}"
        data = tree.read_file(path, MAX_ENTRY_FILE_BYTES) or b""
        match = _PLAIN_ID.search(data)
        if match and not _MAY_BE_APPROVED.search(data):
            contract_id = match[1].decode()
        else:
            entry = self._parsed_by_row[row] = read_entry_file(path, data).entry
            contract_id = entry.id
        self._ids_by_row[row] = contract_id.lower()


def has_manifest(tree: GitTree) -> bool:
    return tree.get_object_id(MANIFEST_FILE) != ""


def read_shallow_commits(repository: Repository) -> set[str]:
    """Return the commits whose parents a shallow clone lacks."""
    return set((read_file(repository.common_dir + "/shallow") or b"").decode().split())
