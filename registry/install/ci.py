"""The CI job that checks each pull request, for GitHub Actions and for GitLab."""

import json
import os
import posixpath
import re
import shlex
from dataclasses import dataclass
from typing import Literal
from urllib.parse import urlsplit

from gate.core.derived_trees import is_same_content
from gate.core.models import MANIFEST_FILE
from gate.git.files import read_file
from gate.settings import yaml_tree
from registry.install.github_workflows import WORKFLOWS
from registry.storage.files import Files
from registry.workspace.errors import CommandError, DeniedError
from registry.workspace.project import Project

type Provider = Literal["github", "gitlab"]

PROVIDERS: tuple[Provider, ...] = ("github", "gitlab")
JOB_FILES: dict[Provider, str] = {
    "github": ".github/workflows/contracts.yml",
    "gitlab": ".gitlab/contracts.gitlab-ci.yml",
}
GITLAB_PIPELINE = ".gitlab-ci.yml"
GITLAB_INCLUDE = f"- local: {JOB_FILES['gitlab']}"
PYTHON_VERSION = "3.15"
GITHUB_BASE = (
    "${{ github.event.merge_group.base_sha || format('refs/remotes/origin/{0}', github.base_ref) }}"
)
GITLAB_JOB = """\
%mark Require that pipelines succeed, and
# have CODEOWNERS guard this file: a merge request runs its own copy of it.
contracts:
  stage: %stage
  needs: []
  image: python:%python_version
  inherit:
    default: [tags]
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    GIT_DEPTH: "0"
  script:
    - |
      BASE="refs/remotes/origin/$CI_MERGE_REQUEST_TARGET_BRANCH_NAME"
      git fetch origin "+refs/heads/$CI_MERGE_REQUEST_TARGET_BRANCH_NAME:$BASE"
    - |
      # From outside the change, so that it has no say in what checks it.
      SOURCE=%source
      %change_directory
      pip install "$SOURCE"
      cd "$CI_PROJECT_DIR"
    - contracts check --base "$BASE"
    - |
      %verify_commands
"""
NEW_GITLAB_PIPELINE = f"include:\n  {GITLAB_INCLUDE}\n".encode()
CD_TO_EMPTY_DIRECTORY = 'cd "$(mktemp -d)"'
CD_TO_BASE_WORKTREE = 'base=$(mktemp -d); git worktree add --detach "$base" "$BASE"; cd "$base"'
SOURCE_HINT = "Give a git URL, or a path in the repository."


@dataclass(frozen=True)
class PackageSource:
    """Where CI installs this tool from."""

    requirement: str  # in pip's syntax

    @classmethod
    def parse(cls, argument: str) -> PackageSource:
        text = argument.strip()
        if not text or text[0] == "-" or "${{" in text or not text.isprintable():
            raise CommandError(f"cannot install from '{argument}'. {SOURCE_HINT}")
        if scp_like := re.fullmatch(r"([\w.-]+@[\w.-]+):(.+)", text):
            text = f"ssh://{scp_like[1]}/{scp_like[2]}"
        if "://" in text:
            return cls(_parse_url(text))
        return cls(_parse_path(text))

    @property
    def is_path(self) -> bool:
        return "://" not in self.requirement

    @property
    def needs_key(self) -> bool:
        return "ssh://" in self.requirement


def _parse_path(text: str) -> str:
    path = posixpath.normpath(text)
    if path[0] in "/~" or path.split("/")[0] == "..":
        raise CommandError(f"CI cannot reach {text}. {SOURCE_HINT}")
    if path == ".":
        return path
    if "/" not in text and not text.endswith((".whl", ".tar.gz")):
        raise CommandError(
            f"this tool is on no package index. Give a git URL, or a path such as ./{text}."
        )
    return "./" + path


def _parse_url(text: str) -> str:
    url = urlsplit(text.rpartition(" @ ")[2])
    if url.password or (url.username and "http" in url.scheme):
        raise CommandError(
            "that URL holds a credential, which would be committed. Give it without one."
        )
    is_archive = url.path.endswith((".whl", ".tar.gz", ".zip"))
    if text.startswith("git+") or " @ " in text or is_archive:
        return text
    return "git+" + text


def build_job_files(project: Project, provider: Provider, source: PackageSource) -> Files:
    """The files are the repository's, so they keep the other projects that they have."""
    worktree_root, directory = project.repository.worktree_root, "./" + project.prefix
    if "${{" in directory or not directory.isprintable():
        raise CommandError(f"a CI job cannot name the directory {directory}. Rename it.")
    directories = sorted({directory, *_list_installed_directories(project, provider)})
    commands = [f"contracts -C {shlex.quote(one)}" for one in directories]
    fields = {
        "mark": [_format_marker(provider)],
        "change_directory": [CD_TO_BASE_WORKTREE if source.is_path else CD_TO_EMPTY_DIRECTORY],
        "python_version": [PYTHON_VERSION],
        "verify_commands": [f"{command} verify" for command in commands],
        "record_commands": [f'{one} record --pull-request "$PULL_REQUEST"' for one in commands],
    }
    if provider == "github":
        fields |= {"base": [GITHUB_BASE], "source": [_quote_yaml(source.requirement)]}
    else:
        fields["source"] = [shlex.quote(source.requirement)]
        fields["stage"] = [_quote_yaml(_choose_gitlab_stage(project))]
    files: Files = {
        path: _render_template(template, fields).encode()
        for path, template in _get_templates(project, provider).items()
    }
    if provider == "gitlab" and _read_gitlab_pipeline(project) is None:
        files[f"{worktree_root}/{GITLAB_PIPELINE}"] = NEW_GITLAB_PIPELINE
    return files


def _render_template(template: str, fields: dict[str, list[str]]) -> str:
    """Replace each `%name` with its lines, all at the indentation of the first."""
    return re.sub(
        r"( *)%(\w+)",
        lambda match: "\n".join(match[1] + line for line in fields[match[2]]),
        template,
    )


def _list_installed_directories(project: Project, provider: Provider) -> list[str]:
    """Return the directories that the existing job verifies, and that still have a manifest."""
    worktree_root = project.repository.worktree_root
    text = yaml_tree.decode_text(read_file(f"{worktree_root}/{JOB_FILES[provider]}") or b"")
    try:
        directories = [shlex.split(one)[0] for one in re.findall(r"contracts -C (.+) verify", text)]
        # Earlier releases had the directory in a variable.
        directories += map(json.loads, re.findall(r'PROJECT: (".*")', text))
    except ValueError, IndexError:
        raise CommandError(
            f"cannot read the projects in {JOB_FILES[provider]}. Remove it, then run this again."
        ) from None
    return [one for one in directories if os.path.isfile(f"{worktree_root}/{one}/{MANIFEST_FILE}")]


def build_uninstall_files(project: Project, provider: Provider) -> Files:
    files: Files = dict.fromkeys(_get_templates(project, provider))
    directory = "./" + project.prefix
    if set(_list_installed_directories(project, provider)) - {directory}:
        own_line = re.escape(f"contracts -C {shlex.quote(directory)} ".encode())
        texts = {path: read_file(path) for path in files}
        return {p: re.sub(rb"(?m)^ *%b.*\n" % own_line, b"", t) for p, t in texts.items() if t}
    if provider == "gitlab" and is_same_content(
        _read_gitlab_pipeline(project), NEW_GITLAB_PIPELINE
    ):
        files[f"{project.repository.worktree_root}/{GITLAB_PIPELINE}"] = None
    elif provider == "gitlab" and is_included_in_gitlab_pipeline(project):
        raise DeniedError(
            f"{GITLAB_PIPELINE} includes {JOB_FILES[provider]}, and would break without it. "
            "Remove that line, then run this again."
        )
    return files


def is_included_in_gitlab_pipeline(project: Project) -> bool:
    lines = (_read_gitlab_pipeline(project) or b"").splitlines()
    return any(JOB_FILES["gitlab"].encode() in line.partition(b"#")[0] for line in lines)


def _read_gitlab_pipeline(project: Project) -> bytes | None:
    return read_file(f"{project.repository.worktree_root}/{GITLAB_PIPELINE}")


def _format_marker(provider: Provider) -> str:
    return f"# Written by `contracts install {provider}`."


def _quote_yaml(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _get_templates(project: Project, provider: Provider) -> dict[str, str]:
    """Return the templates by absolute path. Raise CommandError if a user's file is there."""
    templates = WORKFLOWS if provider == "github" else {JOB_FILES[provider]: GITLAB_JOB}
    root = project.repository.worktree_root
    for name in templates:
        existing = read_file(f"{root}/{name}")
        if existing and _format_marker(provider).encode() not in existing:
            raise CommandError(
                f"{name} was not written by this command. Move it away, then run this again."
            )
    return {f"{root}/{name}": template for name, template in templates.items()}


def _choose_gitlab_stage(project: Project) -> str:
    """Return an existing stage. GitLab runs no pipeline whose jobs are all in `.pre`."""
    text = yaml_tree.decode_text(_read_gitlab_pipeline(project) or b"")
    body = re.split(r"(?m)^---\s*$", text)[-1]  # a `spec` header is a document of its own
    stages = yaml_tree.parse_yaml(body, GITLAB_PIPELINE).get("stages")
    if stages is None:
        return "test"
    names = [stage.text for stage in stages.to_list()]
    return next((name for name in names if name not in ("", ".pre", ".post")), "test")
