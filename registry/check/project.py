"""A change as one project sees it. Paths are relative to the project root."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from gate import git
from gate.core import records
from gate.core.derived_trees import MergedTree, OverlayTree
from gate.core.errors import InvalidFileError
from gate.core.file_tree import FileTree
from gate.core.models import MANIFEST_FILE, Entry
from gate.core.record_graph import RecordGraph
from gate.core.records import APPROVAL_ACTIONS, MAX_RECORD_BYTES, InvalidRecordError, Record
from gate.core.text import format_timestamp
from gate.git.log import read_diff
from gate.git.removed_records import RemovedRecord, try_parse_record
from gate.git.signatures import verify_signature
from gate.git.trees import GitTree
from gate.history.evaluator import CommitEvaluator
from gate.index.loader import load_registry, merge_with_main_worktree
from gate.rules.decision import Registry
from gate.settings.project import ProjectSettings, read_manifest
from registry.check.changeset import Changeset
from registry.check.prefixes import ProjectPrefixes


@dataclass
class ReviewOverlay:
    """What a forge adds to a change: the approvals that `record` would write after the merge."""

    approvals: list[Record] = field(default_factory=list)
    files: dict[str, bytes | None] = field(default_factory=dict)  # those, and their entries
    confirmed_hashes: set[str] = field(default_factory=set)  # of those, and of added records
    notes: list[str] = field(default_factory=list)

    def verify_signature(self, approval: Record, keys: list[str]) -> bool:
        """The overlay's records come from the forge, and `check` has no key to sign them."""
        return approval.file in self.files or verify_signature(approval, keys)


class ProjectChange:
    def __init__(
        self,
        change: Changeset,
        prefixes: ProjectPrefixes,
        is_nested: bool = False,
        reviews: ReviewOverlay | None = None,
    ) -> None:
        """Raise InvalidFileError if the project has no valid manifest to check the change by."""
        self.change = change
        self.prefixes = prefixes
        self.reviews = reviews or ReviewOverlay()
        self.worktree_root = change.repository.worktree_root
        self.base_tree = self.old_tree = GitTree(self.worktree_root, prefixes.base, change.base)
        if change.ancestor != change.base:
            self.old_tree = GitTree(self.worktree_root, prefixes.ancestor, change.ancestor)
        self.new_tree = change.get_new_tree(prefixes.new)
        self.paths = self._find_changed_paths()  # each with its path from the worktree root
        self.record_files = [p for p in self.paths if records.is_record_file(p)]
        if not is_nested:  # the outer manifest is left to check an invalid nested one
            self._require_valid_manifests()
        # The base's settings, with the entries and records that a merge would have.
        new_tree = OverlayTree(self.new_tree, reviews.files) if reviews else self.new_tree
        tree = MergedTree(self.base_tree, self.old_tree, new_tree)
        project_root = f"{self.worktree_root}/{prefixes.new}".rstrip("/")
        ignore_case = git.is_case_insensitive(self.worktree_root)
        tips = [change.base, change.head.id] if change.head.id else change.head.parents
        now = format_timestamp()
        verifier = self.reviews.verify_signature
        self.registry = later = load_registry(tree, project_root, now, ignore_case, tips, verifier)
        if change.main_head:  # the hook counts the main worktree's approvals, so a commit may
            main_tree = GitTree(self.worktree_root, prefixes.base, change.main_head)
            tree = merge_with_main_worktree(change.repository, main_tree, self.new_tree)
            with contextlib.suppress(InvalidFileError):
                later = load_registry(tree, project_root, now, ignore_case, tips)
        self.later_registry = later
        self.evaluator = CommitEvaluator(change.repository, prefixes.new, tips, later, prefixes)
        self.rules = self.evaluator.history.get_rules(self.base_tree)

    @cached_property
    def base_settings(self) -> ProjectSettings:
        return ProjectSettings(self.base_tree)

    @cached_property
    def old_settings(self) -> ProjectSettings:
        if self.old_tree is self.base_tree:
            return self.base_settings
        return ProjectSettings(self.old_tree, must_be_valid=False)

    @cached_property
    def new_settings(self) -> ProjectSettings:
        return ProjectSettings(self.new_tree, must_be_valid=False)

    @cached_property
    def old_registry(self) -> Registry:
        registry = self.registry
        tree = MergedTree(self.base_tree, self.base_tree, self.old_tree)
        return load_registry(tree, registry.project_root, registry.now, registry.header.ignore_case)

    @cached_property
    def old_records_tree(self) -> FileTree:
        """The records before the change. An uncommitted merge starts from those of each parent."""
        tree: FileTree = self.old_tree
        for parent in () if self.change.head.id else self.change.head.parents[1:]:
            tree = MergedTree(tree, tree, GitTree(self.worktree_root, self.prefixes.new, parent))
        return tree

    @cached_property
    def added_records(self) -> list[Record]:
        """The valid records that the change adds to the base."""
        base, new = self.base_tree, self.new_tree
        files = [file for file in self.record_files if base is new or not base.get_mode(file)]
        parsed = (try_parse_record(file, new.read_file(file, MAX_RECORD_BYTES)) for file in files)
        return [record for record in parsed if record] + self.reviews.approvals

    @cached_property
    def added_approvals(self) -> list[Record]:
        return [record for record in self.added_records if record.action in APPROVAL_ACTIONS]

    @cached_property
    def restored_ids(self) -> list[str]:
        """The contracts whose added approvals were all in the base's history before."""
        is_old: dict[str, bool] = {}
        for approval in self.added_approvals:
            hashes = {item.record.hash for item in self.list_removed_records(approval)}
            is_old[approval.contract] = (
                is_old.get(approval.contract, True) and approval.hash in hashes
            )
        return [contract_id for contract_id, is_restored in is_old.items() if is_restored]

    def list_removed_records(self, approval: Record) -> list[RemovedRecord]:
        """Return the records of the contract that the base's history removed since `approval`."""
        removed_records = self.evaluator.get_removed_records(self.prefixes.base)
        directory, tips = records.get_directory(approval.contract), [self.change.base]
        return removed_records.find_records(directory, approval.at, tips) if tips[0] else []

    def read_graph(self, contract_id: str) -> RecordGraph:
        """Return the records of both sides, or none if one of them is invalid."""
        return self.evaluator.read_tip_graph(contract_id)

    def iter_marked_approved(self) -> Iterator[tuple[Entry, RecordGraph]]:
        """Yield the entries that the change marks approved without adding an approval."""
        before = (*self.old_settings.entries, *self.base_settings.entries)
        known = {entry.id for entry in before if entry.status == "approved"}
        known |= {approval.contract for approval in self.added_approvals}
        for entry in self.new_settings.entries:
            is_new = entry.status == "approved" and entry.id not in known and not entry.error
            if is_new and entry.file in self.paths:
                # An invalid record is reported by itself.
                with contextlib.suppress(InvalidRecordError):
                    directory = records.get_directory(entry.id)
                    yield entry, RecordGraph.read_from(self.registry.tree, directory)

    def _require_valid_manifests(self) -> None:
        if MANIFEST_FILE in self.paths:
            read_manifest(self.new_tree)
        try:
            read_manifest(self.base_tree)
        except InvalidFileError:
            # Otherwise the change that fixes an invalid manifest could never pass.
            if self.change.head.id and self.change.paths != [self.prefixes.new + MANIFEST_FILE]:
                raise
            self.base_tree = self.new_tree

    def _find_changed_paths(self) -> dict[str, str]:
        """If the project moved, a file that only moved is unchanged. One that stayed is gone."""
        _, old_prefix, new_prefix = self.prefixes
        paths = {path[len(new_prefix) :]: path for path in self.change.list_paths(new_prefix)}
        if old_prefix == new_prefix:
            return paths
        empty_tree = git.get_empty_tree(self.worktree_root)
        own_paths = set(self.change.paths)
        for path in read_diff(self.worktree_root, empty_tree, self.change.ancestor):
            if path.startswith(old_prefix) and (path in own_paths or path not in self.change.edits):
                paths.setdefault(path[len(old_prefix) :], path)
        old_tree, new_tree = self.old_tree, self.new_tree
        return {
            p: full
            for p, full in paths.items()
            if old_tree.get_version(p) != new_tree.get_version(p)
        }
