"""Adds and removes reviewers."""

import os
from dataclasses import dataclass, field
from typing import Any

from gate.core.models import CONFIG_FILE, Entry
from gate.core.policy import parse_public_key
from gate.core.state import read_evaluation
from gate.core.text import format_timestamp
from gate.git.files import read_file
from gate.settings.config import Account, Config, get_reviewer_email
from gate.settings.project import read_config
from gate.settings.yaml_tree import decode_text
from registry.storage.yaml_editor import YamlEditor
from registry.storage.yaml_format import encode_like
from registry.workflow.change import get_target_project, start_change
from registry.workspace.errors import CommandError, DeniedError, raise_first_error
from registry.workspace.project import Project

MAX_KEY_BYTES = 1 << 16
Reviewer = dict[str, list[str]]  # their groups and keys, as the config has them


@dataclass
class ReviewerEdit:
    email: str
    is_removal: bool = False
    groups: list[str] = field(default_factory=list)  # added to those that they have
    keys: list[str] = field(default_factory=list)  # in place of any that they have
    account: Account | None = None  # in place of theirs

    @property
    def verb(self) -> str:
        return "remove" if self.is_removal else "add"


def read_public_key(file: str) -> str:
    """Return the SSH public key in `file` + ".pub", or else in `file`."""
    for path in (file + ".pub", file):
        if key := parse_public_key(
            decode_text(read_file(os.path.expanduser(path), MAX_KEY_BYTES) or b"")
        ):
            return key
    raise CommandError(
        f"{file} is not an SSH public key. Name a .pub file, as ssh-keygen writes it."
    )


def plan_edit(project: Project, edit: ReviewerEdit) -> Config:
    """Return the config as `edit` would leave it, without writing it."""
    config, email = read_config(get_target_project(project).tree), edit.email.strip().lower()
    raise_first_error(config.diagnostics)
    if not "".join([email, *edit.groups]).isprintable():
        raise CommandError("an email or a group has characters that are not text. Type it again.")
    reviewers = dict(config.reviewers)
    if not edit.is_removal:
        old = reviewers.get(email, {"groups": [], "keys": []})
        groups = list(dict.fromkeys(old["groups"] + edit.groups))
        reviewers[email] = {"groups": groups, "keys": edit.keys or old["keys"]}
    elif reviewers.pop(email, None) is None:
        raise CommandError(f"{email} is not a reviewer. `contracts reviewers` lists it.")
    after = _replace_reviewer(config, email, reviewers.get(email), edit.account)
    if after.diagnostics:  # with no line, since this text is never written
        raise CommandError(after.diagnostics[0].message)
    accounts = config.accounts | ({email: edit.account} if edit.account else {})
    accounts = {other: account for other, account in accounts.items() if other in reviewers}
    if (after.reviewers, after.accounts) != (reviewers, accounts):
        raise CommandError(
            "other reviewers inherit from this one. Edit the file by hand.", CONFIG_FILE
        )
    required = project.registry.summary["required"]
    # A reviewer list that is below its quorum already may grow one reviewer at a time.
    is_growing = not edit.is_removal and config.check_quorum_reachable(
        config.build_policy(required)
    )
    if (
        quorum_error := after.check_quorum_reachable(after.build_policy(required))
    ) and not is_growing:
        raise DeniedError(f"the reviewer list could never reach its quorum: {quorum_error.message}")
    return after


def _replace_reviewer(
    config: Config, email: str, reviewer: Reviewer | None, account: Account | None = None
) -> Config:
    """Return `config` with `email` set to `reviewer`, or removed if that is None."""
    editor = YamlEditor(config.text, CONFIG_FILE)
    old = [node for node in config.root.get_items("reviewers") if get_reviewer_email(node) == email]
    fields: dict[str, Any] = {key: value for key, value in (reviewer or {}).items() if value}
    old_fields: dict[str, Any] = dict(config.reviewers.get(email, {}))
    if old_account := config.accounts.get(email):
        old_fields |= {"login": old_account.login, "account_id": old_account.id}
    if account := account or old_account:
        fields |= {"login": account.login, "account_id": account.id}
    if reviewer is None:
        editor.update_list(config.root, "reviewers", old, [])
    elif old and old[0].kind == "map" and not {"key", "group"} & old[0].value.keys():
        for key, value in fields.items():
            if value != old_fields.get(key):
                editor.set_value(old[0], key, value)
    else:
        editor.update_list(config.root, "reviewers", old, [{"email": email, **fields}])
    return Config(encode_like(config.data, editor.apply_edits(), CONFIG_FILE))


def add_initial_reviewers(project: Project, config: Config, email: str) -> Config:
    """Return `config`, which has no reviewers, with `email` as a reviewer.

    `require_approval_by` takes effect with the first reviewer, so the emails in it are added too.
    If it has only groups, `email` joins the first one. Otherwise nobody could approve.
    """
    raise_first_error(config.diagnostics)
    required = [name for name in project.registry.summary["required"] if name]
    required_emails = [name.lower() for name in required if "@" in name[1:]]
    groups = [] if required_emails else required[:1]
    for reviewer in dict.fromkeys([email.lower(), *required_emails]):
        config = _replace_reviewer(config, reviewer, {"groups": groups})
        if config.diagnostics:
            raise CommandError(f"cannot add reviewer '{reviewer}': {config.diagnostics[0].message}")
    return config


def list_invalidated_entries(project: Project, after: Config) -> list[Entry]:
    registry = project.registry
    policy = after.build_policy(registry.summary["required"])
    return [
        entry
        for entry in registry.list_approved_entries()
        if read_evaluation(registry.tree, entry, policy, format_timestamp()).state != "approved"
    ]


def commit_edit(project: Project, edit: ReviewerEdit) -> bool:
    """Commit `edit`. Return False if it changes nothing."""
    with start_change(project) as change:
        after = plan_edit(project, edit)
        if after.data == read_config(change.project.tree).data:
            return False
        change.write_file(CONFIG_FILE, after.data)
        change.commit(f"{edit.verb} reviewer {edit.email}")
    return True
