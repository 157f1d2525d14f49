"""The hook process fails open, and tells the user why."""

import sys

import pytest

from tests.exhaustive import sample_cases
from tests.support.repository import LAUNCHER, MANIFEST, ORDERS


@pytest.mark.parametrize(
    "text", sample_cases(["a: [", "contract_gate: {}", "schema_version: 9"], step=3)
)
def test_invalid_manifest_fails_open_with_a_notice(repository, text):
    repository.write(MANIFEST, text)
    result = repository.edit(ORDERS)
    assert (
        result.status == 0 and MANIFEST in result.json["systemMessage"] and MANIFEST in result.err
    )
    for command in ("check", "verify", "list"):
        repository.run(command, status=2)


def test_missing_manifest_is_reported_on_an_edit(repository):
    (repository.root / MANIFEST).unlink()
    result = repository.edit(ORDERS)
    assert result.status == 0 and f"{MANIFEST} is missing" in result.json["systemMessage"]


def test_malformed_payload_never_blocks(repository):
    for payload in (
        *(b"", b"{", b"[]", b"\xff", b"[" * 100_000, b" " * (65 << 20)),
        {"tool_name": "Edit", "tool_input": {"path": ORDERS}},
        {"tool_name": "Write", "tool_input": {"file_path": 3}},
        {"tool_name": "Bash", "tool_input": None},
    ):
        result = repository.hook(payload)
        assert (result.status, result.verdict) == (0, "notice")
    for payload in ({"toolName": "edit"}, {"hook_event_name": "preToolUse", "tool_name": "Write"}):
        assert repository.hook(payload).text == ""


def test_missing_manifest_is_reported_on_each_event(repository):
    (repository.root / MANIFEST).unlink()
    for result in (
        repository.edit(ORDERS),
        repository.event("SessionStart"),
        repository.event("UserPromptSubmit"),
    ):
        assert result.status == 0 and f"{MANIFEST} is missing" in result.json["systemMessage"]
    repository.run("uninstall")
    assert repository.edit(ORDERS).text == ""


def test_invalid_manifest_notice_includes_the_fallback_warning(repository):
    repository.write(MANIFEST, "a: [")
    result = repository.edit(ORDERS)
    assert result.verdict == "warn"
    for text in (
        result.json["systemMessage"],
        result.json["hookSpecificOutput"]["additionalContext"],
    ):
        assert "OFF" in text and f"Warning: {ORDERS}" in text


@pytest.mark.parametrize(
    ("statement", "arguments", "status"),
    [
        ("main()", ["list"], 1),
        ("main()", ["hook", "."], 0),
        (f"runpy.run_path({LAUNCHER!r})", [], 0),
    ],
)
def test_native_windows_is_reported_as_unsupported(repository, statement, arguments, status):
    program = "import runpy, sys; from registry.main import main; sys.platform = 'win32'; "
    result = repository.call([sys.executable, "-c", program + statement, *arguments], status)
    message = result.err if status else result.json["systemMessage"]
    assert "Windows is not supported" in message and "WSL" in message
