"""Formats timestamps, names and lists so that they are safe to compare and to print."""

import time
lazy import unicodedata

QUOTES = "\"'`\u2018\u2019\u201a\u201c\u201d\u201e\u00ab\u00bb\u2039\u203a"
UNICODE_BULLETS = "\u2013\u2014\u2022"


def format_timestamp(seconds: float | None = None) -> str:
    """Format `seconds` (default: now) as UTC, in a form that sorts as text."""
    # `strftime` would check the time zone file on each call.
    return "{:04}-{:02}-{:02}T{:02}:{:02}:{:02}Z".format(*time.gmtime(seconds))


def normalize_nfc(text: str) -> str:
    if text.isascii():
        return text

    return unicodedata.normalize("NFC", text)


def escape_unprintable(text: str) -> str:
    """Escape the characters of `text` that a terminal would act on or hide, including newlines."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def format_truncated_list(items: list[str] | tuple[str, ...], max_count: int = 5) -> str:
    """Join the first `max_count` of `items` with commas, and append the omitted count."""
    if len(items) <= max_count:
        return ", ".join(items)
    return f"{', '.join(items[:max_count])} and {len(items) - max_count} more"
