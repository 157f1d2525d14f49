"""The message and the log file of an internal error."""

import json
import platform
import re
import sys
from importlib.metadata import version
from pathlib import Path

from tests.support.repository import ORDERS, TestRepository

FAILING_COMMAND = """
import sys, registry.cli
registry.cli.Repository.discover = lambda path: __import__("json").loads("{")
sys.exit(registry.cli.run())
"""

FAILING_HOOK = """
import sys, gate.hook.process
assert "gate.git.error_log" not in sys.modules
gate.hook.process.handle_edit = lambda event, evaluator: 1 / 0
gate.hook.process.main(sys.argv[1:])
"""


def assert_log_content(content, error_name):
    assert "Traceback (most recent call last)" in content and error_name in content
    assert f"\ncontracts {version('contract-registry')}\n" in content
    assert f"\nPython {platform.python_version()} " in content
    assert re.search(r"\ngit \d+\.\d+", content)
    for library in ("click", "GitPython", "rich", "tree-sitter-bash"):
        assert f"\n{library.lower()} {version(library)}" in content.lower()


def test_a_command_logs_an_internal_error_outside_a_repository(tmp_path):
    message = TestRepository(tmp_path).call([sys.executable, "-c", FAILING_COMMAND], 2).err
    assert re.search(
        r"in registry/cli/__init__.py, function \w+, line \d+: JSONDecodeError", message
    )
    log_path = Path(message.split()[-1])
    assert log_path.parent == tmp_path / "home/.local/state/contracts"
    assert_log_content(log_path.read_text(), "JSONDecodeError")


def test_an_unwritable_log_goes_to_stderr(tmp_path):
    (tmp_path / "file").touch()
    env = {"XDG_STATE_HOME": str(tmp_path / "file")}
    message = TestRepository(tmp_path).call([sys.executable, "-c", FAILING_COMMAND], 2, env=env).err
    assert f"Cannot write {tmp_path}/file/contracts/" in message
    assert_log_content(message.replace("  | ", ""), "JSONDecodeError")


def test_the_hook_logs_an_internal_error_and_fails_open(repository):
    payload = json.dumps(
        {"tool_name": "Write", "tool_input": {"file_path": str(repository.root / ORDERS)}}
    )
    argv = [sys.executable, "-c", FAILING_HOOK, str(repository.root)]
    message = repository.call(argv, 0, stdin=payload).json["systemMessage"]
    assert "OFF" in message and "in gate/hook/process.py, function " in message
    assert_log_content(Path(message.split()[-1]).read_text(), "ZeroDivisionError")
    repository.write("../file", "")
    env = {"XDG_STATE_HOME": str(repository.root.parent / "file")}
    assert "Cannot write" in repository.call(argv, 0, stdin=payload, env=env).json["systemMessage"]
