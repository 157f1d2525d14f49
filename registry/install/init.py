"""`init`: applies an `InitPlan`, installs the default client's hooks, and commits."""

import os
from dataclasses import dataclass, field

from gate import clients, git
from gate.core.models import CONFIG_FILE, MANIFEST_FILE
from gate.git.files import read_file
from registry.install import agent_clients, client_settings, clone
from registry.install.init_plan import InitPlan, plan_init
from registry.storage import transaction
from registry.storage.files import Files, append_missing_lines, filter_changed, write_files
from registry.workflow import approval
from registry.workflow.change import Change, View, require_ready
from registry.workflow.tasks import Validity
from registry.workspace.git_reader import get_status
from registry.workspace.git_writer import GitWriter
from registry.workspace.project import Project, require_repository

APPROVAL_NOTE = "Approved in the manifest before init."
PRETTIER_IGNORE_FILE = ".prettierignore"
PRETTIER_CONFIG_PREFIXES = (PRETTIER_IGNORE_FILE, ".prettierrc", "prettier.config.")


@dataclass
class InitResult:
    commit: str = ""
    uncommitted_paths: list[str] = field(default_factory=list)  # relative to the worktree root


def find_project_to_init() -> Project:
    """Return the nearest project in this repository, or a new one in the working directory."""
    repository, nearest = require_repository(), Project.find_nearest()
    if nearest and f"{nearest.root}/".startswith(repository.worktree_root + "/"):
        return nearest
    return Project(os.getcwd())


def apply_plan(project: Project, confirmed_plan: InitPlan) -> InitResult:
    """Plan again under the lock, because the files may have changed since `confirmed_plan`."""
    repository, result = project.repository, InitResult()
    writer = GitWriter(repository)
    with transaction.lock_repository(repository):
        require_ready(project, adopting=True)
        plan = plan_init(project, confirmed_plan.options)
        policy = plan.config.build_policy(plan.manifest.required)
        view = View.from_entries(project, project.tree, plan.manifest.entries)
        change = Change(project, writer, policy, view)
        change.manifest = plan.manifest  # it is not written yet
        for contract in confirmed_plan.contracts_to_approve:
            approval.add_approval(change, contract, "approve", APPROVAL_NOTE, Validity())
        change.write_file(CONFIG_FILE, plan.config.data)

        shared_files, local_files = _build_files(project, plan)
        commit_paths = [MANIFEST_FILE, CONFIG_FILE]
        for path, data in shared_files.items():
            if _is_safe_to_commit(project, path):
                change.files[path] = data
                commit_paths.append(os.path.relpath(path, project.root))
            else:
                local_files[path] = data
                result.uncommitted_paths.append(os.path.relpath(path, repository.worktree_root))

        if (
            read_file(f"{project.root}/{MANIFEST_FILE}") != plan.manifest.data
            or get_status(repository, [project.prefix + path for path in commit_paths])
            or filter_changed(change.files)
        ):
            subject = "change the gate's settings" if plan.changes_settings else "init"
            result.commit = change.commit(subject, extra_paths=tuple(commit_paths))
        write_files(repository, local_files)
        clone.configure_clone(writer)
        project.refresh_cache(change.entries)
    return result


def _build_files(project: Project, plan: InitPlan) -> tuple[Files, Files]:
    """Return the files for the whole team, and the files for this clone only."""
    shared_files: Files = {}
    local_files: Files = {}
    # Prettier reads the ignore file of the directory that it runs in.
    for directory in filter(_uses_prettier, (project.repository.worktree_root, project.root)):
        ignore_file = f"{directory}/{PRETTIER_IGNORE_FILE}"
        shared_files |= append_missing_lines(ignore_file, ".contracts/", MANIFEST_FILE)
    if plan.manifest.is_switched_off:
        return shared_files, local_files
    client = clients.load_client(clients.DEFAULT_CLIENT)
    shared_files |= agent_clients.build_shared_files(project, client)
    for path, data in agent_clients.build_local_files(project, client).items():
        # Some teams track a client's local settings.
        is_inside = path.startswith(project.root + "/")
        if is_inside and git.read_nul_fields(project.root, "ls-files", "--", path):
            shared_files[path] = data
        else:
            local_files[path] = data
    return shared_files, local_files


def _uses_prettier(directory: str) -> bool:
    if any(name.startswith(PRETTIER_CONFIG_PREFIXES) for name in os.listdir(directory)):
        return True
    return b'"prettier"' in (read_file(f"{directory}/package.json") or b"")


def _is_safe_to_commit(project: Project, path: str) -> bool:
    """Whether `path` is not ignored and has no uncommitted user content, which may be secret."""
    if git.is_ignored(path):
        return False
    if path.endswith(clients.LAUNCHERS):
        return True
    if path.endswith(PRETTIER_IGNORE_FILE):
        return not get_status(project.repository, [path])
    committed = client_settings.read_committed_file(path) or b""
    return client_settings.has_same_user_settings(path, committed, read_file(path) or b"")
