"""The message for a refused edit or command. It has at most four lines."""

from gate.core.fast_imports import quote_shell_word
from gate.core.text import escape_unprintable, format_truncated_list
from gate.globs.matcher import escape_glob
from gate.rules import messages
lazy from gate.clients import Event
lazy from gate.core.models import ContractEvaluation, Entry
lazy from gate.hook import session_tasks
lazy from gate.hook.session import Session
lazy from gate.index.evaluator import PathEvaluator
lazy from gate.rules.decision import PathDecision, Registry

MAX_LISTED_COUNT = 20


def format_block(results: list[PathDecision], event: Event, evaluator: PathEvaluator) -> list[str]:
    """Explain the first of `results`, and name the others."""
    first, *others = results
    decision = first.decision
    heading = (
        f"{messages.LABELS[decision.verdict]}: {messages.format_decision(decision, first.path)}"
    )
    if others:
        heading += f" Also: {format_paths([other.path for other in others])}."
    closest = messages.find_closest_contract(decision)
    details = [f"{messages.describe_contract(*closest)}."] if closest else []
    details += messages.list_obstacles(decision)
    is_askable = decision.verdict == "block" and decision.reason != "own-file"
    if not (is_askable and (steps := _format_questions(results, closest, event, evaluator))):
        steps = messages.format_next_steps(decision, first.path, evaluator.session_project_root)
    ending = messages.NO_WORKAROUND if decision.verdict == "block" else ""
    lines = heading, " ".join(details), " ".join(steps), ending
    return [escape_unprintable(line) for line in lines if line]


def format_paths(paths: list[str]) -> str:
    names = [path[:200] for path in paths]
    return escape_unprintable(format_truncated_list(names, MAX_LISTED_COUNT))


def can_ask(event: Event, registry: Registry) -> bool:
    return bool(event.question_tool) and registry.header.approve_in_client


def format_question_hint(event: Event, choices: str) -> str:
    return (
        f"Agent: the user can approve here with one key. Call {event.question_tool} with one "
        f"question whose whole text is {choices}."
    )


def _format_questions(
    results: list[PathDecision],
    closest: tuple[Entry, ContractEvaluation] | None,
    event: Event,
    evaluator: PathEvaluator,
) -> list[str]:
    """Return the questions that would open the first path, if the agent can ask one now."""
    registry = results[0].decision.registry
    if not can_ask(event, registry) or registry.is_fallback or registry.get_operation_in_progress():
        return []
    if closest and closest[1].state == "invalid":
        return []
    if closest and closest[1].state == "proposed" and closest[1].approvers:
        return []  # it waits for another reviewer
    paths = [
        result.path
        for result in results[:MAX_LISTED_COUNT]
        if result.decision.registry is registry and result.decision.reason != "own-file"
    ]
    program = messages.format_program(registry.project_root, event.cwd)
    choices = []
    if closest:
        entry, evaluation = closest
        purpose = "to continue that plan" if evaluation.task == "plan" else "to have it approved"
        choices.append(f"`{program} approve {messages.quote_id(entry.id)}` {purpose}")
    own = _find_own_task(event, evaluator, registry)
    if own and not (closest and closest[0].id == own.id):
        options = " ".join(f"--add-scope {quote_shell_word(escape_glob(path))}" for path in paths)
        command = f"{program} amend {messages.quote_id(own.id)} {options}"
        choices.insert(0, f"`{command}` if this is part of that task")
    arguments = " ".join(map(messages.quote_allow_path, paths))
    purpose = "for other work" if choices else "for a small fix"
    choices.append(f"`{program} allow {arguments} -m 'WHY'` {purpose}")
    hint = format_question_hint(event, ", or ".join(choices))
    return [hint, "Add every other protected path that the task will change."]


def _find_own_task(event: Event, evaluator: PathEvaluator, registry: Registry) -> Entry | None:
    """Return the newest fix or plan that this session asked for, and that is still open."""
    for task in reversed(session_tasks.load_tasks(Session(event, evaluator))):
        if entry := session_tasks.find_entry(task["root"], task["id"], registry):
            evaluation = registry.evaluate_entry(entry)
            if evaluation.task and evaluation.state == "approved":
                return entry
    return None
