"""When each open contract was approved, and when it was last used."""

import time
from datetime import timedelta
from typing import NamedTuple

from gate import git
from gate.core.models import ContractEvaluation, Entry
from gate.core.text import format_timestamp
from registry.queries.listing import EvaluatedEntry
from registry.queries.progress import Progress
from registry.workspace.project import Project
lazy from gate.history.evaluator import CommitEvaluator
lazy from registry.history.work import ContractQuery, WorkSearch


class Use(NamedTuple):
    approved_at: str | None  # None if no record backs its status
    last_used: str | None  # when the newest commit under it was authored
    is_known: bool  # False if the clone lacks the commits that would tell


class IdleContracts(NamedTuple):
    contracts: list[tuple[Entry, ContractEvaluation, Use]]
    unknown_count: int  # of the others that may be idle


def find_idle_contracts(
    project: Project, contracts: list[EvaluatedEntry], duration: timedelta, progress: Progress
) -> IdleContracts:
    """Return the open `contracts` that have had no approval and no commit within `duration`."""
    since = format_timestamp(max(time.time() - duration.total_seconds(), 0))
    open_contracts = [pair for pair in contracts if pair[1].state == "approved"]
    use_by_id = read_uses(project, [entry for entry, _ in open_contracts], progress)
    rows = [(entry, evaluation, use_by_id[entry.id]) for entry, evaluation in open_contracts]
    rows = [row for row in rows if max(row[2].approved_at or "", row[2].last_used or "") < since]
    known = [row for row in rows if row[2].is_known]
    return IdleContracts(known, len(rows) - len(known))


def read_uses(project: Project, entries: list[Entry], progress: Progress) -> dict[str, Use]:
    queries = [ContractQuery.read_from(project.registry.tree, entry) for entry in entries]
    try:
        last_used, unknown = _find_newest_commits(project, queries, progress)
    except git.GitError:  # such as a partial clone that is offline, which still has a status
        last_used, unknown = {}, set(queries)
    uses = {}
    for query in queries:
        approved_at = max((record.at for record in query.approvals), default=None)
        uses[query.id] = Use(approved_at, last_used.get(query), query not in unknown)
    return uses


def _find_newest_commits(
    project: Project, queries: list[ContractQuery], progress: Progress
) -> tuple[dict[ContractQuery, str], set[ContractQuery]]:
    """Return when each contract was last used, and those for which the clone is too shallow."""
    last_used: dict[ContractQuery, str] = {}
    head = queries and project.maybe_repository and git.resolve_commit(project.root, "HEAD")
    if not head:
        return last_used, set()
    evaluator = CommitEvaluator(project.repository, project.prefix, [head], project.registry)
    search = WorkSearch(evaluator, queries)
    for commit in progress(search.iter_commits(head), "Commits"):
        for work in search.iter_work(commit, search.pending):
            if work.list_credited_paths():
                last_used[work.query] = commit.authored_at
                search.pending.discard(work.query)
    return last_used, search.truncated - last_used.keys()
