"""Records and YAML scalars in Prettier's style."""

import json

import pytest

from gate.core.records import Record
from registry.storage.record_file import serialize_record
from registry.storage.yaml_format import format_scalar
from tests.support.repository import DATA


@pytest.mark.parametrize(("length", "lines"), [(64, 1), (65, 3)])
def test_record_list_stays_on_one_line_if_it_fits(length, lines):
    vectors = json.loads((DATA / "record-vectors.json").read_text())
    fields = {**next(iter(vectors["records"].values())), "scope": ["a" * length], "parents": []}
    text = serialize_record(Record(fields)).decode()
    assert json.loads(text) == fields and len(text.splitlines()) == len(fields) + 1 + lines


@pytest.mark.parametrize(
    ("value", "written"),
    [
        ("a/b", "a/b"),
        ('"\xa0', "'\"\xa0'"),
        ("it's", '"it\'s"'),
        ("a\"b'c", "'a\"b''c'"),
        ('\\*"', '"\\\\*\\""'),
    ],
)
def test_scalar_has_the_quotes_that_prettier_prefers(value, written):
    assert format_scalar(value) == written
