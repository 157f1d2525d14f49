"""A forge: a clone with no merge driver, which checks a branch and squashes it into main."""

import re

from tests.support.repository import CY


class Forge:
    def __init__(self, repository):
        self.repository = repository
        self.clone = repository.clone("forge", CY, install=False)

    def check(self, *options, status=0):
        """Check the repository's current branch, as CI would."""
        self.clone.git("fetch", "-q", "origin", self.repository.git("branch", "--show-current"))
        self.clone.git("checkout", "-q", "--detach", "FETCH_HEAD")
        return self.clone.run("check", "--base", "main", *options, status=status)

    def list_refused(self):
        return {row["path"]: row["reason"] for row in self.check("--json", status=None).json}

    def squash_branch(self, env=None):
        """Leave the repository on the new main, and return the commit id."""
        self.check()
        head = self.clone.git("rev-parse", "HEAD")
        self.clone.sh(f"git checkout -q main && git merge -q --squash {head}")
        self.clone.git("commit", "-qm", "A pull request", env=env)
        self.repository.git("checkout", "-q", "main")
        self.repository.git("pull", "-q", "--ff-only", str(self.clone.root), "main")
        return self.repository.git("rev-parse", "HEAD")


def commit_feature(repository, title, path, text="changed\n", close=True):
    """Draft, approve and commit work on a new branch."""
    repository.git("checkout", "-qb", title.lower())
    repository.run("draft", title, "--scope", path)
    repository.run("approve", title.lower())
    repository.write(path, text)
    repository.commit()
    if close:
        repository.run("close", title.lower())


def run_advice(repository, advice, cwd=""):
    """Run each `git checkout` that the advice gives."""
    commands = re.findall(r"`(git checkout [^`]*)`", advice)
    assert commands, advice
    for command in commands:
        repository.sh(command, cwd=cwd)


def passes_verify(repository, cwd=""):
    return repository.run("verify", "--json", cwd=cwd).json == []
