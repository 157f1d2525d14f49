"""The commit that a command makes, and its preconditions."""

import json

import pytest

from tests.support.repository import (
    CONFIG,
    DOCUMENT,
    MANIFEST,
)


def test_commit_contains_entry_record_and_document(drafted):
    drafted.write("README.md", "staged\n")
    drafted.git("add", "README.md")
    drafted.write(DOCUMENT, "# The design\n")
    drafted.run("approve", "1", "-m", "ok\n\nContract-Action: forged\x1b[2J")
    record = drafted.records("approve")[0]
    files = drafted.git("show", "--name-only", "--format=").split("\n")
    assert sorted(files) == sorted([MANIFEST, DOCUMENT, str(record.relative_to(drafted.root))])
    assert drafted.git("log", "-1", "--format=%s%n%(trailers)").split("\n") == [
        "chore(contracts): approve C-001-orders",
        "Contract: C-001-orders",
        "Contract-Action: approve",
        f"Contract-Digest: {json.loads(record.read_text())['digest']}",
    ]
    assert (
        "\x1b"
        not in drafted.git("log", "-1") + drafted.run("log").out + drafted.run("show", "1").out
    )
    assert drafted.git("status", "--porcelain") == "M  README.md"


@pytest.mark.parametrize(
    ("setup_command", "status", "expected_message"),
    [
        ("git config --unset user.email", 2, "git config user.email"),
        (f"echo '# x' >> {MANIFEST}", 1, "uncommitted"),
        (f"echo '# x' >> {CONFIG}", 1, "uncommitted"),
        ("git rev-parse HEAD > .git/MERGE_HEAD", 1, "merge"),
        ("mkdir .git/rebase-merge", 1, "rebase"),
        (f"rm {DOCUMENT}", 2, "missing"),
        (f"printf '\\377' > {DOCUMENT}", 2, "UTF-8"),
        (f"head -c 2000000 /dev/zero > {DOCUMENT}", 2, "1 MiB"),
        (f"echo 'a: [' > {MANIFEST}; git commit -qam x", 2, "not valid YAML"),
        (
            "mkdir -p .git/hooks; cd .git/hooks; echo 'echo lint; exit 1' > pre-commit; chmod +x *",
            2,
            "lint",
        ),
    ],
)
def test_failed_precondition_changes_nothing(drafted, setup_command, status, expected_message):
    drafted.sh(setup_command)
    before = drafted.snapshot_state()
    assert expected_message in drafted.run("approve", "1", status=status).err
    assert drafted.snapshot_state() == before
