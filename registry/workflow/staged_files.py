"""Moves an uncommitted approval's files between the worktrees of a clone."""

from gate import git
from gate.core.records import MAX_RECORD_BYTES
from gate.git import write_log
from gate.git.trees import GitTree
from registry.storage import transaction
from registry.storage.files import write_file
from registry.workspace.git_writer import GitWriter
from registry.workspace.project import Project


def copy_from_main_worktree(project: Project, paths: list[str]) -> None:
    """Write and stage `paths` as the main worktree has them."""
    source = Project(project.repository.map_to_main_worktree(project.root)).tree
    files = {f"{project.root}/{path}": source.read_file(path, MAX_RECORD_BYTES) for path in paths}
    with transaction.lock_repository(project.repository):
        transaction.commit_files(GitWriter(project.repository), files, [], None, False, {})


def discard_changes(project: Project, paths: list[str]) -> None:
    """Put `paths` back as HEAD has them, in the index too."""
    root = project.repository.worktree_root
    head = GitTree(root, project.prefix, git.get_head_or_empty_tree(root))
    files = {f"{project.root}/{path}": head.read_file(path, MAX_RECORD_BYTES) for path in paths}
    with transaction.lock_repository(project.repository):
        names = [project.prefix + path for path in paths]
        transaction.set_staged(GitWriter(project.repository), names, False)
        for path, data in files.items():
            write_file(path, data)
        write_log.record_writes(project.repository, list(files))
