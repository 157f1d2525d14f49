"""The review queue, over many branches."""

import json
import subprocess

from bench.calls import print_row
from bench.harness import measure_jobs
from bench.projects import DOCUMENT, EMAIL, build_project, generate_records

BRANCHES = 200
# What each branch has result with a contract of its own, in turn.
ACTION_SEQUENCES = (
    ["draft", "propose"],
    ["draft", "propose", "approve"],
    ["draft", "propose"],
    ["draft", "propose", "approve", "close"],
)


def format_branch(number, start, manifest):
    """A colleague's branch, for `git fast-import`."""
    name, scope = f"C-{9000 + number}-topic{number}", [f"src/topic{number}/**"]
    document = f"docs/contracts/{name}.contract.md"
    entry = f"  - id: {name}\n    scope: {json.dumps(scope)}\n    status: proposed\n"
    files = [
        ("project.manifest.yaml", f"{manifest}{entry}    path: {document}\n"),
        (document, DOCUMENT),
        (f"src/topic{number}/work.py", "pass\n"),
        *generate_records(name, scope, document, ACTION_SEQUENCES[number % len(ACTION_SEQUENCES)]),
    ]
    head = f"commit refs/remotes/origin/topic{number}\ncommitter R <{EMAIL}> 1700002000 +0000\n"
    changes = (f"M 644 inline {path}\ndata {len(text)}\n{text}\n" for path, text in files)
    return f"{head}data 1\nx\nfrom {start}\n{''.join(changes)}"


def run(harness):
    for contracts in (10, 1000):
        root = build_project(
            harness, contracts, 1000, commits=21
        )  # its own project, since it gains branches

        def git(*args, stdin="", root=root):
            options = {"cwd": root, "env": harness.env, "input": stdin, "text": True}
            return subprocess.run(["git", *args], check=True, capture_output=True, **options).stdout

        manifest = (root / "project.manifest.yaml").read_text()
        starts = git("rev-list", "-10", "HEAD").split()  # target branches are somewhat behind
        stream = [format_branch(n, starts[n % len(starts)], manifest) for n in range(BRANCHES)]
        git("fast-import", "--quiet", stdin="".join(stream))
        job = harness.make_job(
            ["contracts", "review", "--json"], root, expected_output=b'"origin/topic198"'
        )
        base, ours = measure_jobs(7, harness.make_bare_start(), job)
        print_row(f"`review --json`, {BRANCHES} branches, {contracts:,} contracts", ours / base, 60)
