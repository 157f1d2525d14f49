"""For a pull request or a job summary.

Users' text appears only in code spans and fences. There no HTML, link, mention or issue reference
takes effect, and nothing can end them early.
"""

import re
import sys
from collections.abc import Iterable, Iterator
from itertools import islice

from gate.core.text import escape_unprintable
from registry.check.report import Report
from registry.check.summary import ContractSummary, summarize_report
from registry.cli.output import format_count
from registry.cli.reports import wording

MAX_BYTES = 1_000_000  # GitHub discards a step's summary that is over 1 MiB
MAX_LINE_COUNT = 500  # in each list, and of the refusals
MAX_PATH_COUNT = 50  # under each contract or refusal
MAX_LINE_LENGTH = 1000  # other than in a design
MAX_BACKTICK_RUN = 32
TRUNCATED = "The rest does not fit in a job summary. `contracts check --all` prints it."
DESIGN_OMITTED = "Its design does not fit here. `contracts show` prints it."


def print_report(report: Report, worktree_root: str, is_all: bool) -> None:
    summary = summarize_report(report)
    blocks = ["## Contracts", f"**{wording.format_outcome(report)}**"]
    blocks += _format_section("Not allowed", _iter_refusal_lines(report, worktree_root))
    blocks += _format_section(
        "For whoever merges", [*report.notes, *wording.iter_waiting_notes(summary)]
    )
    designs = {}  # by the block that each one follows
    for contract in summary.contracts:
        blocks.append(_format_contract(contract, is_all))
        if contract.design:
            designs[len(blocks) - 1] = _format_design(contract.design)
    if is_all:
        allowed = wording.iter_allowed_without_contract(report)
        blocks += _format_section(
            "Allowed with no contract", (f"{p} ({reason})" for p, reason in allowed)
        )
    sys.stdout.write("\n\n".join(_fit_blocks(blocks, designs)) + "\n")


def _fit_blocks(blocks: list[str], designs: dict[int, str]) -> Iterator[str]:
    """Yield whole blocks up to MAX_BYTES. Designs get only the bytes that the others leave."""
    free_bytes = MAX_BYTES - _count_bytes(TRUNCATED) - len(designs) * _count_bytes(DESIGN_OMITTED)
    kept = []
    for block in blocks:
        if _count_bytes(block) > free_bytes:
            break
        free_bytes -= _count_bytes(block)
        kept.append(block)
    for index, block in enumerate(kept):
        yield block
        if design := designs.get(index):
            if _count_bytes(design) > free_bytes:
                yield DESIGN_OMITTED
            else:
                free_bytes -= _count_bytes(design)
                yield design
    if len(kept) < len(blocks):
        yield TRUNCATED


def _count_bytes(block: str) -> int:
    return len(block.encode()) + len("\n\n")


def _iter_refusal_lines(report: Report, worktree_root: str) -> Iterator[str]:
    for refusal in wording.iter_refusals(report, worktree_root):
        yield from refusal.lines
        yield from (f"  Likewise: {path}" for path in refusal.other_paths[:MAX_PATH_COUNT])
        if len(refusal.other_paths) > MAX_PATH_COUNT:
            yield f"  and {len(refusal.other_paths) - MAX_PATH_COUNT:,} more"


def _format_section(title: str, lines: Iterable[str]) -> list[str]:
    first = [_truncate_line(line) for line in islice(lines, MAX_LINE_COUNT + 1)]
    if not first:
        return []
    if len(first) > MAX_LINE_COUNT:
        first[-1] = TRUNCATED
    return [f"### {title}\n\n{_format_fence(first)}"]


def _format_contract(contract: ContractSummary, is_all: bool) -> str:
    heading = f"### {format_code(contract.entry.id)}"
    if contract.title:
        heading += f" {format_code(contract.title)}"
    state = wording.format_state(contract, quote=format_code)
    parts = [
        heading,
        f"It is {state}, and covers {format_count(len(contract.paths), 'changed path')}.",
    ]
    notes = [*contract.notes, *contract.comparison.format_lines(format_code)]
    parts += [f"> **Note:** {note}" for note in notes]
    limit = MAX_LINE_COUNT if is_all else MAX_PATH_COUNT
    items = [f"- {format_code(path)}" for path in islice(contract.paths, limit)]
    if len(contract.paths) > limit:
        items.append(f"- and {len(contract.paths) - limit:,} more")
    if items:
        parts.append("\n".join(items))
    return "\n\n".join(parts)


def _format_design(text: str) -> str:
    lines = text.rstrip("\n").expandtabs(4).split("\n")
    return f"<details><summary>Design</summary>\n\n{_format_fence(lines)}\n\n</details>"


def _truncate_line(text: str) -> str:
    if len(text) > MAX_LINE_LENGTH:
        return text[:MAX_LINE_LENGTH] + "..."
    return text


def format_code(text: str) -> str:
    text = _escape_text(_truncate_line(text))
    delimiter = _build_delimiter(text, min_length=1)
    if "`" in text:
        text = f" {text} "  # so that a backtick of theirs does not join ours
    return delimiter + text + delimiter


def _format_fence(lines: list[str]) -> str:
    text = "\n".join(map(_escape_text, lines))
    delimiter = _build_delimiter(text, min_length=3)
    return f"{delimiter}text\n{text}\n{delimiter}"


def _build_delimiter(text: str, min_length: int) -> str:
    longest = max(map(len, re.findall("`+", text)), default=0)
    return "`" * max(longest + 1, min_length)


def _escape_text(text: str) -> str:
    """GitHub's parser counts a run of backticks only so far, so a long one is broken up."""
    return escape_unprintable(text).replace(
        "`" * MAX_BACKTICK_RUN, "`" * (MAX_BACKTICK_RUN - 1) + "\\x60"
    )
