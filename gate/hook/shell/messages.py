"""Formats detected changes. No message names an author, because the gate cannot know it."""

from gate.hook.block import format_paths
from gate.hook.edit import MAX_EXPLAINED_COUNT
from gate.rules.messages import explain_decision
lazy from gate.rules.decision import PathDecision

UNDO = (
    "The gate cannot tell who made a change: the user may have saved the file meanwhile. Nothing "
    "was reverted. Agent: undo it only if your command made it, keeping the user's uncommitted "
    "work; otherwise leave it. Tell the user either way. Do not work round the gate."
)


def format_violations(results: list[PathDecision], project_root: str, subject: str) -> list[str]:
    """Return a report of bounded length for any number of `results`."""
    results = sorted(results, key=lambda result: result.decision.verdict != "block")
    names = format_paths([result.path for result in results])
    lines = [f"{subject}, or someone else meanwhile, changed gated paths: {names}."]
    for result in results[:MAX_EXPLAINED_COUNT]:
        lines += explain_decision(result.decision, result.path, project_root, "Changed")
    if results[0].decision.verdict == "block":
        lines.append(UNDO)
    return lines


def format_remaining_paths(paths: list[str], project_root: str) -> list[str]:
    return [f"These blocked paths are still changed: {_format_names(paths, project_root)}.", UNDO]


def format_background_paths(paths: list[str], project_root: str) -> str:
    names = _format_names(paths, project_root)
    return f"A background command, or someone else, changed gated paths: {names}."


def format_lost_paths(paths: list[str], project_root: str) -> str:
    return (
        f"Part of the gate's registration in this clone is gone: "
        f"{_format_names(paths, project_root)}. Run `contracts install` to put it back."
    )


def _format_names(paths: list[str], project_root: str) -> str:
    return format_paths([path.removeprefix(project_root + "/") for path in paths])
