"""Checks the calls that ended with no event: interrupted commands, and a skill's inline ones."""

import os

from gate.git import store
from gate.hook.session import Session
from gate.hook.shell.call import CALL_PREFIX, get_call_prefix
lazy from gate.clients import Answer, Event
lazy from gate.clients.claude_transcript import find_interrupt_time_ns
lazy from gate.hook.shell.call import CallState
lazy from gate.hook.shell.detect.review import Review
lazy from gate.hook.shell.detect.snapshot import is_unchanged, read_statuses
lazy from gate.index.evaluator import PathEvaluator

TERMINATION_TIMEOUT_NS = 10**9  # a command may still write while it handles the signal


def check_pending_calls(event: Event, evaluator: PathEvaluator) -> Answer | None:
    """Check each call that has ended. One that is running or was declined keeps its state."""
    if event.is_inline:  # the commands of one skill run concurrently
        return None
    session = Session(event, evaluator)
    ended: list[tuple[CallState, int | None]] = []
    for path in session.list_files(CALL_PREFIX):
        state: CallState | None = store.load_value(path)
        if not state or not state["snapshots"]:
            continue
        end_ns = None
        if state.get("is_inline"):
            # The user can submit a prompt while it runs, but its agent waits for it.
            is_own = os.path.basename(path).startswith(get_call_prefix(event))
            has_ended = is_own and event.kind != "prompt"
        else:
            if state.get("transcript_path") and event.kind in ("prompt", "stop"):
                end_ns = find_interrupt_time_ns(state["transcript_path"], state["call_id"])
            has_ended = end_ns is not None and not event.agent
        if has_ended:
            store.remove_file(path)
            ended.append((state, end_ns and end_ns + TERMINATION_TIMEOUT_NS))
    if not ended:
        return None
    try:
        review = Review(session, event, evaluator)
        statuses = read_statuses({s["worktree_root"] for c, _ in ended for s in c["snapshots"]})
        for state, end_ns in ended:
            for snapshot in state["snapshots"]:
                status = statuses.get(snapshot["worktree_root"])
                if status and not is_unchanged(snapshot, status):
                    review.compare(snapshot, status, state["warned_paths"], end_ns)
        return review.report("An interrupted command" if end_ns else "A skill's inline command")
    finally:
        session.release_lock()  # the event's own handler acquires it again
