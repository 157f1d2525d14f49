"""`doctor`: checks that the gate is enforced, and recommends stronger settings."""

import fnmatch
import os
import re
import shlex
from collections.abc import Iterator
from pathlib import Path

from gate import clients, git
from gate.core.errors import Diagnostic, GateError, Severity
from gate.core.models import CONFIG_FILE, MANIFEST_FILE, RECORDS_DIRECTORY
from gate.core.text import format_truncated_list
from gate.git import commit_check
from gate.git.files import read_file
from gate.globs.table import compile_globs
from gate.settings.config import Config
from gate.settings.project import ProjectSettings
from registry.install import ci, default_globs
from registry.install.doctor_clients import RUN_INSTALL, check_clients
from registry.workspace import preconditions
from registry.workspace.errors import CommandError
from registry.workspace.git_reader import get_config
from registry.workspace.project import NO_MANIFEST, Project, require_repository

CI_FILE_PATTERNS = (
    ".github/workflows/*",
    ci.GITLAB_PIPELINE,
    ".gitlab/**/*",
    ".circleci/*",
    ".buildkite/*",
    ".ci/*",
    "Jenkinsfile",
    "*pipelines.yml",
)
CHECK_COMMAND = re.compile(rb"contracts\b.* check\b")
ROUTE_DIRECTORY = re.compile(r"\[+\.*(\w)[^/]*\]")


def run_checks() -> Iterator[Diagnostic]:
    """Check the project that contains the working directory."""
    # Opening it as other commands do would rewrite the start script, and so hide an error in it.
    project = Project.find_nearest()
    if project is None:
        yield _diagnose_missing_manifest()
        return
    main_root = preconditions.find_main_worktree_project(project)
    if main_root is None:
        yield from _check_project(project)
        return
    message = f"This worktree has no manifest, so the one in {main_root} applies."
    yield Diagnostic.create("ok", message)
    os.chdir(main_root)  # remediations have paths relative to the working directory
    for diagnostic in _check_project(Project(main_root)):
        if diagnostic.remediation:
            diagnostic.remediation = f"In {main_root}: {diagnostic.remediation}"
        yield diagnostic


def find_project_without_manifest() -> Project | None:
    """Return the nearest directory in this repository that has the launcher or records."""
    worktree_root, directory = require_repository().worktree_root, Path.cwd()
    names = (*clients.LAUNCHERS, RECORDS_DIRECTORY)
    for parent in (directory, *directory.parents):
        if parent.is_relative_to(worktree_root) and any((parent / n).exists() for n in names):
            return Project(str(parent))
    return None


def _diagnose_missing_manifest() -> Diagnostic:
    project = find_project_without_manifest()
    if project is None:
        raise CommandError(NO_MANIFEST)
    path = shlex.quote(os.path.relpath(f"{project.root}/{MANIFEST_FILE}"))
    remediation = "Run `contracts init`."
    if git.resolve_commit(project.root, "HEAD"):
        last_change = ("log", "-1", "--format=%h", "--", MANIFEST_FILE)
        if git.read_nul_fields(project.root, "ls-tree", "HEAD", "--", MANIFEST_FILE):
            remediation = f"Run `git checkout HEAD -- {path}`."
        elif deletion := git.try_read_output(project.root, *last_change):
            remediation = f"Run `git checkout '{deletion}~' -- {path}` and commit."
    return Diagnostic.create("error", f"The gate is off: {MANIFEST_FILE} is missing.", remediation)


def _check_project(project: Project) -> Iterator[Diagnostic]:
    if diagnostic := preconditions.check_git_access(project.repository):
        yield diagnostic
        return
    if diagnostic := preconditions.check_git_directory_writable(project.repository):
        yield diagnostic
    try:
        settings = ProjectSettings(project.tree)
    except GateError as error:
        yield Diagnostic.create("error", f"The gate is off: {error}")
        return
    manifest, config = settings.manifest, settings.config
    yield from settings.diagnostics
    if diagnostic := config.check_quorum_reachable(settings.policy):
        yield diagnostic
    if manifest.mode == "off":
        remediation = "Run `contracts init --mode block`."
        if manifest.is_switched_off:
            remediation = "Set `sdd_gate: true` in it, and commit."
        yield Diagnostic.create("error", "The manifest turns the gate off.", remediation)
        return
    yield Diagnostic.create("ok", f"The manifest is in {manifest.mode} mode.")
    yield from _check_globs(project, settings)
    yield from check_clients(project, manifest.mode)
    yield from _check_git_setup(project)
    yield from _check_signatures(config)
    yield from _check_ci_job(project)
    if config.reviewers and not config.root.get("entries"):
        message = "Pull requests that each add a contract will conflict in the manifest."
        remediation = f"Add `entries: files` to {CONFIG_FILE}, and commit."
        yield Diagnostic.create("warning", message, remediation)


def _check_globs(project: Project, settings: ProjectSettings) -> Iterator[Diagnostic]:
    manifest, files = settings.manifest, git.list_files(project.root)
    coverage = default_globs.measure_coverage(project.root, manifest, files)
    proposed = default_globs.propose_protected(files)
    if not coverage.gated_count:
        message = f"The globs protect no tracked file: {format_truncated_list(manifest.protected)}."
        # A new project has no code yet, and the globs will apply once it does.
        severity: Severity = "error" if proposed or any(coverage.exempt.values()) else "warning"
        remediation = "Add the code, or run `contracts init --protect GLOB` with another glob."
        if missing := [glob for glob in proposed if glob not in manifest.protected]:
            options = " ".join(f"--protect {shlex.quote(glob)}" for glob in missing)
            remediation = f"Run `contracts init {options}`."
        elif any(coverage.exempt.values()):
            remediation = (
                f"All that they match is exempt. Narrow `exempt` in {MANIFEST_FILE}, and commit."
            )
        yield Diagnostic.create(severity, message, remediation)
    # `init` exempts a generated file by its path, which may contain a route directory.
    exact = [glob for glob, count in coverage.exempt.items() if count and "[" in glob]
    globs = default_globs.list_globs_in_use(manifest, settings.entries)
    if wider := [g for g in globs if g not in proposed + exact and _is_wider_in_fnmatch(g)]:
        yield Diagnostic.create(
            "warning",
            f"Python's fnmatch would read these more widely: {format_truncated_list(wider)}.",
            "Here * stays within one directory, and [id] is a name. Check that you mean that.",
        )


def _is_wider_in_fnmatch(glob: str) -> bool:
    """In fnmatch, `*` matches "/", and a route directory such as `[id]` is a character set."""
    if glob.startswith("/") or "{" in glob:  # such a glob was not written for fnmatch
        return False
    template = glob.replace("**", "a")
    stars = [index for index, character in enumerate(template) if character == "*"]
    samples = [f"{template[:index]}a/b{template[index + 1 :]}" for index in stars]
    samples.append(ROUTE_DIRECTORY.sub(r"\1", template))
    paths = [sample.replace("*", "a") for sample in samples if sample != template]
    matcher = compile_globs([glob])
    return any(fnmatch.fnmatchcase(path, glob) and not matcher.find_matches(path) for path in paths)


def _check_git_setup(project: Project) -> Iterator[Diagnostic]:
    hook = commit_check.PreCommitHook(project.repository)
    if hook.find_caller():
        yield Diagnostic.create("ok", "The pre-commit check is installed.")
    elif commit_check.MARK in hook.text and not os.access(hook.path, os.X_OK):
        message = f"git skips {hook.path}: it is not executable."
        yield Diagnostic.create("error", message, f"Run `chmod +x {shlex.quote(hook.path)}`.")
    elif commit_check.was_installed(project.repository):
        message = f"The pre-commit check was installed, but {hook.path} no longer runs it."
        yield Diagnostic.create("error", message, "Run `contracts install git`.")
    if not get_config(project.repository, "merge.contracts.driver"):
        message = "This clone has no merge driver for the manifest."
        yield Diagnostic.create("warning", message, RUN_INSTALL)


def _check_signatures(config: Config) -> Iterator[Diagnostic]:
    keyless = [email for email, reviewer in config.reviewers.items() if not reviewer["keys"]]
    unsigned = [email for email in keyless if email not in config.accounts]
    if len(unsigned) == len(config.reviewers):
        message = "Nobody signs approvals, so any committer can forge one."
    elif unsigned:
        message = f"Approvals by {format_truncated_list(unsigned)} need no signature."
    else:
        return
    yield Diagnostic.create("warning", message, "Run `contracts reviewers add EMAIL --key FILE`.")


def _check_ci_job(project: Project) -> Iterator[Diagnostic]:
    root = Path(project.repository.worktree_root)
    files = [file for pattern in CI_FILE_PATTERNS for file in root.glob(pattern)]
    if root / ci.JOB_FILES["gitlab"] in files and not ci.is_included_in_gitlab_pipeline(project):
        message = f"{ci.GITLAB_PIPELINE} does not include our job."
        remediation = f"Add `{ci.GITLAB_INCLUDE}` under `include:` in it."
        yield Diagnostic.create("warning", message, remediation)
    elif not any(CHECK_COMMAND.search(read_file(str(file)) or b"") for file in files):
        provider = "gitlab" if root / ci.GITLAB_PIPELINE in files else "github"
        remediation = f"Run `contracts install {provider} --from URL`."
        yield Diagnostic.create("warning", "No CI job runs `contracts check`.", remediation)
