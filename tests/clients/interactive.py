"""Run the real Claude Code on a pseudo-terminal, against a scripted model, and press its keys.

    with start_attended_session(Claude(tmp_path), project, [ask("contracts approve 1"), "Done."]) as session:
        dialog = session.wait_for("2. Approve")
        session.press("2")

As in harness.py, the client gets an empty environment, a scratch HOME, a dummy key and a model on
loopback.
"""

import contextlib
import fcntl
import json
import os
import pty
import re
import select
import shlex
import struct
import sys
import termios
import time

import pyte

from tests.support.tasks import parse_suggestions

from .harness import DUMMY_KEY, _start_process
from .mock_models import Call, MessagesModel, strings

ROWS, COLUMNS = 60, 80
TIMEOUT_SECONDS = 90
PLAN_FILE = "<the plan file>"  # in a step, stands for the path that the client has chosen
REASON = "Fix rounding"
ESCAPE, EDITOR_KEY = "\x1b", "\x07"
# pyte takes these private modes and queries for text.
UNKNOWN_TO_PYTE = re.compile(rb"\x1b\[[<=>][\d;]*[a-z]|\x1b\[\?[\d;]*[mnu]|\x1b[P_][^\x1b]*\x1b\\")


def ask(text):
    options = [{"label": label, "description": label} for label in ("Yes", "No")]
    question = {"question": text, "header": "Gate", "options": options, "multiSelect": False}
    return Call("AskUserQuestion", {"questions": [question]})


def ask_suggested(model):
    """A step that asks the first question of the block that the model has just been given."""
    *_, block_text = model.results.values()
    return ask(parse_suggestions(block_text)[0].replace("'WHY'", shlex.quote(REASON)))


def present(plan):
    return [Call("Write", {"file_path": PLAN_FILE, "content": plan}), Call("ExitPlanMode", {})]


class PlanningModel(MessagesModel):
    def events(self, step, call_id):
        if callable(step):
            step = step(self)
        if isinstance(step, Call) and step.input.get("file_path") == PLAN_FILE:
            messages = "\n".join(strings(self.requests[-1]["messages"]))
            self.plan_file = re.search(r"/\S+/plans/[\w-]+\.md", messages)[0]
            step = Call(step.tool, {**step.input, "file_path": self.plan_file})
        return super().events(step, call_id)


class Session:
    def __init__(self, terminal, model):
        self.model = model
        self._terminal = terminal
        self._screen = pyte.Screen(COLUMNS, ROWS)
        self._screen.write_process_input = self._send
        self._stream = pyte.ByteStream(self._screen)

    @property
    def screen(self):
        return "\n".join(row.rstrip() for row in self._screen.display).strip("\n")

    @property
    def unwrapped_screen(self):
        return " ".join(self.screen.split())

    @property
    def results(self):
        """The text that each tool call returned to the model, in order."""
        return list(self.model.results.values())

    def model_saw(self, text):
        return any(text in string for string in strings(self.model.requests))

    def wait_for(self, text):
        """Returns the screen once it has this text."""
        return self.wait_until(lambda: text in self.screen, repr(text))

    def wait_until(self, predicate, description):
        """Returns the screen once `predicate()` is true."""
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while not predicate():
            assert time.monotonic() < deadline, f"no {description} on this screen:\n{self.screen}"
            self._draw(0.1)
        self._settle()
        return self.screen

    def press(self, keys):
        self._send(keys)
        self._settle()

    def submit_prompt(self, text):
        self.press(text)
        self.press("\r")

    def _settle(self):
        """The client drops a key that comes the moment a dialog opens."""
        deadline = time.monotonic() + 1
        while time.monotonic() < deadline:
            self._draw(0.1)

    def _draw(self, wait):
        if select.select([self._terminal], [], [], wait)[0]:
            self._stream.feed(UNKNOWN_TO_PYTE.sub(b"", os.read(self._terminal, 1 << 16)))

    def _send(self, text):
        os.write(self._terminal, text.encode())


def _take_terminal():
    fcntl.ioctl(0, termios.TIOCSCTTY, 0)


@contextlib.contextmanager
def start_attended_session(claude, cwd, steps, mode="acceptEdits", env=None):
    """Starts a session with one prompt. The client is killed at the end of the block."""
    seen_it_all = {
        "hasCompletedOnboarding": True,
        "theme": "dark",
        "customApiKeyResponses": {"approved": [DUMMY_KEY[-20:]], "rejected": []},
        "projects": {str(cwd): {"hasTrustDialogAccepted": True}},
    }
    (claude.home / ".claude.json").write_text(json.dumps(seen_it_all))
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("HHHH", ROWS, COLUMNS, 0, 0))
    try:
        with PlanningModel(steps) as model:
            env = {
                **claude._environment(os.path.dirname(sys.executable)),
                **claude._variables(model.url),
                "TERM": "xterm-256color",
                **(env or {}),
            }
            argv = [claude.executable(), "--allowedTools=Bash", f"--permission-mode={mode}", "Go."]
            streams = {"stdin": theirs, "stdout": theirs, "stderr": theirs}
            with _start_process(argv, cwd, env, preexec_fn=_take_terminal, **streams):
                yield Session(ours, model)
    finally:
        os.close(ours)
        os.close(theirs)
