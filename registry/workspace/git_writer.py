"""Runs the git commands that change a repository. GitPython is imported with the first one."""

import os
lazy from collections.abc import Callable
lazy from typing import BinaryIO

lazy import git

from gate.git import NO_GIT, try_read_output
from gate.git.repository import Repository
from registry.workspace.errors import CommandError
from registry.workspace.git_reader import get_config, get_git_path

# A sparse index would collapse a new record's directory before the record is committed.
# core.safecrlf would refuse a document for its line endings, which no digest depends on.
GIT_ARGV = ("git", "-c", "index.sparse=false", "-c", "core.safecrlf=false")
IDENTITY_SETTINGS = ("user.name", "user.email")
SIGNING_KEY_SETTING = "user.signingkey"
# GitPython sets these to C, and git's hooks and signing programs would inherit that.
LOCALE_VARIABLES = ("LC_ALL", "LANGUAGE")


class GitCommandError(CommandError):
    """A git command exited with a nonzero status."""


class GitWriter:
    """Writes to `repository` with the identity, signing key and hooks of `user_repository`.

    They differ when the user reviews a contract in another worktree. There, a relative path in
    git's config would resolve to files that the author of that worktree's branch controls.
    """

    def __init__(self, repository: Repository, user_repository: Repository | None = None) -> None:
        self.repository = repository
        self.user_repository = user_repository or repository
        self._options: list[str] = []
        self._environment = {name: os.environ.get(name) for name in LOCALE_VARIABLES}
        if self.user_repository.worktree_root != repository.worktree_root:
            for name, value in _read_user_settings(self.user_repository).items():
                if value:
                    self._options += ["-c", f"{name}={value}"]

    def disable_hooks(self) -> None:
        """Disable the hooks directory, the hooks in git's config, and the fsmonitor hook."""
        query = ("config", "-z", "--name-only", "--get-regexp", r"^hook\..+\.event$")
        keys = try_read_output(self.repository.worktree_root, *query).split("\0")[:-1]
        self._options += ["-c", f"core.hooksPath={os.devnull}", "-c", "core.fsmonitor="]
        # Unlike `-c`, `--config-env` accepts a hook name that contains `=`.
        self._environment["CONTRACTS_HOOK_ENABLED"] = "false"
        for key in keys:
            section = key.removesuffix(".event")
            self._options.append(f"--config-env={section}.enabled=CONTRACTS_HOOK_ENABLED")

    def try_run(
        self, *args: str, stdin: BinaryIO | None = None, on_start: Callable[[], None] | None = None
    ) -> tuple[int, str, str]:
        """Run git with `args`, and return its exit status, stdout and stderr.

        `on_start` is called while git runs.
        """
        os.environ.setdefault("GIT_PYTHON_REFRESH", "quiet")  # report a missing git below
        try:
            # Not `Repo.git`: `Repo` parses files that only git itself fully understands.
            handle = git.Git(self.repository.worktree_root).execute(
                [*GIT_ARGV, *self._options, *args],
                istream=stdin,
                env=self._environment,
                as_process=True,
                # For `--pathspec-from-file` and `commit --file`. The options are constants, and
                # paths and messages go through files or follow `--`.
                allow_unsafe_options=True,
            )
        except git.GitCommandNotFound:
            raise CommandError(NO_GIT) from None
        process = handle.proc
        assert process
        try:
            if on_start:
                on_start()
            out, err = (os.fsdecode(data).removesuffix("\n") for data in process.communicate())
        except BaseException:  # git must not go on to commit while the caller rolls back
            process.terminate()
            process.wait()
            raise
        return process.returncode, out, err

    def run(
        self, *args: str, stdin: BinaryIO | None = None, on_start: Callable[[], None] | None = None
    ) -> str:
        """Run git with `args`, and return its stdout. Raise GitCommandError if it fails."""
        status, out, err = self.try_run(*args, stdin=stdin, on_start=on_start)
        if status:
            output = "\n".join(filter(None, (out.strip(), err.strip()))) or f"exit status {status}"
            raise GitCommandError(f"git {args[0]} failed:\n{output[-2000:]}")
        return out


def _read_user_settings(repository: Repository) -> dict[str, str]:
    """Return the identity, signing key and hooks directory of `repository`, with absolute paths."""
    settings = {
        name: get_config(repository, name) for name in (*IDENTITY_SETTINGS, SIGNING_KEY_SETTING)
    }
    key_file = os.path.join(repository.worktree_root, settings[SIGNING_KEY_SETTING])
    if os.path.isfile(key_file):
        settings[SIGNING_KEY_SETTING] = key_file
    settings["core.hooksPath"] = get_git_path(repository, "hooks")
    return settings


def to_pathspecs(paths: list[str]) -> list[str]:
    # Not --literal-pathspecs, which the user's commit hooks would inherit.
    return [f":(literal){path}" for path in paths]
