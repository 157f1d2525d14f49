"""The two hooks around a shell command."""

from bench.calls import format_size, make_hook_job, make_payload, make_shell_start, print_row
from bench.harness import measure_jobs
from bench.projects import SIZES, build_project

READ = "cd src && grep -rn TODO . 2>/dev/null | head -20"
OTHER = "cd src && python3 -m pytest -q 2>&1 | tail -20"


def make_hook_pair(harness, root, command):
    events = ("PreToolUse", "PostToolUse")
    return [
        make_hook_job(harness, root, make_payload(root, event, "Bash", command=command))
        for event in events
    ]


def run(harness):
    for size in SIZES:
        root = build_project(harness, *size)
        base, *ours = measure_jobs(
            60, make_shell_start(harness), *make_hook_pair(harness, root, READ)
        )
        print_row(f"before and after a read, {format_size(*size)}", sum(ours) / base, 2.75)
        git_status = harness.make_job(["git", "status"], root)
        base, status, *ours = measure_jobs(
            20, make_shell_start(harness), git_status, *make_hook_pair(harness, root, OTHER)
        )
        print_row(
            f"before and after another command, less two `git status`, {format_size(*size)}",
            (sum(ours) - 2 * status) / base,
            3.5,
        )
