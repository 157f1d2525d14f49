"""The four file trees give the same answers for the same files."""

import pytest

from gate.core.derived_trees import MergedTree, OverlayTree
from gate.git.log import read_diff
from gate.git.repository import Repository
from gate.git.trees import GitTree
from tests.support.memory_tree import MemoryTree

PREFIX = "app/"
FILES = {
    "top.md": b"top\n",
    "empty.md": b"",
    "docs/a.md": b"a\r\n",
    "docs/deep/caf\N{LATIN SMALL LETTER E WITH ACUTE} *.md": b"0123456789",
    "docs.md": b"a name that starts like a directory's",
}
KINDS = ["work tree", "commit", "index", "sparse checkout", "merged", "overlay"]


@pytest.fixture
def project(uninitialized_repository):
    repository = uninitialized_repository
    repository.write(PREFIX + "removed.md", "removed in the next commit")
    repository.write(PREFIX + "docs/a.md", "changed in the next commit")
    repository.commit()
    repository.git("rm", "-q", PREFIX + "removed.md")
    for path, data in FILES.items():
        repository.write(PREFIX + path, data)
    repository.sh("cd app; ln -s docs linked; ln -s ../top.md docs/up.md; ln -s loop loop")
    repository.commit()
    return repository


@pytest.fixture(params=KINDS)
def tree(request, project):
    root = str(project.root)
    old, new = (GitTree(root, PREFIX, project.git("rev-parse", r)) for r in ("HEAD~", "HEAD"))
    match request.param:
        case "commit":
            return new
        case "index":
            return GitTree(root, PREFIX, "HEAD~", read_diff(root, "--cached", "HEAD~"))
        case "merged":
            return MergedTree(old, GitTree(root, PREFIX, "HEAD~"), new)
        case "overlay":
            return OverlayTree(
                OverlayTree(new, {"removed.md": b"x"}), {**FILES, "removed.md": None}
            )
        case "sparse checkout":
            project.git("sparse-checkout", "set", "--no-cone", "/*", "!/app/docs/deep/")
    return Repository(root).get_work_tree(f"{root}/app")


def test_tree_conforms(tree):
    assert tree.prefix == PREFIX
    assert {path: tree.read_file(path, 100) for path in FILES} == FILES
    for path in ("removed.md", "missing/a.md", "docs", "top.md/a", "loop"):
        assert tree.read_file(path, 100) is None
    long_path = next(path for path in FILES if "deep" in path)
    assert len(tree.read_file(long_path, 4)) > 4
    assert tree.read_file(long_path, 10) == FILES[long_path]

    assert tree.read_file("linked/a.md", 100) == FILES["docs/a.md"]
    assert tree.read_file("linked/up.md", 100) == FILES["top.md"]
    assert tree.read_file("../README.md", 1000)

    assert sorted(tree.list_directory("docs")) == ["a.md", "deep", "up.md"]
    assert tree.list_directory("missing") == tree.list_directory("top.md") == []
    assert sorted(tree.list_files("docs")) == ["docs/a.md", long_path]
    assert tree.list_files("missing") == []


def test_merged_tree_takes_each_file_from_the_side_that_changed_it():
    record = ".contracts/records/a/1.json"
    ancestor = MemoryTree({"ours": "0", "theirs": "0", "removed": "0", record: "{}"})
    base = MemoryTree({"ours": "1", "theirs": "0", "removed": "0", record: "{}"})
    tree = MergedTree(base, ancestor, MemoryTree({"ours": "0", "theirs": "2"}))
    contents = [tree.read_file(path, 100) for path in ("ours", "theirs", "removed", record)]
    assert contents == [b"1", b"2", None, b"{}"]
