"""An edit: warm, the first after a change, and beside other hooks."""

import sys

from bench import peers
from bench.calls import EDIT_TARGET, format_size, make_edit_job, make_shell_start, print_row
from bench.harness import measure_jobs
from bench.projects import LOCKED, OPEN, SIZES, build_project


def measure_both_verdicts(harness, root, description, **options):
    jobs = [
        make_shell_start(harness),
        make_edit_job(harness, root, LOCKED, **options),
        make_edit_job(harness, root, OPEN, **options),
    ]
    base, denied, allowed = measure_jobs(100, *jobs)
    print_row(f"edit denied, {description}", denied / base, EDIT_TARGET)
    print_row(f"edit allowed by a signed approval, {description}", allowed / base, EDIT_TARGET)
    least, *peaks = (job.measure_peak_megabytes() for job in jobs)
    print_row(f"edit's memory, {description}", max(peaks) / least, 1.25)


def measure_warm_edit(harness):
    for size in [*SIZES, (10_000, 100, "any depth"), (10_000, 100, "entry files")]:
        measure_both_verdicts(harness, build_project(harness, *size), format_size(*size))


def measure_surroundings(harness):
    root = build_project(harness, 1000, 100)
    shim = harness.directory / "shims/python3"
    shim.parent.mkdir()
    shim.write_text(f'#!/bin/sh\nsleep 0.1\nexec "{sys.executable}" "$@"\n')
    shim.chmod(0o755)
    slow = {"PATH": f"{shim.parent}:{harness.env['PATH']}"}
    measure_both_verdicts(harness, root, "with a slow shim as python3", env=slow)
    linked = harness.directory / "linked"
    harness.make_job(["git", "worktree", "add", "-q", "--detach", linked], root).run()
    harness.make_job(["sleep", "1"]).run()
    measure_both_verdicts(harness, linked, "in a linked worktree")
    harness.make_job(["git", "worktree", "remove", "--force", linked], root).run()


def measure_first_edit(harness):
    for contracts, target in ((100, 8), (1000, None), (10_000, 160)):
        root = build_project(harness, contracts, 100)
        approve = harness.make_job(["contracts", "approve", "--yes", "probe"], root)
        touch = harness.make_job(["touch", "project.manifest.yaml"], root)
        rest = harness.make_job(["sleep", "0.05"])
        after_command = make_edit_job(
            harness, root, OPEN, prepare=lambda a=approve, r=rest: (a.run(), r.run())
        )
        base, ours = measure_jobs(
            15, harness.make_job(f"python3 {harness.empty}", prepare=rest.run), after_command
        )
        print_row(f"first edit after a command, {contracts:,} contracts", ours / base, EDIT_TARGET)
        base, ours = measure_jobs(
            9, make_shell_start(harness), make_edit_job(harness, root, LOCKED, prepare=touch.run)
        )
        print_row(f"first edit after a pull, {contracts:,} contracts", ours / base, target)
        forget = harness.make_job("rm -rf .git/contracts/states", root)
        base, ours = measure_jobs(
            9, make_shell_start(harness), make_edit_job(harness, root, OPEN, prepare=forget.run)
        )
        print_row(
            f"first edit under a pulled, signed approval, {contracts:,} contracts", ours / base
        )


def measure_first_with_entry_files(harness):
    root = build_project(harness, 10_000, 100, "entry files")
    touch = harness.make_job(["touch", ".contracts/entries"], root)
    base, ours = measure_jobs(
        3, make_shell_start(harness), make_edit_job(harness, root, LOCKED, prepare=touch.run)
    )
    print_row("first edit after a pull, 10,000 entry files", ours / base, 160)


def measure_peers(harness):
    names, jobs = zip(*peers.make_jobs(harness), strict=True)
    base, *times = measure_jobs(
        30,
        make_shell_start(harness),
        make_edit_job(harness, build_project(harness, 1000, 100), LOCKED),
        *jobs,
    )
    for name, seconds in zip(("contracts", *names), times, strict=True):
        print_row(f"the same deny: {name}", seconds / base)


def run(harness):
    measure_warm_edit(harness)
    measure_surroundings(harness)
    measure_first_edit(harness)
    measure_first_with_entry_files(harness)
    measure_peers(harness)
