"""Builds history for the tests of attribution."""

import time

DAY = 86400


def commit_lines(repository, *paths, message="Work", days_ahead=0):
    """Append a line to each file, commit, and return the commit id."""
    for path in paths:
        file = repository.root / path
        file.parent.mkdir(parents=True, exist_ok=True)
        with file.open("a") as stream:
            stream.write(f"line {time.time_ns()}\n")
    repository.git("add", "-A")
    repository.git("commit", "-qm", message, f"--date=@{int(time.time() + days_ahead * DAY)}")
    return repository.git("rev-parse", "HEAD")


def squash_commits(repository, onto):
    repository.git("reset", "-q", "--soft", onto)
    repository.commit("Squashed")
    return repository.git("rev-parse", "HEAD")
