"""One command's change to the registry: records, entries and documents, in one commit."""

import contextlib
import os
import sys
from collections.abc import Callable, Collection, Iterator
from functools import cached_property
from typing import NamedTuple

from gate import git
from gate.core import records
from gate.core.documents import list_document_files
from gate.core.errors import GateError
from gate.core.file_tree import FileTree
from gate.core.models import (
    CONFIG_FILE,
    ENTRIES_DIRECTORY,
    MANIFEST_FILE,
    RECORDS_DIRECTORY,
    ContractEvaluation,
    Entry,
)
from gate.core.policy import Policy
from gate.core.record_graph import RecordGraph
from gate.core.records import Record
from gate.core.text import escape_unprintable, format_timestamp
from gate.git import withdrawals
from gate.index.cache import open_registry
from registry.queries.branches import DEFAULT_BRANCHES, get_name_on_remote
from registry.workspace.contract import Contract, get_effective_tree
from registry.workspace.credentials import find_credential, require_no_credential
from registry.workspace.errors import CommandError, DeniedError
from registry.workspace.git_reader import get_author_email, get_branch, get_status
from registry.workspace.git_writer import GitWriter
from registry.workspace.ids import generate_id, resolve_id
from registry.workspace.preconditions import find_main_worktree_project
from registry.workspace.project import Project
lazy from gate.git.trees import GitTree
lazy from gate.settings.config import Config
lazy from gate.settings.entries import ENTRY_FILE_SUFFIXES, get_entry_file_path
lazy from gate.settings.manifest import Manifest
lazy from gate.settings.project import read_config, read_manifest
lazy from registry.storage import entries, transaction
lazy from registry.storage.files import Files, write_file
lazy from registry.storage.record_file import serialize_record
lazy from registry.workflow.message import format_commit_message
lazy from registry.workspace.staged import read_uncommitted_records
lazy from registry.workspace.statuses import derive_status, derive_task_end

ID_SUFFIX_BYTES = 3
MAX_COPIED_BYTES = 1 << 30


class View(NamedTuple):
    """The registry that a command reads. In a linked worktree it includes the main one's."""

    project: Project
    tree: FileTree
    ids: Collection[str]
    get_entry: Callable[[str], Entry]

    @classmethod
    def from_entries(cls, project: Project, tree: FileTree, entries: list[Entry]) -> View:
        by_id = {entry.id: entry for entry in entries}
        return cls(project, tree, by_id, by_id.__getitem__)


class Change:
    def __init__(self, project: Project, writer: GitWriter, policy: Policy, view: View) -> None:
        self.project = project
        self.tree: FileTree = project.tree  # the files that this change rewrites
        self.writer = writer
        self.policy = policy
        self.author_email = get_author_email(writer.user_repository)
        self.files: Files = {}
        self.records: list[Record] = []
        self.view = view
        self._changed: dict[str, Contract] = {}  # by id, as this change leaves them
        self._staged_ids: set[str] = set()
        self.staged_paths: list[str] = []  # after `commit`, from the project root

    @cached_property
    def manifest(self) -> Manifest:
        return read_manifest(self.tree)

    @property
    def entries(self) -> list[Entry]:
        return [contract.entry for contract in self._changed.values()]

    def find_contract(self, name: str, needs_text: bool = True) -> Contract:
        entry = self.view.get_entry(resolve_id(name, list(self.view.ids)))
        contract = Contract.read_from_tree(self.view.tree, entry, needs_text)
        contract.add_clone_records(self.project)
        if self.view.project.root != self.project.root:
            contract.add_clone_records(self.view.project)
        return contract

    def reload_contract(self, shown: Contract, is_new: bool) -> Contract:
        """Return the current version of `shown`, including this change's edits."""
        if shown.entry.id in self._changed:
            return self._changed[shown.entry.id]
        if is_new:
            return shown
        return self.find_contract(shown.entry.id)

    def generate_id(self, title: str, is_staged: bool = False) -> str:
        require_no_credential(title, "the title or reason")
        # The records remember ids that the registry has lost.
        used_ids = set(self.view.ids)
        used_ids.update(self.view.tree.list_directory(RECORDS_DIRECTORY))
        copies = self.project.repository.get_withdrawals_tree(self.project.root)
        used_ids.update(copies.list_directory(RECORDS_DIRECTORY))
        name = generate_id(title, used_ids, self.manifest.is_kit)
        has_entry_file = is_staged or self._read_config().entries == "files"
        is_shared = is_staged and bool(git.read_output(self.project.root, "remote"))
        if is_shared or (has_entry_file and self._get_branch() not in DEFAULT_BRANCHES):
            # A clone that we cannot see may be drafting under the same title.
            return f"{name}-{os.urandom(ID_SUFFIX_BYTES).hex()}"
        return name

    def stage_contract(self, contract: Contract) -> None:
        """Leave the steps on `contract` for the user's next commit. Never the manifest."""
        if not contract.entry.line:
            contract.entry = contract.entry.replace(file=get_entry_file_path(contract.entry.id))
        if contract.entry.file != MANIFEST_FILE:
            self._staged_ids.add(contract.entry.id)

    def is_staged(self, contract: Contract) -> bool:
        """A step on a contract whose task approval is not committed yet is staged too."""
        approvals = [record.file for record in contract.graph.records if record.task]
        if approvals and contract.entry.id not in self._staged_ids:
            head = self._get_head_tree()
            present = [file for file in approvals if self.tree.read_file(file, 0) is not None]
            if not all(map(head.get_mode, present)):
                self.stage_contract(contract)
        return contract.entry.id in self._staged_ids

    def write_file(self, path: str, data: bytes | None) -> None:
        self.files[f"{self.project.root}/{path}"] = data

    def add_record(self, contract: Contract, record: Record) -> None:
        """Add `record`, and set the entry's status from it."""
        self.is_staged(contract)
        graph = RecordGraph([*contract.graph.records, record])
        after = Contract(contract.entry.replace(task_ends=None), contract.text, graph)
        evaluation = after.evaluate_state(self.policy)
        if record.action in records.TERMINAL_ACTIONS or record.action == "propose":
            # These actions determine the status even if the config is invalid.
            state = records.TERMINAL_ACTIONS.get(record.action, "proposed")
            evaluation = ContractEvaluation(state, has_records=True)
        status = derive_status(self.manifest, after.entry, evaluation)
        # Only an approval sets the status `approved`.
        if status != "approved" or record.action in records.APPROVAL_ACTIONS:
            after.entry = after.entry.replace(status=status)
        after.entry = entries.assign_entry_file(after.entry, self._read_config())
        after.entry.task_ends = derive_task_end(after.entry, after.graph, evaluation)
        self._changed[record.contract] = after
        self.records.append(record)

    def add_pending_records(self, contract: Contract) -> None:
        """Add the records that `contract` has gained in memory, such as a plan's draft."""
        known = RecordGraph([])
        if contract.entry.id in self.view.ids:
            known = self.find_contract(contract.entry.id, needs_text=False).graph
        hashes = {record.hash for record in known.records}
        self._changed[contract.entry.id] = Contract(contract.entry, contract.text, known)
        for record in contract.graph.records:
            if record.hash not in hashes:
                self.add_record(self._changed[contract.entry.id], record)

    def set_entry(self, entry: Entry) -> None:
        """Change or restore `entry` without a new record."""
        self._changed[entry.id] = Contract(entry, None)

    def commit(self, subject: str = "", extra_paths: tuple[str, ...] = ()) -> str:
        """Commit or stage each changed contract, and return the id of the commit or ""."""
        staged = [one for one in self._changed.values() if one.entry.id in self._staged_ids]
        committed = [one for one in self._changed.values() if one not in staged]
        commit, written = "", {}
        if committed or not staged:
            commit = self._apply_steps(committed, subject, extra_paths, is_staged=False)
            written, self.files = self.files, {}
        if staged:
            self._apply_steps(staged, subject, (), is_staged=True)
        self.files = written | self.files
        return commit

    def _apply_steps(
        self, contracts: list[Contract], subject: str, extra_paths: tuple[str, ...], is_staged: bool
    ) -> str:
        """Entries are written last, so that nothing is allowed early."""
        project, config, head = self.project, self._read_config(), self._get_head_tree()
        existing_paths = [path for path in extra_paths if os.path.isfile(f"{project.root}/{path}")]
        for contract in contracts:
            self._write_records(contract, head)
            existing_paths += self._list_document_files(contract, head)
        assigned = [entries.assign_entry_file(contract.entry, config) for contract in contracts]
        for path, data in entries.rewrite_entry_files(self.tree, self.manifest, assigned).items():
            self.write_file(path, data)
        graphs = {contract.entry.id: contract.graph for contract in contracts}
        new_records = [record for record in self.records if record.contract in graphs]
        # A copy of a revoke or reject locks other branches, so it precedes the commit. A copy of an
        # approval unlocks them, so it follows.
        copies: Files = {}
        for record in new_records:
            if record.action in withdrawals.CLONE_WIDE_ACTIONS:
                copies |= self._plan_copies(graphs[record.contract])
        commit = ""
        if is_staged:
            files = (record.file for graph in graphs.values() for record in graph.records)
            new_files = [file for file in files if not head.get_mode(file)]
            candidates = (path for entry in assigned for path in (entry.path, entry.file) if path)
            written = [path for path in candidates if f"{project.root}/{path}" in self.files]
            paths = [*new_files, *existing_paths, *written, *(entry.file for entry in assigned)]
            self.staged_paths = list(dict.fromkeys(paths))
            paths = [f"{project.root}/{path}" for path in self.staged_paths]
            transaction.commit_files(self.writer, self.files, paths, None, False, copies)
        else:
            branch = get_name_on_remote(self._get_branch())
            message = format_commit_message(config.commit_subject, branch, new_records, subject)
            paths = [f"{project.root}/{path}" for path in existing_paths]
            commit = self._create_commit(paths, message, config.signoff, copies)
        for record in new_records:
            if record.action in records.APPROVAL_ACTIONS:
                self.write_copies(graphs[record.contract])
        return commit

    def write_copies(self, graph: RecordGraph) -> None:
        """Write the withdrawal copies of `graph` that the clone lacks."""
        for path, data in self._plan_copies(graph).items():
            write_file(path, data)

    def _plan_copies(self, graph: RecordGraph) -> Files:
        uncopied = withdrawals.find_uncopied(self.project.repository, self.project.root, graph)
        return {path: self._read_record_bytes(record) for path, record in uncopied.items()}

    def _get_head_tree(self) -> GitTree:
        return GitTree(self.project.repository.worktree_root, self.project.prefix, self.get_head())

    def get_head(self) -> str:
        return git.get_head_or_empty_tree(self.project.repository.worktree_root)

    def _get_branch(self) -> str:
        return get_branch(self.project.repository)

    def _create_commit(
        self, extra_paths: list[str], message: str, signoff: bool, copies: Files
    ) -> str:
        return transaction.commit_files(
            self.writer, self.files, extra_paths, message, signoff, copies, self._prebuild_index
        )

    def _prebuild_index(self) -> None:
        """Index the written files. `refresh_cache` repeats this if it fails or they change."""
        with contextlib.suppress(GateError, OSError):
            open_registry(self.view.project.root, format_timestamp())

    def _read_config(self) -> Config:
        """Return the config as this change leaves it: `init` obeys the config that it writes."""
        if written := self.files.get(f"{self.project.root}/{CONFIG_FILE}"):
            return Config(written)
        return read_config(self.tree)

    def _write_records(self, contract: Contract, head: FileTree) -> None:
        """Write the new records, and any ancestors that only another part of the clone has."""
        new = [record for record in self.records if record.contract == contract.entry.id]
        if not new:
            return
        directory = records.get_directory(contract.entry.id)
        present = set(records.list_record_files(self.tree, directory))
        committed = set(records.list_record_files(head, directory))
        # A new record names its parents, so other clones must get those too.
        if contract.entry.id in self._staged_ids:
            committed |= present
        for files, status in ((present - committed, "added"), (committed - present, "removed")):
            if files:
                raise DeniedError(
                    f"{min(files)} was {status} by hand. Put that back as git has it, then "
                    "run this again."
                )
        for record in contract.graph.records:
            if record in new:
                self.write_file(record.file, serialize_record(record))
            elif record.file not in present and contract.graph.descends_from(new[-1], record):
                self.write_file(record.file, self._read_record_bytes(record))

    def _read_record_bytes(self, record: Record) -> bytes:
        """Return the existing bytes of `record`: other formatting would conflict in a merge."""
        copies = self.project.repository.get_withdrawals_tree(self.project.root)
        for tree in (self.tree, get_effective_tree(self.view.project), copies):
            if data := tree.read_file(record.file, records.MAX_RECORD_BYTES):
                return data
        return serialize_record(record)

    def _list_document_files(self, contract: Contract, head: FileTree) -> list[str]:
        """Return the files to commit, including removed ones. Copy any from the main worktree."""
        if contract.text is None or find_credential(contract.text):  # only a step that locks
            return []
        entry, effective_tree = contract.entry, self.view.tree
        files = list_document_files(effective_tree, entry)
        if not files:  # it is archived, or this change is writing it
            if entry.path and f"{self.project.root}/{entry.path}" in self.files:
                self._require_not_ignored(entry, self._find_ignored([entry.path]))
            return []
        committed = list_document_files(head, entry)
        ignored = self._find_ignored([*files, *committed])
        self._require_not_ignored(entry, ignored.intersection(files))
        files = sorted({*files, *committed} - ignored)
        for path in files:
            data = effective_tree.read_file(path, MAX_COPIED_BYTES)
            if data != self.tree.read_file(path, MAX_COPIED_BYTES):
                if get_status(self.project.repository, [self.project.prefix + path]):
                    raise DeniedError(
                        f"{self.project.root}/{path} has uncommitted changes, and another worktree "
                        "has changed it too. Make the two equal, then run this again."
                    )
                self.write_file(path, data)
        return files

    def _find_ignored(self, paths: list[str]) -> set[str]:
        """Return the `paths` that are, or are symlinks to, untracked files that git ignores."""
        project_root = self.project.root
        by_real_path = {os.path.realpath(f"{project_root}/{path}"): path for path in paths}
        main_root = self.project.repository.map_to_main_worktree(project_root)
        for path in paths:
            main_path = f"{main_root}/{path}"
            if not os.path.exists(f"{project_root}/{path}") and os.path.exists(main_path):
                by_real_path[os.path.realpath(main_path)] = path  # it would be copied
        return {by_real_path[real_path] for real_path in git.filter_ignored(list(by_real_path))}

    def _require_not_ignored(self, entry: Entry, ignored: set[str]) -> None:
        """A revoke, reject or close is never refused: its commit omits the `ignored` paths."""
        actions = {record.action for record in self.records if record.contract == entry.id}
        if ignored and not actions <= records.TERMINAL_ACTIONS.keys():
            raise CommandError(
                f"git ignores {min(ignored)}, and a contract's document is committed. Use a path "
                "that git does not ignore, change the ignore rule, or track the file with "
                "`git add --force`."
            )


def require_ready(project: Project, adopting: bool = False) -> None:
    """Raise DeniedError during a merge or rebase, or if a registry file is uncommitted."""
    location = ""
    if not f"{os.getcwd()}/".startswith(project.repository.worktree_root + "/"):
        location = f" in {project.repository.worktree_root}"
    if operation := project.repository.get_operation_in_progress():
        raise DeniedError(
            f"a {operation} is in progress{location}. Finish or abort it, then run this again."
        )
    worktree_root = project.repository.worktree_root
    real_paths = [
        os.path.realpath(f"{project.root}/{name}")
        for name in (MANIFEST_FILE, CONFIG_FILE, ENTRIES_DIRECTORY)
    ]
    relative_paths = [os.path.relpath(path, worktree_root) for path in real_paths]
    for path, status in get_status(project.repository, relative_paths).items():
        is_being_adopted = adopting and status in ("??", "!!", "A ")
        is_registry_file = path in relative_paths or path.endswith(ENTRY_FILE_SUFFIXES)
        if is_registry_file and not is_being_adopted and not _is_staged_entry(project, path):
            raise DeniedError(
                f"{path} has uncommitted changes{location}. Commit or stash them, then run this "
                "again."
            )


def _is_staged_entry(project: Project, path: str) -> bool:
    """Return whether `path` is the entry file of a task approval that is not committed yet."""
    if ENTRIES_DIRECTORY not in path:
        return False
    found = read_uncommitted_records(project, os.path.splitext(os.path.basename(path))[0])
    return any(record is None or record.task for record in found)  # deleting it discards it


@contextlib.contextmanager
def start_change(project: Project, user_project: Project | None = None) -> Iterator[Change]:
    """Lock the repository and yield a Change. `user_project` is where the command runs."""
    with transaction.lock_repository(get_target_project(project).repository):
        change = _open_change(project, user_project)
        yield change
        if change.files and change.project is not project:
            message = f"this worktree has no manifest, so the commit is in {change.project.root}."
            print(f"contracts: {escape_unprintable(message)}", file=sys.stderr)
        if change.files:
            project.refresh_cache(change.entries, list(change.files))


def preview_change(project: Project, user_project: Project | None = None) -> Change:
    """Return a Change that validates a step and is never committed, so it holds no lock."""
    if get_target_project(project).repository.has_journal():  # wait for that command's commit
        with start_change(project, user_project) as change:
            return change
    return _open_change(project, user_project)


def _open_change(project: Project, user_project: Project | None) -> Change:
    target = get_target_project(project)
    require_ready(target)
    reloaded = Project(project.root)  # `project` may have cached a registry before the lock
    registry = reloaded.registry
    view = View(reloaded, get_effective_tree(reloaded), registry.statuses, registry.get_entry_by_id)
    writer = GitWriter(target.repository, (user_project or target).repository)
    return Change(target, writer, registry.policy, view)


def get_target_project(project: Project) -> Project:
    """Return the main worktree's project if `project` has no manifest, or else `project`."""
    if main_root := find_main_worktree_project(project):
        return Project(main_root)
    return project
