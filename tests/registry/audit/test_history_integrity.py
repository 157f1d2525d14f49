"""What `verify` and `log` find in the history of records."""

import pytest

from tests.exhaustive import sample_cases
from tests.support.repository import ANA, BEN, MANIFEST


@pytest.mark.parametrize("how", sample_cases(["removed", "changed"], 2))
def test_tampering_is_reported_until_next_approval(approved, how):
    approved.run("revoke", "1")
    (file,) = approved.records("revoke")
    file.unlink() if how == "removed" else approved.replace(file, ANA, BEN)
    approved.run("verify", status=1)
    approved.commit()
    commit_id = approved.git("rev-parse", "HEAD")[:10]
    assert f"{how} in commit {commit_id}" in approved.run("verify", status=1).out
    approved.git("revert", "--no-edit", "HEAD")
    # A removed revoke still counts, so restoring it is enough.
    assert (
        f"{how} in commit {commit_id}" in approved.run("verify", status=int(how == "changed")).out
    )
    approved.run("approve", "1")
    assert f"{how} in commit {commit_id}" in approved.run("verify").out


def test_record_dropped_by_merge_is_reported(approved):
    approved.git("checkout", "-qb", "side")
    approved.run("revoke", "1")
    approved.sh("git checkout -q main && git merge -q -s ours --no-ff -m x side")
    assert "or by a merge" in approved.run("verify", status=1).out


def test_verify_reports_line_of_error_and_of_unmatched_glob(drafted):
    drafted.replace(MANIFEST, "status: draft", "status: approved")
    drafted.replace(MANIFEST, "src/orders/**", "src/odrers/**")
    lines = drafted.read(MANIFEST).split("\n")
    found = {
        (row["level"], lines[row["line"] - 1].strip())
        for row in drafted.run("verify", "--json", status=1).json
    }
    assert found >= {("fault", "- id: C-001-orders"), ("warning", "- src/odrers/**")}


def test_reverted_draft_is_only_a_warning(drafted):
    drafted.git("revert", "--no-edit", "HEAD")
    assert "removed in commit" in drafted.run("verify").out


def test_log_omits_unknown_commits_in_shallow_clone(approved):
    clone = approved.clone("shallow", ANA, "--depth=1")
    assert [row["commit"] for row in clone.run("log", "--json").json] == [None, None]
