"""Compares two versions of a document with git, whose diff stays fast on long texts."""

import os
import re
lazy import tempfile

from gate import git
from gate.core.document_bundle import split_files
from gate.core.records import normalize_document

# Each option overrides a setting that could hide or reformat a change.
_DIFF_COMMAND = (
    *("-c", f"core.attributesFile={os.devnull}", "-c", "diff.suppressBlankEmpty=false"),
    *("diff", "--no-index", "--no-ext-diff", "--no-textconv", "--no-color", "--no-renames"),
    *("--text", "--unified=3", "--inter-hunk-context=0", "--diff-algorithm=myers"),
)
_FILE_HEADER = re.compile(r"^diff --git .*/(\d+)\n(?:[^@].*\n)*", re.MULTILINE)
_FUNCTION_CONTEXT = re.compile(r"^(@@ [^@]* @@).*", re.MULTILINE)


def diff_documents(old_text: str | None, new_text: str | None) -> list[str]:
    """Return the unified diff's lines, with a header before each file of a directory document."""
    old, new = _split_document(old_text), _split_document(new_text)
    names = sorted(name for name in {*old, *new} if old.get(name) != new.get(name))
    hunks_by_index = _diff_pairs([(old.get(name, ""), new.get(name, "")) for name in names])
    lines = []
    for index, name in enumerate(names):
        prefix = " "
        if name not in old:
            prefix = "+"
        elif name not in new:
            prefix = "-"
        if name:
            lines.append(f"{prefix}==> {name} <==")
        lines += hunks_by_index[index].removesuffix("\n").split("\n")
    return lines


def _split_document(text: str | None) -> dict[str, str]:
    """Return each file's normalized text by name. A single-file document has the empty name."""
    files: dict[str, str] = {}
    text = normalize_document(text or "")
    for name, body in split_files(text) if text else ():
        # A single file may imitate a directory and repeat a name. No part of it may be dropped.
        files[name] = files.get(name, "") + body.rstrip("\n") + "\n"
    return files


def _diff_pairs(pairs: list[tuple[str, str]]) -> dict[int, str]:
    """Return the hunks for each of `pairs` by index, from one git process."""
    if not pairs:
        return {}
    with tempfile.TemporaryDirectory() as directory:
        for side, texts in zip(("old", "new"), zip(*pairs, strict=True), strict=True):
            os.mkdir(f"{directory}/{side}")
            for index, text in enumerate(texts):
                with open(f"{directory}/{side}/{index}", "wb") as file:
                    file.write(text.encode("utf-8", "surrogatepass"))
        status, out, err = git.start_command(directory, *_DIFF_COMMAND, "old", "new").finish()
    if status != 1 or not out:  # 1 means that the files differ, which they do
        raise git.GitError(f"git diff failed: {os.fsdecode(err).strip()}")
    diff = _FUNCTION_CONTEXT.sub(r"\1", out.decode("utf-8", "surrogatepass"))
    _, *parts = _FILE_HEADER.split(diff)
    return dict(zip(map(int, parts[::2]), parts[1::2], strict=True))
