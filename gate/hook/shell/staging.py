"""Keeps an uncommitted approval staged for its work's commit, and out of the way of a merge.

git starts no merge or rebase while any file is staged, but it ignores an untracked one.
"""

lazy import contextlib
lazy import os
lazy import shlex
lazy from typing import Literal

from gate.core.text import escape_unprintable
from gate.git.repository import Repository
from gate.hook import session_tasks
from gate.hook.shell.detect.snapshot import UNTRACKED, read_statuses
lazy from gate.core.models import Entry
lazy from gate.globs.table import compile_globs
lazy from gate.hook.approval import command
lazy from gate.hook.session import Session
lazy from gate.hook.session_tasks import SessionTask
lazy from gate.hook.shell.detect.snapshot import Status
lazy from gate.index.evaluator import PathEvaluator
lazy from gate.rules.decision import Registry

type Occasion = Literal["command", "merge", "stop"]

MERGING_WORDS = ("merge", "pull", "rebase", "cherry-pick", "revert")
UNSTAGED = (
    "contracts: {} is approved but not used yet. Its files are unstaged, so that git can merge. "
    "They are staged again for the agent's commit; `git clean` or deleting them only locks."
)
COPIED = (
    "contracts: {} went with its work to a linked worktree. Before you merge that branch here "
    "yourself, run `git stash -u -- {}`."
)


def may_need_empty_index(shell_command: str) -> bool:
    words = shell_command.split()
    return "commit" not in words and any(word in words for word in MERGING_WORDS)


def update_staging(
    session: Session, evaluator: PathEvaluator, statuses: dict[str, Status], occasion: Occasion
) -> list[str]:
    """Stage the session's uncommitted approvals, or unstage the unused. Return any notices."""
    tasks, notices = session_tasks.load_tasks(session), []
    old_tasks = repr(tasks)
    for task in tasks:
        if not task["files"] or not (repository := Repository.discover(task["root"])):
            continue
        root, prefix = repository.worktree_root, repository.get_prefix(task["root"])
        status = statuses.get(root) or read_statuses([root])[root]
        letters = {f: status.dirty[prefix + f] for f in task["files"] if prefix + f in status.dirty}
        if not letters:  # committed, stashed or discarded
            task["files"] = task["files"] if _is_missing(task, evaluator) else []
            continue
        is_staged = all(code != UNTRACKED and code[0] != "." for code in letters.values())
        should_stage = occasion == "command" or _is_in_use(task, evaluator, status, prefix)
        if repository.get_operation_in_progress():
            continue
        if task["is_copied"] and not should_stage:
            notices += _release_copied(task, list(letters), occasion)
            continue
        if should_stage == is_staged:
            continue
        try:
            command.update_files(
                "stage" if should_stage else "unstage", task["root"], list(letters)
            )
        except command.DialogError as error:
            notices.append(f"contracts: cannot change what is staged of {task['id']}: {error}")
            continue
        if not should_stage and not _is_missing(task, evaluator):
            notices.append(UNSTAGED.format(task["id"]))
    if repr(tasks) != old_tasks:
        session_tasks.save_tasks(session, tasks)
    return list(map(escape_unprintable, notices))


def copy_to_worktree(session: Session, registry: Registry, entry: Entry) -> list[str]:
    """Stage the session's approval in the linked worktree of `registry`, and return its files.

    A fix has ended there, so it moves. A plan stays open in the main worktree too.
    """
    root = registry.project_root
    repository = Repository.discover(root)
    if not repository or not (main := repository.get_main_worktree()):
        return []
    main_root, tasks = repository.map_to_main_worktree(root), session_tasks.load_tasks(session)
    task = next((t for t in tasks if (t["root"], t["id"]) == (main_root, entry.id)), None)
    if not task:
        return []
    dirty = read_statuses([main.worktree_root])[main.worktree_root].dirty
    prefix = main.get_prefix(main_root)
    files = [file for file in task["files"] if prefix + file in dirty]
    if all(os.path.exists(f"{root}/{file}") for file in files):
        return []
    try:
        command.update_files("copy", root, files)
        if registry.evaluate_records(entry).task == "fix":
            command.update_files("discard", main_root, files)
    except command.DialogError:  # the main worktree still has it
        return []
    task["is_copied"] = True
    copy: SessionTask = {**task, "root": root, "must_stay_staged": True, "is_copied": False}
    session_tasks.save_tasks(session, tasks)
    session_tasks.add_task(session, copy)
    return files


def _release_copied(task: SessionTask, files: list[str], occasion: Occasion) -> list[str]:
    """git merges no branch over uncommitted files, even if they are equal."""
    if occasion == "stop":
        paths = shlex.join(f"{task['root']}/{file}" for file in files)
        return [COPIED.format(task["id"], paths)]
    with contextlib.suppress(command.DialogError):  # git then names the files
        command.update_files("discard", task["root"], files)
    return []


def _is_missing(task: SessionTask, evaluator: PathEvaluator) -> bool:
    """A stashed approval may come back."""
    registry = evaluator.get_registry(task["root"])
    return not registry or not session_tasks.find_entry(task["root"], task["id"], registry)


def _is_in_use(task: SessionTask, evaluator: PathEvaluator, status: Status, prefix: str) -> bool:
    registry = evaluator.get_registry(task["root"])
    entry = registry and session_tasks.find_entry(task["root"], task["id"], registry)
    if not registry or not entry:
        return False
    if task["must_stay_staged"] or registry.evaluate_entry(entry).state == "closed":
        return True
    return has_uncommitted_work(registry, entry, status, prefix)


def has_uncommitted_work(registry: Registry, entry: Entry, status: Status, prefix: str) -> bool:
    matcher = compile_globs(entry.scope, registry.header.ignore_case)
    paths = (name.removeprefix(prefix) for name in status.dirty if name.startswith(prefix))
    return bool(registry.filter_gated(filter(matcher.find_matches, paths)))
