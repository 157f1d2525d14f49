"""Small fixes and accepted plans, in a new project and in one that has 1,000 ended fixes.

Each ended fix is an entry file. A fifth of them are from the last 7 days, so only history says
that they have ended. Half of them changed HOT_FILE, and a fifth BLAMED_FILE.
"""

import json
import time

from bench.calls import (
    ATTENDED,
    EDIT_TARGET,
    make_dialog_jobs,
    make_edit_job,
    make_hook_job,
    make_payload,
    make_question_input,
    make_shell_start,
    print_row,
)
from bench.harness import measure_jobs
from bench.parts.old_project import MANIFEST_HEADER, import_commits
from bench.parts.shell import OTHER, READ, make_hook_pair
from bench.projects import DOCUMENT, EMAIL, list_source_paths
from gate.core import records
from gate.core.models import CONFIG_FILE, ENTRIES_DIRECTORY, MANIFEST_FILE
from gate.core.text import format_timestamp
from gate.rules.decision import hash_session

FIX_COUNTS = 10, 1000
HOT_FILE, BLAMED_FILE = "src/shared/settings.py", "src/shared/routes.py"
COMMIT = "git commit -qam Fix"
DAY_SECONDS = 24 * 3600
FIX_REQUEST = make_question_input(f"contracts allow {HOT_FILE} -m Fix")
PLAN_REQUEST = {"plan": f"{DOCUMENT}\n## Scope\n\n- `src/shared/**`\n"}


def build_fix_files(name, scope, timestamp):
    """Return the entry file and the record of a fix that a session of its own asked for."""
    expires = format_timestamp(timestamp + 7 * DAY_SECONDS)
    record = records.Record(
        {
            "version": 1,
            "contract": name,
            "action": "allow",
            "by": EMAIL,
            "at": format_timestamp(timestamp),
            "note": "Fix",
            "agent": False,
            "scope": scope,
            "digest": records.compute_digest(name, scope, None),
            "expires": expires,
            "parents": [],
            "via": "claude",
            "task": "fix",
            "session": hash_session(name),
            "staged": True,
        }
    )
    entry = f'id: {name}\nscope: {json.dumps(scope)}\nstatus: approved\ntask_ends: "{expires}"\n'
    return {f"{ENTRIES_DIRECTORY}/{name}.yaml": entry, record.file: json.dumps(record.fields)}


def generate_commits(fix_count):
    """Yield the time and the changed files of each commit."""
    now, recent_count = int(time.time()), fix_count // 5
    old_count = fix_count - recent_count
    times = [now - 8 * DAY_SECONDS - n * DAY_SECONDS // 4 for n in range(old_count)]
    times += [now - 600 - n * 6 * DAY_SECONDS // recent_count for n in range(recent_count)]
    paths = list_source_paths(1000, 100)
    settings = {MANIFEST_FILE: MANIFEST_HEADER, CONFIG_FILE: "require_records: true\n"}
    yield min(times) - DAY_SECONDS, settings | dict.fromkeys(paths, "pass\n")
    blamed_text = ""
    for number, timestamp in enumerate(sorted(times), 1):
        work = {paths[number % 300]: f"value = {number}\n" * 40}
        if number % 2 == 0:
            work[HOT_FILE] = f"value = {number}\n"
        if number % 5 == 0:
            blamed_text += "".join(f"route({number}, {n})\n" for n in range(10))
            work[BLAMED_FILE] = blamed_text
        approval = build_fix_files(f"C-{number:03}-fix", list(work), timestamp)
        # One commit in 20 leaves its approval behind, as `git commit PATH` does.
        if number % 20 != 5:
            work, approval = work | approval, {}
        yield timestamp + 60, work
        yield timestamp + 120, {"CHANGES": f"{number}\n", **approval}


class TaskProject:
    def __init__(self, harness, fix_count):
        self.harness, self.fix_count = harness, fix_count
        self.root = harness.directory / f"tasks-{fix_count}"
        self.root.mkdir()
        import_commits(harness, self.root, generate_commits(fix_count))
        self.run_script(f"""
            git config user.name R; git config user.email {EMAIL}; git config gc.auto 0
            sleep 1; git update-index -q --refresh; contracts init; git checkout -qb topic
        """)

    def run_script(self, script):
        # The index does not cache a file within its timestamp resolution.
        self.harness.make_job(f"set -e; {script}\nsleep 0.05", self.root).run()

    def make_edit_job(self, **options):
        return make_edit_job(self.harness, self.root, HOT_FILE, env=ATTENDED, **options)

    def make_block_job(self, **options):
        return self.make_edit_job(status=2, expected_output=b"AskUserQuestion", **options)

    def make_event_job(self, event, **options):
        stdin = make_payload(self.root, event, "")
        return make_hook_job(self.harness, self.root, stdin, env=ATTENDED, **options)

    def make_command_job(self, command, expected_output):
        argv = ["contracts", *command.split()]
        return self.harness.make_job(argv, self.root, expected_output=expected_output)

    def reset_session(self):
        """Discard any approval and work, and leave the session blocked once."""
        self.run_script("git reset -q --hard main; git clean -qfd; rm -rf .git/contracts/sessions")
        self.make_block_job().run()

    def make_dialog_jobs(self, tool, request):
        return make_dialog_jobs(self.harness, self.root, tool, request, self.reset_session)

    def start_fix(self):
        """Leave an open fix with its approval staged, and an edit under it."""
        self.make_dialog_jobs("AskUserQuestion", FIX_REQUEST)[1].run()
        self.make_edit_job().run()
        self.run_script(f"echo 'fixed = 1' >> {HOT_FILE}")

    def commit_fix(self):
        self.start_fix()
        self.run_script(COMMIT)

    def print_timing(self, description, rounds, jobs, target=None, deducted_job=None):
        """Print the sum of `jobs` in bare starts, less two runs of `deducted_job`."""
        if self.harness.case_filter not in description:
            return
        is_hook = jobs[0].argv[0].endswith("/sh")
        base = make_shell_start(self.harness) if is_hook else self.harness.make_bare_start()
        measure_jobs(rounds, base, *jobs, *filter(None, [deducted_job]))
        seconds = sum(job.seconds for job in jobs)
        seconds -= 2 * deducted_job.seconds if deducted_job else 0
        print_row(f"{description}, {self.fix_count:,} ended fixes", seconds / base.seconds, target)


def measure_dialogs(project):
    for name, tool, request in (
        ("fix", "AskUserQuestion", FIX_REQUEST),
        ("plan", "ExitPlanMode", PLAN_REQUEST),
    ):
        question, answer = project.make_dialog_jobs(tool, request)
        project.print_timing(f"a {name}'s dialog plus its answer", 5, [question, answer], 40)
        first = project.make_edit_job(prepare=answer.run)
        project.print_timing(f"the first edit under a new {name}", 5, [first])
        first.run()
        project.print_timing(f"an edit under a {name}", 100, [project.make_edit_job()], EDIT_TARGET)


def measure_session(project):
    harness, root = project.harness, project.root
    project.start_fix()
    other = make_edit_job(
        harness, root, BLAMED_FILE, env=ATTENDED, status=2, expected_output=b"--add-scope"
    )
    project.print_timing("a block that offers to widen a fix", 100, [other], EDIT_TARGET)
    project.print_timing("a read with a staged fix", 60, make_hook_pair(harness, root, READ), 2.75)
    git_status = harness.make_job(["git", "status"], root)
    jobs = make_hook_pair(harness, root, OTHER)
    project.print_timing("another command, less two `git status`", 20, jobs, 3.5, git_status)
    project.print_timing("Stop with a staged fix", 20, [project.make_event_job("Stop")])
    before, after = make_hook_pair(harness, root, COMMIT)
    before.prepare = project.start_fix
    after.prepare = lambda: (before.run(), project.run_script(COMMIT))
    project.print_timing("the hook after the fix's commit", 3, [after])
    first = project.make_block_job(prepare=project.commit_fix)
    project.print_timing("the first edit after a commit", 3, [first], 12)
    start = project.make_event_job("SessionStart", expected_output=b"Open now:")
    first_start = project.make_event_job("SessionStart", prepare=project.commit_fix)
    project.print_timing("session start after a commit", 3, [first_start])
    project.commit_fix()
    project.print_timing("a block after a fix", 100, [project.make_block_job()], EDIT_TARGET)
    project.print_timing("session start", 20, [start])


def measure_commands(project):
    for command, expected_output, target in (
        ("", b"Open: none", None),
        ("list --json", b'"closed"', 8),
        ("map", b"src", None),
        ("check --base main", b"", 60),
    ):
        job = project.make_command_job(command, expected_output)
        project.print_timing(f"`{f'contracts {command}'.strip()}`", 7, [job], target)
    blame = project.make_command_job(f"blame {BLAMED_FILE}", b"C-005-fix")
    git_blame = project.harness.make_job(["git", "blame", BLAMED_FILE], project.root)
    project.print_timing("`blame`, less two `git blame`", 3, [blame], 40, git_blame)


def run(harness):
    for fix_count in FIX_COUNTS:
        project = TaskProject(harness, fix_count)
        measure_dialogs(project)
        measure_session(project)
        measure_commands(project)
