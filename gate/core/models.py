"""The types and constants that the whole program shares."""

lazy from typing import Literal

lazy from gate.core.errors import Diagnostic

type Mode = Literal["block", "warn", "off"]
# As written in a contract's entry.
type Status = Literal["draft", "proposed", "approved", "rejected", "revoked", "closed"]
# As computed from the records.
type State = Literal[Status, "stale", "expired", "unrecorded", "invalid"]
type Action = Literal["draft", "amend", "propose", "approve", "allow", "reject", "revoke", "close"]
type Verdict = Literal["allow", "warn", "block"]
type Reason = Literal[
    "off",
    "own-file",
    "exempt",
    "unprotected",
    "approved",
    "conflicted",
    "withdrawn",
    "unapproved",
    "uncovered",
]
type Via = Literal["terminal", "script", "claude", "review"]  # where an approval was given
type Task = Literal[
    "fix", "plan", "ratification"
]  # an approval with neither is a design, and covers any commit
type Acceptance = Literal["passed", "unfinished"]  # how a contract with check commands was closed

MANIFEST_FILE = "project.manifest.yaml"
CONFIG_FILE = ".contracts/config.yaml"
RECORDS_DIRECTORY = ".contracts/records"
ENTRIES_DIRECTORY = ".contracts/entries"

STATUSES: tuple[Status, ...] = ("draft", "proposed", "approved", "rejected", "revoked", "closed")
STATES: tuple[State, ...] = (*STATUSES, "stale", "expired", "unrecorded", "invalid")
FINISHED_STATES: tuple[State, ...] = ("closed", "revoked", "rejected")
MODES: tuple[Mode, ...] = ("block", "warn", "off")
HUMAN_ONLY_COMMANDS = (
    "retire",
    "approve",
    "allow",
    "reject",
    "revoke",
    "review",
    "record",
    "sync",
    "uninstall",
    "reviewers add",
    "reviewers remove",
)
AGENT_SETTINGS_RULE = "an agent's settings"  # `Decision.rule` for a client's settings file
OWNERS_RULE = "the code owners"  # `Decision.rule` for CODEOWNERS
NEVER = "~"  # sorts after every timestamp


class Entry:
    """One contract in the registry. An entry with an `error` allows no path."""

    def __init__(
        self,
        id: str,
        scope: list[str],
        status: Status,
        path: str | None = None,
        error: Diagnostic | None = None,
        line: int = 0,
        file: str = MANIFEST_FILE,
        task_ends: str | None = None,
    ) -> None:
        self.id = id
        self.scope = scope
        self.status = status
        self.path = path
        self.error = error
        self.line = line
        self.file = file
        # A copy of its task approval's expiry, so that the records of an old one need not be read.
        self.task_ends = task_ends

    def get_comparison_key(self) -> tuple[object, ...]:
        """Return the entry's content, ignoring its location and the order of its globs."""
        return (
            self.id,
            frozenset(self.scope),
            self.status,
            self.path,
            bool(self.error),
            self.task_ends,
        )

    def may_be_open(self, now: str) -> bool:
        return self.status == "approved" and now < (self.task_ends or NEVER)

    def replace(self, **fields: object) -> Entry:
        return Entry(**{**vars(self), **fields})


class ContractEvaluation:
    """A contract's state, and the approvals that count towards it."""

    def __init__(
        self,
        state: State,
        detail: str = "",
        has_records: bool = False,
        has_quorum: bool = False,
        approvers: tuple[str, ...] = (),
        missing_approval_count: int = 0,
        candidates: tuple[str, ...] = (),
        expires: str | None = None,
        valid_interval: tuple[str, str] = ("", NEVER),
        needs_reviewer: bool = False,
        lacks_document: bool = False,
        task: Task | None = None,
        sessions: tuple[str, ...] = (),
        title: str = "",
        end_commit: str = "",
    ) -> None:
        self.state = state
        self.detail = detail
        self.has_records = has_records
        self.has_quorum = has_quorum  # a quorum is live, whatever the status says
        self.approvers = approvers  # of a closed contract, those who had approved it by then
        self.missing_approval_count = missing_approval_count
        self.candidates = candidates  # reviewers whose approval would add to the count
        self.expires = expires
        self.valid_interval = valid_interval  # no approval expires within it
        self.needs_reviewer = needs_reviewer  # no remaining reviewer is eligible
        self.lacks_document = lacks_document
        self.task = task
        self.sessions = (
            sessions  # the hashes of those that it is open to; none if it is open to all
        )
        self.title = title  # of a task approval
        self.end_commit = end_commit  # the commit that used a small fix
