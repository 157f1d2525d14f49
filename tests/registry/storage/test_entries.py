"""Edits to the manifest, compared with an independent parse by ruamel.yaml."""

import difflib
import json
import random

import pytest
from ruamel.yaml import YAML

from gate.core.models import Entry
from gate.settings import manifest
from registry.storage.entries import get_entry_fields, update_manifest_entries
from registry.workspace.errors import CommandError
from tests.support.manifests import GLOBS, generate_manifest
from tests.support.memory_tree import GATE
from tests.support.repository import DATA


def load_with_ruamel(data):
    return YAML(typ="safe", pure=True).load(data.decode("utf-8-sig"))


def test_random_edits_change_one_entry_and_nothing_else():
    rng = random.Random(6)
    for _ in range(400):
        data = generate_manifest(rng)
        before = manifest.parse_manifest(data)
        index = rng.randrange(len(before.entries) + 1)
        old = (
            before.entries[index]
            if index < len(before.entries)
            else Entry("C-new", [], "draft", "d/x y.md")
        )
        scope = [g for g in old.scope if rng.random() < 0.7]
        scope += [g for g in rng.sample(GLOBS, 2) if g not in old.scope][: rng.randrange(3)]
        entry = old.replace(status="approved", scope=scope or ["z"])
        after = update_manifest_entries(before, [entry])

        expected, actual = load_with_ruamel(data), load_with_ruamel(after)
        section = expected.get("managed", expected)
        section["contracts"] = section.get("contracts") or []
        section["contracts"][index : index + 1] = [get_entry_fields(entry)]
        changed = actual.get("managed", actual)["contracts"][index]
        changed["scope"] = (
            [changed["scope"]] if isinstance(changed["scope"], str) else changed["scope"]
        )
        assert actual == expected, after.decode()

        if index < len(before.entries):
            node, text = before.document.entry_nodes[index], manifest.parse_manifest(after).text
            assert text.startswith(before.text[: node.start])
            assert text.endswith(before.text[node.end - 1 :].partition("\n")[2])
        assert after[:3] == data[:3]
        assert (
            (b"\r" not in after) if b"\r" not in data else b"\n" not in after.replace(b"\r\n", b"")
        )


def test_status_edit_changes_only_the_value():
    for name, old, new in (
        ("kit", b"status: draft", b"status: approved"),
        ("loose", b'"draft"', b'"approved"'),
    ):
        before = manifest.parse_manifest((DATA / f"{name}.manifest.yaml").read_bytes())
        after = update_manifest_entries(before, [before.entries[1].replace(status="approved")])
        assert after == before.data.replace(old, new)


def test_new_entry_is_inserted_before_the_comment_of_the_next_key():
    before = manifest.parse_manifest((DATA / "kit.manifest.yaml").read_bytes())
    after = update_manifest_entries(before, [Entry("C-003-x", ["src/x/**"], "draft")]).decode()
    edits = difflib.SequenceMatcher(None, before.text.split("\n"), after.split("\n")).get_opcodes()
    assert [edit[0] for edit in edits] == ["equal", "insert", "equal"]
    assert after.index("C-003-x") < after.index("# A comment that belongs")


def test_json_manifest_stays_json():
    before = manifest.parse_manifest(
        json.dumps({"contract_gate": {"protected_paths": ["a"]}}).encode()
    )
    after = manifest.parse_manifest(update_manifest_entries(before, [Entry("x", ["a"], "draft")]))
    final = json.loads(
        update_manifest_entries(after, [Entry("x", ["b"], "approved"), Entry("y", ["a"], "draft")])
    )
    assert [(e["scope"], e["status"]) for e in final["contracts"]] == [
        (["b"], "approved"),
        (["a"], "draft"),
    ]


def test_edit_overrides_an_inherited_value_and_rejects_changing_an_anchor():
    text = GATE + "contracts:\n- &a {id: a, scope: [x], status: draft}\n- <<: *a\n  id: b\n"
    before = manifest.parse_manifest(text.encode())
    after = update_manifest_entries(
        before, [before.entries[1].replace(status="approved", scope=["x", "y"])]
    )
    assert [(e["status"], e["scope"]) for e in load_with_ruamel(after)["contracts"]] == [
        ("draft", ["x"]),
        ("approved", ["x", "y"]),
    ]
    with pytest.raises(CommandError, match="anchor"):
        update_manifest_entries(before, [before.entries[0].replace(status="approved")])


def test_edit_rejects_invalid_utf8():
    with pytest.raises(CommandError, match="UTF-8"):
        update_manifest_entries(
            manifest.parse_manifest(GATE.encode() + b"# caf\xe9\n"), [Entry("a", ["a"], "draft")]
        )


def test_edit_keeps_cr_line_endings():
    data, new = (DATA / "kit.manifest.yaml").read_bytes(), [Entry("C-003-x", ["x"], "draft")]
    expected = update_manifest_entries(manifest.parse_manifest(data), new).replace(b"\n", b"\r")
    assert (
        update_manifest_entries(manifest.parse_manifest(data.replace(b"\n", b"\r")), new)
        == expected
    )


def test_flow_list_over_the_line_width_becomes_a_block_list():
    head = "contract_gate: { protected_paths: [src] }\ncontracts:\n  - id: a\n    status: draft\n"
    before = manifest.parse_manifest(f"{head}    scope: [x] # why\n".encode())
    after = update_manifest_entries(before, [before.entries[0].replace(scope=["x", "y" * 70])])
    assert after.decode() == f"{head}    scope: # why\n      - x\n      - {'y' * 70}\n"
