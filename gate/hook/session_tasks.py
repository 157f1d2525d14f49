"""What the hook remembers of a session's fixes and plans, and of the edits that it blocked."""

import os
lazy from typing import TypedDict

from gate.git import store
lazy from gate.core.models import Entry
lazy from gate.hook.session import Session
lazy from gate.rules.decision import Registry

TYPE_CHECKING = False
if TYPE_CHECKING:

    class SessionTask(TypedDict):
        session: str  # its id
        root: str  # of the project
        id: str
        files: list[str]  # the approval's files that were not committed, from `root`
        must_stay_staged: bool  # it ratifies a commit, so it is in use with no further work
        is_copied: bool  # a linked worktree has its files too


# By absolute path: the text that an edit replaces, or None for the whole file, and the new text.
type BlockedEdits = dict[str, tuple[str | None, str]]
# By the command that the agent was told to run: when the acceptance commands had last passed.
type Reminders = dict[str, int]

MAX_TASK_COUNT = 20
MAX_EDIT_COUNT = 5
MAX_EDIT_LENGTH = 200_000


def load_tasks(session: Session) -> list[SessionTask]:
    """Return them oldest first."""
    return store.load_value(session.tasks_path) or []


def save_tasks(session: Session, tasks: list[SessionTask]) -> None:
    store.save_value(session.tasks_path, tasks[-MAX_TASK_COUNT:])


def add_task(session: Session, task: SessionTask) -> None:
    key = task["root"], task["id"]
    save_tasks(session, [*(t for t in load_tasks(session) if (t["root"], t["id"]) != key), task])


def load_changed_contracts(session: Session) -> dict[tuple[str, str], Reminders]:
    """Return the contracts under which the session changed files, by project root and id."""
    return store.load_value(session.changed_contracts_path) or {}


def add_changed_contract(session: Session, root: str, contract_id: str) -> None:
    changed = load_changed_contracts(session)
    if (root, contract_id) not in changed:
        store.save_value(session.changed_contracts_path, changed | {(root, contract_id): {}})


def find_entry(root: str, contract_id: str, registry: Registry) -> Entry | None:
    """Search the entries that may be open, newest first, as a session's is usually the newest."""
    if root != registry.project_root:
        return None
    entries = map(registry.get_entry, reversed(registry.get_approved_indexes()[-200:]))
    return next((entry for entry in entries if entry.id == contract_id), None)


def list_active_sessions(session: Session, since_ns: int) -> set[str]:
    """Return the ids of the other sessions that have a task, and ran a command since then."""
    parent, ids = os.path.dirname(session.directory), set()
    for item in os.scandir(parent) if os.path.isdir(parent) else ():
        tasks: list[SessionTask] = store.load_value(item.path + "/tasks") or []
        if tasks and item.path != session.directory:
            is_running = any(name.startswith("command-") for name in os.listdir(item.path))
            if is_running or item.stat().st_mtime_ns >= since_ns:
                ids.add(tasks[0]["session"])
    return ids


def load_blocked_edits(session: Session) -> BlockedEdits:
    return store.load_value(session.get_path("blocked-edits")) or {}


def add_blocked_edit(session: Session, path: str, old: str | None, new: str) -> None:
    """Keep the edit for the question that the agent may ask about it."""
    edits = load_blocked_edits(session)
    if edits:  # ext4 flushes a file that is renamed over another, which slows a block
        forget_blocked_edits(session)
    edits.pop(path, None)
    if len(old or "") + len(new) <= MAX_EDIT_LENGTH:
        edits[path] = old, new
    store.save_value(session.get_path("blocked-edits"), dict(list(edits.items())[-MAX_EDIT_COUNT:]))


def forget_blocked_edits(session: Session) -> None:
    store.remove_file(session.get_path("blocked-edits"))
