"""Detects whether this process runs in an agent's shell."""

import os
import sys
from collections.abc import Iterable

from gate import clients

GENERIC_MARKER = "AI_AGENT"


def find_marker() -> str:
    """Return the name of the environment variable that marks an agent's shell, or ""."""
    markers = [name for client in clients.list_known_clients() for name in client.MARKERS]
    return _find_terminal_marker() or _find_first_set([*markers, GENERIC_MARKER])


def has_terminal() -> bool:
    return sys.stdin is not None and sys.stdin.isatty()


def describe_agent_evidence() -> str:
    """Return why this counts as an agent's shell, or "" if it does not."""
    if name := _find_terminal_marker():
        return f"{name} is set"
    # An editor may give the other markers to the person's own terminal too.
    if find_marker() and not has_terminal():
        return f"{find_marker()} is set, with no terminal"
    return ""


def is_agent() -> bool:
    return bool(describe_agent_evidence())


def _find_terminal_marker() -> str:
    return _find_first_set(
        name for client in clients.list_known_clients() for name in client.TERMINAL_MARKERS
    )


def _find_first_set(markers: Iterable[str]) -> str:
    for candidate in markers:
        name, _, expected = candidate.partition("=")
        value = os.environ.get(name)
        if value and expected in ("", value):
            return name
    return ""
