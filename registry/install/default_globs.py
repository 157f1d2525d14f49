"""Proposes the protected and exempt globs for `init`, and measures what globs cover."""

import os
import re
from collections import Counter
from collections.abc import Iterable
from fnmatch import fnmatchcase
from itertools import filterfalse
from typing import NamedTuple

from gate import git
from gate.core.models import Entry
from gate.git.files import read_file
from gate.globs import syntax
from gate.globs.matcher import Matcher, escape_glob
from gate.globs.table import compile_globs
from gate.settings.manifest import Manifest
from registry.install import generated_files
from registry.workspace import default_exemptions as exemptions

ARCHETYPES = {
    "backend-api": ["src/**", "migrations/**", "openapi/**"],
    "fullstack": ["app/**", "api/**", "src/**"],
    "infra-iac": [],
}
CODE_EXTENSIONS = {
    *exemptions.WEB_EXTENSIONS.split(),
    *exemptions.JVM_EXTENSIONS.split(),
    *("c", "cc", "clj", "cpp", "cs", "dart", "erl", "ex", "fs", "go", "graphql", "h", "hpp", "hs"),
    *("lua", "m", "php", "prisma", "proto", "py", "rb", "rs", "sql", "swift", "tf", "zig"),
}
INTERFACE_DIRECTORIES = ("openapi", "migrations")
NON_PRODUCT_NAMES = {
    *("doc", "docs", "documentation", "demo", "demos", "example", "examples", "samples"),
    *("bench", "benchmark", "benchmarks", "fuzz", "playground", "playwright", "spec", "test"),
    *("build", "deps", "dist", "public", "static", "vendor"),
    *("noxfile.py", "script", "scripts", "setup.py", "tools"),
}
JVM_BUILD_FILES = ("/pom.xml", "/build.gradle", "/build.gradle.kts")
MAX_LISTED_FILE_COUNT = 5
MAX_JOINED_LENGTH = 500
# A line of .gitignore that names a directory, such as `/target`, `apps/*/dist/` or `[Bb]in/*`.
IGNORE_RULE = re.compile(r"(!?)(/?(?:\w[\w-]*/|\*\*?/)*)(\.?(?:[\w-]|\[\w+\])+)(/\*\*?)?/?")


class GlobCoverage(NamedTuple):
    """File counts by glob. A file counts for the first glob of each kind that matches it."""

    protected: dict[str, int]
    exempt: dict[str, int]  # among the protected files

    @property
    def gated_count(self) -> int:
        """The number of files that need a contract."""
        return sum(self.protected.values()) - sum(self.exempt.values())


def measure_coverage(project_root: str, manifest: Manifest, files: list[str]) -> GlobCoverage:
    ignore_case = git.is_case_insensitive(project_root)
    protected = list(filter(compile_globs(manifest.protected, ignore_case).find_matches, files))

    def count_files(globs: list[str]) -> dict[str, int]:
        matches = map(compile_globs(globs, ignore_case).find_matches, protected)
        counts = Counter(globs[indexes[0]] for indexes in matches if indexes)
        return {glob: counts[glob] for glob in globs}

    return GlobCoverage(count_files(manifest.protected), count_files(manifest.exempt))


def propose_protected(files: list[str]) -> list[str]:
    """Return globs for the top-level directories and source files that contain product code."""
    exempt = _compile_names(exemptions.UNAMBIGUOUS_NAMES)
    directories: set[str] = set()
    root_files: set[str] = set()
    for path in files:
        name, slash, _ = path.partition("/")
        if name in directories or not _is_product(name):
            continue
        if not (_is_code(path) or name in INTERFACE_DIRECTORIES) or exempt.find_matches(path):
            continue
        if slash:
            directories.add(name)
        elif name.count(".") == 1:  # unlike next.config.js or env.d.ts
            root_files.add(name)
    globs = sorted(f"{escape_glob(directory)}/**" for directory in directories)
    if directories and len(root_files) <= MAX_LISTED_FILE_COUNT:
        return globs + sorted(map(escape_glob, root_files))
    return globs + sorted({f"/*.{_get_extension(name)}" for name in root_files})


def propose_exempt(project_root: str, files: list[str], protected: list[str]) -> list[str]:
    """Return one glob per exemption category, with only the names that apply to `files`."""
    is_protected = compile_globs(protected).find_matches
    paths = list(filter(is_protected, files))
    non_code_names = [name for name in exemptions.UNLESS_CODE if not _is_mostly_code(name, paths)]
    used_names = _find_used_names(exemptions.UNAMBIGUOUS_NAMES + non_code_names, paths)
    output_globs = _find_output_globs(project_root, files, protected, paths)
    used_names |= {name for name in exemptions.IF_IGNORED if f"**/{name}" in output_globs}
    used_names |= _find_ignored_names(project_root, protected, paths, output_globs)
    extensions = set(map(_get_extension, paths))
    globs = []
    for category in exemptions.CATEGORIES:
        if names := category.select_names(used_names, extensions):
            globs.append("**/" + _format_alternatives(names))
    globs += _join_globs(
        [glob for glob in output_globs if glob.removeprefix("**/") not in used_names]
    )
    exempt = compile_globs(globs)
    gated = [path for path in paths if not exempt.find_matches(path)]
    return globs + _join_globs(generated_files.propose_generated_globs(project_root, gated))


def list_globs_in_use(manifest: Manifest, entries: list[Entry]) -> list[str]:
    """Return the globs that should match a file. Default exemptions may be for future files."""
    active = [entry for entry in entries if entry.status in ("draft", "proposed", "approved")]
    scopes = [glob for entry in active for glob in entry.scope]
    exempt = [glob for glob in manifest.exempt if not _is_default_exemption(glob)]
    return list(dict.fromkeys(manifest.protected + exempt + scopes))


def _is_default_exemption(exemption: str) -> bool:
    return all(
        (glob.startswith("**/") and glob[3:].removesuffix("/**") in exemptions.ALL_NAMES)
        or os.path.basename(glob) in exemptions.IF_IGNORED
        for glob in syntax.expand_braces(exemption)
    )


def _get_extension(path: str) -> str:
    return os.path.splitext(path)[1].removeprefix(".")


def _is_code(path: str) -> bool:
    return _get_extension(path) in CODE_EXTENSIONS


def _is_product(top_level_name: str) -> bool:
    name = top_level_name.lower()
    return not (name.startswith(".") or name.endswith("-docs") or name in NON_PRODUCT_NAMES)


def _compile_names(names: list[str], ignore_case: bool = False) -> Matcher:
    """Return a matcher for `names` at any depth."""
    return compile_globs([f"**/{name}" for name in names], ignore_case)


def _find_used_names(names: list[str], paths: Iterable[str]) -> set[str]:
    """Return the first of `names` that matches, for each of `paths`."""
    matches = map(_compile_names(names).find_matches, paths)
    return {names[indexes[0]] for indexes in matches if indexes}


def _find_output_globs(
    project_root: str, files: list[str], protected: list[str], paths: list[str]
) -> list[str]:
    """Return globs for the IF_IGNORED directories in .gitignore files that hold none of `paths`."""
    globs: set[str] = set()
    modules = [os.path.dirname(path) + "/" for path in paths if path.endswith(JVM_BUILD_FILES)]
    for file in (file for file in files if os.path.basename(file) == ".gitignore"):
        directory = escape_glob(file.removesuffix(".gitignore"))
        lines = os.fsdecode(read_file(f"{project_root}/{file}") or b"").splitlines()
        rules = [rule.groups() for line in lines if (rule := IGNORE_RULE.fullmatch(line.rstrip()))]
        negated = {pattern for negation, _, pattern, _ in rules if negation}
        for negation, parent, pattern, contents in rules:
            prefixes = [directory + (parent.lstrip("/") if parent or contents else "**/")]
            if pattern in negated and not parent:  # as in `!**/src/main/**/target/`, which is code
                prefixes = [one for one in map(escape_glob, modules) if one.startswith(directory)]
            for name in exemptions.IF_IGNORED:
                if not negation and fnmatchcase(name, pattern):
                    globs.update(prefix + name for prefix in prefixes)
    is_protected = compile_globs(protected).find_matches
    found = sorted(glob for glob in globs if glob.startswith("*") or is_protected(glob))
    matcher = compile_globs(found, ignore_case=True)
    tracked = {index for path in paths for index in matcher.find_matches(path)}
    return [glob for index, glob in enumerate(found) if index not in tracked]


def _find_ignored_names(
    project_root: str, protected: list[str], paths: list[str], exempt: list[str]
) -> set[str]:
    """Return the IF_IGNORED names of ignored, gated paths, unless they match one of `paths`."""
    matcher = _compile_names(exemptions.IF_IGNORED)
    tracked = {index for path in paths for index in matcher.find_matches(path)}
    names = [name for index, name in enumerate(exemptions.IF_IGNORED) if index not in tracked]
    options = ("--others", "--ignored", "--exclude-standard", "--directory")
    ignored = git.read_nul_fields(project_root, "ls-files", *options)
    gated = filterfalse(compile_globs(exempt).find_matches, ignored)
    return _find_used_names(names, filter(compile_globs(protected).find_matches, gated))


def _is_mostly_code(name: str, paths: list[str]) -> bool:
    """Whether at least half of any directory `name`, outside the exempt ones, is code."""
    # Case-insensitive, because a teammate's file system may be.
    exempt = _compile_names(exemptions.UNAMBIGUOUS_NAMES, ignore_case=True)
    code_surplus: Counter[str] = Counter()
    for path in paths:
        parent, found, _ = f"/{path}".lower().partition(f"/{name.lower()}/")
        if found and not exempt.find_matches(f"{parent}/".lstrip("/")):
            code_surplus[parent] += 1 if _is_code(path) else -1
    return any(surplus >= 0 for surplus in code_surplus.values())


def _format_alternatives(globs: list[str]) -> str:
    if len(globs) == 1:
        return globs[0]
    return "{" + ",".join(globs) + "}"


def _join_globs(globs: list[str]) -> list[str]:
    """Combine `globs` into brace expressions of at most MAX_JOINED_LENGTH characters."""
    groups: list[list[str]] = []
    for glob in globs:
        if groups and len(_format_alternatives([*groups[-1], glob])) <= MAX_JOINED_LENGTH:
            groups[-1].append(glob)
        else:
            groups.append([glob])
    joined = []
    for group in groups:
        directory = os.path.commonpath([os.path.dirname(glob) for glob in group])
        prefix = directory + "/" if directory else ""
        joined.append(prefix + _format_alternatives([glob.removeprefix(prefix) for glob in group]))
    return joined
