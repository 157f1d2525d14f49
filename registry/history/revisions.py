"""Resolves the revisions that a user names."""

from gate import git
from registry.workspace.errors import CommandError

_REF_KINDS = ("tags", "heads", "remotes")


def require_commit(worktree_root: str, revision: str) -> str:
    commit_id = git.resolve_commit(worktree_root, revision)
    if not commit_id:
        raise CommandError(f"git knows no commit '{revision}'. Check the name, or fetch it first.")
    # git would prefer a tag, which anyone who can push may have created.
    candidates = [f"refs/{kind}/{revision}" for kind in _REF_KINDS]
    refs = git.read_output(worktree_root, "for-each-ref", "--format=%(refname)", "--", *candidates)
    matches = [ref for ref in candidates if ref in refs.split("\n")]
    if len(matches) > 1:
        raise CommandError(f"'{revision}' is ambiguous. Write {matches[-1]}.")
    return commit_id
