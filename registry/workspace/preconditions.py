"""Checks the conditions that every command needs of a repository."""

import os
lazy import shlex
lazy import tempfile

from gate import git
from gate.core.errors import Diagnostic
from gate.core.models import MANIFEST_FILE
from gate.git.repository import Repository
from registry.workspace.errors import CommandError, DeniedError
from registry.workspace.project import Project


def check_git_access(repository: Repository) -> Diagnostic | None:
    status, _, err = git.start_command(repository.worktree_root, "rev-parse", "--git-dir").finish()
    message = os.fsdecode(err)
    if status == 0:
        return None
    worktree_root = repository.worktree_root
    if "safe.directory" in message:  # the one part of git's message that is never translated
        return Diagnostic.create(
            "error",
            f"git refuses to work in {worktree_root}, which another user owns (safe.directory).",
            "If you trust it, run `git config --global --add safe.directory "
            f"{shlex.quote(worktree_root)}`.",
        )
    return Diagnostic.create(
        "error",
        f"git cannot work in {worktree_root}: {' '.join(message.split())}",
        "Fix that first.",
    )


def check_git_directory_writable(repository: Repository) -> Diagnostic | None:
    """Check the git directory, where the hook keeps its index and its shell snapshots."""
    for directory in (repository.common_dir, repository.git_dir, repository.state_directory):
        try:
            if os.path.lexists(directory):
                tempfile.TemporaryFile(dir=directory).close()
        except OSError as error:
            return Diagnostic.create(
                "error",
                f"The git directory cannot be written ({directory}: {error.strerror}), "
                "so no shell command would be checked.",
                "Make that a directory that you can write to.",
            )
    return None


def require_usable(repository: Repository) -> None:
    if failure := check_git_access(repository) or check_git_directory_writable(repository):
        raise CommandError(f"{failure.message} {failure.remediation}")


def find_main_worktree_project(project: Project) -> str | None:
    """Return the main worktree's project root, if only that worktree has a manifest."""
    main = project.repository.get_main_worktree()
    if main is None or project.tree.read_file(MANIFEST_FILE, 0) is not None:
        return None
    project_root = project.repository.map_to_main_worktree(project.root)
    if not os.path.exists(f"{project_root}/{MANIFEST_FILE}"):
        return None
    return project_root


def require_own_manifest(project: Project) -> None:
    """Refuse a second `init` in a linked worktree, which would conflict with the first."""
    if main_root := find_main_worktree_project(project):
        raise DeniedError(
            f"this worktree has no manifest, so the one in {main_root} applies. Run this there."
        )
