"""The work tree's registry, cached in the git directory while its files are unchanged."""

import marshal
import os

from gate.core.models import MANIFEST_FILE, ContractEvaluation, Entry
from gate.git import store
from gate.git.files import StatSignature, WorkTree, get_stat_signature
from gate.git.repository import Repository
from gate.index.table import Table, save_table
from gate.rules.decision import Decision, Registry
lazy from gate import git
lazy from gate.core.file_tree import FileTree
lazy from gate.core.records import Record, get_directory
lazy from gate.git.signatures import verify_signature
lazy from gate.globs.matcher import Lookup
lazy from gate.index import rebuild
lazy from gate.index.compiler import Index
lazy from gate.index.loader import load_registry, merge_with_main_worktree
lazy from gate.index.rollback import Rollback
lazy from gate.index.task_history import TaskHistory
lazy from gate.rules.decision import FixEnd
lazy from gate.settings.project import list_entry_files

# Evaluations are sharded over files: few enough for `list` to read, small enough for the hook.
SMALL_SHARD_COUNT, LARGE_SHARD_COUNT, LARGE_REGISTRY_SIZE = 61, 1021, 2000
MAX_QUICK_ENTRY_FILE_COUNT = 50
MAX_QUICK_COVERING_COUNT = 4


class CachedRegistry(Registry):
    """With `is_quick` and many entry files, it validates only those that a decision used.

    Adding, removing or replacing an entry file, as git does, still changes their directory.
    """

    def __init__(self, project_root: str, repository: Repository, now: str, is_quick: bool) -> None:
        self.project_root = project_root
        self.now = now
        self._repository = repository
        self._work_trees = [repository.get_work_tree(project_root)]  # then the main worktree's
        self._copies = repository.get_withdrawals_tree(project_root)
        # For a project in a/b this ends in /in-a/in-b, which cannot collide with a state file.
        suffix = project_root[len(repository.worktree_root) :].replace("/", "/in-")
        self._directory = repository.state_directory + suffix
        self._shards: dict[int, dict[str, bytes]] = {}
        self._unsaved_shards: set[int] = set()
        self._conflicted_paths: set[str] | None = None
        self._has_unchecked_entries = False
        self._checked_files = {MANIFEST_FILE}
        self._has_checked_journal = False
        self._rollback: Rollback | None = None
        self._merged_tree: FileTree | None = None
        self._clone_evaluator: rebuild.CloneEvaluator | None = None
        self._task_history: TaskHistory | None = None
        self._head_signatures: list[StatSignature] = []
        # Its path, its key and its size on disk. Empty if it must not be saved.
        self._unusable_cache: tuple[str, object, int] | tuple[()] | None = None
        if main := find_main_tree(repository, project_root):
            self._work_trees.append(main)
        index = self._load_index(is_quick) or self._rebuild_index()
        own_tree = self._work_trees[0]
        if main and index.get("unusable") and own_tree.get_stat_signature(MANIFEST_FILE):
            self._work_trees.pop()  # the worktree's own manifest replaces an invalid one
            index = self._rebuild_index()
        super().__init__(index, own_tree, project_root, now, _verify_lazily)
        self.find_fix_end = lambda registry, entry: self._load_fix_end(entry)

    @property
    def tree(self) -> FileTree:
        own_tree, *main = self._work_trees
        if main and self._merged_tree is None:
            self._merged_tree = merge_with_main_worktree(self._repository, main[0], own_tree)
        return self._merged_tree if main and self._merged_tree else own_tree

    def is_current_for(self, path: str) -> bool:
        if not self._has_unchecked_entries:
            return True
        decision = super().decide_path(path)
        files = {file for _, file, _ in self._evaluations}
        if decision.verdict != "allow":
            newest_indexes = decision.entry_indexes[-MAX_QUICK_COVERING_COUNT:]
            files.update(self.get_entry(index).file for index in newest_indexes)
        files -= self._checked_files
        self._checked_files |= files
        return all(self._table.get("~" + file) == self._get_signatures([file]) for file in files)

    def decide_path(self, path: str) -> Decision:
        decision = super().decide_path(path)
        if decision.reason not in ("unapproved", "uncovered"):
            return decision
        normalize = self.matcher.normalize_path
        if self._conflicted_paths is None:
            self._conflicted_paths = set(map(normalize, self._repository.list_conflicted_paths()))
        prefix = self._work_trees[0].prefix
        if self._conflicted_paths and normalize(prefix + path) in self._conflicted_paths:
            return Decision(self, "conflicted", decision.rule, decision.entry_indexes)
        return decision

    def get_operation_in_progress(self) -> str:
        return self._repository.get_operation_in_progress()

    def _load_unusable_indexes(self) -> set[int]:
        """A quick load reuses the session's earlier results until git's index or HEAD changes."""
        if self._has_unchecked_entries and self._unusable_cache is None:
            repository = self._repository
            files = [repository.git_dir + "/index", repository.common_dir + "/index"]
            signatures = [*map(get_stat_signature, files), *self._get_head_signatures()]
            key = self._table.get("id"), self.session, signatures
            number = store.compute_checksum(ascii(self.session).encode()) % SMALL_SHARD_COUNT
            path = f"{self._directory}/states/unusable-{number}"
            cached_key, indexes = store.load_value(path) or (None, ())
            if cached_key == key:
                self._unusable_indexes.update(indexes)
            saved_count = len(indexes) if cached_key == key else 0
            is_stable = store.is_safe_to_cache(signatures)
            self._unusable_cache = (path, key, saved_count) if is_stable else ()
        return self._unusable_indexes

    def _get_head_signatures(self) -> list[StatSignature]:
        if not self._head_signatures:
            self._head_signatures = [*map(get_stat_signature, self._repository.list_head_files())]
        return self._head_signatures

    def save_cache(self) -> None:
        if self._unusable_cache:
            path, key, saved_count = self._unusable_cache
            if len(self._unusable_indexes) > saved_count:
                store.save_value(path, (key, self._unusable_indexes))
        while self._unsaved_shards:
            number = self._unsaved_shards.pop()
            store.save_value(f"{self._directory}/states/{number}", self._shards[number])

    def _get_signatures(self, paths: list[str]) -> list[StatSignature]:
        return [tree.get_stat_signature(path) for path in paths for tree in self._work_trees]

    def _load_index(self, is_quick: bool) -> Lookup | None:
        try:
            index = Table(self._directory + "/index", self._rebuild_index)
        except OSError:
            return None
        inputs = index.get("inputs")
        if not inputs or inputs[0] != __file__ or len(inputs) != 6:  # other code built it
            return None
        _, absolute_paths, project_paths, signatures, entry_file_count, since = inputs
        current = [*map(get_stat_signature, absolute_paths), *self._get_signatures(project_paths)]
        if signatures != current or self.now < since:
            return None
        if is_quick and entry_file_count > MAX_QUICK_ENTRY_FILE_COUNT:
            self._has_unchecked_entries = True
        elif entry_file_count:
            files, signatures = index.get("+entry signatures")
            if signatures != self._get_signatures(files):
                return None
        return index

    def _rebuild_index(self) -> Index:
        # The signatures are taken first, so that a concurrent write invalidates the index.
        code_files = rebuild.list_code_files()
        absolute_paths = code_files + rebuild.list_git_configs(self._repository)
        project_paths = rebuild.list_settings_files(self._work_trees[-1])
        signatures = [*map(get_stat_signature, absolute_paths)]
        signatures += self._get_signatures(project_paths)
        files = list({file for tree in self._work_trees for file in list_entry_files(tree)})
        by_file = {"~" + file: self._get_signatures([file]) for file in files}
        entry_signatures = [signature for group in by_file.values() for signature in group]
        is_stable = store.is_safe_to_cache(signatures + entry_signatures)
        index, is_cacheable = rebuild.build_index(self.tree, self.project_root, self.now)
        since = index.pop("since", "")
        index["inputs"] = __file__, absolute_paths, project_paths, signatures, len(files), since
        index["code"] = store.compute_checksum(repr(signatures[: len(code_files)]).encode())
        index["id"] = os.urandom(8)
        index["+entry signatures"] = files, entry_signatures
        index.update(by_file)
        if is_stable and is_cacheable:
            save_table(self._directory + "/index", index)
        else:  # a quick load would not notice that the old index is outdated
            store.remove_file(self._directory + "/index")
        return index

    def _compute_evaluation(self, entry: Entry) -> ContractEvaluation:
        evaluation = self._load_evaluation(entry)
        if evaluation.state != "approved":
            return evaluation
        if not self._has_checked_journal and self._repository.has_journal():
            self._rollback = Rollback(self._repository, self._work_trees, self.now)
        self._has_checked_journal = True
        if self._rollback:
            return self._rollback.limit_evaluation(entry, evaluation)
        return evaluation

    def _load_shard(self, entry: Entry) -> tuple[int, dict[str, bytes]]:
        is_large = self._entries_end > LARGE_REGISTRY_SIZE
        number = store.compute_checksum(entry.id.encode())
        number %= LARGE_SHARD_COUNT if is_large else SMALL_SHARD_COUNT
        if number not in self._shards:
            self._shards[number] = store.load_value(f"{self._directory}/states/{number}") or {}
        return number, self._shards[number]

    def _load_fix_end(self, entry: Entry) -> FixEnd | None:
        """The result depends on HEAD, except that a fix that was used and has expired stays so."""
        head_signatures = self._get_head_signatures()
        number, shard = self._load_shard(entry)
        evaluation, name = self.evaluate_records(entry), "\0" + entry.id
        key = entry.scope, evaluation.valid_interval, self._table.get("code")
        if name in shard:
            end: FixEnd | None
            cached_key, signatures, end = marshal.loads(shard[name])
            is_final = end and evaluation.state == "expired"
            if cached_key == key and (is_final or signatures == head_signatures):
                return (end[0], end[1]) if end else None
        is_stable = store.is_safe_to_cache(head_signatures)
        if self._task_history is None:
            prefixes = [self._work_trees[0].prefix]
            self._task_history = TaskHistory(self._repository.worktree_root, prefixes, ["HEAD"])
        try:
            end = self._task_history.find_entry_end(self, entry)
        except git.GitError:  # edits are decided without git too
            return None
        if is_stable:
            shard[name] = marshal.dumps((key, head_signatures, end), store.MARSHAL_VERSION)
            self._unsaved_shards.add(number)
        return end

    def _load_evaluation(self, entry: Entry) -> ContractEvaluation:
        """Evaluate the files on disk, whether or not they are committed."""
        number, shard = self._load_shard(entry)
        fields = entry.scope, entry.status, entry.path, str(entry.error), entry.task_ends
        key = fields, self.header.policy_hash, self._table.get("code")
        if entry.id in shard:
            cached_key, files, signatures, values = marshal.loads(shard[entry.id])
            evaluation = ContractEvaluation(*values)
            since, until = evaluation.valid_interval
            current = [self._copies.get_stat_signature(files[0]), *self._get_signatures(files)]
            if cached_key == key and signatures == current and since <= self.now < until:
                return evaluation
        # The directory's signatures precede its listing, so that no new record is missed.
        directory = get_directory(entry.id)
        signatures = [self._copies.get_stat_signature(directory)]
        signatures += self._get_signatures([directory])
        files = rebuild.list_evaluation_dependencies(self.tree, entry)
        signatures += self._get_signatures(files)
        is_stable = store.is_safe_to_cache(signatures)
        if self._clone_evaluator is None:
            self._clone_evaluator = rebuild.CloneEvaluator(self._repository, self.project_root)
        evaluation = self._clone_evaluator.evaluate_entry(self, entry)
        if is_stable:
            value = key, [directory, *files], signatures, tuple(vars(evaluation).values())
            shard[entry.id] = marshal.dumps(value, store.MARSHAL_VERSION)
            self._unsaved_shards.add(number)
        return evaluation


def find_main_tree(repository: Repository, project_root: str) -> WorkTree | None:
    """For a directory of a linked worktree, return the main worktree's, if that has a manifest."""
    main = repository.get_main_worktree()
    if main is None:
        return None
    main_root = repository.map_to_main_worktree(project_root)
    if not os.path.isfile(f"{main_root}/{MANIFEST_FILE}"):
        return None
    return main.get_work_tree(main_root)


def open_registry(project_root: str, now: str, is_quick: bool = False) -> Registry:
    if repository := Repository.discover(project_root):
        return CachedRegistry(project_root, repository, now, is_quick)
    return load_registry(WorkTree(project_root), project_root, now, ignore_case=False)


def _verify_lazily(approval: Record, keys: list[str]) -> bool:
    """Passing `verify_signature` itself would import its module on every edit."""
    return verify_signature(approval, keys)
