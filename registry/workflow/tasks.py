"""Chooses the kind and the end of an approval: a small fix, an accepted plan, or a design."""

from typing import NamedTuple

from gate import git
from gate.core.models import Task
from gate.globs.table import compile_globs
from gate.index.task_history import TaskHistory
from gate.rules.messages import quote_id
from registry.queries.coverage import list_pathspecs
from registry.workspace.contract import Contract
from registry.workspace.errors import DeniedError
from registry.workspace.expiry import parse_expiry
from registry.workspace.git_reader import get_author_email, get_status
from registry.workspace.project import Project

TASK_DURATION = "7d"
ENDED_STATES = ("closed", "expired", "revoked")


class Validity(NamedTuple):
    """Whom and what an approval covers, besides its scope."""

    expires: str | None = None
    task: Task | None = None
    session: str = ""  # the hash of the agent session that it opens to; empty for any


def choose_validity(task: Task, duration: str | None, session: str = "") -> Validity:
    """`duration` is the unparsed value of `--expires`, with which an approval is a design."""
    if duration is not None:
        return Validity(parse_expiry(duration))
    return Validity(parse_expiry(TASK_DURATION), task, session)


def choose_renewal(
    project: Project, contract: Contract, duration: str | None, session: str = ""
) -> Validity:
    """Return the validity of a further approval. Without a `session`, a plan becomes a design."""
    last = contract.find_last_approval()
    if last and last.task == "ratification":
        return Validity(task=last.task)
    if duration is not None or last is None:
        return Validity(parse_expiry(duration))
    if last.task == "fix":
        require_renewable(project, contract)
    if last.task == "fix" or (last.task == "plan" and session):
        return choose_validity(last.task, None, session)
    was_allowed = any(record.action == "allow" for record in contract.graph.records)
    if not was_allowed or contract.text is not None:
        return Validity()
    # With no document, an approval stays limited in time.
    evaluation = contract.evaluate_state(project.registry.policy)
    is_open = evaluation.state == "approved"
    return Validity(evaluation.expires if is_open else parse_expiry(TASK_DURATION))


def has_work(project: Project, contract: Contract) -> bool:
    """Return whether a protected file in scope has changed since the first approval."""
    registry, scope = project.registry, contract.entry.scope
    matcher = compile_globs(scope, registry.header.ignore_case)
    pathspecs = [project.prefix + path for path in list_pathspecs(registry, scope)]
    changed = get_status(project.repository, pathspecs, ignored=False)
    paths = (path.removeprefix(project.prefix) for path in changed)
    if registry.filter_gated(filter(matcher.find_matches, paths)):
        return True
    tips = [git.resolve_commit(project.root, "HEAD")]
    history = TaskHistory(project.repository.worktree_root, [project.prefix], tips)
    approvals = contract.graph.list_active_approvals()
    return any(any(history.iter_uses(one, [one.email], registry)) for one in approvals)


def require_renewable(project: Project, contract: Contract) -> None:
    """Refuse an ended fix. A further reviewer may approve its commit, which does not reopen it."""
    registry, contract_id = project.registry, contract.entry.id
    evaluation = contract.evaluate_state(registry.policy)
    if evaluation.task != "fix":
        return
    if evaluation.state in ("approved", "expired") and contract_id in registry.statuses:
        evaluation = registry.evaluate_entry(registry.get_entry_by_id(contract_id))
    is_new_reviewer = get_author_email(project.repository).lower() not in evaluation.approvers
    if evaluation.state in ENDED_STATES and not (evaluation.end_commit and is_new_reviewer):
        raise DeniedError(
            f"the small fix {quote_id(contract_id)} is {evaluation.state}, and is not renewed. "
            "New work gets a new reason: `contracts allow PATH... -m WHY`."
        )
