"""Writes users' files atomically."""

import contextlib
import functools
import os
import stat

from gate import git
from gate.clients import LAUNCHERS
from gate.core.derived_trees import is_same_content
from gate.git import store, write_log
from gate.git.discovery import find_worktree_root
from gate.git.files import read_file
from gate.git.repository import Repository

type Files = dict[
    str, bytes | None
]  # by absolute path, in the order of writing; None removes a file

# A fixed name is safe under the lock, and the next write replaces what a killed process left.
TEMPORARY_SUFFIX = ".contracts-tmp"


def write_file(path: str, data: bytes | None) -> None:
    """Like `write_exact_bytes`, but convert line endings that `git add` would refuse."""
    write_exact_bytes(path, data)
    # The launchers run with CRLF too. Any other script is a git hook, which would not.
    if not data or (data.startswith(b"#!") and not path.endswith(LAUNCHERS)):
        return
    if newline := _find_required_newline(os.path.realpath(path)):
        write_exact_bytes(path, data.replace(b"\r\n", b"\n").replace(b"\n", newline))


def _find_required_newline(path: str) -> bytes | None:
    """Return the line ending that core.safecrlf requires of the existing file `path`, if any."""
    root = find_worktree_root(path)
    config = _read_newline_config(root) if root else {}
    if config.get("safecrlf") != "true":
        return None
    # A row is "i/INDEX_EOL w/FILE_EOL attr/ATTRIBUTES\tPATH". The git directory has no rows.
    rows = git.read_nul_fields(root, "ls-files", "--eol", "--cached", "--others", "--", path)
    info = rows[0].partition("\t")[0] if rows else ""
    if not info or "w/-text" in info or "attr/-text" in info:
        return None
    eol = info.partition("eol=")[2].strip()
    eol = eol or {"true": "crlf", "input": "lf"}.get(config.get("autocrlf", ""), "")
    if not eol and "attr/text" in info:
        eol = config.get("eol", "lf")
    if eol == "crlf":
        return b"\r\n"
    # git does not normalize a file that is committed with CRLF.
    return b"\n" if eol and not info.startswith(("i/crlf", "i/mixed")) else None


@functools.cache
def _read_newline_config(worktree_root: str) -> dict[str, str]:
    query = ("--type=bool-or-str", "--get-regexp", r"^core\.(autocrlf|safecrlf|eol)$")
    rows = git.try_read_output(worktree_root, "config", *query).lower().splitlines()
    return dict(row.removeprefix("core.").partition(" ")[::2] for row in rows)


def write_exact_bytes(path: str, data: bytes | None) -> None:
    """Write `data`, or delete `path` if it is None. Keeps a symlink and the file's mode.

    A script is made executable.
    """
    path = os.path.realpath(path)
    if data is None:
        with contextlib.suppress(FileNotFoundError, NotADirectoryError):
            os.unlink(path)
        with contextlib.suppress(OSError):
            os.removedirs(os.path.dirname(path))
        return
    is_script, is_new = data.startswith(b"#!"), not os.path.exists(path)
    if not is_new:
        mode = stat.S_IMODE(os.stat(path).st_mode)
    elif is_script:
        mode = 0o777
    else:
        mode = 0o666
    if is_script:
        mode |= stat.S_IXUSR
    try:
        store.write_atomically(path, data, mode, path + TEMPORARY_SUFFIX)
    except OSError as error:
        raise OSError(error.errno, error.strerror, path) from None
    if not is_new:  # the umask is for new files only
        os.chmod(path, mode)


def filter_changed(files: Files) -> Files:
    """Return the `files` that differ from the disk in more than their line endings."""
    return {
        path: data for path, data in files.items() if not is_same_content(read_file(path), data)
    }


def write_files(repository: Repository, files: Files) -> list[str]:
    """Write those of `files` that differ, without a commit. Returns their paths."""
    files = filter_changed(files)
    for path, data in files.items():
        write_file(path, data)
    write_log.record_writes(repository, list(files))
    return list(files)


def append_missing_lines(path: str, *lines: str) -> Files:
    """Return the change that appends each of `lines` that `path` lacks, in its line endings."""
    data = read_file(path) or b""
    missing = [line for line in map(os.fsencode, lines) if line not in data.splitlines()]
    if not missing:
        return {}
    newline = b"\r\n" if b"\r\n" in data else b"\n"
    if data and not data.endswith(b"\n"):
        data += newline
    return {path: data + newline.join(missing) + newline}
