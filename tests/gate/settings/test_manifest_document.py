"""Incremental parsing of the manifest gives the result of a whole parse, at less cost."""

import random

import pytest

from gate.core.errors import InvalidFileError, LimitExceededError
from gate.settings import manifest, manifest_document, yaml_tree
from gate.settings.manifest import Manifest

SETTINGS = "contract_gate:\n  protected_paths: [src]\n  mode: blok\n"
ITEMS = [
    *(f"- id: C-{n}\n  scope:\n    - src/{n}\n  status: closed" for n in range(6)),
    "- {id: C-1, scope: [src/é], status: draft}  # duplicate id",
    "- id: unknown-key\n  scope: [a, b]\n  status: draft\n  owner: api\n\n# comment",
    "- id: bad-glob\n  status: draft\n  scope:\n  - a\n  - ../b",
    "- id: literal\n  scope: a\n  status: |+\n    draft\n",
    "- 3",
]
# Items whose boundaries or meaning depend on the text of other items.
IRREGULAR_ITEMS = [
    '- id: "open',
    '- id: close"\n  scope: a\n  status: draft',
    "- {id: flow, scope: [a,\nb], status: draft}",
    "-\n  id: bare-dash\n  scope: a\n  status: draft",
    "- &base {id: anchor, scope: a, status: draft}",
    "- &base {id: anchor, scope: b, status: closed}",
    "- {<<: *base, id: alias}",
    "- id: cr\r  scope: a\r  status: draft",
]


def summarize(data):
    try:
        result = Manifest(data)
    except InvalidFileError as error:
        return str(error)
    entries = [{**vars(entry), "error": str(entry.error)} for entry in result.entries]
    diagnostics = [(str(item), item.severity) for item in result.diagnostics]
    return entries, diagnostics, result.get_settings(), result.get_glob_lines(), result.glob_weight


def build_manifest(count, changed_status="closed"):
    statuses = {count // 2: changed_status}
    items = [
        f"  - id: C-{n}\n    scope: [src/{n}]\n    status: {statuses.get(n, 'closed')}\n"
        for n in range(count)
    ]
    return f"{SETTINGS}contracts:\n{''.join(items)}".encode()


def test_incremental_parse_equals_whole_parse(monkeypatch):
    rng, split_count = random.Random(7), 0
    for _ in range(600):
        items = rng.sample(ITEMS, rng.randint(1, 5)) + rng.sample(
            IRREGULAR_ITEMS, rng.choice([0, 0, 1, 2])
        )
        rng.shuffle(items)
        lines = "\n".join(items).replace("\n", "\n" + (indent := rng.choice(["", "  "])))
        sections = [SETTINGS, f"contracts:\n{indent}{lines}\n", rng.choice(["", 'note: end"\n'])]
        rng.shuffle(sections)
        data = "".join(sections).replace("\n", rng.choice(["\n", "\r\n"])).encode()
        actual = summarize(data)
        split_count += not isinstance(actual, str) and Manifest(data).split is not None
        with monkeypatch.context() as patch:
            patch.setattr(manifest, "split_manifest", lambda data: None)
            assert actual == summarize(data), data
    assert split_count > 200


def test_new_version_parses_only_the_changed_and_the_last_entry(parsed_entry_counts):
    Manifest(build_manifest(100))
    parsed_entry_counts.clear()
    result = Manifest(b"# shifts every line\n" + build_manifest(100, "revoked"))
    assert parsed_entry_counts == [2]
    assert (result.entries[50].status, result.entries[98].line) == ("revoked", 6 + 3 * 98)


@pytest.mark.parametrize(
    ("module", "limit", "value"),
    [(yaml_tree, "MAX_VALUE_COUNT", 500), (manifest_document, "MAX_GLOB_WEIGHT", 2000)],
)
def test_limits_count_cached_entries(monkeypatch, module, limit, value):
    Manifest(build_manifest(100))
    monkeypatch.setattr(module, limit, value)
    monkeypatch.setattr("gate.settings.entries.MAX_GLOB_WEIGHT", manifest_document.MAX_GLOB_WEIGHT)
    with pytest.raises(LimitExceededError):
        Manifest(build_manifest(100))
