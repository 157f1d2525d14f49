"""What `test` adds to the commands that it runs, and an edit under a directory of specs."""

from bench.calls import EDIT_TARGET, make_edit_job, make_shell_start, print_row
from bench.harness import measure_jobs
from bench.projects import DOCUMENT, build_project


def create_approved_directory(harness, root, name, files):
    """Opens src/NAME under a directory of that many files."""
    directory = root / "specs" / name
    for number in range(files):
        path = directory / f"part{number % 10}" / f"spec{number}.md"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(DOCUMENT)
    approve_document(harness, root, name, directory)


def approve_document(harness, root, name, document):
    draft = f"contracts draft {name} --scope src/{name} --document {document}"
    harness.make_job(f"{draft} && contracts approve --yes {name} && sleep 1", root).run()


def measure_test(harness, root):
    for name, count in (("one", 1), ("hundred", 101)):
        document = root / f"{name}.md"
        document.write_text(DOCUMENT + "```check\n" + "true\n" * count + "```\n")
        approve_document(harness, root, name, document)
    jobs = [
        harness.make_job(["contracts", "test", name], root, expected_output=b"1 contract passed")
        for name in ("one", "hundred")
    ]
    base, one, hundred = measure_jobs(9, harness.make_bare_start(), *jobs)
    print_row("`test ID` with the one command `true`, 1,000 contracts", one / base)
    print_row("each further command of `test`", (hundred - one) / 100 / base)


def measure_edits(harness, root):
    for name, files, target in (
        ("small", 10, EDIT_TARGET),
        ("large", 100, EDIT_TARGET),
        ("huge", 500, None),
    ):
        create_approved_directory(harness, root, name, files)
        base, ours = measure_jobs(
            60, make_shell_start(harness), make_edit_job(harness, root, f"src/{name}/api.py")
        )
        print_row(f"an edit under a directory document of {files} files", ours / base, target)
    ticked = make_edit_job(
        harness, root, "src/small/api.py", prepare=(root / "specs/small/part0/spec0.md").touch
    )
    base, ours = measure_jobs(20, make_shell_start(harness), ticked)
    print_row("the first edit after a file in a directory of 10 was saved", ours / base)


def run(harness):
    # A size of its own, since other parts share their projects and this one adds contracts.
    root = build_project(harness, 1000, 101)
    measure_test(harness, root)
    measure_edits(harness, root)
