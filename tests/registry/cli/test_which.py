"""`which`."""

from tests.support.repository import ANA, BEN, ORDERS


def test_which_at_uses_registry_and_time_of_commit(drafted):
    drafted.run("approve", "1", "--expires", "1d")
    drafted.git(
        "commit", "--allow-empty", "-m", "later", env={"GIT_COMMITTER_DATE": "2099-01-01T00:00:00Z"}
    )
    drafted.run("revoke", "1")
    states = [drafted.which(ORDERS, "--at", f"HEAD~{n}")["contracts"][0]["state"] for n in range(4)]
    assert states == ["revoked", "expired", "approved", "draft"]
    assert f"approved (by {ANA}" in drafted.run("which", "--at", "HEAD~2", "orders", cwd="src").out


def test_which_reports_newer_upstream_records(drafted):
    clone = drafted.clone("clone", BEN)
    for action, expected_note in (("approve", "newer approval"), ("revoke", "newer revoke")):
        drafted.run(action, "1")
        assert expected_note not in clone.run("which", ORDERS, status=None).out
        clone.git("fetch")
        assert expected_note in clone.run("which", ORDERS, status=None).out
        clone.git("merge")


def test_which_parses_git_path_lists(repository):
    repository.write("src/é.py", "")
    for options in ("", "-z"):
        rows = repository.sh(
            f"git ls-files -o --exclude-standard {options} | contracts which --json -", 1
        ).json
        assert rows == [
            {
                "path": "src/é.py",
                "verdict": "block",
                "reason": "uncovered",
                "rule": "src/**",
                "contracts": [],
                "designs": [],
            }
        ]
    lines = "".join(f"lib/{n}\r\n" for n in range(1000))
    assert len(repository.run("which", "--json", "-", stdin=lines).json) == 1000
