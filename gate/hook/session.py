"""The state that the hook stores between the events of one agent session."""

import os
import time
lazy import fcntl
lazy import shutil
lazy from io import FileIO

from gate.git import store
from gate.git.repository import Repository
lazy from gate.clients import Event
lazy from gate.index.evaluator import PathEvaluator

SESSION_RETENTION_DAYS = 3
BACKUP_RETENTION_DAYS = 30
OFFER_PREFIX = "offer-"  # of the files that hold the terms of an open dialog
DESIGNS_PREFIX = "designs-"  # of the files that hold what an agent was given; its id follows


class Session:
    """A directory in the git directory, which the main agent and its subagents share."""

    def __init__(self, event: Event, evaluator: PathEvaluator) -> None:
        project_root = evaluator.session_project_root
        self.repository = Repository.discover(project_root) or Repository.discover(event.cwd)
        parent = os.devnull  # outside git every write fails, as in a read-only repository
        if self.repository:
            parent = f"{self.repository.state_directory}/sessions"
        self.directory = f"{parent}/{hash_to_file_name(event.session)}"
        self.violations_path = self.get_path("violations")
        self.background_path = self.get_path("background-commands")
        self.tasks_path = self.get_path("tasks")
        self.changed_contracts_path = self.get_path("changed-contracts")
        self.plan_path = self.get_path("plan")  # accepted, but not known to be by a person
        # The plan whose dialog is open. Clearing the context keeps only the client's process.
        self.open_plan_path = f"{parent}/open-plan-{os.getppid()}"
        self.notices_path = self.get_path("notices")  # deferred until the end of the turn
        self._lock: FileIO | None = None

    def get_path(self, name: str) -> str:
        return f"{self.directory}/{name}"

    def acquire_lock(self) -> None:
        """Exclude the session's other hook processes until this one exits."""
        if self._lock:
            return
        try:
            os.makedirs(self.directory, mode=0o700, exist_ok=True)
            self._lock = open(self.get_path("lock"), "ab", buffering=0)  # noqa: SIM115
            fcntl.flock(self._lock, fcntl.LOCK_EX)
        except OSError:  # an unwritable directory has no state to protect
            return

    def release_lock(self) -> None:
        if self._lock:
            self._lock.close()
            self._lock = None

    def list_files(self, prefix: str) -> list[str]:
        try:
            names = os.listdir(self.directory)
        except OSError:
            return []
        return [self.get_path(name) for name in names if name.startswith(prefix)]

    def remove_files(self, prefix: str) -> None:
        for path in self.list_files(prefix):
            store.remove_file(path)

    def prune_expired(self) -> None:
        """Remove the repository's expired sessions and backups."""
        if self.repository:
            remove_expired(os.path.dirname(self.directory), SESSION_RETENTION_DAYS)
            remove_expired(get_backup_directory(self.repository), BACKUP_RETENTION_DAYS)


def get_backup_directory(repository: Repository) -> str:
    return repository.common_dir + "/contracts/kept"


def hash_to_file_name(value: object) -> str:
    return f"{store.compute_checksum(ascii(value).encode()):x}"


def remove_expired(directory: str, days: int) -> None:
    """Remove the entries of `directory` that were last modified more than `days` ago."""
    cutoff = time.time() - days * 24 * 3600
    try:
        expired = [item for item in os.scandir(directory) if item.stat().st_mtime < cutoff]
    except OSError:
        return
    for item in expired:
        shutil.rmtree(item.path, ignore_errors=True)
        store.remove_file(item.path)
