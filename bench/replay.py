"""Replays the last commits of a repository through the hook, with one agent session for each.

The session edits the commit's files in git's order. When it is blocked, it asks the block's first
question, and the user approves. CLONE is only read.
"""

import argparse
import os
import posixpath
import shlex
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from bench.harness import Harness
from gate.globs.matcher import escape_glob
from gate.rules.messages import quote_allow_path
from tests.support.repository import ANA, TestRepository
from tests.support.tasks import AgentSession, parse_suggestions

# Whether an agent that is blocked on `blocked` also names `other`, a protected path of its commit.
POLICIES = {
    "file": lambda blocked, other: False,
    "directory": lambda blocked, other: posixpath.dirname(blocked) == posixpath.dirname(other),
    "all": lambda blocked, other: True,
}
PROTECTED_REASONS = ("approved", "unapproved", "uncovered")
SUBMODULE_MODE, ABSENT_MODE = "160000", "000000"


@dataclass
class Task:
    """One replayed commit."""

    subject: str
    protected_paths: list[str]
    commit: str = ""
    named_paths: set[str] = field(default_factory=set)
    contract_ids: set[str] = field(default_factory=set)
    key_count: int = 0
    reports: list[str] = field(default_factory=list)  # what the shell check and the stop hook said


def split_nul_fields(result):
    return result.out.split("\0")[:-1]


def get_reasons(repository, paths):
    """Return the reason of `contracts which` for each of `paths`."""
    if not paths:
        return {}
    rows = repository.run("which", "--json", "-", stdin="\n".join(paths), status=None).json
    return {path: row["reason"] for path, row in zip(paths, rows, strict=True)}


def read_new_modes(repository, commit):
    """Return the new mode of each file that `commit` changes. A rename is two changes."""
    argv = ["git", "diff-tree", "-r", "-z", "--no-renames", f"{commit}^", commit]
    fields = split_nul_fields(repository.call(argv, 0))
    pairs = zip(fields[::2], fields[1::2], strict=True)
    return {path: header.split()[1] for header, path in pairs if SUBMODULE_MODE not in header[:14]}


def build_question(block_text, subject, further_paths):
    """Return the first question in `block_text`, with `further_paths` and a reason filled in."""
    question = parse_suggestions(block_text)[0]
    if question.startswith("contracts amend "):
        options = (f"--add-scope {shlex.quote(escape_glob(path))}" for path in further_paths)
        return " ".join([question, *options])
    if question.startswith("contracts allow "):
        arguments = [*map(quote_allow_path, further_paths), "-m", shlex.quote(subject)]
        return " ".join([question.removesuffix(" -m 'WHY'"), *arguments])
    return question


def answer_block(session, task, policy, path, block_text):
    assert path in task.protected_paths, block_text
    task.named_paths.add(path)
    further_paths = [
        other
        for other in task.protected_paths
        if other not in task.named_paths and policy(path, other)
    ]
    task.named_paths.update(further_paths)
    message = session.ask(build_question(block_text, task.subject, further_paths)).answer()
    assert "is approved" in message, message
    task.contract_ids.add(message.split()[0])
    task.key_count += 1


def replay_commit(repository, commit, policy):
    modes = read_new_modes(repository, commit)
    reasons = get_reasons(repository, list(modes))
    task = Task(
        repository.git("log", "-1", "--format=%s", commit),
        [path for path in modes if reasons[path] in PROTECTED_REASONS],
    )
    session = AgentSession(repository, commit)
    session.send_event("SessionStart")
    session.send_event("UserPromptSubmit")
    for path, mode in modes.items():
        if reasons[path] == "own-file":  # no approval opens the gate's configuration
            continue
        if mode == ABSENT_MODE:
            tool, arguments = "Bash", {"command": shlex.join(["rm", "-f", "--", path])}
        else:
            content = repository.git("cat-file", "blob", f"{commit}:{path}") + "\n"
            tool, arguments = (
                "Write",
                {"file_path": f"{repository.root}/{path}", "content": content},
            )
        call = {"tool_name": tool, "tool_input": arguments, "tool_use_id": path}
        result = session.send_event("PreToolUse", **call)
        if result.verdict == "block":
            answer_block(session, task, policy, path, result.err)
            result = session.send_event("PreToolUse", **call)
        assert (result.status, result.text) == (0, ""), f"{commit} {path}: {result.text}"
        if mode == ABSENT_MODE:
            repository.sh(arguments["command"])
            task.reports.append(session.send_event("PostToolUse", **call).text)
        else:
            repository.git("--literal-pathspecs", "restore", f"--source={commit}", "--", path)
    commit_command = shlex.join(["git", "commit", "-q", "--allow-empty", "-m", task.subject])
    task.reports.append(session.run_command(f"git add -A; {commit_command}"))
    task.reports.append(session.send_event("Stop").text)
    task.commit = repository.git("rev-parse", "HEAD")
    return task


def collect_credits(repository, tasks):
    """Return, by commit, each pair of a path and a contract that `show` or `blame` credits."""
    credits = {task.commit: set() for task in tasks}
    for contract_id in repository.states():
        for work in repository.run("show", contract_id, "--json").json["work"]:
            credits[work["commit"]].update((path, contract_id) for path in work["paths"])
    argv = ["git", "grep", "-I", "-l", "-z", ""]  # the text files, which have lines to blame
    text_paths = set(split_nul_fields(repository.call(argv, 0)))
    for path in text_paths.intersection(p for task in tasks for p in task.protected_paths):
        for row in repository.run("blame", "--json", "--", path).json:
            if row["commit"] in credits:
                credits[row["commit"]].update((row["path"], name) for name in row["contracts"])
    return credits


def count_open_files(repository):
    """Return how many protected files the hook lets a new session edit, and how many exist."""
    reasons = get_reasons(repository, split_nul_fields(repository.call(["git", "ls-files", "-z"])))
    paths = [path for path, reason in reasons.items() if reason in PROTECTED_REASONS]
    session = AgentSession(repository, "new session")
    return sum(session.request_edit(path).verdict != "block" for path in paths), len(paths)


def create_repository(clone, root, commit_count):
    """Return a repository with the gate on, and the commits to replay in it, oldest first."""
    argv = ["git", "clone", "-q", "--shared", "--no-checkout", clone, root]
    if (result := TestRepository(root.parent).call(argv)).status:
        raise SystemExit(f"Cannot clone {clone}: {result.err.strip()}")
    repository = TestRepository(root)
    commits = repository.git("rev-list", "--first-parent", f"-{commit_count + 1}", "HEAD").split()
    if len(commits) <= commit_count:
        raise SystemExit(f"{clone} has only {len(commits) - 1} first-parent commits to replay.")
    repository.git("remote", "remove", "origin")
    repository.git("reset", "-q", "--hard", commits.pop())
    repository.set_git_user(ANA)
    repository.run("init", "--yes")
    return repository, commits[::-1]


def measure_replay(repository, commits, policy):
    """Replay `commits`, and return the figures by their description."""
    start = repository.git("rev-parse", "HEAD")
    tasks = [replay_commit(repository, commit, policy) for commit in commits]
    gated = [task for task in tasks if task.protected_paths]
    credits = collect_credits(repository, tasks)
    key_counts = [task.key_count for task in gated]
    reports = [report for task in tasks for report in task.reports if report]
    for report in reports:
        print(report)
    check = repository.run("check", "--base", start, status=None)
    if check.status:
        print(check.text)
    new_commit_count = int(repository.git("rev-list", "--count", f"{start}..HEAD"))
    return {
        "commits": len(tasks),
        "gated commits": len(gated),
        "gated commits with no question": key_counts.count(0),
        "commits credited to another task": sum(
            any(name not in task.contract_ids for _, name in credits[task.commit]) for task in tasks
        ),
        "commits with an uncredited protected path": sum(
            not {path for path, _ in credits[task.commit]}.issuperset(task.protected_paths)
            for task in gated
        ),
        "contracts": len(repository.states()),
        "commits of the tool's own": new_commit_count - len(tasks),
        "protected files open to a new session": "{} of {}".format(*count_open_files(repository)),
        "reports by the shell check": len(reports),
        "`check --base`": "fails" if check.status else "passes",
        "keys per gated commit": f"{sum(key_counts) / (len(gated) or 1):.2f}",
        "gated commits with one key": key_counts.count(1),
        "most keys for one commit": max(key_counts, default=0),
    }


def main():
    parser = argparse.ArgumentParser("python -m bench.replay", description=__doc__)
    parser.add_argument("clone", metavar="CLONE", type=os.path.abspath, help="a local repository")
    parser.add_argument("count", metavar="COUNT", type=int, help="first-parent commits to replay")
    parser.add_argument("--policy", choices=POLICIES, action="append", help="default: each one")
    parser.add_argument("--venv", type=Path, help="use this virtual environment, not a new install")
    parser.add_argument("--keep", type=Path, help="work in this new directory, and keep it")
    options = parser.parse_args()
    if options.count < 1:
        parser.error(f"COUNT must be at least 1, not {options.count}")

    columns = {}
    with tempfile.TemporaryDirectory() as temporary_directory:
        if options.keep:
            options.keep.mkdir(parents=True)
        harness = Harness(options.keep or temporary_directory, options.venv)
        os.environ.clear()
        os.environ.update(harness.env)
        for name in options.policy or POLICIES:
            root = harness.directory / name
            repository, commits = create_repository(options.clone, root, options.count)
            columns[name] = measure_replay(repository, commits, POLICIES[name])
    print(f"Up to {commits[-1][:10]}\n\n| | {' | '.join(columns)} |\n|---|{'--:|' * len(columns)}")
    for description in columns[name]:
        values = (str(figures[description]) for figures in columns.values())
        print(f"| {description} | {' | '.join(values)} |")


if __name__ == "__main__":
    main()
