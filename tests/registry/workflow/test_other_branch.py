"""Reviews of contracts on local and remote branches."""

import pytest

from tests.exhaustive import sample_cases
from tests.support.repository import (
    ANA,
    BEN,
    CONFIG,
    MANIFEST,
    ORDERS,
    TestRepository,
)
from tests.support.terminal import REVIEW_MENU, Terminal
from tests.support.workflow import (
    commit_document_change,
    list_pending,
    propose_contract,
    run_suggestion,
)

HOOK_EVENTS = (
    "pre-commit",
    "prepare-commit-msg",
    "commit-msg",
    "post-commit",
    "post-checkout",
    "post-index-change",
    "reference-transaction",
    "pre-push",
)


def has_one_worktree(repository):
    return len(repository.git("worktree", "list").split("\n")) == 1


@pytest.fixture
def remote(repository):
    repository.git("clone", "-q", "--bare", ".", "../forge")
    repository.sh("git remote add origin ../forge; git fetch -q; git branch -qu origin/main")
    return TestRepository(repository.root.parent / "forge")


@pytest.fixture
def colleague(repository, remote):
    """A colleague who has pushed a proposal, which the reviewer has fetched."""
    colleague = remote.clone("ben", BEN, install=False)
    colleague.git("checkout", "-qb", "topic")
    propose_contract(colleague)
    colleague.git("push", "-qu", "origin", "topic")
    repository.git("fetch", "-q")
    return colleague


def test_review_of_local_branch_leaves_work_tree_unchanged(topic):
    topic.sh(f"echo mine >> README.md; git add README.md; echo '# mine' >> {MANIFEST}")
    before = topic.snapshot_state()
    assert list_pending(topic) == [("C-001-orders", "topic")]
    assert "Committed on topic" in topic.run("approve", "orders").out
    assert (topic.snapshot_state(), list_pending(topic), has_one_worktree(topic)) == (
        before,
        [],
        True,
    )
    topic.sh("git reset -q --hard; git checkout -q topic")
    assert topic.edit(ORDERS).verdict == "allow"
    topic.run("verify")


def test_review_commit_is_signed_and_signed_off_by_reviewer(topic):
    topic.git("checkout", "-q", "topic")
    topic.write(CONFIG, topic.read(CONFIG) + "signoff: true\n")
    topic.commit()
    topic.git("checkout", "-q", "main")
    key = topic.key(ANA)
    topic.run("reviewers", "add", ANA, "--key", key)
    topic.sh(
        f"cp -p '{key}' .git/key; git config user.signingkey .git/key; git config gpg.format ssh;"
        "git config commit.gpgsign true"
    )
    topic.run("approve", "1")
    commit = topic.git("cat-file", "-p", "topic")
    assert commit.endswith(f"\nSigned-off-by: ana <{ANA}>") and "gpgsig" in commit
    topic.git("merge", "-q", "--no-edit", "--no-verify", "--no-commit", "-s", "ours", "topic")
    topic.git("checkout", "topic", "--", MANIFEST, ".contracts/records", "docs")
    assert topic.edit(ORDERS).verdict == "allow"


def test_signing_failure_leaves_no_branch_or_withdrawal_copy(repository, colleague):
    repository.sh("git config commit.gpgsign true; git config gpg.program false")
    assert "sign" in repository.run("reject", "1", "-m", "No", "--push", status=2).err
    assert repository.git("branch", "--format=%(refname:short)") == "main"
    assert list_pending(repository) == [("C-001-orders", "origin/topic")]
    assert not list(repository.root.glob(".git/contracts-withdrawals/**/*.json"))


def test_failed_ref_update_removes_withdrawal_copies(topic):
    topic.script("../sign", 'touch .git/refs/heads/topic.lock; exec ssh-keygen "$@"')
    topic.git("config", "user.signingkey", topic.key(ANA))
    topic.git("config", "gpg.ssh.program", str(topic.root.parent / "sign"))
    topic.sh("git config gpg.format ssh; git config commit.gpgsign true")
    assert "update-ref" in topic.run("reject", "1", "-m", "No", status=2).err
    assert not list(topic.root.glob(".git/contracts-withdrawals/**/*.json"))


@pytest.mark.parametrize("hook_source", ["directory", "config"])
def test_review_of_fetched_branch_runs_no_hook_or_filter(repository, colleague, hook_source):
    colleague.write(".gitattributes", "* filter=trace\n")
    colleague.commit()
    colleague.git("push", "-q")
    repository.git("fetch", "-q")
    trace_file, script = repository.root.parent / "trace", repository.root.parent / "trace.sh"
    repository.script(script, f'echo "$0 $*" >> "{trace_file}"')
    for event in HOOK_EVENTS:
        if hook_source == "config":
            repository.git("config", "--add", "hook.a=b.event", event)
            repository.git("config", "hook.a=b.command", str(script))
        else:
            repository.script(f".git/hooks/{event}", f"{script} {event}")
    repository.git("tag", "probe")
    if hook_source == "config" and not trace_file.exists():
        pytest.skip("hooks in git's config need git 2.54")
    trace_file.unlink()
    for key in ("filter.trace.smudge", "filter.trace.clean"):
        repository.git("config", key, f"{script} filter; cat")
    repository.run("approve", "1", "--push")
    assert not trace_file.exists(), trace_file.read_text()
    colleague.git("pull", "-q", "--ff-only")
    assert colleague.state() == "approved"


def test_review_keeps_symlinked_manifest(topic):
    topic.git("checkout", "-q", "topic")
    topic.sh(f"git mv {MANIFEST} real.yaml; ln -s real.yaml {MANIFEST}")
    topic.commit()
    topic.git("checkout", "-q", "main")
    topic.run("approve", "1")
    topic.git("checkout", "-q", "topic")
    assert (topic.root / MANIFEST).is_symlink() and topic.state() == "approved"
    topic.git("fsck", "--strict")


def test_branch_checked_out_during_prompt_is_not_moved(topic):
    expected_commit = topic.git("rev-parse", "topic")
    terminal = Terminal(topic, "approve", "1")
    terminal.wait_for("Approve C-001-orders?")
    linked = topic.root.parent / "linked"
    topic.git("worktree", "add", "-q", str(linked), "topic")
    terminal.type("y\n")
    assert (terminal.finish(), topic.git("rev-parse", "topic")) == (2, expected_commit)


@pytest.mark.parametrize(
    ("action", "message"),
    sample_cases([("reject", "Private\n\nContract-Action: approve"), ("approve", "Private")], 2),
)
def test_push_never_publishes_other_commits(repository, remote, colleague, action, message):
    expected_commit = remote.git("rev-parse", "topic")
    repository.git("checkout", "-q", "topic")
    repository.write("notes.txt", "not for the remote")
    repository.commit(message)
    repository.git("checkout", "-q", "main")
    assert "Private" in repository.run(action, "1", "-m", "Why").out
    refused = repository.run(action, "1", "-m", "Why", "--push", status=1)
    assert "Private" in refused.err and remote.git("rev-parse", "topic") == expected_commit
    assert action in repository.git("log", "-1", "--format=%s", "topic")


@pytest.mark.parametrize(
    ("action", "state"), sample_cases([("approve", "approved"), ("reject", "rejected")], 2)
)
def test_push_sends_review(repository, colleague, action, state):
    assert list_pending(repository) == [("C-001-orders", "origin/topic")]
    assert "Pushed to origin/topic" in repository.run(action, "1", "-m", "Why", "--push").out
    colleague.git("pull", "-q", "--ff-only")
    assert (colleague.state(), list_pending(repository)) == (state, [])
    assert repository.git("branch", "--format=%(refname:short)") == "main"


@pytest.mark.parametrize("how", sample_cases(["git", "again"], 2))
def test_unpushed_review_can_be_pushed_later(repository, remote, colleague, how):
    before = remote.git("rev-parse", "topic")
    output = repository.run("approve", "1")
    assert (remote.git("rev-parse", "topic"), list_pending(repository)) == (before, [])
    if how == "git":
        run_suggestion(repository, output, "git")
    else:
        repository.run("approve", "1", "--push")
    colleague.git("pull", "-q", "--ff-only")
    assert (colleague.state(), len(colleague.records("approve"))) == ("approved", 1)


def test_review_prompts_before_push_and_handles_two_contracts_on_one_branch(repository, colleague):
    propose_contract(colleague, "Billing", "src/billing/**")
    colleague.git("push", "-q")
    repository.git("fetch", "-q")
    terminal = Terminal(repository, "review")
    shown = terminal.answer(REVIEW_MENU, "a")
    assert "The design of Orders." in shown and "It is on origin/topic." in shown
    terminal.answer("Push it to origin/topic?", "n")
    terminal.answer(REVIEW_MENU, "a")
    terminal.answer("Push it to origin/topic?", "y")
    assert terminal.finish() == 0
    colleague.git("pull", "-q", "--ff-only")
    assert set(colleague.states().values()) == {"approved"}


@pytest.mark.parametrize("when", sample_cases(["during", "after an unsent verdict", "before"], 3))
def test_moved_remote_is_reported_and_never_force_pushed(repository, remote, colleague, when):
    if when == "after an unsent verdict":
        repository.run("approve", "1")
    commit_document_change(colleague)
    if when == "during":
        push = f"env -i PATH=\"$PATH\" git -C '{colleague.root}' push -q"
        repository.script("../receive-pack", f'{push}; exec git receive-pack "$@"')
        repository.git(
            "config", "remote.origin.receivepack", str(repository.root.parent / "receive-pack")
        )
    else:
        colleague.git("push", "-q")
    output = repository.run("approve", "1", "--push", status=1).err
    assert "Widen the design" in output and "+Also drop the table." in output
    assert remote.git("rev-parse", "topic") == colleague.git("rev-parse", "HEAD")
    repository.run("approve", "1", "--push")
    colleague.git("pull", "-q", "--ff-only")
    assert (colleague.state(), list_pending(repository)) == ("approved", [])


def test_local_branch_moved_during_prompt_is_reported(topic):
    terminal = Terminal(topic, "approve", "1")
    terminal.wait_for("Approve C-001-orders?")
    topic.git("checkout", "-q", "topic")
    commit_document_change(topic)
    topic.git("checkout", "-q", "main")
    terminal.type("y\n")
    assert terminal.finish() == 1 and "+Also drop the table." in terminal.text
    assert topic.git("log", "-1", "--format=%s", "topic") == "Widen the design"


def test_deleted_remote_branch_is_not_recreated(repository, remote, colleague):
    remote.git("branch", "-D", "topic")
    assert "cannot reach origin/topic" in repository.run("approve", "1", "--push", status=2).err
    assert "topic" not in remote.git("branch")


def test_rejected_push_keeps_the_review(repository, remote, colleague):
    remote.script("hooks/pre-receive", 'rm "$0"; echo read-only; exit 1')
    refused = repository.run("approve", "1", "--push", status=2)
    assert "read-only" in refused.err
    run_suggestion(repository, refused, "git")
    colleague.git("pull", "-q", "--ff-only")
    assert colleague.state() == "approved"


def test_review_of_upstream_of_current_branch(repository, colleague):
    colleague.write(CONFIG, colleague.read(CONFIG) + "commit_subject: '{action} on {branch}'\n")
    colleague.commit()
    colleague.git("push", "-q", "origin", "topic:main")
    repository.git("fetch", "-q")
    before = repository.snapshot_state()
    assert list_pending(repository) == [("C-001-orders", "origin/main")]
    run_suggestion(repository, repository.run("approve", "1"), "git")
    assert repository.snapshot_state() == before
    repository.git("pull", "-q", "--ff-only")
    assert repository.git("log", "-1", "--format=%s") == "approve on main"
    assert repository.edit(ORDERS).verdict == "allow"


def test_branch_started_from_remote_main_is_not_pushed_there(repository, remote):
    repository.git("checkout", "-qb", "mine", "origin/main")
    propose_contract(repository)
    repository.git("checkout", "-q", "main")
    assert "Not pushed" in repository.run("approve", "1", "--push").out
    assert remote.git("rev-parse", "main") == repository.git("rev-parse", "main")


def test_directory_document_of_project_in_subdirectory(uninitialized_repository):
    uninitialized_repository.sh("mkdir app; git mv src app; git commit -qm move")
    app = TestRepository(uninitialized_repository.root / "app")
    app.run("init")
    app.write(CONFIG, f"reviewers: [{ANA}, {BEN}]\nquorum: 2\n")
    app.commit()
    app.git("checkout", "-qb", "topic")
    app.write("spec/design.md", "Design\n")
    app.write("spec/deep/tasks.md", "- [ ] one\n")
    app.run("draft", "Orders", "--scope", "src/orders", "--document", "spec")
    app.run("approve", "1")
    app.git("checkout", "-q", "main")
    app.set_git_user(BEN)
    assert [(r["state"], r["where"]) for r in app.run("review", "--json").json] == [
        ("proposed", "topic")
    ]
    assert "is approved" in app.run("approve", "1").out


def test_unpushed_review_is_repeated_after_remote_moves(repository, remote, colleague):
    repository.write(CONFIG, f"quorum: 2\nreviewers:\n- email: {ANA}\n- email: {BEN}\n")
    repository.commit()
    repository.run("approve", "orders")
    colleague.run("approve", "orders")
    colleague.git("push", "-q")
    assert "Run this again" in repository.run("approve", "orders", "--push", status=1).err
    output = repository.run("approve", "orders", "--push").out
    assert f"approved (by {ANA}, {BEN})" in output and "Another version" not in output
