"""Backs up a changed file before the agent may undo it, since the user may have saved it."""

import hashlib
import os
import shutil
import stat
import tempfile
import time
lazy from typing import TypedDict

from gate import git
from gate.core.fast_imports import quote_shell_word
from gate.core.text import escape_unprintable
from gate.git.files import get_stat_signature, read_file
from gate.hook.block import format_paths
from gate.hook.session import BACKUP_RETENTION_DAYS, get_backup_directory, remove_expired
lazy from gate.git.files import StatSignature
lazy from gate.git.repository import Repository

TYPE_CHECKING = False
if TYPE_CHECKING:

    class Backup(TypedDict):
        root: str  # the directory whose layout the backup repeats
        directory: str  # empty before the first backup, and if the file exceeded a size limit
        signature: StatSignature  # of the file, at the last attempt to back it up


MEGABYTE = 1_000_000
MAX_FILE_BYTES = 10 * MEGABYTE
MAX_TOTAL_BYTES = 100 * MEGABYTE
ASK_FIRST = "Agent: ask before undoing"


class BackupStore:
    """The backups below `directory`. Those with equal content and mode are hard links."""

    def __init__(self, directory: str) -> None:
        self._paths_by_digest: dict[tuple[bytes, int], str] = {}
        self._unhashed_by_size: dict[int, list[tuple[str, int]]] = {}
        self._total_bytes = 0
        inodes = set()
        for parent, _, names in os.walk(directory):
            for name in names:
                path = f"{parent}/{name}"
                status = os.lstat(path)
                if stat.S_ISREG(status.st_mode) and status.st_ino not in inodes:
                    inodes.add(status.st_ino)
                    self._total_bytes += status.st_size
                    unhashed = self._unhashed_by_size.setdefault(status.st_size, [])
                    unhashed.append((path, status.st_mode))

    def copy_file(self, source: str, target: str) -> bool:
        """Return False, and create nothing, if the backup would exceed a size limit."""
        if os.path.islink(source):
            os.makedirs(os.path.dirname(target), exist_ok=True)
            shutil.copy(source, target, follow_symlinks=False)
            return True
        content = read_file(source, MAX_FILE_BYTES)
        if content is None:  # a directory or a special file has no content to lose
            return True
        if len(content) > MAX_FILE_BYTES:
            return False
        self._hash_backups(len(content))
        key = hashlib.sha256(content).digest(), os.stat(source).st_mode
        duplicate = self._paths_by_digest.get(key)
        if not duplicate and self._total_bytes + len(content) > MAX_TOTAL_BYTES:
            return False
        os.makedirs(os.path.dirname(target), exist_ok=True)
        if duplicate:
            os.link(duplicate, target)
            return True
        with open(target, "xb") as file:
            file.write(content)
        shutil.copymode(source, target)
        self._paths_by_digest[key] = target
        self._total_bytes += len(content)
        return True

    def _hash_backups(self, size: int) -> None:
        for path, mode in self._unhashed_by_size.pop(size, []):
            with open(path, "rb") as file:
                self._paths_by_digest[hashlib.file_digest(file, "sha256").digest(), mode] = path


def update_backups(repository: Repository, backups: dict[str, Backup]) -> list[str]:
    """Back up each file whose backup is outdated. Return the lines that report the backups."""
    backup_root = get_backup_directory(repository)
    remove_expired(backup_root, BACKUP_RETENTION_DAYS)
    by_root: dict[str, dict[str, Backup]] = {}
    for path, backup in backups.items():
        by_root.setdefault(backup["root"], {})[path] = backup
    commands = []
    try:
        for root, group in by_root.items():
            _copy_files(group, root, backup_root)
            if copied := [path for path, backup in group.items() if backup["directory"]]:
                directory = group[copied[0]]["directory"]
                commands.append(_format_restore_command(directory, root, copied))
    except OSError as error:
        return [escape_unprintable(f"No copy could be kept ({error}). {ASK_FIRST} anything.")]
    lines = []
    skipped = [p.removeprefix(b["root"] + "/") for p, b in backups.items() if not b["directory"]]
    if skipped:
        lines.append(
            f"No copy was kept of {format_paths(skipped)}: the limits are "
            f"{MAX_FILE_BYTES // MEGABYTE} MB per file and {MAX_TOTAL_BYTES // MEGABYTE} MB in "
            f"total in {backup_root}. {ASK_FIRST} a change that has no copy."
        )
    if commands:
        lines.append(
            f"User: in case you made the change, a copy is kept for {BACKUP_RETENTION_DAYS} days. "
            "To get it back:"
        )
        lines += ["  " + command for command in commands]
    return [escape_unprintable(line) for line in lines]


def _copy_files(backups: dict[str, Backup], root: str, backup_root: str) -> None:
    """Copy every file that is within the limits to one new directory."""
    directories = {backup["directory"] for backup in backups.values()} - {""}
    is_current = all(backups[path]["signature"] == get_stat_signature(path) for path in backups)
    was_attempted = all(backup["directory"] or backup["signature"] for backup in backups.values())
    if is_current and was_attempted and len(directories) == 1 and os.path.isdir(*directories):
        return
    os.makedirs(backup_root, exist_ok=True)
    backup_store = BackupStore(backup_root)
    directory = tempfile.mkdtemp(prefix=time.strftime("%Y%m%d-%H%M%S-"), dir=backup_root)
    for path, backup in backups.items():
        signature = get_stat_signature(path)
        is_copied = backup_store.copy_file(path, directory + path.removeprefix(root))
        backup["directory"] = directory if is_copied else ""
        backup["signature"] = signature
    if not any(backup["directory"] for backup in backups.values()):
        os.rmdir(directory)


def _format_restore_command(directory: str, root: str, paths: list[str]) -> str:
    """Undoing a new file may remove its directory, which only a recursive copy recreates."""
    path = paths[0]
    if len(paths) == 1 and _is_committed(root, path):
        source = directory + path.removeprefix(root)
        return f"cp -P {quote_shell_word(source)} {quote_shell_word(path)}"
    return f"cp -RP {quote_shell_word(directory + '/.')} {quote_shell_word(root)}"


def _is_committed(root: str, path: str) -> bool:
    if not os.path.exists(root + "/.git") or not git.resolve_commit(root, "HEAD"):
        return False
    return bool(git.read_output(root, "ls-tree", "HEAD", "--", path))
