"""The rules for a step on a closed design whose invariants still bind later work."""

from gate.core.outline import extract_section
from gate.core.records import Record
from gate.git.trees import GitTree
from gate.rules.messages import quote_id
from registry.queries.branches import list_default_commits
from registry.workspace.contract import Contract
from registry.workspace.errors import DeniedError
from registry.workspace.project import Project


def has_effective_invariants(contract: Contract) -> bool:
    """Return whether `contract` was completed with invariants, as commands or as prose."""
    return any(
        approval.has_invariants or extract_section(approval.text, "invariants")
        for approval in _list_effective_approvals(contract)
    )


def is_retirement(project: Project, contract: Contract) -> bool:
    """Return whether a revoke of `contract` only retires its invariants, and keeps its work.

    History cannot tell later whether the work had merged by then, so the record must say it.
    """
    latest = contract.graph.latest
    if latest and all(record.keeps_work for record in latest):
        return True
    if not has_effective_invariants(contract):
        return False
    worktree_root = project.repository.worktree_root
    trees = (GitTree(worktree_root, project.prefix, c) for c in list_default_commits(worktree_root))
    return any(tree.get_mode(record.file) for tree in trees for record in latest)


def require_invariants_kept(contract: Contract, record: Record) -> None:
    """Raise DeniedError if `record` is an agent's, and would stop the invariant commands."""
    is_repeated_close = record.action == "close" and record.acceptance != "unfinished"
    if is_repeated_close or not record.fields["agent"]:
        return
    if any(approval.has_invariants for approval in _list_effective_approvals(contract)):
        raise DeniedError(
            f"that would stop the invariants of {contract.entry.id}, which only a person may do. "
            "Draft a new contract for new work. A person retires them with "
            f"`contracts revoke {quote_id(contract.entry.id)} -m WHY`."
        )


def _list_effective_approvals(contract: Contract) -> list[Record]:
    graph = contract.graph
    if any(r.action != "close" or r.acceptance == "unfinished" for r in graph.latest):
        return []
    return graph.exclude_final_closes().list_active_approvals()[-1:]
