"""Open tasks and sections."""

import pytest

from gate.core.document_bundle import join_files
from gate.core.outline import extract_open_tasks, extract_section


def test_open_tasks():
    text = "- [ ] one\n  more\n- [x] done\n  1. [ ] two\n\n[ ] prose\n```\n- [ ] code\n```\n- [ ]x"
    assert extract_open_tasks(text) == ["one", "two"]
    assert extract_open_tasks("<!--\n- [ ] hidden\n-->") == extract_open_tasks(None) == []
    assert extract_open_tasks("Use `<!--` here\n> * [ ] quoted\n````\n```\n- [ ] code") == [
        "quoted"
    ]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("# T\n## Invariants\nA\n\n### Money\nB\n## Next\nC", "A\n### Money\nB"),
        ("### 3. Key invariants:\nA\n## Next\nC", "A"),
        ("## Invariants\n```sh\n# A comment\n```\nB", "```sh\n# A comment\n```\nB"),
        ("## Invariants\n<!-- What must\nhold? -->\n", ""),
        ("# Enforce the invariants\nA", ""),
        ("```\n## Invariants\n```\nA", ""),
        (join_files({"a.md": "## Invariants\nA", "b.md": "B\n# Invariants\nC"}), "A\nC"),
    ],
)
def test_section(text, expected):
    assert extract_section(text, "invariants") == expected
