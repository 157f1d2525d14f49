"""Remembers the files on which each contract's acceptance commands last passed."""

import os
import time

from gate import git
from gate.core.fast_imports import compute_sha256
from gate.core.models import MANIFEST_FILE, Entry
from gate.git import store
from gate.git.files import get_stat_signature
lazy from gate.git.repository import Repository

type Pass = tuple[str, int]  # the fingerprint, and the time in nanoseconds

MAX_PASS_COUNT = 200


def record_pass(repository: Repository, project_root: str, entry: Entry, digest: str) -> None:
    """`digest` is that of the approved text whose commands passed."""
    passes: dict[tuple[str, str], Pass] = store.load_value(_get_path(repository)) or {}
    passes.pop((project_root, entry.id), None)  # keep the newest last
    fingerprint = compute_fingerprint(project_root, entry, digest)
    passes[project_root, entry.id] = fingerprint, time.time_ns()
    store.save_value(_get_path(repository), dict(list(passes.items())[-MAX_PASS_COUNT:]))


def load_pass(repository: Repository, project_root: str, entry: Entry) -> Pass:
    passes: dict[tuple[str, str], Pass] = store.load_value(_get_path(repository)) or {}
    return passes.get((project_root, entry.id), ("", 0))


def compute_fingerprint(project_root: str, entry: Entry, digest: str) -> str:
    """Hash the project's files. A commit, a new record or a ticked task does not change it."""
    rows = git.read_nul_fields(project_root, "ls-files", "--stage")
    ids = {row.partition("\t")[2]: row.split(" ")[1] for row in rows}
    options = "--modified", "--others", "--exclude-standard"
    files = []
    for name in git.read_nul_fields(project_root, "ls-files", *options):
        path = f"{project_root}/{name}"
        if not os.path.lexists(path):
            ids.pop(name, None)
        elif os.path.isfile(path) and not os.path.islink(path) and os.access(path, os.R_OK):
            files.append(name)
        else:
            ids[name] = repr(get_stat_signature(path))
    if files:
        hashes = git.read_in_batches(project_root, ["hash-object", "--"], files).split()
        ids.update(zip(files, hashes, strict=True))
    excluded = ".contracts/", f"{entry.path}/", f"{MANIFEST_FILE}/"
    items = sorted(item for item in ids.items() if not f"{item[0]}/".startswith(excluded))
    return compute_sha256(ascii([digest, items]).encode())


def _get_path(repository: Repository) -> str:
    return repository.state_directory + "/passes"
