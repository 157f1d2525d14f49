"""Edits and merges through an excerpt give the result of the whole manifest, at less cost."""

import random

from gate.core.models import Entry
from gate.settings.manifest import parse_manifest
from registry.storage import entries, merge
from registry.storage.entries import update_manifest_entries

HEAD = "contract_gate:\n  protected_paths: [src]\ncontracts:\n"


def format_item(name, status="draft", comment=""):
    return f"{comment}  - id: {name}\n    scope: [src/{name}]\n    status: {status}\n"


def generate_side(rng, items, name):
    """Return the manifest of `items` after random changes, removals and insertions."""
    items = list(items)
    for _ in range(rng.randint(0, 3)):
        index = rng.randrange(len(items))
        items[index] = rng.choice(
            [
                "",
                items[index].replace("draft", rng.choice(["approved", "closed"])),
                f"  # {name} above {index}\n{items[index]}",
                items[index] + format_item(f"{name}{rng.randrange(10**6)}"),
            ]
        )
    return (HEAD + "".join(items)).encode()


def test_result_equals_that_of_the_whole_manifest(monkeypatch):
    rng = random.Random(8)
    for _ in range(100):
        items = [format_item(n, comment=rng.choice(["", "\n", f"  # on {n}\n"])) for n in range(20)]
        base = (HEAD + "".join(items)).encode()
        ours, theirs = generate_side(rng, items, "ours"), generate_side(rng, items, "theirs")
        manifest = parse_manifest(ours)
        changes = [rng.choice(manifest.entries).replace(scope=["x"]), Entry("new", ["y"], "draft")]
        actual = (
            merge.merge_manifest(base, ours, theirs),
            update_manifest_entries(manifest, changes),
        )
        with monkeypatch.context() as patch:
            for module in (entries, merge):
                patch.setattr(module, "edit_excerpts", lambda *arguments: None)
            assert actual[0] == merge.merge_manifest(base, ours, theirs)
            assert actual[1] == update_manifest_entries(manifest, changes)


def test_edit_and_merge_parse_only_a_few_entries(parsed_entry_counts):
    base = parse_manifest((HEAD + "".join(map(format_item, range(200)))).encode())
    parsed_entry_counts.clear()
    ours = update_manifest_entries(base, [base.entries[20].replace(status="closed")])
    theirs = update_manifest_entries(base, [Entry("new", ["x"], "draft")])
    data, is_clean = merge.merge_manifest(base.data, ours, theirs)
    merged = parse_manifest(data).entries
    assert (is_clean, merged[20].status, merged[200].id) == (True, "closed", "new")
    assert max(parsed_entry_counts) < 10
