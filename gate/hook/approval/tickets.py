"""Single-use tickets, by which the hook proves the user's approval to `contracts dialog`.

A ticket is stored in the git directory under the hash of a secret that only the hook's child
process receives. Running the command from a shell therefore records nothing.
"""

import os
lazy from typing import TypedDict

from gate.core.fast_imports import compute_sha256
from gate.git import store
from gate.hook.approval.offers import pop_value
lazy from gate.core.models import Via
lazy from gate.git.repository import Repository
lazy from gate.hook.approval.offers import Terms

TYPE_CHECKING = False
if TYPE_CHECKING:

    class Ticket(TypedDict):
        terms: Terms
        via: Via


def issue_ticket(repository: Repository, ticket: Ticket) -> str:
    """Store `ticket`, and return its secret."""
    secret = os.urandom(32).hex()
    store.write_atomically(_get_ticket_path(repository, secret), store.pack_value(ticket))
    return secret


def redeem_ticket(repository: Repository, secret: str) -> Ticket | None:
    ticket: Ticket | None = pop_value(_get_ticket_path(repository, secret))
    return ticket


def _get_ticket_path(repository: Repository, secret: str) -> str:
    return f"{repository.state_directory}/ticket-{compute_sha256(ascii(secret).encode())}"
