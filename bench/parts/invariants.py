"""Choosing the invariants that a change must pass, against `check --base` of the same change."""

import json

from bench.calls import print_row
from bench.harness import measure_jobs
from bench.projects import DOCUMENT, EMAIL, generate_records

DESIGN_COUNT = 2000
PROSE = DOCUMENT + "\n## Invariants\n\nAn order is priced once.\n"
COMMANDS = PROSE + "\n```invariant\ntrue\n```\n"
CHANGED_FILE = "src/part0/api.py"
# The scope and the text of each design by its index. Only the first one runs.
SHAPES = {
    "each with commands and a scope of its own": lambda n: ([f"src/part{n}/**"], COMMANDS),
    "all on the changed path": lambda n: (["src/**"], PROSE if n else COMMANDS),
}


def build_designs(harness, root, design_count, get_design):
    """Commit `design_count` closed designs, and then a small fix on a branch."""
    files, entries = {CHANGED_FILE: "pass\n"}, []
    for index in range(design_count):
        name, (scope, text) = f"C-{index + 1:03}-part", get_design(index)
        path = f"docs/contracts/{name}.contract.md"
        files[path] = text
        files.update(generate_records(name, scope, path, ["draft", "approve", "close"], text=text))
        fields = f"id: {name}\nscope: {json.dumps(scope)}\nstatus: closed\npath: {path}"
        entries.append("  - " + fields.replace("\n", "\n    ") + "\n")
    header = "contract_gate:\n  protected_paths: [src/**]\ncontracts:\n"
    files["project.manifest.yaml"] = header + "".join(entries)
    stream = f"commit refs/heads/main\ncommitter R <{EMAIL}> 1700001000 +0000\ndata 1\nx\n"
    stream += "".join(f"M 644 inline {p}\ndata {len(text)}\n{text}\n" for p, text in files.items())
    script = f"""set -e
        git init -q -b main; git fast-import --quiet; git reset -q --hard
        git config user.name R; git config user.email {EMAIL}; git config gc.auto 0
        contracts init; git switch -qc work; contracts allow --yes {CHANGED_FILE} -m Fix
        echo 'value = 1' > {CHANGED_FILE}; git commit -qam Fix; sleep 1; git status --short
    """
    root.mkdir()
    harness.make_job(script, root, stdin=stream.encode()).run()


def run(harness):
    # The start of `test`, and running the one command, are not part of choosing.
    small_root = harness.directory / "invariants-baseline"
    build_designs(harness, small_root, 1, lambda n: (["src/**"], COMMANDS))
    baseline_job = harness.make_job(
        ["contracts", "test", "1"], small_root, expected_output=b"1 contract passed"
    )
    for index, (shape, get_design) in enumerate(SHAPES.items()):
        root = harness.directory / f"invariants-{index}"
        build_designs(harness, root, DESIGN_COUNT, get_design)
        baseline, check, in_range, in_worktree = measure_jobs(
            7,
            baseline_job,
            *(
                harness.make_job(["contracts", *arguments.split()], root, expected_output=output)
                for arguments, output in (
                    ("check --base main", b"all allowed"),
                    ("test --base main", b"1 contract passed"),
                    (f"test {DESIGN_COUNT + 1}", b"1 contract passed"),
                )
            ),
        )
        size = f"{DESIGN_COUNT:,} closed designs, {shape}"
        ratio = (in_worktree - baseline) / check
        print_row(f"choosing in `test ID`, against `check --base`, {size}", ratio, 1)
        # `test --base` evaluates the commits as `check --base` does, before it chooses.
        print_row(f"choosing in `test --base`, likewise, {size}", in_range / check - 1, 1)
