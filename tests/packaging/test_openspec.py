"""A change made with the real OpenSpec CLI, from proposal to archive."""

import os
import shutil
import subprocess

import pytest

from tests.support.repository import AGENT, ORDERS

PACKAGE = "@fission-ai/openspec@1.13.2"
OFFLINE = {"OPENSPEC_TELEMETRY": "0", "OPENSPEC_NO_UPDATE_CHECK": "1"}
# Taken before any test scrubs the environment: npm needs its registry settings.
ORIGINAL_ENVIRONMENT = dict(os.environ)
CHANGE = "openspec/changes/add-orders"
FILES = {
    "proposal.md": """\
# Proposal

## Why

Customers phone their orders in, and one in ten is written down wrongly.

## What Changes

- The shop takes orders itself.
""",
    "specs/orders/spec.md": """\
## ADDED Requirements

### Requirement: Order intake
The shop SHALL take an order.

#### Scenario: A first order
- **WHEN** a customer sends an order
- **THEN** it is stored
""",
    "tasks.md": f"""\
## 1. Intake

- [ ] 1.1 Take an order

```check
grep -q place_order {ORDERS}
```
""",
}


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    if not shutil.which("npm"):
        pytest.skip("npm is not installed")
    directory = tmp_path_factory.mktemp("openspec")
    install = ["npm", "install", "--prefix", directory, "--ignore-scripts", "--no-audit", PACKAGE]
    subprocess.run(install, env=ORIGINAL_ENVIRONMENT, check=True, capture_output=True)
    return directory / "node_modules/.bin/openspec"


@pytest.mark.parametrize("archive_first", [False, True])
def test_from_proposal_to_archive(repository, program, archive_first):
    def openspec(*args):
        repository.call([program, *args], 0, env=OFFLINE)

    openspec("init", "--tools", "none")
    repository.commit()
    repository.git("switch", "-qc", "orders")
    openspec("new", "change", "add-orders")
    for name, text in FILES.items():
        repository.write(f"{CHANGE}/{name}", text)
    openspec("validate", "add-orders", "--strict")
    drafted = repository.run(
        "draft", "Orders", "--scope", "src/orders", "--document", CHANGE, env=AGENT
    )
    assert "4 text files" in drafted.out
    repository.run("propose", "orders", env=AGENT)
    assert "The shop SHALL take an order." in repository.run("show", "orders").out
    repository.run("approve", "orders")

    repository.write(f"{CHANGE}/design.md", "# Design\n")
    assert repository.edit(ORDERS).verdict == "block"
    repository.run("approve", "orders")
    repository.run("close", "orders", status=1, env=AGENT)
    repository.replace(f"{CHANGE}/tasks.md", "[ ]", "[x]")
    assert repository.edit(ORDERS).verdict == "allow"
    repository.write(ORDERS, "def place_order(): ...\n")
    repository.commit()

    if archive_first:
        openspec("archive", "add-orders", "--yes")
    assert "passed" in repository.run("close", "orders", env=AGENT).out
    if not archive_first:
        openspec("archive", "add-orders", "--yes")
    repository.commit()
    assert not (repository.root / CHANGE).exists()
    assert (repository.state(), repository.run("verify", "--json").json) == ("closed", [])
    repository.run("check", "--base", "main")
    assert "1 contract passed" in repository.run("test", "--base", "main").out
