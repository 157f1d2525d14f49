"""At the end of a turn, holds the session's work to its contracts' acceptance commands."""

from gate.core.documents import read_document
from gate.core.markdown import MARKS, extract_commands
from gate.core.outline import extract_open_tasks
from gate.core.records import compute_digest
from gate.core.text import escape_unprintable
from gate.git import passes, store
from gate.git.repository import Repository
from gate.hook import session_tasks
from gate.rules.messages import format_program, quote_id
lazy from gate.core.models import Entry
lazy from gate.hook.session import Session
lazy from gate.hook.session_tasks import Reminders
lazy from gate.hook.shell.detect.snapshot import read_statuses
lazy from gate.hook.shell.staging import has_uncommitted_work
lazy from gate.index.evaluator import PathEvaluator
lazy from gate.rules.decision import Registry

UNTESTED = (
    "The acceptance commands of {id} have not passed on the present files. Agent: run "
    "`{program} test {id}` and fix what fails. If the work is unfinished, tell the user so."
)
STILL_UNTESTED = "contracts: the acceptance commands of {id} have not passed on the present files."
FINISHED = (
    "The acceptance commands of {id} pass, and its work is committed. Agent: if the task is done, "
    "run `{program} close {id}`."
)


def review_contracts(
    session: Session, evaluator: PathEvaluator, cwd: str, is_repeat: bool
) -> tuple[list[str], list[str]]:
    """Return the lines that send the agent back, and the notices for the user."""
    changed = session_tasks.load_changed_contracts(session)
    requests, notices = [], []
    for (root, contract_id), reminders in list(changed.items()):
        registry = evaluator.get_registry(root)
        entry = registry and session_tasks.find_entry(root, contract_id, registry)
        if not registry or not entry or registry.evaluate_records(entry).state != "approved":
            continue
        message = _choose_message(registry, entry, reminders)
        text = message.format(id=quote_id(contract_id), program=format_program(root, cwd))
        if message != STILL_UNTESTED:
            requests += [escape_unprintable(text)] if text else []
        elif is_repeat:
            notices.append(escape_unprintable(text))
    if requests:
        try:
            store.write_atomically(session.changed_contracts_path, store.pack_value(changed))
        except OSError:  # every later stop would be blocked too
            return [], notices
    return requests, notices


def _choose_message(registry: Registry, entry: Entry, reminders: Reminders) -> str:
    """Update `reminders`, so that no message repeats before the commands next pass."""
    root, text = registry.project_root, read_document(registry.tree, entry)
    repository = Repository.discover(root)
    has_records = registry.evaluate_records(entry).has_records
    if not repository or not has_records or not any(extract_commands(text, m) for m in MARKS):
        return ""
    fingerprint, passed_ns = passes.load_pass(repository, root, entry)
    digest = compute_digest(entry.id, entry.scope, text)
    if not fingerprint or fingerprint != passes.compute_fingerprint(root, entry, digest):
        if reminders.get("test") == passed_ns:
            return STILL_UNTESTED
        reminders["test"] = passed_ns
        return UNTESTED
    if "close" in reminders or any(extract_open_tasks(text)):
        return ""
    status = read_statuses([repository.worktree_root])[repository.worktree_root]
    if has_uncommitted_work(registry, entry, status, repository.get_prefix(root)):
        return ""
    reminders["close"] = passed_ns
    return FINISHED
