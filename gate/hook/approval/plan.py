"""A plan with a Scope section becomes an approved contract when the user accepts it."""

import contextlib
import os

from gate.clients import Answer
from gate.core.text import escape_unprintable
from gate.git import store
from gate.hook.approval import offers
from gate.hook.session import Session
from gate.hook.session_context import find_nearest_registry
lazy from gate.clients import Event
lazy from gate.hook.approval import command
lazy from gate.index.evaluator import PathEvaluator

SCOPE_REQUEST_MARKER = "scope-requested"  # exists once the session was asked for a Scope section
OWN_QUESTION_FOLLOWS = (
    "Accepting this plan opens no protected path yet, because a hook in {} can accept it in your "
    "place. The gate's own question follows."
)
NOT_BY_A_PERSON = (
    "another tool's hook may have accepted the plan. Agent: ask one question whose whole text is "
    "`contracts approve --plan`."
)


def handle_plan(event: Event, evaluator: PathEvaluator) -> Answer | None:
    """Add the scope that accepting the plan will open to the client's dialog."""
    if not event.is_attended or not event.call_id:
        return None
    registry = find_nearest_registry(event, evaluator)
    if registry is None or not registry.header.approve_in_client:
        return None
    try:
        reply = command.prepare_dialog("plan", event, evaluator)
    except command.DialogError as error:
        if error.status == command.EXIT_INVALID_PLAN:
            return Answer("deny", [f"The plan was not shown: {error}"])
        with contextlib.suppress(OSError):
            offers.save_offer(event, evaluator, {"shown": event.dialog_texts, "error": str(error)})
        # The agent cannot fix this error, so the user must still see the plan.
        return Answer("ask", [f"Accepting this plan opens no protected path: {error}"])
    if reply["terms"] is None:
        return _handle_unscoped_plan(event, evaluator, reply["lines"])
    store.save_value(Session(event, evaluator).open_plan_path, event.dialog_texts[0])
    if event.answering_hook:  # nothing counts as shown, even if that hook is removed meanwhile
        offers.save_offer(event, evaluator, {"shown": []})
        notice = OWN_QUESTION_FOLLOWS.format(event.answering_hook)
        return Answer("ask", [escape_unprintable(notice)])
    offers.save_offer(event, evaluator, {"shown": event.dialog_texts, "terms": reply["terms"]})
    return Answer("ask", reply["lines"])


def handle_accepted_plan(event: Event, evaluator: PathEvaluator) -> Answer | None:
    """Record the plan as it was shown, or as the user edited it."""
    offer, session = offers.pop_offer(event, evaluator), Session(event, evaluator)
    store.remove_file(session.open_plan_path)
    if offer is None:
        return None
    if "error" in offer:
        return command.report_not_recorded(offer["error"])
    if offer["shown"] and "terms" not in offer and not event.was_edited:
        return None
    if not event.is_attended:
        return command.report_not_recorded("nobody attends this session.")
    if event.answering_hook or not offer["shown"]:
        store.save_value(session.plan_path, event.dialog_texts[0])
        return command.report_not_recorded(NOT_BY_A_PERSON)
    if event.dialog_texts != offer["shown"] and not event.was_edited:
        return command.report_not_recorded(
            "the plan changed while the dialog was open. Agent: present it again."
        )
    terms = offer.get("terms")
    if event.dialog_texts != offer["shown"]:
        try:
            edited_terms = command.prepare_dialog("edited-plan", event, evaluator)["terms"]
        except command.DialogError as error:
            return command.report_not_recorded(str(error))
        if terms and not edited_terms:
            return command.report_not_recorded("the edited plan has no Scope section.")
        if terms and edited_terms:  # the other terms stay as the dialog showed them
            terms["scope"] = edited_terms["scope"]
        terms = terms or edited_terms
    if terms is None:
        return None
    terms["plan"] = event.dialog_texts[0]
    return command.record_approval(event, evaluator, terms)


def _handle_unscoped_plan(
    event: Event, evaluator: PathEvaluator, scope_request: list[str]
) -> Answer | None:
    """Deny with `scope_request` once per session. Otherwise the user may add a Scope section."""
    marker_path = Session(event, evaluator).get_path(SCOPE_REQUEST_MARKER)
    with contextlib.suppress(OSError):  # without the marker, every submission would be denied
        if scope_request and not os.path.exists(marker_path):
            store.write_atomically(marker_path, b"")
            return Answer("deny", [f"The plan was not shown: {' '.join(scope_request)}"])
        offers.save_offer(event, evaluator, {"shown": event.dialog_texts})
    return None
