"""The protected files that a scope covers, and the contracts that it overlaps."""

import pytest

from gate.core.models import Entry
from registry.queries.coverage import ProtectedFileIndex, find_overlaps
from registry.workspace.project import Project
from tests.support.repository import MANIFEST

ENTRIES = """
contracts:
  - {id: wide, scope: ['**/*.py'], status: draft}
  - {id: future, scope: [src/orders/new/**], status: proposed}
  - {id: other, scope: [src/billing], status: draft}
  - {id: done, scope: [src/orders], status: closed}
"""


@pytest.mark.parametrize(
    ("protected", "ignore_case", "protected_count"),
    [
        ("[src/**]", "false", 4),
        ("['src/{orders,none}/**']", "false", 2),
        ("['**/*.py']", "false", 4),
        ("[SRC/**]", "true", 4),
        ("['**']", "false", 6),  # README.md and .gitignore, but not the manifest
    ],
)
def test_coverage(uninitialized_repository, protected, ignore_case, protected_count):
    repository = uninitialized_repository
    repository.git("config", "core.ignorecase", ignore_case)
    gate = f"contract_gate: {{protected_paths: {protected}, exempt: ['*.test.*']}}"
    repository.write(MANIFEST, gate + ENTRIES)
    repository.write("src/orders/untracked.py", "")
    repository.write("src/orders/ignored.log", "")
    registry, entry = Project(str(repository.root)).registry, Entry("new", ["src/orders"], "draft")
    coverage = ProtectedFileIndex(registry).compute_coverage(entry)
    assert (coverage.covered_count, coverage.protected_count) == (2, protected_count)
    expected = {"wide": "draft", "future": "proposed"}
    assert coverage.overlaps == find_overlaps(registry, entry) == expected
