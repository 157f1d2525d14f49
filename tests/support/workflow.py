"""Helpers for the tests of the commands that draft, review and close contracts."""

import re

from tests.support.repository import CONFIG, DOCUMENT, MANIFEST, TestRepository


def append_config(repository, line):
    repository.write(CONFIG, repository.read(CONFIG) + line + "\n")
    repository.commit()


def propose_contract(repository, title="Orders", scope="src/orders/**"):
    name = repository.run("draft", title, "--scope", scope).out.split()[0]
    repository.write(f"docs/contracts/{name}.contract.md", f"# {title}\n\nThe design of {title}.\n")
    repository.run("propose", name)
    return name


def commit_document_change(repository):
    repository.write(DOCUMENT, repository.read(DOCUMENT) + "Also drop the table.\n")
    repository.commit("Widen the design")


def list_pending(repository):
    return [(row["id"], row["where"]) for row in repository.run("review", "--json").json]


def run_suggestion(repository, result, program):
    """Run the first `program` command that the output of `result` suggests."""
    repository.run_suggested(re.search(f"`({program} [^`]*)`", result.text)[1])


def add_worktree(repository, path="../linked", revision="HEAD"):
    repository.git("worktree", "add", "-q", "-b", "agent", path, revision)
    return TestRepository(repository.root / path)


def write_many_entries(repository, count):
    entries = "".join(
        f"- {{id: C-{n}-x, scope: [src/m{n}/**, src/all], status: {['approved', 'proposed'][n % 2]}}}\n"
        for n in range(count)
    )
    repository.write(MANIFEST, f"contract_gate: {{protected_paths: src}}\ncontracts:\n{entries}")
    repository.write(CONFIG, "")
