"""Where the `contracts` command starts.

The wheel holds this file under a name of its own, since `registry` and `gate` are names that a
user's code may have too.
"""

import os
import sys

lazy from registry.main import main as run


def main() -> None:
    if search_path := os.environ.get("PYTHONPATH"):
        # Last rather than gone, for an installation that is itself found that way.
        theirs = set(map(os.path.abspath, search_path.split(os.pathsep)))
        sys.path.sort(key=lambda path: path in theirs)

    run()
