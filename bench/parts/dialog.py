"""What approving in the client costs the calls that have nothing to do with it."""

import json

from bench.calls import (
    ATTENDED,
    EDIT_TARGET,
    format_size,
    make_edit_job,
    make_hook_job,
    make_payload,
    make_question_input,
    make_shell_start,
    print_row,
)
from bench.harness import measure_jobs
from bench.projects import LOCKED, build_project

SIZE = 1000, 100
# The project has a reviewer list, which turns it off.
TURN_ON = "echo 'approve_in_client: true' >> .contracts/config.yaml && git commit -qam On"


def make_question_job(harness, root, event, text, **options):
    request = make_question_input(text)
    fields = json.loads(make_payload(root, event, "AskUserQuestion", **request))
    if event == "PostToolUse":
        fields["tool_response"] = {**request, "answers": {text: "A"}}
    return make_hook_job(harness, root, json.dumps(fields).encode(), env=ATTENDED, **options)


def run(harness):
    root = build_project(harness, *SIZE, commits=3)  # no other part uses this one
    harness.make_job(TURN_ON, root).run()
    jobs = {
        "another question, before": make_question_job(
            harness, root, "PreToolUse", "Which database?"
        ),
        "another question, after": make_question_job(
            harness, root, "PostToolUse", "Which database?"
        ),
        "edit denied, teaching the question": make_edit_job(
            harness, root, LOCKED, env=ATTENDED, expected_output=b"AskUserQuestion"
        ),
    }
    base, *times = measure_jobs(100, make_shell_start(harness), *jobs.values())
    for description, seconds in zip(jobs, times, strict=True):
        print_row(f"{description}, {format_size(*SIZE)}", seconds / base, EDIT_TARGET)
    ours = make_question_job(
        harness, root, "PreToolUse", f"contracts allow {LOCKED} -m Fix", expected_output=b"Opens: "
    )
    (seconds,) = measure_jobs(5, ours)
    print_row(f"wording our own question, {format_size(*SIZE)}", seconds / base)
