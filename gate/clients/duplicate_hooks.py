"""Deduplicates the hook calls of a client that runs every registration it finds.

Only the first registration answers: the client's own, then the default client's committed one, then
the uncommitted one.
"""

import os

from gate import clients
from gate.clients import LOCAL_MARK
from gate.git import store
from gate.git.repository import Repository
lazy from gate.clients import Client, Event
lazy from gate.clients.registration import find_registrations, read_json


def is_answered_elsewhere(client: Client, event: Event) -> bool:
    """Return whether an earlier registration than the running one answers `event`."""
    directory, is_local = client.get_workspace(event), LOCAL_MARK in os.environ
    earlier = [clients.load_client(client.GATED_BY or client.NAME).SETTINGS[0]]
    if is_local:
        earlier.append(clients.load_client(clients.DEFAULT_CLIENT).SETTINGS[0])
    has_earlier = any(_has_registration(f"{directory}/{name}", event) for name in earlier)
    if not has_earlier and event.name != "SessionStart":
        return False

    # A client may load its hooks only once, so the registration that was first at session start
    # keeps answering, even if a pull or `install` has since added an earlier one.
    marker_path = _get_marker_path(directory, f"{client.get_main_session(event)} {is_local}")
    if event.name != "SessionStart":
        return not os.path.exists(marker_path)
    if has_earlier:
        store.remove_file(marker_path)
    else:
        store.try_write(marker_path, b"")
    return has_earlier


def _has_registration(path: str, event: Event) -> bool:
    if not os.path.exists(path):
        return False

    return bool(find_registrations(read_json(path), event.name))


def _get_marker_path(directory: str, key: str) -> str:
    repository = Repository.discover(directory)
    if repository is None:
        return ""
    return f"{repository.state_directory}/sessions/first-{store.compute_checksum(key.encode()):x}"
