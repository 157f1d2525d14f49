"""Finds who wrote a document, for `self_approval: false`."""

from gate import git
from gate.core.documents import read_document
from gate.core.records import compute_digest
from gate.git.trees import GitTree
from registry.workflow.change import Change
from registry.workspace.contract import Contract
from registry.workspace.errors import DeniedError


def list_writers(change: Change, contract: Contract) -> list[str]:
    """Return the authors of the document's commits since the draft, and of any uncommitted edit."""
    entry, project, head = contract.entry, change.project, change.get_head()
    if change.policy.self_approval or not entry.path or not contract.graph.records:
        return []
    options = "--no-merges", "--format=%ae", f"--since={contract.graph.records[0].at}"
    emails = git.read_output(project.root, "log", *options, head, "--", entry.path).split()
    committed = read_document(
        GitTree(project.repository.worktree_root, project.prefix, head), entry
    )
    if compute_digest(entry.id, entry.scope, committed) != contract.digest:
        emails.append(change.author_email)
    return sorted({email.lower() for email in emails})


def require_other_writer(change: Change, contract: Contract) -> None:
    if change.author_email.lower() in list_writers(change, contract):
        raise DeniedError(
            f"{change.author_email} changed {contract.entry.path}, and self_approval is false. "
            "Another reviewer must approve."
        )
