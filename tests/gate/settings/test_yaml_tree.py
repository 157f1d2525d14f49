"""YAML 1.2 and JSON syntax that a YAML 1.1 parser might reject."""

import pytest

from gate.core.errors import InvalidFileError
from gate.settings.yaml_tree import parse_yaml


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a: [src/?.py, https://x/y, b:c]", {"a": ["src/?.py", "https://x/y", "b:c"]}),
        ('{\n\t"a":"b\\/c"\n}', {"a": "b/c"}),
        ("%YAML 1.2\n---\na: b", {"a": "b"}),
        ('{"a": "\\ud83d\\ude00", "b": "c"}', {"a": "\ufffd\ufffd", "b": "c"}),
    ],
)
def test_syntax_is_accepted(text, expected):
    assert parse_yaml(text, "file").to_python() == expected


def test_control_character_is_reported_with_its_line():
    with pytest.raises(InvalidFileError, match="file:3: "):
        parse_yaml(f"a: {'é' * 20}\nb: 1\nc: \x01\n" + "d: 1\n" * 9, "file")
