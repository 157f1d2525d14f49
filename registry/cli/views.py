"""Formats a contract's state and terms, for several commands."""

from collections.abc import Sequence

from gate.core.models import ContractEvaluation, Entry
from gate.core.policy import Policy
from gate.core.text import format_truncated_list
from gate.rules import messages
from gate.rules.decision import Registry
from registry.cli.output import (
    SHORT_ID_LENGTH,
    Line,
    OutputBuffer,
    format_count,
    print_lines,
    print_notice,
    style_keyword,
)
from registry.queries.coverage import ScopeCoverage
from registry.queries.owners import MissingOwnerApproval, find_missing_owners
from registry.workspace.contract import Contract
from registry.workspace.template import is_unwritten
lazy from registry.check.ratification import UncoveredCommit

MAX_PATH_COUNT = 3
STAGED = (
    "The approval is staged, for the commit that has the work. git starts no merge until it is "
    "committed; `git stash` sets it aside, which only locks."
)
Row = tuple[str, Line]


def format_heading(entry: Entry, evaluation: ContractEvaluation) -> Line:
    return [
        (entry.id, "bold"),
        " is ",
        style_keyword(evaluation.state),
        messages.format_state_detail(evaluation),
    ]


def print_state(registry: Registry, entry: Entry) -> None:
    evaluation = registry.evaluate_entry(entry)
    print_lines(format_heading(entry, evaluation))
    if step := messages.format_next_step(entry, evaluation):
        print_lines(f"Next: {step}.")


def print_missing_owners(registry: Registry, entry: Entry, evaluation: ContractEvaluation) -> None:
    for missing in find_missing_owners(registry, entry, evaluation):
        print_notice(f"It still needs {_describe_missing_approval(missing)}.")


def _describe_missing_approval(missing: MissingOwnerApproval) -> str:
    paths = format_truncated_list(missing.paths, MAX_PATH_COUNT)
    if missing.owner_rule.error:
        return f"a valid line in CODEOWNERS for {paths} ({missing.owner_rule.error})"
    return f"the approval of {missing.owner_rule.format_owners()} for {paths}"


def format_ratification_heading(commits: Sequence[UncoveredCommit]) -> str:
    count = format_count(len(commits), "commit")
    return f"This also approves {count} that no approval on this branch covers:"


def format_uncovered_commit(commit: UncoveredCommit) -> str:
    paths = format_truncated_list(commit.paths, MAX_PATH_COUNT)
    return f"{commit.id[:SHORT_ID_LENGTH]} {commit.subject} ({paths})"


def print_uncovered_commits(commits: Sequence[UncoveredCommit]) -> None:
    """Print all of `commits`, since an approval ratifies only those that were shown."""
    if commits:
        print_notice(format_ratification_heading(commits))
        print_lines(*(f"  {format_uncovered_commit(commit)}" for commit in commits))


def warn_if_unwritten(contract: Contract) -> None:
    if is_unwritten(contract.text):
        print_notice(f"{contract.entry.path} is still the empty template.")


def add_terms(
    output: OutputBuffer,
    registry: Registry,
    entry: Entry,
    evaluation: ContractEvaluation,
    coverage: ScopeCoverage | None,
) -> None:
    """Add the scope of `entry`, its approvers, and the approvals that it still needs."""
    rows = _build_scope_rows(output, entry, coverage) + _build_approval_rows(
        evaluation, registry.policy
    )
    if coverage:
        missing_approvals = find_missing_owners(registry, entry, evaluation)
        rows += [
            ("Still needs", _describe_missing_approval(missing)) for missing in missing_approvals
        ]
    output.add_table(("", ""), [((label, "dim"), value) for label, value in rows])


def _build_scope_rows(
    output: OutputBuffer, entry: Entry, coverage: ScopeCoverage | None
) -> list[Row]:
    rows: list[Row] = []
    label = "Scope"
    for glob in entry.scope:
        rows.append((label, glob))
        if output.is_rich:  # in a pipe, each line keeps its label
            label = ""
    if entry.path:
        rows.append(("Document", entry.path))
    if coverage is None:
        return rows
    protected = format_count(coverage.protected_count, "protected file")
    rows.append(("Opens", f"{coverage.covered_count:,} of {protected}, and new ones in scope"))
    if coverage.is_majority:
        rows.append(("", ("This scope opens most of the protected tree.", "bold yellow")))
    if coverage.overlaps:
        overlaps = [f"{name} ({state})" for name, state in coverage.overlaps.items()]
        rows.append(("Overlaps", format_truncated_list(overlaps)))
    return rows


def _build_approval_rows(evaluation: ContractEvaluation, policy: Policy) -> list[Row]:
    rows: list[Row] = []
    if evaluation.approvers:
        rows.append(("Approved by", ", ".join(evaluation.approvers)))
    if policy.reviewers and evaluation.missing_approval_count:
        candidates = format_truncated_list(evaluation.candidates) or "nobody"
        rows.append(("Still needs", f"{evaluation.missing_approval_count} of {candidates}"))
    elif policy.required and not policy.reviewers:
        rows.append(
            ("Ask", f"{', '.join(policy.required)} (not enforced: there is no reviewer list)")
        )
    return rows
