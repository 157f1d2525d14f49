"""Formats values as YAML, in the style that Prettier leaves unchanged."""

import json
import re
lazy import io
lazy import textwrap
lazy from typing import Any

lazy from ruamel.yaml import YAML
lazy from ruamel.yaml.scalarstring import DoubleQuotedScalarString, SingleQuotedScalarString

from registry.workspace.errors import CommandError

# The scalars that every YAML version reads as a string without quotes.
PLAIN = re.compile(r"(?!(?i:true|false|null|yes|no|on|off|y|n)$)[A-Za-z][\w./*@+-]*", re.ASCII)
UNLIMITED_WIDTH = 1 << 30


def format_block(value: Any) -> list[str]:
    """Return the unindented lines of the list or dict `value` in block style."""
    emitter = YAML(pure=True)
    emitter.indent(mapping=2, sequence=4, offset=2)
    emitter.width = UNLIMITED_WIDTH
    stream = io.StringIO()
    emitter.dump(_add_quotes(value), stream)
    return textwrap.dedent(stream.getvalue()).removesuffix("\n").split("\n")


def format_scalar(value: str) -> str:
    if PLAIN.fullmatch(value):
        return value
    return format_block([value])[0].removeprefix("- ")


def format_flow(value: Any) -> str:
    """Return `value` on one line, as JSON where possible, because a manifest may be JSON."""
    if isinstance(value, list):
        return f"[{', '.join(map(format_flow, value))}]"
    if isinstance(value, dict) and value:
        pairs = [f"{format_flow(key)}: {format_flow(item)}" for key, item in value.items()]
        return f"{{ {', '.join(pairs)} }}"
    if isinstance(value, str) and _prefers_single_quotes(value):
        return format_scalar(value)
    return json.dumps(value, ensure_ascii=False)


def _add_quotes(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_add_quotes, value))
    if isinstance(value, dict):
        return {key: _add_quotes(item) for key, item in value.items()}
    if not isinstance(value, str) or PLAIN.fullmatch(value):
        return value
    if _prefers_single_quotes(value):
        return SingleQuotedScalarString(value)
    return DoubleQuotedScalarString(value)


def _prefers_single_quotes(value: str) -> bool:
    return '"' in value and "\\" not in value and min(value) >= " "


def encode_like(original: bytes, text: str, file: str) -> bytes:
    """Encode `text` in the encoding of `original`, with its BOM if it has one."""
    encoding = json.detect_encoding(original)
    if original.decode(encoding, "replace").encode(encoding) != original:
        raise CommandError("it has bytes that an edit would not keep. Save it as UTF-8.", file)
    return text.encode(encoding)
