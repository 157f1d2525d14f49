"""Gives an agent the approved design that it works under, and the earlier ones of that path."""

from gate.core.documents import read_document
from gate.core.markdown import extract_title
from gate.core.outline import extract_open_tasks, extract_section
from gate.core.text import escape_unprintable
from gate.git import store
from gate.hook import session_tasks
from gate.rules.messages import quote_id
lazy from gate.core.models import Entry
lazy from gate.hook.session import Session
lazy from gate.rules.decision import Decision, Registry
lazy from gate.rules.designs import iter_effective_designs

MAX_MESSAGE_LENGTH = 1500
MAX_EARLIER_COUNT = 3
MAX_SEARCHED_COUNT = 100  # closed designs of one path
MAX_NAME_LENGTH = 100
INVARIANTS = "invariants"
QUOTING = "Lines that start with > are from an approved document."

type Part = tuple[str, list[str], str]  # a heading, the document's lines, and the contract's id


def format_designs(decision: Decision, session: Session, delivered_path: str) -> str:
    """Return the designs that the agent has not got yet. `delivered_path` lists those it has."""
    registry = decision.registry
    delivered: list[tuple[str, str]] = store.load_value(delivered_path) or []
    parts: list[Part] = []
    entry = next(decision.iter_approved_contracts(), None)
    if entry and entry.path:
        session_tasks.add_changed_contract(session, registry.project_root, entry.id)
        if (registry.project_root, entry.id) not in delivered:
            parts += _build_current_part(registry, entry)
    for entry, section in _list_earlier_designs(decision):
        if (registry.project_root, entry.id) not in delivered:
            heading = f"The earlier design {entry.id} covers this path. Keep its invariants:"
            parts.append((heading, section.split("\n"), entry.id))
    if not parts:
        return ""
    store.save_value(delivered_path, delivered + [(registry.project_root, p[2]) for p in parts])
    return _format_parts(parts)


def _build_current_part(registry: Registry, entry: Entry) -> list[Part]:
    if not registry.evaluate_records(entry).has_records:  # nobody is known to have read its text
        return []
    text = read_document(registry.tree, entry)  # it has the approved digest, and today's ticks
    lines = [f"# {extract_title(text)}"[:MAX_NAME_LENGTH]]
    if section := extract_section(text, INVARIANTS):
        lines += ["Invariants:", *section.split("\n")]
    if tasks := list(filter(None, extract_open_tasks(text))):
        lines += ["Open tasks:", *(f"- [ ] {task}" for task in tasks)]
    heading = (
        f"This edit is under {entry.id}. Follow its design, {entry.path:.{MAX_NAME_LENGTH}}. When "
        f"the work is done and committed, run `contracts close {quote_id(entry.id)}`."
    )
    return [(heading, lines, entry.id)]


def _list_earlier_designs(decision: Decision) -> list[tuple[Entry, str]]:
    designs = []
    for entry, approval in iter_effective_designs(
        decision.registry, decision.entry_indexes, INVARIANTS, MAX_SEARCHED_COUNT
    ):
        if section := extract_section(approval.text, INVARIANTS):
            designs.append((entry, section))
            if len(designs) == MAX_EARLIER_COUNT:
                break
    return designs


def _format_parts(parts: list[Part]) -> str:
    """Share the space among `parts`. A short part leaves the rest of its share to the others."""
    texts, capacity = {}, MAX_MESSAGE_LENGTH - len(QUOTING)
    by_length = sorted(parts, key=lambda part: len(part[0]) + sum(map(len, part[1])))
    for index, (heading, lines, contract_id) in enumerate(by_length):
        share = capacity // (len(parts) - index) - 1
        quoted = (f"> {escape_unprintable(line[:share].expandtabs(4))}" for line in lines[:share])
        text = "\n".join([escape_unprintable(heading), *quoted])
        if len(text) > share:
            pointer = f"...\nThe rest: `contracts show {escape_unprintable(quote_id(contract_id))}`"
            text = text[: share - len(pointer)].rstrip("\n> ") + pointer
        texts[contract_id] = text
        capacity -= len(text) + 1
    return "\n".join([QUOTING, *(texts[contract_id] for _, _, contract_id in parts)])
