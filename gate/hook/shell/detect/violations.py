"""The changes to gated paths that a session has detected, and the state of each."""

import os
lazy from typing import TypedDict

from gate import git
from gate.git import store
from gate.git.files import get_stat_signature
from gate.hook.shell.detect.dirty import compute_file_checksum
lazy from gate.git.files import StatSignature
lazy from gate.git.log import list_changed_paths
lazy from gate.hook.session import Session
lazy from gate.hook.shell.detect import backups
lazy from gate.hook.shell.detect.backups import Backup
lazy from gate.hook.shell.detect.changes import Changes
lazy from gate.hook.shell.detect.hook_config import read_hook_config
lazy from gate.index.evaluator import PathEvaluator
lazy from gate.rules.decision import Decision

TYPE_CHECKING = False
if TYPE_CHECKING:

    class Origin(TypedDict):
        """The state of a file before its first change. Restoring it undoes the change."""

        worktree_root: str
        commit_ids: list[str]  # HEAD at the snapshot, and the base of the change
        checksum: int | None  # if the file was dirty
        config_checksum: int | None  # if the file is a HookConfig

    class Violation(TypedDict):
        origin: Origin
        signature: StatSignature  # when it was detected
        is_config: bool
        is_blocking: bool  # false in warn mode
        is_resolved: bool
        is_dirty: bool
        was_committed: bool
        # Agent ids. The main agent's is empty.
        notified: list[str]
        suspects: list[str]  # had a command in the background when it was detected
        blocked_stops: list[str]
        backup: Backup


class ViolationStore:
    def __init__(self, session: Session) -> None:
        session.acquire_lock()
        self._session = session
        self.violations: dict[str, Violation] = store.load_value(session.violations_path) or {}
        self._loaded_repr = repr(self.violations)

    def save(self) -> bool:
        """Return whether the file now holds `violations`."""
        if repr(self.violations) == self._loaded_repr:
            return True
        store.save_value(self._session.violations_path, self.violations)
        return bool(store.load_value(self._session.violations_path) == self.violations)

    def add_violation(self, path: str, decision: Decision, changes: Changes) -> bool:
        """Return False if `path` is unchanged since it was last added."""
        previous = self.violations.get(path)
        if previous and not previous["is_resolved"]:
            if previous["signature"] == get_stat_signature(path):
                return False
            origin = previous["origin"]
        else:
            origin = _build_origin(path, changes)
        root = changes.root
        if not path.startswith(root + "/"):  # such as the user's settings
            root = os.path.dirname(path)
        self.violations[path] = {
            "origin": origin,
            "signature": get_stat_signature(path),
            "is_config": decision.reason == "own-file",
            "is_blocking": decision.verdict == "block",
            "is_resolved": False,
            "is_dirty": False,
            "was_committed": bool(previous and previous["was_committed"]),
            "notified": [],
            "suspects": [],
            "blocked_stops": [],
            "backup": {"root": root, "directory": "", "signature": None},
        }
        return True

    def mark_notified(self, path: str, agent: str) -> bool:
        """Return False if `agent` was already notified of `path`."""
        notified = self.violations[path]["notified"]
        if agent in notified:
            return False
        notified.append(agent)
        return True

    def resolve_undone(self, paths: list[str]) -> set[str]:
        """Resolve and return those violations among `paths` that match their origin again."""
        origins = {p: self.violations[p]["origin"] for p in paths if p in self.violations}
        undone = origins.keys() - _list_still_changed(origins)
        for path in undone:
            self.violations[path]["is_resolved"] = True
        return undone

    def resolve_discarded(self, changes: Changes) -> None:
        """Resolve each uncommitted violation that became clean, whatever a later pull changes."""
        for path, violation in self.violations.items():
            if violation["origin"]["worktree_root"] != changes.root:
                continue
            name = changes.get_name(path)
            violation["was_committed"] |= changes.was_committed(name)
            if not violation["was_committed"]:
                is_dirty = name in changes.status.dirty
                violation["is_resolved"] |= violation["is_dirty"] and not is_dirty
                violation["is_dirty"] = is_dirty

    def resolve_approved(self, evaluator: PathEvaluator) -> None:
        """Resolve the violations that a contract now covers. A disabled gate resolves none."""
        for path, violation in self._get_unresolved().items():
            result = evaluator.evaluate_path(path, follow=False)
            if result and result.decision.reason == "approved" and not violation["is_config"]:
                violation["is_resolved"] = True

    def resolve_blocked_stops(self) -> None:
        """A violation blocks the main agent's stop once. After that the user decides."""
        for violation in self.violations.values():
            violation["is_resolved"] |= "" in violation["blocked_stops"]

    def block_stop(self, agent: str) -> list[str]:
        """Return the paths that block the stop of `agent`. The main agent gets its subagents'."""
        paths = [
            path
            for path, violation in self._get_unresolved().items()
            if violation["is_blocking"] and agent not in violation["blocked_stops"]
            if not agent or agent in violation["notified"] + violation["suspects"]
        ]
        undone = self.resolve_undone(paths)
        paths = [path for path in paths if path not in undone]
        for path in paths:
            self.mark_notified(path, agent)
            self.violations[path]["blocked_stops"].append(agent)
        return paths

    def pop_new_warnings(self) -> list[str]:
        unresolved = self._get_unresolved().items()
        paths = [path for path, v in unresolved if not v["is_blocking"] and not v["notified"]]
        for path in paths:
            self.mark_notified(path, "")
        return paths

    def back_up_files(self, paths: list[str]) -> list[str]:
        """Back up `paths` before anyone undoes them. Return the instructions to restore them."""
        by_path = {path: self.violations[path]["backup"] for path in paths if os.path.lexists(path)}
        if not by_path or not self._session.repository:
            return []
        return backups.update_backups(self._session.repository, by_path)

    def back_up_modified_files(self) -> list[str]:
        """The user may have saved a reported file again since its backup."""
        paths = [
            path
            for path, violation in self._get_unresolved().items()
            if violation["backup"]["directory"] or violation["backup"]["signature"]
            if violation["backup"]["signature"] != get_stat_signature(path)
        ]
        undone = self.resolve_undone(paths)
        return self.back_up_files([path for path in paths if path not in undone])

    def _get_unresolved(self) -> dict[str, Violation]:
        return {path: v for path, v in self.violations.items() if not v["is_resolved"]}


def _build_origin(path: str, changes: Changes) -> Origin:
    name = changes.get_name(path)
    dirty_file = changes.snapshot["dirty"].get(name)
    config = changes.snapshot["hook_configs"].get(path)
    return {
        "worktree_root": changes.root,
        "commit_ids": sorted({changes.snapshot["head"], changes.get_base(name)}),
        "checksum": dirty_file["checksum"] if dirty_file else None,
        "config_checksum": config["checksum"] if config else None,
    }


def _list_still_changed(origins: dict[str, Origin]) -> list[str]:
    """Return the paths that match neither their original checksum nor an original commit."""
    differences: dict[tuple[str, str], set[str]] = {}
    changed, unlisted = [], []
    for path, origin in origins.items():
        root = origin["worktree_root"]
        if origin["config_checksum"] is not None:
            if read_hook_config(path)["checksum"] != origin["config_checksum"]:
                changed.append(path)
        elif compute_file_checksum(path) != origin["checksum"] and os.path.isdir(root):
            keys = [(root, commit_id) for commit_id in origin["commit_ids"]]
            differences |= {key: _list_differences(*key) for key in keys if key not in differences}
            if all(path in differences[key] for key in keys):
                changed.append(path)
            else:
                unlisted.append(path)
    return changed + git.filter_ignored(unlisted)


def _list_differences(worktree_root: str, commit_id: str) -> set[str]:
    names = list_changed_paths(worktree_root, commit_id or git.get_empty_tree(worktree_root))
    names += git.read_nul_fields(worktree_root, "ls-files", "--others", "--exclude-standard")
    return {f"{worktree_root}/{name}" for name in names}
