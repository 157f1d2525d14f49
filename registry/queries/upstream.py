"""Finds records that the default branch, as last fetched, has and this branch lacks."""

from gate import git
from gate.core.models import RECORDS_DIRECTORY
from gate.core.records import get_directory, get_file_action
from gate.git.files import read_file
from gate.git.repository import Repository
from gate.rules.decision import Decision, Registry

BRANCHES = ("origin/HEAD", "origin/main", "origin/master")
ACTION_NOUNS = {"revoke": "revoke", "reject": "rejection", "close": "close", "approve": "approval"}
MAX_PATHSPEC_COUNT = 50  # beyond this, listing every record is faster


def find_upstream_notes(decisions: list[Decision]) -> dict[str, str]:
    """Return, by id, a message for each contract in `decisions` with a newer upstream record."""
    rule_indexes: dict[Registry, set[int]] = {}
    for decision in decisions:
        rule_indexes.setdefault(decision.registry, set()).update(decision.entry_indexes)
    notes = {}
    for registry, covering in rule_indexes.items():
        if _has_origin(registry.project_root):
            notes.update(_find_newer_records(registry, covering))
    return notes


def _has_origin(project_root: str) -> bool:
    """Read the config file directly: running git would double the time of `which`."""
    repository = Repository.discover(project_root)
    if repository is None:
        return False
    return b'[remote "origin"]' in (read_file(repository.common_dir + "/config") or b"")


def _find_newer_records(registry: Registry, rule_indexes: set[int]) -> dict[str, str]:
    ids = {get_directory(entry.id): entry.id for entry in map(registry.get_entry, rule_indexes)}
    directories = list(ids)
    if len(directories) > MAX_PATHSPEC_COUNT:
        directories = [RECORDS_DIRECTORY]
    branch, files = _list_default_branch_files(registry.project_root, directories)
    notes = {}
    # Names begin with the time, so the newest record wins.
    for file in sorted(files):
        directory, _, name = file.rpartition("/")
        noun = ACTION_NOUNS.get(get_file_action(file) or "")
        if noun and directory in ids and name not in registry.tree.list_directory(directory):
            notes[ids[directory]] = (
                f"{branch}, as last fetched, has a newer {noun} of {ids[directory]}. "
                "Merge or rebase to get it."
            )
    return notes


def _list_default_branch_files(project_root: str, directories: list[str]) -> tuple[str, list[str]]:
    """Return the default branch's name, and its files in `directories`."""
    for branch in BRANCHES:
        try:
            ref = f"refs/remotes/{branch}"
            return branch, git.read_nul_fields(
                project_root, "ls-tree -r --name-only", ref, "--", *directories
            )
        except git.GitError:
            continue
    return "", []
