"""Formats the dialogs that an agent client shows.

Text from the agent follows a `>`, and is wrapped here so that no part of it can start a line.
"""

import re
import shlex
from functools import cache

lazy from rich.console import Console
lazy from rich.text import Text

from gate.core.markdown import MARKS, Mark, extract_commands
from gate.core.models import FINISHED_STATES, ContractEvaluation, Entry
from gate.core.text import escape_unprintable, format_truncated_list
from gate.git.files import read_file
from gate.globs.table import compile_globs
from gate.hook.session_tasks import MAX_EDIT_LENGTH, BlockedEdits
from gate.rules import messages
from gate.rules.decision import Registry
from registry.cli.output import format_count
from registry.queries.owners import find_missing_owners
from registry.workflow.dialog import Proposal, truncate_reason
from registry.workspace.errors import DeniedError
from registry.workspace.expiry import format_duration_until
from registry.workspace.plans import get_plan_title
from registry.workspace.template import is_unwritten
lazy from registry.cli.views import format_ratification_heading, format_uncovered_commit
lazy from registry.workspace.document_diff import diff_documents
lazy from registry.workspace.plans import SCOPE_FORMAT_HINT, InvalidPlanError

MAX_QUESTION_SIZE = 1950  # a client refuses a question of more than 2,000 UTF-16 units
MAX_PART_COUNT = 4  # the questions that a client takes in one call
PART_FOOTER = "That is part {} of {} of the text. The scope comes after it."
MAX_PLAN_ROWS = 9  # and shows ten rows of what a hook says of a plan, one of them its own
MAX_DIFF_ROWS = 14  # so that the whole dialog fits on a screen
MAX_DIFF_LINE_LENGTH = 200
STAGED = "Its files are staged, not committed. Agent: commit them with the work, in one commit."
COMMAND_HEADINGS: dict[Mark, str] = {
    "check": "Its check commands, which `contracts test` and `close` will run:",
    "invariant": "Its invariants, which `test` and `close` will run for later work too:",
}
WIDTH = 68  # with the client's margin and our mark, this fits in 80 columns
# Python calls these printable, but they take no room, or a client spells them out at length.
INVISIBLE = re.compile(
    "[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0"
    "\U000e0100-\U000e01ef]"
)


def format_question(proposal: Proposal, is_elsewhere: bool, edits: BlockedEdits) -> list[str]:
    """Return the text of each part of the question. Together they hold all that is approved."""
    start = [*_format_reason(proposal), *_format_document(proposal)]
    end = _format_decision(proposal, is_elsewhere)
    if (capacity := MAX_QUESTION_SIZE - _count_utf16_units(start + end)) >= 0:
        return ["\n".join([*start, *_format_edits(proposal, edits, capacity), *end])]
    parts = _split_parts(start)
    if len(parts) >= MAX_PART_COUNT or _count_utf16_units(end) > MAX_QUESTION_SIZE:
        raise DeniedError(_explain_overflow(proposal))
    footers = [PART_FOOTER.format(index + 1, len(parts)) for index in range(len(parts))]
    return [*("\n".join([*rows, footers.pop(0)]) for rows in parts), "\n".join(end)]


def _format_decision(proposal: Proposal, is_elsewhere: bool) -> list[str]:
    """Return the question's end. The scope is last, since a tall dialog shows only its end."""
    entry, previous = proposal.contract.entry, proposal.previous
    lines = [*_format_commands(proposal), *_format_finished_state(proposal)]
    lines += _format_commits(proposal)
    if proposal.action == "amend" and previous:
        lines += [f"Its scope of {format_count(len(previous.entry.scope), 'glob')} gains:"]
        lines += _quote_lines([glob for glob in entry.scope if glob not in previous.entry.scope])
    else:
        lines += ["Scope:", *_quote_lines(entry.scope)]
    if proposal.action == "plan":
        lines += _format_replacement(proposal)
    lines += _format_terms(proposal)
    if is_elsewhere:
        lines += ["In another project:", *_quote_lines([proposal.project.root])]
    request = {
        "allow": "Allow this small fix",
        "plan": "Approve this plan",
        "amend": f"Widen {entry.id}",
        "approve": f"{'Continue' if proposal.validity.task == 'plan' else 'Approve'} {entry.id}",
    }[proposal.action]
    return [*lines, escape_unprintable(f"{request}, as {proposal.author_email}?")]


def _split_parts(rows: list[str]) -> list[list[str]]:
    parts: list[list[str]] = []
    capacity = 0
    for row in rows:
        size = _count_utf16_units([row])
        if size > capacity and row:
            parts.append([])
            capacity = MAX_QUESTION_SIZE - _count_utf16_units([PART_FOOTER])
        parts[-1].append(row)
        capacity -= size
    return parts


def _explain_overflow(proposal: Proposal) -> str:
    if proposal.action == "plan":
        return (
            "the plan is too long for the dialog, and must be seen whole. Save it in a file, and "
            "run `contracts draft TITLE --scope GLOB --document FILE`; a person then approves "
            "that in a terminal."
        )
    if proposal.action == "allow" and not proposal.commits:
        return "that does not fit in the dialog. Name directories, or give a short reason."
    command = f"approve {shlex.quote(proposal.contract.entry.id)}"
    if proposal.action == "allow":
        command = "allow PATH... -m WHY"
    subject = "it"
    if proposal.commits:
        subject = (
            f"with the {format_count(len(proposal.commits), 'commit')} made without approval, it"
        )
    return (
        f"{subject} does not fit in the dialog, and must be seen whole. A person runs "
        f"`contracts {command}` in a terminal."
    )


def format_plan_notice(proposal: Proposal) -> list[str]:
    """Return the rows to show below the plan, which the client shows in full."""
    globs = proposal.contract.entry.scope
    by_mark = {mark: extract_commands(proposal.contract.text, mark) for mark in MARKS}
    commands = [command for group in by_mark.values() for command in group]
    start = ["Accepting approves this plan as a contract.", "Scope:"]
    terms = [*_format_replacement(proposal), *_format_terms(proposal)]
    end = [row for line in terms for row in _wrap_line(line)]
    runs = []
    if commands:
        count = format_count(len(commands), "command")
        runs = [f"Runs: {count} in its check block, on `contracts test` and `close`"]
    if invariants := by_mark["invariant"]:
        runs = [
            f"Runs: {count} on `test` and `close`, {len(invariants)} of them for later work too"
        ]
    listed_runs = runs + _quote_lines([f"$ {command}" for command in commands[:MAX_PLAN_ROWS]])
    scope, joined_scope = _quote_lines(globs), _quote_lines([", ".join(globs)])
    for rows in (
        start + scope + end + listed_runs,
        [" ".join(start), *joined_scope, *end, *listed_runs],
        [" ".join(start), *joined_scope, *end, *runs],
    ):
        if len(rows) <= MAX_PLAN_ROWS:
            return rows
    capacity = MAX_PLAN_ROWS - len(rows) + len(joined_scope)
    if capacity < 1:
        raise DeniedError("its terms do not fit in this dialog.")
    raise InvalidPlanError(
        f"the dialog must list every glob, and its scope of {format_count(len(globs), 'glob')} "
        f"needs {len(joined_scope)} rows of {WIDTH} characters where {capacity} fit. List fewer: "
        "name a directory as `src/orders/**`, or several of its files as `src/orders/{a,b}.py`."
    )


def format_scope_request(blocked_paths: list[str]) -> list[str]:
    """Return the message for the author of a plan that has no Scope section."""
    if not blocked_paths:
        return []
    return [
        escape_unprintable(
            f"it names protected paths ({format_truncated_list(blocked_paths)}) but has no Scope "
            f"section, so accepting it would open none. {SCOPE_FORMAT_HINT} If it edits no "
            "protected path, present it again as it is."
        )
    ]


def format_result(registry: Registry, entry: Entry, is_staged: bool) -> list[str]:
    """Return the message for the user and the agent once the approval is recorded."""
    evaluation = registry.evaluate_entry(entry)
    lines = [f"{messages.describe_contract(entry, evaluation)}."]
    if evaluation.state == "approved":
        lines += _format_missing_owners(registry, entry, evaluation.approvers) or [
            f"Open now: {format_truncated_list(entry.scope)}"
        ]
    if is_staged:
        lines.append(STAGED)
    if step := messages.format_next_step(entry, evaluation):
        lines.append(f"Next: {step}.")
    return [escape_unprintable(line) for line in lines]


def _format_reason(proposal: Proposal) -> list[str]:
    latest = proposal.contract.graph.latest
    notes = [proposal.note, *(record.note for record in latest if record.action == "propose")]
    reason = next(filter(None, notes), "")
    if not reason:
        return []
    return ["The agent's reason:", *_quote_lines([truncate_reason(reason)]), ""]


def _format_document(proposal: Proposal) -> list[str]:
    """Return the whole document or, to someone who has approved it before, its diff."""
    contract = proposal.contract
    title, text = "The document:", contract.text
    previous = contract.find_last_approval(proposal.author_email)
    if previous and previous.email == proposal.author_email.lower():
        if proposal.validity.task and not diff_documents(previous.text, text):
            name = get_plan_title(text) if text else contract.graph.records[0].note
            return ["You approved this task before:", *_quote_lines([truncate_reason(name)]), ""]
        if changes := contract.format_changes_since(previous):
            title, text = f"Changes since you approved it on {previous.at[:10]}:", changes
    if text is None:
        return []
    if len(text) > MAX_QUESTION_SIZE * MAX_PART_COUNT:  # wrapping is slow
        raise DeniedError(_explain_overflow(proposal))
    warning = ["That is still the empty template."] if is_unwritten(contract.text) else []
    return [title, *_quote_lines(text.rstrip("\n").split("\n")), *warning, ""]


def _format_edits(proposal: Proposal, edits: BlockedEdits, capacity: int) -> list[str]:
    """Return the diff of each blocked edit that the approval opens, truncated to `capacity`."""
    if proposal.action == "approve":
        return []
    project, rows = proposal.project, []
    old_scope = proposal.previous.entry.scope if proposal.previous else []
    scope = [glob for glob in proposal.contract.entry.scope if glob not in old_scope]
    matcher = compile_globs(scope, project.registry.header.ignore_case)
    for file, (old, new) in edits.items():
        path = project.to_relative_path(file)
        if path and matcher.find_matches(path):
            if old is None:
                old = (read_file(file, MAX_EDIT_LENGTH) or b"").decode(errors="replace")
            diff = [line for line in diff_documents(old, new) if not line.startswith("@@")]
            rows += [path, *(line[:MAX_DIFF_LINE_LENGTH] for line in diff)]
    title, more = "The agent's blocked edit. It may make others in the scope:", "(and more)"
    shown = [title]
    quoted = _quote_lines(rows[: MAX_DIFF_ROWS + 1])
    for row in quoted[:MAX_DIFF_ROWS]:
        if _count_utf16_units([*shown, row, more, ""]) > capacity:
            break
        shown.append(row)
    if len(shown) == 1:
        return []
    return [*shown, *([more] if len(shown) <= len(quoted) else []), ""]


def _format_replacement(proposal: Proposal) -> list[str]:
    if proposal.previous is None:
        return []
    entry = proposal.previous.entry
    locked = [glob for glob in entry.scope if glob not in proposal.contract.entry.scope]
    effect = f"locks {format_truncated_list(locked, 3)}" if locked else "locks nothing"
    if len(effect) > WIDTH:
        effect = f"locks {format_count(len(locked), 'glob')}"
    return [escape_unprintable(f"Replaces: {entry.id}, which {effect}")]


def _format_commands(proposal: Proposal) -> list[str]:
    lines = []
    for mark, heading in COMMAND_HEADINGS.items():
        if commands := extract_commands(proposal.contract.text, mark):
            lines += [heading, *_quote_lines([f"$ {command}" for command in commands]), ""]
    return lines


def _format_commits(proposal: Proposal) -> list[str]:
    if not proposal.commits:
        return []
    rows = _quote_lines([format_uncovered_commit(commit) for commit in proposal.commits])
    return [format_ratification_heading(proposal.commits), *rows, ""]


def _format_finished_state(proposal: Proposal) -> list[str]:
    evaluation = proposal.contract.evaluate_state(proposal.project.registry.policy)
    if evaluation.state not in FINISHED_STATES:
        return []
    return [f"This contract was {evaluation.state}:", *_quote_lines([evaluation.detail]), ""]


def _format_terms(proposal: Proposal) -> list[str]:
    registry, entry = proposal.project.registry, proposal.contract.entry
    coverage = proposal.file_index.compute_coverage(entry)
    protected = format_count(coverage.protected_count, "protected file")
    lines = [f"Opens: {coverage.covered_count:,} of {protected}, and new ones in scope"]
    if coverage.is_majority:
        lines.append("That is most of the protected tree.")
    expires, task, _ = proposal.validity
    if task:
        end = "its one commit" if task == "fix" else "it is closed"
        lines.append(
            f"For: this session, until {end} (at most {format_duration_until(expires or '')})"
        )
    elif expires:
        end = expires.replace("T", " ")[:16]
        lines.append(f"Until: {end} UTC ({format_duration_until(expires)})")
    else:
        lines.append("Until: it is closed or revoked")
    evaluation = proposal.contract.evaluate_state(registry.policy)
    reviewer = proposal.author_email.lower()
    if evaluation.missing_approval_count > 1:
        others = [email for email in evaluation.candidates if email != reviewer]
        lines.append(
            f"Still needs: {evaluation.missing_approval_count - 1} more of "
            f"{format_truncated_list(others, 2)}"
        )
    approvers = [reviewer]
    if evaluation.state not in FINISHED_STATES:  # a closed contract keeps its former approvers
        approvers += evaluation.approvers
    lines += _format_missing_owners(registry, entry, tuple(approvers))
    return [escape_unprintable(line) for line in lines]


def _format_missing_owners(
    registry: Registry, entry: Entry, approvers: tuple[str, ...]
) -> list[str]:
    missing_approvals = find_missing_owners(
        registry, entry, ContractEvaluation("approved", approvers=approvers)
    )
    if not missing_approvals:
        return []
    owners = format_truncated_list(
        list(
            dict.fromkeys(
                owner for missing in missing_approvals for owner in missing.owner_rule.owners
            )
        ),
        2,
    )
    paths = format_count(sum(len(missing.paths) for missing in missing_approvals), "path")
    return [f"Still needs: the approval of {owners or 'an owner'}, for {paths}"]


def _quote_lines(lines: list[str]) -> list[str]:
    rows = []
    for line in lines:
        visible = INVISIBLE.sub(
            lambda match: ascii(match[0])[1:-1], escape_unprintable(line.expandtabs(4))
        )
        first, *rest = _wrap_line(visible)
        rows += [f"> {first}".rstrip(), *(f">   {row}" for row in rest if row)]
    return rows


def _wrap_line(line: str) -> list[str]:
    if line.isascii() and len(line) <= WIDTH:  # avoids importing rich
        return [line]
    return [row.plain.rstrip() for row in Text(line).wrap(_get_console(), WIDTH)]


@cache
def _get_console() -> Console:
    return Console()


def _count_utf16_units(lines: list[str]) -> int:
    return sum(len(line.encode("utf-16-le")) // 2 + 1 for line in lines)
