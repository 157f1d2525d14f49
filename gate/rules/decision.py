"""A loaded registry, and its decision on a path."""

lazy from collections.abc import Callable, Iterable, Iterator
lazy from typing import TypedDict

from gate.core.errors import Diagnostic, InvalidFileError
from gate.core.models import ContractEvaluation, Entry, Mode, Reason, State, Status, Verdict
from gate.globs.matcher import Matcher, count_below
lazy from gate.core.fast_imports import compute_sha256
lazy from gate.core.file_tree import FileTree
lazy from gate.core.policy import Policy, Verifier
lazy from gate.core.state import read_evaluation
lazy from gate.globs.matcher import Lookup
lazy from gate.globs.table import compile_globs
lazy from gate.rules import ownership
lazy from gate.rules.ownership import OwnerRule, OwnerRules

TYPE_CHECKING = False
if TYPE_CHECKING:

    class Summary(TypedDict):
        """The settings, for the session context and the status screen."""

        protected: list[str]
        exempt: list[str]
        required: list[str]
        faults: list[str]


type FixEnd = tuple[str, tuple[str, ...]]  # the id of the commit, and the approvers
type FindFixEnd = Callable[[Registry, Entry], FixEnd | None]

# Every other reason refuses, so a new one is safe until it is listed here.
ALLOWING_REASONS: tuple[Reason, ...] = (
    "off",
    "exempt",
    "unprotected",
    "approved",
    "conflicted",
    "withdrawn",
)
STRICTNESS: dict[Verdict, int] = {"allow": 0, "warn": 1, "block": 2}


class IndexHeader:
    """The part of an index that every decision reads."""

    def __init__(
        self,
        mode: Mode,
        is_kit: bool,
        ignore_case: bool,
        section_ends: tuple[int, int, int, int, int],
        policy_hash: str,
        error: str,
        approve_in_client: bool,
        owners_paths: list[str],
    ) -> None:
        self.mode = mode
        self.is_kit = is_kit
        self.ignore_case = ignore_case  # paths are compared without case
        # The end indexes of: gate config files, exemptions, protected, approved and all entries.
        self.section_ends = section_ends
        self.policy_hash = policy_hash
        self.error = error  # the first error that affects every path
        self.approve_in_client = approve_in_client  # a person may approve in the agent's own dialog
        self.owners_paths = owners_paths  # where CODEOWNERS may be; empty with no owners


class Decision:
    """Shared by all the paths that match the same globs and have the same owners."""

    def __init__(
        self,
        registry: Registry,
        reason: Reason,
        rule: str | None,
        entry_indexes: tuple[int, ...] = (),
        owner_rule: OwnerRule | None = None,
    ) -> None:
        self.registry = registry
        self.reason = reason
        self.rule = rule
        self.entry_indexes = entry_indexes  # of the covering contracts
        self.owner_rule = owner_rule  # of the path's owners
        self.verdict: Verdict = "block"
        if reason in ALLOWING_REASONS:
            self.verdict = "allow"
        elif registry.mode == "warn":
            self.verdict = "warn"
        # Among allowing decisions, the more informative one sorts higher.
        self.strictness = STRICTNESS[self.verdict], reason != "unprotected"

    def list_contracts(self) -> list[Entry]:
        return self.registry.list_entries(self.entry_indexes)

    def iter_approved_contracts(self) -> Iterator[Entry]:
        """Yield the approved contracts that allow these paths, newest first."""
        if self.reason != "approved":
            return iter(())
        return self.registry.iter_approved_entries(self.entry_indexes, self.owner_rule)


class PathDecision:
    """A decision, and its `path` relative to the project root of the decision's registry."""

    __slots__ = ("decision", "path")

    def __init__(self, decision: Decision, path: str) -> None:
        self.decision = decision
        self.path = path


class Registry:
    def __init__(
        self, table: Lookup, tree: FileTree, project_root: str, now: str, verify_signature: Verifier
    ) -> None:
        """`table` is an index from `gate.index.compiler`."""
        if unusable := table.get("unusable"):
            raise InvalidFileError(*unusable)
        self._table = table
        self._verify_signature = verify_signature
        self._tree = tree
        self.project_root = project_root
        self.now = now
        self.header = IndexHeader(**table.get("head"))
        self.mode = self.header.mode
        self.session: str | None = None  # of the agent that asks; None for a command
        self.session_hash = ""  # as a record holds it; derived from `session` if that is set
        self.find_fix_end: FindFixEnd = lambda registry, entry: None  # by default, no history
        self.is_fallback = False  # True if it replaces an invalid manifest
        self.matcher = Matcher(table, self.header.ignore_case)
        (
            self._gate_config_end,
            self._exempt_end,
            self._protected_end,
            self._approved_end,
            self._entries_end,
        ) = self.header.section_ends
        self._decisions: dict[tuple[tuple[int, ...], OwnerRule | None], Decision] = {}
        self._last: tuple[tuple[int, ...], OwnerRule | None, Decision] | None = None
        self._evaluations: dict[tuple[str, str, int], ContractEvaluation] = {}
        self._fix_evaluations: dict[str, ContractEvaluation] = {}
        self._unusable_indexes: set[int] = set()  # see `iter_usable_entries`
        self._gated_matcher: Matcher | None = None
        self._ownership: OwnerRules | None = None
        if table.get("owners prefix") is not None:
            self._ownership = ownership.OwnerRules(table, self.header.ignore_case)

    @property
    def tree(self) -> FileTree:
        """The file tree that holds the records and documents."""
        return self._tree

    def is_current_for(self, path: str) -> bool:
        """Return False if a file that affects `path` has changed since the registry was loaded."""
        return True

    def decide_path(self, path: str) -> Decision:
        rule_indexes, owner_rule = self.matcher.find_matches(path), self.find_owner_rule(path)
        # A directory's files share one tuple, and a long one is slow to hash.
        if (
            self._last is None
            or self._last[0] is not rule_indexes
            or self._last[1] is not owner_rule
        ):
            if (rule_indexes, owner_rule) not in self._decisions:
                self._decisions[rule_indexes, owner_rule] = self._compute_decision(
                    rule_indexes, owner_rule
                )
            self._last = rule_indexes, owner_rule, self._decisions[rule_indexes, owner_rule]
        return self._last[2]

    def _compute_decision(
        self, rule_indexes: tuple[int, ...], owner_rule: OwnerRule | None
    ) -> Decision:
        rules = count_below(rule_indexes, self._protected_end)
        covering = rule_indexes[rules:]
        if self.mode == "off":
            return Decision(self, "off", "the gate is off", covering)
        if not rules:
            return Decision(self, "unprotected", None, covering)
        rule = self._table.get(f"#{rule_indexes[0]}")
        if rule_indexes[0] < self._gate_config_end:
            return Decision(self, "own-file", rule)
        if rule_indexes[0] < self._exempt_end:
            return Decision(self, "exempt", rule, covering)
        if any(self.iter_approved_entries(covering, owner_rule)):
            return Decision(self, "approved", rule, covering, owner_rule)
        if covering:
            return Decision(self, "unapproved", rule, covering, owner_rule)
        return Decision(self, "uncovered", rule, covering, owner_rule)

    def iter_approved_entries(
        self, rule_indexes: tuple[int, ...], owner_rule: OwnerRule | None
    ) -> Iterator[Entry]:
        """Yield them newest first and lazily, so that most contracts' records are not read."""
        for entry in self.iter_usable_entries(self.select_marked_indexes(rule_indexes)):
            evaluation = self.evaluate_records(entry)
            if (
                evaluation.state == "approved"
                and self.is_open_to_session(evaluation)
                and (not owner_rule or owner_rule.is_satisfied_by(evaluation.approvers))
                and self.evaluate_entry(entry).state == "approved"
            ):
                yield entry

    def iter_marked_approved(self, rule_indexes: tuple[int, ...]) -> Iterator[Entry]:
        """Yield the entries at `rule_indexes` that may be open, newest first."""
        return map(self.get_entry, self.select_marked_indexes(rule_indexes))

    def select_marked_indexes(self, rule_indexes: tuple[int, ...]) -> tuple[int, ...]:
        return rule_indexes[: count_below(rule_indexes, self._approved_end)][::-1]

    def iter_usable_entries(self, rule_indexes: Iterable[int]) -> Iterator[Entry]:
        """Yield the entries at `rule_indexes`, less fixes that ended or are another session's."""
        for rule_index in rule_indexes:
            if rule_index in self._unusable_indexes:
                continue
            entry = self.get_entry(rule_index)
            if entry.task_ends and rule_index in self._load_unusable_indexes():
                continue
            evaluation = self.evaluate_records(entry)
            if evaluation.task == "fix" and (
                (evaluation.state == "expired" and not entry.path)
                or not self.is_open_to_session(evaluation)
                or self.evaluate_entry(entry).end_commit
            ):
                self._unusable_indexes.add(rule_index)
            else:
                yield entry

    def _load_unusable_indexes(self) -> set[int]:
        return self._unusable_indexes

    def is_open_to_session(self, evaluation: ContractEvaluation) -> bool:
        if not evaluation.sessions:
            return True
        if self.session is not None and not self.session_hash:
            self.session_hash = hash_session(self.session)
        return not self.session_hash or self.session_hash in evaluation.sessions

    def find_owner_rule(self, path: str) -> OwnerRule | None:
        if self._ownership is None:
            return None
        return self._ownership.find_owner_rule(path)

    def get_operation_in_progress(self) -> str:
        """Return the git operation, such as a merge, that prevents commits, or "" if none does."""
        return ""

    def is_gate_config(self, path: str) -> bool:
        return any(
            rule_index < self._gate_config_end for rule_index in self.matcher.find_matches(path)[:1]
        )

    def filter_gated(self, paths: Iterable[str]) -> list[str]:
        """Return the `paths` that need a contract, without matching any contract's scope."""
        if self.mode == "off":
            return []
        if self._gated_matcher is None:
            globs = self._table.get("+rule globs")
            self._gated_matcher = compile_globs(globs, self.header.ignore_case)
        matcher = self._gated_matcher
        return [p for p in paths if min(matcher.find_matches(p), default=-1) >= self._exempt_end]

    def find_covering_indexes(self, path: str) -> tuple[int, ...]:
        return tuple(
            rule_index
            for rule_index in self.matcher.find_matches(path)
            if rule_index >= self._protected_end
        )

    def get_entry(self, rule_index: int) -> Entry:
        _, name, scope, status, path, diagnostic, *rest = self._table.get(f"#{rule_index}")
        return Entry(name, scope, status, path, diagnostic and Diagnostic(*diagnostic), *rest)

    def list_entries(self, rule_indexes: Iterable[int] | None = None) -> list[Entry]:
        """Return the entries at `rule_indexes` (default: all), in registry order."""
        if rule_indexes is None:
            rule_indexes = range(self._protected_end, self._entries_end)
        in_order = sorted(rule_indexes, key=lambda rule_index: self._table.get(f"#{rule_index}")[0])
        return [self.get_entry(rule_index) for rule_index in in_order]

    def get_approved_indexes(self) -> range:
        """Return the rule indexes of the entries that may be open, oldest first."""
        return range(self._protected_end, self._approved_end)

    def list_approved_entries(self, states: tuple[State, ...] = ("approved",)) -> list[Entry]:
        """Return the entries whose status is `approved` and whose state is in `states`."""
        entries = map(self.get_entry, self.get_approved_indexes())
        return [entry for entry in entries if self.evaluate_entry(entry).state in states]

    def find_entries_by_document(self, path: str) -> list[Entry]:
        """Return the entries with status `approved` whose document is `path` or contains it."""
        rule_indexes: list[int] = []
        path = self.matcher.normalize_path(path)
        while path:
            rule_indexes += self._table.get("@" + path) or ()
            path = path.rpartition("/")[0]
        return [self.get_entry(rule_index) for rule_index in rule_indexes]

    @property
    def summary(self) -> Summary:
        return self._table.get("+summary")  # type: ignore[no-any-return]

    @property
    def statuses(self) -> dict[str, tuple[Status, int]]:
        """Each entry's status and rule index, by id."""
        return self._table.get("+statuses")  # type: ignore[no-any-return]

    def get_entry_by_id(self, contract: str) -> Entry:
        return self.get_entry(self.statuses[contract][1])

    @property
    def policy(self) -> Policy:
        terms, diagnostic = self._table.get("+policy")
        return Policy(
            **terms,
            verify_signature=self._verify_signature,
            error=diagnostic and Diagnostic(*diagnostic),
        )

    def evaluate_entry(self, entry: Entry) -> ContractEvaluation:
        """Return the state of `entry`. A small fix is closed once a commit has used it."""
        evaluation = self.evaluate_records(entry)
        if evaluation.task != "fix":
            return evaluation
        if entry.id not in self._fix_evaluations:
            self._fix_evaluations[entry.id] = close_used_fix(
                evaluation, lambda: self.find_fix_end(self, entry)
            )
        return self._fix_evaluations[entry.id]

    def evaluate_records(self, entry: Entry) -> ContractEvaluation:
        """Return the state of `entry` without reading history."""
        key = entry.id, entry.file, entry.line
        if key not in self._evaluations:
            self._evaluations[key] = self._compute_evaluation(entry)
        return self._evaluations[key]

    def save_cache(self) -> None:
        """Persist the computed states, if this registry has a cache."""

    def _compute_evaluation(self, entry: Entry) -> ContractEvaluation:
        return read_evaluation(self.tree, entry, self.policy, self.now)


def close_used_fix(
    evaluation: ContractEvaluation, find_end: Callable[[], FixEnd | None]
) -> ContractEvaluation:
    is_candidate = evaluation.task == "fix" and evaluation.state in ("approved", "expired")
    if not is_candidate or not (end := find_end()):
        return evaluation
    detail = f"it ended with commit {end[0][:10]}"
    return ContractEvaluation(
        "closed", detail, True, approvers=end[1], task="fix", end_commit=end[0]
    )


def hash_session(session: str) -> str:
    """Records are published, so they do not hold a session's own id."""
    return compute_sha256(session.encode("utf-8", "replace"))[:32]
