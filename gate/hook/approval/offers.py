"""Stores the terms of each open dialog until the user answers."""

import os
lazy from typing import Any, Literal, NotRequired, TypedDict

from gate.core.fast_imports import compute_sha256
from gate.git import store
from gate.hook.session import OFFER_PREFIX, Session
lazy from gate.clients import Event
lazy from gate.core.models import Task
lazy from gate.index.evaluator import PathEvaluator

ANSWERED = ".answered"

TYPE_CHECKING = False
if TYPE_CHECKING:

    class Terms(TypedDict):
        """What an approval would record. `contracts dialog` writes and reads these."""

        action: Literal["approve", "allow", "amend", "plan"]
        root: str  # the project
        by: str
        note: str
        expires: str | None
        task: Task | None
        session: str  # as a record holds it
        scope: list[str]
        # Of a contract that exists: its id, its digest and the hashes of its records.
        contract: str
        digest: str
        records: list[str]
        plan: str  # for a plan, `contract` and the two above are of the one that it replaces
        ratifies: list[dict[str, str]]  # the record field of each commit that the dialog shows

    class Offer(TypedDict):
        shown: list[str]
        terms: NotRequired[Terms]  # absent for a plan with no Scope section
        error: NotRequired[str]  # why accepting the plan approves nothing


def save_offer(event: Event, evaluator: PathEvaluator, offer: Offer) -> None:
    store.write_atomically(_get_offer_path(event, evaluator), store.pack_value(offer))


def pop_offer(event: Event, evaluator: PathEvaluator) -> Offer | None:
    """Remove and return the offer of `event.call_id`, so that no answer counts twice."""
    offer: Offer | None = pop_value(path := _get_offer_path(event, evaluator), path + ANSWERED)
    return offer


def was_answered(event: Event, evaluator: PathEvaluator) -> bool:
    """A second registration of the hook gets the same answer."""
    return os.path.exists(_get_offer_path(event, evaluator) + ANSWERED)


def pop_value(path: str, new_path: str = "") -> Any:
    """Remove the file at `path` and return its value. It leaves an empty one at any `new_path`.

    Only one concurrent caller gets the value.
    """
    value = store.load_value(path)
    try:
        if new_path:
            os.rename(path, new_path)
            os.truncate(new_path, 0)
        else:
            os.unlink(path)
    except OSError:
        return None
    return value


def _get_offer_path(event: Event, evaluator: PathEvaluator) -> str:
    return Session(event, evaluator).get_path(
        OFFER_PREFIX + compute_sha256(ascii(event.call_id).encode())[:16]
    )
