"""The history of a project's records and config, across moves of its directory."""

from collections.abc import Iterator
from dataclasses import dataclass

from gate import git
from gate.core.models import CONFIG_FILE, MANIFEST_FILE, RECORDS_DIRECTORY
from gate.core.records import MAX_RECORD_BYTES, Record, is_record_file
from gate.core.text import normalize_nfc
from gate.git.log import Commit, read_diff, read_log
from gate.git.objects import get_object_reader
from gate.git.removed_records import try_parse_record
from gate.git.repository import Repository
from gate.history.moves import find_old_prefix
from gate.history.project_history import read_shallow_commits


@dataclass
class HistoryNode:
    """A commit, and the state of the project in it."""

    commit: Commit
    position: int  # parents come first
    prefix: str
    config_blob: str  # empty if there is no config
    changes: dict[str, str | None]  # by record file, its new blob, or None if it was removed


class RecordHistory:
    def __init__(self, repository: Repository, prefix: str) -> None:
        self.repository = repository
        self.nodes = _read_nodes(repository.worktree_root, prefix)  # by commit id, parents first
        self.added_in: dict[str, HistoryNode] = {}  # by record file
        self.files: dict[str, list[str]] = {}  # by directory, every record file that it has had
        self.shallow_commits = sorted(read_shallow_commits(repository) & self.nodes.keys())
        self._blobs: dict[str, list[str]] = {}
        self._records: dict[tuple[str, str], Record | None] = {}
        for node in self.nodes.values():
            for file, blob in node.changes.items():
                if blob:
                    self._add_version(file, blob, node)

    def iter_first_parents(self, node: HistoryNode | None) -> Iterator[HistoryNode]:
        """Yield `node` and its first-parent ancestors."""
        while node:
            yield node
            node = self.get_parent(node)

    def get_parent(self, node: HistoryNode) -> HistoryNode | None:
        return self.nodes[node.commit.parents[0]] if node.commit.parents else None

    def parse_version(self, file: str, blob: str) -> Record | None:
        """Return the record in this version of `file`, if it is valid."""
        if (file, blob) not in self._records:
            objects = get_object_reader(self.repository.worktree_root)
            data = objects.read_blob(blob, MAX_RECORD_BYTES)
            self._records[file, blob] = try_parse_record(file, data)
        return self._records[file, blob]

    def find_record(self, file: str) -> Record | None:
        """Return the record that `file` has held, if it was ever valid."""
        versions = (self.parse_version(file, blob) for blob in self._blobs.get(file, ()))
        return next(filter(None, versions), None)

    def list_records(self, directory: str) -> list[Record]:
        return list(filter(None, map(self.find_record, self.files.get(directory, ()))))

    def _add_version(self, file: str, blob: str, node: HistoryNode) -> None:
        if file not in self.added_in:
            self.added_in[file] = node
            self.files.setdefault(get_parent_directory(file), []).append(file)
        self._blobs.setdefault(file, []).append(blob)


def get_parent_directory(file: str) -> str:
    return file.rpartition("/")[0]


def _read_nodes(worktree_root: str, prefix: str) -> dict[str, HistoryNode]:
    if not git.resolve_commit(worktree_root, "HEAD"):
        return {}
    prefixes = [prefix]
    while True:
        names = (MANIFEST_FILE, CONFIG_FILE, RECORDS_DIRECTORY)
        paths = [known + name for known in prefixes for name in names]
        # These options list every commit, with its true parents.
        log = read_log(worktree_root, "--full-history", "--sparse", "HEAD", "--", *paths)
        earlier = set(_iter_old_prefixes(worktree_root, log, prefixes)) - set(prefixes)
        if not earlier:
            return _build_nodes(log, prefixes)
        prefixes += sorted(earlier)


def _iter_old_prefixes(worktree_root: str, log: list[Commit], prefixes: list[str]) -> Iterator[str]:
    for commit in log:
        for prefix in prefixes:
            edit = commit.edits.get(prefix + MANIFEST_FILE)
            if edit and edit.old is None and commit.parents:
                edits = read_diff(worktree_root, commit.parents[0], commit.id)
                if (old_prefix := find_old_prefix(edits, prefix)) is not None:
                    yield old_prefix


def _build_nodes(log: list[Commit], prefixes: list[str]) -> dict[str, HistoryNode]:
    """In each commit the project is at the newest of its prefixes that has a manifest."""
    watched = [prefix + name for prefix in prefixes for name in (MANIFEST_FILE, CONFIG_FILE)]
    blobs_by_commit: dict[str, dict[str, str]] = {}  # of the watched files
    nodes: dict[str, HistoryNode] = {}
    for commit in log:
        blobs: dict[str, str] = {}
        old_prefix = prefixes[0]
        if commit.parents:
            blobs = dict(blobs_by_commit[commit.parents[0]])
            old_prefix = nodes[commit.parents[0]].prefix
        for path in commit.edits.keys() & watched:
            version = commit.edits[path].new
            blobs[path] = version.id if version else ""
        blobs_by_commit[commit.id] = blobs
        prefix = next((one for one in prefixes if blobs.get(one + MANIFEST_FILE)), old_prefix)
        changes = _find_record_changes(commit, old_prefix, prefix)
        config_blob = blobs.get(prefix + CONFIG_FILE, "")
        nodes[commit.id] = HistoryNode(commit, len(nodes), prefix, config_blob, changes)
    return nodes


def _find_record_changes(commit: Commit, old_prefix: str, new_prefix: str) -> dict[str, str | None]:
    """A record that only moved with its project has not changed."""
    old: dict[str, str] = {}
    new: dict[str, str] = {}
    for path, edit in commit.edits.items():
        if edit.old and path.startswith(old_prefix):
            old[normalize_nfc(path.removeprefix(old_prefix))] = edit.old.id
        if edit.new and path.startswith(new_prefix):
            new[normalize_nfc(path.removeprefix(new_prefix))] = edit.new.id
    return {
        file: new.get(file)
        for file in old | new
        if is_record_file(file) and old.get(file) != new.get(file)
    }
