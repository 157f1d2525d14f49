"""The document that `draft` starts from."""

import re

from gate.core.text import escape_unprintable

# It holds only comments, as does _CHECK_BLOCK, so that an unfilled contract has nothing to run.
_INVARIANT_BLOCK = """
```invariant
# Commands that later work in this scope must pass too, such as:
# ! grep -rnE '^(from|import) .*billing' src/orders
```
"""
_SECTIONS = f"""
## Purpose

<!-- What problem does this solve, and for whom? What is left out? -->

## Interface

<!-- The functions, routes, tables or messages that others will depend on. -->

## Invariants

<!-- What must stay true, whatever the input or the failure? -->
{_INVARIANT_BLOCK}
## Acceptance

- [ ] <!-- How will we know that it is done? Tick it when it is. -->
"""
_CHECK_BLOCK = """
```check
# Shell commands that prove the work, one to a line, such as: pytest tests/orders
# Once they are approved, `contracts test` runs them, and they must pass to close.
```
"""
# Each `*`, and each `_` that is not inside a word.
_EMPHASIS = r"\*|(?<![^\W_])_|_(?![^\W_])"


def render_template(title: str) -> str:
    """Return the template. Emphasis in `title` is escaped, or a formatter would rewrite it."""
    heading = re.sub(_EMPHASIS, r"\\\g<0>", escape_unprintable(" ".join(title.split())))
    return f"# {heading}\n{_SECTIONS}{_CHECK_BLOCK}"


def is_unwritten(text: str | None) -> bool:
    """Return whether `text` below its title is the template, with or without its blocks."""
    if text is None:
        return False
    return _remove_blocks(text.partition("\n")[2]) == _remove_blocks(_SECTIONS)


def _remove_blocks(text: str) -> list[str]:
    """Return the words of `text`, without the template's unfilled blocks."""
    text = " ".join(text.split())
    for block in (_INVARIANT_BLOCK, _CHECK_BLOCK):
        text = text.replace(" ".join(block.split()), "")
    return text.split()
