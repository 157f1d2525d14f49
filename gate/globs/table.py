"""Compiles globs into the table that `Matcher` reads."""

lazy from collections.abc import Iterable
lazy from typing import Any

from gate.globs import syntax, wildcards
from gate.globs.matcher import Matcher, is_literal


def compile_globs(globs: Iterable[str], ignore_case: bool = False) -> Matcher:
    """Return a matcher whose rule indexes are positions in `globs`."""
    return Matcher(build_glob_table(enumerate(globs), ignore_case), ignore_case)


def build_glob_table(rules: Iterable[tuple[int, str]], ignore_case: bool) -> dict[str, Any]:
    """`rules` are pairs of a rule index and a glob, in ascending order of index."""
    return build_segment_table(
        (rule_index, segments)
        for rule_index, glob in rules
        for segments in syntax.parse_glob(glob.lower() if ignore_case else glob)
    )


def build_segment_table(rules: Iterable[tuple[int, list[str]]], root: str = "/") -> dict[str, Any]:
    """Like `build_glob_table`, for patterns that are already split into segments."""
    nodes: dict[str, Any] = {root: [[], False, set(), False]}
    table: dict[str, Any] = {}
    for rule_index, segments in rules:
        key = root
        for segment in segments:
            child = f"{key}{segment}/"
            if child not in nodes:
                nodes[child] = [[], False, set(), False]
                nodes[key][3] |= segment not in ("*", "**")
                if segment == "**":
                    nodes[key][1] = True
                elif not is_literal(segment):
                    _add_wildcard(key, segment, nodes[key][2], table)
            key = child
        if nodes[key][0][-1:] != [rule_index]:
            nodes[key][0].append(rule_index)
    for key, (rule_indexes, has_globstar, shapes, depends_on_name) in nodes.items():
        table[key] = tuple(rule_indexes), has_globstar, tuple(shapes), depends_on_name
    return table


def _add_wildcard(
    key: str, segment: str, shapes: set[tuple[int, int, str]], table: dict[str, Any]
) -> None:
    pattern: Any
    if is_literal("x" + segment.replace("*", "")):
        pattern = literals = tuple(segment.split("*"))
    else:
        pattern = wildcards.tokenize_segment(segment)
        if pattern is None:
            return
        literals = tuple("".join(t if isinstance(t, str) else "\0" for t in pattern).split("\0"))
    prefix, suffix = literals[0], literals[-1]
    shapes.add((len(prefix), len(suffix), suffix[-1:]))
    infix = max(literals[1:-1], key=len, default="")
    table.setdefault(f"{key}\0{prefix}\0{suffix}", []).append((infix, pattern, segment))
