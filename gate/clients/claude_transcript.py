"""Reads Claude Code's transcript, in which an interrupted call differs from a declined one."""

import os
from datetime import datetime

from gate.clients import get_nested
from gate.core.fast_imports import load_json

MAX_TAIL_BYTES = 16 << 20


def find_interrupt_time_ns(transcript_path: str, call_id: str) -> int | None:
    """Return when `call_id` was interrupted. None if it is running, finished or was declined."""
    try:
        with open(transcript_path, "rb") as file:
            file.seek(max(0, os.path.getsize(transcript_path) - MAX_TAIL_BYTES))
            lines = [line for line in file if call_id.encode() in line]
    except OSError:
        return None
    for line in lines:
        try:
            row = load_json(line)
            if get_nested(row, "toolCallEnded") == "stopped_during_run" and any(
                get_nested(block, "tool_use_id") == call_id for block in row["message"]["content"]
            ):
                return int(datetime.fromisoformat(row["timestamp"]).timestamp() * 1e9)
        except ValueError, LookupError, TypeError:  # a partial line, or another format
            continue
    return None
