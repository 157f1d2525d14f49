"""Finds the commits that were created since a snapshot, and those that were rewritten.

It compares refs and ancestry, and never reads how a tool described its work in the reflog.
"""

import os
from functools import cache, cached_property

from gate import git
from gate.git.files import read_file
from gate.git.repository import Repository
from gate.hook.shell.detect.refs import read_refs, resolve_commits
from gate.hook.shell.detect.snapshot import get_change_time_ns
lazy from gate.git import log
lazy from gate.git.log import Commit
lazy from gate.git.objects import get_object_reader
lazy from gate.git.write_log import WriteLog
lazy from gate.hook.shell.detect.snapshot import Snapshot, Status

MAX_COMMIT_COUNT = 1000
JJ_COMMITS = "--glob=refs/jj/keep/*"  # jj keeps each of its commits reachable from these refs
SECOND_NS = 1_000_000_000


class History:
    def __init__(self, snapshot: Snapshot, status: Status, write_log: WriteLog) -> None:
        self._snapshot = snapshot
        self._root = snapshot["worktree_root"]
        self._start_ns = snapshot["timestamp_ns"]
        self._repository = Repository(self._root)
        self.head = status.head
        self.refs = read_refs(self._repository)
        self.is_ancestor = cache(self._is_ancestor)
        self.list_rewritten_commits = cache(self._list_rewritten_commits)
        # When each commit of a `contracts` command since the snapshot was finished.
        self.gate_commit_times = {
            commit_id: time_ns
            for commit_id, time_ns in write_log.commits.items()
            if time_ns > self._start_ns
        }
        jj_operations = self._root + "/.jj/repo/op_heads/heads"
        self.has_jj_operation = os.path.isdir(jj_operations) and self._is_new(jj_operations)
        self.new_commits = {commit.id: commit for commit in self._find_new_commits()}

    @cached_property
    def head_changes(self) -> set[str]:
        """The paths that differ between the snapshot's HEAD and the current one."""
        return self.list_changes_since_snapshot(self.head)

    def list_changes_since_snapshot(self, commit_id: str) -> set[str]:
        old_id = self._snapshot["head"]
        if old_id == commit_id:
            return set()
        revisions = [revision or git.get_empty_tree(self._root) for revision in (old_id, commit_id)]
        return set(log.list_changed_paths(self._root, *revisions))

    def is_on_starting_branch(self, commit: Commit) -> bool:
        """Return whether `commit` extends or rewrites what was checked out at the snapshot."""
        tip = self.refs["branches"].get(self._snapshot["branch"], self.head)
        return self.is_ancestor(commit.id, tip) or self.is_ancestor(
            self._snapshot["head"], commit.id
        )

    def find_fork(self, commit_id: str) -> str:
        """Return the nearest first-parent ancestor of `commit_id`, or itself, that is not new."""
        while commit_id in self.new_commits:
            commit_id = get_parent(self.new_commits[commit_id])
        return commit_id

    @cached_property
    def rewritten_tips(self) -> list[str]:
        """The tips from which a rebase, reset, amend or branch deletion has moved away."""
        snapshot, branches = self._snapshot, self.refs["branches"]
        revisions = [
            old_id
            for name, old_id in snapshot["refs"]["branches"].items()
            if not self.is_ancestor(old_id, branches.get(name, ""))
        ]
        revisions.append(snapshot["rebase_origin"])
        if not snapshot["branch"]:
            revisions.append(snapshot["head"])
        if self._is_new(self._repository.git_dir + "/ORIG_HEAD"):
            revisions.append("ORIG_HEAD")  # for a branch that was created and then rebased
        return list(dict.fromkeys(resolve_commits(self._repository, list(filter(None, revisions)))))

    @cached_property
    def originals(self) -> dict[str, Commit]:
        """By the id of each new commit that rewrites an earlier commit, that commit."""
        originals: dict[str, Commit] = {}
        paired_ids = set()
        for commit in self.new_commits.values():
            for original in self.list_rewritten_commits(self.find_fork(commit.id)):
                is_same = _get_identity(original) == _get_identity(commit)
                if is_same and original.id not in paired_ids:
                    originals[commit.id] = original
                    paired_ids.add(original.id)
                    break
        return originals

    def list_earlier_commits(self, tips: list[str], base: str, *paths: str) -> list[Commit]:
        """Return the commits in `base..tips` that are not new work, parents first.

        `paths` selects the commits that change one of them, and limits their `edits`.
        """
        if not tips:
            return []
        revisions = [*tips, "^" + base] if base else tips
        options = (f"-{MAX_COMMIT_COUNT}", "--no-merges", "--ignore-missing", "--full-diff")
        return [
            commit
            for commit in log.read_log(self._root, *options, *revisions, "--", *paths)
            if commit.id not in self.new_commits
            if commit.id in self.gate_commit_times
            or not is_created_since(self._repository, commit.id, commit.commit_time, self._start_ns)
        ]

    def list_shelved_paths(self) -> set[str]:
        """Return the paths that a new stash, or jj's commit of the working copy, has preserved."""
        stashes = set(self.refs["stashes"]) - set(self._snapshot["refs"]["stashes"])
        commits = []
        if stashes:
            revisions = [stash + suffix for stash in stashes for suffix in ("", "^3")]
            commits += _read_commits(self._root, resolve_commits(self._repository, revisions))
        if self.has_jj_operation:
            base = ["^" + self._snapshot["head"]] if self._snapshot["head"] else []
            commits += log.read_log(self._root, f"-{MAX_COMMIT_COUNT}", JJ_COMMITS, *base, "--")
        return {name for commit in commits for name in commit.edits}

    def is_old_tip(self, commit_id: str) -> bool:
        """Return whether `commit_id` existed at the snapshot."""
        if commit_id in (self._snapshot["head"], *self._snapshot["refs"]["branches"].values()):
            return True
        seconds = get_object_reader(self._root).read_commit(commit_id).commit_time
        return not is_created_since(self._repository, commit_id, seconds, self._start_ns)

    def _is_ancestor(self, ancestor_id: str, commit_id: str) -> bool:
        if not ancestor_id or not commit_id:
            return False
        return ancestor_id == commit_id or git.is_ancestor(self._root, ancestor_id, commit_id)

    def _is_new(self, path: str) -> bool:
        return get_change_time_ns(path) >= self._start_ns

    def _list_rewritten_commits(self, fork: str) -> list[Commit]:
        jj_commits = [JJ_COMMITS] if self.has_jj_operation else []
        return self.list_earlier_commits(self.rewritten_tips + jj_commits, fork)

    def _find_new_commits(self) -> list[Commit]:
        old_branches = self._snapshot["refs"]["branches"]
        old_tips = {self._snapshot["head"], *old_branches.values()}
        tips = {self.head}
        for name, commit_id in self.refs["branches"].items():
            if name not in self.refs["foreign_branches"]:
                tips.add(commit_id)
            elif name in old_branches:  # its commits are another worktree's work
                old_tips.add(commit_id)
        if not (new_tips := tips - old_tips - {""}):
            return []
        revisions = [*new_tips, *("^" + commit_id for commit_id in old_tips if commit_id)]
        # An older commit that no branch reached, such as one from before a reset, is not new.
        candidates = {
            commit_id: (seconds, email)
            for commit_id, seconds, email in _list_committers(self._root, revisions)
            if is_created_since(self._repository, commit_id, seconds, self._start_ns)
        }
        if not candidates:
            return []
        fetched_ids = self._find_fetched(revisions, candidates)
        commit_ids = [commit_id for commit_id in candidates if commit_id not in fetched_ids]
        return _read_commits(self._root, commit_ids[:MAX_COMMIT_COUNT])

    def _find_fetched(self, revisions: list[str], commits: dict[str, tuple[int, str]]) -> set[str]:
        """Return those of `commits` that came from a remote, as opposed to being pushed to one."""
        fetch_head = os.fsdecode(read_file(self._repository.git_dir + "/FETCH_HEAD") or b"")
        revisions = revisions + ["^" + row.split()[0] for row in fetch_head.split("\n") if row]
        unfetched = {row[0] for row in _list_committers(self._root, revisions)}
        unshared = {row[0] for row in _list_committers(self._root, revisions, "--not", "--remotes")}
        if commits.keys() <= unshared:
            return set()
        user_email = git.try_read_output(self._root, "config", "user.email")
        user_email = os.environ.get("GIT_COMMITTER_EMAIL", user_email)
        fetched_ids = set()
        for commit_id in commits.keys() - unshared:
            seconds, email = commits[commit_id]
            # Commit times are in seconds. In the second of the snapshot, FETCH_HEAD decides.
            first_second = self._start_ns // SECOND_NS + (commit_id not in unfetched)
            if seconds < first_second or email != user_email:
                fetched_ids.add(commit_id)
        return fetched_ids


def get_parent(commit: Commit) -> str:
    """Return the first parent, or "" for a root commit."""
    return commit.parents[0] if commit.parents else ""


def is_created_since(repository: Repository, commit_id: str, seconds: int, start_ns: int) -> bool:
    """A loose object's mtime is exact. For a packed one, use the commit time `seconds`."""
    try:
        path = f"{repository.common_dir}/objects/{commit_id[:2]}/{commit_id[2:]}"
        return os.stat(path).st_mtime_ns >= start_ns
    except FileNotFoundError:
        return seconds >= start_ns // SECOND_NS


def rewind_snapshot(snapshot: Snapshot, start_ns: int, rewinds_refs: bool) -> None:
    """Turn a `snapshot` of the present into an estimate of the state at `start_ns`."""
    root = snapshot["worktree_root"]
    snapshot["timestamp_ns"] = start_ns
    for name in list(snapshot["dirty"]):
        if get_change_time_ns(f"{root}/{name}") >= start_ns:
            del snapshot["dirty"][name]
            snapshot["contents"].pop(name, None)
    if not rewinds_refs or not snapshot["head"]:
        return
    repository = Repository(root)
    for commit_id, seconds, _ in _list_committers(root, [snapshot["head"]], "--first-parent"):
        if not is_created_since(repository, commit_id, seconds, start_ns):
            branches = snapshot["refs"]["branches"]
            branches |= {name: commit_id for name in branches if branches[name] == snapshot["head"]}
            snapshot["head"] = commit_id
            return


def _get_identity(commit: Commit) -> tuple[str, int, str]:
    """Return the fields that a rebase preserves."""
    return commit.author_email, commit.author_time, commit.subject


def _list_committers(root: str, revisions: list[str], *options: str) -> list[tuple[str, int, str]]:
    """Return the id, commit time and committer email of each selected commit, newest first."""
    args = ("log", "--topo-order", "--format=%H %ct %ce", "--ignore-missing", "--stdin", *options)
    process = git.start_command(root, *args, "--")
    output = git.finish_command(process, "".join(name + "\n" for name in revisions).encode())
    rows = [line.split(" ", 2) for line in output.split("\n")[:-1]]
    return [(commit_id, int(seconds or 0), email) for commit_id, seconds, email in rows]


def _read_commits(root: str, commit_ids: list[str]) -> list[Commit]:
    """Return the commits in the reverse order of `commit_ids`."""
    if not commit_ids:
        return []
    return list(log.iter_log(root, "--no-walk=unsorted", *commit_ids, "--"))[::-1]
