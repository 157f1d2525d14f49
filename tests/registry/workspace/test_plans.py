"""Parsing the Scope section of a plan."""

import pytest

from registry.workspace import plans
from registry.workspace.plans import SCOPE_FORMAT_HINT, InvalidPlanError, read_plan


@pytest.mark.parametrize(
    ("section", "expected_paths"),
    [
        ("## Scope\n- `lib/**`\n- `lib/a b.py`", ["lib/**", "lib/a b.py"]),
        ("### 2. scope:\r\n\r\n1. lib/**/*.py\r\n\r\n2. Makefile", ["lib/**/*.py", "Makefile"]),
        ("Scope\n-----\n* [ ] `lib`", ["lib"]),
        (
            "## **Scope**\n- **`a.py`**\n- _`b/**`_\n- **/c/**\n- __init__.py",
            ["a.py", "b/**", "**/c/**", "__init__.py"],
        ),
        (
            "## Scope\n- a.py:7\n- `b.py:7-9`\n- `c2:7:3`\n- `d.py`:7\n- e.py#L7-L9",
            ["a.py", "b.py", "c2", "d.py", "e.py"],
        ),
        (
            "## Scope\n- [`a.py:7`](lib/a.py#L7)\n- [b.py](./my%20lib/b.py)",
            ["lib/a.py", "./my lib/b.py"],
        ),
        ("## Scope\n~~~text\nlib/**\n\na.py:7 \n~~~", ["lib/**", "a.py"]),
        ("## Scope\n- `a/**`\n\n---\n\n```check\ntrue\n```\n## Out of scope\n- `b/**`", ["a/**"]),
        ("### Scope\n- `a/**`\n## Steps\nText.", ["a/**"]),
        ("## Out of scope\n- `a/**`", []),
        ("```\n## Scope\n- `a/**`\n```", []),
        ("> ## Scope\n> - `a/**`", []),
        ("<!--\n## Scope\n- `a/**`\n-->", []),
    ],
)
def test_scope_section_is_parsed(section, expected_paths):
    assert [item.path for item in read_plan(f"# Title\n\n{section}").items] == expected_paths


@pytest.mark.parametrize(
    ("section", "line", "cause"),
    [
        ("", 1, "lists no path"),
        ("```\n```", 1, "lists no path"),
        ("Leave these alone:\n- `a/**`", 2, "text or a table"),
        ("- `a/**`\n\nBut never its schema.", 4, "text or a table"),
        ("| Path |\n|--|\n| `a.py` |", 2, "text or a table"),
        ("> - `a/**`", 2, "text or a table"),
        ("<!-- frozen -->\n- `a/**`", 2, "text or a table"),
        ("- `a/**`\n### Frozen\n- `b/**`", 3, "a subheading"),
        ("- `a/**`\n## Later\n## Scope\n- `b/**`", 4, "second Scope section"),
        ("+ `a/**`\n- `b/**`", 3, "second list"),
        ("- `a/**`\n```\nb/**\n```", 3, "second list or fence"),
        ("- `a/`\n  - `b.py`", 3, "nested"),
        ("- # `a/`", 2, "nested"),
        ("```gitignore\na/**\n```", 2, "marked `gitignore`"),
        ("```\na/\n  b.py\n```", 4, "unindented"),
        ("```\na.py # frozen\n```", 3, "unindented"),
        *(
            (f"- `z/**`\n- {item}", 3, "not one path")
            for item in (
                "`a/**` (reference only)",
                "`a/**`: unchanged",
                "`a/**`\n  but not its tests",
                "`a.py`, `b.py`",
                "not a.py",
                "~~`a/**`~~",
                "**a/b.py**",
                "[x] `a.py`",
                r"a/\*\*",
            )
        ),
        ("- [a.py](lib/data.py)", 2, "different paths"),
    ],
)
def test_ambiguous_scope_is_rejected_with_its_line_and_the_expected_form(section, line, cause):
    with pytest.raises(InvalidPlanError) as caught:
        read_plan(f"## Scope\n{section}")
    message = str(caught.value)
    assert message.startswith(f"the plan:{line}: ") and message.endswith(SCOPE_FORMAT_HINT)
    assert cause in message.removesuffix(SCOPE_FORMAT_HINT)


def test_hidden_character_is_rejected():
    with pytest.raises(InvalidPlanError, match=r"the plan:4: remove the hidden character \\x1b"):
        read_plan("## Scope\n- `a/**`\n## Steps\n\x1b[8m")


@pytest.mark.parametrize("heading", ["## Scope", "## Files"])
def test_oversized_plan_is_rejected_before_parsing(monkeypatch, heading):
    monkeypatch.setattr(plans, "parse_blocks", lambda text: pytest.fail("the plan was parsed"))
    with pytest.raises(InvalidPlanError, match="within 1 MiB"):
        read_plan(f"{heading}\n" + "- \u00e9\n" * 210_000)
