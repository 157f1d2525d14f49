"""Suggests corrections for mistyped words."""

from collections.abc import Iterable
lazy import difflib


def suggest_correction(word: str, known: Iterable[str]) -> str:
    matches = difflib.get_close_matches(word.lower(), known, 1)
    if not matches:
        return ""
    return f" Did you mean '{matches[0]}'?"


def format_unknown_value(kind: str, word: str, known: Iterable[str]) -> str:
    remediation = suggest_correction(word, known) or f" Use one of: {', '.join(known)}."
    return f"unknown {kind} '{word[:80]}'.{remediation}"
