"""The hook process: one payload in, one answer out. It never fails closed."""

import os
import sys
lazy from collections.abc import Callable
lazy from typing import NoReturn

from gate import clients
from gate.clients import LAUNCHERS, Answer, Event
from gate.core.errors import GateError
from gate.core.fast_imports import load_json
from gate.core.models import MANIFEST_FILE, RECORDS_DIRECTORY
from gate.core.text import escape_unprintable
lazy from gate.clients import Client, EventKind, Json, Reply
lazy from gate.clients.duplicate_hooks import is_answered_elsewhere
lazy from gate.git.error_log import report_internal_error
lazy from gate.hook.approval.plan import handle_accepted_plan, handle_plan
lazy from gate.hook.approval.question import handle_answer, handle_question
lazy from gate.hook.config_change import handle_config_change
lazy from gate.hook.edit import handle_edit
lazy from gate.hook.session_context import handle_prompt, handle_start
lazy from gate.hook.shell.after import handle_completion
lazy from gate.hook.shell.before import handle_command
lazy from gate.hook.shell.pending import check_pending_calls
lazy from gate.hook.stop import handle_stop
lazy from gate.index.evaluator import PathEvaluator

type Handler = Callable[[Event, PathEvaluator], Answer | None]

MAX_PAYLOAD_BYTES = 64 << 20
MAX_CAUSE_LENGTH = 500
WINDOWS_ERROR = "native Windows is not supported. Run contracts and the agent in WSL."
# Each lambda defers its lazy import, so that an event loads only its own handler.
HANDLERS: dict[EventKind, Callable[[], Handler]] = {
    "edit": lambda: handle_edit,
    "shell": lambda: handle_command,
    "tool": lambda: handle_command,
    "after": lambda: handle_completion,
    "stop": lambda: handle_stop,
    "start": lambda: handle_start,
    "prompt": lambda: handle_prompt,
    "config": lambda: handle_config_change,
    "question": lambda: handle_question,
    "answer": lambda: handle_answer,
    "plan": lambda: handle_plan,
    "accepted": lambda: handle_accepted_plan,
}


def main(argv: list[str]) -> NoReturn:
    """`argv` is the project root, then optionally the name of the registered client."""
    if sys.platform == "win32":  # no glob would match a path with a drive and backslashes
        _exit_with_reply(_fail_open(clients.Client(), WINDOWS_ERROR))
    try:
        name = clients.DEFAULT_CLIENT
        if len(argv) > 1:
            name = argv[1]
        registered = clients.load_client(name)
        payload = sys.stdin.buffer.read(MAX_PAYLOAD_BYTES + 1)
        reply = handle_payload(registered, payload, argv[0])
    except Exception as error:
        reply = _fail_open(clients.Client(), _report_error(error))
    _exit_with_reply(reply)


def reject_outdated_launcher(project_root: str) -> None:
    """Exit with a notice if the caller is not the launcher that `contracts install` writes."""
    if not os.path.isfile(f"{project_root}/{clients.LAUNCHER_SCRIPT}"):
        cause = "the launcher is outdated. Run `contracts install`."
        _exit_with_reply(_fail_open(clients.Client(), cause))


def _exit_with_reply(reply: Reply) -> NoReturn:
    status, out, err = reply
    try:
        for stream, text in ((sys.stdout, out), (sys.stderr, err)):
            if text:
                stream.buffer.write(text.encode("utf-8", "replace") + b"\n")
                stream.buffer.flush()
    finally:
        os._exit(status)  # interpreter shutdown would cost as much as the decision


def handle_payload(registered: Client, data: bytes, project_root: str) -> Reply:
    if len(data) > MAX_PAYLOAD_BYTES:
        return _fail_open(registered, f"the payload is over {MAX_PAYLOAD_BYTES >> 20} MiB")
    client = registered
    try:
        payload = load_json(data)
        client = _identify_client(registered, payload)
        event = client.parse_event(payload)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        return _fail_open(client, f"cannot read the payload ({_describe_error(error)})")
    if event is None:
        return client.EMPTY_REPLY
    if (
        client is not registered
        and clients.DEFAULT_CLIENT == registered.NAME
        and is_answered_elsewhere(client, event)
    ):
        return client.EMPTY_REPLY
    try:
        answer = _handle_event(event, project_root)
    except Exception as error:
        return _fail_open(client, _report_error(error))
    if answer is None:
        return client.EMPTY_REPLY
    return client.format_reply(event, answer)


def _identify_client(registered: Client, payload: Json) -> Client:
    """Return the client that sent `payload`, which may run another client's registration."""
    is_shared = (
        clients.DEFAULT_CLIENT == registered.NAME or registered.NAME in clients.COMPATIBLE_CLIENTS
    )
    if is_shared and not registered.recognizes_payload(payload):
        for client in map(clients.load_client, clients.COMPATIBLE_CLIENTS):
            if client.recognizes_payload(payload):
                return client
    return registered


def _handle_event(event: Event, project_root: str) -> Answer | None:

    event.cwd = os.path.abspath(event.cwd)
    evaluator = PathEvaluator(project_root, event.session)
    report = None
    if event.kind in ("shell", "tool", "prompt", "stop"):
        report = check_pending_calls(event, evaluator)
    answer = HANDLERS[event.kind]()(event, evaluator)
    if report:
        answer = _add_report(event, answer, report)
    evaluator.save_cache()
    if evaluator.manifest_errors:
        return _add_notice(
            answer, _format_off_notice(next(iter(evaluator.manifest_errors.values())))
        )
    may_notify = answer is None and event.kind in ("edit", "start", "prompt")
    if may_notify and not evaluator.has_seen_manifest(project_root) and _was_gated(project_root):
        cause = f"{MANIFEST_FILE} is missing. Restore it, or run `contracts uninstall`."
        return Answer("notice", [_format_off_notice(cause)])
    return answer


def _add_report(event: Event, answer: Answer | None, report: Answer) -> Answer:
    lines = answer.lines if answer else []
    if answer and answer.kind == "deny":  # a blocked stop already lists the reported paths
        return answer if event.kind == "stop" else Answer("deny", lines + report.lines)
    return Answer("notice" if event.kind == "stop" else "report", report.lines + lines)


def _add_notice(answer: Answer | None, notice: str) -> Answer:
    if answer is None or answer.kind == "inform":
        return Answer("notice", [notice])
    if answer.kind in ("report", "notice"):
        return Answer(answer.kind, [notice, answer.text])
    return answer  # another, valid manifest denied the call


def _was_gated(project_root: str) -> bool:
    return any(os.path.exists(f"{project_root}/{name}") for name in (*LAUNCHERS, RECORDS_DIRECTORY))


def _format_off_notice(cause: str) -> str:
    return (
        f"contracts: the gate is OFF for this call: {escape_unprintable(cause[:MAX_CAUSE_LENGTH])}"
    )


def _describe_error(error: Exception) -> str:
    if isinstance(error, GateError):
        return str(error)
    return f"{type(error).__name__}: {error}"


def _report_error(error: Exception) -> str:
    """Return the cause of `error`, and log it if it is an internal error."""
    if isinstance(error, GateError | OSError):
        return _describe_error(error)
    try:
        return report_internal_error(error).partition("\n")[0]
    except ImportError:  # an incomplete installation must still fail open
        return _describe_error(error)


def _fail_open(client: Client, cause: str) -> Reply:
    return client.format_reply(Event("edit", {}), Answer("notice", [_format_off_notice(cause)]))
