"""Lists a directory of the work tree as git would commit it."""

import os
import stat
from functools import cache

from gate import git
from gate.core.text import normalize_nfc
from gate.git.discovery import find_worktree_root


def list_files(project_root: str, directory: str) -> list[str]:
    """Return the regular files below `directory` that git does not ignore."""
    start, worktree_root = _resolve_parent(project_root, directory)
    files = list(filter(_is_regular, _walk_directory(start)))
    if _has_untracked(worktree_root, start, files):
        included = _to_absolute_paths(worktree_root, git.list_files(worktree_root, start))
        files = [path for path in files if normalize_nfc(path) in included]
    return [directory + path[len(start) :] for path in files]


def list_dependencies(project_root: str, directory: str) -> list[str]:
    """Return the paths whose stat signatures change with those files, or with their list."""
    start, worktree_root = _resolve_parent(project_root, directory)
    paths = _walk_directory(start)
    if _has_untracked(worktree_root, start, list(filter(_is_regular, paths))):
        paths += _list_ignore_files(worktree_root, start)
    return [os.path.relpath(path, os.path.realpath(project_root)) for path in paths]


def _resolve_parent(project_root: str, directory: str) -> tuple[str, str]:
    """Return `directory` as git knows it, without symlinks above it, and its worktree root."""
    parent, name = os.path.split(f"{project_root}/{directory}")
    parent = os.path.realpath(parent)
    return f"{parent}/{name}", find_worktree_root(parent)


def _walk_directory(start: str) -> list[str]:
    """Return every path below `start`. Like git, this follows no symlink."""
    if os.path.islink(start):
        return []
    paths = []
    for parent, directories, files in os.walk(start, onerror=_raise_if_unreadable):
        paths += [f"{parent}/{name}" for name in directories + files]
    return paths


def _raise_if_unreadable(error: OSError) -> None:
    if isinstance(error, PermissionError):
        raise error


def _is_regular(path: str) -> bool:
    return stat.S_ISREG(os.lstat(path).st_mode)


def _has_untracked(worktree_root: str, start: str, files: list[str]) -> bool:
    """Only an untracked file can be ignored, and most directories have none."""
    if not worktree_root or not files:
        return False
    try:
        index = os.stat(_get_git_path(worktree_root, "index"))
    except FileNotFoundError:
        return True
    index_version = index.st_ino, index.st_ctime_ns
    tracked = _list_tracked(worktree_root, os.path.dirname(start), index_version)
    return any(normalize_nfc(path) not in tracked for path in files)


@cache
def _list_tracked(worktree_root: str, parent: str, index_version: tuple[int, int]) -> set[str]:
    """One listing serves all the directories in `parent`, until `index_version` changes."""
    names = git.read_nul_fields(worktree_root, "ls-files", "--", parent)
    return _to_absolute_paths(worktree_root, names)


def _to_absolute_paths(worktree_root: str, names: list[str]) -> set[str]:
    return {normalize_nfc(f"{worktree_root}/{name}") for name in names}


def _list_ignore_files(worktree_root: str, start: str) -> list[str]:
    """Return the files outside `start` that decide what git ignores in it."""
    paths = [_get_git_path(worktree_root, name) for name in ("index", "info/exclude")]
    paths.append(_get_global_ignore_file(worktree_root))
    while len(start) > len(worktree_root):
        start = os.path.dirname(start)
        paths.append(f"{start}/.gitignore")
    return paths


@cache
def _get_git_path(worktree_root: str, name: str) -> str:
    path = git.try_read_output(worktree_root, "rev-parse", "--git-path", name)
    return os.path.join(worktree_root, path)


@cache
def _get_global_ignore_file(worktree_root: str) -> str:
    config_home = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
    args = ("config", "--type=path", f"--default={config_home}/git/ignore", "core.excludesFile")
    return os.path.join(worktree_root, git.try_read_output(worktree_root, *args))
