"""A scratch installation, and interleaved timing."""

import os
import shutil
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass, field
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parent.parent
# A child's peak starts from its parent's, so the parent must be smaller than what it measures.
PEAK = (
    "import posix, sys; pid = posix.posix_spawnp(sys.argv[1], sys.argv[1:], posix.environ);"
    "open('/dev/fd/' + posix.environ[b'PEAK_FD'].decode(), 'w')"
    ".write(str(posix.wait4(pid, 0)[2].ru_maxrss))"
)


class Harness:
    """The built package in a venv of its own, and a python3 that has no packages at all."""

    def __init__(self, directory, venv=None, cache_directory=None, case_filter=""):
        self.directory = Path(directory).resolve()
        self.cache_directory = (cache_directory or self.directory / "cache").resolve()
        self.case_filter = case_filter
        tool, bare = (venv or self.directory / "tool").resolve(), self.directory / "bare"
        if not venv:
            self.pip_install(tool, CHECKOUT)
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", bare], check=True)
        self.python = str(tool / "bin/python")
        self.env = {
            "PATH": os.pathsep.join([str(bare / "bin"), str(tool / "bin"), os.environ["PATH"]]),
            "HOME": str(self.directory),
            "LANG": "C.UTF-8",
            "GIT_CONFIG_NOSYSTEM": "1",
        }
        self.empty = self.directory / "empty.py"
        self.empty.touch()

    @staticmethod
    def pip_install(venv, *requirements):
        subprocess.run([sys.executable, "-m", "venv", venv], check=True)
        pip = [venv / "bin/python", "-m", "pip", "-qq"]
        subprocess.run([*pip, "install", *requirements], check=True)
        # Its .pth file would slow every start, the baseline's too. pipx and uv leave it out.
        subprocess.run([*pip, "uninstall", "-y", "setuptools"], check=True)

    def make_job(self, argv, cwd=None, **options):
        env = {**self.env, "CLAUDE_PROJECT_DIR": str(cwd), **options.pop("env", {})}
        argv = ["/bin/sh", "-c", argv] if isinstance(argv, str) else list(map(str, argv))
        argv[0] = shutil.which(argv[0], path=env["PATH"])
        return Job(argv, cwd or self.directory, env, **options)

    def make_bare_start(self):
        return self.make_job(["python3", self.empty])


@dataclass
class Job:
    argv: list
    cwd: Path
    env: dict
    stdin: bytes = b""
    status: int = 0
    expected_output: bytes = b""  # must be in the output, so that a fast wrong answer cannot pass
    prepare: object = None  # runs before each timing, and is not timed
    times: list = field(default_factory=list)

    def run(self):
        if self.prepare:
            self.prepare()
        start_time = time.perf_counter()
        result = subprocess.run(
            self.argv, cwd=self.cwd, env=self.env, input=self.stdin, capture_output=True
        )
        self.times.append(time.perf_counter() - start_time)
        output = result.stdout + result.stderr
        if (
            result.returncode != self.status
            or self.expected_output not in output
            or b"is OFF" in output
        ):
            sys.exit(f"{self.argv} exited {result.returncode}: {output[-600:]}")
        return result.stdout

    @property
    def seconds(self):
        return statistics.median(self.times)

    def measure_peak_megabytes(self):
        ours, theirs = os.pipe()
        argv = [sys.executable, "-I", "-S", "-c", PEAK, *self.argv]
        env = {**self.env, "PEAK_FD": str(theirs)}
        subprocess.run(
            argv, cwd=self.cwd, env=env, input=self.stdin, capture_output=True, pass_fds=[theirs]
        )
        os.close(theirs)
        with open(ours) as answer:
            return int(answer.read()) / (1e6 if sys.platform == "darwin" else 1e3)


def measure_jobs(rounds, *jobs):
    """Runs each job once to warm it, then all in turn. Returns their medians."""
    for job in jobs:
        job.run()
        job.times.clear()
    for _ in range(rounds):
        for job in jobs:
            job.run()
    return [job.seconds for job in jobs]
