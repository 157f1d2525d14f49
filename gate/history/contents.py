"""Three-way merges of a file's versions: what a merge wrote itself, and what undoes an edit."""

from collections.abc import Iterable, Iterator

from gate import git
from gate.core.derived_trees import is_same_content
from gate.git.log import Commit, Edit, Version
from gate.git.objects import get_object_reader
from gate.git.trees import GitTree

MAX_MERGED_BYTES = 64 << 20

# A version that git stores, None for no file, or the text of a merge.
type Content = Version | bytes | None


class ConflictError(Exception):
    """Two changes to a file cannot be merged."""


def merge_contents(worktree_root: str, base: Content, ours: Content, theirs: Content) -> Content:
    if ours == base:
        return theirs
    if theirs in (base, ours):
        return ours
    texts = [_read_text(worktree_root, content) for content in (base, ours, theirs)]
    merged, is_clean = git.merge_file(*texts)
    if not is_clean:
        raise ConflictError
    return merged


def iter_undone(worktree_root: str, content: Content, edits: Iterable[Edit]) -> Iterator[Content]:
    """Yield `content` after undoing each of `edits` in turn, and stop at the first conflict."""
    for edit in edits:
        try:
            content = merge_contents(worktree_root, edit.new, content, edit.old)
        except ConflictError:
            return
        yield content


def has_content(tree: GitTree, path: str, content: Content) -> bool:
    if isinstance(content, bytes):
        return is_same_content(tree.read_file(path, MAX_MERGED_BYTES), content)
    return tree.get_version(path) == content


def find_merge_changes(
    worktree_root: str, commit: Commit, trees: tuple[list[GitTree], GitTree], paths: Iterable[str]
) -> dict[str, bool]:
    """Return those of `paths` that the merge `commit` changed beyond git's own merge.

    Each value says whether more than one parent had changed the path.
    """
    parents, tree = trees
    fork_id = git.find_merge_base(worktree_root, *commit.parents[:2])
    forks = [GitTree(worktree_root, parent.prefix, fork_id) for parent in parents]
    changes = {}
    for path in paths:
        base = next(filter(None, (fork.get_version(path) for fork in forks)), None)
        ours, *others = (parent.get_version(path) for parent in parents)
        merged: Content = ours
        try:
            for theirs in others:
                merged = merge_contents(worktree_root, base, merged, theirs)
            if has_content(tree, path, merged):
                continue
        except ConflictError:
            pass
        changes[path] = len({ours, *others} - {base}) > 1
    return changes


def _read_text(worktree_root: str, content: Content) -> bytes:
    if isinstance(content, bytes):
        return content
    if content is None or content.mode in (git.SUBMODULE, git.SYMLINK):
        raise ConflictError
    data = get_object_reader(worktree_root).read_blob(content.id, MAX_MERGED_BYTES)
    if len(data) > MAX_MERGED_BYTES:
        raise ConflictError
    return data
