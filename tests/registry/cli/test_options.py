"""Input errors, help, completion and the commands that only a person runs."""

import shutil

import pytest

from registry.cli import MODULES
from tests.exhaustive import sample_cases
from tests.support.repository import (
    MANIFEST,
    TestRepository,
)

BAD_ARGUMENTS = [
    (["approve", "ordres"], 2, "Did you mean C-001-orders?"),
    (["approve", "ord"], 2, "ambiguous"),
    (["approve", "1", "9"], 2, "no contract '9'"),
    (["approve", "1", "--expires", "soon"], 2, "14d"),
    (["approve", "1", "--expires", "2001-01-01"], 2, "future"),
    (["draft", "x", "--scope", "!src"], 2, "exempt"),
    (["draft", " ", "--scope", "src"], 2, "title"),
    (["draft", "x", "--scope", "src", "--document", "/etc/passwd"], 2, "outside the project"),
    (["draft", "x", "--scope", "src", "--document", "nope.md"], 2, "not a file"),
    (["amend", "1", "--drop-scope", "src/orders/**"], 2, "close"),
    (["amend", "1", "--drop-scope", "nope"], 2, "Its scope is"),
    (["reject", "1", "-m", " "], 2, "say why"),
    (["allow", MANIFEST, "-m", "x"], 1, "own files"),
    (["allow", "../x", "-m", "x"], 2, "outside"),
    (["list", "--state", "aproved"], 2, "Did you mean 'approved'?"),
    (["approve", "1", "--expires", "1M"], 2, "14d"),
    (["reviewers", "add", "\udcff@x"], 2, "not text"),
    (["--json", "list"], 2, "after the command"),
    (["aprove"], 2, "Did you mean 'approve'?"),
]


def test_bad_input_is_explained_and_changes_nothing(drafted):
    drafted.run("draft", "Ordinals", "--scope", "src/x")
    before = drafted.snapshot_state()
    for args, status, expected_message in BAD_ARGUMENTS:
        assert expected_message in drafted.run(*args, status=status).err, args
    assert drafted.snapshot_state() == before


def test_commands_outside_git_suggest_git_init(tmp_path):
    for args in (["init"], ["list"], ["check"]):
        assert "git init" in TestRepository(tmp_path).run(*args, status=2).err


@pytest.mark.parametrize(
    "marker", sample_cases(["CLAUDECODE", "AI_AGENT", "CODEX_THREAD_ID", "GEMINI_CLI"], 4)
)
def test_human_only_commands_refuse_agents(drafted, marker):
    before = drafted.snapshot_state()
    for command in (
        *("approve 1 --yes", "allow src/a -m x", "reject 1 -m x", "revoke 1", "review", "sync"),
        *("reviewers add a@b", "reviewers remove a@b", "uninstall", "init --mode off"),
    ):
        assert (
            "terminal of your own" in drafted.run(*command.split(), status=1, env={marker: "1"}).err
        )
    assert drafted.snapshot_state() == before


@pytest.mark.parametrize(
    ("shell", "script"),
    [
        (
            "bash",
            'eval "$(contracts completion bash)"; COMP_WORDS=(contracts show c-0); COMP_CWORD=2; _contracts_completion contracts; echo $COMPREPLY',
        ),
        (
            "zsh",
            'compdef() { }; _describe() { echo $completions_with_descriptions }; eval "$(contracts completion zsh)"; words=(contracts show c-0); CURRENT=3; _contracts_completion',
        ),
        ("fish", 'contracts completion fish | source; complete -C "contracts show C-0"'),
    ],
)
def test_shell_completes_ids(drafted, shell, script):
    if not shutil.which(shell):
        pytest.skip(f"{shell} is not installed")
    assert drafted.call([shell, "-c", script]).out.startswith("C-001-orders")


def test_every_command_has_an_example(uninitialized_repository):
    for name in MODULES:
        text = uninitialized_repository.run(name, "--help").out
        assert "Example:" in text and max(map(len, text.split("\n"))) <= 80, text
    assert uninitialized_repository.run("--version").out.startswith("contracts 0.")
