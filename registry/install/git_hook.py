"""Installs the pre-commit check. It renames no hook, and edits only hooks private to the clone."""

import os
import re
import stat
from typing import NamedTuple

from gate import git
from gate.core.models import MANIFEST_FILE
from gate.git import commit_check
from gate.git.commit_check import CONFIG_HOOK, MARK, SCRIPT, PreCommitHook, read_script
from gate.git.repository import Repository
from registry.storage.files import Files, write_file, write_files
from registry.workspace.errors import DeniedError
from registry.workspace.git_reader import get_config
from registry.workspace.git_writer import GitWriter

WARN_NOT_CHECKED = (
    'echo "contracts is not installed or cannot start, so this commit was not checked." >&2'
)
# An interpreter that cannot import this package exits with 1, as a failed check does.
# `--version` distinguishes the two.
CHECK_COMMAND = (
    "if contracts --version >/dev/null 2>&1; then contracts check --staged || exit; "
    f"else {WARN_NOT_CHECKED}; fi"
)
HOOK_BODY = f"""\
manifests=':(glob)**/{MANIFEST_FILE}'
[ -n "$(git ls-files "$manifests"; git diff --cached --name-only -- "$manifests")" ] || exit 0

contracts=$(git config --local contracts.command)
for contracts in "$contracts" "$(command -v contracts)"; do
    "$contracts" --version >/dev/null 2>&1 && exec "$contracts" check --staged
done
{WARN_NOT_CHECKED}
exit 0
"""
HOOK_SCRIPT = f"""\
#!/bin/sh
{MARK} `contracts uninstall git` removes it.

# A branch from before the gate has nothing to check.
{HOOK_BODY}"""
# Other hooks may be symlinks to the user's script, so this line tests the name in $0.
CALL_LINE = f'case ${{0##*/}} in pre-commit*) "${{0%/*}}/{SCRIPT}" || exit; esac {MARK}\n'
SHELL_SHEBANG = re.compile(r"#! ?\S*(/|/env +)(sh|bash|dash|ksh|zsh)( .*)?\n")
# The pre-commit framework and lefthook rename an existing hook.
HOOK_NAMES = ("pre-commit", "pre-commit.legacy", "pre-commit.old", SCRIPT)


class ManualStep(NamedTuple):
    """A line that the user has to add, because the hooks are not private to the clone."""

    reason: str
    location: str
    line: str


def install_hook(repository: Repository) -> list[str] | ManualStep:
    """Make git run the check. Returns the changed paths, or the step that is left to the user."""
    hook = PreCommitHook(repository)
    if hook.find_caller():
        return []
    path = hook.find_legacy_hook() or hook.path
    if step := _find_manual_step(repository, hook, path):
        return _install_config_hook(repository) or step
    text = read_script(path)
    if _is_gate_script(text):
        os.chmod(path, os.stat(path).st_mode | stat.S_IXUSR)
        return [path]
    if not os.path.lexists(path):
        return write_files(repository, {path: HOOK_SCRIPT.encode()})
    if not os.access(path, os.X_OK):
        raise DeniedError(
            f"git skips {path}, which is not executable. "
            "Remove it or make it executable, then run this again."
        )
    shebang, _, body = text.replace(CALL_LINE, "").partition("\n")
    files: Files = {
        f"{hook.directory}/{SCRIPT}": HOOK_SCRIPT.encode(),
        path: os.fsencode(f"{shebang}\n{CALL_LINE}{body}"),
    }
    return write_files(repository, files)


def _install_config_hook(repository: Repository) -> list[str]:
    """Add the check to the clone's config, if git would run it. Returns the changed paths."""
    settings = {f"{CONFIG_HOOK}.command": HOOK_BODY, f"{CONFIG_HOOK}.event": "pre-commit"}
    options = [word for key, value in settings.items() for word in ("-c", f"{key}={value}")]
    names = commit_check.list_config_hooks(repository.worktree_root, *options)
    if CONFIG_HOOK.removeprefix("hook.") not in names:
        return []
    for key, value in settings.items():
        GitWriter(repository).run("config", "--local", "--replace-all", key, value)
    return [repository.common_dir + "/config"]


def upgrade_hooks(repository: Repository) -> list[str]:
    """Rewrite each outdated hook of the gate, and keep it as NAME.bak. Returns the paths."""
    directory = PreCommitHook(repository).directory
    if _is_shared(repository, directory):
        return []
    files: Files = {}
    for name in HOOK_NAMES:
        path = f"{directory}/{name}"
        text = read_script(path)
        if _is_gate_script(text) and HOOK_BODY not in text and os.access(path, os.X_OK):
            files[path + ".bak"] = os.fsencode(text)
            files[path] = HOOK_SCRIPT.encode()
    return write_files(repository, files)


def uninstall_hook(repository: Repository) -> list[str]:
    """Remove the check, also from `.git/hooks` if core.hooksPath is set. Returns the paths."""
    directories = dict.fromkeys(
        [PreCommitHook(repository).directory, repository.common_dir + "/hooks"]
    )
    changed = []
    for path in [f"{directory}/{name}" for directory in directories for name in HOOK_NAMES]:
        text = read_script(path)
        if CALL_LINE in text:
            write_file(path, os.fsencode(text.replace(CALL_LINE, "")))
        elif MARK in text:
            os.unlink(path)
        else:
            continue
        changed.append(path)
    if get_config(repository, f"{CONFIG_HOOK}.command", "--local"):
        GitWriter(repository).run("config", "--local", "--remove-section", CONFIG_HOOK)
        changed.append(repository.common_dir + "/config")
    commit_check.mark_uninstalled(repository)
    return changed


def _is_gate_script(text: str) -> bool:
    return MARK in text and CALL_LINE not in text


def _find_manual_step(repository: Repository, hook: PreCommitHook, path: str) -> ManualStep | None:
    root = repository.worktree_root + "/"
    if script := hook.find_husky_script():
        location = f"the start of {script.removeprefix(root)}"
        return ManualStep("husky manages this repository's hooks", location, CHECK_COMMAND)
    if configs := hook.find_lefthook_configs():
        location = f"`commands` under `pre-commit` in {configs[0].removeprefix(root)}"
        line = f"contracts: {{ run: '{CHECK_COMMAND}' }}"
        return ManualStep("lefthook manages this repository's hooks", location, line)

    location = f"{path.removeprefix(root)} (an executable shell script), below its #! line"
    if _is_shared(repository, hook.directory):
        # Only a clone that ran `contracts install` has this setting.
        line = f'[ -z "$(git config --local contracts.command)" ] || {CHECK_COMMAND}'
        return ManualStep("other repositories may use the same hooks", location, line)
    directory = os.path.realpath(hook.directory)
    if f"{directory}/".startswith(root) and git.read_nul_fields(root, "ls-files", "--", directory):
        return ManualStep("the hooks are tracked, so they are the team's", location, CHECK_COMMAND)
    text = read_script(path)
    if text and not SHELL_SHEBANG.match(text):
        location = f"{path.removeprefix(root)}, as a command whose failure stops the commit"
        line = f"sh -c '{CHECK_COMMAND}'"
        return ManualStep("the existing hook is not a shell script", location, line)
    if os.path.islink(path):
        return ManualStep("the existing hook is a symlink", location, CHECK_COMMAND)
    return None


def _is_shared(repository: Repository, hooks_directory: str) -> bool:
    """Whether other repositories may use `hooks_directory`."""
    scope = get_config(repository, "core.hooksPath", "--show-scope").partition("\t")[0]
    if scope in ("global", "system"):
        return True
    roots = (repository.worktree_root, repository.common_dir)
    prefixes = tuple(os.path.realpath(root) + "/" for root in roots)
    return not f"{os.path.realpath(hooks_directory)}/".startswith(prefixes)
