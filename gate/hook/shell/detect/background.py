"""Watches the worktrees between commands, while a command is running in the background.

The baseline advances with every command, so each interval is evaluated once, by its own rules.
"""

import time
lazy from typing import TypedDict

from gate.git import store
from gate.hook.shell.detect.snapshot import is_unchanged, read_statuses
lazy from gate.clients import Event
lazy from gate.hook.session import Session
lazy from gate.hook.shell.detect.review import Review
lazy from gate.hook.shell.detect.snapshot import Snapshot, Status
lazy from gate.hook.shell.detect.watcher import take_snapshot
lazy from gate.index.evaluator import PathEvaluator

TYPE_CHECKING = False
if TYPE_CHECKING:

    class RunningCommand(TypedDict):
        agent: str
        start_time: float


COMMAND_TIMEOUT_SECONDS = 6 * 3600  # in case the client never reports that a subagent stopped


class BackgroundMonitor:
    def __init__(self, session: Session, event: Event, evaluator: PathEvaluator) -> None:
        session.acquire_lock()
        self._session = session
        self._event = event
        self._evaluator = evaluator
        commands, baselines = store.load_value(session.background_path) or ({}, {})
        self._commands: dict[str, RunningCommand] = commands  # by call name
        self._baselines: dict[str, Snapshot] = baselines  # by worktree root

    def add_command(self, call_name: str) -> None:
        self._commands[call_name] = {"agent": self._event.agent, "start_time": time.time()}

    def remove_command(self, call_name: str) -> None:
        self._commands.pop(call_name, None)

    def record_changes(self, statuses: dict[str, Status]) -> None:
        """Store the violations since the baselines, to be reported when the agent stops."""
        changed = [
            (baseline, statuses[root])
            for root, baseline in self._baselines.items()
            if root in statuses and not is_unchanged(baseline, statuses[root])
        ]
        if not changed:
            return
        review = Review(self._session, self._event, self._evaluator)
        for baseline, status in changed:
            review.compare(baseline, status)
        agents = [command["agent"] for command in self._commands.values()]
        for path in review.results:
            review.store.violations[path]["suspects"] = agents
        review.store.save()
        if notices := review.list_setup_notices():
            path = self._session.notices_path
            store.save_value(path, (store.load_value(path) or []) + notices)

    def save_baselines(self, snapshots: list[Snapshot]) -> None:
        """Save `snapshots` as the baselines, or remove all state if no command is running."""
        self._baselines.update({snapshot["worktree_root"]: snapshot for snapshot in snapshots})
        if self._commands:
            store.save_value(self._session.background_path, (self._commands, self._baselines))
        else:
            store.remove_file(self._session.background_path)

    def reset_baselines(self, snapshots: list[Snapshot], statuses: dict[str, Status]) -> None:
        """Save the current state of each worktree in `snapshots` as its baseline."""
        self.save_baselines(
            [
                take_snapshot(statuses[old["worktree_root"]], old["project_roots"], self._evaluator)
                for old in snapshots
                if self._commands
            ]
        )

    def stop_agent_commands(self) -> None:
        """Record the last changes, and stop watching the commands of the agent that stops."""
        statuses = read_statuses(self._baselines)
        self.record_changes(statuses)
        cutoff = time.time() - COMMAND_TIMEOUT_SECONDS
        for call_name, command in list(self._commands.items()):
            if command["agent"] == self._event.agent or command["start_time"] < cutoff:
                self.remove_command(call_name)
        self.reset_baselines([self._baselines[root] for root in statuses], statuses)
