"""Runs each part of the audit."""

from collections.abc import Iterator
from typing import NamedTuple

from gate import git
from gate.core.errors import Diagnostic
from gate.core.models import MANIFEST_FILE, RECORDS_DIRECTORY
from gate.globs.table import compile_globs
from gate.settings.project import ProjectSettings
from registry.audit.approvals import ApprovalAuditor
from registry.audit.damage import DamageAuditor
from registry.audit.entries import audit_entry
from registry.history.record_history import RecordHistory
from registry.history.removals import Removal, list_removals
from registry.install import default_globs
from registry.queries.progress import Progress
from registry.workspace.project import Project
from registry.workspace.statuses import find_lost_entries


class Audit(NamedTuple):
    diagnostics: list[Diagnostic]  # warnings last
    withdrawals: list[Removal]


def audit_project(project: Project, progress: Progress) -> Audit:
    tree = project.tree
    settings = ProjectSettings(tree)
    history = RecordHistory(project.repository, project.prefix)
    approvals, removals = ApprovalAuditor(history, settings.policy), list_removals(history)
    diagnostics = list(_audit_settings(settings))
    for entry in progress(settings.entries, "Contracts"):
        if not entry.error:
            diagnostics += audit_entry(tree, settings, entry, approvals)
    lost, unreadable = find_lost_entries(tree, settings.entries)
    diagnostics += [
        Diagnostic(MANIFEST_FILE, 0, f"{entry.id} has records but no entry. Run `contracts sync`.")
        for entry in lost
    ]
    diagnostics += unreadable
    damage = DamageAuditor(project, history, removals)
    for node in progress(list(history.nodes.values()), "Commits"):
        damage.visit_commit(node)
    diagnostics += damage.iter_diagnostics()
    diagnostics += _iter_unmatched_globs(project, settings)
    diagnostics += map(_describe_shallow_boundary, history.shallow_commits)
    withdrawals = [item for item in removals if item.is_withdrawal and item.restored_in is None]
    return Audit(sorted(diagnostics, key=lambda diagnostic: diagnostic.is_warning), withdrawals)


def _audit_settings(settings: ProjectSettings) -> Iterator[Diagnostic]:
    yield from settings.diagnostics
    if unreachable := settings.config.check_quorum_reachable(settings.policy):
        yield unreachable
    if settings.owners:
        yield from settings.owners.find_unknown_owners(settings.policy)


def _iter_unmatched_globs(project: Project, settings: ProjectSettings) -> Iterator[Diagnostic]:
    globs = default_globs.list_globs_in_use(settings.manifest, settings.entries)
    matcher = compile_globs(globs, git.is_case_insensitive(project.root))
    matched: set[int] = set()
    for path in git.read_nul_fields(project.root, "ls-files"):
        matched.update(matcher.find_matches(path))
    unmatched = {glob for index, glob in enumerate(globs) if index not in matched}
    for reader in (settings.manifest, *settings.entry_files.values()):
        for glob, line in reader.get_glob_lines().items():
            if glob in unmatched:
                unmatched.remove(glob)
                message = f"'{glob}' matches no tracked file. Is it spelled right?"
                yield Diagnostic(reader.file, line, message, is_warning=True)


def _describe_shallow_boundary(commit_id: str) -> Diagnostic:
    message = (
        f"this clone is shallow, so the history before {commit_id[:10]} was not checked: "
        "records changed or removed there, and the reviewer lists of that time. "
        "Run `git fetch --unshallow`."
    )
    return Diagnostic(RECORDS_DIRECTORY, 0, message, is_warning=True)
