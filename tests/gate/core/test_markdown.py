"""Titles and `check` blocks."""

import pytest

from gate.core.document_bundle import join_files
from gate.core.markdown import (
    extract_commands,
    extract_title,
    find_skipped_block,
)
from gate.core.records import normalize_document

BLOCKS = {
    "plain": ("```check\na\n\n  b  \n# why\n```", ["a", "b"]),
    "two blocks, in order": ("```check\nb\n```\ntext\n~~~ check\na\n~~~", ["b", "a"]),
    "in any letter case, with more words": ("```Check title=x\na\n```", ["a"]),
    "in a list": ("1. Prove it:\n\n   ```check\n   a\n   ```", ["a"]),
    "in a quotation": ("> ```check\n> a\n> ```", ["a"]),
    "left open": ("```check\na", ["a"]),
    "a shorter fence does not end it": ("````check\na\n```\n````\nb", ["a", "```"]),
    "only a line feed ends a line": ("```check\na\x0cb\u2028c\n```", ["a\x0cb\u2028c"]),
    "another language": ("```sh\ncheck\n```\n```checklist\na\n```", []),
    "quoted in a longer fence": ("````md\n```check\na\n```\n````", []),
    "quoted in tildes": ("~~~\n```check\na\n```\n~~~", []),
    "in a comment": ("<!--\n\n```check\na\n```\n\n-->", []),
    "after a comment": ("<!-- x -->\n```check\na\n```", ["a"]),
    "indented as code": ("text\n\n    ```check\n    a\n    ```", []),
    "inline code": ("```check``` is the mark\na\n", []),
    "no document": (None, []),
}


@pytest.mark.parametrize(("text", "commands"), BLOCKS.values(), ids=BLOCKS)
def test_check_blocks(text, commands):
    assert extract_commands(text, "check") == commands


SKIPPED_BLOCKS = {
    **{
        info: (f"```{info}\na\n```", 1, f"not `{info}`")
        for info in (
            "sh check",
            "Bash,Check",
            "{.sh .check}",
            "check:sh",
            "sh-check",
            "checks",
            'sh title="check"',
        )
    },
    "under details": (
        "<details>\n<summary>Proof</summary>\n```check\na\n```\n</details>",
        3,
        "HTML on line 1",
    ),
    "after a closing tag": ("text\n\n</div>\n~~~sh check\na\n~~~", 4, "HTML on line 3"),
    "after a comment in HTML": ("<div>\n<!-- x -->\n```check\na\n```\n<!-- y -->", 3, "HTML"),
    "in an unclosed comment": ("<!-- x\n\n```check\na\n```", 3, "HTML"),
    "in an unclosed fence": ("```py\nx\n\n```check\na\n```", 4, "fence on line 1"),
    "in an unclosed longer fence": ("````py\nx\n```check\na\n```", 3, "fence on line 1"),
    "indented as code": ("text\n\n    ```check\n    a\n    ```", 3, "indented"),
    "indented in a paragraph": ("text\n\t```check\n\ta\n\t```", 2, "indented"),
    "after text": ("Prove `it`: ```check\na\n```", 1, "line of its own"),
    "after a task box": ("- [x] ```check\n  a\n  ```", 1, "line of its own"),
    "on one line": ("```check pytest -q```", 1, "line of its own"),
    "two backticks": ("``check\na\n``", 1, "line of its own"),
    "command in the info string": ("```check pytest -q\nb\n```", 1, "next line"),
    "beyond the nesting limit": (">" * 30 + " ```check", 1, "line of its own"),
    "after a valid block": ("```check\na\n```\n```sh check\nb\n```", 4, "alone"),
}


@pytest.mark.parametrize(("text", "line", "cause"), SKIPPED_BLOCKS.values(), ids=SKIPPED_BLOCKS)
def test_skipped_check_block_is_reported(text, line, cause):
    error = find_skipped_block(text, "a.md")
    assert (error.file, error.line) == ("a.md", line) and cause in error.message


@pytest.mark.parametrize(
    "text",
    [
        *(text for name, (text, _) in BLOCKS.items() if name != "indented as code"),
        "<details>\n\n```check sh\na\n```\n\n</details>",
        "<details>\n<!--\n```check\na\n```\n-->",
        '```js title="Health check"\na\n```\n```py src/check.py\nb\n```',
        "Commands go in a ```check block.",
    ],
)
def test_valid_quoted_or_unrelated_block_is_not_reported(text):
    assert find_skipped_block(text, "a.md") is None


def test_skipped_check_block_names_its_file_in_a_directory():
    text = join_files({"a.md": "prose", "b.md": "prose\n```sh check\na\n```"})
    assert str(find_skipped_block(text, "spec")).startswith("spec/b.md:2: ")


def test_normalization_does_not_change_commands():
    approved = "```check\necho a\\\n- [ ] b\n```\n"
    edited = "```check \necho a\\ \n- [x] b\t\n```\n\n"
    assert normalize_document(approved) == normalize_document(edited)
    assert (
        extract_commands(edited, "check")
        == extract_commands(approved, "check")
        == ["echo a\\", "- [ ] b"]
    )


def test_fence_ends_with_its_file():
    files = {"a.md": "```check\none", "b.md": "prose\n````", "c.md": "```check\ntwo\n```"}
    assert extract_commands(join_files(files), "check") == ["one", "two"]


@pytest.mark.parametrize(
    ("text", "title"),
    [
        ("# Order intake #\n# Second", "Order intake"),
        ("```\n# a comment\n```\n## Why\n\nOrders\n===", "Orders"),
        ("No heading", ""),
        (None, ""),
        (join_files({"plan.md": "# Plan", "spec.md": "# Orders"}), "Orders"),
        (join_files({".openspec.yaml": "# note", "proposal.md": "# Proposal"}), ""),
    ],
)
def test_title(text, title):
    assert extract_title(text) == title
