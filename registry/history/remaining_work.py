"""Whether a contract's work is undone. Only then may its records be removed."""

from gate.core.records import Record
from gate.git.log import Commit, Edit
from gate.history.attribution import CREDITED_OUTCOMES
from gate.history.contents import has_content, iter_undone
from gate.history.evaluator import CommitEvaluator
from registry.history.work import ContractQuery, WorkCommit, evaluate_work, find_work
from registry.queries.progress import hide_progress
from registry.workspace.errors import CommandError


class ShallowHistoryError(CommandError):
    """The clone is too shallow to show what was done under a contract."""


def list_remaining_work(
    evaluator: CommitEvaluator, known_records: list[Record], start_id: str, end: Commit
) -> list[str]:
    """Return the paths on which a contract still has an effect in the commit `end`.

    `start_id` is the last commit that had the contract. A path that another contract has covered
    too, or has changed since then, is omitted.
    """
    query = ContractQuery(known_records[0].contract, known_records, ())
    if not query.approvals:
        return []
    work, is_complete, _ = find_work(evaluator, query, end.id or end.parents[0], hide_progress)
    if not is_complete:
        raise ShallowHistoryError(
            f"this clone is too shallow to tell what was done under {query.id}. Run "
            "`git fetch --unshallow`, or check out with `fetch-depth: 0`."
        )
    if not end.id:
        work += evaluate_work(evaluator, end, [query])
    history = evaluator.history
    start_tree, end_tree = history.get_tree(start_id), history.get_trees(end)[1]
    remaining = []
    for path, edits in _group_own_edits(evaluator, work).items():
        version = end_tree.get_version(path)
        contents = list(iter_undone(history.worktree_root, version, reversed(edits)))
        if len(contents) == len(edits) and has_content(end_tree, path, contents[-1]):
            continue
        if version == start_tree.get_version(path) or not _is_covered(
            evaluator, end, start_id, path
        ):
            remaining.append(path)
    return sorted(remaining)


def _group_own_edits(evaluator: CommitEvaluator, work: list[WorkCommit]) -> dict[str, list[Edit]]:
    """Work that other contracts cover too is theirs, unless it came with this one's records."""
    edits: dict[str, list[Edit]] = {}
    for query, commit, attributions in work:
        (parent, *_), tree = evaluator.history.get_trees(commit)
        adds_records = parent.get_object_id(query.directory) != tree.get_object_id(query.directory)
        for path, attribution in attributions.items():
            if adds_records or len(attribution.grants) == 1:
                edit = Edit(parent.get_version(path), tree.get_version(path))
                edits.setdefault(path, []).append(edit)
    return edits


def _is_covered(evaluator: CommitEvaluator, end: Commit, start_id: str, path: str) -> bool:
    """Return whether another contract covers the change to `path` from `start_id` to `end`."""
    squash = end._replace(parents=[start_id]) if end.id else end
    attribution = evaluator.evaluate_commit(squash, [path]).get(path)
    tree = evaluator.history.get_trees(end)[1]
    return bool(
        attribution
        and attribution.outcome in CREDITED_OUTCOMES
        and any(
            not grant.approval or tree.get_mode(grant.approval.file) for grant in attribution.grants
        )
    )
