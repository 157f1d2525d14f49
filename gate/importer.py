"""Imports the gate's modules in the hook process without searching for them.

The standard finder lists each package directory and probes every extension suffix, and the
standard loader handles every bytecode format. That costs an edit a tenth of an interpreter's start.
"""

import _frozen_importlib_external as external  # `importlib.machinery`, already loaded
import marshal
import posix
import sys
from _frozen_importlib import ModuleSpec
lazy from types import CodeType

BYTECODE_SUFFIX = f".{sys.implementation.cache_tag}.pyc"


class GateImporter(external.SourceFileLoader):
    """A meta path finder, and the loader of the modules that it finds."""

    @classmethod
    def find_spec(
        cls, name: str, path: list[str] | None, target: object = None
    ) -> ModuleSpec | None:
        if not path or not name.startswith("gate."):
            return None
        stem = f"{path[0]}/{name.rpartition('.')[2]}"
        for source_path in (stem + ".py", stem + "/__init__.py"):
            if posix.access(source_path, posix.F_OK):
                spec = ModuleSpec(name, cls(name, source_path), origin=source_path)
                spec.has_location = True
                if source_path != stem + ".py":
                    spec.submodule_search_locations = [stem]
                return spec
        return None

    def get_code(self, fullname: str) -> CodeType | None:
        """Defer to the standard loader unless the timestamp-based bytecode (PEP 552) is current."""
        directory, _, name = self.path.rpartition("/")
        try:
            status = posix.stat(self.path)
            with open(f"{directory}/__pycache__/{name[:-3]}{BYTECODE_SUFFIX}", "rb", 0) as file:
                data = file.readall()
        except OSError:
            return super().get_code(fullname)
        fields = int(status.st_mtime) << 32 | status.st_size << 64  # the flags are 0
        if data.startswith(external.MAGIC_NUMBER + fields.to_bytes(12, "little")):
            code: CodeType = marshal.loads(data[16:])
            if code.co_filename == self.path:
                return code
        return super().get_code(fullname)
