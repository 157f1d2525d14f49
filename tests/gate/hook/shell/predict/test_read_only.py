"""A provably read-only command needs no `git status`."""

import os
import random
import shutil

import pytest

from gate.hook.shell.predict.read_only import is_read_only
from tests.support.repository import BILLING

READS = [
    "ls",
    "ls -la src/*",
    f"cat {BILLING} | head -20",
    "cd src && grep -rn 'value > 1' . 2>/dev/null | head -20",
    'grep -E "^value.*$" README.md || true',
    "rg -n --glob '*.py' value src/*",
    "git status --short; git diff HEAD^ --stat\ngit log --oneline -5 2>&1",
    "git --no-pager -C src diff -- billing/*.py",
    "git branch --show-current && git stash list",
    "find . -name '*.py' -not -path './.git/*' -mtime -1 | sort -r | uniq -c | wc -l",
    f"sed -n '1,5p' {BILLING}",
    "echo a\\ b 'c; rm d' > /dev/null",
]


OTHERS = [
    "",
    "true",
    "make",
    "./ls",
    "ls &",
    "ls |& tee x",
    "ls > x",
    "ls >/dev/null.x",
    "ls 2>&1x",
    "ls >& x",
    "ls; rm x",
    "ls\nrm x",
    "ls # '\nrm x # '",
    "ls $(rm x)",
    "ls `rm x`",
    'ls "$(rm x)"',
    'ls "`rm x`"',
    'ls "a\\"; cat "; rm x; "b"',
    "ls 'a",
    "ls \\",
    "cat <(rm x)",
    "cat <<EOF\n$(rm x)\nEOF",
    "(rm x)",
    "PATH=. ls",
    "GIT_EXTERNAL_DIFF=./x git diff",
    "git",
    "git -c core.pager=./x log",
    "git diff --output=x",
    "git diff --outp x",
    "git diff '--output'=x",
    "git diff --out{put,put}=x",
    "git diff --ext-diff",
    "git diff *",
    "git -C s* diff",
    "git grep -nO./x a",
    "git branch -D main",
    "git stash",
    "git checkout .",
    "grep --save-config",
    "rg --pre ./x a",
    "sort -o x y",
    "sort -ro x y",
    "sort --output=x y",
    "sort --compress-program=./x y",
    "sort -*",
    "uniq x y",
    "uniq -- -x -y",
    "find . -delete",
    "find . -exec rm '{}' +",
    "find . -fprint x",
    "sed -n 1p -i x",
    "sed -n '1p;w x' y",
    "sed -n",
    "sed s/a/b/w\\ x y",
    "ls " + "a" * 5000,
]


def test_reads_are_proved_and_nothing_else_is():
    assert [command for command in READS if not is_read_only(command)] == []
    assert [command for command in OTHERS if is_read_only(command)] == []


def test_whatever_is_proved_changes_nothing_when_bash_runs_it(uninitialized_repository):
    rng = random.Random(4)
    uninitialized_repository.write("--output=x", "")
    pieces = ["'", '"', "\\", " ", "\n", ";", "|", "*", "-o x", "> x", "; touch x", "$(touch x)"]
    before = uninitialized_repository.snapshot_state()
    proved = set()
    while len(proved) < 150:
        command = rng.choice(READS)
        for _ in range(rng.randint(1, 4)):
            at = rng.randrange(len(command) + 1)
            command = command[:at] + rng.choice(pieces) + command[at:]
        if is_read_only(command):
            proved.add(command)
    for command in proved:
        uninitialized_repository.sh(command, None)
    assert uninitialized_repository.snapshot_state() == before


@pytest.mark.parametrize(("command", "statuses"), [("ls src | wc -l", 0), ("ls > x", 2)])
def test_read_starts_no_git_status(repository, tmp_path, monkeypatch, command, statuses):
    log = tmp_path / "log"
    log.touch()
    repository.script("../bin/git", f'echo "$*" >> "{log}"; exec {shutil.which("git")} "$@"')
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}:{os.environ['PATH']}")
    assert repository.run_with_hooks(command) == "silent"
    assert log.read_text().count(" status ") == statuses
    assert not list(repository.root.glob(".git/contracts/sessions/*/command-*"))
