"""Computes the values that the cache stores. A warm edit never loads this module."""

import os

import gate
from gate import git
from gate.core import documents, records
from gate.core.errors import GateError, InvalidFileError
from gate.core.file_tree import FileTree
from gate.core.models import (
    CONFIG_FILE,
    ENTRIES_DIRECTORY,
    MANIFEST_FILE,
    ContractEvaluation,
    Entry,
)
from gate.core.record_graph import RecordGraph
from gate.core.state import evaluate_contract, read_evaluation
from gate.git.repository import Repository
from gate.git.withdrawals import RevertedRecords
lazy from gate.index.compiler import Index, compile_index
lazy from gate.index.loader import read_settings
lazy from gate.rules.decision import Registry
lazy from gate.settings import owners
lazy from gate.settings.project import read_config

# The packages whose code determines the content of an index or an evaluation.
CODE_DIRECTORIES = ("clients", "core", "git", "globs", "index", "rules", "settings")
UNCACHED_INTERVAL = ("", "")


def list_code_files() -> list[str]:
    directories = [f"{gate.__path__[0]}/{directory}" for directory in CODE_DIRECTORIES]
    paths = [f"{directory}/{name}" for directory in directories for name in os.listdir(directory)]
    return [path for path in paths if path.endswith(".py")]


def list_git_configs(repository: Repository) -> list[str]:
    """An index depends on their `core.ignorecase`."""
    user_configs = map(os.path.expanduser, ("~/.gitconfig", "~/.config/git/config"))
    return [repository.common_dir + "/config", *user_configs]


def list_settings_files(tree: FileTree) -> list[str]:
    """Return the paths in `tree` that an index depends on, other than the entry files."""
    owners_paths = owners.list_search_paths(tree, read_config(tree).owners)
    marker_paths = [owners.get_marker_path(tree)] if owners_paths else []
    return [MANIFEST_FILE, CONFIG_FILE, ENTRIES_DIRECTORY, *owners_paths, *marker_paths]


def build_index(tree: FileTree, project_root: str, now: str) -> tuple[Index, bool]:
    """Return the index, and whether it may be cached: one built without git may not."""
    try:
        settings, entries = read_settings(tree)
    except InvalidFileError as error:
        diagnostic = error.diagnostic
        return {"unusable": (diagnostic.message, diagnostic.file, diagnostic.line)}, True
    try:
        return compile_index(settings, entries, now, git.is_case_insensitive(project_root)), True
    except git.GitError:
        return compile_index(settings, entries, now, ignore_case=False), False


def list_evaluation_dependencies(tree: FileTree, entry: Entry) -> list[str]:
    """Return the files that the state of `entry` depends on."""
    try:
        files = records.list_record_files(tree, records.get_directory(entry.id))
        return files + documents.list_dependencies(tree, entry)
    except GateError, OSError:  # the evaluation reports the same error
        return []


class CloneEvaluator:
    """Evaluates contracts with the records that the clone has outside the work tree.

    Those are the copies of revokes and rejects, and reverted records. They can only lock.
    """

    def __init__(self, repository: Repository, project_root: str) -> None:
        self._copies = repository.get_withdrawals_tree(project_root)
        self._reverted_records = RevertedRecords(repository, project_root)

    def evaluate_entry(self, registry: Registry, entry: Entry) -> ContractEvaluation:
        tree, policy, directory = registry.tree, registry.policy, records.get_directory(entry.id)
        evaluation = read_evaluation(tree, entry, policy, registry.now)
        if evaluation.state != "approved":
            return evaluation
        try:
            copies = RecordGraph.read_from(self._copies, directory).records
        except GateError as error:
            detail = f"the clone's copy of a record is damaged: .git/contracts-withdrawals/{error}"
            return ContractEvaluation("invalid", detail, True, valid_interval=UNCACHED_INTERVAL)
        graph = RecordGraph.read_from(tree, directory)
        try:
            reverted = self._reverted_records.find_records(graph)
        except git.GitError:  # edits are decided without git too
            reverted, evaluation.valid_interval = {}, UNCACHED_INTERVAL
        if not copies and not reverted:
            return evaluation
        graph = RecordGraph([*graph.records, *copies, *reverted])
        text = documents.read_document(tree, entry)
        evaluation = evaluate_contract(entry, text, graph, policy, registry.now)
        if evaluation.state != "approved":
            origin = "elsewhere in this clone"
            if reverted:
                origin = "its record was removed, and `contracts sync` restores it"
                evaluation.valid_interval = UNCACHED_INTERVAL  # it depends on HEAD
            evaluation.detail = "; ".join(filter(None, [evaluation.detail, origin]))
        return evaluation
