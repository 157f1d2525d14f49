"""Finds records that were changed or removed, anywhere in history, other than by a withdrawal."""

from collections.abc import Container, Iterable, Iterator
from typing import Literal, NamedTuple

from gate.core import records
from gate.core.errors import Diagnostic, InvalidFileError
from gate.core.records import MAX_RECORD_BYTES, TERMINAL_ACTIONS, Record
from gate.core.text import format_truncated_list
from gate.git.removed_records import select_missing_terminals, try_parse_record
from registry.check.changeset import Changeset
from registry.check.prefixes import ProjectPrefixes
from registry.check.project import ProjectChange
from registry.check.tampering import find_removed_contracts, format_restore_advice, is_retired
from registry.history.record_history import HistoryNode, RecordHistory, get_parent_directory
from registry.history.removals import Removal
from registry.workspace.credentials import advise_against_restoring
from registry.workspace.project import Project

PROPOSAL_ACTIONS = ("draft", "propose", "amend")
VERDICT_ACTIONS = ("approve", "revoke", "reject")


class Incident(NamedTuple):
    """What one commit did to one contract's records."""

    directory: str
    kind: Literal["changed", "removed"]
    commit_id: str


class DamageAuditor:
    def __init__(self, project: Project, history: RecordHistory, removals: list[Removal]) -> None:
        self._project = project
        self._tree = project.tree
        self._history = history
        self._removals: dict[str, list[Removal]] = {}
        for removal in removals:
            self._removals.setdefault(removal.directory, []).append(removal)
        self._incidents: dict[Incident, list[str]] = {}
        self._damaged_files: set[str] = set()

    def visit_commit(self, node: HistoryNode) -> None:
        """Keep the first damage to each record. Call this for each commit, parents first."""
        history = self._history
        for file, blob in node.changes.items():
            if file in self._damaged_files or node is history.added_in.get(file):
                continue
            if not history.find_record(file) or (blob and history.parse_version(file, blob)):
                continue
            incident = Incident(get_parent_directory(file), "changed", node.commit.id)
            if blob is None:
                removal = self._find_removal(incident)
                if removal and removal.is_withdrawal:
                    continue
                last = removal.node if removal else node  # a removal may take several commits
                incident = Incident(incident.directory, "removed", last.commit.id)
            self._damaged_files.add(file)
            self._incidents.setdefault(incident, []).append(file)

    def iter_diagnostics(self) -> Iterator[Diagnostic]:
        for incident, files in self._incidents.items():
            yield self._describe_incident(incident, files)
        missing = {one: files for one in self._history.files if (files := self._list_missing(one))}
        if missing:
            for directory in self._list_uncommitted_withdrawals():
                missing.pop(directory, None)
        for directory, files in missing.items():
            problem = "removed from the work tree, or by a merge"
            if directory in self._removals and self._tree.list_directory(directory):
                problem = "its contract was withdrawn, and has come back without this"
            yield Diagnostic(_get_location(files), 0, f"{problem}. {self._advise_restoring(files)}")

    def _find_removal(self, incident: Incident) -> Removal | None:
        removals = self._removals.get(incident.directory, ())
        return next((item for item in removals if incident.commit_id in item.commit_ids), None)

    def _list_missing(self, directory: str) -> list[str]:
        """Return the records that are gone although no commit is known to have damaged them."""
        present = set(records.list_record_files(self._tree, directory))
        missing = [file for file in self._history.files[directory] if file not in present]
        removals = self._removals.get(directory, ())
        withdrawn = {file for item in removals if item.restored_in is None for file in item.files}
        if present and missing and removals:
            # Part of a withdrawn contract may be restored, but not without what had ended it.
            known = self._history.list_records(directory)
            required = select_missing_terminals([r for r in known if r.file in present], known)
            withdrawn = {file for removal in removals for file in removal.files}
            withdrawn -= {record.file for record in required}
        missing = [f for f in missing if f not in withdrawn and f not in self._damaged_files]
        return list(filter(self._history.find_record, missing))

    def _list_uncommitted_withdrawals(self) -> list[str]:
        """Return the directories of the contracts that, say, `git revert -n` is withdrawing."""
        prefix = self._project.prefix
        change = Changeset.read_uncommitted(self._project.repository, is_staged=False)
        try:
            project = ProjectChange(change, ProjectPrefixes(prefix, prefix, prefix))
        except InvalidFileError:
            return []
        removed = find_removed_contracts(project)
        return [records.get_directory(item.id) for item in removed if not item.remaining_paths]

    def _describe_incident(self, incident: Incident, files: list[str]) -> Diagnostic:
        """History keeps the damage, so a person's later verdict reduces it to a warning."""
        node, removal = self._history.nodes[incident.commit_id], self._find_removal(incident)
        location = _get_location(files)
        problem = f"{incident.kind} in commit {node.commit.short_id}"
        missing = [file for file in files if not self._read_record(file)]
        if missing and all(is_retired(self._tree, file) for file in missing):
            return Diagnostic(location, 0, f"{problem}, and retired.", is_warning=True)
        if removal and missing and self._has_only(PROPOSAL_ACTIONS, removal.files):
            return Diagnostic(location, 0, f"{problem}, with its contract.", is_warning=True)
        if removal and removal.remaining_paths:
            paths = format_truncated_list(removal.remaining_paths)
            problem += f", which did not undo its work ({paths})"
        # A removed revoke, reject or close still counts, so it opened nothing in the meantime.
        is_reverted_end = incident.kind == "removed" and self._has_only(TERMINAL_ACTIONS, files)
        settle = "A person then approves, rejects or revokes the contract to settle it."
        if missing and removal:
            restore = self._format_advice(removal.before, [removal.directory])
            remediation = f"{restore} Commit that, and run `contracts sync`. {settle}"
        elif is_reverted_end and not missing:
            return Diagnostic(location, 0, f"{problem}. It was restored.", is_warning=True)
        elif is_reverted_end:
            remediation = "Run `contracts sync`."
        elif missing:
            remediation = f"{self._advise_restoring(missing)} Commit that. {settle}"
            originals = filter(None, map(self._history.find_record, missing))
            remediation = advise_against_restoring(originals) or remediation
        elif verdict := self._find_later_verdict(incident.directory, node):
            remediation = f"It was restored, and {verdict.email} has since run {verdict.action}."
            return Diagnostic(location, 0, f"{problem}. {remediation}", is_warning=True)
        else:
            remediation = f"It was restored. {settle}"
        return Diagnostic(location, 0, f"{problem}. {remediation}")

    def _has_only(self, actions: Container[str], files: Iterable[str]) -> bool:
        return all(records.get_file_action(file) in actions for file in files)

    def _find_later_verdict(self, directory: str, damage: HistoryNode) -> Record | None:
        for file in reversed(records.list_record_files(self._tree, directory)):
            record, added = self._read_record(file), self._history.added_in.get(file, damage)
            if record and record.action in VERDICT_ACTIONS and added.position > damage.position:
                return record
        return None

    def _read_record(self, file: str) -> Record | None:
        return try_parse_record(file, self._tree.read_file(file, MAX_RECORD_BYTES))

    def _advise_restoring(self, files: list[str]) -> str:
        by_commit: dict[str, list[str]] = {}
        for file in files:
            by_commit.setdefault(self._history.added_in[file].commit.id, []).append(file)
        nodes = self._history.nodes
        return " ".join(self._format_advice(nodes[one], paths) for one, paths in by_commit.items())

    def _format_advice(self, node: HistoryNode, paths: list[str]) -> str:
        worktree_root, prefix = self._project.repository.worktree_root, self._project.prefix
        return format_restore_advice(worktree_root, node.commit.id, node.prefix, prefix, paths)


def _get_location(files: list[str]) -> str:
    return get_parent_directory(files[0]) if len(files) > 1 else files[0]
