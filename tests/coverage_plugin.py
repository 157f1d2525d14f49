"""Lets coverage follow the hook, which runs without `site` and so would never start it."""

import os
import sys
from pathlib import Path


def coverage_init(registry, options):
    # A command notes sys.executable as the interpreter that the launcher is to start.
    os.environ.setdefault("COVERAGE_PYTHON", sys.executable)
    sys.executable = str(Path(__file__).with_name("python-with-site"))
