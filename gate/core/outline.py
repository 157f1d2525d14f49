"""Extracts a document's sections and open tasks, line by line.

An edit waits for this, and importing a Markdown parser costs several interpreter starts. Nothing
that is run or opened may depend on it: `gate.core.markdown` parses those parts.
"""

lazy from collections.abc import Iterator

from gate.core.document_bundle import split_files

_DIGITS = "0123456789"


def extract_open_tasks(text: str | None) -> list[str]:
    """Return the first line of each unticked task in `text`."""
    labels = []
    for _, body in split_files(text or ""):
        for line, is_code in _iter_lines(body if "[ ]" in body else ""):
            marker, _, rest = line.replace("\t", " ").lstrip(" >").partition(" ")
            is_item = marker in ("-", "*", "+") or (marker[:-1].isdecimal() and marker[-1] in ".)")
            if is_item and not is_code and f"{rest.lstrip()} ".startswith("[ ] "):
                labels.append(rest.lstrip()[4:].strip())
    return labels


def extract_section(text: str | None, word: str) -> str:
    """Return the text under each heading that has the lowercase `word`, without HTML comments."""
    lines: list[str] = []
    for _, body in split_files(text or ""):
        section_level = 0
        for line, is_code in _iter_lines(body if word in body.lower() else ""):
            level = 0 if is_code else _get_heading_level(line)
            if level and (not section_level or level <= section_level):
                title = line.lower().strip(" #*_:.)" + _DIGITS)
                # The document's own title may have the word too, and its section is everything.
                is_match = title == word or (level > 1 and word in title.split())
                section_level = level if is_match else 0
            elif section_level and line.strip():
                lines.append(line.rstrip())
                if line.strip() == "```":
                    _remove_unfilled_block(lines)
    return "\n".join(lines)


def _remove_unfilled_block(lines: list[str]) -> None:
    """Remove an `invariant` block that ends `lines` and has only comments, as in the template."""
    index = len(lines) - 2
    while index > 0 and lines[index].startswith("#"):
        index -= 1
    if index >= 0 and lines[index] == "```invariant":
        del lines[index:]


def _get_heading_level(line: str) -> int:
    marker = line.lstrip(" ").partition(" ")[0]
    return len(marker) if not line.startswith("    ") and not marker.strip("#") else 0


def _iter_lines(body: str) -> Iterator[tuple[str, bool]]:
    """Yield each line without its HTML comments, and whether it belongs to a fenced block."""
    fence, is_comment = "", False
    for line in body.split("\n"):
        content = line.strip(" \t>")
        if fence:
            yield line, True
            if content.startswith(fence) and not content.strip(fence[0]):
                fence = ""
        elif (
            not is_comment and content.startswith(("```", "~~~")) and "`" not in content.lstrip("`")
        ):
            fence = content[: len(content) - len(content.lstrip(content[0]))]
            yield line, True
        else:
            first, *parts = f"{'<!--' * is_comment}{line}".split("<!--")
            is_comment = bool(parts) and "-->" not in parts[-1] and not first.strip()
            yield first + "".join(part.partition("-->")[2] for part in parts), False
