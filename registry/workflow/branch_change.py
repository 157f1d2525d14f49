"""A change to a branch that is not checked out, built from git objects with no work tree."""

import os
import tempfile

from gate import git
from gate.core.records import is_record_file
from gate.git import write_log
from gate.git.trees import MAX_SYMLINK_COUNT, GitTree
from gate.settings.project import ProjectSettings
from registry.storage import transaction
from registry.storage.files import Files, write_file
from registry.storage.journal import remove_copies
from registry.workflow.change import Change, View
from registry.workspace.errors import CommandError
from registry.workspace.git_reader import get_config
from registry.workspace.git_writer import GitWriter
from registry.workspace.project import Project

FILE_MODE = "100644"
TREE_MODE = "040000"


class BranchChange(Change):
    """Uses the reviewer list, identity and keys of `project`, whose lock must be held."""

    def __init__(self, project: Project, writer: GitWriter, branch: str, parent: str) -> None:
        self._branch = branch
        self._parent = parent
        source = GitTree(project.repository.worktree_root, project.prefix, parent)
        view = View.from_entries(project, source, ProjectSettings(source).entries)
        super().__init__(project, writer, project.registry.policy, view)
        self.tree = source

    def get_head(self) -> str:
        return self._parent

    def _get_branch(self) -> str:
        return self._branch

    def _list_document_files(self, *_: object) -> list[str]:
        """Return no files, since the branch's documents are committed already."""
        return []

    def _create_commit(
        self, extra_paths: list[str], message: str, signoff: bool, copies: Files
    ) -> str:
        worktree_root, ref = self.writer.repository.worktree_root, f"refs/heads/{self._branch}"
        tree = self._parent
        for path, data in self.files.items():
            assert data is not None  # a review removes no file
            if is_record_file(os.path.relpath(path, self.project.root)):
                data = data.replace(b"\r\n", b"\n")  # it may be from a checkout under core.autocrlf
            blob = self._run_with_input(data, "hash-object", "-w", "--no-filters", "--stdin")
            name, mode = self._resolve_symlinks(os.path.relpath(path, worktree_root))
            tree = self._write_tree(tree, name, f"{mode} blob {blob}")
        if signoff:
            committer = self.writer.run("var", "GIT_COMMITTER_IDENT").rpartition(">")[0]
            message += f"Signed-off-by: {committer}>\n"
        command = ["commit-tree", "-p", self._parent, tree]
        if get_config(self.writer.repository, "commit.gpgsign", "--type=bool") == "true":
            command.append("-S")
        commit = self._run_with_input(message.encode("utf-8", "replace"), *command)
        subject = message.partition("\n")[0]
        with transaction.exit_on_signals():
            try:
                for path, data in copies.items():
                    write_file(path, data)
                self.writer.run("update-ref", "-m", f"commit: {subject}", ref, commit, self._parent)
            except BaseException:
                if git.resolve_commit(worktree_root, ref) != commit:
                    remove_copies(list(copies))
                raise
        write_log.record_writes(self.writer.repository, [], commit)
        return commit

    def _resolve_symlinks(self, name: str) -> tuple[str, str]:
        """Return the path and mode of the regular file that a write to `name` would change."""
        target = name
        for _ in range(MAX_SYMLINK_COUNT):
            rows = git.read_nul_fields(
                self.writer.repository.worktree_root, "ls-tree", self._parent, "--", target
            )
            if not rows:
                return target, FILE_MODE
            mode, _, blob = rows[0].partition("\t")[0].split()
            if mode != git.SYMLINK:
                return target, mode
            link = git.read_output(self.writer.repository.worktree_root, "cat-file", "blob", blob)
            target = os.path.normpath(os.path.join(os.path.dirname(target), link))
        raise CommandError(f"{name} on {self._branch} is a symlink loop. Replace it with a file.")

    def _write_tree(self, base: str, path: str, item: str) -> str:
        """Write the tree `base`, which may be empty, with `item` at `path`. Return its id."""
        rows = (
            git.read_nul_fields(self.writer.repository.worktree_root, "ls-tree", base)
            if base
            else []
        )
        items = {row.partition("\t")[2]: row.partition("\t")[0] for row in rows}
        name, _, rest = path.partition("/")
        if rest:
            mode, _, subtree = items.get(name, f"{TREE_MODE} tree ").split(" ")
            if mode != TREE_MODE:
                raise CommandError(
                    f"{name} is not a directory on {self._branch}. Check that branch out, and run "
                    "this there."
                )
            item = f"{TREE_MODE} tree {self._write_tree(subtree, rest, item)}"
        items[name] = item
        listing = "".join(f"{item}\t{name}\0" for name, item in items.items())
        # A partial clone lacks the blobs that nothing has read.
        return self._run_with_input(os.fsencode(listing), "mktree", "-z", "--missing")

    def _run_with_input(self, data: bytes, *args: str) -> str:
        with tempfile.TemporaryFile() as file:
            file.write(data)
            file.seek(0)
            return self.writer.run(*args, stdin=file)
