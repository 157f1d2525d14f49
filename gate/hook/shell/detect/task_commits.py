"""Tells the agent of a commit that left its approval behind, or took only part of a small fix."""

import shlex
lazy from collections.abc import Callable, Iterator

from gate.core import records
from gate.core.text import escape_unprintable
from gate.hook.block import format_paths
lazy from gate.core.models import Entry
lazy from gate.hook.shell.detect.changes import Changes
lazy from gate.index.evaluator import PathEvaluator
lazy from gate.rules.decision import Registry

# Stages an approval that only the main worktree has, and returns its files.
type CopyApproval = Callable[[Registry, Entry], list[str]]

MAX_PATH_COUNT = 1000


def list_commit_notices(
    changes: Changes, evaluator: PathEvaluator, copy_approval: CopyApproval
) -> list[str]:
    notices: list[str] = []
    for registry, entry in _find_tasks(changes, evaluator):
        notices += _iter_task_notices(changes, registry, entry, copy_approval)
    return list(map(escape_unprintable, notices))


def _find_tasks(changes: Changes, evaluator: PathEvaluator) -> list[tuple[Registry, Entry]]:
    """Return the session's task approvals that cover a protected path in a new commit."""
    found = {}
    for name in list(changes.commits_by_name)[:MAX_PATH_COUNT]:
        result = evaluator.evaluate_path(f"{changes.root}/{name}", follow=False)
        if result is None or result.decision.reason not in ("approved", "unapproved"):
            continue
        registry = result.decision.registry
        for entry in registry.iter_marked_approved(result.decision.entry_indexes):
            evaluation = registry.evaluate_records(entry)
            is_open = evaluation.state == "approved" and registry.is_open_to_session(evaluation)
            if evaluation.task and is_open:
                found[registry.project_root, entry.id] = registry, entry
    return list(found.values())


def _iter_task_notices(
    changes: Changes, registry: Registry, entry: Entry, copy_approval: CopyApproval
) -> Iterator[str]:
    prefix = changes.repository.get_prefix(registry.project_root)
    dirty = [name.removeprefix(prefix) for name in changes.status.dirty if name.startswith(prefix)]
    evaluation = registry.evaluate_entry(entry)
    is_new_end = evaluation.end_commit in changes.history.new_commits
    if evaluation.task == "fix" and not is_new_end:
        return
    directory = records.get_directory(entry.id)
    uncommitted = dirty + copy_approval(registry, entry)
    if any(path.startswith(directory + "/") for path in uncommitted):
        files = [directory, entry.file, *([entry.path] if entry.path in uncommitted else [])]
        paths = shlex.join(f"{registry.project_root}/{file}" for file in files)
        yield (
            f"That commit has work under {entry.id}, but not its approval, which must follow it. "
            f"Agent: run `git add {paths}` and amend the commit or, if it is pushed, make another."
        )
    rule_index = registry.statuses[entry.id][1]
    remaining = [
        path
        for path in dirty
        if is_new_end and rule_index in registry.find_covering_indexes(path)
        if registry.decide_path(path).reason == "unapproved"
    ]
    if remaining:
        yield (
            f"That commit ended the small fix {entry.id}, but took only part of it. Not committed: "
            f"{format_paths(remaining)}. Agent: amend the commit with them, or ask again."
        )
