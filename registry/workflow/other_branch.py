"""Commits a review on a branch that is not checked out, and pushes it.

No git hook runs, since one could execute code that the author of the branch chose.
"""

import contextlib
import itertools
import shlex
from collections.abc import Iterator

from gate import git
from gate.core.models import ENTRIES_DIRECTORY, MANIFEST_FILE, RECORDS_DIRECTORY
from gate.git.log import list_changed_paths
from registry.queries.branches import REVIEW_BRANCH_PREFIX, Branch, get_short_name
from registry.storage import transaction
from registry.workflow.branch_change import BranchChange
from registry.workspace.errors import CommandError, DeniedError
from registry.workspace.git_writer import GitCommandError, GitWriter
from registry.workspace.project import Project

MAX_LISTED_COMMIT_COUNT = 20
MAX_DIFF_LINE_COUNT = 80
REVIEW_ACTIONS = {"approve", "reject", "revoke"}


class Upstream:
    """A branch on a remote, named by the ref that it is fetched into."""

    def __init__(self, worktree_root: str, ref: str) -> None:
        self.ref = ref
        self.name = get_short_name(ref)
        names = git.read_output(worktree_root, "remote").splitlines()
        remotes = [remote for remote in names if self.name.startswith(remote + "/")]
        if not remotes:
            raise CommandError(
                f"{self.name} belongs to no remote. Check it out, and run this there."
            )
        self.remote = max(remotes, key=len)  # a remote's own name may hold a slash
        self.branch = self.name.removeprefix(self.remote + "/")


class BranchReview:
    """One review of `branch`. `reviewed_paths` are the paths that the reviewer has read."""

    def __init__(self, project: Project, branch: Branch, reviewed_paths: list[str]) -> None:
        self._project = project
        self._writer = GitWriter(project.repository)
        self._writer.disable_hooks()
        self._branch = branch
        self._reviewed_paths = [project.prefix + path for path in reviewed_paths]
        self._original_commit = ""  # the local branch's commit before; empty if it is new
        self.local_name = branch.name  # the branch that holds the commit
        self.upstream = None
        if branch.remote_ref:
            self.upstream = Upstream(project.repository.worktree_root, branch.remote_ref)

    @contextlib.contextmanager
    def lock_branch(self) -> Iterator[None]:
        """Hold the lock and a local branch, which is restored unless the block commits on it."""
        with transaction.lock_repository(self._project.repository):
            self._require_unmoved(self._branch.ref, self._branch.commit)
            self._prepare_local_branch()
            try:
                yield
            finally:
                if self._resolve_tip() == self._branch.commit:
                    self._restore_local_branch()

    def start_change(self) -> BranchChange:
        return BranchChange(self._project, self._writer, self.local_name, self._resolve_tip())

    def list_unpushed_commits(self) -> list[str]:
        """Return the hash and subject of each commit that the remote lacks, except reviews."""
        assert self.upstream
        columns = "%h%x00%p%x00%(trailers:key=Contract-Action,valueonly,separator=%x20)%x00%s"
        revisions = f"{self.upstream.ref}..{self._branch.commit}"
        rows = git.read_nul_fields(
            self._project.repository.worktree_root, "log", f"--format={columns}", revisions, "--"
        )
        return [
            f"{commit} {subject}"
            for commit, parents, actions, subject in itertools.batched(rows, 4, strict=True)
            if not self._is_review_commit(commit, parents.split(), set(actions.split()))
        ]

    def _is_review_commit(self, commit: str, parents: list[str], actions: set[str]) -> bool:
        if len(parents) != 1 or not actions or not actions <= REVIEW_ACTIONS:
            return False
        prefixes = tuple(
            f"{self._project.prefix}{name}/"
            for name in (MANIFEST_FILE, ENTRIES_DIRECTORY, RECORDS_DIRECTORY)
        )
        paths = list_changed_paths(self._project.repository.worktree_root, parents[0], commit)
        return all(f"{path}/".startswith(prefixes) for path in paths)

    def fetch(self) -> None:
        """Fetch the upstream. Raise DeniedError if it has commits that were not reviewed."""
        assert self.upstream
        refspec = f"+refs/heads/{self.upstream.branch}:{self.upstream.ref}"
        options = ("--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules")
        try:
            self._writer.run("fetch", *options, "--", self.upstream.remote, refspec)
        except GitCommandError as error:
            raise CommandError(f"cannot reach {self.upstream.name}: {error}") from None
        if self._branch.is_remote or not self._contains(self._branch.commit, self.upstream.ref):
            self._require_unmoved(self.upstream.ref, self._branch.commit)

    def push(self) -> None:
        """Push the review. Raise DeniedError if that would publish any other commit."""
        assert self.upstream
        if commits := self.list_unpushed_commits():
            lines = [
                f"the review is committed on {self.local_name}, but nothing was pushed, because "
                f"{self.upstream.name} lacks these commits too:",
                *commits[:MAX_LISTED_COMMIT_COUNT],
                f"To publish them with the review, run `{self.format_push_command()}`.",
            ]
            raise DeniedError("\n".join(lines))
        try:
            options = ("--quiet", "--no-follow-tags", "--recurse-submodules=no")
            refspec = f"refs/heads/{self.local_name}:refs/heads/{self.upstream.branch}"
            self._writer.run("push", *options, "--", self.upstream.remote, refspec)
        except GitCommandError as error:
            try:
                self.fetch()
            except DeniedError:
                self._restore_local_branch()
                raise
            except CommandError:  # the push's own error is more informative
                pass
            raise CommandError(
                f"{error}\nThe review is committed on {self.local_name}. Send it with "
                f"`{self.format_push_command()}`."
            ) from None
        if not self._original_commit or self.local_name.startswith(REVIEW_BRANCH_PREFIX):
            self._writer.run("branch", "--quiet", "-D", "--", self.local_name)

    def format_push_command(self) -> str:
        assert self.upstream
        refspec = self.local_name
        if self.local_name != self.upstream.branch:
            refspec += ":" + self.upstream.branch
        return shlex.join(["git", "push", self.upstream.remote, refspec])

    def _prepare_local_branch(self) -> None:
        """For a remote branch, use the local branch of its name if that is free, or a new one."""
        if not self._branch.is_remote:
            # This moves nothing. Git refuses it if the branch has been checked out meanwhile.
            self._writer.run(
                "branch", "--force", "--no-track", "--", self.local_name, self._branch.ref
            )
            self._original_commit = self._branch.commit
            return
        assert self.upstream
        name = self.upstream.branch
        fallback_names = (f"{REVIEW_BRANCH_PREFIX}{number}/{name}" for number in itertools.count(1))
        for candidate in itertools.chain([name], fallback_names):
            self.local_name = candidate
            self._original_commit = self._resolve_tip()
            if self._original_commit and not self._contains(
                self._branch.commit, self._original_commit
            ):
                continue
            # Git refuses if the branch is checked out, or its name clashes with another's.
            move = (
                "branch",
                "--quiet",
                "--force",
                "--track",
                "--",
                self.local_name,
                self._branch.ref,
            )
            try:
                self._writer.run(*move)
            except GitCommandError:
                if self.local_name != name and not self._original_commit:
                    raise
            else:
                return

    def _restore_local_branch(self) -> None:
        if self._original_commit:
            self._writer.run("update-ref", f"refs/heads/{self.local_name}", self._original_commit)
        else:
            self._writer.run("branch", "--quiet", "-D", "--", self.local_name)

    def _resolve_tip(self) -> str:
        return git.resolve_commit(
            self._project.repository.worktree_root, f"refs/heads/{self.local_name}"
        )

    def _contains(self, commit: str, ancestor: str) -> bool:
        worktree_root = self._project.repository.worktree_root
        ancestor_id = git.resolve_commit(worktree_root, ancestor)
        return bool(ancestor_id) and git.is_ancestor(worktree_root, ancestor_id, commit)

    def _require_unmoved(self, ref: str, expected_commit: str) -> None:
        worktree_root = self._project.repository.worktree_root
        tip = git.resolve_commit(worktree_root, ref)
        if tip == expected_commit:
            return
        if not tip:
            raise DeniedError(f"{get_short_name(ref)} has been deleted, so nothing was changed.")
        log = ("log", f"-{MAX_LISTED_COMMIT_COUNT}", "--no-color", "--format=%h %an: %s")
        commits = (
            git.try_read_output(worktree_root, *log, f"{expected_commit}..{tip}")
            or "(commits were taken off it)"
        )
        options = ("--no-color", "--no-ext-diff", "--no-textconv")
        diff = git.try_read_output(
            worktree_root, "diff", *options, expected_commit, tip, "--", *self._reviewed_paths
        ).splitlines()
        if len(diff) > MAX_DIFF_LINE_COUNT:
            diff[MAX_DIFF_LINE_COUNT:] = [f"and {len(diff) - MAX_DIFF_LINE_COUNT:,} more lines"]
        lines = [
            f"{get_short_name(ref)} has moved, so nothing was changed. New there:",
            commits,
            *diff,
        ]
        raise DeniedError("\n".join([*lines, "Run this again to review its current version."]))
