import json

import pytest

from tests.support.repository import ANA, BEN, BILLING, CONFIG, DATA, DOCUMENT, MANIFEST, ORDERS


def list_refused(repository, *options):
    result = repository.run("check", "--format", "json", *options, status=None)
    assert result.status == int(any(row["verdict"] == "block" for row in result.json)), result.text
    return {row["path"]: row["reason"] for row in result.json}


def create_branch(repository):
    repository.git("checkout", "-qb", "topic")
    return repository


def commit_and_check(repository):
    repository.commit()
    return list_refused(repository, "--base", "main")


def test_hook_commit_and_ci_agree(approved):
    approved.run("draft", "Billing", "--scope", "src/billing/invoice.py")
    paths = [ORDERS, BILLING, "src/é\n.py", "src/a.test.py", "README.md", "src/a b/c"]
    for path in paths:
        approved.write(path, "changed")
    expected = {BILLING: "unapproved", "src/é\n.py": "uncovered", "src/a b/c": "uncovered"}
    assert {path for path in paths if approved.edit(path).verdict == "block"} == expected.keys()
    assert (list_refused(create_branch(approved)), list_refused(approved, "--staged")) == (
        expected,
        {},
    )
    approved.git("add", "-A")
    assert list_refused(approved, "--staged") == commit_and_check(approved) == expected


def test_deletions_and_both_ends_of_a_rename(repository):
    create_branch(repository).sh(
        f"git mv {BILLING} out.py; git mv README.md src/in.py; git rm -q {ORDERS}"
    )
    assert commit_and_check(repository).keys() == {BILLING, ORDERS, "src/in.py"}


def test_staged_reads_the_index_and_never_the_work_tree_or_the_cache(approved):
    approved.write(ORDERS, "x")
    approved.git("add", ORDERS)
    approved.write(BILLING, "not staged")
    approved.write(MANIFEST, approved.read(MANIFEST).replace("src/orders/**", "src/billing/**"))
    assert (list_refused(approved, "--staged"), list_refused(approved)) == (
        {},
        {BILLING: "unapproved"},
    )


def test_warn_mode_passes_and_says_so(uninitialized_repository):
    uninitialized_repository.run("init", "--mode", "warn")
    uninitialized_repository.write(ORDERS, "x")
    assert uninitialized_repository.run("check", "--format", "github").out.startswith(
        f"::warning file={ORDERS},"
    )


def test_annotations_keep_a_name_as_text(repository):
    repository.write("src/a,b:c%\n::error::x", "x")
    lines = repository.run("check", "--format", "github", status=1).out.splitlines()
    assert len(lines) == 2 and lines[0].startswith(
        "::error file=src/a%2Cb%3Ac%25\\n%3A%3Aerror%3A%3Ax,title"
    )


@pytest.mark.parametrize(
    "loosening_command",
    [
        f"perl -pi -e 's/block/off/' {MANIFEST}",
        f"perl -pi -e 's/__snapshots__/orders/' {MANIFEST}",
        f"rm {CONFIG}; git rm -rq .contracts/records; perl -pi -e 's/draft/approved/' {MANIFEST}",
        f"echo 'contract_gate: {{mode: off}}' > src/{MANIFEST}",
    ],
)
def test_branch_cannot_loosen_its_own_rules(drafted, loosening_command):
    create_branch(drafted).sh(loosening_command)
    drafted.write(ORDERS, "x")
    assert ORDERS in list_refused(drafted) and ORDERS in commit_and_check(drafted)
    assert "Changed setting" in drafted.run("check", "--base", "main", status=1).out


def test_branch_cannot_bring_its_own_reviewer(drafted):
    drafted.run("reviewers", "add", BEN)
    create_branch(drafted).run("reviewers", "add", ANA)
    drafted.run("approve", "1")
    drafted.write(ORDERS, "x")
    assert commit_and_check(drafted) == {ORDERS: "unapproved"}
    output = drafted.run("check", "--base", "main", status=1).out
    assert (
        f"New approval (unsigned): C-001-orders by {ANA}" in output and "not a reviewer" in output
    )


def test_status_set_by_hand_fails(drafted):
    drafted.replace(MANIFEST, "status: draft", "status: approved")
    assert list_refused(drafted) == {MANIFEST: "unrecorded"}


def test_approval_with_no_record_counts_only_if_the_base_has_it(uninitialized_repository):
    uninitialized_repository.write(MANIFEST, (DATA / "kit.manifest.yaml").read_text())
    uninitialized_repository.commit()
    create_branch(uninitialized_repository).replace(MANIFEST, "status: draft", "status: approved")
    uninitialized_repository.write(ORDERS, "x")
    uninitialized_repository.write(BILLING, "x")
    assert commit_and_check(uninitialized_repository) == {BILLING: "unapproved"}
    uninitialized_repository.run("close", "1")
    assert commit_and_check(uninitialized_repository) == {BILLING: "unapproved"}


@pytest.mark.parametrize(
    ("steps", "expected"),
    [(["close"], {}), (["revoke"], {ORDERS}), (["revoke", "close"], {ORDERS})],
)
def test_contract_closed_in_the_change_still_covers_it(drafted, steps, expected):
    create_branch(drafted).run("approve", "1")
    drafted.write(ORDERS, "x")
    drafted.commit()
    for step in steps:
        drafted.run(step, "1")
    assert commit_and_check(drafted).keys() == set(expected)


def test_records_of_both_sides_count(drafted):
    create_branch(drafted).run("propose", "1")
    for step, expected in (("approve", {}), ("close", {ORDERS: "unapproved"})):
        drafted.git("checkout", "-q", "main")
        drafted.run(step, "1")
        drafted.git("checkout", "-q", "topic")
        if step == "approve":
            drafted.write(ORDERS, "x")
            drafted.commit()
        assert list_refused(drafted, "--base", "main") == expected


def test_changed_deleted_and_forged_records_fail_but_reformatted_ones_pass(approved):
    first, second = create_branch(approved).records()
    first.write_text(json.dumps(json.loads(first.read_text())))
    assert commit_and_check(approved) == {}
    approved.replace(first, ANA, BEN)
    second.rename(second.with_name("forged.json"))
    assert sorted(commit_and_check(approved).values()) == [
        "record-changed",
        "record-deleted",
        "record-invalid",
    ]


def test_own_files_are_not_evaluated_by_scope_but_lookalikes_are(uninitialized_repository):
    uninitialized_repository.run("init", "--protect", "**")
    create_branch(uninitialized_repository).run("draft", "X", "--scope", "x")
    uninitialized_repository.write("src/.contracts/code.py", "x")
    assert commit_and_check(uninitialized_repository) == {"src/.contracts/code.py": "own-file"}


def test_base_with_no_manifest_passes_and_says_so(uninitialized_repository):
    create_branch(uninitialized_repository).run("init")
    uninitialized_repository.write(ORDERS, "x")
    uninitialized_repository.commit()
    assert "nothing is gated" in uninitialized_repository.run("check", "--base", "main").out


def test_fix_of_a_broken_manifest_passes(repository):
    good = repository.read(MANIFEST)
    repository.write(MANIFEST, "a: [")
    repository.commit()
    create_branch(repository).write(MANIFEST, good)
    assert list_refused(repository) == commit_and_check(repository) == {}
    repository.write(ORDERS, "x")
    repository.commit()
    repository.run("check", "--base", "main", status=2)


def test_merge_commit_is_evaluated_only_for_what_it_adds(repository):
    create_branch(repository).write(ORDERS, "x")
    repository.commit()
    repository.sh("git checkout -q main && git merge -q --no-ff --no-commit topic")
    repository.write(BILLING, "x")
    assert list_refused(repository) == {BILLING: "uncovered"}


def test_no_merge_base_says_how_to_fetch_more(repository):
    create_branch(repository).commit()
    clone = repository.clone("shallow", ANA, "--depth=1", "--no-single-branch")
    assert "--unshallow" in clone.run("check", "--base", "origin/main", status=2).err
    assert "no commit" in clone.run("check", "--base", "--help=x", status=2).err


@pytest.mark.parametrize("method", ["copy", "cherry-pick", "by hand"])
def test_contract_that_the_base_has_closed_covers_nothing(approved, method):
    if method == "by hand":
        approved.replace(MANIFEST, "status: approved", "status: proposed")
        approved.commit()
        create_branch(approved).run("close", "1")
    else:
        approved.run("close", "1")
        (close,) = create_branch(approved).records("close")
    if method == "copy":
        approved.write(close.with_name("." + close.name), close.read_text())
    if method == "cherry-pick":
        approved.sh(
            "git reset -q --hard HEAD~1; git commit --allow-empty -m x; git cherry-pick main"
        )
    approved.write(ORDERS, "x")
    assert commit_and_check(approved)[ORDERS] == "unapproved"


def test_notes_added_to_a_closed_contract_do_not_uncover_its_work(approved):
    create_branch(approved).write(ORDERS, "x")
    assert f"is not committed: {ORDERS}" in approved.run("close", "1", status=1).err
    approved.commit()
    approved.run("close", "1")
    approved.write(DOCUMENT, "Done.")
    assert commit_and_check(approved) == {}


def test_tag_cannot_stand_in_for_the_base(repository):
    create_branch(repository).write(ORDERS, "x")
    repository.commit()
    repository.git("tag", "main")
    assert "refs/heads/main" in repository.run("check", "--base", "main", status=2).err
    assert list_refused(repository, "--base", "refs/heads/main") == {ORDERS: "uncovered"}


def test_symlink_or_a_new_manifest_bypasses_nothing(uninitialized_repository):
    uninitialized_repository.run("init", "--archetype", "backend-api")
    create_branch(uninitialized_repository).sh(f"ln -s docs migrations; echo x > src/{MANIFEST}")
    assert (
        list_refused(uninitialized_repository).keys()
        == commit_and_check(uninitialized_repository).keys()
        == {"migrations", f"src/{MANIFEST}"}
    )


def test_fixtures_manifest_leaves_its_directory_to_the_outer_one(repository):
    for directory, text in (("a", "a: 1"), ("b", "contract_gate: {protected_paths: x}")):
        repository.write(f"tests/{directory}/{MANIFEST}", text)
    repository.commit()
    create_branch(repository).sh("rm -r tests")
    assert commit_and_check(repository) == {}


def test_merge_commit_gets_the_verdict_that_ci_will_give(approved):
    approved.git("branch", "topic")
    approved.write(ORDERS, "main\n")
    approved.write(BILLING, "main\n")
    approved.commit()
    approved.sh(
        f"git checkout -q topic; echo topic > {ORDERS}; git commit -qam x; contracts close 1"
    )
    approved.sh(f"git merge main; echo both > {ORDERS}; git checkout HEAD -- {BILLING}; git add -A")
    assert (
        list_refused(approved, "--staged") == commit_and_check(approved) == {BILLING: "uncovered"}
    )


def test_error_cannot_carry_a_ci_command(repository):
    repository.write(MANIFEST, repository.read(MANIFEST) + 'schema_version: "9\\n::notice::x"\n')
    lines = repository.run("check", "--format", "github", status=2).text.splitlines()
    assert lines and not any(line.strip().startswith("::") for line in lines)
