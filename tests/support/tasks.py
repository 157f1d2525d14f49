"""An agent session that asks for small fixes and plans, and does their work."""

import re
import uuid

from tests.support.dialogs import ATTENDED, Plan, Question
from tests.support.repository import AGENT


def parse_suggestions(block_text):
    return re.findall(r"`(contracts [^`]+)`", block_text)


class AgentSession:
    def __init__(self, repository, name="session", **fields):
        self.repository = repository
        self.fields = {"session_id": name, **fields}

    def send_event(self, name, **fields):
        payload = {"hook_event_name": name, **self.fields, **fields}
        return self.repository.hook(payload, env=ATTENDED)

    def request_edit(self, path, **arguments):
        arguments = {"file_path": str(self.repository.root / path), **arguments}
        tool = "Edit" if "old_string" in arguments else "Write"
        return self.send_event("PreToolUse", tool_name=tool, tool_input=arguments)

    def may_edit(self, path):
        return self.request_edit(path).verdict == "allow"

    def write_file(self, path):
        result = self.request_edit(path)
        assert result.verdict == "allow", result.text
        self.repository.write(path, f"value = '{uuid.uuid4().hex}'\n")

    def list_suggestions(self, path):
        """Return the questions that the block of `path` suggests."""
        return parse_suggestions(self.request_edit(path).err)

    def ask(self, command):
        return Question(self.repository, command, **self.fields)

    def request_fix(self, *paths, reason="Fix"):
        message = self.ask(f"contracts allow {' '.join(paths)} -m '{reason}'").answer()
        assert "is approved" in message, message
        return message.split()[0]

    def propose_plan(self, title, *globs):
        items = "".join(f"- `{glob}`\n" for glob in globs)
        return Plan(self.repository, f"# {title}\n\n## Scope\n{items}", **self.fields)

    def request_plan(self, title, *globs):
        message = self.propose_plan(title, *globs).accept()
        assert "is approved" in message, message
        return message.split()[0]

    def run_command(self, command, status=0):
        """Run `command` between the hook's two calls, and return all that the hook said."""
        call = {
            "tool_name": "Bash",
            "tool_input": {"command": command},
            "tool_use_id": uuid.uuid4().hex,
        }
        before = self.send_event("PreToolUse", **call)
        assert before.status == 0, before.text
        self.repository.sh(command, status, env=AGENT)
        after = self.send_event("PostToolUseFailure" if status else "PostToolUse", **call)
        return before.text + after.text

    def commit_work(self, *paths):
        for path in paths:
            self.write_file(path)
        assert self.run_command("git add -A && git commit -qm Work") == ""
        return self.repository.git("rev-parse", "HEAD")


def get_credit(repository, path):
    """Return the outcome and the contracts of the last line of `path`."""
    line = repository.run("blame", path, "--json").json[-1]
    return line["outcome"], line["contracts"]


def list_refused(repository, base="main"):
    rows = repository.run("check", "--base", base, "--json", status=None).json
    return [row["path"] for row in rows]
