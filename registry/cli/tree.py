"""`map`: what is open and what is locked."""

from collections.abc import Iterator

import click

from gate.core.text import format_truncated_list
from registry.cli import options
from registry.cli.listing import all_option, format_finished_note
from registry.cli.output import STYLES, Line, OutputBuffer, emit_json, format_count, style_keyword
from registry.cli.verdicts import get_verdict_fields
from registry.queries.map import Leaf, MixedDirectory, ProtectedTree, list_leaves


@click.command("map", epilog=options.format_examples("map", "map src/orders"))
@click.argument("directory", required=False, type=click.Path(exists=True, file_okay=False))
@all_option
@options.as_json
def draw_map(directory: str | None, is_all: bool, as_json: bool) -> None:
    """Draw the protected tree, coloured by verdict."""
    project = options.open_project()
    output = OutputBuffer()
    prefix = ""
    if directory:
        prefix = f"{project.require_relative_path(directory)}/".removeprefix("./")
    tree = ProtectedTree(
        project.registry, prefix, with_finished=is_all or as_json or not output.is_rich
    )
    if as_json:
        emit_json(list(map(_to_json_row, list_leaves(tree.nodes))))
        return
    if not output.is_rich:
        output.add_table(
            (),
            [
                (leaf.path, str(leaf.file_count), *_format_status(leaf))
                for leaf in list_leaves(tree.nodes)
            ],
        )
        output.flush_output()
        return
    if tree.nodes:
        output.add_table(
            ("Path", "Files", "Verdict", "Contracts"), _iter_rows(tree.nodes, prefix, None), 3
        )
    if project.registry.mode == "off":
        output.add_line(("The gate is off.", "dim"))
    files = format_count(tree.protected_count, "protected file")
    output.add_line(
        (f"{tree.allowed_count:,} of {files} open; {tree.exempt_count:,} exempt.", "dim")
    )
    if tree.omitted_ids:
        output.add_line(format_finished_note(len(tree.omitted_ids)))
    output.flush_output()


def _to_json_row(leaf: Leaf) -> dict[str, object]:
    return {"path": leaf.path, "files": leaf.file_count, **get_verdict_fields(leaf.decision, {})}


def _iter_rows(
    nodes: list[Leaf | MixedDirectory], parent: str, indent: str | None
) -> Iterator[list[Line]]:
    """Yield a row for each node. `indent` is the tree's guide lines, or None at the top level."""
    for node in nodes:
        if indent is None:
            connector, child_indent = "", ""
        elif node is nodes[-1]:
            connector, child_indent = indent + "└─ ", indent + "   "
        else:
            connector, child_indent = indent + "├─ ", indent + "│  "
        name = node.path.removeprefix(parent)
        files = f"{node.file_count:5,}"
        if isinstance(node, Leaf):
            yield [
                [(connector, "dim"), (name, STYLES[node.decision.verdict])],
                files,
                *_format_status(node),
            ]
        else:
            yield [
                [(connector, "dim"), (name, "bold")],
                files,
                (f"{node.allowed_count:,} open", "dim"),
                "",
            ]
            yield from _iter_rows(node.children, node.path, child_indent)


def _format_status(leaf: Leaf) -> tuple[Line, Line]:
    """Return the verdict, and the contracts that allow the files or else cover them."""
    contracts = leaf.status.contracts
    names = [name for name, state in contracts if state == "approved"]
    if leaf.status.reason != "approved":
        names = [f"{name} ({state})" for name, state in contracts]
    return style_keyword(leaf.decision.verdict), format_truncated_list(names, 2)
