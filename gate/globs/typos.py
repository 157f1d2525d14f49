"""Detects list, comment and quote syntax that was read as part of a glob.

Such a glob is well-formed but matches no file, so it would protect nothing without any error.
"""

lazy import re

from gate.core.text import QUOTES, UNICODE_BULLETS

BULLETS = "-" + UNICODE_BULLETS
_TRIGGERS = frozenset(QUOTES + " #,;|")  # each pattern needs one of these, or a leading bullet
_ESCAPE_HINT = "or put a backslash before that character if it is part of a name"
# For each correction, the regular expressions that call for it.
_PATTERNS = {
    "remove the quotes or backticks": (
        f"^[{QUOTES}].*[{QUOTES}]$",
        # Not closed within the first segment, and not the apostrophe of a name such as '90s.
        f"^(?!\u2019|'[0-9])[{QUOTES}][^{QUOTES}]*(/|$)",
        f"(/|[*][^/{QUOTES}]*)[{QUOTES}]$",
        f'^[^{QUOTES}]*["`\u201d\u00bb]$',
    ),
    "put a space before the '#' of a comment, outside any quotes": (
        r"\*\* *#",
        r"(/|\*[^/ ]*)# ",
        r"\*\.\w+#",
    ),
    "give each glob its own item, with the same indentation and no other separator": (
        f"^[{BULLETS}]",
        r"[,;]$",
        r"\*\*[ ,;|]| \*\*",
        r"(?<!^\.)/ | /|/[,;|][^/]*/",
        r"\*\.\w+[ ,;|]",  # text after an extension
        r"\*[^/ ]*[ ,;|]([^/]*/|\*)",  # a wildcard and a separator, then another path or wildcard
    ),
}


def find_typo(glob: str) -> str:
    """Return the correction for `glob`, whose braces are expanded, or "" if it needs none."""
    if _TRIGGERS.isdisjoint(glob) and not glob.startswith(tuple(BULLETS)):
        return ""

    unescaped = re.sub(r"\\.|\[[^]/*]+\]", "_", glob)
    for correction, patterns in _PATTERNS.items():
        if any(re.search(pattern, unescaped) for pattern in patterns):
            return f"{correction}, {_ESCAPE_HINT}"
    return ""
