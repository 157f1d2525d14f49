"""Formats the explanation of a decision, for the hook, `which` and `check`."""

import os

from gate.core.fast_imports import quote_shell_word
from gate.core.models import ContractEvaluation, Entry, Reason, State, Verdict
from gate.core.text import escape_unprintable
from gate.globs.matcher import escape_glob
lazy from gate.rules.decision import Decision

type EvaluatedEntries = list[tuple[Entry, ContractEvaluation]]

MAX_CONTRACT_COUNT = 4
LABELS: dict[Verdict, str] = {"allow": "Allowed", "warn": "Warning", "block": "Blocked"}
NO_WORKAROUND = "Agent: do not work round this block by other means. Tell the user what you need."
_STATEMENTS: dict[Reason, str] = {
    "off": "needs no contract: {}",
    "own-file": "is one of the gate's own files ({})",
    "exempt": "is exempt by {}",
    "unprotected": "is not protected",
    "approved": "is protected by {}, and an approved contract covers it",
    "conflicted": "is protected by {}, but git lists it as conflicted, so it is open for now",
    "withdrawn": "is protected by {}, but the change only undoes a reverted contract's work",
    "unapproved": "is protected by {}, and no contract that covers it is approved",
    "uncovered": "is protected by {}, and no contract covers it",
}
# The contract that is nearest to opening a path comes first. An approved one lacks only an owner.
_STATE_ORDER: tuple[State, ...] = (
    "approved",
    "proposed",
    "stale",
    "expired",
    "unrecorded",
    "draft",
    "invalid",
    "rejected",
)


def explain_decision(decision: Decision, path: str, cwd: str, label: str = "") -> list[str]:
    """Return the lines that explain `decision` on `path`, with commands to run in `cwd`."""
    shown = _select_contracts(decision)
    lines = [f"{label or LABELS[decision.verdict]}: {format_decision(decision, path)}"]
    lines += [f"  {describe_contract(entry, evaluation)}" for entry, evaluation in shown]
    if len(decision.entry_indexes) > len(shown):
        more = len(decision.entry_indexes) - len(shown)
        lines.append(f"  and {more} more: contracts list --covering {_quote_path(path)}")
    if decision.verdict != "allow":
        lines += list_obstacles(decision)
        lines += format_next_steps(decision, path, cwd)
    return [escape_unprintable(line) for line in lines]


def list_obstacles(decision: Decision) -> list[str]:
    """Return what keeps a refused path locked, other than the state of its contracts."""
    lines, owner_rule = [], decision.owner_rule
    if owner_rule and owner_rule.owners and not owner_rule.error:
        lines.append(f"It needs the approval of an owner: {owner_rule.format_owners()}")
    if decision.registry.header.error:
        lines.append(f"Error: {decision.registry.header.error}")
    return lines


def _select_contracts(decision: Decision) -> EvaluatedEntries:
    registry = decision.registry
    if approved := next(decision.iter_approved_contracts(), None):
        return [(approved, registry.evaluate_entry(approved))]
    entries = map(registry.get_entry, decision.entry_indexes[-MAX_CONTRACT_COUNT:])
    return [(entry, registry.evaluate_entry(entry)) for entry in entries]


def _list_candidates(decision: Decision) -> EvaluatedEntries:
    """Return the newest covering contracts that could open the path. An ended fix cannot."""
    registry, indexes = decision.registry, decision.entry_indexes
    other_indexes = [
        index
        for index in indexes[-MAX_CONTRACT_COUNT:]
        if index not in registry.get_approved_indexes()
    ]
    marked_indexes = registry.select_marked_indexes(indexes)
    candidates: EvaluatedEntries = []
    for entry in registry.iter_usable_entries((*marked_indexes, *other_indexes)):
        if entry.path or registry.evaluate_records(entry).state != "expired":
            candidates.append((entry, registry.evaluate_entry(entry)))
    return candidates


def format_decision(decision: Decision, path: str) -> str:
    statement = _STATEMENTS[decision.reason].format(decision.rule)
    if decision.reason == "unapproved" and decision.owner_rule:
        statement += " by an owner"
    elif decision.reason == "unapproved" and decision.registry.session is not None:
        entries = decision.registry.iter_marked_approved(decision.entry_indexes)
        if any(decision.registry.evaluate_records(entry).sessions for entry in entries):
            statement += " for this session"
    return f"{path or './'} {statement}."


def describe_contract(entry: Entry, evaluation: ContractEvaluation) -> str:
    title = f' "{evaluation.title}"' if evaluation.task == "plan" and evaluation.title else ""
    return f"{entry.id}{title} is {evaluation.state}{format_state_detail(evaluation)}"


def format_state_detail(evaluation: ContractEvaluation) -> str:
    """Return the parenthesized text after a state: the approvers, or why it is not approved."""
    detail = evaluation.detail
    if evaluation.state == "approved" and evaluation.approvers:
        detail = f"by {', '.join(evaluation.approvers)}"
        if evaluation.expires:
            end = "its first commit or " if evaluation.task == "fix" else ""
            detail += f", until {end}{evaluation.expires}"
        if evaluation.sessions:
            detail += ", only for the agent session that asked"
    if not detail:
        return ""
    return f" ({detail})"


def find_closest_contract(decision: Decision) -> tuple[Entry, ContractEvaluation] | None:
    """Return the contract that covers the blocked path and is closest to approval."""
    shown = _list_candidates(decision)
    for entry, evaluation in shown:
        if evaluation.has_quorum and evaluation.task != "ratification":
            return entry, evaluation
    for state in _STATE_ORDER:
        for entry, evaluation in shown:
            if evaluation.state == state:
                return entry, evaluation
    return None


def format_next_step(
    entry: Entry,
    evaluation: ContractEvaluation,
    program: str = "contracts",
    actor: str = "a person",
) -> str:
    """Return the next action for `entry` and who takes it, or "" if there is none."""
    approve = f"{actor} runs `{program} approve {quote_id(entry.id)}`"
    if evaluation.state == "approved":
        return ""
    if evaluation.has_quorum and evaluation.task != "ratification":
        return f"a person runs `{program} sync`"
    if evaluation.state not in _STATE_ORDER:
        return ""
    if evaluation.lacks_document and entry.path:
        close = f"run `{program} close {quote_id(entry.id)}`"
        return f"restore {entry.path}; or, if the work is done and committed, {close}"
    if evaluation.state in ("draft", "rejected"):
        propose = f"run `{program} propose {quote_id(entry.id)}`; {approve}"
        if entry.path and evaluation.state == "rejected":
            return f"revise {entry.path}, then {propose}"
        if entry.path and entry.id in entry.path:  # otherwise it is an existing spec
            return f"write {entry.path}, then {propose}"
        return propose
    if evaluation.state == "invalid":
        return f"a person fixes the error; `{program} verify` lists them all"
    if evaluation.needs_reviewer:
        return f"a person runs `{program} reviewers add EMAIL`"
    if evaluation.state == "expired" and not entry.path:  # new work gets a new reason
        return ""
    return approve


def format_program(project_root: str, cwd: str) -> str:
    """Return the start of a command that runs in `cwd`, with paths from `project_root`."""
    return "contracts" if cwd == project_root else f"contracts -C {quote_shell_word(project_root)}"


def format_next_steps(decision: Decision, path: str, cwd: str) -> list[str]:
    project_root, owner_rule = decision.registry.project_root, decision.owner_rule
    program, argument = "contracts", path
    if cwd.startswith(project_root + "/"):
        argument = os.path.relpath(os.path.join(project_root, path), cwd)
    else:
        program = format_program(project_root, cwd)
    if decision.reason == "own-file":
        steps = f"`{program} draft`, `amend`, `propose` and `close`"
        return [f"Next: a person changes it. An agent uses {steps}."]
    if owner_rule and owner_rule.error:
        return [f"Error: {owner_rule.error}", "Next: a person fixes that line."]
    if owner_rule and not owner_rule.emails:
        owner = owner_rule.owners[0]
        add = quote_shell_word(owner)
        if owner.startswith("@"):
            add = f"EMAIL --group {quote_shell_word(owner)}"
        return [f"Next: no owner is a reviewer. A person runs `{program} reviewers add {add}`."]
    actor = "a person"
    if owner_rule:
        actor = "an owner"
    first = "Next:"
    if decision.registry.is_fallback:
        first = "Next: a person fixes the manifest. Then"
    elif unfinished := decision.registry.get_operation_in_progress():
        first = f"Next: finish or abort the {unfinished}. Then"
    if closest := find_closest_contract(decision):
        entry, evaluation = closest
        if evaluation.state == "approved":
            return [f"{first} {actor} runs `{program} approve {quote_id(entry.id)}`."]
        return [f"{first} {format_next_step(entry, evaluation, program, actor)}."]
    return [
        f"{first} run `{program} draft TITLE --scope {quote_shell_word(escape_glob(path))}`, "
        f"write its document and propose it; {actor} approves it.",
        f"For a small fix, {actor} runs `{program} allow {quote_allow_path(argument)} -m WHY`.",
    ]


def quote_id(contract: str) -> str:
    if contract.startswith("-"):
        return f"-- {quote_shell_word(contract)}"
    return quote_shell_word(contract)


def quote_allow_path(path: str) -> str:
    if "*" in path:  # `allow` would read it as a glob
        path = escape_glob(path)
    return _quote_path(path)


def _quote_path(path: str) -> str:
    if path.startswith("-"):
        return quote_shell_word("./" + path)
    return quote_shell_word(path)
