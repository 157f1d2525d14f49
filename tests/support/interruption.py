"""Interrupts a command from inside a git hook."""

import re
import subprocess


def run_with_git_hook(repository, event, body, *args):
    """Runs `contracts` in its own process group, with a hook that runs once. Returns its status."""
    repository.script(f".git/hooks/{event}", f'rm "$0"; {body}')
    argv = ["sh", "-c", 'echo $$ > .git/pid; exec contracts "$@"', "sh", *args]
    return subprocess.run(argv, cwd=repository.root, start_new_session=True, timeout=120).returncode


def remove_reported_lock(repository, result):
    repository.sh(re.search("`(rm .*)`", result.err)[1])
