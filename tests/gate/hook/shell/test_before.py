"""Commands as agents type them, run between the two hooks. A model labelled them."""

import shutil

import pytest

from tests.exhaustive import sample_cases
from tests.support.repository import BILLING as F
from tests.support.repository import TestRepository
from tests.support.shell_commands import DENIED, REPORTED, SILENT


@pytest.fixture
def locked(approved, tmp_path_factory):
    """src/orders is open and src/billing is locked."""
    approved.write("notes/todo.txt", "x\n")
    (approved.root / "billing-link").symlink_to("src/billing")
    approved.commit()
    approved.write(F, "value = 1\n")
    approved.commit()
    approved.write("src/billing/__pycache__/a.pyc", "x")
    approved.write("src/billing/debug.log", "x")
    return approved


def test_plain_writes_are_denied(locked):
    assert [command for command in DENIED if locked.run_with_hooks(command) != "denied"] == []


def copy_repository(repository, name):
    return TestRepository(
        shutil.copytree(repository.root, repository.root.parent / name, symlinks=True)
    )


@pytest.mark.parametrize(
    ("commands", "outcome"),
    sample_cases(
        [
            (commands[offset::4], outcome)
            for commands, outcome in ((REPORTED, "reported"), (SILENT, "silent"))
            for offset in range(4)
        ],
        step=4,
    ),
)
def test_other_writes_are_reported_and_allowed_commands_are_not(locked, commands, outcome):
    actual = {
        command[:200]: copy_repository(locked, str(n)).run_with_hooks(command)
        for n, command in enumerate(commands)
    }
    assert actual == dict.fromkeys(actual, outcome)


@pytest.mark.parametrize("arguments", ["-i .bak s/1/2/", "-i .bak -e s/1/2/"])
def test_bsd_sed_is_evaluated_only_by_its_files(repository, arguments):
    command = f"cd src/billing && sed {arguments}"
    assert repository.shell(f"{command} ../../README.md")[0].text == ""
    denial = repository.shell(f"{command} tax.py")[0]
    assert denial.status == 2 and "Blocked: src/billing/tax.py" in denial.err
    assert "s/1/2" not in denial.err and ".bak" not in denial.err
