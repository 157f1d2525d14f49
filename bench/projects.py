"""Made-up projects of any size, with records and history."""

import json
import random
import subprocess

from gate.core import records
from gate.core.text import format_timestamp

EMAIL = "reviewer@example.com"
OPEN = "src/open/service/handlers.py"  # under the contract `probe`, which has a signed approval
LOCKED = "src/area1/part1/file1.py"
DOCUMENT = "# Design\n\n" + "Each order is priced once, and a retry never prices it again.\n" * 25
SIZES = [(10, 100), (1000, 100), (1000, 100_000), (10_000, 100_000)]  # contracts and files
OWNER_LINES = 5000  # in a project of the shape `entry files`
SHAPES = {
    "directories": lambda n: [f"src/area{n % 100}/part{n}/**", f"openapi/part{n}.yaml"],
    "any depth": lambda n: [f"**/part{n}/**/*.py", f"**/*_{n}.{{ts,tsx}}", f"src/**/v{n}-*.sql"],
    "entry files": lambda n: [f"src/area{n % 100}/part{n}/**", f"openapi/part{n}.yaml"],
    "one path": lambda n: ["src/area1/**", "src/open/**", f"src/area{n % 100}/part{n}/**"],
}


def list_source_paths(count, parts):
    return [f"src/area{n % parts % 100}/part{n % parts}/file{n}.py" for n in range(count)]


def format_code_owners(count):
    shapes = ["/src/area{0}/part{1}/", "**/part{1}/*", "*.ext{1}", "/openapi/part{1}.*"]
    lines = [
        f"{shapes[n % 4].format(n % 100, n)} lead@example.com @acme/t{n}" for n in range(count)
    ]
    return "\n".join([*lines, f"/src/open/ {EMAIL}\n"])


def generate_records(
    name, scope, path, actions, times=range(1_700_000_000, 1_700_000_010), text=DOCUMENT
):
    """Yield the file and text of a record for each of `actions`, dated by `times`."""
    parents = []
    for action, timestamp in zip(actions, times, strict=False):
        fields = {
            "version": 1,
            "contract": name,
            "action": action,
            "by": "lead@example.com",
            "at": format_timestamp(timestamp),
            "note": "",
            "agent": False,
            "scope": scope,
            "path": path,
            "digest": records.compute_digest(name, scope, text),
            "expires": None,
            "parents": parents,
        }
        if action == "approve" and "```invariant" in text:
            fields["invariants"] = True
        record = records.Record({**fields, "text": text} if action == "approve" else fields)
        parents = [record.hash]
        yield record.file, json.dumps(record.fields, indent=2)


def generate_commits(contracts, files, shape, commits):
    """The files of each commit."""
    rng, entries, others, changes = random.Random(contracts), [], [], []
    for n in range(1, contracts):
        name, scope = f"C-{n:03}-part{n}", SHAPES[shape](n)
        path = f"docs/contracts/{name}.contract.md"
        status = rng.choices(["approved", "closed", "proposed"], [5, 4, 1])[0]
        if n == 1 or (shape == "one path" and status == "approved"):
            status = "closed"  # LOCKED stays locked
        last = {"approved": ["approve"], "closed": ["approve", "close"], "proposed": []}[status]
        changes += [
            (path, DOCUMENT),
            *generate_records(name, scope, path, ["draft", "propose", *last]),
        ]
        entry = f"id: {name}\nscope: {json.dumps(scope)}\nstatus: {status}\npath: {path}"
        if shape == "entry files":
            others.append((f".contracts/entries/{name}.yaml", entry + "\n"))
        else:
            entries.append("  - " + entry.replace("\n", "\n    ") + "\n")
    config = "require_records: true\nreviewers:\n  - email: lead@example.com\n"
    if shape == "entry files":
        config += "entries: files\nowners: CODEOWNERS\n"
        others.append((".github/CODEOWNERS", format_code_owners(OWNER_LINES)))
    gate = "contract_gate:\n  protected_paths: [src/**, openapi/**]\n  exempt: ['**/*.test.*']\n"
    yield [
        ("project.manifest.yaml", f"{gate}contracts:\n{''.join(entries)}"),
        (".contracts/config.yaml", config),
        *others,
        *((path, "pass\n") for path in list_source_paths(files, max(contracts, 100))),
    ]
    for n in range(commits):
        yield [
            ("CHANGES", str(n)),
            *changes[len(changes) * n // commits : len(changes) * (n + 1) // commits],
        ]


def build_project(harness, contracts, files, shape="directories", commits=20):
    root = harness.directory / f"{contracts}-{files}-{shape}-{commits}".replace(" ", "-")
    if root.exists():
        return root
    root.mkdir()
    stream = []
    for changes in generate_commits(contracts, files, shape, commits):
        stream.append(
            f"commit refs/heads/main\ncommitter R <{EMAIL}> 1700001000 +0000\ndata 1\nx\n"
        )
        stream += [f"M 644 inline {path}\ndata {len(text)}\n{text}\n" for path, text in changes]
    script = f"""
        git init -q -b main; git fast-import --quiet; git reset -q --hard
        git config user.name R; git config user.email {EMAIL}; git config gc.auto 0
        ssh-keygen -q -t ed25519 -N '' -f .git/key; git config user.signingkey .git/key
        contracts init; contracts install codex; contracts install gemini
        git add .codex .gemini; git commit -qm clients
        contracts reviewers add {EMAIL} --key .git/key.pub
        contracts draft probe --scope 'src/open/**'; contracts approve --yes probe
        sleep 1; git status --short; git commit -q --allow-empty -m ready
    """
    result = subprocess.run(
        ["sh", "-ec", script],
        cwd=root,
        env=harness.env,
        input="".join(stream),
        text=True,
        capture_output=True,
    )
    assert result.returncode == 0, result.stderr
    return root
