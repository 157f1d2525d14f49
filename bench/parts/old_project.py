"""Everyday operations in a project with 2,000 closed contracts in its manifest.

Each contract has four commits: draft, approve, the work, and close.
"""

import json
import subprocess
import time

from bench.calls import make_dialog_jobs, make_edit_job, make_question_input, print_row
from bench.harness import measure_jobs
from bench.projects import DOCUMENT, EMAIL, generate_records
from gate.core.models import CONFIG_FILE, MANIFEST_FILE

CONTRACT_COUNT = 2000
SHARED_FILE, SHARED_COMMIT_COUNT, LINES_PER_COMMIT = "src/shared/routes.py", 200, 10
LOCKED_FILE = "src/area1/part1/service.py"
MANIFEST_HEADER = "contract_gate:\n  protected_paths: [src/**]\n  exempt: ['**/*.test.*']\n"
START_TIME, COMMIT_INTERVAL_SECONDS = 1_700_000_000, 3600
STATUS_BY_ACTION = {"draft": "draft", "approve": "approved", "close": "closed"}
ROUND_COUNT = 7
# `feature` has one contract and its work. `main` has gained another contract since they diverged.
CREATE_BRANCHES = f"""
    git config user.name R; git config user.email {EMAIL}; git config gc.auto 0
    git update-index -q --refresh; contracts init; git checkout -qb feature
    contracts draft feature --scope 'src/feature/**'; git branch drafted
    contracts propose feature; contracts approve --yes feature; git branch approved
    mkdir src/feature
    for n in 1 2 3; do echo $n > src/feature/$n.py; git add src; git commit -qm Work; done
    contracts close feature; git checkout -q main
    contracts draft other --scope 'src/other/**'; contracts approve --yes other
"""


def generate_commits():
    """Yield the time and the changed files of each commit."""
    manifest = MANIFEST_HEADER + "contracts:\n"
    shared_text = ""
    yield START_TIME, {MANIFEST_FILE: manifest, CONFIG_FILE: "require_records: true\n"}
    for number in range(1, CONTRACT_COUNT + 1):
        name, directory = f"C-{number:03}-part{number}", f"src/area{number % 100}/part{number}"
        path, scope = f"docs/contracts/{name}.contract.md", [f"{directory}/**"]
        work = {f"{directory}/service.py": f"value = {number}\n" * 40}
        if number % (CONTRACT_COUNT // SHARED_COMMIT_COUNT) == 0:
            scope.append(SHARED_FILE)
            shared_text += "".join(f"route({number}, {n})\n" for n in range(LINES_PER_COMMIT))
            work[SHARED_FILE] = shared_text
        draft_time, approve_time, work_time, close_time = (
            START_TIME + (4 * number + step) * COMMIT_INTERVAL_SECONDS for step in range(4)
        )
        times = draft_time, approve_time, close_time
        records = generate_records(name, scope, path, STATUS_BY_ACTION, times)
        for status, timestamp, (file, record) in zip(
            STATUS_BY_ACTION.values(), times, records, strict=True
        ):
            if status == "closed":
                yield work_time, work
            entry = (
                f"  - id: {name}\n    scope: {json.dumps(scope)}\n"
                f"    status: {status}\n    path: {path}\n"
            )
            yield timestamp, {MANIFEST_FILE: manifest + entry, file: record, path: DOCUMENT}
        manifest += entry


def build_history(harness):
    """Return the cached repository, which the code under test has not touched."""
    cached = harness.cache_directory / "old-project"
    if not cached.exists():
        partial = cached.with_suffix(".partial")
        partial.mkdir(parents=True)
        import_commits(harness, partial, generate_commits())
        partial.rename(cached)
    return cached


def import_commits(harness, root, commits):
    """Create a packed repository in `root` from `commits`, pairs of a time and files."""
    script = "git init -q -b main; git fast-import --quiet; git reset -q --hard; git gc -q"
    commands = []
    with subprocess.Popen(
        ["sh", "-ec", script], cwd=root, env=harness.env, stdin=subprocess.PIPE, text=True
    ) as importer:
        for mark, (timestamp, files) in enumerate(commits, 1):
            commands.append(
                f"commit refs/heads/main\ncommitter R <{EMAIL}> {timestamp} +0000\ndata 1\nx\n"
            )
            # fast-import stores consecutive blobs as deltas, so the manifests go first.
            if text := files.pop(MANIFEST_FILE, None):
                importer.stdin.write(f"blob\nmark :{mark}\ndata {len(text)}\n{text}\n")
                commands.append(f"M 644 :{mark} {MANIFEST_FILE}\n")
            commands += [
                f"M 644 inline {path}\ndata {len(text)}\n{text}\n" for path, text in files.items()
            ]
        importer.stdin.writelines(commands)
    assert importer.returncode == 0


class OldProject:
    def __init__(self, harness):
        self.harness = harness
        self.root = harness.directory / "old-project"
        harness.make_job(["cp", "-a", build_history(harness), self.root]).run()
        self.make_job(f"set -e; {CREATE_BRANCHES}").run()

    def make_job(self, argv, **options):
        return self.harness.make_job(argv, self.root, **options)

    def check_out(self, revision, warm=True):
        """Reset the branch `topic` to `revision`. With `warm`, run the hook once afterwards."""
        self.make_job(["git", "checkout", "-qfB", "topic", revision]).run()
        time.sleep(0.05)  # the index does not cache a file within its timestamp resolution
        if warm:
            make_edit_job(self.harness, self.root, LOCKED_FILE, status=2).run()

    def make_command_job(self, revision, command, expected_output):
        return self.make_job(
            command.split(),
            expected_output=expected_output,
            prepare=lambda: self.check_out(revision),
        )

    def measure_starts(self, *jobs):
        """Return the median time of each of `jobs`, in bare starts."""
        bare, *times = measure_jobs(ROUND_COUNT, self.harness.make_bare_start(), *jobs)
        return [seconds / bare for seconds in times]


def measure_branch_switch(project):
    def switch_branch():
        project.check_out("main")
        project.check_out("feature", warm=False)

    job = make_edit_job(project.harness, project.root, LOCKED_FILE, status=2, prepare=switch_branch)
    return project.measure_starts(job)[0]


def measure_dialog(project):
    request = make_question_input(f"contracts allow {LOCKED_FILE} -m Fix")
    jobs = make_dialog_jobs(
        project.harness, project.root, "AskUserQuestion", request, lambda: project.check_out("main")
    )
    return sum(project.measure_starts(*jobs))


def measure_blame(project):
    project.check_out("main")
    blame, git_blame = project.measure_starts(
        project.make_job(
            ["contracts", "blame", SHARED_FILE], expected_output=b"C-1990-part1990, approved by"
        ),
        project.make_job(["git", "blame", SHARED_FILE]),
    )
    return blame - 2 * git_blame


def measure_command(revision, command, expected_output=b""):
    """Return a function that times `command` on a fresh checkout of `revision`."""
    return lambda project: project.measure_starts(
        project.make_command_job(revision, command, expected_output)
    )[0]


CASES = {
    "first edit after a branch switch": (measure_branch_switch, 12),
    "the dialog's question plus its answer": (measure_dialog, 40),
    "`draft`": (measure_command("main", "contracts draft next --scope src/next", b"C-2002"), 40),
    "`approve`": (measure_command("drafted", "contracts approve --yes feature", b"approved"), 40),
    "`close`": (measure_command("feature~1", "contracts close feature", b"closed"), 40),
    "`git rebase` over three contract commits": (
        measure_command("approved", "git rebase main", b"Successfully rebased"),
        120,
    ),
    "`blame` under 200 contracts, beyond two `git blame`": (measure_blame, 60),
    "`check --base` of one feature": (
        measure_command("feature", "contracts check --base main"),
        60,
    ),
}


def run(harness):
    project = OldProject(harness)
    for name, (measure, target) in CASES.items():
        if harness.case_filter in name:
            print_row(f"{name}, {CONTRACT_COUNT:,} closed contracts", measure(project), target)
