"""Formats verdicts for `which`, `map` and `check`."""

import sys
from collections.abc import Callable, Iterable, Mapping
lazy import json

from gate.core.models import FINISHED_STATES, Verdict
from gate.rules.decision import Decision
from registry.cli.output import STYLES, OutputBuffer, to_json

CHUNK_ROW_COUNT = 500


def add_explanation(output: OutputBuffer, verdict: Verdict, lines: list[str]) -> None:
    first, *rest = lines
    label, colon, text = first.partition(":")
    output.add_lines([[(label + colon, f"bold {STYLES[verdict]}"), text], *rest])


def get_verdict_fields(
    decision: Decision | None, upstream_notes: dict[str, str]
) -> dict[str, object]:
    """Return the JSON fields of `decision`, which is None for a path under no manifest."""
    if decision is None:
        return {"verdict": "allow", "reason": "unprotected", "rule": None, "contracts": []}
    contracts = []
    owner_rule = decision.owner_rule
    for entry in decision.list_contracts():
        evaluation = decision.registry.evaluate_entry(entry)
        fields: dict[str, object] = {"id": entry.id, "state": evaluation.state}
        if (
            owner_rule
            and evaluation.state not in FINISHED_STATES
            and not owner_rule.is_satisfied_by(evaluation.approvers)
        ):
            fields["missing_owners"] = owner_rule.owners
        if entry.id in upstream_notes:
            fields["upstream"] = upstream_notes[entry.id]
        contracts.append(fields)
    return {
        "verdict": decision.verdict,
        "reason": decision.reason,
        "rule": decision.rule,
        "contracts": contracts,
    }


def emit_verdicts(
    rows: Iterable[tuple[Decision | None, str]],
    upstream_notes: dict[str, str],
    others: Iterable[Mapping[str, object]] = (),
    get_extra_fields: Callable[[Decision | None], dict[str, object]] = lambda decision: {},
) -> None:
    """Stream a JSON list of `rows`, encoding each shared decision once."""
    encode = json.JSONEncoder().encode
    tails: dict[Decision | None, str] = {}  # all of an object but its opening brace
    chunk = list(map(to_json, others))
    opening = "["
    for decision, path in rows:
        if len(chunk) >= CHUNK_ROW_COUNT:
            sys.stdout.write(opening + ",\n".join(chunk))
            chunk, opening = [], ",\n"
        if decision not in tails:
            fields = get_verdict_fields(decision, upstream_notes) | get_extra_fields(decision)
            tails[decision] = to_json(fields).removeprefix("{")
        chunk.append(f'{{"path":{encode(path)},{tails[decision]}')
    sys.stdout.write(opening + ",\n".join(chunk) + "]\n")
