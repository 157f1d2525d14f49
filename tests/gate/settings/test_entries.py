"""Reading entry files."""

import pytest

from tests.support.memory_tree import APPROVED_ENTRY, GATE, load_in_memory

ENTRY = "id: b\nscope: src/b\nstatus: approved\n"
ENTRY_FILE = ".contracts/entries/b.yaml"


def test_entry_files_follow_the_manifest_in_natural_order():
    files = {
        f".contracts/entries/{name}": ENTRY.replace("id: b", f"id: {name.partition('.')[0]}")
        for name in ("C-1000.yaml", "C-999.yml", "README.md", ".#C-999.yaml")
    }
    registry = load_in_memory(GATE + APPROVED_ENTRY, None, files)
    assert [entry.id for entry in registry.list_entries()] == ["a", "C-999", "C-1000"]
    assert registry.decide_path("src/b").verdict == "allow"


@pytest.mark.parametrize(
    ("text", "line"),
    [
        (ENTRY + "path: [", 5),
        (ENTRY.replace("approved", "aproved"), 3),
        (ENTRY.replace("src/b", "[src/b, ../c]"), 2),
        (ENTRY + "status: approved\n", 4),
        ("- {id: b, scope: src/b, status: approved}", 1),
        ("", 1),
        (ENTRY + "#" * (2 << 20), 1),
    ],
    ids=lambda value: str(value)[-20:],
)
def test_invalid_entry_file_blocks_and_reports_its_line(text, line):
    registry = load_in_memory(GATE + APPROVED_ENTRY, None, {ENTRY_FILE: text + "\n"})
    assert [registry.decide_path(path).verdict for path in ("src/a", "src/b")] == ["allow", "block"]
    assert registry.summary["faults"][0].startswith(f"{ENTRY_FILE}:{line}: ")
    assert registry.evaluate_entry(registry.get_entry_by_id("b")).state == "invalid"


def test_id_in_both_the_manifest_and_a_file_blocks():
    registry = load_in_memory(
        GATE + APPROVED_ENTRY, None, {ENTRY_FILE: ENTRY.replace("id: b", "id: A")}
    )
    assert {registry.decide_path(path).verdict for path in ("src/a", "src/b")} == {"block"}
    assert len(registry.summary["faults"]) == 2
