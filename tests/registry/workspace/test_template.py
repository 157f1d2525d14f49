"""The document template."""

import re

from gate.core.markdown import extract_commands, extract_title
from gate.core.outline import extract_section
from registry.workspace.template import is_unwritten, render_template


def test_template_is_recognized_with_or_without_check_block():
    text = render_template("Orders")
    assert is_unwritten(text) and is_unwritten(text.partition("\n```check")[0])
    assert not is_unwritten(text.replace("```check\n", "```check\nmake test\n"))


def test_unfilled_invariant_block_is_neither_text_nor_commands():
    text = render_template("Orders")
    assert "```invariant" in text and extract_section(text, "invariants") == ""
    assert is_unwritten(re.sub("(?s)```invariant.*?```", "", text))
    filled = text.replace("# ! grep", "! grep")
    assert not is_unwritten(filled) and len(extract_commands(filled, "invariant")) == 1
    assert "! grep" in extract_section(filled, "invariants")


def test_title_round_trips_through_template():
    text = render_template("Fix  __init__.py, a_b and *all*")
    assert text.startswith("# Fix \\_\\_init\\_\\_.py, a_b and \\*all\\*\n")
    assert extract_title(text) == "Fix __init__.py, a_b and *all*"
