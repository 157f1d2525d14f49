"""Joins a directory's text files into one text, and splits it again.

Each file follows a header line `==> name <==`. A content line that looks like a header gains a
backslash, so that no two directories have the same text. The digest depends on this format.
"""

from gate.core.records import normalize_document

_OPENING, _CLOSING = "==> ", " <=="
# Kiro marks a task as in progress with `-` and as queued with `~`.
_OPEN_BOXES = ("[ ]", "[-]", "[~]")
_TICKED_BOXES = ("[x]", "[X]")


def join_files(files: dict[str, str]) -> str:
    """Join `files`, which maps each path within the directory to its text."""
    parts = []
    for name in sorted(files):
        lines = [_OPENING + _escape_name(name) + _CLOSING]
        # Blank lines at the end of a file are an editor's choice, as at the end of a document.
        for line in files[name].rstrip(" \t\n").split("\n"):
            if _is_header(line.lstrip("\\")):
                line = "\\" + line
            lines.append(_normalize_task_box(line))
        parts.append("\n".join(lines) + "\n")
    return "\n".join(parts)


def split_files(text: str) -> list[tuple[str, str]]:
    """Return each file's name and text. A single-file document has the empty name."""
    lines = text.split("\n")
    if not _is_header(lines[0]):
        return [("", text)]
    files: list[tuple[str, list[str]]] = []
    for line in lines:
        if _is_header(line):
            files.append((line.rstrip(" \t")[len(_OPENING) : -len(_CLOSING)], []))
        elif _is_header(line.lstrip("\\")):
            files[-1][1].append(line[1:])
        else:
            files[-1][1].append(line)
    return [(name, "\n".join(body)) for name, body in files]


def _is_header(line: str) -> bool:
    return line.startswith(_OPENING) and line.rstrip(" \t").endswith(_CLOSING)


def _escape_name(name: str) -> str:
    """Percent-encode `%`, control characters, and bytes that are not UTF-8."""
    escaped = []
    for char in name:
        if char < " " or char == "%" or "\udc80" <= char <= "\udcff":
            escaped.append(f"%{ord(char) & 0xFF:02X}")
        else:
            escaped.append(char)
    return "".join(escaped)


def _normalize_task_box(line: str) -> str:
    """Convert Kiro's task boxes to `[ ]` or `[x]`, so that progress does not change the digest.

    An optional task, `[x]* Test it`, becomes `[x] * Test it`.
    """
    start = line.find("[")
    if start < 0:
        return line
    before, box, after = line[:start], line[start : start + 3], line[start + 3 :]
    if box in _OPEN_BOXES:
        box = "[ ]"
    elif box not in _TICKED_BOXES:
        return line
    if after.startswith("*"):
        after = " " + after
    is_task = normalize_document(f"{before}[x]{after}") == normalize_document(f"{before}[ ]{after}")
    if not is_task:
        return line
    return before + box + after
