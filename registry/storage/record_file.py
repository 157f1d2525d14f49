"""Serializes a record in Prettier's layout, so that formatting a project does not change it."""

import json

from gate.core.records import Record

PRETTIER_WIDTH = 80


def serialize_record(record: Record) -> bytes:
    last_key = list(record.fields)[-1]
    lines = ["{"]
    for key, value in record.fields.items():
        comma = "" if key == last_key else ","
        lines += _format_field(f"  {json.dumps(key)}: ", value, comma)
    return "\n".join([*lines, "}\n"]).encode("utf-8", "backslashreplace")


def _format_field(label: str, value: object, comma: str) -> list[str]:
    if not isinstance(value, list):
        return [label + json.dumps(value, ensure_ascii=False) + comma]
    # In ASCII, so that a line's length is its width.
    one_line = label + json.dumps(value) + comma
    if len(one_line) <= PRETTIER_WIDTH:
        return [one_line]
    items = ",\n".join(f"    {json.dumps(item)}" for item in value)
    return [label + "[", items, "  ]" + comma]
