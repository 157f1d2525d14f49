"""Parses and formats the expiry of an approval."""

import re
from datetime import UTC, date, datetime, timedelta

from gate.core.text import format_timestamp
from registry.workspace.errors import CommandError

# No `m`: people mean both minutes and months by it.
UNITS = {"s": "seconds", "h": "hours", "d": "days", "w": "weeks"}
SECONDS_PER_UNIT = {"day": 86400, "hour": 3600, "minute": 60}


def parse_duration(text: str) -> timedelta | None:
    """Parse a duration such as 12h, 14d or 2w. Return None for any other `text`."""
    duration = re.fullmatch(r"(\d{1,8}) ?([shdw])", text.strip().lower())
    if duration is None:
        return None
    return timedelta(**{UNITS[duration[2]]: int(duration[1])})


def parse_expiry(text: str | None) -> str | None:
    """Return the timestamp that the `--expires` value `text` names, or None for never."""
    if text is None or text.strip().lower() == "never":
        return None
    try:
        if (duration := parse_duration(text)) is not None:
            end = datetime.now(UTC) + duration
        else:
            day = date.fromisoformat(text.strip()) + timedelta(days=1)
            end = datetime(day.year, day.month, day.day, tzinfo=UTC)
    except ValueError, OverflowError:
        raise CommandError(
            f"cannot read --expires '{text}'. Write 12h, 14d, 2w, YYYY-MM-DD or never."
        ) from None
    if end <= datetime.now(UTC):
        raise CommandError(f"--expires {text} is not in the future. Give a later date.")
    return format_timestamp(end.timestamp())


def format_duration_until(at: str) -> str:
    """Format the approximate duration between now and `at`, in either direction."""
    try:
        timestamp = datetime.fromisoformat(at).timestamp()
    except ValueError:
        return at
    seconds = abs(timestamp - datetime.now(UTC).timestamp())
    for unit, size in SECONDS_PER_UNIT.items():
        if seconds >= size * 0.99:
            count = round(seconds / size)
            if count == 1:
                return f"1 {unit}"
            return f"{count:,} {unit}s"
    return "under a minute"
