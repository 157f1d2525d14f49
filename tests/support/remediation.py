"""Runs the commands that a message suggests."""

import re
import shlex

from tests.support.repository import ANA

PLACEHOLDER_VALUES = {
    "TITLE": "Orders",
    "GLOB": "src/orders",
    "WHY": "fix",
    "EMAIL": ANA,
    "URL": "https://example.com/c.git",
    "FILE": "~/key.pub",
}


def run_remediation(repository, hint, **options):
    """Run the commands in `hint`: those in backquotes, and those on a line of their own."""
    found = re.findall(r"`((?:contracts|git|chmod) [^`]+)`|^    (git .+)$", hint, re.MULTILINE)
    assert found, f"no command in: {hint}"
    for quoted, whole_line in found:
        command = re.sub(
            r"\b[A-Z]+\b", lambda word: PLACEHOLDER_VALUES.get(word[0], word[0]), quoted
        )
        if re.fullmatch(r"contracts [\w /.:-]+", command):  # needs no shell
            repository.run(*command.split()[1:], **options)
        else:
            repository.run_suggested(command or whole_line, **options)
    if "and commit" in hint:
        repository.git("commit", "-m", "Fix")


def get_next_step(text):
    return text[text.index("Next:") :]


def find_doctor_results(repository, phrase, **options):
    results = repository.run("doctor", "--json", status=None, **options).json
    return [result for result in results if phrase in result["message"]]


def run_commands(repository, script):
    """Run the commands in `script`, separated by "; ". Those of `contracts` use the fork server."""
    for command in script.split("; "):
        if command.startswith("contracts ") and "~" not in command:
            repository.run(*shlex.split(command)[1:], yes=False)
        else:
            repository.sh(command)
