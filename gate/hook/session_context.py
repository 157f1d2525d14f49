"""The context that the agent gets: the rules, state changes, and how to ask for an approval."""

from gate.clients import Answer, Event
from gate.core.text import escape_unprintable, format_truncated_list
lazy from gate.core.models import State, Status
lazy from gate.git import store
lazy from gate.hook.block import can_ask, format_question_hint
lazy from gate.hook.session import DESIGNS_PREFIX, Session, hash_to_file_name
lazy from gate.hook.session_tasks import forget_blocked_edits
lazy from gate.index.evaluator import PathEvaluator
lazy from gate.rules.decision import Registry

# Every contract's status, and the states of the newest entries that are marked approved.
type ContractSummary = tuple[dict[str, Status], dict[str, State]]

MAX_LISTED_COUNT = 10
MAX_EVALUATED_COUNT = 200  # approved contracts that are evaluated on each prompt
MAX_LINE_LENGTH = 400

# The briefing has only what the agent needs before its first block. Each later message names the
# step that follows it.
DRAFTING = (
    "To open a path: `contracts draft TITLE --scope GLOB`, write the document it names, run "
    "`contracts propose ID`, and ask the user to approve it."
)
QUESTIONS = (
    "`contracts allow PATH... -m 'WHY'`, naming every protected path that the fix will change"
)
PLANNING = (
    "In plan mode, add a `## Scope` section: a flat list of the paths to edit, one glob in "
    "backticks each, with no remarks. Accepting the plan approves it. It may have `## Invariants`, "
    "and a ```check block of commands that prove the work."
)
CLEARED = (
    "The plan is not approved yet: the client reports no answer when it clears the context. "
    "Agent: if the user accepted it, ask one question whose whole text is "
    "`contracts approve --plan`."
)
LIMITS = "Only a person approves. Do not edit .contracts/ or the manifest, or work round a block."


def handle_start(event: Event, evaluator: PathEvaluator) -> Answer | None:
    """Give the main agent or a subagent the rules and the open contracts."""
    registry = find_nearest_registry(event, evaluator)
    if registry is None:
        return None
    summary = _summarize_contracts(registry)
    lines = [*_format_rules(registry), *_format_open_contracts(registry, summary)]
    if can_ask(event, registry):
        lines += [format_question_hint(event, QUESTIONS), PLANNING, LIMITS]
    else:
        lines += [DRAFTING, LIMITS]
    # A subagent's context does not reach the main agent.
    notices = []
    if not event.agent:
        session = Session(event, evaluator)
        store.save_value(session.get_path("summary"), summary)
        if not event.is_resumed:  # compaction drops the designs from the context
            session.remove_files(DESIGNS_PREFIX + hash_to_file_name(event.agent))
        if event.is_cleared and (plan := store.load_value(session.open_plan_path)):
            store.remove_file(session.open_plan_path)
            store.save_value(session.plan_path, plan)
            notices.append(CLEARED)
    answer = Answer(
        "inform", [escape_unprintable(line)[:MAX_LINE_LENGTH] for line in lines + notices]
    )
    answer.user_text = "".join(notices)
    return answer


def handle_prompt(event: Event, evaluator: PathEvaluator) -> Answer | None:
    if event.question_tool:
        forget_blocked_edits(Session(event, evaluator))
    registry = find_nearest_registry(event, evaluator)
    if registry is None:
        return None
    summary_path = Session(event, evaluator).get_path("summary")
    previous: ContractSummary | None = store.load_value(summary_path)
    current = _summarize_contracts(registry)
    if previous == current:
        return None
    store.save_value(summary_path, current)
    changed = _list_changed_ids(previous or current, current)
    if not changed:
        return None
    messages = [_format_change(name, registry) for name in changed[:MAX_LISTED_COUNT]]
    text = format_truncated_list(messages + changed[MAX_LISTED_COUNT:], MAX_LISTED_COUNT)
    return Answer("inform", [escape_unprintable(f"Contracts: {text}.")])


def find_nearest_registry(event: Event, evaluator: PathEvaluator) -> Registry | None:
    """Return the registry of `event.cwd`, else of the session. None if the gate is off."""
    roots = evaluator.find_project_roots(event.cwd.rstrip("/")) or evaluator.find_project_roots(
        evaluator.session_project_root
    )
    if not roots:
        return None
    registry = evaluator.get_registry(evaluator.resolve_directory(roots[0]))
    if registry is None or registry.mode == "off":
        return None
    return registry


def _format_rules(registry: Registry) -> list[str]:
    effect = "blocked"
    if registry.mode == "warn":
        effect = "reported (the gate is in warn mode)"
    exempt = format_truncated_list(registry.summary["exempt"], 4)
    return [
        f"This project has a contract gate: an edit to a protected path, by any means, is {effect} "
        "unless an approved contract covers it. `contracts which PATH` explains.",
        f"Protected: {format_truncated_list(registry.summary['protected'], MAX_LISTED_COUNT)}",
        f"Exempt: {exempt or 'nothing'}",
    ]


def _format_open_contracts(registry: Registry, summary: ContractSummary) -> list[str]:
    _, states = summary
    open_ids = [name for name, state in states.items() if state == "approved"]
    lines = [
        f"  {name}: {format_truncated_list(registry.get_entry_by_id(name).scope, 2)}"
        for name in open_ids[:MAX_LISTED_COUNT]
    ]
    if len(open_ids) > len(lines):
        lines.append("  and more: contracts list --state approved")
    elif len(registry.get_approved_indexes()) > MAX_EVALUATED_COUNT:  # the rest were not evaluated
        lines.append("  for any older ones: contracts list --state approved")
    if not lines:
        return ["Open now: nothing."]
    return ["Open now:", *lines]


def _summarize_contracts(registry: Registry) -> ContractSummary:
    statuses = {name: status for name, (status, _) in registry.statuses.items()}
    newest_indexes = reversed(registry.get_approved_indexes()[-MAX_EVALUATED_COUNT:])
    states: dict[str, State] = {}
    for entry in map(registry.get_entry, newest_indexes):
        if registry.is_open_to_session(registry.evaluate_records(entry)):
            states[entry.id] = registry.evaluate_entry(entry).state
    return statuses, states


def _list_changed_ids(previous: ContractSummary, current: ContractSummary) -> list[str]:
    (old_statuses, old_states), (statuses, states) = previous, current
    changed = [name for name, status in statuses.items() if old_statuses.get(name) != status]
    changed += [name for name, state in states.items() if old_states.get(name, state) != state]
    changed += [name for name in old_statuses if name not in statuses]
    return list(dict.fromkeys(changed))


def _format_change(contract_id: str, registry: Registry) -> str:
    if contract_id not in registry.statuses:
        return f"{contract_id} is gone"
    evaluation = registry.evaluate_entry(registry.get_entry_by_id(contract_id))
    is_foreign = evaluation.state == "approved" and not registry.is_open_to_session(evaluation)
    return f"{contract_id} is now {evaluation.state}{' for another session' if is_foreign else ''}"
