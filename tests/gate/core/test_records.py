"""The record format and the digest."""

import hashlib
import json

import pytest

from gate.core import records
from gate.core.models import Entry
from gate.core.policy import Policy
from gate.core.record_graph import RecordGraph
from gate.core.records import InvalidRecordError, Record
from gate.core.state import evaluate_contract
from gate.git.signatures import verify_signature
from tests.support.repository import DATA, require_ssh

NOW = "2030-01-01T00:00:00Z"

VECTORS = json.loads((DATA / "record-vectors.json").read_text())

VALID_FIELDS = next(iter(VECTORS["records"].values()))


@pytest.mark.parametrize("vector", VECTORS["digests"])
def test_digest_vectors(vector):
    assert records.compute_digest(vector["id"], vector["scope"], vector["text"]) == vector["digest"]
    assert "sha256:" + hashlib.sha256(vector["canonical"].encode()).hexdigest() == vector["digest"]


def test_record_vectors_parse_and_verify_in_any_formatting():
    for options in ({}, {"indent": 4, "sort_keys": True, "ensure_ascii": False}):
        found = [
            records.parse_record(f, json.dumps(r, **options).encode())
            for f, r in VECTORS["records"].items()
        ]
        assert [record.file for record in found] == list(VECTORS["records"])
    require_ssh()
    approval = found[-1]
    policy = Policy(
        True,
        {approval.email: {"groups": [], "keys": [VECTORS["key"]]}},
        [],
        1,
        True,
        verify_signature,
    )
    entry = Entry(approval.contract, approval.fields["scope"], "approved")
    assert (
        evaluate_contract(entry, approval.fields["text"], RecordGraph(found), policy, NOW).state
        == "approved"
    )


@pytest.mark.parametrize(
    ("text", "is_same"),
    [
        ("a  \n- [ ] b\t\n1. [ ] c", True),
        ("a\n- [x] b\n1. [X] c\n\n", True),
        (" a\n- [ ] b\n1. [ ] c\n", False),
        ("a\n\n- [ ] b\n1. [ ] c\n", False),
        ("a\n- [-] b\n1. [ ] c\n", False),
    ],
)
def test_digest_ignores_only_whitespace_and_ticks(text, is_same):
    original = records.compute_digest("a", ["x", "y"], "a\n- [ ] b\n1. [ ] c\n")
    assert (records.compute_digest("a", ["y", "x"], text) == original) == is_same


def test_subscript_is_not_a_task_box():
    for line in ("rows[x] = 1", "- rows [x] b", "- [x](link)"):
        assert records.normalize_document(line) == line


@pytest.mark.parametrize(
    "change",
    [
        *({key: 7.5} for key in VALID_FIELDS if key != "version"),
        *({key: None} for key in ("version", "contract", "by", "at", "scope", "parents", "agent")),
        {"action": "bless"},
        {"scope": [1]},
        {"parents": [None]},
        {"at": "2027-01-01"},
        {"expires": "never"},
        {"contract": "\ud800"},
        {"text": []},
        {"signature": 1},
    ],
    ids=ascii,
)
def test_malformed_record_error_names_its_file(change):
    with pytest.raises(InvalidRecordError, match=r"wrong kind|is unknown") as caught:
        records.parse_record("its/file.json", json.dumps({**VALID_FIELDS, **change}).encode())
    assert caught.value.diagnostic.file == "its/file.json"


@pytest.mark.parametrize("data", [b"", b"[]", b"{", b"\xff", b"[" * 100_000], ids=len)
def test_non_record_file_is_rejected(data):
    with pytest.raises(InvalidRecordError, match="not a JSON record"):
        records.parse_record("file.json", data)


def test_unknown_optional_value_is_ignored_but_hashed():
    plain, extended = (
        Record(VALID_FIELDS),
        Record({**VALID_FIELDS, "via": ["pigeon"], "acceptance": "passed"}),
    )
    assert (plain.via, extended.via, extended.acceptance) == (None, None, "passed")
    assert (
        records.parse_record(extended.file, json.dumps(extended.fields).encode()).hash != plain.hash
    )
