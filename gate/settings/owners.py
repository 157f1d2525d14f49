"""Reads CODEOWNERS as GitHub or GitLab does, except that an invalid line blocks its paths."""

import posixpath
import re
from dataclasses import dataclass
from functools import lru_cache

from gate.core.errors import Diagnostic, InvalidFileError
from gate.core.file_tree import FileTree
from gate.core.policy import Policy
from gate.core.text import format_truncated_list, normalize_nfc
from gate.settings import yaml_tree

SEARCH_SETTING = "CODEOWNERS"
# In each forge's own order.
SEARCH_PATHS = (
    ".github/CODEOWNERS",
    "CODEOWNERS",
    "docs/CODEOWNERS",
    ".gitlab/CODEOWNERS",
    ".gitea/CODEOWNERS",
)
GITLAB_MARKER = ".gitlab-ci.yml"  # at the worktree root, it selects GitLab's syntax
MAX_BYTES = 3 << 20  # GitHub loads no larger file
MAX_PATTERN_LENGTH = 1024
_WORD = re.compile(r"(?:\\.|\S)+")
_SECTION = re.compile(r"\s*(\^?)\[([^\]]+)\](?:\[\s*(\d{1,9})\s*\])?(\s.*)?")
_REGULAR_EXPRESSION = re.compile(r"(?:^|/)!?\.[*+]|\\\.|^\^|\$$|\(.*\|.*\)")
_OWNER = re.compile(r"@@?[\w.-]+(/[\w.-]+)*|[^@\s]+@[\w.-]+")
_UNESCAPED_BRACKET = re.compile(r"(?<!\\)\[")


@dataclass
class OwnerLine:
    line: int
    segments: list[str]
    owners: list[str]
    is_exact: bool  # it does not match below a directory that it names, as with `docs/*`
    error: Diagnostic | None = None
    section: str = ""  # each section applies by itself
    required_count: int = 1
    is_exclusion: bool = False  # its section does not apply to its paths


class Owners:
    def __init__(self, file: str, data: bytes, has_gitlab_marker: bool) -> None:
        """Raise InvalidFileError for Gitea's syntax."""
        self.file = file  # relative to the project root, so it may start with ../
        texts = re.split(r"\r\n?|\n", normalize_nfc(yaml_tree.decode_text(data)))
        numbered = [
            (n, text) for n, text in enumerate(texts, 1) if text.strip()[:1] not in ("", "#")
        ]
        directory = posixpath.basename(posixpath.dirname(file))
        has_sections = any(_SECTION.fullmatch(text) or " @@" in text for _, text in numbered)
        if directory == ".gitlab" or (
            directory != ".github" and (has_sections or has_gitlab_marker)
        ):
            self.lines = _parse_gitlab_lines(file, numbered)
        else:
            if directory != ".github":
                _reject_regular_expressions(file, numbered, is_gitea=directory == ".gitea")
            self.lines = [_parse_github_line(file, number, text) for number, text in numbered]
        self.diagnostics = [line.error for line in self.lines if line.error]

    def find_unknown_owners(self, policy: Policy) -> list[Diagnostic]:
        """Return a warning for each owner who is not a reviewer, at their first line."""
        warnings: dict[str, Diagnostic] = {}
        for line in self.lines:
            for owner in line.owners:
                if owner in warnings or line.error or policy.resolve_owner(owner):
                    continue
                remediation = f"Run `contracts reviewers add {owner}`."
                if owner.startswith("@"):
                    remediation = f"Run `contracts reviewers add EMAIL --group {owner}`."
                message = f"the owner {owner} is not a reviewer. {remediation}"
                warnings[owner] = Diagnostic(self.file, line.line, message, is_warning=True)
        return list(warnings.values())


@lru_cache(maxsize=8)
def parse_owners(file: str, data: bytes, has_gitlab_marker: bool) -> Owners:
    """Parse `data`. Memoized, because most commits have the same file."""
    return Owners(file, data, has_gitlab_marker)


def list_search_paths(tree: FileTree, setting: str | None) -> list[str]:
    """Return the candidates for the `owners` `setting`, relative to the project root."""
    if setting is None:
        return []
    if setting != SEARCH_SETTING:
        return [setting.removeprefix("./")]
    worktree_root = "../" * tree.prefix.count("/")
    return [worktree_root + path for path in SEARCH_PATHS]


def get_marker_path(tree: FileTree) -> str:
    return "../" * tree.prefix.count("/") + GITLAB_MARKER


def _parse_github_line(file: str, number: int, text: str) -> OwnerLine:
    pattern, *owners = _strip_comment(_WORD.findall(text))
    segments = _split_pattern(pattern.removeprefix("!")[:MAX_PATTERN_LENGTH])
    error = _build_error(file, number, _validate_line(pattern, owners))
    return OwnerLine(number, segments, owners, pattern.endswith("/*"), error)


def _parse_gitlab_lines(file: str, numbered: list[tuple[int, str]]) -> list[OwnerLine]:
    """GitLab skips a word that is no owner, and reads owners in a trailing comment too."""
    lines: list[OwnerLine] = []
    section, is_optional, required_count = "", False, 1
    default_owners: list[str] = []
    for number, text in numbered:
        if header := _SECTION.fullmatch(text):
            section, is_optional = header[2].lower(), bool(header[1])
            required_count = max(int(header[3] or 1), 1)
            default_owners = list(filter(_OWNER.fullmatch, (header[4] or "").split()))
            continue
        pattern, *words = _WORD.findall(text)
        owners = list(filter(_OWNER.fullmatch, words)) or default_owners
        path = pattern.removeprefix("!")[:MAX_PATTERN_LENGTH]
        message = _validate_pattern(pattern)
        if re.match(r"\^?\[", pattern):  # its entries would fall into the section before it
            path, message = "*", "write a section as `[Name]`, `[Name][2]` or `^[Name]`."
        elif words and not owners and words[0][0] != "#":
            message = message or _validate_line("*", words)
        elif is_optional:
            continue
        segments = _split_pattern(path if path.startswith("/") else f"/**/{path}")
        error = _build_error(file, number, message)
        line = OwnerLine(number, segments, owners, not path.endswith("/"), error, section)
        if error:  # no later line overrides it
            line.section = f"[{number}]"
        line.required_count, line.is_exclusion = required_count, pattern[0] == "!" and not error
        lines.append(line)
    return lines


def _reject_regular_expressions(file: str, numbered: list[tuple[int, str]], is_gitea: bool) -> None:
    """Read as a glob, one would match nothing. No useful one starts with a slash or a star."""
    patterns = {number: text.split()[0] for number, text in numbered}
    if is_gitea or not any(pattern[0] in "/*" for pattern in patterns.values()):
        for number, pattern in patterns.items():
            if _REGULAR_EXPRESSION.search(pattern):
                raise InvalidFileError(
                    "this is a regular expression, as Gitea has them, and only globs are read. "
                    "Set `owners` to a file in GitHub's syntax; or, for a glob, start it with `/`.",
                    file,
                    number,
                )


def _build_error(file: str, number: int, message: str) -> Diagnostic | None:
    if not message:
        return None
    return Diagnostic(file, number, f"{message} Until then no contract opens its paths.")


def _validate_pattern(pattern: str) -> str:
    if "***" in pattern or len(pattern) > MAX_PATTERN_LENGTH or "\ufffd" in pattern:
        return f"write a pattern as in .gitignore, in UTF-8 and {MAX_PATTERN_LENGTH} characters."
    return ""


def _strip_comment(words: list[str]) -> list[str]:
    for index, word in enumerate(words):
        if word.startswith("#"):
            return words[:index]
    return words


def _validate_line(pattern: str, owners: list[str]) -> str:
    if pattern.startswith("!"):
        return "GitHub has no negation. List the path with no owner instead."
    if _UNESCAPED_BRACKET.search(pattern):
        return "GitHub has no [ ] ranges. Write a bracket in a name as \\[ or \\]."
    if malformed := [owner[:80] for owner in owners if not _OWNER.fullmatch(owner)]:
        return (
            "write an owner as @name, @org/team or an email, not as "
            f"{format_truncated_list(malformed)}."
        )
    return _validate_pattern(pattern)


def _split_pattern(pattern: str) -> list[str]:
    """Return the segments of `pattern` for the matcher: `**` is never last or repeated."""
    parts = [part for part in pattern.split("/") if part]
    if "/" not in pattern.rstrip("/"):
        parts.insert(0, "**")
    if parts[-1] == "**":
        parts[-1] = "*"
    if pattern.endswith("/"):
        parts.append("*")
    segments: list[str] = []
    for part in parts:
        if part != "**" or segments[-1:] != ["**"]:
            segments.append(part)
    return segments
