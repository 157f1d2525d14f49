"""Parses a command with tree-sitter-bash."""

import sys
from importlib.machinery import PathFinder
lazy import re
lazy from typing import Any

lazy from tree_sitter import Node

MAX_COMMAND_LENGTH = 100_000


def _load_binding(package: str) -> Any:
    """Load only the C module of `package`. The Python wrappers cost two interpreter starts."""
    name = package + "._binding"
    if name not in sys.modules:
        directory = PathFinder.find_spec(package)
        spec: Any = directory and PathFinder.find_spec(name, directory.submodule_search_locations)
        if not spec:
            raise ModuleNotFoundError(f"No module named '{package}'")
        module = sys.modules[name] = spec.loader.create_module(spec)
        spec.loader.exec_module(module)
    return sys.modules[name]


def _compile_pattern(pattern: str, flags: int = 0) -> Any:

    return re.compile(pattern, flags)


def _load_core_binding() -> Any:
    """Load tree-sitter with a stub of `re`, which is slow to import and only used by queries."""
    if "re" in sys.modules:
        return _load_binding("tree_sitter")
    stub = sys.modules["re"] = type(sys)("re")
    vars(stub)["compile"] = _compile_pattern
    try:
        return _load_binding("tree_sitter")
    finally:
        del sys.modules["re"]


_core = _load_core_binding()
_parser = _core.Parser(_core.Language(_load_binding("tree_sitter_bash").language()))


def parse_command(command: str) -> Node | None:
    """Return the syntax tree, or None if `command` is too long or has a syntax error."""
    if len(command) > MAX_COMMAND_LENGTH:
        return None
    root: Node = _parser.parse(command.encode("utf-8", "replace")).root_node
    if root.has_error:
        return None
    return root
