"""Formats the work under a contract."""

from collections import defaultdict

from gate.rules.messages import quote_id
from registry.cli.output import (
    Line,
    OutputBuffer,
    Span,
    format_count,
    print_warning,
    track_progress,
)
from registry.history.patches import (
    AttributedCommit,
    ContractWork,
    LineCounts,
    read_contract_work,
    sum_line_counts,
)
from registry.history.removals import find_removal
from registry.queries import reviews
from registry.queries.locations import ContractVersion
from registry.workspace.errors import CommandError
from registry.workspace.project import Project

SHALLOW_WARNING = (
    "this shallow clone lacks older commits that may be under the contract. "
    "Run `git fetch --unshallow`."
)


def find_version(project: Project, name: str, where: str | None) -> ContractVersion:
    """Return the contract from wherever the clone has it. Warn if this branch has removed it."""
    try:
        version = reviews.find_version(project, name, where)
    except CommandError:
        if message := _describe_removal(project, name):
            raise CommandError(message) from None
        raise
    if not version.location.is_here and (message := _describe_removal(project, version.id)):
        print_warning(message)
    return version


def _describe_removal(project: Project, name: str) -> str:
    removal = find_removal(project, name)
    if removal is None:
        return ""
    action = "withdrawn" if removal.is_withdrawal else "removed"
    return (
        f"{removal.contract_id} was {action} here in commit {removal.node.commit.short_id}. "
        f"`contracts log {quote_id(removal.contract_id)}` shows its history."
    )


def read_work(project: Project, version: ContractVersion) -> ContractWork:
    """Return the work under a contract, in the branch or worktree that has it."""
    work = read_contract_work(
        project, version.tree, version.contract.entry, track_progress, version.location.revision
    )
    if not work.is_complete:
        print_warning(SHALLOW_WARNING)
    return work


def to_work_fields(item: AttributedCommit) -> dict[str, object]:
    files = []
    for path, lines in item.files.items():
        if lines is None:
            files.append({"path": path, "added": None, "deleted": None})
        else:
            files.append({"path": path, **lines._asdict()})
    return {
        "commit": item.commit.id,
        "at": item.commit.authored_at,
        "author": item.commit.author,
        "subject": item.commit.subject,
        "paths": list(item.files),
        "files": files,
        **sum_line_counts(list(item.files.values()))._asdict(),
    }


def add_work(output: OutputBuffer, work: ContractWork, diff_command: str) -> None:
    output.add_line()
    if not work.commits:
        output.add_line([("Work", "bold"), f": {describe_no_work(work)}"])
        return
    by_file: dict[str, list[LineCounts | None]] = defaultdict(list)
    commits: list[list[Line]] = []
    for item in work.commits:
        for path, lines in item.files.items():
            by_file[path].append(lines)
        counts = _format_counts(list(item.files.values()))
        commits.append(
            [f"  {item.commit.short_id}", item.commit.authored_at[:10], counts, item.commit.subject]
        )
    all_counts = [lines for counts in by_file.values() for lines in counts]
    sizes = f": {format_count(len(commits), 'commit')}, {format_count(len(by_file), 'file')}, "
    output.add_line([("Work", "bold"), sizes, *_format_counts(all_counts), f" (`{diff_command}`)"])
    output.add_table((), commits, whole=3)
    output.add_line()
    output.add_table(
        (), [[["  ", *_format_counts(by_file[path])], path] for path in sorted(by_file)]
    )


def describe_no_work(work: ContractWork) -> str:
    if work.is_complete:
        return "no commit is under it."
    return "no commit that this clone has is under it."


def _format_counts(counts: list[LineCounts | None]) -> list[Span]:
    if all(lines is None for lines in counts):
        return ["binary"]
    added, deleted = sum_line_counts(counts)
    return [(f"+{added:,}", "green"), " ", (f"-{deleted:,}", "red")]
