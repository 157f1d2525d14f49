"""The hook's importer gives the same result as the standard one."""

import os
import py_compile
from importlib.machinery import PathFinder, SourceFileLoader
from pathlib import Path

import pytest

import gate
from gate.importer import GateImporter


def test_every_module_has_the_standard_spec():
    root = Path(gate.__path__[0])
    for source in root.rglob("*.py"):
        module = source.parent if source.stem == "__init__" else source.with_suffix("")
        if module == root:
            continue
        arguments = ".".join(module.relative_to(root.parent).parts), [str(module.parent)]
        actual, expected = GateImporter.find_spec(*arguments), PathFinder.find_spec(*arguments)
        actual.loader = expected.loader
        assert actual == expected


@pytest.mark.parametrize("name", ["gate.missing", "other.importer"])
def test_other_names_are_left_to_the_standard_finder(name):
    assert GateImporter.find_spec(name, gate.__path__) is None


@pytest.fixture
def source(tmp_path):
    path = tmp_path / "module.py"
    path.write_text("value = 1\n")
    return path


def compile_source(source, mode="TIMESTAMP", **options):
    mode = py_compile.PycInvalidationMode[mode]
    return Path(py_compile.compile(str(source), invalidation_mode=mode, **options))


def load_value(source):
    code, namespace = GateImporter("module", str(source)).get_code("module"), {}
    assert code.co_filename == str(source)
    exec(code, namespace)
    return namespace["value"]


def test_current_bytecode_needs_no_standard_loader(source, monkeypatch):
    compile_source(source)
    with monkeypatch.context() as patch:
        patch.setattr(SourceFileLoader, "get_code", None)
        assert load_value(source) == 1


@pytest.mark.parametrize("mode", ["TIMESTAMP", "CHECKED_HASH"])
@pytest.mark.parametrize(("value", "mtime_offset"), [(2, 1), (22, 0)])
def test_stale_bytecode_is_ignored(source, mode, value, mtime_offset):
    compile_source(source, mode)
    mtime = source.stat().st_mtime + mtime_offset
    source.write_text(f"value = {value}\n")
    os.utime(source, (mtime, mtime))
    assert load_value(source) == value


def test_missing_bytecode_is_compiled(source):
    assert load_value(source) == 1


def test_relocated_bytecode_gets_the_source_path(source):
    compile_source(source, dfile="/previous/module.py")
    assert load_value(source) == 1
