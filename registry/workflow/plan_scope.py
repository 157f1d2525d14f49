"""Resolves the paths that a plan names against the project's files."""

import os
import re
from itertools import takewhile

from gate.core.models import Entry
from gate.core.text import normalize_nfc
from gate.globs import syntax
from gate.globs.matcher import escape_glob, is_literal
from gate.index.evaluator import PathEvaluator
from registry.queries.coverage import ProtectedFileIndex
from registry.workspace.plans import (
    PATH_HINT,
    InvalidPlanError,
    Plan,
    ScopeFormatError,
    ScopeItem,
)
from registry.workspace.project import Project

# In a path that does not exist, these indicate a remark, a symbol or a placeholder.
NON_PATH_SYNTAX = re.compile(r"[^\w.*?/@+$%=&!^~'\[\]()-]|^[$@+]|\.\.\./|\.$|\w\([^/]*$")
# As in `[id].tsx`, `post-[slug].astro` and `[...path].ts`, but not `v[12].py` or `main.[ch]`.
ROUTE_PARAMETER = re.compile(r"(?<![^\W_])(?!(?<=\.)\[\w+\]$)\[+(?:\.\.\.)?[^\W\d][\w=-]*\]+(?!\w)")
ESCAPE_SEQUENCE = re.compile(r"\\[\W_]")
WORD = re.compile(r"[\w.*/@+$\[\]-]+")


def resolve_scope(project: Project, file_index: ProtectedFileIndex, plan: Plan) -> list[str]:
    """Return the globs for the items of `plan`. Raise InvalidPlanError if one is ambiguous."""
    globs = []
    for item in plan.items:
        try:
            globs += _resolve_item(project, file_index, item)
        except syntax.InvalidGlobError as error:
            raise InvalidPlanError(str(error), item.line) from None
    return list(dict.fromkeys(globs))


def list_mentioned_paths(project: Project, file_index: ProtectedFileIndex, plan: Plan) -> list[str]:
    """Return the protected paths that `plan` names anywhere, in full or by their last segments."""
    text = plan.text.replace(project.root + "/", "")
    words = dict.fromkeys(
        word.lstrip("*").removeprefix("./").rstrip(".*") for word in WORD.findall(text)
    )
    paths = [word for word in words if PATH_HINT.search(word) and word[0] != "/"]
    protected_paths = _list_protected_files(project, file_index, "**")
    existing = [
        path for path in protected_paths if path in words or os.path.basename(path) in words
    ]
    # Words such as "and/or" have neither an existing first segment nor an extension.
    new = [
        path
        for path in paths
        if "/" in path
        and (_exists(project, path.split("/")[0]) or re.fullmatch(r"[^.]+/.+\.[a-z]+", path))
    ]
    return project.registry.filter_gated(dict.fromkeys(existing + new))


def _resolve_item(project: Project, file_index: ProtectedFileIndex, item: ScopeItem) -> list[str]:
    path = normalize_nfc(item.path).removeprefix(project.root + "/")
    if path.startswith("/"):
        path = project.to_relative_path(path) or path
    if path.startswith(("/", "~/", "../")):
        raise _build_foreign_path_error(item)
    segments = path.removeprefix("./").split("/")
    count = _count_existing_segments(project, segments)
    existing_path = "/".join(segments[:count])
    is_anchored = item.path.startswith(("./", "/"))
    if not count and not is_anchored:
        _require_root_relative(project, file_index, item)
    remainder = _escape_new_segments(segments[count:], not count, item)
    # The gate evaluates a path both as written and as resolved, so the scope needs both.
    resolved_path = project.to_relative_path(f"{project.root}/{existing_path}")
    if resolved_path is None or _has_other_manifest(project, resolved_path):
        raise _build_foreign_path_error(item)
    globs = []
    for prefix in dict.fromkeys([existing_path, resolved_path] if count else [""]):
        glob = "/".join([escape_glob(prefix), *remainder] if prefix else remainder)
        if not prefix and is_anchored:
            glob = "./" + glob  # `./*.py` matches only in the root
        syntax.parse_glob(glob)
        if project.registry.is_gate_config(glob):
            raise InvalidPlanError(
                f"{glob} is one of the gate's own files, which no contract opens. "
                "Take it out of the Scope list.",
                item.line,
            )
        globs.append(glob)
    return globs


def _count_existing_segments(project: Project, segments: list[str]) -> int:
    names = list(takewhile(lambda name: name not in ("", ".", "..") and "*" not in name, segments))
    for count in range(len(names)):
        if not _exists(project, "/".join(names[: count + 1])):
            return count
    return len(names)


def _escape_new_segments(segments: list[str], is_in_root: bool, item: ScopeItem) -> list[str]:
    """Return `segments`, which name nothing that exists, with route parameters made literal."""
    parent = "" if is_in_root else "_/"
    unescaped = ESCAPE_SEQUENCE.sub("_", parent + "/".join(segments))
    if any(map(NON_PATH_SYNTAX.search, syntax.expand_braces(unescaped))):
        raise ScopeFormatError(
            f"`{item.path[:80]}` does not exist and is not a plain path. In the name of a new "
            "file, put a backslash before a space or unusual punctuation",
            item.line,
        )
    escaped = []
    for segment in segments:
        if "[" in ESCAPE_SEQUENCE.sub("_", segment) and not is_literal(segment):
            if not is_literal("_" + ROUTE_PARAMETER.sub("_", segment)):
                raise InvalidPlanError(
                    f"the brackets in `{segment[:80]}` could be a name or a character class. "
                    "Write `\\[` for a name, or `{a,b}` for alternatives.",
                    item.line,
                )
            segment = segment.replace("[", "\\[")
        escaped.append(segment)
    return escaped


def _require_root_relative(
    project: Project, file_index: ProtectedFileIndex, item: ScopeItem
) -> None:
    """Reject `item`, whose first segment is not in the project root, unless it is plainly new."""
    path = item.path
    first_segment = path.split("/")[0]
    if "*" in first_segment or "{" in first_segment:
        return
    if "/" in path and os.path.lexists(f"{project.root}/../{first_segment}/.git"):
        cause = "starts with the name of a repository"
    elif syntax.is_valid_glob(path) and (
        matches := _list_protected_files(project, file_index, f"**/{path}")
    ):
        cause = f"is not in the project root, but could mean {matches[0]}"
    elif not PATH_HINT.search(path):
        cause = "names no file or directory"
    else:
        return
    raise ScopeFormatError(
        f"`{path[:80]}` {cause}. Start it with `./` if it is new in the project root", item.line
    )


def _has_other_manifest(project: Project, path: str) -> bool:
    """Return whether `path` is in a nested project or worktree, which has its own contracts."""
    roots = PathEvaluator().find_project_roots(os.path.normpath(f"{project.root}/{path}"))
    return roots[0] != project.root


def _build_foreign_path_error(item: ScopeItem) -> InvalidPlanError:
    return InvalidPlanError(
        f"`{item.path[:200]}` is outside this project, or in another one, so this plan cannot "
        "open it. List only this project's paths under Scope, relative to its root.",
        item.line,
    )


def _list_protected_files(project: Project, file_index: ProtectedFileIndex, glob: str) -> list[str]:
    return file_index.compute_coverage(Entry("", [glob], "draft")).covered_paths


def _exists(project: Project, path: str) -> bool:
    return os.path.lexists(f"{project.root}/{path}")
