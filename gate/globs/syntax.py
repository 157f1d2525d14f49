"""Validates a glob, and parses it into lists of segments."""

from gate.core.errors import GateError
from gate.core.text import normalize_nfc
from gate.globs.typos import find_typo

MAX_LENGTH = 1024
MAX_ALTERNATIVES = 256
_parse_cache: dict[str, list[list[str]]] = {}


class InvalidGlobError(GateError):
    def __init__(self, glob: str, remediation: str) -> None:
        super().__init__(f"bad glob '{glob[:80]}': {remediation}")


def parse_glob(glob: str) -> list[list[str]]:
    """Return the segments of each brace expansion of `glob`. `**` is never last or repeated.

    Raises InvalidGlobError.
    """
    # A glob is parsed for validation and for compilation. functools is too slow to import.
    if glob not in _parse_cache:
        _parse_cache[glob] = _parse_uncached(normalize_nfc(glob.strip()))
    return _parse_cache[glob]


def _parse_uncached(glob: str) -> list[list[str]]:
    if len(glob) > MAX_LENGTH:
        raise InvalidGlobError(glob, f"keep it within {MAX_LENGTH} characters")
    if not glob.replace(" ", "").isprintable() or "\ufffd" in glob:
        raise InvalidGlobError(
            glob, "write one glob to an item, in UTF-8, with no hidden characters"
        )
    expansions = expand_braces(glob) if "{" in glob else [glob]
    alternatives = [_split_segments(text, glob) for text in expansions]
    for text in expansions:
        if correction := find_typo(text):
            raise InvalidGlobError(glob, correction)
    if "{" not in glob or ", " in glob or "/.." in glob:
        return alternatives
    # A name that equals the segment, including its braces, also matches.
    return [*alternatives, _split_segments(glob, glob)]


def _split_segments(text: str, glob: str) -> list[str]:
    parts = [part for part in text.split("/") if part not in ("", ".")]
    if not parts:
        raise InvalidGlobError(glob, "it is empty; write '**' for everything")
    if text[0] == "!":
        raise InvalidGlobError(glob, "there is no negation; list what to leave out under `exempt`")
    if ".." in parts:
        raise InvalidGlobError(glob, "write it from the manifest's directory, without '..'")
    if ", " in text.replace("\\,", ""):
        raise InvalidGlobError(
            glob, "give each glob its own item, or write a comma in a name as '\\,'"
        )
    if "\\" in text and any(_has_stray_backslash(part) for part in parts):
        raise InvalidGlobError(
            glob, "separate directories with '/'; a backslash only escapes punctuation"
        )
    if text[0] == "*" and "/" not in text:
        parts.insert(0, "**")
    elif text[-1] == "/" and "*" in parts[-1]:
        parts.append("*")  # directories only
    segments: list[str] = []
    for part in parts:
        if len(part) < 2 or part.strip("*"):
            segments.append(part)
        elif segments[-1:] != ["**"]:
            segments.append("**")
    if segments[-1] == "**":
        segments[-1] = "*"  # the same paths, since a match covers all beneath it
    return segments


def _has_stray_backslash(segment: str) -> bool:
    escapes = segment.replace("\\\\", "-").split("\\")[1:]
    return any(not after or after[0].isalnum() for after in escapes)


def expand_braces(glob: str) -> list[str]:
    expansions: list[str] = []
    pending = [glob]
    while pending:
        text = pending.pop()
        offsets = _find_first_group(text)
        if not offsets:
            expansions.append(text)
            continue
        before, after = text[: offsets[0]], text[offsets[-1] + 1 :]
        for index in range(len(offsets) - 1):
            choice = text[offsets[index] + 1 : offsets[index + 1]].strip()
            pending.append(before + choice + after)
        if len(expansions) + len(pending) > MAX_ALTERNATIVES:
            raise InvalidGlobError(glob, f"keep its braces within {MAX_ALTERNATIVES} alternatives")
    return expansions


def _find_first_group(text: str) -> list[int]:
    """Return the offsets of the braces and commas of the first outermost `{a,b}`."""
    open_groups: list[list[int]] = []
    first: list[int] = []
    escaped = False
    for index, char in enumerate(text):
        if escaped or char == "\\":
            escaped = not escaped
        elif char == "{":
            open_groups.append([index])
        elif char == "," and open_groups:
            open_groups[-1].append(index)
        elif char == "}" and open_groups:
            offsets = open_groups.pop()
            if len(offsets) > 1 and (not first or offsets[0] < first[0]):
                first = [*offsets, index]
    return first


def is_valid_glob(glob: str) -> bool:
    """A record can hold any text as its scope."""
    try:
        parse_glob(glob)
    except InvalidGlobError:
        return False
    return True
