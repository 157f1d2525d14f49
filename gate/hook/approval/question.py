"""Handles a question whose text is a `contracts approve`, `allow` or `amend` command."""

lazy import re

from gate.clients import APPROVE, NEXT_PART, NOT_NOW, Answer
lazy from gate.clients import Event
lazy from gate.hook.approval import command, offers
lazy from gate.index.evaluator import PathEvaluator

COMMANDS = ("approve", "allow", "amend")
# A command among other words, or the last line of the gate's own question.
MENTION_PATTERN = (
    rf"(?m)\bcontracts (-C .* )?({'|'.join(COMMANDS)})\b"
    r"|^(Allow|Approve|Widen|Continue) .*, as \S+@"
)
ALONE = "Ask for an approval in a call of its own, with that one question."
UNATTENDED = (
    "Only a person approves, and none can be asked from here. Say which command you need; "
    "they run it in a terminal of their own."
)
DECLINED = (
    f'the answer was "{NOT_NOW}". Agent: leave those paths alone, and do not ask again unprompted.'
)
NOT_OURS = (
    "That answer records no approval: the question was the agent's own, not the gate's. Agent: to "
    "get one, ask a question whose whole text is the `contracts` command, with no other words."
)


def handle_question(event: Event, evaluator: PathEvaluator) -> Answer | None:
    """Replace the agent's question with the gate's."""
    if not any(map(_is_approval_command, event.dialog_texts)):
        return None
    if len(event.dialog_texts) > 1:
        return Answer("deny", [ALONE])
    if not event.is_attended or not event.call_id:
        return Answer("deny", [UNATTENDED])
    try:
        reply = command.prepare_dialog("question", event, evaluator)
    except command.DialogError as error:
        return Answer("deny", [f"The user was not asked: {error}"])
    assert reply["terms"] is not None
    offers.save_offer(event, evaluator, {"shown": reply["lines"], "terms": reply["terms"]})
    return Answer("question", reply["lines"])


def handle_answer(event: Event, evaluator: PathEvaluator) -> Answer | None:
    """Record the approval if the user read each part of the gate's question, and approved."""
    offer = offers.pop_offer(event, evaluator)
    if offer is None or "terms" not in offer:
        texts = "\n".join([*event.dialog_texts, *event.choices, *event.option_texts])
        may_match = "contracts " in texts or ", as " in texts  # importing `re` is slow
        is_about_approval = any(event.choices) and may_match and re.search(MENTION_PATTERN, texts)
        if is_about_approval and not offers.was_answered(event, evaluator):
            return Answer("report", [NOT_OURS])
        return None
    if not event.is_attended:
        return command.report_not_recorded("nobody attends this session.")
    if event.dialog_texts != offer["shown"]:
        return command.report_not_recorded("the question that was shown is not the gate's.")
    if NOT_NOW in event.choices:
        return command.report_not_recorded(DECLINED)
    if event.choices[-1] != APPROVE:
        return command.report_not_recorded(f'"{APPROVE}" was not chosen.')
    if any(choice != NEXT_PART for choice in event.choices[:-1]):
        return command.report_not_recorded(f'"{NEXT_PART}" was not chosen for each part.')
    return command.record_approval(event, evaluator, offer["terms"])


def _is_approval_command(question: str) -> bool:
    words = question.strip().lstrip("`").split()
    if len(words) < 2 or words[0] != "contracts":
        return False
    if words[1] == "-C":
        return any(word in COMMANDS for word in words)
    return words[1] in COMMANDS
