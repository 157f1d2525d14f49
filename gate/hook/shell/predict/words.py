"""Expands a shell word into arguments."""

import os
lazy import glob

lazy from tree_sitter import Node

lazy from gate.globs.syntax import InvalidGlobError, expand_braces

type Variables = dict[str, str]  # PWD is the working directory

UNKNOWN = "\0"  # placeholder for a value that is only known at run time
MAX_VALUE_LENGTH = 4096
MAX_MATCH_COUNT = 2000
MAX_WILDCARD_DEPTH = 4  # a wider search is too slow for a quick check
ESCAPED_IN_QUOTES = '$`"\\\n'


class _Segment:
    """A part of a word. Only an unquoted, unescaped one can contain a pattern."""

    def __init__(self, text: str, is_unquoted: bool = False) -> None:
        self.text = text
        self.is_unquoted = is_unquoted


def get_text(node: Node) -> str:
    return (node.text or b"").decode("utf-8", "replace")


def evaluate_word(node: Node, variables: Variables) -> str:
    """Return the word as one string, without brace or glob expansion."""
    return _join_segments(_split_segments(node, variables))


def expand_word(node: Node, variables: Variables) -> list[str]:
    segments = _split_segments(node, variables)
    plain = _join_segments(segments)
    unquoted = _join_segments([segment for segment in segments if segment.is_unquoted])
    if UNKNOWN in plain or not any(char in unquoted for char in "*?[{"):
        return [plain]

    try:
        words = expand_braces("".join(map(_escape_segment, segments)))
    except InvalidGlobError:
        return [UNKNOWN]
    return [name for word in words for name in _expand_glob(_unescape(word), variables["PWD"])]


def _join_segments(segments: list[_Segment]) -> str:
    return "".join(segment.text for segment in segments)


def _escape_segment(segment: _Segment) -> str:
    """Quoted characters pass through brace expansion as escapes."""
    if segment.is_unquoted:
        return segment.text
    return "".join("\\" + char for char in segment.text)


def _expand_glob(segments: list[_Segment], cwd: str) -> list[str]:

    pattern = ""
    for segment in segments:
        if segment.is_unquoted:
            pattern += segment.text
        else:
            pattern += glob.escape(segment.text)
    base = cwd + "/"
    if pattern.startswith("/"):
        base = ""
    if UNKNOWN in base or pattern.count("/*") > MAX_WILDCARD_DEPTH:
        return [UNKNOWN]
    matches = zip(range(MAX_MATCH_COUNT), glob.iglob(glob.escape(base) + pattern), strict=False)
    return sorted(match[len(base) :] for _, match in matches) or [_join_segments(segments)]


def _unescape(text: str, special: str = "") -> list[_Segment]:
    """Splits at backslashes. With `special`, only those characters can be escaped."""
    segments = []
    start = 0
    while 0 <= (index := text.find("\\", start)) < len(text) - 1:
        segments.append(_Segment(text[start:index], is_unquoted=True))
        char = text[index + 1]
        if special and char not in special:
            segments.append(_Segment("\\" + char))
        elif char != "\n":
            segments.append(_Segment(char))
        start = index + 2
    return [*segments, _Segment(text[start:], is_unquoted=True)]


def _split_segments(node: Node, variables: Variables) -> list[_Segment]:
    kind, text = node.type, get_text(node)
    if kind in ("word", "number"):
        if text == "~" or text.startswith("~/"):
            return [_Segment(os.path.expanduser("~")), *_unescape(text[1:])]
        return _unescape(text)
    if kind == "raw_string":
        return [_Segment(text[1:-1])]
    if kind == "string":
        return [_Segment(_evaluate_string(node, variables))]
    if kind in ("concatenation", "command_name"):
        return [segment for child in node.children for segment in _split_segments(child, variables)]
    if kind in ("simple_expansion", "expansion"):
        return [_Segment(variables.get(text.strip(" ${}"), UNKNOWN))]
    if text in ("$(pwd)", "`pwd`"):
        return [_Segment(variables["PWD"])]
    return [_Segment(UNKNOWN)]


def _evaluate_string(node: Node, variables: Variables) -> str:
    """Read the string from its source text, because the child nodes omit newlines."""
    source = node.text or b""
    text, index = "", 1
    for child in node.named_children:
        if child.type != "string_content":
            text += _unescape_quoted(source[index : child.start_byte - node.start_byte])
            text += evaluate_word(child, variables)
            index = child.end_byte - node.start_byte
    return text + _unescape_quoted(source[index:-1])


def _unescape_quoted(source: bytes) -> str:
    return _join_segments(_unescape(source.decode("utf-8", "replace"), ESCAPED_IN_QUOTES))
