"""Reports an internal error, and logs its traceback and the versions that a bug report needs."""

import os
import platform
import re
import traceback
from collections.abc import Callable
from functools import partial
from importlib import metadata
from pathlib import Path

from gate import git
from gate.git import store

DISTRIBUTION = "contract-registry"
PACKAGE_ROOT = Path(__file__).parents[2]
PACKAGE_PREFIXES = (f"{PACKAGE_ROOT}/gate/", f"{PACKAGE_ROOT}/registry/")
MAX_SUMMARY_LENGTH = 200


def report_internal_error(error: Exception) -> str:
    """Return a one-line message, followed by the log's content if the log cannot be written."""
    frames = traceback.extract_tb(error.__traceback__)
    own_frames = [frame for frame in frames if frame.filename.startswith(PACKAGE_PREFIXES)]
    frame = (own_frames or frames)[-1]
    source_file = frame.filename.removeprefix(f"{PACKAGE_ROOT}/")
    summary = " ".join(f"{type(error).__name__}: {error}".split())[:MAX_SUMMARY_LENGTH]
    message = f"internal error in {source_file}, function {frame.name}, line {frame.lineno}"
    content = "".join(traceback.format_exception(error)) + "\n" + _format_versions()
    # One file per source line, so that an error on every hook call does not fill the disk.
    log_path = f"{_get_log_directory()}/error-{Path(source_file).stem}-{frame.lineno}.log"
    try:
        store.write_atomically(log_path, content.encode(errors="backslashreplace"), 0o600)
    except OSError as write_error:
        return f"{message}: {summary}. Cannot write {log_path}: {write_error.strerror}.\n{content}"
    return f"{message}: {summary}. The traceback and versions are in {log_path}"


def _get_log_directory() -> str:
    state_directory = os.environ.get("XDG_STATE_HOME", "")
    if not os.path.isabs(state_directory):
        state_directory = os.path.expanduser("~/.local/state")
    return state_directory + "/contracts"


def _format_versions() -> str:
    versions = {
        "contracts": _query_version(partial(metadata.version, DISTRIBUTION)),
        "Python": f"{platform.python_version()} on {platform.platform()}",
        "git": _query_version(
            lambda: git.try_read_output("/", "version").removeprefix("git version ")
        ),
    }
    for name in _list_dependencies():
        versions[name] = _query_version(partial(metadata.version, name))
    return "".join(f"{name} {version}\n" for name, version in versions.items())


def _query_version(get_version: Callable[[], str]) -> str:
    try:
        return get_version() or "unknown"
    except Exception as error:  # a missing component may be the cause of the reported error
        return f"unknown ({error})"


def _list_dependencies() -> list[str]:
    requirements = [
        requirement
        for distribution in metadata.distributions(name=DISTRIBUTION)
        for requirement in distribution.requires or []
        if "extra ==" not in requirement
    ]
    return [re.split(r"[^\w.-]", requirement)[0] for requirement in requirements]
