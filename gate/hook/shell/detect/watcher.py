"""Takes a snapshot of each gated worktree that a command is likely to change."""

lazy from collections.abc import Sequence

from gate.git.repository import Repository
from gate.hook.shell.detect import hook_config, refs
from gate.hook.shell.detect.snapshot import Status, get_signatures
lazy from gate.hook.shell.detect.dirty import add_dirty_files
lazy from gate.hook.shell.detect.snapshot import Snapshot
lazy from gate.index.evaluator import PathEvaluator
lazy from gate.rules.decision import Registry

MAX_WORKTREE_COUNT = 4
# A command that contains one of these may merge into dirty files, so their content is saved.
MERGING_WORDS = ("git ", "jj ", "pull", "merge", "rebase", "stash", "checkout", "switch")


class Watcher:
    def __init__(self, evaluator: PathEvaluator, directories: list[str]) -> None:
        self._evaluator = evaluator
        self._statuses: dict[str, Status] = {}
        self.registries: list[Registry] = []
        for directory in directories:
            self.add_directory(directory)

    def add_directory(self, directory: str) -> None:
        """Start `git status` in the worktrees around `directory`, if a gate is enabled there."""
        directory = self._evaluator.resolve_directory(directory.rstrip("/"))
        for project_root in self._evaluator.find_project_roots(directory):
            registry = self._evaluator.get_registry(project_root)
            if registry and registry.mode != "off":
                if registry not in self.registries:
                    self.registries.append(registry)
                self._start_status(registry.project_root)
                self._start_status(directory)  # a submodule has its own HEAD

    def wait_for_statuses(self) -> dict[str, Status]:
        return {root: status.wait() for root, status in self._statuses.items()}

    def take_snapshots(self, command: str = "", squashed: Sequence[str] = ()) -> list[Snapshot]:
        """An empty `command` stands for any command."""
        may_merge = not command or any(word in command for word in MERGING_WORDS)
        all_roots = [registry.project_root for registry in self.registries]
        snapshots = []
        for worktree_root, status in self._statuses.items():
            roots = [root for root in all_roots if f"{root}/".startswith(worktree_root + "/")]
            snapshot = take_snapshot(status, roots, self._evaluator, may_merge)
            snapshot["squashed"] = list(squashed)
            snapshots.append(snapshot)
        return snapshots

    def _start_status(self, directory: str) -> None:
        repository = Repository.discover(directory)
        if not repository or len(self._statuses) >= MAX_WORKTREE_COUNT:
            return
        if repository.worktree_root not in self._statuses:
            self._statuses[repository.worktree_root] = Status(repository.worktree_root)


def take_snapshot(
    status: Status, project_roots: list[str], evaluator: PathEvaluator, may_merge: bool = True
) -> Snapshot:
    repository = Repository(status.worktree_root)
    config_paths = hook_config.list_hook_configs(repository, project_roots)
    git_hook_paths = [f"{repository.common_dir}/{name}" for name in hook_config.GIT_HOOK_FILES]
    snapshot: Snapshot = {
        "worktree_root": status.worktree_root,
        "project_roots": project_roots,
        "timestamp_ns": status.timestamp_ns,
        "refs": refs.read_refs(repository),
        "gate_files": get_signatures(hook_config.list_gate_files(project_roots)),
        "hook_configs": {path: hook_config.read_hook_config(path) for path in config_paths},
        "git_hooks": get_signatures(git_hook_paths),
        "conflicted": list(repository.list_conflicted_paths()),
        "merge_heads": refs.list_merge_heads(repository),
        "rebase_origin": refs.get_rebase_origin(repository),
        "head": status.wait().head,  # last, so that the above overlaps with `git status`
        "branch": status.branch,
        "dirty": {},
        "contents": {},
        "squashed": [],
    }
    if status.dirty:
        add_dirty_files(snapshot, status, evaluator, may_merge or bool(snapshot["merge_heads"]))
    return snapshot
