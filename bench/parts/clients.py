"""An edit under each other client, in the shell that it uses."""

import json

from bench.calls import EDIT_TARGET, format_size, print_row
from bench.harness import measure_jobs
from bench.projects import LOCKED, build_project
from gate import clients

TIME = {"timestamp": "2027-01-01T00:00:00.000Z"}
VS_CODE = {"tool_name": "create_file", "tool_input": {"filePath": LOCKED}, "tool_use_id": "t"}


def run(harness):
    root = build_project(harness, 1000, 100)
    codex, gemini, copilot, opencode = map(
        clients.load_client, ("codex", "gemini", "copilot", "opencode")
    )
    default = clients.load_client(clients.DEFAULT_CLIENT)
    for title, shell, registered, call, status in (
        (codex.TITLE, "bash", codex, codex.build_probe(LOCKED), 2),
        (gemini.TITLE, "bash", gemini, gemini.build_probe(LOCKED), 2),
        (copilot.TITLE, "bash", copilot, copilot.build_probe(LOCKED), 0),
        (f"{copilot.TITLE} after `init` alone", "bash", default, copilot.build_probe(LOCKED), 0),
        (opencode.TITLE, "sh", opencode, opencode.build_probe(LOCKED), 0),
        ("VS Code", "sh", copilot, {**VS_CODE, **TIME}, 2),
    ):
        payload = {
            "hook_event_name": registered.BEFORE_EVENT,
            "session_id": "s",
            "cwd": str(root),
            **call,
        }
        argv, stdin = [shell, "-c", registered.build_command()], json.dumps(payload).encode()
        job = harness.make_job(argv, root, stdin=stdin, status=status, expected_output=b"Blocked")
        base, ours = measure_jobs(
            100, harness.make_job([shell, "-c", f"python3 {harness.empty}"]), job
        )
        print_row(f"edit denied, {title}, {format_size(1000, 100)}", ours / base, EDIT_TARGET)
