"""A real repository, driven through the real command and the real hook process."""

import json
import os
import re
import shutil
import subprocess
import sys
import uuid
from dataclasses import dataclass
from pathlib import Path

import pytest

from gate import clients
from tests.support.fork_server import TIMEOUT_SECONDS

MANIFEST = "project.manifest.yaml"
CONFIG = ".contracts/config.yaml"
LAUNCHER = ".claude/hooks/contract-gate"
SCRIPT = LAUNCHER + ".sh"
ORDERS = "src/orders/api.py"
BILLING = "src/billing/invoice.py"
ORDERS_ID = "C-001-orders"
DOCUMENT = "docs/contracts/C-001-orders.contract.md"
ANA, BEN, CY = "ana@example.com", "ben@example.com", "cy@example.com"
DATA = Path(__file__).parents[1] / "data"
BASE_PYTHON = os.path.realpath(sys.prefix + "/bin/python")  # coverage replaces sys.executable
AGENT = {"CLAUDECODE": "1"}
RUN_WITH_CLOCK_OFFSET = """
import sys, time
from registry.main import main
offset, gmtime, get_time = float(sys.argv.pop(1)), time.gmtime, time.time
time.time = lambda: get_time() + offset
time.gmtime = lambda seconds=None: gmtime(time.time() if seconds is None else seconds)
main()
"""


def require_ssh():
    if not shutil.which("ssh-keygen"):
        pytest.skip("ssh-keygen is not installed")


@dataclass
class CommandResult:
    status: int
    out: str
    err: str

    @property
    def text(self):
        return self.out + self.err

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def verdict(self):
        """Of a hook before a tool."""
        if self.status == 2:
            return "block"
        if not self.out:
            return "allow"
        specific = self.json.get("hookSpecificOutput", {})
        if "permissionDecision" in specific:
            return specific["permissionDecision"]
        if not specific:
            return "notice"
        return "warn" if "systemMessage" in self.json else "allow"


class TestRepository:
    __test__ = False  # pytest collects classes by their name
    fork_server = None  # set by conftest.py; without it every command starts an interpreter

    def __init__(self, root):
        self.root = Path(root).resolve()

    @classmethod
    def create(cls, root, *options, commit=True):
        Path(root).mkdir(parents=True)
        repository = cls(root)
        repository.git("init", "-q", "-b", "main", *options)
        for sample in repository.root.glob(".git/hooks/*.sample"):
            sample.unlink()
        repository.set_git_user(ANA)
        for path in (ORDERS, BILLING, "src/billing/tax.py", "src/orders/api.test.py", "README.md"):
            repository.write(path, f"# {path}\nvalue = 1\n")
        repository.write(".gitignore", "__pycache__/\n*.log\n")
        if commit:
            repository.commit()
        return repository

    def clone(self, name, email, *options, install=True):
        self.git("clone", "-q", *options, self.root.as_uri(), str(self.root.parent / name))
        other = TestRepository(self.root.parent / name)
        other.set_git_user(email)
        if install:
            other.run("install")
        return other

    def set_git_user(self, email):
        self.git("config", "user.name", email.partition("@")[0])
        self.git("config", "user.email", email)

    def call(self, argv, status=None, cwd="", env=None, stdin=""):
        cwd, env = self.root / cwd, {**os.environ, **(env or {})}
        stdin = stdin if isinstance(stdin, bytes) else stdin.encode()
        done = None
        if self.fork_server and argv[0] == "contracts" and "hook" not in argv[1:2]:
            done = self.fork_server.run_command(argv, cwd, env, stdin)
        done = done or subprocess.run(
            argv, cwd=cwd, env=env, input=stdin, capture_output=True, timeout=TIMEOUT_SECONDS
        )
        result = CommandResult(
            done.returncode, *(s.decode(errors="replace") for s in (done.stdout, done.stderr))
        )
        assert status in (None, result.status), result.text
        return result

    def run(self, *args, status=0, yes=True, **options):
        """Run `contracts`. With `yes`, `approve` and `allow` get `--yes`, as in a script."""
        if yes and args and args[0] in ("approve", "allow"):
            args = (args[0], "--yes", *args[1:])
        result = self.call(["contracts", *args], status, **options)
        assert "Traceback" not in result.err and "internal error" not in result.err, result.err
        return result

    def run_later(self, seconds, *args, status=0, **options):
        """Run `contracts` with its clock `seconds` ahead."""
        argv = [sys.executable, "-c", RUN_WITH_CLOCK_OFFSET, str(seconds), *args]
        return self.call(argv, status, **options)

    def git(self, *args, status=0, **options):
        return self.call(["git", *args], status, **options).out.strip()

    def sh(self, command, status=0, **options):
        return self.call(["bash", "-c", command], status, **options)

    def run_suggested(self, command, **options):
        """Run a shell `command` that a message suggested, confirming any approval."""
        return self.sh(re.sub(r"\b(approve|allow) ", r"\1 --yes ", command, count=1), **options)

    def commit(self, message="Work"):
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", message)

    def write(self, path, content):
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        (self.root / path).write_bytes(content if isinstance(content, bytes) else content.encode())

    def read(self, path):
        return (self.root / path).read_bytes().decode()

    def replace(self, path, old, new):
        assert old in self.read(path)
        self.write(path, self.read(path).replace(old, new))

    def script(self, path, body):
        self.write(path, f"#!/bin/sh\n{body}\n")
        (self.root / path).chmod(0o755)

    def records(self, action="?"):
        return sorted(self.root.glob(f".contracts/records/*/*{action}*.json"))

    def states(self):
        return {row["id"]: row["state"] for row in self.run("list", "--json").json}

    def state(self):
        (state,) = self.states().values()
        return state

    def which(self, path, *options, **more):
        return self.run("which", "--json", *options, path, status=None, **more).json[0]

    def snapshot_state(self):
        """Everything that a failed command must leave as it was."""
        files = {
            path: path.read_bytes()
            for path in self.root.rglob("*")
            if path.is_file() and ".git" not in path.parts
        }
        return files, self.git("rev-parse", "HEAD", status=None), self.git("status", "--porcelain")

    def hook(self, payload, client="claude", env=None):
        """Runs the command that `install` registers for a client."""
        if isinstance(payload, dict):
            payload = json.dumps({"session_id": "session", "cwd": str(self.root), **payload})
        argv = ["/bin/sh", "-c", clients.load_client(client).build_command()]
        return self.call(
            argv, env={"CLAUDE_PROJECT_DIR": str(self.root), **(env or {})}, stdin=payload
        )

    def edit(self, path, tool="Write", **options):
        key = "notebook_path" if tool == "NotebookEdit" else "file_path"
        arguments = {key: os.path.join(self.root, path)}
        payload = {"hook_event_name": "PreToolUse", "tool_name": tool, "tool_input": arguments}
        return self.hook(payload, **options)

    def shell(self, command, tool="Bash", meanwhile=None, cwd="", **arguments):
        """Runs a command as a client would. Returns the hook's answers before and after."""
        payload = {
            "tool_name": tool,
            "tool_input": {"command": command, **arguments},
            "tool_use_id": uuid.uuid4().hex,
            "cwd": str(self.root / cwd),
        }
        before = self.hook({**payload, "hook_event_name": "PreToolUse"})
        if before.status:
            return before, None
        self.last = self.sh(command, None, env=AGENT, cwd=cwd)
        if meanwhile:
            meanwhile()
        event = "PostToolUseFailure" if self.last.status else "PostToolUse"
        return before, self.hook({**payload, "hook_event_name": event})

    def run_with_hooks(self, command, **options):
        before, after = self.shell(command, **options)
        if after is None:
            return "denied"
        assert (before.text, after.status) == ("", 0), before.text + after.text
        assert not after.text or "changed gated paths" in after.err, after.text
        return "reported" if after.text else "silent"

    def event(self, name, **fields):
        return self.hook({"hook_event_name": name, **fields})

    def key(self, email):
        """Makes a key pair, and returns the private half's path."""
        require_ssh()
        path = self.root.parent / f"{email}-{uuid.uuid4().hex[:6]}"
        self.call(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", str(path)], 0)
        return str(path)
