"""Runs `contracts dialog`, which formats each dialog and records each approval."""

import os
import signal
import subprocess
import sys
lazy import contextlib
lazy from typing import Literal, NotRequired, TypedDict

import gate
from gate import git
from gate.clients import Answer
from gate.core.errors import GateError
from gate.core.fast_imports import dump_json, load_json
from gate.core.models import RECORDS_DIRECTORY
from gate.core.text import escape_unprintable
from gate.git import store
from gate.git.repository import Repository
from gate.hook import session_tasks
from gate.hook.session import DESIGNS_PREFIX, Session
from gate.rules.decision import hash_session
lazy from gate.clients import Event
lazy from gate.core import records
lazy from gate.git.log import list_changed_paths
lazy from gate.git.trees import GitTree
lazy from gate.hook.approval import tickets
lazy from gate.hook.approval.offers import Terms
lazy from gate.hook.session_tasks import BlockedEdits, SessionTask
lazy from gate.index.evaluator import PathEvaluator

type Step = Literal["question", "plan", "edited-plan", "record", "files"]
type FileOperation = Literal["stage", "unstage", "copy", "discard"]


TYPE_CHECKING = False
if TYPE_CHECKING:

    class Reply(TypedDict):
        """Empty `lines` means no dialog, and no `terms` means nothing to approve.

        For a question, each item of `lines` is the whole text of one of its parts.
        """

        lines: list[str]
        terms: Terms | None
        staged: NotRequired[tuple[str, list[str]]]  # the contract's id, and its uncommitted files

    class Request(TypedDict):
        text: str  # of the question or the plan
        session: str  # as a record holds it
        changed_ids: list[str]  # the contracts under which it has changed files, in any worktree
        task_ids: list[str]  # the session's fixes and plans, oldest first
        edits: BlockedEdits
        pending_plan: str  # for `contracts approve --plan`


TIMEOUT_SECONDS = 110  # includes the user's commit hooks; below the client's own timeout
ROLLBACK_TIMEOUT_SECONDS = 5  # between SIGTERM and SIGKILL
EXIT_INVALID_PLAN = 3
# `-c` puts the working directory on sys.path, and nothing there may be imported.
START_PROGRAM = (
    "import sys; del sys.path[0]; sys.path.append(sys.argv.pop(1)); "
    "from registry.main import main; main()"
)


class DialogError(GateError):
    """`contracts dialog` failed. `status` is its exit status, or 0 if it did not exit."""

    def __init__(self, message: str, status: int = 0) -> None:
        super().__init__(message)
        self.status = status


def prepare_dialog(step: Step, event: Event, evaluator: PathEvaluator) -> Reply:
    """Return the dialog's text and terms, for the project in which the agent works."""
    directory = evaluator.session_project_root
    if evaluator.find_project_roots(event.cwd.rstrip("/")):
        directory = event.cwd
    session = Session(event, evaluator)
    request: Request = {
        "text": event.dialog_texts[0],
        "session": hash_session(event.session),
        "changed_ids": [name for _, name in session_tasks.load_changed_contracts(session)],
        "task_ids": [task["id"] for task in session_tasks.load_tasks(session)],
        "edits": session_tasks.load_blocked_edits(session),
        "pending_plan": store.load_value(session.plan_path) or "",
    }
    return _run_dialog_command(step, directory, dump_json(request))


def update_files(operation: FileOperation, project_root: str, files: list[str]) -> None:
    _run_dialog_command("files", project_root, dump_json(files), operation)


def record_approval(event: Event, evaluator: PathEvaluator, terms: Terms) -> Answer:
    """Record the approval of `terms`, and report the result to the user and the agent."""
    repository = Repository.discover(terms["root"])
    if repository is None:
        return report_not_recorded(f"{terms['root']} is no longer in a git repository.")
    assert event.via
    heads = {
        worktree.worktree_root: git.get_head_or_empty_tree(worktree.worktree_root)
        for worktree in (repository, repository.get_main_worktree())
        if worktree
    }
    secret = tickets.issue_ticket(repository, {"terms": terms, "via": event.via})
    try:
        reply = _run_dialog_command("record", terms["root"], secret)
    except DialogError as error:
        if contract := _find_committed_approval(heads, event.via):
            message = (
                f"The approval of {contract} is committed and counts, but the command then failed "
                f"or timed out, perhaps in a post-commit hook. `contracts show {contract}` gives "
                "its state."
            )
            return Answer("report", [escape_unprintable(message)])
        return report_not_recorded(str(error))
    finally:
        tickets.redeem_ticket(repository, secret)  # in case the command failed before it
    session = Session(event, evaluator)
    session_tasks.forget_blocked_edits(session)
    if terms["contract"] and terms["action"] != "amend":  # its text may have changed
        session.remove_files(DESIGNS_PREFIX)
    if terms["action"] == "plan":
        store.remove_file(session.plan_path)
    if "staged" in reply:
        contract_id, files = reply["staged"]
        task: SessionTask = {
            "session": event.session,
            "root": terms["root"],
            "id": contract_id,
            "files": files,
            "must_stay_staged": bool(terms["ratifies"]),
            "is_copied": False,
        }
        session_tasks.add_task(session, task)
    return Answer("report", reply["lines"])


def _find_committed_approval(heads: dict[str, str], via: str) -> str | None:
    """Return the id of a contract approved through `via` since `heads` (commit by worktree)."""
    for worktree_root, previous_head in heads.items():
        head = git.get_head_or_empty_tree(worktree_root)
        tree = GitTree(worktree_root, "", head)
        for path in list_changed_paths(worktree_root, previous_head, head):
            _, separator, name = path.rpartition(RECORDS_DIRECTORY + "/")
            if separator and (data := tree.read_file(path, records.MAX_RECORD_BYTES)):
                with contextlib.suppress(records.InvalidRecordError):
                    record = records.parse_record(separator + name, data)
                    if record.action in records.APPROVAL_ACTIONS and record.via == via:
                        return record.contract
    return None


def report_not_recorded(cause: str) -> Answer:
    lines = f"Nothing was approved: {cause}".split("\n")
    return Answer("report", [escape_unprintable(line) for line in lines])


def _run_dialog_command(step: Step, directory: str, text: str, *args: str) -> Reply:
    package_root = os.path.dirname(os.path.dirname(os.path.abspath(gate.__file__)))
    argv = [sys.executable, "-E", "-X", "utf8", "-c", START_PROGRAM, package_root, "dialog", step]
    # The client owns the terminal. Without one, a key that needs a passphrase fails at once.
    environment = {name: value for name, value in os.environ.items() if name != "GPG_TTY"}
    pipe = subprocess.PIPE
    try:
        child = subprocess.Popen(
            [*argv, *args],
            cwd=directory,
            env=environment,
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
            start_new_session=True,
        )
    except OSError as error:
        raise DialogError(f"cannot run contracts in {directory}: {error.strerror}.") from None
    try:
        out, err = child.communicate(text.encode("utf-8", "replace"), TIMEOUT_SECONDS)
    except subprocess.TimeoutExpired:
        os.killpg(child.pid, signal.SIGTERM)  # git removes its locks, and the command rolls back
        try:
            child.wait(ROLLBACK_TIMEOUT_SECONDS)
        except subprocess.TimeoutExpired:
            os.killpg(child.pid, signal.SIGKILL)
            child.wait()
        raise DialogError(
            f"it took over {TIMEOUT_SECONDS} seconds, perhaps in a commit hook or a signing "
            "prompt. The user approves in a terminal of their own."
        ) from None
    if child.returncode:
        message = err.decode("utf-8", "replace").strip().removeprefix("contracts: ")
        message = message[:3000] or f"contracts exited with {child.returncode}."
        raise DialogError(message, child.returncode)
    reply: Reply = load_json(out)
    return reply
