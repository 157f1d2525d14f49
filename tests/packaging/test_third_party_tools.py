"""The written files, checked with the real tools that read them: Prettier, husky, lefthook and CI linters."""

import os
import shutil
import subprocess

import pytest

from tests.support.repository import ANA, MANIFEST, ORDERS

SOURCES = ("./tools/it's here", "git+https://example.com/contracts.git@v1")
# Taken before any test scrubs the environment, as npm needs its registry settings.
ENVIRONMENT = dict(os.environ)


@pytest.fixture(scope="module")
def node_tools(tmp_path_factory):
    if not shutil.which("npm"):
        pytest.skip("npm is not on PATH")
    directory = tmp_path_factory.mktemp("node")
    install = ["npm", "install", "--prefix", directory, "--no-audit", "--no-fund"]
    # lefthook's postinstall script adds its hooks to the repository that npm is run in.
    packages = ["prettier@3", "husky@9", "lefthook"]
    subprocess.run([*install, *packages], cwd=directory, env=ENVIRONMENT, check=True)
    return directory / "node_modules/.bin"


@pytest.fixture
def node(node_tools, monkeypatch):
    monkeypatch.setenv("PATH", str(node_tools), prepend=os.pathsep)


def require_program(program):
    if not shutil.which(program):
        pytest.skip(f"{program} is not on PATH")


@pytest.mark.parametrize(
    "settings",
    [
        '{ "env": { "A": "1" } }\n',
        '{\n  "hooks": { "Stop": [{ "hooks": [{ "type": "command", "command": "x" }] }] }\n}\n',
    ],
)
def test_written_files_pass_prettier(uninitialized_repository, node, settings):
    uninitialized_repository.write(".claude/settings.json", settings)
    uninitialized_repository.write("README.md", "# Shop\n")
    uninitialized_repository.call(["prettier", "--check", "."], 0)
    uninitialized_repository.commit()
    uninitialized_repository.run("init", "--commit-subject", "chore: {action} {id}", "--no-signoff")
    uninitialized_repository.git(
        "config", "user.signingkey", key := uninitialized_repository.key("ana")
    )
    uninitialized_repository.run("reviewers", "add", ANA, "--group", "@shop/api", "--key", key)
    wide = [word for name in "abcdefgh" for word in ("--scope", f"src/orders/{name}/**")]
    uninitialized_repository.run("draft", "Orders", *wide)
    uninitialized_repository.run("approve", "1", "-m", 'A "note"\nof two lines')
    for client in ("codex", "gemini", "copilot", "opencode"):
        uninitialized_repository.run("install", client)
    uninitialized_repository.run("install", "github", "--from", SOURCES[0])
    uninitialized_repository.run("install", "gitlab", "--from", SOURCES[0])
    uninitialized_repository.commit()
    uninitialized_repository.run("allow", ORDERS, "-m", "A small fix")
    uninitialized_repository.run(
        "draft", "Billing: «tax» and *more*", "--scope", "src/{billing,tax}/**"
    )
    uninitialized_repository.run("amend", "3", "--add-scope", "*.sql")
    uninitialized_repository.run("revoke", "1", "-m", "no")
    assert len(list(uninitialized_repository.root.glob(".contracts/entries/*"))) == 2
    uninitialized_repository.call(["prettier", "--check", "."], 0)


def test_a_configured_prettier_leaves_the_records_alone(uninitialized_repository, node):
    uninitialized_repository.write(".prettierrc", '{ "useTabs": true, "singleQuote": true }\n')
    uninitialized_repository.commit()
    uninitialized_repository.run("init")
    uninitialized_repository.run("allow", ORDERS, "-m", "A small fix")
    uninitialized_repository.call(["prettier", "--write", "."], 0)
    assert uninitialized_repository.git("status", "--porcelain", ".contracts", MANIFEST) == ""
    uninitialized_repository.run("doctor")


@pytest.mark.parametrize(
    ("install", "file", "before_line"),
    [
        ("husky", ".husky/pre-commit", ""),
        ("lefthook install", "lefthook.yml", "pre-commit:\n  commands:\n    a: { run: 'true' }\n"),
    ],
)
def test_a_check_that_a_hook_manager_dropped_is_restored(
    repository, node, install, file, before_line
):
    repository.run("install", "git")
    repository.write(file, before_line)
    repository.sh(install)
    assert "no longer runs" in repository.run("doctor", status=1).out
    (line,) = [
        line for line in repository.run("install").out.splitlines() if line.startswith("    ")
    ]
    repository.write(file, before_line + line + "\n")
    repository.sh(install)
    repository.run("doctor")
    for change in (f"echo >> {ORDERS}", f"rm {ORDERS}"):
        assert ORDERS in repository.sh(f"{change}; git commit -m x {ORDERS}", 1).text


def test_pre_commit_checks_a_range_of_commits(repository, published, online):
    revision = published.git("rev-parse", "HEAD")
    config = f"repos:\n- repo: {published.root}\n  rev: {revision}\n  hooks: [{{id: contracts}}]\n"
    repository.write(".pre-commit-config.yaml", config)
    repository.commit()
    run = ["pre-commit", "run", "--from-ref", "HEAD~1", "--to-ref", "HEAD"]
    repository.call(run, 0, env=online)
    repository.write(ORDERS, "x")
    repository.commit()
    assert ORDERS in repository.call(run, 1, env=online).out


def test_hook_runs_beside_the_pre_commit_frameworks(repository):
    repository.write(".pre-commit-config.yaml", "repos: []\n")
    repository.commit()
    repository.call(["pre-commit", "install"], 0)
    repository.run("install", "git")
    assert ORDERS in repository.sh(f"echo >> {ORDERS}; git commit -am x", 1).text


@pytest.mark.parametrize("source", SOURCES)
def test_the_gitlab_job_fits_gitlabs_schema(repository, source):
    require_program("check-jsonschema")
    repository.run("install", "gitlab", "--from", source)
    files = [".gitlab-ci.yml", ".gitlab/contracts.gitlab-ci.yml"]
    repository.call(["check-jsonschema", "--builtin-schema", "vendor.gitlab-ci", *files], 0)


@pytest.mark.parametrize("source", [*SOURCES, "git@example.com:tools/contracts.git"])
def test_the_workflow_passes_actionlint(repository, source):
    require_program("actionlint")
    repository.run("install", "github", "--from", source)
    assert repository.call(["actionlint"], 0).text == ""
