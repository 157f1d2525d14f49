"""Committing under concurrency, commit hooks, ignored files and unusual repositories."""

import json
import os
import subprocess

import pytest

from tests.exhaustive import sample_cases
from tests.support.interruption import remove_reported_lock
from tests.support.repository import (
    ANA,
    BEN,
    BILLING,
    CONFIG,
    DOCUMENT,
    MANIFEST,
    ORDERS,
    TestRepository,
)
from tests.support.terminal import Terminal


@pytest.mark.parametrize("count", sample_cases([4, 20], step=2))
def test_concurrent_commands_serialize_while_hooks_run(approved, count):
    argv = ["contracts", "draft", "Same title", "--scope", "src/billing"]
    processes = [
        subprocess.Popen(argv, cwd=approved.root, stdout=subprocess.DEVNULL) for _ in range(count)
    ]
    seen = set()
    while any(process.poll() is None for process in processes):
        seen.add((approved.edit(ORDERS).verdict, approved.edit(BILLING).verdict))
    assert {process.returncode for process in processes} == {0} and seen == {("allow", "block")}
    assert len(approved.states()) == count + 1 and approved.git("status", "--porcelain") == ""
    approved.run("verify")


def test_locked_index_is_reported_and_nothing_changes(drafted):
    before = drafted.snapshot_state()
    drafted.write(".git/index.lock", "")
    result = drafted.run("approve", "1", status=2)
    assert drafted.snapshot_state() == before
    remove_reported_lock(drafted, result)
    drafted.run("approve", "1")


def approve_during(repository, concurrent_change):
    """Something happens between showing a contract and the reviewer's yes."""
    terminal = Terminal(repository, "approve", "1")
    terminal.wait_for("Approve C-001-orders?")
    concurrent_change()
    terminal.type("y\n")
    return terminal.finish(), terminal.text


@pytest.mark.parametrize(
    ("concurrent_change", "state"),
    [
        ("contracts revoke 1", "revoked"),
        ("contracts amend 1 --add-scope src/billing", "stale"),
        (f"echo 'Delete everything.' >> {DOCUMENT}", "stale"),
    ],
)
def test_approval_does_not_cover_a_change_made_during_the_prompt(drafted, concurrent_change, state):
    approve_during(drafted, lambda: drafted.sh(concurrent_change))
    assert (drafted.state(), drafted.edit(ORDERS).verdict) == (state, "block")


def test_approval_is_rejected_if_its_parent_record_was_removed(drafted):
    drafted.run("propose", "1")
    status, text = approve_during(drafted, lambda: drafted.git("reset", "--hard", "HEAD~"))
    assert (status, drafted.records("approve")) == (2, []) and "changed meanwhile" in text


def create_worktree(repository):
    repository.git("worktree", "add", "-q", "../linked")
    return TestRepository(repository.root.parent / "linked")


def create_submodule(repository):
    outer = TestRepository.create(repository.root.parent / "outer")
    outer.git(
        "-c", "protocol.file.allow=always", "submodule", "add", "-q", str(repository.root), "sub"
    )
    TestRepository(outer.root / "sub").set_git_user(ANA)
    return TestRepository(outer.root / "sub")


def move_to_subdirectory(repository):
    repository.sh("mkdir 'a [b]'; git mv src 'a [b]'; git commit -qm move")
    return TestRepository(repository.root / "a [b]")


def enable_signing(repository):
    repository.sh(
        f"git config gpg.format ssh; git config commit.gpgsign true; git config user.signingkey '{repository.key(ANA)}'"
    )
    repository.git("config", "log.showSignature", "true")


LAYOUTS = {
    "worktree": create_worktree,
    "submodule": create_submodule,
    "subdirectory": move_to_subdirectory,
    "signed": enable_signing,
    "index v4": lambda repository: repository.git("update-index", "--index-version", "4"),
    "detached": lambda repository: repository.git("checkout", "-q", "--detach"),
    "autocrlf": lambda repository: repository.git("config", "core.autocrlf", "true"),
    "sha256": lambda repository: TestRepository.create(
        repository.root.parent / "new", "--object-format=sha256"
    ),
    "no commit": lambda repository: TestRepository.create(
        repository.root.parent / "new", commit=False
    ),
    "odd config": lambda repository: (
        repository.sh(
            "git config color.ui always; git config diff.relative true; git config log.follow true;"
            "git config status.showUntrackedFiles no; git config core.logAllRefUpdates false; rm -r .git/logs"
        ).out
    ),
}


@pytest.mark.parametrize("layout", sample_cases(LAYOUTS, step=5))
def test_workflow_in_each_repository_layout(uninitialized_repository, layout):
    repository = LAYOUTS[layout](uninitialized_repository) or uninitialized_repository
    repository.run("init")
    repository.commit()
    start = repository.git("rev-parse", "HEAD")
    repository.run("draft", "Orders", "--scope", "src/orders")
    assert repository.edit(ORDERS).verdict == "block"
    repository.run("approve", "1")
    repository.sh(f"rm -r {MANIFEST} .contracts docs .claude/hooks; git checkout -q .")
    assert (repository.edit(ORDERS).verdict, repository.edit(BILLING).verdict) == ("allow", "block")
    assert repository.run_with_hooks(f"echo x > {ORDERS}; git commit -qam x") == "silent"
    repository.run("close", "1")
    repository.run("check", "--base", start)
    assert (
        repository.run_with_hooks(f"python3 -c \"open('{BILLING}', 'w')\"; git commit -qam x")
        == "reported"
    )
    repository.run("check", "--base", start, status=1)
    repository.run("verify")
    assert all(row["commit"] for row in repository.run("log", "--json").json)
    assert repository.git("status", "--porcelain") == ""
    assert ("gpgsig" in repository.git("cat-file", "-p", "HEAD~1")) == (layout == "signed")


@pytest.mark.parametrize("options", sample_cases([[], ["--sparse-index"]], step=2))
def test_sparse_checkout_reads_missing_files_from_git(approved, options):
    approved.run("draft", "Billing", "--scope", "src/billing")
    approved.replace(MANIFEST, "status: draft", "status: approved")
    approved.commit()
    approved.git("sparse-checkout", "set", "--cone", *options, "src", ".claude")
    assert not (approved.root / CONFIG).exists()
    assert (approved.edit(ORDERS).verdict, approved.edit(BILLING).verdict) == ("allow", "block")
    approved.run("revoke", "1")
    approved.run("approve", "2")
    approved.run("draft", "More", "--scope", "x")
    approved.run("reviewers", "add", ANA)
    approved.git("sparse-checkout", "reapply")
    assert (approved.edit(ORDERS).verdict, approved.edit(BILLING).verdict) == ("block", "allow")
    approved.run("verify")
    assert approved.git("status", "--porcelain") == ""


def test_a_submodule_under_a_protected_path(repository):
    library = TestRepository.create(repository.root.parent / "library")
    repository.git(
        "-c", "protocol.file.allow=always", "submodule", "add", "-q", str(library.root), "src/lib"
    )
    assert [row["path"] for row in repository.run("check", "--json", status=1).json] == ["src/lib/"]
    repository.commit()
    assert repository.edit("src/lib/main.py").verdict == "block"
    assert repository.run_with_hooks("python3 -c \"open('src/lib/main.py', 'w')\"") == "reported"


def test_a_write_keeps_a_symlink_and_a_mode(drafted):
    drafted.sh(f"git mv {MANIFEST} real.yaml; ln -s real.yaml {MANIFEST}; chmod 640 real.yaml")
    drafted.commit()
    drafted.run("approve", "1")
    assert (
        os.path.islink(drafted.root / MANIFEST)
        and (drafted.root / "real.yaml").stat().st_mode & 0o777 == 0o640
    )
    assert drafted.which(ORDERS, "--at", "HEAD")["verdict"] == "allow"


@pytest.mark.parametrize(
    "args", [["--document", "private.log"], ["--document", "link.md"], []], ids=str
)
def test_draft_refuses_an_ignored_document(repository, args):
    repository.sh("echo private > private.log; ln -s private.log link.md; echo docs >> .gitignore")
    expected = repository.snapshot_state()
    result = repository.run("draft", "Orders", "--scope", "x", *args, status=2)
    assert "git ignores" in result.err and repository.snapshot_state() == expected


def add_worktree(repository):
    repository.git("worktree", "add", "-q", "../linked")
    return TestRepository(repository.root.parent / "linked")


def test_no_step_commits_an_ignored_document(drafted):
    drafted.write("private.log", "private\n")
    drafted.replace(MANIFEST, DOCUMENT, "private.log")
    drafted.commit()
    expected = drafted.snapshot_state()
    for step in ("propose 1", "approve 1", "amend 1 --add-scope x"):
        assert "git ignores private.log" in drafted.run(*step.split(), status=2).err
    assert "git ignores private.log" in add_worktree(drafted).run("propose", "1", status=2).err
    assert drafted.snapshot_state() == expected
    drafted.run("revoke", "1")
    drafted.run("close", "1")
    assert (drafted.state(), drafted.git("ls-files", "private.log")) == ("closed", "")
    drafted.git("add", "--force", "private.log")
    drafted.run("propose", "1")


@pytest.mark.parametrize(
    ("env", "expected"),
    [({}, "unset unset"), ({"LC_ALL": "C.UTF-8", "LANGUAGE": "de"}, "C.UTF-8 de")],
)
def test_commit_hooks_get_the_users_locale(repository, env, expected):
    repository.script(
        ".git/hooks/pre-commit", 'echo "${LC_ALL-unset} ${LANGUAGE-unset}" > ../locale'
    )
    repository.run("draft", "Orders", "--scope", "x", env=env)
    assert repository.read("../locale").strip() == expected


def test_the_error_names_the_settings_that_satisfy_a_commit_rule(repository):
    repository.git("checkout", "-qb", "SHOP-12")
    repository.script(
        ".git/hooks/commit-msg", 'grep -q "^SHOP-" "$1" && grep -q ^Signed-off-by "$1"'
    )
    result = repository.run("draft", "Orders", "--scope", "src", status=2).err
    assert "commit_subject" in result and "signoff" in result
    settings = "commit_subject: '{branch}: {action} {id}'\nsignoff: true\n"
    repository.write(CONFIG, repository.read(CONFIG) + settings)
    repository.git("commit", "-qsam", "SHOP-12: settings")
    repository.run("draft", "Orders", "--scope", "src")
    repository.run("reviewers", "add", ANA)
    assert repository.git("log", "-2", "--format=%s").split("\n") == [
        f"SHOP-12: add reviewer {ANA}",
        "SHOP-12: draft C-001-orders",
    ]
    trailers = repository.git("log", "-1", "--format=%(trailers)", "HEAD~")
    assert "Contract-Action: draft" in trailers and f"Signed-off-by: ana <{ANA}>" in trailers


def test_pre_commit_failure_has_no_hint_about_messages(repository):
    repository.script(".git/hooks/pre-commit", "exit 1")
    assert "commit_subject" not in repository.run("draft", "Orders", "--scope", "src", status=2).err


def test_no_line_of_a_message_is_too_long_for_commitlint(repository):
    for word in "abc":
        repository.run("draft", word * 40, "--scope", "src")
    note = "Agreed in the meeting. " * 10 + "\n\n" + "x" * 150
    repository.run("approve", "1", "2", "3", "-m", note)
    lines = repository.git("log", "-1", "--format=%B").split("\n")
    assert lines[0] == "chore(contracts): approve 3 contracts" and max(map(len, lines)) <= 100
    quoted = "".join(line[1:] for line in lines if line.startswith(">"))
    assert "".join(quoted.split()) == "".join(note.split())
    assert json.loads(repository.records("approve")[0].read_text())["note"] == note


@pytest.fixture
def keyed(drafted):
    drafted.secret = drafted.key(ANA)
    drafted.public = drafted.read(drafted.secret + ".pub").strip()
    drafted.run("reviewers", "add", ANA, "--key", drafted.secret)
    return drafted


def configure_external_signer(repository):
    """Like 1Password's program: it takes git's arguments, and holds the private half itself."""
    repository.script(
        "../my vault",
        f'[ "$1 $2 $3 $5" = "-Y sign -n -f" ] && grep -q AAAA "$6" && [ -f "$7" ] &&\n'
        f'exec ssh-keygen -Y sign -n "$4" -f \'{repository.secret}\' "$7"',
    )
    repository.git("config", "gpg.ssh.program", str(repository.root.parent / "my vault"))


@pytest.mark.parametrize("setting", ["user.signingkey", "gpg.ssh.defaultKeyCommand"])
def test_signing_uses_the_program_and_key_that_git_would(keyed, setting):
    configure_external_signer(keyed)
    value = keyed.public
    if setting != "user.signingkey":
        value = f"printf '%s\\n' 'key::{keyed.public}' another"
    keyed.git("config", setting, value)
    keyed.run("approve", "1")
    assert keyed.edit(ORDERS).verdict == "allow"


def test_signing_key_overrides_a_gpg_commit_key(keyed):
    keyed.git("config", "user.signingkey", "3AA5C34371567BD2")
    stderr = keyed.run("approve", "1", status=2).err
    assert "git config contracts.signingkey FILE" in stderr and "user.signingkey" not in stderr
    keyed.git("config", "contracts.signingkey", keyed.secret)
    keyed.run("approve", "1")
    keyed.git("config", "user.signingkey", keyed.key(BEN))
    keyed.run("approve", "1")
    assert keyed.edit(ORDERS).verdict == "allow"


def test_signer_failure_is_reported_and_nothing_changes(keyed):
    before = keyed.snapshot_state()
    for command, program, cause in (
        ("false", "", "defaultKeyCommand failed"),
        ("echo none", "", "printed no public key"),
        ("echo 'open", "", "cannot read gpg.ssh.defaultKeyCommand"),
        (f"echo {keyed.public}", "/no/program", "/no/program could not sign"),
        (f"echo {keyed.public}", "true", "wrote no signature"),
    ):
        keyed.git("config", "gpg.ssh.defaultKeyCommand", command)
        keyed.git("config", "gpg.ssh.program", program)
        assert cause in keyed.run("approve", "1", status=2).err
    assert keyed.snapshot_state() == before
