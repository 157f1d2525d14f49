"""Runs the command on a real pseudo-terminal."""

import fcntl
import os
import pty
import re
import select
import signal
import struct
import subprocess
import termios
import threading
import time

REVIEW_MENU = "[q]uit"


def _take_terminal():
    fcntl.ioctl(0, termios.TIOCSCTTY, 0)
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # a background job inherits it ignored


def _run_on_descriptor(argv, cwd, env, descriptor):
    streams = dict.fromkeys(["stdin", "stdout", "stderr"], descriptor)
    return subprocess.call(
        argv, cwd=cwd, env=env, start_new_session=True, preexec_fn=_take_terminal, **streams
    )


class Terminal:
    def __init__(self, repository, *args, env=None, rows=50, columns=80):
        self._fd, theirs = pty.openpty()
        fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("HHHH", rows, columns, 0, 0))
        argv, env = ["contracts", *args], {**os.environ, "TERM": "xterm", **(env or {})}
        server = repository.fork_server
        is_forked = server and server.try_acquire(env)

        def run_command():
            try:
                if is_forked:
                    paths = [os.ttyname(theirs)] * 3
                    self._status = server.run_acquired(argv, repository.root, env, paths)
                else:
                    self._status = _run_on_descriptor(argv, repository.root, env, theirs)
            finally:
                os.close(theirs)

        self._thread = threading.Thread(target=run_command, daemon=True)
        self._thread.start()
        self.raw = b""
        self._seen = 0

    @property
    def text(self):
        return re.sub(r"\x1b\[[0-9;?]*[A-Za-z]|\r", "", self.raw.decode(errors="replace"))

    def _read(self):
        assert select.select([self._fd], [], [], 60)[0], f"stuck at:\n{self.text}"
        try:
            data = os.read(self._fd, 65536)
        except OSError:  # Linux says so when the other end has closed
            data = b""
        self.raw += data
        return data

    def wait_for(self, prompt):
        """Returns what was shown since the last wait."""
        while prompt not in self.text[self._seen :]:
            assert self._read(), f"ended without {prompt!r}:\n{self.text}"
        shown, self._seen = self.text[self._seen :], len(self.text)
        return shown

    def type(self, keys):
        if "\x03" in keys:
            time.sleep(0.1)  # Python misses a Ctrl-C that comes between its prompt and its read
        os.write(self._fd, keys.encode())

    def answer(self, prompt, line):
        shown = self.wait_for(prompt)
        self.type(line + "\n")
        return shown

    def finish(self):
        while self._read():
            pass
        os.close(self._fd)
        self._thread.join()
        return self._status


def run_on_terminal(repository, *args, **options):
    """Run a command that asks nothing, and return its output."""
    terminal = Terminal(repository, *args, env={"PAGER": "cat"}, **options)
    assert terminal.finish() == 0, terminal.text
    return terminal.text
