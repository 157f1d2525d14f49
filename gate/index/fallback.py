"""The last valid committed manifest, which gives warnings while the work tree's is invalid."""

from gate import git
from gate.core.derived_trees import OverlayTree
from gate.core.errors import GateError, InvalidFileError
from gate.core.models import MANIFEST_FILE
from gate.git.repository import Repository
from gate.git.trees import GitTree
from gate.index.loader import load_registry
from gate.rules.decision import Registry
from gate.settings.project import read_manifest

MAX_COMMIT_COUNT = 20


def load_fallback_registry(project_root: str, now: str) -> Registry | None:
    """The result blocks nothing, and warns where it would have blocked."""
    repository = Repository.discover(project_root)
    if repository is None:
        return None
    prefix = repository.get_prefix(project_root)
    try:
        manifest = _find_last_valid_manifest(repository, prefix)
        if manifest is None and (main := repository.get_main_worktree()):
            manifest = _find_last_valid_manifest(main, prefix)
        if manifest is None:
            return None
        tree = OverlayTree(repository.get_work_tree(project_root), {MANIFEST_FILE: manifest})
        registry = load_registry(
            tree, project_root, now, git.is_case_insensitive(project_root), ["HEAD"]
        )
    except GateError:
        return None
    registry.is_fallback = True
    if registry.mode == "block":
        registry.mode = "warn"
    return registry


def _find_last_valid_manifest(repository: Repository, prefix: str) -> bytes | None:
    worktree_root = repository.worktree_root
    args = ("rev-list", "--ignore-missing", f"--max-count={MAX_COMMIT_COUNT}", "HEAD")
    for commit in git.read_output(worktree_root, *args, "--", prefix + MANIFEST_FILE).split():
        try:
            return read_manifest(GitTree(worktree_root, prefix, commit)).data
        except InvalidFileError:
            continue
    return None
