"""Cursor. It is not gated, but by a setting it runs Claude Code's registration."""

import os

from gate.clients import Client, Event
lazy from gate.clients import Json


class Cursor(Client):
    NAME = "cursor"
    TITLE = "Cursor"
    MARKERS = ("CURSOR_AGENT",)
    INDICATOR_PATHS = (".cursor", ".cursorrules")
    EMPTY_REPLY = (0, "{}", "")  # it treats non-JSON output as a refusal

    def recognizes_payload(self, payload: Json) -> bool:
        if payload.keys() & {"cursor_version", "workspace_roots", "conversation_id"}:
            return True
        return any(marker in os.environ for marker in self.MARKERS)

    def parse_event(self, payload: Json) -> Event | None:
        return None


CLIENT = Cursor()
