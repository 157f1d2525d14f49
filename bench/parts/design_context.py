"""Delivering designs at an edit, in a project with 2,000 closed designs that have invariants.

One in ten of them covers SHARED_FILE, and each covers a directory of its own.
"""

import json
import shutil

from bench.calls import (
    EDIT_TARGET,
    make_edit_job,
    make_hook_job,
    make_payload,
    make_shell_start,
    print_row,
)
from bench.harness import measure_jobs
from bench.parts.old_project import (
    CONTRACT_COUNT,
    MANIFEST_HEADER,
    SHARED_FILE,
    START_TIME,
    import_commits,
)
from bench.projects import DOCUMENT, EMAIL, generate_records
from gate.core.models import CONFIG_FILE, MANIFEST_FILE

DESIGN = DOCUMENT + "\n## Invariants\n\n" + "- A total is a whole number of cents.\n" * 5
DELIVERY_TARGET = 4


def build_files():
    files = {CONFIG_FILE: "require_records: true\n", SHARED_FILE: "pass\n"}
    manifest = MANIFEST_HEADER + "contracts:\n"
    for number in range(1, CONTRACT_COUNT + 1):
        name = f"C-{number:03}-part{number}"
        path = f"docs/contracts/{name}.contract.md"
        scope = [f"src/part{number}/**", *[SHARED_FILE] * (number % 10 == 0)]
        times = range(START_TIME + 10 * number, START_TIME + 10 * number + 3)
        actions = "draft", "approve", "close"
        files |= {path: DESIGN, **dict(generate_records(name, scope, path, actions, times, DESIGN))}
        manifest += (
            f"  - {{id: {name}, scope: {json.dumps(scope)}, status: closed, path: {path}}}\n"
        )
    return files | {MANIFEST_FILE: manifest}


def run(harness):
    root = harness.directory / "design-context"
    root.mkdir()
    import_commits(harness, root, [(START_TIME, build_files())])
    (root / "open.md").write_text(DESIGN + "\n```check\ntrue\n```\n")
    script = f"""set -e; git config user.name R; git config user.email {EMAIL}; contracts init
        contracts draft open --scope src --document open.md; contracts approve --yes open
        sleep 1"""
    harness.make_job(script, root).run()

    def start_session():
        shutil.rmtree(root / ".git/contracts/sessions", ignore_errors=True)

    def print_timing(description, rounds, job, target=None):
        base, seconds = measure_jobs(rounds, make_shell_start(harness), job)
        print_row(f"{description}, {CONTRACT_COUNT:,} closed designs", seconds / base, target)

    for count, path in (1, "src/part7/a.py"), (CONTRACT_COUNT // 10, SHARED_FILE):
        options = {"prepare": start_session, "expected_output": b"The earlier design"}
        first = make_edit_job(harness, root, path, **options)
        print_timing(f"the edit that delivers, {count} on its path", 30, first, DELIVERY_TARGET)
        later = make_edit_job(harness, root, path)
        print_timing(f"a later edit, {count} on its path", 100, later, EDIT_TARGET)
    harness.make_job("contracts test open", root).run()
    stop = make_hook_job(harness, root, make_payload(root, "Stop", ""))
    stop.status = 2  # the first tells the agent to close
    stop.run()
    stop.status = 0
    print_timing("Stop after the commands passed", 10, stop)
