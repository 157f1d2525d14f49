"""Before a command: denies its predicted changes to blocked paths, and takes a snapshot."""

import os

from gate.clients import Answer
from gate.hook.session import Session
from gate.hook.shell.call import READ_ONLY_STATE, Call
from gate.hook.shell.predict.read_only import is_read_only
lazy from gate.clients import Event
lazy from gate.hook.edit import build_refusal
lazy from gate.hook.shell import staging
lazy from gate.hook.shell.call import CallState
lazy from gate.hook.shell.detect.background import BackgroundMonitor
lazy from gate.hook.shell.detect.violations import ViolationStore
lazy from gate.hook.shell.detect.watcher import Watcher
lazy from gate.hook.shell.predict import refusals
lazy from gate.hook.shell.predict.programs import Prediction
lazy from gate.hook.shell.predict.reader import predict_effects
lazy from gate.index.evaluator import PathEvaluator

UNWATCHED = (
    "contracts: the git directory cannot be written, so what this command changes is NOT "
    "checked. Run `contracts doctor`."
)


def handle_command(event: Event, evaluator: PathEvaluator) -> Answer | None:
    """`event.command` is empty for a tool whose effects cannot be predicted."""
    session = Session(event, evaluator)
    call = Call(event, session)
    if is_read_only(event.command):
        call.save_state(READ_ONLY_STATE)
        return None
    call.mark_started()
    if os.path.exists(session.background_path):
        session.acquire_lock()  # before `git status`, so that no baseline is newer than its result
    evaluator.is_quick = True
    watcher = Watcher(evaluator, [event.cwd, evaluator.session_project_root])
    prediction = predict_effects(event.command, event.cwd) if event.command else Prediction()
    if watcher.registries and (prediction.human_only_commands or prediction.runs_hook):
        call.remove_state()
        return refusals.refuse_program(prediction, event, watcher.registries[0])
    for directory in prediction.directories:
        watcher.add_directory(directory)
    reported_paths, notices = _update_violations(session, evaluator)
    refused = refusals.find_refused_paths(prediction, evaluator, reported_paths)
    answer = build_refusal(list(refused.values()), event, evaluator) if refused else None
    if answer and answer.kind == "deny":
        call.remove_state()
        return answer
    snapshots = watcher.take_snapshots(event.command, prediction.squashed)
    if os.path.exists(session.tasks_path):
        is_merging = staging.may_need_empty_index(event.command)
        notices += staging.update_staging(
            session, evaluator, watcher.wait_for_statuses(), "merge" if is_merging else "command"
        )
    if snapshots and (event.may_lack_after_event or os.path.exists(session.background_path)):
        monitor = BackgroundMonitor(session, event, evaluator)
        monitor.record_changes(watcher.wait_for_statuses())
        if event.may_lack_after_event:
            monitor.add_command(call.name)
        monitor.save_baselines(snapshots)
    state: CallState = {
        "snapshots": snapshots,
        "warned_paths": list(refused),
        "runs_in_background": prediction.runs_in_background,
        "is_inline": event.is_inline,
        "transcript_path": event.transcript_path,
        "call_id": event.call_id,
    }
    if not call.save_state(state) and snapshots:
        notices.append(UNWATCHED)
    if answer:
        return Answer(answer.kind, [answer.text, *notices])
    return Answer("notice", notices) if notices else None


def _update_violations(session: Session, evaluator: PathEvaluator) -> tuple[set[str], list[str]]:
    """Return the paths that were reported, and the notices of any new backups of them."""
    if not os.path.exists(session.violations_path):
        return set(), []
    store = ViolationStore(session)
    store.resolve_approved(evaluator)  # this command may close the contract again
    notices = store.back_up_modified_files()  # this command may undo the change
    store.save()
    return set(store.violations), notices
