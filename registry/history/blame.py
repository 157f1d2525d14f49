"""For each range of a file's lines: the commit, and the contracts that it was under."""

import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from gate import git
from gate.core.models import MANIFEST_FILE
from gate.git.log import Commit
from gate.git.objects import get_object_reader
from gate.git.repository import Repository
from gate.git.trees import GitTree
from gate.history.attribution import CREDITED_OUTCOMES, STRICTEST_FIRST, Attribution, Grant, Outcome
from gate.history.evaluator import CommitEvaluator
from gate.history.project_history import has_manifest, read_shallow_commits
from gate.index.evaluator import PathEvaluator
from registry.queries.paths import unquote_git_path
from registry.queries.progress import Progress
from registry.workspace.errors import CommandError

BINARY_TEST_BYTES = 8000  # git calls a file binary if it has a NUL within these


class Origin(NamedTuple):
    """The field names are the keys of `blame --json`."""

    outcome: Outcome
    path: str  # the file's name in that commit, from the worktree root
    commit: str | None = None
    at: str | None = None
    contracts: tuple[str, ...] = ()
    approvers: tuple[str, ...] = ()
    revoked: tuple[str, ...] = ()  # those of `contracts` that were revoked or rejected since


class LineRange(NamedTuple):
    start: int
    end: int
    origin: Origin
    is_renamed: bool  # since that commit


def blame_file(argument: str, lines: tuple[int, int] | None, progress: Progress) -> list[LineRange]:
    """Blame the file as it is in the work tree, or the range `lines` of it."""
    repository, path = _locate_file(argument)
    if not _count_lines(repository.worktree_root, path, lines):
        return []
    resolver = _BlameResolver(repository, path)
    # git gives the newest commit first, and neighbouring commits share most of their objects.
    hunks = [
        LineRange(start, end, resolver.find_origin(commit_id, name), is_renamed=name != path)
        for start, end, commit_id, name in progress(
            _iter_hunks(repository.worktree_root, path, lines), "Lines"
        )
    ]
    ranges: list[LineRange] = []
    for hunk in sorted(hunks):
        if ranges and ranges[-1].origin == hunk.origin:
            ranges[-1] = ranges[-1]._replace(end=hunk.end)
        else:
            ranges.append(hunk)
    return ranges


class _BlameResolver:
    def __init__(self, repository: Repository, path: str) -> None:
        self._repository = repository
        self._directory = os.path.dirname(f"{repository.worktree_root}/{path}")
        self._shallow_commits = read_shallow_commits(repository)
        self._evaluators: dict[str, CommitEvaluator] = {}
        self._origins: dict[tuple[str, str], Origin] = {}

    def find_origin(self, commit_id: str, path: str) -> Origin:
        if not commit_id.strip("0"):
            return Origin("uncommitted", path)
        if (commit_id, path) not in self._origins:
            commit = get_object_reader(self._repository.worktree_root).read_commit(commit_id)
            self._origins[commit_id, path] = self._evaluate_file(commit, path)
        return self._origins[commit_id, path]

    def _evaluate_file(self, commit: Commit, path: str) -> Origin:
        if commit.id in self._shallow_commits and commit.parents:
            return Origin("shallow", path)
        attributions = [Attribution("before-gate")]
        revoked: set[Grant] = set()
        for prefix in (path[: slash.end()] for slash in re.finditer("^|/", path)):
            worktree_root, revisions = self._repository.worktree_root, [commit.id, *commit.parents]
            if any(has_manifest(GitTree(worktree_root, prefix, one)) for one in revisions):
                evaluator = self._get_evaluator(prefix)
                found = evaluator.evaluate_commit(commit, [path[len(prefix) :]])
                own_grants = (grant for item in found.values() for grant in item.grants)
                revoked |= {grant for grant in own_grants if evaluator.is_revoked_since(grant)}
                attributions += found.values() or [Attribution("unprotected")]
        outcome = min((item.outcome for item in attributions), key=STRICTEST_FIRST.index)
        grants = [grant for item in attributions for grant in item.grants]
        if outcome not in CREDITED_OUTCOMES:
            grants = []
        contracts = tuple(grant.contract_id for grant in grants)
        approvers = tuple(sorted({email for grant in grants for email in grant.approvers}))
        revoked_ids = tuple(grant.contract_id for grant in grants if grant in revoked)
        return Origin(
            outcome, path, commit.id, commit.authored_at, contracts, approvers, revoked_ids
        )

    def _get_evaluator(self, prefix: str) -> CommitEvaluator:
        if prefix not in self._evaluators:
            paths = PathEvaluator()
            project_root = f"{self._repository.worktree_root}/{prefix}".rstrip("/")
            if not paths.has_manifest(project_root):  # it has moved, and its records with it
                project_root = paths.find_project_roots(self._directory)[0]
            registry = paths.get_registry(project_root)
            self._evaluators[prefix] = CommitEvaluator(self._repository, prefix, None, registry)
        return self._evaluators[prefix]


def _locate_file(argument: str) -> tuple[Repository, str]:
    """Return the file's repository, and its path from the worktree root."""
    file = os.path.realpath(argument)
    if os.path.isdir(file):
        raise CommandError(f"{argument} is a directory. Name a file.")
    if not os.path.isfile(file):
        raise CommandError(
            f"there is no file {argument}. If it is gone, try `contracts which --at`."
        )
    repository = Repository.discover(os.path.dirname(file))
    if repository is None:
        raise CommandError(f"{argument} is not in a git repository, so it has no history.")
    project_roots = PathEvaluator().find_project_roots(os.path.dirname(file))
    if not project_roots:
        raise CommandError(f"{argument} is under no {MANIFEST_FILE}, so no contract is behind it.")
    if not f"{project_roots[0]}/".startswith(repository.worktree_root + "/"):
        raise CommandError(
            f"{argument} is in a submodule or nested repository, whose history has no contracts. "
            "`contracts show ID` lists the commits that moved a submodule's pointer."
        )
    return repository, file.removeprefix(repository.worktree_root + "/")


def _count_lines(worktree_root: str, path: str, lines: tuple[int, int] | None) -> int:
    """Raise CommandError for an untracked or binary file, or if `lines` is past its end."""
    if not git.read_nul_fields(worktree_root, "ls-files", "--", path):
        raise CommandError(f"{path} is not tracked by git, so no commit or contract is behind it.")
    with open(f"{worktree_root}/{path}", "rb") as file:
        if b"\0" in file.read(BINARY_TEST_BYTES):
            raise CommandError(
                f"{path} is a binary file, and has no lines. Find its commit with `git log`, "
                "and ask `contracts which --at COMMIT`."
            )
        file.seek(0)
        count = sum(1 for _ in file)
    if lines and lines[1] > count:
        raise CommandError(
            f"line {lines[1]} is past the end of {path}, whose last line is {count}."
        )
    return count


def _iter_hunks(
    worktree_root: str, path: str, lines: tuple[int, int] | None
) -> Iterator[tuple[int, int, str, str]]:
    """Yield each hunk's first line, last line, commit, and the file's name in that commit."""
    if not git.resolve_commit(worktree_root, "HEAD"):
        raise CommandError("there is no commit yet, so none is behind these lines.")
    # A commit that the user's settings would skip still changed the line.
    options = ["--incremental", "--no-textconv", "--no-ignore-revs-file"]
    if lines:
        options.append(f"-L{lines[0]},{lines[1]}")
    output = git.stream_fields(worktree_root, "\n", "blame", *options, "--", path)
    for header in output:
        commit_id, _, start, count = header.split()
        name = next(line for line in output if line.startswith("filename "))
        name = unquote_git_path(name.removeprefix("filename "))
        yield int(start), int(start) + int(count) - 1, commit_id, name
