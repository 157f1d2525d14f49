"""`which`: why an edit is allowed or blocked."""

import os
import sys
from functools import cache
from itertools import islice

import click

from gate.rules import messages
from gate.rules.decision import Decision, Registry
from registry.cli import options
from registry.cli.output import OutputBuffer, format_count, print_warning
from registry.cli.verdicts import add_explanation, emit_verdicts
from registry.history.which import PathVerdicts, decide_paths, list_recent_blocks
from registry.queries import paths
lazy from registry.queries.designs import Design, iter_designs

MAX_DESIGN_COUNT = 5  # for each path, in text
LATEST_BLOCKS_HEADING = (
    "The latest blocks and warnings, newest first, as they would be evaluated now:"
)


@click.command(
    epilog=options.format_examples(
        "which src/orders/api.py", "which --at HEAD~20 src/orders/api.py"
    )
    + "\n  git ls-files | contracts which --json -"
)
@click.argument(
    "arguments", metavar="[PATH]...", nargs=-1, type=click.Path(readable=False, allow_dash=True)
)
@click.option("--at", "revision", metavar="REV", help="Evaluate as of this commit.")
@options.as_json
@click.pass_context
def which(
    ctx: click.Context, arguments: tuple[str, ...], revision: str | None, as_json: bool
) -> None:
    """Explain the verdict on a path, and the next step.

    Also lists the closed designs that cover it and still stand.
    `-` reads paths from standard input. With no path, explains the hook's latest blocks.
    """
    output = OutputBuffer()
    if arguments:
        targets = _to_absolute_paths(arguments)
    elif targets := list_recent_blocks(options.open_project()):
        output.add_line((LATEST_BLOCKS_HEADING, "dim"))
    else:
        output.add_line(("The hook has blocked nothing lately.", "dim"))
    verdicts = decide_paths(targets, revision)
    for message in verdicts.warnings:
        print_warning(message)
    if as_json:
        _emit_json(verdicts)
    else:
        _print_explanations(output, verdicts)
    verdicts.evaluator.save_cache()
    ctx.exit(int(verdicts.is_blocked))


def _to_absolute_paths(arguments: tuple[str, ...]) -> list[str]:
    cwd = os.getcwd()
    targets = []
    for path in arguments:
        if path == "-":
            targets += paths.parse_path_list(sys.stdin.buffer.read(), cwd)
        else:
            targets.append(paths.to_absolute_path(path, cwd))
    return targets


def _print_explanations(output: OutputBuffer, verdicts: PathVerdicts) -> None:
    cwd = os.getcwd()
    for decision, path in verdicts.rows:
        if decision is None:
            output.add_line([("Allowed:", "bold green"), f" {path} is under no manifest."])
            continue
        add_explanation(output, decision.verdict, messages.explain_decision(decision, path, cwd))
        if verdicts.upstream_notes:
            for entry in decision.list_contracts():
                if entry.id in verdicts.upstream_notes:
                    output.add_line((verdicts.upstream_notes[entry.id], "yellow"))
        output.add_lines(_format_designs(decision))
    output.flush_output()


@cache
def _format_designs(decision: Decision) -> list[str]:
    if not decision.entry_indexes:
        return []
    designs = iter_designs(decision.registry, decision.entry_indexes)
    lines = []
    for design in islice(designs, MAX_DESIGN_COUNT):
        line = f"  {design.format_name()}"
        if design.commands:
            line += f"; {format_count(len(design.commands), 'invariant command')}"
        lines.append(line)
    if any(designs):
        lines.append("  and older ones; --json lists them")
    return ["Earlier designs, newest first (`contracts show ID`):", *lines] if lines else []


def _emit_json(verdicts: PathVerdicts) -> None:
    indexes: dict[Registry, set[int]] = {}
    for decision in verdicts.decisions:
        if decision.entry_indexes:
            indexes.setdefault(decision.registry, set()).update(decision.entry_indexes)
    # Many decisions may share a design, which is read once.
    rows: dict[tuple[Registry, int], tuple[int, dict[str, object]]] = {}
    for registry, rule_indexes in indexes.items():
        for position, design in enumerate(iter_designs(registry, rule_indexes)):
            rows[registry, design.rule_index] = position, _to_json_row(design)

    def get_design_fields(decision: Decision | None) -> dict[str, object]:
        keys = ((decision.registry, index) for index in decision.entry_indexes) if decision else ()
        return {"designs": [row for _, row in sorted(rows[key] for key in keys if key in rows)]}

    emit_verdicts(verdicts.rows, verdicts.upstream_notes, get_extra_fields=get_design_fields)


def _to_json_row(design: Design) -> dict[str, object]:
    return {
        "id": design.entry.id,
        "title": design.title,
        "path": design.entry.path,
        "approvers": design.approvers,
        "invariants": design.commands,
    }
