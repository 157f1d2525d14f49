"""Reads a pull request from the forge, and finds its commits in the clone."""

import contextlib
import os
import re
import subprocess
from datetime import datetime
from functools import cache
from typing import Any

from gate import git
from gate.core.text import format_timestamp
from gate.git.log import Commit, iter_log, read_diff, read_log
from gate.git.objects import get_object_reader
from gate.git.repository import Repository
from gate.git.trees import GitTree
from gate.history.contents import find_merge_changes
from registry.check.changeset import Changeset
from registry.check.checker import find_project_change
from registry.check.project import ProjectChange, ReviewOverlay
from registry.forge.approvals import build_approvals
from registry.forge.client import ForgeClient, ForgeError, require_expected_fields
from registry.forge.reviews import PullRequest, Review, select_reviews

FETCH_TIMEOUT_SECONDS = 300
# GitHub's and Gitea's spellings. Any other state replaces the reviewer's earlier verdict.
NEUTRAL_STATES = ("COMMENTED", "COMMENT", "PENDING", "REQUEST_REVIEW")
# After one of these, the same head has another diff than the one that was reviewed.
BASE_CHANGE_EVENTS = (
    "base_ref_changed",
    "base_ref_force_pushed",
    "automatic_base_change_succeeded",
    "change_target_branch",
)


class PullRequestReader:
    def __init__(self, client: ForgeClient, repository: Repository) -> None:
        name = os.environ.get("GITHUB_REPOSITORY", "")
        if not re.fullmatch(r"[\w-][\w.-]*/[\w.-]+", name, re.ASCII):
            raise ForgeError("GITHUB_REPOSITORY is not set to the repository's OWNER/NAME.")
        self._client = client
        self._path = f"/repos/{name}"
        self._repository = repository
        self._worktree_root = repository.worktree_root
        self.read_pull_request = cache(self._read_pull_request)

    def build_overlay(self, project: ProjectChange, pull_request: PullRequest) -> ReviewOverlay:
        """Return the approvals of its reviews, and confirm the review records that it adds."""
        overlay = self._build_approvals(project, pull_request)
        claims = [record for record in project.added_approvals if record.via == "review"]
        numbers = (record.review.get("pull_request") for record in claims)
        for number in sorted({n for n in numbers if isinstance(n, int) and n > 0}):
            merged = self.read_pull_request(number)
            if self.is_merged_into(merged, project.change.base, project.change.head.id):
                rebuilt = self.build_merged_approvals(merged, project.registry.project_root)
                expected = {record.get_signed_bytes() for record in rebuilt.approvals}
                overlay.confirmed_hashes |= {
                    record.hash for record in claims if record.get_signed_bytes() in expected
                }
        return overlay

    def is_merged_into(self, pull_request: PullRequest, *revisions: str) -> bool:
        root, merge_id = self._worktree_root, pull_request.merge_id
        if not merge_id or not git.resolve_commit(root, merge_id):
            return False
        return any(git.is_ancestor(root, merge_id, revision) for revision in revisions)

    def build_merged_approvals(self, pull_request: PullRequest, project_root: str) -> ReviewOverlay:
        """Return the approvals of a merged pull request, for the commits that it became."""
        if not pull_request.commit_ids:  # no review counts
            return ReviewOverlay()
        base_id = self._find_merge_start(pull_request)
        change = Changeset.read_range(self._repository, base_id, pull_request.merge_id)
        project = find_project_change(change, project_root)
        return self._build_approvals(project, pull_request) if project else ReviewOverlay()

    def _build_approvals(self, project: ProjectChange, pull_request: PullRequest) -> ReviewOverlay:
        reviews, notes = select_reviews(pull_request, project.base_settings.config.accounts)
        for review in reviews.values():
            self._fetch_commit(review.commit_id)  # a force push may have replaced it
        change = project.change
        # The head may be a squash or a merge. Its content is compared with the reviewed head's.
        own_ids = {change.head.id, *pull_request.commit_ids}
        commits = read_log(self._worktree_root, f"{change.base}..{change.head.id}", "--")
        if reviews and all(commit.id != pull_request.head_id for commit in commits):
            keys = self._read_rebase_keys(pull_request)
            own_ids |= {commit.id for commit in commits if _get_rebase_key(commit) in keys}
        overlay = build_approvals(
            project, pull_request, reviews, [commit for commit in commits if commit.id in own_ids]
        )
        overlay.notes[:0] = notes
        return overlay

    def _read_rebase_keys(self, pull_request: PullRequest) -> list[object]:
        ids = sorted(pull_request.commit_ids)
        return list(map(_get_rebase_key, iter_log(self._worktree_root, "--no-walk", *ids, "--")))

    def _find_merge_start(self, pull_request: PullRequest) -> str:
        """Return the commit that the base branch had before the merge, squash or rebase."""
        keys = self._read_rebase_keys(pull_request)
        start_id = pull_request.merge_id + "^"
        log = iter_log(self._worktree_root, "--first-parent", pull_request.merge_id, "--")
        with contextlib.closing(log):
            for commit in log:
                if _get_rebase_key(commit) not in keys:
                    break
                # A commit that the branch started from was not in the reviewed diff.
                if commit.id not in pull_request.commit_ids and git.is_ancestor(
                    self._worktree_root, commit.id, pull_request.head_id
                ):
                    break
                keys.remove(_get_rebase_key(commit))
                start_id = commit.id + "^"
        if not git.resolve_commit(self._worktree_root, start_id):
            raise ForgeError("this clone lacks the merge's parent. Run `git fetch --unshallow`.")
        return start_id

    def _read_pull_request(self, number: int) -> PullRequest:
        client, path = self._client, f"{self._path}/pulls/{number}"
        with require_expected_fields(path):
            fields = client.read_object(path)
            head_id = _parse_commit_id(fields["head"]["sha"])
            # Until the merge, GitHub has a test merge in that field.
            merge_id = _parse_commit_id(fields["merge_commit_sha"]) if fields["merged"] else ""
            reviews = [
                _parse_review(item)
                for item in client.read_list(f"{path}/reviews")
                if item["state"] not in NEUTRAL_STATES and item["user"]  # null once deleted
            ]
            pull_request = PullRequest(number, head_id, merge_id, reviews)
            if not any(review.is_approval for review in reviews):
                return pull_request
            commits = client.read_list(f"{path}/commits")
            commit_ids = frozenset(_parse_commit_id(item["sha"]) for item in commits)
            if len(commits) < fields.get("commits", 0):  # GitHub lists 250
                return pull_request._replace(has_unlisted_commits=True)
            if not commits:  # the base has all of it
                return pull_request._replace(reviews=[])
            if head_id not in commit_ids:
                raise ForgeError(f"pull request {number} changed meanwhile. Run this again.")
            if not self._fetch_commit(head_id):
                raise ForgeError(
                    f"this clone lacks commit {head_id[:10]}, and cannot fetch it from origin. "
                    f"Run `git fetch REMOTE refs/pull/{number}/head`."
                )
            authored = [item for item in commits if not self._is_clean_merge(item["sha"])]
            roles = [(item, role) for item in authored for role in ("author", "committer")]
            users = [fields["user"], *(item[role] for item, role in roles)]
            events = client.read_list(f"{self._path}/issues/{number}/timeline")
            base_changes = [
                _parse_time(event["created_at"])
                for event in events
                if event.get("event", event.get("type")) in BASE_CHANGE_EVENTS
            ]
            return pull_request._replace(
                commit_ids=commit_ids,
                author_ids=frozenset(int(user["id"]) for user in users if user),
                author_emails=frozenset(
                    item["commit"][role]["email"].lower() for item, role in roles
                ),
                base_changed_at=max(base_changes, default=""),
            )

    def _is_clean_merge(self, commit_id: str) -> bool:
        """Whoever only updates the branch from its base is no author."""
        root = self._worktree_root
        commit = get_object_reader(root).read_commit(commit_id)
        if len(commit.parents) < 2:
            return False
        paths = {path for parent in commit.parents for path in read_diff(root, parent, commit_id)}
        parents = [GitTree(root, "", parent) for parent in commit.parents]
        return not find_merge_changes(root, commit, (parents, GitTree(root, "", commit_id)), paths)

    def _fetch_commit(self, commit_id: str) -> bool:
        """Fetch `commit_id` from origin unless the clone has it. Return whether it has it now."""
        root = self._worktree_root
        if not git.resolve_commit(root, commit_id):
            options = ("--no-tags", "--no-write-fetch-head", "--no-recurse-submodules")
            try:
                subprocess.run(  # its output is dropped, since a remote's URL may hold a token
                    ["git", "-C", root, "fetch", *options, "origin", commit_id],
                    env={**os.environ, "GIT_TERMINAL_PROMPT": "0"},
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                    timeout=FETCH_TIMEOUT_SECONDS,
                    check=False,
                )
            except subprocess.TimeoutExpired:
                raise ForgeError(f"git fetch: timeout after {FETCH_TIMEOUT_SECONDS} s.") from None
        return bool(git.resolve_commit(root, commit_id))


def _get_rebase_key(commit: Commit) -> object:
    """Return what a rebase keeps of `commit`."""
    return commit.author_email, commit.author_time, commit.subject


def _parse_review(item: Any) -> Review:
    # GitHub changes the state of a dismissed review, and Gitea sets a flag.
    is_approval = item["state"] == "APPROVED" and not item.get("dismissed")
    # GitHub has null for a commit that it has garbage-collected.
    commit_id = _parse_commit_id(item["commit_id"]) if item["commit_id"] else ""
    return Review(
        _parse_time(item["submitted_at"]),
        int(item["id"]),
        int(item["user"]["id"]),
        commit_id,
        is_approval and bool(commit_id),
    )


def _parse_commit_id(text: str) -> str:
    if not re.fullmatch(r"[0-9a-f]{40}|[0-9a-f]{64}", text):
        raise ValueError(text)
    return text


def _parse_time(text: str) -> str:
    """Gitea gives times in the server's zone."""
    return format_timestamp(int(datetime.fromisoformat(text).timestamp()))
