"""What the parts share: the hook as a client calls it, and a row of the table."""

import json

from bench.projects import LOCKED

EDIT_TARGET = 1.35  # a warm edit, in bare starts
ATTENDED = {"CLAUDE_CODE_SESSION_ATTENDED": "1"}


def print_row(description, value, target=None, unit="x"):
    limit = f"{target:,}{unit}" + " MISSED" * (round(value, 2) > target) if target else ""
    print(f"| {description} | {value:,.{2 if value < 10 else 0}f}{unit} | {limit} |", flush=True)


def format_size(contracts, files, shape=""):
    return f"{contracts:,} contracts, {files:,} files" + f", {shape}" * bool(shape)


def make_payload(root, event, tool, **arguments):
    fields = {"session_id": "s", "tool_use_id": "t", "cwd": str(root), "hook_event_name": event}
    return json.dumps({**fields, "tool_name": tool, "tool_input": arguments}).encode()


def make_hook_job(harness, root, stdin, **options):
    """The command that `init` registered with Claude Code."""
    settings = json.loads((root / ".claude/settings.json").read_text())
    command = settings["hooks"]["PreToolUse"][0]["hooks"][0]["command"]
    return harness.make_job(command, root, stdin=stdin, **options)


def make_edit_job(harness, root, path, **options):
    stdin = make_payload(
        root, "PreToolUse", "Write", file_path=f"{root}/{path}", content="x = 1\n" * 300
    )
    options.setdefault("status", 2 if path == LOCKED else 0)
    return make_hook_job(harness, root, stdin, **options)


def make_shell_start(harness):
    return harness.make_job(f"python3 {harness.empty}")


def make_question_input(text):
    options = [{"label": "A"}, {"label": "B"}]
    return {"questions": [{"question": text, "header": "Q", "options": options}]}


def make_dialog_jobs(harness, root, tool, request, reset_project):
    """Return the hook jobs before and after a dialog that approves. Each calls `reset_project`."""

    def open_dialog():
        output, response = json.loads(question.run())["hookSpecificOutput"], dict(request)
        if questions := output["updatedInput"].get("questions"):
            response = {"questions": questions, "answers": {questions[0]["question"]: "Approve"}}
        fields = json.loads(make_payload(root, "PostToolUse", tool))
        answer.stdin = json.dumps({**fields, "tool_response": response}).encode()

    stdin = make_payload(root, "PreToolUse", tool, **request)
    question = make_hook_job(
        harness, root, stdin, env=ATTENDED, expected_output=b'"ask"', prepare=reset_project
    )
    answer = make_hook_job(
        harness, root, b"", env=ATTENDED, expected_output=b"is approved", prepare=open_dialog
    )
    return question, answer
