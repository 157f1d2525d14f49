"""`diff`: the work under a contract, as a patch."""

import sys

import click

from gate.core.text import escape_unprintable
from gate.git.log import Commit
from registry.cli import options
from registry.cli.output import OutputBuffer, print_warning, track_progress
from registry.cli.work import describe_no_work, find_version, read_work
from registry.history.patches import AttributedCommit, read_patch


@click.command(
    epilog=options.format_examples("diff order-intake", "diff order-intake > intake.patch")
)
@options.contract_id
@options.where
def diff(name: str, where: str | None) -> None:
    """Print the work done under a contract, as a patch.

    Each commit comes in turn, oldest first, with only the files that were under the contract.
    """
    project = options.open_project()
    version = find_version(project, name, where)
    work = read_work(project, version)
    if not work.commits:
        print_warning(f"{version.id}: {describe_no_work(work)}")
    worktree_root = project.repository.worktree_root
    if sys.stdout.isatty():
        _print_patches(worktree_root, work.commits)
        return
    for item in track_progress(work.commits, "Patches"):
        sys.stdout.buffer.write(
            _format_mail_header(item.commit) + read_patch(worktree_root, item, "--binary") + b"\n"
        )


def _print_patches(worktree_root: str, commits: list[AttributedCommit]) -> None:
    output = OutputBuffer()
    for item in track_progress(commits, "Patches"):
        output.add_line((f"{item.commit.short_id} {item.commit.subject}", "bold"))
        output.add_line((f"by {item.commit.author} at {item.commit.authored_at}", "dim"))
        patch = read_patch(worktree_root, item).decode(errors="backslashreplace")
        output.add_source(patch.replace("\r\n", "\n"), is_diff=True)
        output.add_line()
    output.flush_output()


def _format_mail_header(commit: Commit) -> bytes:
    """As `git format-patch` writes it, so that `git am` can replay the commits."""
    lines = [
        f"From {commit.id} Mon Sep 17 00:00:00 2001",  # a fixed date, which marks the format
        f"From: {commit.author}",
        f"Date: {commit.authored_at}",
        f"Subject: [PATCH] {commit.subject}",
        "",
        "---",
    ]
    return "".join(escape_unprintable(line) + "\n" for line in lines).encode()
