"""The work under one contract, as line counts and as patches."""

import os
from typing import NamedTuple

from gate import git
from gate.core.file_tree import FileTree
from gate.core.models import Entry
from gate.git.log import DIFF_OPTIONS, Commit
from gate.history.evaluator import CommitEvaluator
from registry.history.work import ContractQuery, find_work
from registry.queries.progress import Progress
from registry.workspace.project import Project
lazy from gate.core.derived_trees import MergedTree
lazy from gate.index.loader import load_registry

# Whatever the user's settings say, `git am` can read the result.
_PATCH_OPTIONS = ("--no-ext-diff", "--no-textconv", "--src-prefix=a/", "--dst-prefix=b/", "-U3")


class LineCounts(NamedTuple):
    added: int
    deleted: int


class AttributedCommit(NamedTuple):
    commit: Commit
    prefix: str  # of the project in that commit
    files: dict[str, LineCounts | None]  # by path in the project; None for a binary file


class ContractWork(NamedTuple):
    commits: list[AttributedCommit]  # oldest first
    is_complete: bool  # False if the contract is older than a shallow clone
    history: list[Commit]  # all the commits of the contract's lifetime, parents first
    prefix: str = ""  # of the project now


def read_contract_work(
    project: Project, tree: FileTree, entry: Entry, progress: Progress, revision: str = "HEAD"
) -> ContractWork:
    """`tree` has the contract's records, and `revision` is the commit to search back from."""
    tip = project.maybe_repository and git.resolve_commit(project.root, revision)
    if not tip:
        return ContractWork([], is_complete=True, history=[])
    registry = project.registry
    if revision != "HEAD":  # the later approvals are on that branch
        own_tree = registry.tree.base if isinstance(registry.tree, MergedTree) else registry.tree
        other_tree = MergedTree(own_tree, own_tree, tree)
        registry = load_registry(
            other_tree, project.root, registry.now, registry.header.ignore_case
        )
    evaluator = CommitEvaluator(project.repository, project.prefix, [tip], registry)
    query = ContractQuery.read_from(tree, entry)
    work, is_complete, history = find_work(evaluator, query, tip, progress)
    worktree_root = project.repository.worktree_root
    counts_by_commit = _count_lines(worktree_root, [item.commit.id for item in work])
    commits = []
    for item in work:
        prefix, files = evaluator.history.get_tree(item.commit.id).prefix, {}
        for path in (path.rstrip("/") for path in item.list_credited_paths()):
            if len(item.commit.parents) < 2:
                files[path] = counts_by_commit[item.commit.id].get(prefix + path)
            elif (counts := _count_merge_lines(worktree_root, item.commit, prefix + path)) != (
                0,
                0,
            ):
                files[path] = counts
        if files:
            commits.append(AttributedCommit(item.commit, prefix, files))
    return ContractWork(commits, is_complete, history, project.prefix)


def sum_line_counts(counts: list[LineCounts | None]) -> LineCounts:
    known = [item for item in counts if item]
    return LineCounts(sum(item.added for item in known), sum(item.deleted for item in known))


def read_patch(worktree_root: str, item: AttributedCommit, *options: str) -> bytes:
    paths = [item.prefix + path for path in item.files]
    return os.fsencode(_read_diff_text(worktree_root, item.commit.id, paths, *options))


def _read_diff_text(worktree_root: str, commit_id: str, paths: list[str], *options: str) -> str:
    command = ["diff-tree", "-r", "--cc", "--no-commit-id", *DIFF_OPTIONS, *_PATCH_OPTIONS]
    return git.read_in_batches(worktree_root, [*command, *options, commit_id, "--"], paths)


def _count_lines(worktree_root: str, ids: list[str]) -> dict[str, dict[str, LineCounts | None]]:
    """Return each commit's line counts by path. A merge has none."""
    args = ("diff-tree", "--stdin", "-r", "-z", "--numstat", "--no-textconv", *DIFF_OPTIONS)
    stdin = "".join(commit_id + "\n" for commit_id in ids).encode()
    by_commit: dict[str, dict[str, LineCounts | None]] = {}
    counts: dict[str, LineCounts | None] = {}
    for field in git.finish_command(git.start_command(worktree_root, *args), stdin).split("\0"):
        if "\t" not in field:
            counts = by_commit[field] = {}
            continue
        added, deleted, path = field.split("\t", 2)
        counts[path] = None if added == "-" else LineCounts(int(added), int(deleted))
    return by_commit


def _count_merge_lines(worktree_root: str, merge: Commit, path: str) -> LineCounts | None:
    """Count the lines that no parent has, and the removed lines that every parent has."""
    header, _, hunks = _read_diff_text(worktree_root, merge.id, [path]).partition("\n@@@")
    if "\nBinary files " in header:
        return None
    column_count = len(merge.parents)
    return LineCounts(
        hunks.count("\n" + "+" * column_count), hunks.count("\n" + "-" * column_count)
    )
