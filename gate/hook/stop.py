"""Blocks a stop, once, if blocked paths are still changed or the work is not tested."""

import os

from gate.clients import Answer
from gate.git import store
from gate.hook.session import OFFER_PREFIX, Session
from gate.hook.shell.call import get_call_prefix
lazy from gate.clients import Event
lazy from gate.hook.completion import review_contracts
lazy from gate.hook.shell import messages
lazy from gate.hook.shell.detect.background import BackgroundMonitor
lazy from gate.hook.shell.detect.violations import ViolationStore
lazy from gate.hook.shell.staging import update_staging
lazy from gate.index.evaluator import PathEvaluator


def handle_stop(event: Event, evaluator: PathEvaluator) -> Answer | None:
    session = Session(event, evaluator)
    session.prune_expired()
    session.remove_files(get_call_prefix(event))  # of calls that were declined
    if not event.agent:  # a dismissed dialog sends no event, and one may stay open over a prompt
        session.remove_files(OFFER_PREFIX)
        store.remove_file(session.open_plan_path)
    if os.path.exists(session.background_path):
        BackgroundMonitor(session, event, evaluator).stop_agent_commands()
    answer = None
    if os.path.exists(session.violations_path):
        answer = _report_violations(ViolationStore(session), event, evaluator)
    notices: list[str] = store.load_value(session.notices_path) or []
    if not event.agent and os.path.exists(session.tasks_path):
        evaluator.is_quick = True
        notices += update_staging(session, evaluator, {}, "stop")
    if not event.agent and os.path.exists(session.changed_contracts_path):
        requests, untested = review_contracts(session, evaluator, event.cwd, event.is_repeat)
        notices += untested
        if requests:
            answer = Answer("deny", [*(answer.lines if answer else []), *requests])
    if not notices:
        return answer
    store.remove_file(session.notices_path)
    if answer:
        return Answer(answer.kind, [answer.text, *notices])
    return Answer("notice", notices)


def _report_violations(
    violations: ViolationStore, event: Event, evaluator: PathEvaluator
) -> Answer | None:
    if not event.agent:
        violations.resolve_blocked_stops()
    if event.is_repeat:
        violations.save()
        return None
    violations.resolve_approved(evaluator)
    blocked = violations.block_stop(event.agent)
    warned = violations.pop_new_warnings()
    backup_lines = violations.back_up_files(blocked)
    if not violations.save():  # otherwise every later stop would be blocked too
        return None
    project_root = evaluator.session_project_root
    if blocked:
        return Answer("deny", messages.format_remaining_paths(blocked, project_root) + backup_lines)
    if warned:
        return Answer("notice", [messages.format_background_paths(warned, project_root)])
    return None
