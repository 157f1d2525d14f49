"""A contract's entry, document and records together."""

from typing import Any

from gate.core import records
from gate.core.documents import read_document
from gate.core.errors import GateError
from gate.core.models import Acceptance, Action, ContractEvaluation, Entry, Via
from gate.core.policy import Policy
from gate.core.record_graph import RecordGraph
from gate.core.records import Record
from gate.core.state import evaluate_contract
from gate.core.text import format_timestamp
from gate.git.withdrawals import RevertedRecords, read_clone_graph
from gate.index.cache import find_main_tree
from registry.workspace import agent_detection
from registry.workspace.credentials import require_no_credential
from registry.workspace.errors import CommandError
from registry.workspace.project import Project
lazy from gate.core.file_tree import FileTree
lazy from registry.workspace.document_diff import diff_documents

MAX_NOTE_LENGTH = 10_000


class Contract:
    """A snapshot of an entry, its document's text and its records."""

    def __init__(self, entry: Entry, text: str | None, graph: RecordGraph | None = None) -> None:
        self.entry = entry
        self.text = text
        self.graph = graph or RecordGraph([])

    @property
    def digest(self) -> str:
        return records.compute_digest(self.entry.id, self.entry.scope, self.text)

    @property
    def record_hashes(self) -> set[str]:
        return {record.hash for record in self.graph.records}

    @classmethod
    def read_from_project(cls, project: Project, entry: Entry, needs_text: bool = True) -> Contract:
        """Read `entry`, including the records that other parts of the clone have."""
        contract = cls.read_from_tree(get_effective_tree(project), entry, needs_text)
        contract.add_clone_records(project, use_cache=True)
        return contract

    @classmethod
    def read_from_tree(cls, tree: FileTree, entry: Entry, needs_text: bool = True) -> Contract:
        """Read `entry` from `tree`. Without `needs_text`, an unreadable document is None."""
        if entry.error:
            raise CommandError(f"{entry.id} is invalid: {entry.error}")
        graph = RecordGraph.read_from(tree, records.get_directory(entry.id))
        try:
            return cls(entry, read_document(tree, entry), graph)
        except GateError, OSError:
            if needs_text:
                raise
            return cls(entry, None, graph)

    def add_clone_records(self, project: Project, use_cache: bool = False) -> None:
        """Add the records of `project` and its main worktree, the copies and the reverted."""
        if project.maybe_repository:
            clone_graph = read_clone_graph(project.repository, project.root, self.entry.id)
            self.graph = RecordGraph([*self.graph.records, *clone_graph.records])
            reverted = project.reverted_records
            if not use_cache:  # HEAD may have moved before the caller took the lock
                reverted = RevertedRecords(project.repository, project.root)
            self.graph = RecordGraph([*self.graph.records, *reverted.find_records(self.graph)])

    def evaluate_state(self, policy: Policy) -> ContractEvaluation:
        return evaluate_contract(self.entry, self.text, self.graph, policy, format_timestamp())

    def find_last_approval(self, author_email: str = "") -> Record | None:
        """Return the latest approval by `author_email`, or else the latest by anyone."""
        approvals = [r for r in self.graph.records if r.action in records.APPROVAL_ACTIONS]
        own_approvals = [record for record in approvals if record.email == author_email.lower()]
        return next(reversed(own_approvals or approvals), None)

    def format_changes_since(self, approval: Record) -> str:
        """Return the diff of scope and document since `approval`, or "" if there is none."""
        lines = [f"-scope {glob}" for glob in approval.scope if glob not in self.entry.scope]
        lines += [f"+scope {glob}" for glob in self.entry.scope if glob not in approval.scope]
        return "\n".join(lines + diff_documents(approval.text, self.text))

    def build_record(
        self,
        action: Action,
        author_email: str,
        note: str = "",
        expires: str | None = None,
        via: Via | None = None,
        acceptance: Acceptance | None = None,
        optional_fields: dict[str, object] | None = None,
    ) -> Record:
        """Build the next record. `via` is set only for an approval in a client's dialog."""
        if len(note) > MAX_NOTE_LENGTH:
            raise CommandError(f"keep a note within {MAX_NOTE_LENGTH:,} characters.")
        entry = self.entry
        require_no_credential(note, "the note")
        if action not in records.TERMINAL_ACTIONS:  # nothing may prevent locking the scope
            require_no_credential(self.text, entry.path or "the document")
        fields: dict[str, Any] = {
            "version": records.VERSION,
            "contract": entry.id,
            "action": action,
            "by": author_email,
            "at": format_timestamp(),
            "note": note.encode("utf-8", "replace").decode(),
            # A person who answers in the client's dialog does so inside the agent's environment.
            "agent": via is None and agent_detection.is_agent(),
            "scope": entry.scope,
            "path": entry.path,
            "digest": self.digest,
            "expires": expires,
            "parents": sorted(record.hash for record in self.graph.latest),
        }
        if action in records.APPROVAL_ACTIONS:
            fields["via"] = via or ("terminal" if agent_detection.has_terminal() else "script")
            fields["text"] = self.text
        fields |= {key: value for key, value in (optional_fields or {}).items() if value}
        if acceptance:
            fields["acceptance"] = acceptance
        return Record(fields)


def get_effective_tree(project: Project) -> FileTree:
    """Return the project's files. In a linked worktree they are merged with the main one's."""
    if project.maybe_repository and find_main_tree(project.repository, project.root):
        return project.registry.tree
    return project.tree
