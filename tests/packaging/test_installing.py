"""The package as others get it: by pipx, by uv, through pre-commit, and in a workflow."""

import json
import os
import shutil
import sys
from pathlib import Path

import pytest

from tests.support.repository import BILLING, LAUNCHER, ORDERS


@pytest.mark.parametrize("installer", ["pipx", "uv"])
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_workflow_from_an_installed_package(
    uninitialized_repository, published, online, monkeypatch, tmp_path, installer, source
):
    interpreter = os.path.realpath(sys.executable)
    target = f"git+{published.root.as_uri()}"
    if source == "wheel":
        published.call(["uv", "build", "--wheel", "--python", interpreter], 0, env=online)
        (target,) = published.root.glob("dist/*.whl")
    install = {"pipx": ["pipx", "install"], "uv": ["uv", "tool", "install"]}[installer]
    no_compiler = {**online, "CC": "false", "CXX": "false"}
    published.call([*install, "--python", interpreter, target], 0, cwd="..", env=no_compiler)
    shutil.rmtree(published.root)

    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/python3").symlink_to(interpreter)
    directories = [tmp_path / "home/.local/bin", tmp_path / "bin", Path(shutil.which("git")).parent]
    monkeypatch.setenv("PATH", os.pathsep.join(map(str, [*directories, "/bin"])))
    uninitialized_repository.run("init")
    uninitialized_repository.run("draft", "Orders", "--scope", "src/orders")
    assert uninitialized_repository.edit(ORDERS).verdict == "block"
    uninitialized_repository.git(
        "config", "user.signingkey", key := uninitialized_repository.key("ana")
    )
    uninitialized_repository.run("reviewers", "add", "ana@example.com", "--key", key)
    uninitialized_repository.run("approve", "1")
    for cache in ("states", "index", "start.sh"):
        assert (
            uninitialized_repository.edit(ORDERS).verdict,
            uninitialized_repository.edit(BILLING).verdict,
        ) == ("allow", "block")
        uninitialized_repository.sh(f"rm -r .git/contracts/{cache}")
    payload = {
        "tool_name": "Write",
        "tool_input": {"file_path": str(uninitialized_repository.root / BILLING)},
    }
    uninitialized_repository.call(
        ["python3", LAUNCHER], 2, stdin=json.dumps(payload)
    )  # the kit's command
    assert uninitialized_repository.run_with_hooks(f"rm {BILLING}") == "denied"
    assert (
        uninitialized_repository.run_with_hooks(f"python3 -c \"open('{BILLING}', 'w')\"")
        == "reported"
    )
    assert uninitialized_repository.event("Stop").status == 2
    assert "contract gate" in uninitialized_repository.event("SessionStart").out
    for command, status in (("check", 1), ("verify", 0), ("doctor", 0), ("map", 0)):
        uninitialized_repository.run(command, status=status)


def test_under_the_real_pre_commit(drafted, published, online):
    revision = published.git("rev-parse", "HEAD")
    config = f"repos:\n- repo: {published.root}\n  rev: {revision}\n  hooks: [{{id: contracts}}]\n"
    drafted.write(".pre-commit-config.yaml", config)
    drafted.commit()
    drafted.call(["pre-commit", "install", "--install-hooks"], 0, env=online)
    drafted.git("rm", "-q", ORDERS)
    assert f"Blocked: {ORDERS}" in drafted.call(["git", "commit", "-m", "x"], 1).text
    drafted.run("approve", "1")
    drafted.git("commit", "-m", "x")
