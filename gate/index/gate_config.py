"""The gate's configuration files, which no contract or exemption opens to an agent."""

from gate import clients
from gate.clients import LAUNCHERS
from gate.core.models import (
    AGENT_SETTINGS_RULE,
    CONFIG_FILE,
    ENTRIES_DIRECTORY,
    MANIFEST_FILE,
)
from gate.core.records import is_record_file
from gate.settings.entries import ENTRY_FILE_SUFFIXES

CLIENT_SETTINGS = tuple(
    file for client in clients.list_installable_clients() for file in client.SETTINGS
)
_IN_GIT_DIR = "{config,config.worktree,hooks,contracts,contracts-withdrawals,info/attributes}"
# Each is a glob, and the phrase that a reason gives for it. They hold at any depth, because a
# client or a command may be started in any directory.
GATE_CONFIG_RULES = (
    (f"**/{MANIFEST_FILE}", "the manifest"),
    ("**/.contracts", "the config and the records"),
    *((f"**/{file}", "the launcher") for file in LAUNCHERS),
    *((f"**/{file}", AGENT_SETTINGS_RULE) for file in CLIENT_SETTINGS),
    (f"**/.git/{_IN_GIT_DIR}", "git's config and hooks"),
    (f"**/.git/{{worktrees,modules}}/**/{_IN_GIT_DIR}", "git's config and hooks"),
)


def is_project_file(path: str) -> bool:
    """Return whether the project that `path` is relative to uses it as configuration."""
    if path.startswith(ENTRIES_DIRECTORY + "/"):
        return path.endswith(ENTRY_FILE_SUFFIXES)
    return is_record_file(path) or path in (
        MANIFEST_FILE,
        CONFIG_FILE,
        *LAUNCHERS,
        *CLIENT_SETTINGS,
    )
