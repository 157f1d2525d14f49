"""Runs `contracts` in a process forked from a server that has already imported its modules.

Imports are most of a short command's time. Each command still has its own process, session, argv,
working directory, environment and standard streams, and starts at the installed script.
"""

import fcntl
import gc
import importlib
import os
import pickle
import pkgutil
import runpy
import signal
import subprocess
import sys
import sysconfig
import tempfile
import termios
import threading
from pathlib import Path

SCRIPT = os.path.join(sysconfig.get_path("scripts"), "contracts")
TIMEOUT_SECONDS = 120
# The interpreter or a library reads these at startup, so a forked process would ignore a change.
STARTUP_VARIABLE_PREFIXES = ("PATH", "LANG", "LC_", "TZ", "PYTHON", "GIT_PYTHON")
LAZY_LIBRARIES = (
    "difflib",
    "markdown_it.tree",
    "rich.progress",
    "git",
    "markdown_it",
    "rich.console",
    "ruamel.yaml",
    "yaml",
)
STREAM_NAMES = ("stdin", "stdout", "stderr")


def get_startup_variables(env):
    return {name: env[name] for name in env if name.startswith(STARTUP_VARIABLE_PREFIXES)}


class ForkServer:
    """The client side. The server process starts with the first command."""

    def __init__(self, env):
        self._env = env
        self._lock = threading.Lock()
        self._process = None

    def try_acquire(self, env):
        """Reserve the server for one `run_acquired`. Return False if a new interpreter is needed.

        It is needed if `env` changes a startup variable, or another command is using the server.
        """
        if get_startup_variables(env) != get_startup_variables(self._env):
            return False
        return self._lock.acquire(blocking=False)

    def run_acquired(self, argv, cwd, env, stream_paths):
        """Run `argv` on the files `stream_paths`, release the server, and return the exit status."""
        try:
            return self._send_request((list(map(os.fspath, argv)), cwd, env, stream_paths))
        finally:
            self._lock.release()

    def run_command(self, argv, cwd, env, stdin):
        """Return a CompletedProcess, or None if the command needs a new interpreter."""
        with tempfile.TemporaryDirectory() as stream_directory:
            paths = [Path(stream_directory, name) for name in STREAM_NAMES]
            paths[0].write_bytes(stdin)
            if not self.try_acquire(env):
                return None
            status = self.run_acquired(argv, cwd, env, paths)
            return subprocess.CompletedProcess(
                argv, status, paths[1].read_bytes(), paths[2].read_bytes()
            )

    def _send_request(self, request):
        self._process = self._process or subprocess.Popen(
            [sys.executable, "-P", __file__],
            env=self._env,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        pickle.dump(request, self._process.stdin)
        self._process.stdin.flush()
        return int(self._process.stdout.readline())

    def close(self):
        if self._process:
            self._process.communicate()


def import_modules():
    for name in ("gate", "registry"):
        package = importlib.import_module(name)
        for module in pkgutil.walk_packages(package.__path__, name + "."):
            importlib.import_module(module.name)
    for name in LAZY_LIBRARIES:
        importlib.import_module(name)
    if coverage := sys.modules.get("coverage"):
        # Otherwise every child would save the lines that these imports executed.
        coverage.Coverage.current().save()
    gc.freeze()


def serve_requests():
    """Fork for each request on stdin, and print the exit status. Returns only in a child."""
    while sys.stdin.buffer.peek(1):
        request = pickle.load(sys.stdin.buffer)
        child_pid = os.fork()
        if child_pid == 0:
            return request
        print(os.waitstatus_to_exitcode(os.waitpid(child_pid, 0)[1]), flush=True)
    sys.exit()


def run_script(argv, cwd, env, stream_paths):
    os.setsid()
    signal.alarm(TIMEOUT_SECONDS)
    for descriptor, (name, path) in enumerate(zip(STREAM_NAMES, stream_paths, strict=True)):
        mode = "a" if descriptor else "r"
        with open(path, mode + "b") as file:
            os.dup2(file.fileno(), descriptor)
        errors = getattr(sys, name).errors
        buffering = 1 if name == "stderr" else -1
        stream = open(descriptor, mode, buffering, errors=errors, newline="\n", closefd=False)  # noqa: SIM115
        setattr(sys, name, stream)
    if os.isatty(0):
        fcntl.ioctl(0, termios.TIOCSCTTY, 0)
        signal.signal(signal.SIGINT, signal.default_int_handler)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    sys.argv = [SCRIPT, *argv[1:]]
    runpy.run_path(SCRIPT, run_name="__main__")


if __name__ == "__main__":
    import_modules()
    run_script(*serve_requests())
