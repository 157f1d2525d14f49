"""Prints each measurement beside its target."""

import argparse
import importlib
import os
import pkgutil
import platform
import tempfile
from pathlib import Path

from bench import parts
from bench.harness import Harness, measure_jobs

part_names = [module.name for module in pkgutil.iter_modules(parts.__path__)]
# `commands` runs last, because it adds records and commits to projects that other parts share.
part_names.sort(key=lambda name: name == "commands")
parser = argparse.ArgumentParser("python -m bench", description=__doc__)
parser.add_argument("parts", nargs="*", choices=part_names, help="default: all")
parser.add_argument("--venv", type=Path, help="time this virtual environment, not a new install")
parser.add_argument("--cache", type=Path, help="old_project: reuse the project built in CACHE")
parser.add_argument("--keep", type=Path, help="work in this new directory, and do not delete it")
parser.add_argument("--match", default="", help="old_project, tasks: cases whose name has MATCH")
options = parser.parse_args()

with tempfile.TemporaryDirectory() as temporary_directory:
    if options.keep:
        options.keep.mkdir(parents=True)
    harness = Harness(
        options.keep or temporary_directory, options.venv, options.cache, options.match
    )
    (start_seconds,) = measure_jobs(30, harness.make_bare_start())
    print(
        f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores, "
        f"Python {platform.python_version()}. A bare start: {start_seconds * 1000:.1f} ms."
    )
    for name in options.parts or part_names:
        print(f"\n| {name} | measured | at most |\n|---|--:|--:|")
        importlib.import_module(f"bench.parts.{name}").run(harness)
