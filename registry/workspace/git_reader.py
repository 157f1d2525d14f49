"""Reads a repository's git config, identity, branch and status."""

import os

from gate import git
from gate.git.repository import Repository
from registry.workspace.errors import CommandError


def get_config(repository: Repository, key: str, *options: str) -> str:
    """Return the value of `key`, or "" if it is unset. `options` are those of `git config`."""
    return git.try_read_output(repository.worktree_root, "config", *options, "--get", key)


def get_author_email(repository: Repository) -> str:
    """Return the email that a commit would get. Raise CommandError if git would guess it."""
    status, identity, _ = git.start_command(
        repository.worktree_root, "-c", "user.useConfigOnly=true", "var", "GIT_AUTHOR_IDENT"
    ).finish()
    email = os.fsdecode(identity).rpartition("<")[2].partition(">")[0]
    if status or not email:
        raise CommandError(
            "git does not know who you are. Run `git config user.name NAME` and "
            "`git config user.email EMAIL`."
        )
    return email


def get_branch(repository: Repository) -> str:
    """Return the branch that is checked out, or "" if HEAD is detached."""
    ref = git.try_read_output(repository.worktree_root, "symbolic-ref", "--quiet", "HEAD")
    return ref.removeprefix("refs/heads/")


def get_status(repository: Repository, paths: list[str], ignored: bool = True) -> dict[str, str]:
    """Return the two-letter status code of each changed file at or below `paths`."""
    options = ["--porcelain", "--no-renames", "-uall"]
    if ignored:
        options.append("--ignored=matching")
    rows = git.read_nul_fields(repository.worktree_root, "status", *options, "--", *paths)
    return {row[3:]: row[:2] for row in rows}


def get_git_path(repository: Repository, name: str) -> str:
    """Return the absolute path of `name` in the git directory, as `rev-parse --git-path` does."""
    process = git.start_command(repository.worktree_root, "rev-parse", "--git-path", name)
    return os.path.join(repository.worktree_root, git.finish_command(process).removesuffix("\n"))
