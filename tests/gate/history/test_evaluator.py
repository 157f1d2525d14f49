"""Cases in which `check`, `blame` and `show` must give the same attribution."""

import pytest

from tests.support.forge import Forge, commit_feature
from tests.support.history import commit_lines
from tests.support.repository import ANA, BILLING, ORDERS, ORDERS_ID, TestRepository


def get_outcome(repository, path):
    return repository.run("blame", path, "--json").json[-1]["outcome"]


def list_shown_paths(repository):
    work = repository.run("show", "1", "--json").json["work"]
    return {path for commit in work for path in commit["paths"]}


def test_new_file_in_a_restoring_commit_is_not_credited(repository):
    forge, new_path = Forge(repository), "src/orders/new.py"
    repository.git("checkout", "-qb", "topic")
    repository.run("draft", "Orders", "--scope", "src/orders")
    repository.run("approve", "1")
    commit_lines(repository, ORDERS)
    repository.run("close", "1")
    repository.sh(f"git checkout -qb undo {forge.squash_branch()} && git revert --no-edit HEAD")
    repository.sh(f"git checkout -qb redo {forge.squash_branch()} && git revert -n HEAD")
    commit_lines(repository, new_path)
    assert forge.list_refused() == {new_path: "used-up"}
    outcomes = [get_outcome(repository, path) for path in (ORDERS, new_path)]
    assert (outcomes, list_shown_paths(repository)) == (["approved", "unapproved"], {ORDERS})


def test_blame_names_a_later_revoke(approved):
    commit_lines(approved, ORDERS)
    assert approved.run("blame", f"{ORDERS}:3", "--json").json[0]["revoked"] == []
    approved.run("revoke", "1")
    (line,) = approved.run("blame", f"{ORDERS}:3", "--json").json
    assert (line["outcome"], line["revoked"]) == ("approved", [ORDERS_ID])
    assert f"since revoked: {ORDERS_ID}" in approved.run("blame", ORDERS).out


@pytest.mark.parametrize("target", ["handbook", "./site/../handbook/"])
def test_document_below_a_symlinked_directory_is_found(repository, target):
    repository.write("handbook/index.md", "x")
    repository.write("site/index.md", "x")
    repository.sh(f"rm -rf docs; ln -s {target} docs")
    repository.commit()
    forge = Forge(repository)
    commit_feature(repository, "Orders", ORDERS, close=False)
    assert forge.list_refused() == {} and get_outcome(repository, ORDERS) == "approved"


def test_submodule_pointer_follows_the_files_inside(repository, tmp_path):
    library = TestRepository.create(tmp_path / "library")
    add = ("-c", "protocol.file.allow=always", "submodule", "add", "-q")
    repository.git(*add, str(library.root), "src/library")
    repository.commit()
    forge, inner = Forge(repository), TestRepository(repository.root / "src/library")
    inner.set_git_user(ANA)
    repository.git("checkout", "-qb", "topic")
    repository.run("allow", f"src/library/{ORDERS}", "-m", "Fix")
    for path, verdict, status in ((ORDERS, "allow", 0), (BILLING, "block", 1)):
        assert repository.edit(f"src/library/{path}").verdict == verdict
        commit_lines(inner, path)
        repository.git("add", "-A")
        repository.run("check", "--staged", status=status)
        repository.commit()
        repository.run("check", "--base", "main", status=status)
        if verdict == "allow":  # the forge has no copy of the submodule
            assert forge.list_refused() == {}
    assert "submodule" in repository.run("blame", f"src/library/{ORDERS}", status=2).err


def test_approval_in_the_main_worktree_covers_a_linked_worktrees_commit(repository):
    repository.git("worktree", "add", "-q", "../linked")
    linked = TestRepository(repository.root.parent / "linked")
    repository.run("allow", ORDERS, "-m", "Fix")
    commit_lines(linked, ORDERS)
    linked.run("check", "--base", "main")
    repository.git("merge", "-q", "--no-edit", "linked")
    assert (get_outcome(repository, ORDERS), list_shown_paths(repository)) == ("approved", {ORDERS})


def test_squashed_approval_does_not_cover_an_earlier_commit_on_the_base(repository):
    repository.git("checkout", "-qb", "topic")
    repository.run("allow", "src", "-m", "Fix")
    commit_lines(repository, ORDERS)
    repository.run("close", "1")
    repository.git("checkout", "-q", "main")
    commit_lines(repository, BILLING)
    repository.sh("git merge -q --squash topic && git commit -qm Squash")
    assert (get_outcome(repository, BILLING), list_shown_paths(repository)) == (
        "unapproved",
        {ORDERS},
    )
