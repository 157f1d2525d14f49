"""The prediction of a command's effects."""

import random

import pytest

from gate.hook.shell.predict.reader import predict_effects
from tests.exhaustive import sample_cases
from tests.support.repository import BILLING
from tests.support.shell import NEW
from tests.support.shell_commands import DENIED, SILENT


def test_prediction_handles_mutated_commands(tmp_path):
    rng = random.Random(8)
    pieces = [word for command in DENIED + SILENT for word in command.split(" ")]
    pieces += [
        "\n",
        "''",
        '""',
        "\\",
        "--",
        "-t",
        "{",
        "}",
        "é",
        "\0",
        "$(",
        ")",
        "*",
        "a=",
        "a[0]=1",
    ]
    effects = 0
    for _ in range(4000):
        words = rng.choice(DENIED + SILENT).split(" ")
        for _ in range(rng.randint(1, 3)):
            at = rng.randrange(len(words) + 1)
            words[at : at + rng.randrange(3)] = rng.choices(pieces, k=rng.randrange(3))
        found = predict_effects(" ".join(words), str(tmp_path)).effects
        assert all(e.path.startswith("/") and "\0" not in e.path for e in found)
        effects += len(found)
    assert effects > 500


@pytest.mark.parametrize(
    "command",
    [
        "$(" * 5000 + ")" * 5000,
        "a=xx; " + "a=$a$a; " * 99,
        "eval " * 999 + "x",
        "rm " + "{a,b}" * 99,
    ],
)
def test_exponential_commands_are_bounded(tmp_path, command):
    assert predict_effects(command, str(tmp_path)).effects == []


def test_checkout_of_paths_keeps_files_that_the_revision_lacks(repository):
    repository.write(NEW, "added since\n")
    repository.write("README.md", "changed since\n")
    repository.commit()
    assert repository.run_with_hooks("git restore --source HEAD~ .") == "denied"
    assert repository.run_with_hooks("git checkout HEAD~ -- .") == "silent"


@pytest.mark.parametrize("program", sample_cases(["cp", "mv"], step=2))
def test_created_directory_is_a_directory_target(repository, program):
    repository.run("draft", "Refunds", "--scope", "src/refunds/*.md")
    repository.run("approve", "1")
    repository.write("notes.txt", "")
    assert (
        repository.run_with_hooks(f"mkdir -p src/refunds && {program} notes.txt src/refunds")
        == "denied"
    )
    assert (
        repository.run_with_hooks(f"mkdir -p src/refunds && {program} README.md src/refunds")
        == "silent"
    )


@pytest.mark.parametrize("program", sample_cases(["cp -r", "mv"], step=2))
def test_created_directory_is_a_directory_source(repository, program):
    repository.run("draft", "Refunds", "--scope", "src/refunds/*.md")
    repository.run("approve", "1")
    command = f"mkdir -p out/a && cp README.md out && {program} out src/refunds"
    assert repository.run_with_hooks(command) == "silent"
    assert repository.last.status == 0


@pytest.mark.parametrize(
    ("command", "outcome"),
    sample_cases(
        [
            ("[ -d nowhere ] && cd src; echo > notes.txt", "silent"),
            ("cd docs || cd src; echo > notes.txt", "silent"),
            (f"perl -F/i/ -ane print {BILLING}", "silent"),
            ("cd src || exit; echo > notes.txt", "denied"),
            (f"[ -d src ] && echo > {BILLING}", "denied"),
            (f"cp -a $(mktemp) {BILLING}", "denied"),
        ],
        step=3,
    ),
)
def test_only_certain_writes_are_denied(drafted, command, outcome):
    assert drafted.run_with_hooks(command) == outcome
