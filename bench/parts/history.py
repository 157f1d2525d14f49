"""`show`, `blame`, `audit` and the status in a long history, where each step is a commit."""

import json

from bench.calls import print_row
from bench.harness import measure_jobs
from bench.parts.old_project import import_commits
from bench.projects import DOCUMENT, generate_records
from gate.core.models import CONFIG_FILE, ENTRIES_DIRECTORY, MANIFEST_FILE

CONTRACTS, WORK_COMMITS, LEFT_OPEN = 1000, 6, 20
HOT, HOT_LINES, HOT_COMMITS = "src/shared/hot.py", 2000, 200
STATUS_AFTER = {"draft": "draft", "propose": "proposed", "approve": "approved", "close": "closed"}
GATE = "contract_gate:\n  protected_paths: [src/**]\n  exempt: ['**/*.test.*']\ncontracts:\n"
FIRST_COMMIT_AT = 1_700_001_000


class HistoryBuilder:
    """The files of each commit. Each commit to the hot file is under a contract of its own."""

    def __init__(self, entries):
        self.entries = entries
        self.items = {}
        self.hot = [f"line {n}\n" for n in range(HOT_LINES)]

    def generate_commits(self):
        config = f"require_records: true\nentries: {self.entries}\n"
        yield {MANIFEST_FILE: GATE, CONFIG_FILE: config, HOT: "".join(self.hot)}
        wide = self.generate_steps("C-000-wide", ["src/area1*/**"])  # never closed, and much used
        yield from (next(wide) for _ in range(3))
        for n in range(1, CONTRACTS):
            yield from self.generate_lifecycle(n)
        yield from ({"CHANGES": f"{n}\n"} for n in range(WORK_COMMITS + LEFT_OPEN))

    def generate_lifecycle(self, n):
        directory = f"src/area{n % 100}/part{n}"
        scope = [f"{directory}/**"]
        first = {}
        if n % (CONTRACTS // HOT_COMMITS) == 1:
            scope.append(HOT)
            count = HOT_LINES // HOT_COMMITS
            at = (n - 1) * HOT_LINES // CONTRACTS
            self.hot[at : at + count] = [f"line {at + k} of {n}\n" for k in range(count)]
            first = {HOT: "".join(self.hot)}
        steps = self.generate_steps(f"C-{n:03}-part{n}", scope)
        yield from (next(steps) for _ in range(3))
        for step in range(WORK_COMMITS):
            yield {f"{directory}/file{step % 3}.py": f"value = {n, step}\n" * 40, **first}
            first = {}
        if n < CONTRACTS - LEFT_OPEN:
            yield next(steps)

    def generate_steps(self, name, scope):
        path = f"docs/contracts/{name}.contract.md"
        written = generate_records(name, scope, path, STATUS_AFTER)
        for status, (file, record) in zip(STATUS_AFTER.values(), written, strict=True):
            lines = [f"id: {name}", f"scope: {json.dumps(scope)}", f"status: {status}"]
            lines.append(f"path: {path}\n")
            files = {file: record, path: DOCUMENT}
            if self.entries == "files":
                files[f"{ENTRIES_DIRECTORY}/{name}.yaml"] = "\n".join(lines)
            else:
                self.items[name] = "  - " + "\n    ".join(lines)
                files[MANIFEST_FILE] = GATE + "".join(self.items.values())
            yield files


def build_project(harness, entries):
    root = harness.directory / f"history-{entries}"
    root.mkdir()
    commits = HistoryBuilder(entries).generate_commits()
    import_commits(harness, root, enumerate(commits, FIRST_COMMIT_AT + 1))
    return root


def run(harness):
    for entries in ("manifest", "files"):
        root = build_project(harness, entries)
        log = harness.make_job(["git", "log", "--name-only"], root, env={"GIT_FLUSH": "0"})
        git_blame = harness.make_job(["git", "blame", HOT], root)
        # The expected output, the git command to compare with, and the additional bare starts.
        targets = {
            "show 1": (b"Work: 6 commits", log, 25),
            "show 0": (b"Work: 660 commits", log, 25),
            f"blame {HOT}": (b"C-996-part996, approved by", git_blame, 40),
        }
        for command, (expected_output, theirs, starts) in targets.items():
            job = harness.make_job(
                ["contracts", *command.split()], root, expected_output=expected_output
            )
            bare, git, ours = measure_jobs(3, harness.make_bare_start(), theirs, job)
            name = f"`{command}` beyond twice git's {git / bare:.0f}x, entries: {entries}"
            print_row(name, (ours - 2 * git) / bare, starts)
        audit = harness.make_job(["contracts", "audit"], root, expected_output=b"5,994 approved")
        bare, git, ours = measure_jobs(2, harness.make_bare_start(), log, audit)
        name = f"`audit` beyond three times git's {git / bare:.0f}x, entries: {entries}"
        print_row(name, (ours - 3 * git) / bare, 100)
        for command, expected_output in (("", b"used"), ("list --idle 14d", b"C-000-wide")):
            job = harness.make_job(
                ["contracts", *command.split()], root, expected_output=expected_output
            )
            bare, ours = measure_jobs(3, harness.make_bare_start(), job)
            print_row(
                f"`{f'contracts {command}'.strip()}` in 10,000 commits, entries: {entries}",
                ours / bare,
            )
