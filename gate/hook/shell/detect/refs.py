"""Reads a repository's branches and stashes, and the operation that is in progress."""

import os

from gate import git
from gate.git import store
from gate.git.files import read_file
from gate.hook.shell.detect.snapshot import are_signatures_current, get_signatures
lazy from gate.git.repository import Repository
lazy from gate.hook.shell.detect.snapshot import Refs

MAX_STASH_COUNT = 10
BRANCH_FORMAT = "--format=%(objectname) %(refname) %(if)%(worktreepath)%(then)%(HEAD)%(else)-%(end)"


def read_refs(repository: Repository) -> Refs:
    """The result is cached, so that git runs only after a ref has changed."""
    cache_path = repository.state_directory + "/refs"
    refs: Refs | None = store.load_value(cache_path)
    # The signatures of a clone that was copied name the original's files.
    is_own_cache = refs and repository.git_dir + "/HEAD" in refs["signatures"]
    if refs and is_own_cache and are_signatures_current(refs["signatures"]):
        return refs
    signatures = get_signatures(_list_ref_storage(repository))
    is_cacheable = store.is_safe_to_cache(signatures.values())
    commands = (
        ("for-each-ref", BRANCH_FORMAT, "refs/heads"),
        ("log", "-g", f"-{MAX_STASH_COUNT}", "--format=%H", "--ignore-missing", "refs/stash", "--"),
        ("ls-files", "-z", "--resolve-undo"),
    )
    processes = [git.start_command(repository.worktree_root, *args) for args in commands]
    branches, stashes, resolved = map(git.finish_command, processes)
    rows = [line.split(" ", 2) for line in branches.split("\n")[:-1]]
    refs = {
        "signatures": signatures,
        "branches": {name: commit_id for commit_id, name, _ in rows},
        "foreign_branches": [name for _, name, head_mark in rows if head_mark == " "],
        "stashes": stashes.split(),
        "resolved_conflicts": resolved.split("\0")[:-1],
    }
    if is_cacheable:
        store.save_value(cache_path, refs)
    return refs


def list_merge_heads(repository: Repository) -> list[str]:
    """Return the commits that an unfinished merge, squash or rebase is applying."""
    revisions = _read_git_file(repository, "SQUASH_MSG").partition("\ncommit ")[2].split()[:1]
    if repository.get_operation_in_progress() == "rebase":
        revisions.append("REBASE_HEAD")
    return repository.list_merge_heads() + resolve_commits(repository, revisions)


def get_rebase_origin(repository: Repository) -> str:
    """Return the commit at which an unfinished rebase started, or ""."""
    origin = _read_git_file(repository, "rebase-merge/orig-head")
    return origin or _read_git_file(repository, "rebase-apply/orig-head")


def resolve_commits(repository: Repository, revisions: list[str]) -> list[str]:
    """Return the ids of those of `revisions` that exist."""
    commit_ids = [git.resolve_commit(repository.worktree_root, name) for name in revisions]
    return list(filter(None, commit_ids))


def _list_ref_storage(repository: Repository) -> list[str]:
    """git updates a loose ref by renaming a file, which changes its directory's signature."""
    names = ("refs", "packed-refs", "reftable/tables.list", "logs/refs/stash")
    paths = [f"{repository.common_dir}/{name}" for name in names]
    paths += [f"{repository.git_dir}/{name}" for name in ("HEAD", "reftable/tables.list")]
    return paths + [directory for directory, _, _ in os.walk(repository.common_dir + "/refs/heads")]


def _read_git_file(repository: Repository, name: str) -> str:
    return os.fsdecode(read_file(f"{repository.git_dir}/{name}", 4096) or b"").strip()
