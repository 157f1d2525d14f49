"""Distinguishes new work from content that git produced by applying existing changes."""

import os
from collections import Counter
from functools import cache
from typing import NamedTuple

from gate import git
from gate.core.errors import GateError
from gate.core.fast_imports import dump_json, load_json
from gate.core.models import RECORDS_DIRECTORY
from gate.git.files import read_file
from gate.git.objects import get_object_reader
from gate.git.repository import Repository
from gate.git.trees import GitTree
from gate.hook.shell.detect import refs
from gate.hook.shell.detect.dirty import compute_checksum
from gate.hook.shell.detect.history import get_parent
lazy from gate.git.log import Commit
lazy from gate.hook.shell.detect.history import History
lazy from gate.hook.shell.detect.snapshot import Snapshot, Status
lazy from gate.settings import yaml_tree

type Content = bytes | None  # None if the file does not exist

MAX_COMPARED_BYTES = 256 << 20
MAX_COMBINATION_COUNT = 64  # each further patch may double the contents that git could produce
MAX_RECORD_COUNT = 500


class Patch(NamedTuple):
    """The change from commit `old` to commit `new`. An empty id is the empty tree."""

    old: str
    new: str
    is_applied: bool = False  # git is known to have applied it, so a conflict with it is real


class PatchMatcher:
    """In each method, `commit_id` is a new commit, or "" for the work tree."""

    def __init__(self, snapshot: Snapshot, status: Status, history: History) -> None:
        self._snapshot = snapshot
        self._status = status
        self._history = history
        self._root = snapshot["worktree_root"]
        self._repository = Repository(self._root)
        self.get_tree = cache(lambda revision: GitTree(self._root, "", revision))
        self._get_patches = cache(self._list_patches)
        self._get_renames = cache(self._find_renames)
        self._get_merge_base = cache(lambda a, b: a and git.find_merge_base(self._root, a, b))

    def is_reproducible(
        self, name: str, commit_id: str, is_config: bool, is_conflicted: bool
    ) -> bool:
        """Return whether existing changes, applied to the base, give the content of `name`.

        The resolution of a conflict counts too, unless `is_config` marks a gate configuration
        file. Such a file may be reformatted instead.
        """
        original = self._history.originals.get(commit_id)
        if (
            original
            and original.edits.get(name) == self._history.new_commits[commit_id].edits[name]
        ):
            return True  # the usual case in a rebase, which needs no file content
        base = self._get_base(commit_id)
        patches = [p for p in self._get_patches(commit_id) if self._is_affected(name, p, base)]
        dirty_file = self._snapshot["dirty"].get(name)
        has_jj_conflicts = self._history.has_jj_operation and not is_config
        if not (patches or dirty_file or is_config or has_jj_conflicts):
            return False
        content = self._read_blob(commit_id, name) if commit_id else self._read_work_tree(name)
        if has_jj_conflicts and b"\n>>>>>>> conflict " in (content or b"").lower():
            return True
        if dirty_file and name not in self._snapshot["contents"]:  # only its checksum was saved
            is_base_changed = self._differs(
                name, self._snapshot["head"], self._history.find_fork(base)
            )
            is_same = compute_checksum(content) == dirty_file["checksum"]
            return is_same or is_base_changed or bool(patches)
        applied = [self._read_sides(name, patch, base) for patch in patches if patch.is_applied]
        for common, ours, theirs in applied:
            merged, is_clean = _merge_contents(common, ours, theirs)
            if content in (merged, theirs) or not (is_clean or is_config):
                return True
        if is_config and applied and not is_conflicted and _is_line_merge(content, applied):
            return True
        candidates = self._list_initial_contents(
            name, base, includes_base=is_config or bool(patches)
        )
        for patch in patches:
            if content in candidates or len(candidates) > MAX_COMBINATION_COUNT:
                break
            common, theirs = self._read_blob(patch.old, name), self._read_blob(patch.new, name)
            merges = [_merge_contents(common, ours, theirs) for ours in candidates]
            candidates.update(merged for merged, is_clean in merges if is_clean)
        if is_config and content not in candidates:
            return _normalize(name, content) in {_normalize(name, other) for other in candidates}
        return content in candidates

    def _get_base(self, commit_id: str) -> str:
        return get_parent(self._history.new_commits[commit_id]) if commit_id else self._history.head

    def _list_patches(self, commit_id: str) -> list[Patch]:
        """Return the changes that git may have applied to the base, the most likely first."""
        history, snapshot, base = self._history, self._snapshot, self._get_base(commit_id)
        merged = snapshot["merge_heads"] + refs.resolve_commits(
            self._repository, snapshot["squashed"]
        )
        if commit_id:
            commit = history.new_commits[commit_id]
            # Merging a branch does not excuse the new commits of that branch.
            merged = [tip for tip in merged if not history.is_ancestor(commit_id, tip)]
            merged += commit.parents[1:]
            replayed = self._find_record_commits(list(commit.edits), base)
            if commit_id in history.originals:
                replayed.append(history.originals[commit_id])
        else:
            merged += refs.list_merge_heads(self._repository)
            replayed = self._find_record_commits(list(self._status.dirty), base)
        patches = [Patch(get_parent(commit), commit.id, True) for commit in replayed]
        patches += [Patch(self._get_merge_base(base, tip), tip, True) for tip in merged]
        rewritten = history.list_rewritten_commits(history.find_fork(base))
        tips = list(filter(history.is_old_tip, history.rewritten_tips))
        patches += [Patch(self._get_merge_base(base, tip), tip) for tip in tips]
        for stash in snapshot["refs"]["stashes"]:
            stash_base, _, *untracked = get_object_reader(self._root).read_commit(stash).parents
            patches += [Patch(stash_base, stash), *(Patch("", tree) for tree in untracked)]
        patches += [Patch(get_parent(commit), commit.id) for commit in rewritten]
        return list(dict.fromkeys(patches))

    def _find_record_commits(self, names: list[str], base: str) -> list[Commit]:
        """Return the earlier commits that add one of the records in `names`, for a cherry-pick."""
        records = [name for name in names if f"/{RECORDS_DIRECTORY}/" in f"/{name}"]
        if not records:
            return []
        tips = ["--all", *self._history.rewritten_tips]
        return self._history.list_earlier_commits(tips, base, *records[:MAX_RECORD_COUNT])

    def _list_initial_contents(self, name: str, base: str, includes_base: bool) -> set[Content]:
        base_content = self._read_blob(base, name)
        contents = {base_content} if includes_base else set()
        if name in self._snapshot["dirty"]:  # git carries an uncommitted change over to a new base
            saved = _strip_carriage_returns(self._snapshot["contents"][name])
            old_base_content = self._read_blob(self._snapshot["head"], name)
            contents |= {saved, _merge_contents(old_base_content, saved, base_content)[0]}
        return contents

    def _is_affected(self, name: str, patch: Patch, base: str) -> bool:
        names = {name, self._find_old_name(name, patch, base)}
        return any(self._differs(other, patch.old, patch.new) for other in names)

    def _differs(self, name: str, one: str, other: str) -> bool:
        return self.get_tree(one).get_version(name) != self.get_tree(other).get_version(name)

    def _find_old_name(self, name: str, patch: Patch, base: str) -> str:
        """Return the name in `patch.old` of a file that `patch` or `base` has renamed to `name`."""
        if not (patch.is_applied and patch.old and base) or self.get_tree(patch.old).get_mode(name):
            return name
        renames = (self._get_renames(patch.old, revision) for revision in (patch.new, base))
        return next((old_names[name] for old_names in renames if name in old_names), name)

    def _find_renames(self, old: str, new: str) -> dict[str, str]:
        """Return each renamed file's old name by its new name."""
        options = ("-r", "-M", "--diff-filter=R", "--name-status")
        fields = git.read_nul_fields(self._root, "diff-tree", *options, old, new)
        return dict(zip(fields[2::3], fields[1::3], strict=True))

    def _read_sides(self, name: str, patch: Patch, base: str) -> tuple[Content, Content, Content]:
        """Return the inputs of the three-way merge that applies `patch` to `name` in `base`."""
        old_name = self._find_old_name(name, patch, base)
        common, ours, theirs = (
            self._read_blob(revision, name if self.get_tree(revision).get_mode(name) else old_name)
            for revision in (patch.old, base, patch.new)
        )
        return common, ours, theirs

    def _read_blob(self, revision: str, name: str) -> Content:
        version = self.get_tree(revision).get_version(name)
        if version is None or version.mode == git.SUBMODULE:
            return None
        data = get_object_reader(self._root).read_blob(version.id, MAX_COMPARED_BYTES)
        return _strip_carriage_returns(data)

    def _read_work_tree(self, name: str) -> Content:
        path = f"{self._root}/{name}"
        if os.path.islink(path):
            return os.fsencode(os.readlink(path))
        return _strip_carriage_returns(read_file(path, MAX_COMPARED_BYTES))


def _strip_carriage_returns(content: Content) -> Content:
    return content and content.replace(b"\r\n", b"\n")


def _merge_contents(common: Content, ours: Content, theirs: Content) -> tuple[Content, bool]:
    """Return the three-way merge, and whether it is free of conflicts."""
    if theirs in (common, ours):
        return ours, True
    if ours == common:
        return theirs, True
    if ours is None or theirs is None:
        return theirs, False
    return git.merge_file(common or b"", ours, theirs)


def _is_line_merge(content: Content, merges: list[tuple[Content, Content, Content]]) -> bool:
    """Return whether `content` adds and removes only lines that the `merges` add and remove.

    The manifest's merge driver produces this where git's own merge would conflict.
    """
    added, removed = Counter[bytes](), Counter[bytes]()
    for common, _, theirs in merges:
        added += _count_lines(theirs) - _count_lines(common)
        removed += _count_lines(common) - _count_lines(theirs)
    old_lines, new_lines = _count_lines(merges[0][1]), _count_lines(content)
    return new_lines - old_lines <= added and old_lines - new_lines <= removed


def _count_lines(content: Content) -> Counter[bytes]:
    return Counter(filter(None, map(bytes.strip, (content or b"").splitlines())))


def _normalize(name: str, content: Content) -> str | Content:
    """Return the value of a JSON or YAML file in canonical form, or else `content`."""
    try:
        if content and name.endswith(".json"):
            return dump_json(load_json(content))
        if content and name.endswith(".yaml"):
            return dump_json(yaml_tree.parse_yaml(yaml_tree.decode_text(content), name).to_python())
    except ValueError, RecursionError, GateError:
        pass
    return content
