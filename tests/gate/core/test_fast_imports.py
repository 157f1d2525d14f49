"""Each replacement for a library, compared with that library."""

import hashlib
import json
import random
import shlex
import subprocess
import sys

import pytest

from gate.core import fast_imports
from gate.git.process import Process
from gate.hook.shell.predict import grammar

LETTERS = "ab \"'\\\n\t\0$é😀\ud800-/=~"


def generate_value(rng, depth=0):
    text = "".join(rng.choices(LETTERS, k=rng.randrange(6)))
    kinds = [text, rng.randrange(-9, 10**20), rng.random(), None, True, False]
    if depth < 3:
        kinds.append([generate_value(rng, depth + 1) for _ in range(rng.randrange(3))])
        kinds.append({text[:n]: generate_value(rng, depth + 1) for n in range(rng.randrange(4))})
    return rng.choice(kinds)


def call_or_get_error(function, *args):
    try:
        return function(*args)
    except ValueError as error:
        return type(error)


def test_json_matches_library_on_valid_and_corrupt_input():
    rng = random.Random(1)
    for _ in range(1000):
        value = generate_value(rng)
        assert fast_imports.dump_json(value) == json.dumps(
            value, sort_keys=True, separators=(",", ":")
        )
        data = json.dumps(value, indent=rng.choice([None, 1])).encode()
        for sample in (data, b"\xef\xbb\xbf" + data, data[:-1], data + b"x", data[1:] + b"\xff"):
            assert call_or_get_error(fast_imports.load_json, sample) == call_or_get_error(
                json.loads, sample
            )


def test_quote_and_sha256():
    rng = random.Random(2)
    for _ in range(1000):
        word = "".join(rng.choices(LETTERS, k=rng.randrange(4)))
        data = word.encode(errors="replace")
        assert fast_imports.quote_shell_word(word) == shlex.quote(word)
        assert fast_imports.compute_sha256(data) == hashlib.sha256(data).hexdigest()


@pytest.mark.parametrize("script", ["tee /dev/stderr; exit 3", "echo early", "kill -9 $$"])
def test_process_handles_more_data_than_pipe_buffer(script):
    data, argv = b"x" * 1_000_000, ["sh", "-c", script]
    done = subprocess.run(argv, input=data, capture_output=True)
    assert Process(argv).finish(data) == (done.returncode, done.stdout, done.stderr)


def test_bare_bindings_parse_like_the_packages():
    command = 'cd a && cat <<EOF | tee "$x"/b\nhi\nEOF\n'
    plain = (
        "import sys, tree_sitter as t, tree_sitter_bash as b;"
        "print(t.Parser(t.Language(b.language())).parse(sys.argv[1].encode()).root_node)"
    )
    expected = subprocess.check_output([sys.executable, "-c", plain, command], text=True)
    assert str(grammar.parse_command(command)) == expected.strip()
