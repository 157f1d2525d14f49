"""Finds the paths that changed since a snapshot, and which of those changes are new work."""

import os
from functools import cached_property

from gate import git
from gate.core.models import ENTRIES_DIRECTORY, RECORDS_DIRECTORY
from gate.git import write_log
from gate.git.files import get_stat_signature
from gate.git.repository import Repository
from gate.hook.shell.detect.dirty import compute_file_checksum, is_registry_file
from gate.hook.shell.detect.history import History, get_parent
from gate.hook.shell.detect.hook_config import read_hook_config
from gate.hook.shell.detect.snapshot import UNMERGED, UNTRACKED, get_change_time_ns
lazy from gate.git.log import Commit
lazy from gate.hook.shell.detect.patches import PatchMatcher
lazy from gate.hook.shell.detect.snapshot import Snapshot, Status
lazy from gate.hook.shell.discards import select_discarded

WORK_TREE = ""  # in place of a commit id


class Changes:
    """A `path` is absolute, and a `name` is relative to the worktree root."""

    def __init__(self, snapshot: Snapshot, status: Status) -> None:
        self.snapshot = snapshot
        self.status = status
        self.root = status.worktree_root
        self.repository = Repository(self.root)
        own_writes = write_log.WriteLog(self.repository)
        self.history = History(snapshot, status, own_writes)
        self.commits_by_name: dict[str, list[Commit]] = {}  # the new commits, parents first
        for commit in self.history.new_commits.values():
            for name in self._list_written_names(commit):
                self.commits_by_name.setdefault(name, []).append(commit)
        self._deleted_new_names = self._find_deleted_new_files()
        self._uncommitted_names = {*status.dirty, *self._deleted_new_names}
        # git lists a submodule or a nested repository as a directory.
        names = [n for n in {*self.commits_by_name, *self._uncommitted_names} if n[-1] != "/"]
        paths = [f"{self.root}/{name}" for name in sorted(filter(self._was_modified, names))]
        paths = [path for path in paths if path not in snapshot["hook_configs"]]
        if deleted := [
            path for path in paths if is_registry_file(path) and not os.path.lexists(path)
        ]:
            discarded = select_discarded(deleted, snapshot["head"])
            paths = [path for path in paths if path not in discarded]
            reverted = set(filter(self._is_reverted_contract_file, deleted))
            paths = [path for path in paths if path not in reverted]
        hidden_paths, lost_paths = self._find_hidden_changes()
        edited = write_log.list_edited_since(self.repository, snapshot["timestamp_ns"])
        self.paths = [
            path
            for path in paths + hidden_paths
            if path not in edited and not own_writes.is_unchanged_since_write(path)
        ]
        # The deleted files that held a registration.
        self.lost_paths = [p for p in lost_paths if not own_writes.is_unchanged_since_write(p)]

    def get_name(self, path: str) -> str:
        return path.removeprefix(self.root + "/")

    def list_new_work(self, path: str, is_config: bool) -> list[str]:
        """Return the commit ids, and WORK_TREE, whose change to `path` git does not explain.

        `is_config` is whether `path` is a gate configuration file.
        """
        name = self.get_name(path)
        commit_ids = [commit.id for commit in self.commits_by_name.get(name, [])]
        if name in self._deleted_new_names or not (commit_ids or name in self.status.dirty):
            return [WORK_TREE]
        is_conflicted = name in self._conflicted_names
        if is_conflicted and not is_config:
            return []
        if is_config:  # a `contracts` command writes these itself, unlike a document
            commit_ids = [c for c in commit_ids if c not in self.history.gate_commit_times]
        if name in self.status.dirty and not self._is_new_conflict(name):
            commit_ids.append(WORK_TREE)
        return [
            commit_id
            for commit_id in commit_ids
            if not self._matcher.is_reproducible(name, commit_id, is_config, is_conflicted)
        ]

    def get_base(self, name: str) -> str:
        """Return the commit on which the first change to `name` was made."""
        if commits := self.commits_by_name.get(name):
            return get_parent(commits[0])
        return self.status.head

    def was_committed(self, name: str) -> bool:
        """Return whether a new commit that is not a merge or a rebased one changed `name`."""
        return any(
            len(commit.parents) < 2
            and self.history.originals.get(commit.id, commit).parents == commit.parents
            for commit in self.commits_by_name.get(name, [])
        )

    @cached_property
    def _matcher(self) -> PatchMatcher:
        return PatchMatcher(self.snapshot, self.status, self.history)

    @cached_property
    def _conflicted_names(self) -> set[str]:
        dirty = self.snapshot["dirty"]
        names = {name for name in dirty if dirty[name]["status"] == UNMERGED}
        names.update(self.snapshot["conflicted"], self.repository.list_conflicted_paths())
        if self.history.new_commits:  # the index remembers resolved conflicts after the commit
            rows = set(self.history.refs["resolved_conflicts"])
            rows -= set(self.snapshot["refs"]["resolved_conflicts"])
            names.update(row.partition("\t")[2] for row in rows)
        return names

    @cached_property
    def _may_have_unignored(self) -> bool:
        names = {*self._uncommitted_names, *self.snapshot["dirty"], *self.history.head_changes}
        return any(name.endswith(".gitignore") for name in names)

    def _is_reverted_contract_file(self, path: str) -> bool:
        """A fix or a plan is in its work's commit, so reverting that commit removes it whole."""
        commits = self.commits_by_name.get(self.get_name(path), [])
        if not commits or not commits[-1].subject.startswith('Revert "'):
            return False
        root, _, rest = path.rpartition("/.contracts/")
        name = os.path.splitext(rest.partition("/")[2].partition("/")[0])[0]
        own_paths = f"{RECORDS_DIRECTORY}/{name}", f"{ENTRIES_DIRECTORY}/{name}.yaml"
        is_own = rest.startswith(("records/", "entries/"))
        return is_own and not any(os.path.lexists(f"{root}/{own}") for own in own_paths)

    def _is_new_conflict(self, name: str) -> bool:
        old_file = self.snapshot["dirty"].get(name)
        was_unmerged = old_file is not None and old_file["status"] == UNMERGED
        return self.status.dirty[name] == UNMERGED and not was_unmerged

    def _list_written_names(self, commit: Commit) -> list[str]:
        """Return the names in which `commit` differs from all of its parents."""
        trees = [self._matcher.get_tree(parent) for parent in commit.parents[1:]]
        return [
            name
            for name, edit in commit.edits.items()
            if all(tree.get_version(name) != edit.new for tree in trees)
        ]

    def _find_deleted_new_files(self) -> set[str]:
        """`git status` omits a deleted file that was never committed."""
        snapshot = self.snapshot
        was_merging = snapshot["conflicted"] or snapshot["merge_heads"]
        # Aborting a merge, cherry-pick or revert removes the files that it had added.
        has_aborted = was_merging and not self.repository.get_operation_in_progress()
        names = {
            name
            for name, file in snapshot["dirty"].items()
            if file["status"] == UNTRACKED or ("A" in file["status"] and not has_aborted)
            if not os.path.lexists(f"{self.root}/{name}") and name not in self.commits_by_name
        }
        return names and names - self.history.list_shelved_paths()

    def _was_modified(self, name: str) -> bool:
        """Return whether the file `name` was written or deleted since the snapshot."""
        path = f"{self.root}/{name}"
        if file := self.snapshot["dirty"].get(name):
            if get_stat_signature(path) == file["signature"]:
                return False
            return compute_file_checksum(path) != file["checksum"]
        # A reset, or a change to .gitignore, makes a file dirty without writing it.
        is_written = get_change_time_ns(path) >= self.snapshot["timestamp_ns"]
        if not os.path.lexists(path):
            if self.status.head == self.snapshot["head"] and name in self.status.dirty:
                return True
            return self._was_tracked(name) or (is_written and name in self.commits_by_name)
        # An old ctime is not enough, since moving a directory does not change its files' ctimes.
        if is_written:
            return True
        return not (self._was_tracked(name) or self._may_have_unignored)

    def _was_tracked(self, name: str) -> bool:
        """Return whether the snapshot's HEAD has `name`, if refs have changed since."""
        has_moved = self.history.new_commits or self.status.head != self.snapshot["head"]
        return bool(has_moved and self._matcher.get_tree(self.snapshot["head"]).get_mode(name))

    def _find_hidden_changes(self) -> tuple[list[str], list[str]]:
        """Return the changed gate configuration files that git does not show, and the lost ones."""
        changed, lost = [], []
        for path, config in self.snapshot["hook_configs"].items():
            if get_stat_signature(path) == config["signature"] or self._was_checked_out(path):
                continue
            if read_hook_config(path)["checksum"] == config["checksum"]:
                continue
            if os.path.lexists(path):
                changed.append(path)
            elif config["has_registration"]:
                lost.append(path)
        signatures = self.snapshot["gate_files"]
        paths = [path for path in signatures if get_stat_signature(path) != signatures[path]]
        for path in git.filter_ignored(paths):
            if os.path.lexists(path) or is_registry_file(path):
                changed.append(path)
            else:
                lost.append(path)
        return changed, lost

    def _was_checked_out(self, path: str) -> bool:
        """A project may commit a hook configuration, which a checkout or a stash then changes."""
        name = self.get_name(path)
        if name in self._uncommitted_names or name in self.commits_by_name:
            return False
        return name in self.snapshot["dirty"] or name in self.history.head_changes
