"""The everyday commands, many paths at once, and growth."""

from bench.calls import format_size, make_hook_job, make_payload, make_shell_start, print_row
from bench.harness import measure_jobs
from bench.projects import LOCKED, SIZES, build_project, list_source_paths


def measure_commands(harness):
    for size in [*SIZES, (1000, 100, "entry files")]:
        root, has_targets = build_project(harness, *size), size[0] == 1000
        which = harness.make_job(["contracts", "which", LOCKED], root, status=1)
        click, ours = measure_jobs(
            30, harness.make_job([harness.python, "-c", "import click"]), which
        )
        print_row(f"`which PATH` against `import click`, {format_size(*size)}", ours / click, 1.2)
        base, ours = measure_jobs(
            15, harness.make_bare_start(), harness.make_job(["contracts", "list", "--json"], root)
        )
        print_row(f"`list --json`, {format_size(*size)}", ours / base, has_targets and 8)
        approve = harness.make_job(["contracts", "approve", "--yes", "probe"], root)
        commit = harness.make_job("echo >> CHANGES; git commit -q --only -m x CHANGES", root)
        base, ours, gits = measure_jobs(9, harness.make_bare_start(), approve, commit)
        description = (
            f"`approve`, beyond git's own commit of {gits / base:.1f}x, {format_size(*size)}"
        )
        print_row(description, (ours - gits) / base, has_targets and 30)


def measure_bulk(harness):
    for shape in ("directories", "any depth", "one path"):
        root = build_project(harness, 1000, 100_000, shape)
        paths = "\n".join(list_source_paths(100_000, 1000)).encode()
        harness.make_job(
            "git branch -f ready; git rm -rq --cached src; git commit -qm gone", root
        ).run()
        for name, job in (
            (
                "which --json -",
                harness.make_job(
                    ["contracts", "which", "--json", "-"], root, stdin=paths, status=1
                ),
            ),
            (
                "check --base",
                harness.make_job(
                    ["contracts", "check", "--base", "ready", "--json"], root, status=1
                ),
            ),
            (
                "check --base, as text",
                harness.make_job(["contracts", "check", "--base", "ready"], root, status=1),
            ),
            ("check", harness.make_job(["contracts", "check"], root, status=1)),
        ):
            base, ours = measure_jobs(3, harness.make_bare_start(), job)
            print_row(f"`{name}`, 100,000 paths, 1,000 contracts, {shape}", ours / base, 150)
            print_row(f"`{name}`'s memory, {shape}", job.measure_peak_megabytes(), 300, " MB")
        harness.make_job("git reset -q ready; git status", root).run()


def measure_growth(harness):
    """Ten times the input, for all the rest that users call."""
    small, large = build_project(harness, 1000, 10_000), build_project(harness, 10_000, 100_000)
    for command in (
        "",
        "list",
        "show probe",
        "map",
        "log --json",
        "verify",
        "doctor",
        "sync",
        "review --json",
        "check",
        "draft next --scope src/next",
    ):
        jobs = [harness.make_job(["contracts", *command.split()], root) for root in (small, large)]
        base, few, many = measure_jobs(3, harness.make_bare_start(), *jobs)
        name = f"contracts {command}".partition(" next")[0].strip()
        print_row(
            f"`{name}`, from 1,000 contracts ({few / base:.0f}x) to 10,000 ({many / base:.0f}x)",
            many / few,
            12,
        )
    for event in ("SessionStart", "UserPromptSubmit", "Stop"):
        jobs = [
            make_hook_job(harness, root, make_payload(root, event, "")) for root in (small, large)
        ]
        base, few, many = measure_jobs(9, make_shell_start(harness), *jobs)
        print_row(
            f"{event}, from 1,000 contracts ({few / base:.1f}x) to 10,000 ({many / base:.1f}x)",
            many / few,
            12,
        )
    jobs = [
        harness.make_job(["contracts", "verify"], build_project(harness, 1000, 100, commits=n))
        for n in (1000, 10_000)
    ]
    few, many = measure_jobs(3, *jobs)
    print_row("`contracts verify`, from 1,000 commits to 10,000", many / few, 12)


def run(harness):
    measure_commands(harness)
    measure_bulk(harness)
    measure_growth(harness)
