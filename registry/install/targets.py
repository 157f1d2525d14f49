"""`install` and `uninstall`. Each changes one target, and commits nothing."""

import os
import shlex
from dataclasses import dataclass, field

from gate import clients
from gate.core.models import CONFIG_FILE, MANIFEST_FILE, Entry
from gate.git import commit_check
from gate.git.files import read_file
from gate.settings.config import Config
from gate.settings.project import read_config, read_manifest
from registry.install import agent_clients, ci, clone, git_hook
from registry.install.git_hook import ManualStep
from registry.storage import transaction
from registry.storage.files import Files, write_files
from registry.storage.yaml_editor import set_config_values
from registry.workflow import reviewer_list
from registry.workflow.message import format_commit_message
from registry.workspace.errors import DeniedError
from registry.workspace.git_reader import get_author_email, get_branch, get_status
from registry.workspace.git_writer import GitWriter
from registry.workspace.preconditions import require_own_manifest, require_usable
from registry.workspace.project import Project

TARGETS = (*clients.INSTALLABLE_CLIENTS, "git", *ci.PROVIDERS)


@dataclass
class InstallResult:
    changed_paths: list[str] = field(default_factory=list)  # absolute
    commit_command: str = ""  # for the user to run, if teammates need any of the changed files
    manual_step: ManualStep | None = None  # the commit check does not run until it is done
    remaining_caller: str | None = None  # a user's file that still runs the commit check


@dataclass(frozen=True)
class CiPlan:
    """The changes that `install_ci` makes, so that the user can confirm them first."""

    provider: ci.Provider
    job_files: Files
    old_config: Config
    new_config: Config
    locked_entries: list[Entry]  # approved under old_config, but not under new_config

    @property
    def adds_reviewers(self) -> bool:
        return self.new_config.reviewers != self.old_config.reviewers


def install_hooks(project: Project, target: str) -> InstallResult:
    """Install `target`, a client's name or "git". Also restores a commit check that was lost."""
    repository, result = project.repository, InstallResult()
    _require_installable(project)
    with transaction.lock_repository(repository):
        if target != "git":
            client = clients.load_client(target)
            files = agent_clients.build_shared_files(project, client)
            files |= agent_clients.build_local_files(project, client)
            result.changed_paths += write_files(repository, files)
        result.changed_paths += git_hook.upgrade_hooks(repository)
        if target == "git" or commit_check.is_dropped(repository):
            hook_result = git_hook.install_hook(repository)
            if isinstance(hook_result, ManualStep):
                result.manual_step = hook_result
            else:
                result.changed_paths += hook_result
        return _finish_install(project, result, target)


def plan_ci(project: Project, provider: ci.Provider, source: ci.PackageSource) -> CiPlan:
    _require_installable(project)
    job_files = ci.build_job_files(project, provider, source)
    config = old_config = read_config(project.tree)
    defaults: dict[str, object] = {"entries": "files"}  # a CI provider runs no merge driver
    locked_entries = []
    if not config.reviewers:  # the job would accept anyone's approval of their own branch
        email = get_author_email(project.repository)
        config = reviewer_list.add_initial_reviewers(project, config, email)
        locked_entries = reviewer_list.list_invalidated_entries(project, config)
        defaults["approve_in_client"] = True  # its default is false once there are reviewers
    unset = {key: value for key, value in defaults.items() if not config.root.get(key)}
    return CiPlan(provider, job_files, old_config, set_config_values(config, unset), locked_entries)


def install_ci(project: Project, plan: CiPlan) -> InstallResult:
    files, config_path = dict(plan.job_files), f"{project.root}/{CONFIG_FILE}"
    with transaction.lock_repository(project.repository):
        if (read_file(config_path) or b"") != plan.old_config.data:
            raise DeniedError(f"{CONFIG_FILE} changed while this command ran. Run it again.")
        if plan.new_config.data != plan.old_config.data:
            files[config_path] = plan.new_config.data
        result = InstallResult(write_files(project.repository, files))
        return _finish_install(project, result, plan.provider)


def uninstall_target(project: Project, target: str) -> InstallResult:
    repository, result = project.repository, InstallResult()
    require_usable(repository)
    require_own_manifest(project)
    with transaction.lock_repository(repository):
        if target == "git":
            paths = git_hook.uninstall_hook(repository)
            result.remaining_caller = commit_check.PreCommitHook(repository).find_caller()
            paths += clone.unconfigure_clone(GitWriter(repository))
        elif target in ci.PROVIDERS:
            paths = write_files(repository, ci.build_uninstall_files(project, target))
        else:
            files = agent_clients.build_uninstall_files(project, clients.load_client(target))
            paths = write_files(repository, files)
    result.changed_paths = paths
    result.commit_command = _format_commit_command(project, paths, f"uninstall {target}")
    return result


def _require_installable(project: Project) -> None:
    require_usable(project.repository)
    require_own_manifest(project)
    if read_manifest(project.tree).is_switched_off:
        raise DeniedError(
            f"features.sdd_gate is false in {MANIFEST_FILE}, so no hook is installed. "
            "Set it to true."
        )


def _finish_install(project: Project, result: InstallResult, target: str) -> InstallResult:
    clone.configure_clone(GitWriter(project.repository))
    project.refresh_cache([])
    action = f"install {target}"
    result.commit_command = _format_commit_command(project, result.changed_paths, action)
    return result


def _format_commit_command(project: Project, paths: list[str], action: str) -> str:
    """Return the command that commits those of `paths` that teammates need, or ""."""
    repository, config = project.repository, read_config(project.tree)
    root = repository.worktree_root + "/"
    private = (commit_check.PreCommitHook(repository).directory + "/", root + ".git/")
    shared = [path for path in paths if path.startswith(root) and not path.startswith(private)]
    changed = get_status(repository, shared, ignored=False) if shared else {}
    names = [os.path.relpath(root + name) for name in changed]
    if not names:
        return ""
    subject = format_commit_message(config.commit_subject, get_branch(repository), [], action)
    commit = ["git", "commit", "-m", subject.strip()]
    if config.signoff:
        commit.append("--signoff")
    return f"git add {shlex.join(names)} && {shlex.join([*commit, *names])}"
