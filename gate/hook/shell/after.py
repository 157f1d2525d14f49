"""After a command: reports the blocked paths that changed while it ran."""

import os

from gate.clients import LAUNCHER
from gate.hook.session import Session
from gate.hook.shell.call import READ_ONLY_STATE, Call
lazy from gate.clients import Answer, Event
lazy from gate.hook.shell.call import CallState
lazy from gate.hook.shell.detect.background import BackgroundMonitor
lazy from gate.hook.shell.detect.history import rewind_snapshot
lazy from gate.hook.shell.detect.review import Review
lazy from gate.hook.shell.detect.snapshot import get_change_time_ns, is_unchanged, read_statuses
lazy from gate.hook.shell.detect.watcher import Watcher
lazy from gate.hook.shell.predict.read_only import is_read_only
lazy from gate.hook.shell.predict.reader import predict_effects
lazy from gate.hook.shell.staging import copy_to_worktree
lazy from gate.index.evaluator import PathEvaluator


def handle_completion(event: Event, evaluator: PathEvaluator) -> Answer | None:
    session = Session(event, evaluator)
    call = Call(event, session)
    state = call.load_state() or _estimate_state(call, session, event, evaluator)
    call.remove_state()
    if not state["snapshots"]:
        return None
    if os.path.exists(session.background_path):
        session.acquire_lock()  # before `git status`, so that no baseline is newer than its result
    statuses = read_statuses(snapshot["worktree_root"] for snapshot in state["snapshots"])
    snapshots = [s for s in state["snapshots"] if s["worktree_root"] in statuses]
    answer = None
    if changed := [s for s in snapshots if not is_unchanged(s, statuses[s["worktree_root"]])]:
        review = Review(session, event, evaluator, lambda *args: copy_to_worktree(session, *args))
        for snapshot in changed:
            review.compare(snapshot, statuses[snapshot["worktree_root"]], state["warned_paths"])
        answer = review.report()
    is_running = event.runs_in_background or state["runs_in_background"]
    if is_running or os.path.exists(session.background_path):
        monitor = BackgroundMonitor(session, event, evaluator)
        if is_running:
            monitor.add_command(call.name)
        else:
            monitor.remove_command(call.name)
        monitor.reset_baselines(snapshots, statuses)
    return answer


def _estimate_state(
    call: Call, session: Session, event: Event, evaluator: PathEvaluator
) -> CallState:
    """Replace the state of a first hook that was killed, failed, or never ran."""
    start_ns = call.estimate_start_ns()
    # Without a writable session directory, the same report would follow every command.
    if is_read_only(event.command) or not call.mark_started():
        return READ_ONLY_STATE
    project_root = evaluator.session_project_root
    prediction = predict_effects(event.command, event.cwd)
    watcher = Watcher(evaluator, [event.cwd, project_root, *prediction.directories])
    BackgroundMonitor(session, event, evaluator).record_changes(watcher.wait_for_statuses())
    snapshots = watcher.take_snapshots(event.command, prediction.squashed)
    installed_ns = get_change_time_ns(f"{project_root}/{LAUNCHER}")  # no hook ran before that
    for snapshot in snapshots:
        rewind_snapshot(snapshot, start_ns or installed_ns, rewinds_refs=start_ns is not None)
    is_running = prediction.runs_in_background
    return {"snapshots": snapshots, "warned_paths": [], "runs_in_background": is_running}
