"""Detects generated files, and proposes globs that match only those."""

import os
import re
from collections import Counter, defaultdict
from pathlib import PurePosixPath

from gate import git
from gate.git.files import read_file
from gate.globs.matcher import escape_glob

HEAD_BYTES = 2000
# Only the comments at the top count: further down, a generator has the same words in a string.
OPENING_COMMENTS = re.compile(
    rb"""(?:\s+ | \xef\xbb\xbf | <\?php | (?://|\#|--)[^\n]* | /\*.*?(?:\*/|\Z)
    | <!--.*?(?:-->|\Z) | \"\"\".*?(?:\"\"\"|\Z))*""",
    re.DOTALL | re.VERBOSE,
)
MARKER = re.compile(
    rb"@generated\b|<auto-?generated|generated\b.{0,200}\bdo not (edit|modify)"
    rb"|\bdo not (edit|modify)\b.{0,200}generated"
    rb"|\b(file|code) (is|was|has been) (auto-?|automatically )generated",
    re.DOTALL | re.IGNORECASE,
)


def propose_generated_globs(project_root: str, paths: list[str]) -> list[str]:
    """Return globs for the generated `paths`: a directory if it has several and no other file."""
    generated = {path for path in paths if _has_marker(f"{project_root}/{path}")}
    generated |= _find_by_attribute(project_root, paths) | _find_compiled_styles(paths)
    mixed = {parent for path in paths if path not in generated for parent in _list_parents(path)}
    counts = Counter(parent for path in generated for parent in _list_parents(path))
    globs = set()
    for path in generated:
        parents = [p for p in _list_parents(path) if p not in mixed and counts[p] > 1]
        globs.add(f"{escape_glob(parents[-1])}/**" if parents else escape_glob(path))
    return sorted(globs)


def _find_compiled_styles(paths: list[str]) -> set[str]:
    """Return each `NAME.css` that has exactly one source with the same stem, as `NAME.scss`."""
    by_stem = defaultdict(list)
    for path in map(PurePosixPath, paths):
        if path.suffix in (".css", ".less", ".sass", ".scss"):
            by_stem[path.stem].append(path)
    found = set()
    for sheets in by_stem.values():
        compiled = [str(sheet) for sheet in sheets if sheet.suffix == ".css"]
        if len(sheets) == 2 and len(compiled) == 1:
            found.update(compiled)
    return found


def _find_by_attribute(project_root: str, paths: list[str]) -> set[str]:
    process = git.start_command(project_root, "check-attr", "-z", "--stdin", "linguist-generated")
    _, stdout, _ = process.finish(os.fsencode("\0".join(paths)))
    values = os.fsdecode(stdout).split("\0")[2::3]
    return {path for path, value in zip(paths, values, strict=True) if value in ("set", "true")}


def _has_marker(path: str) -> bool:
    comments = OPENING_COMMENTS.match(read_file(path, HEAD_BYTES) or b"")
    return bool(comments and MARKER.search(comments[0]))


def _list_parents(path: str) -> list[str]:
    """Return the directories above `path`, from the nearest to the top-level one."""
    return [str(directory) for directory in PurePosixPath(path).parents][:-1]
