"""Other hooks, each set up in a scratch HOME to deny the same edit."""

import json
import subprocess

from bench.projects import LOCKED

JQ = """jq -e '.tool_input.file_path | test("/src/") | not' > /dev/null || exit 2"""
BELAY_POLICY = """\
version: 1
name: bench
default: allow
rules:
  - {id: locked, action: deny, message: locked, match: {args: {$writes: {path: "**/src/**"}}}}
"""


def make_jobs(harness):
    harness.pip_install(harness.directory / "belay", "agentbelay==0.1.0")
    npm = [
        "npm",
        "install",
        "--silent",
        "--prefix",
        harness.directory / "npm",
        "cc-safety-net@2.4.5",
    ]
    subprocess.run(npm, check=True)

    def make_peer_job(name, command, files, **expected):
        home = harness.directory / f"home-{name}"
        for path, text in {f"project/{LOCKED}": "", **files}.items():
            (home / path).parent.mkdir(parents=True, exist_ok=True)
            (home / path).write_text(text.replace("@PROJECT@", str(home / "project")))
        payload = {
            "session_id": "bench",
            "cwd": str(home / "project"),
            "hook_event_name": "PreToolUse",
            "tool_name": "Write",
            "tool_input": {"file_path": str(home / "project" / LOCKED), "content": "x"},
        }
        stdin = json.dumps(payload).encode()
        return name, harness.make_job(
            command, home / "project", stdin=stdin, env={"HOME": str(home)}, **expected
        )

    policy = json.dumps({"version": 1, "secret_protection": {"deny_paths": ["@PROJECT@/src"]}})
    safety_net = f"'{harness.directory}/npm/node_modules/.bin/cc-safety-net' hook --claude-code"
    belay = f"'{harness.directory}/belay/bin/belay' hook claude-code"
    return [
        make_peer_job("jq one-liner", JQ, {}, status=2),
        make_peer_job(
            "cc-safety-net",
            safety_net,
            {".cc-safety-net/policy.json": policy},
            expected_output=b'"deny"',
        ),
        make_peer_job(
            "agentbelay", belay, {"project/belay.yaml": BELAY_POLICY}, expected_output=b'"deny"'
        ),
    ]
