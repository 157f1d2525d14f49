"""Denies predicted changes to blocked paths, and the commands that no agent may run."""

import os
lazy from collections.abc import Container

from gate import git
from gate.clients import Answer
from gate.git.repository import Repository
lazy from gate.clients import Event
lazy from gate.git import block_log
lazy from gate.hook.block import can_ask, format_question_hint
lazy from gate.hook.session_context import QUESTIONS
lazy from gate.hook.shell.discards import select_discarded
lazy from gate.hook.shell.predict.programs import Prediction
lazy from gate.hook.shell.predict.writers import Effect
lazy from gate.index.evaluator import PathEvaluator
lazy from gate.rules.decision import PathDecision, Registry
lazy from gate.rules.messages import NO_WORKAROUND

DIALOG_COMMANDS = ("approve", "allow")
HOOK_REFUSED = (
    "Blocked: only the agent's client runs the gate's hook. To learn whether a path is open, "
    "run `contracts which PATH`; to test the hook, `contracts doctor`."
)


def refuse_program(prediction: Prediction, event: Event, registry: Registry) -> Answer:
    """Deny a human-only command, or a direct invocation of the hook."""

    block_log.append_entry(registry.project_root, None, "block", "person-only", event.tool)
    if not prediction.human_only_commands:
        return Answer("deny", [HOOK_REFUSED, NO_WORKAROUND])
    command = prediction.human_only_commands[0]
    lines = [f"Blocked: only a person runs `contracts {command}`, in a terminal of their own."]
    if command in DIALOG_COMMANDS and can_ask(event, registry):
        lines.append(format_question_hint(event, QUESTIONS))
    return Answer("deny", [*lines, NO_WORKAROUND])


def find_refused_paths(
    prediction: Prediction, evaluator: PathEvaluator, reported: Container[str]
) -> dict[str, PathDecision]:
    """Return the refusing decisions by real path. A path in `reported` may be restored."""
    refused = {}
    deleted, deleted_config = [], []
    for effect in prediction.effects:
        for path in _list_affected_files(effect, evaluator.session_project_root):
            result = evaluator.evaluate_path(path, follow=effect.kind == "write")
            if not result or result.decision.verdict == "allow":
                continue
            directory, name = os.path.split(path)
            path = f"{evaluator.resolve_directory(directory.rstrip('/'))}/{name}"
            if effect.kind in ("delete", "restore") and path in reported:
                continue
            refused[path] = result
            if effect.kind == "delete" and result.decision.reason != "own-file":
                deleted.append(path)
            elif effect.kind in ("delete", "restore"):
                deleted_config.append(path)
    ignored = set(git.filter_ignored(deleted))  # caches and build output
    if deleted_config:
        ignored |= select_discarded(deleted_config)
    return {path: result for path, result in refused.items() if path not in ignored}


def _list_affected_files(effect: Effect, project_root: str) -> list[str]:
    path = effect.path
    is_directory = os.path.isdir(path) and (effect.kind == "write" or not os.path.islink(path))
    if is_directory and effect.kind == "delete":
        return _list_deleted_files(os.path.realpath(path), project_root)
    if is_directory or (effect.kind == "delete" and not os.path.lexists(path)):
        return []
    return [path]


def _list_deleted_files(directory: str, project_root: str) -> list[str]:
    if os.path.basename(directory) == ".git":
        return [directory + "/config"]
    if "/.git/" in directory:
        return [directory + "/"]
    if os.path.exists(directory + "/.git") and not f"{project_root}/".startswith(directory + "/"):
        return [directory]  # a nested repository, governed only by an enclosing project
    if not Repository.discover(directory):
        return []
    try:
        paths = [f"{directory}/{name}" for name in git.list_files(directory)]
    except git.GitError:
        return []
    return list(filter(os.path.lexists, paths))
