"""The commits that an approval can ratify: those that `check` refuses on this branch."""

import contextlib
import os
from collections.abc import Iterator
from typing import NamedTuple

from gate import git
from gate.globs.table import compile_globs
from registry.queries.branches import find_default_commit
from registry.queries.coverage import list_pathspecs
from registry.workspace.errors import CommandError
from registry.workspace.project import Project
lazy from gate.core.records import Record
lazy from gate.git.log import read_log
lazy from gate.history.later_approvals import compute_patch_id
lazy from gate.history.scopes import GlobCache
lazy from registry.check.changeset import Changeset
lazy from registry.check.checker import evaluate_project
lazy from registry.workspace.staged import read_uncommitted_records


class UncoveredCommit(NamedTuple):
    id: str
    subject: str
    paths: list[str]  # the uncovered ones in scope
    authored_at: str
    patch_id: str

    def to_field(self) -> dict[str, str]:
        """Return an item of a record's `ratifies`."""
        return {"commit": self.id, "at": self.authored_at, "patch": self.patch_id}


def find_uncovered_commits(
    project: Project, scope: list[str], revision: str = "HEAD"
) -> list[UncoveredCommit]:
    """Return the commits beyond the default branch that changed `scope` without an approval."""
    worktree_root = project.repository.worktree_root
    base = find_default_commit(worktree_root)
    if not base or not _has_commits_in_scope(project, scope, f"{base}..{revision}"):
        return []
    head = git.resolve_commit(worktree_root, revision)
    commits: dict[str, UncoveredCommit] = {}
    # The branch may be merged into a release branch, which has nothing of what followed the fork.
    for start in filter(
        None, dict.fromkeys([git.find_merge_base(worktree_root, base, head), base])
    ):
        # If `check` cannot run either, that must not prevent an approval.
        with contextlib.suppress(CommandError):
            change = Changeset.read_range(project.repository, start, head)
            commits |= {commit.id: commit for commit in _iter_refused(project, change, scope)}
    if commits and revision == "HEAD":
        _remove_staged_ratifications(project, commits)
    return list(commits.values())


def read_ratified_commits(project: Project, approval: Record) -> list[UncoveredCommit]:
    """Return the commits that `approval` names, for a further reviewer to see."""
    root, commits = project.repository.worktree_root, []
    globs = GlobCache(project.registry.header.ignore_case)
    matcher = compile_globs(approval.scope, project.registry.header.ignore_case)
    for item in approval.fields.get("ratifies", ()):
        if not (commit_id := git.resolve_commit(root, str(item.get("commit")))):
            raise CommandError(
                f"{approval.contract} names a commit that this clone lacks. Fetch it."
            )
        (commit,) = read_log(root, "-1", commit_id, "--")
        names = (path.removeprefix(project.prefix) for path in commit.edits)
        patch_id = compute_patch_id(root, project.prefix, commit, approval.scope, globs)
        paths = list(filter(matcher.find_matches, names))
        commits.append(
            UncoveredCommit(commit.id, commit.subject, paths, commit.authored_at, patch_id)
        )
    return commits


def _remove_staged_ratifications(project: Project, commits: dict[str, UncoveredCommit]) -> None:
    """Remove the `commits` that an approval names which is not committed yet."""
    for record in filter(None, read_uncommitted_records(project)):
        for item in record.fields.get("ratifies", ()) if record.task else ():
            if item["commit"] in commits and commits[item["commit"]].patch_id == item["patch"]:
                del commits[item["commit"]]


def _iter_refused(
    project: Project, change: Changeset, scope: list[str]
) -> Iterator[UncoveredCommit]:
    if not (result := evaluate_project(change, project.root)):
        return
    project_change, by_path = result
    worktree_root, evaluator = project_change.worktree_root, project_change.evaluator
    matcher = compile_globs(scope, project.registry.header.ignore_case)
    refused: dict[str, list[str]] = {}
    for path, contributions in by_path.items():
        for commit, attribution in contributions:
            if attribution.outcome == "unapproved" and matcher.find_matches(path):
                refused.setdefault(commit.id, []).append(path)
    for commit in change.commits:
        if commit.id in refused and commit.parents:
            prefix = evaluator.history.get_tree(commit.id).prefix
            patch_id = compute_patch_id(worktree_root, prefix, commit, scope, evaluator.globs)
            subject = commit.subject or git.try_read_output(
                worktree_root, "log", "-1", "--format=%s", commit.id, "--"
            )
            yield UncoveredCommit(
                commit.id, subject, refused[commit.id], commit.authored_at, patch_id
            )


def _has_commits_in_scope(project: Project, scope: list[str], revision_range: str) -> bool:
    """Return False if no commit can have changed `scope`. Most approvals end here."""
    pathspecs = list_pathspecs(project.registry, scope)
    # A scope may name files inside a submodule, of which a commit has only the pointer.
    if os.path.exists(project.repository.worktree_root + "/.gitmodules"):
        pathspecs = ["."]
    args = ("rev-list", "-1", "--full-history", "--ignore-missing", revision_range)
    return bool(git.read_output(project.root, *args, "--", *pathspecs))
