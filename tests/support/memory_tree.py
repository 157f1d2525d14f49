"""A registry that is loaded from files in memory."""

from gate.core.file_tree import FileTree
from gate.core.text import format_timestamp
from gate.index.loader import load_registry
from tests.support.repository import CONFIG, MANIFEST

GATE = "contract_gate:\n  protected_paths: [src]\n"
APPROVED_ENTRY = "contracts:\n- {id: a, scope: [src/a], status: approved}\n"


class MemoryTree(FileTree):
    def __init__(self, files):
        self.files = files

    def read_file(self, path, limit):
        data = self.files.get(path)
        return data.encode() if isinstance(data, str) else data

    def list_directory(self, directory):
        return [
            path.removeprefix(directory + "/") for path in self.files if path.startswith(directory)
        ]


def load_in_memory(text, config=None, others=None):
    return load_registry(
        MemoryTree({MANIFEST: text, CONFIG: config, **(others or {})}),
        "/p",
        format_timestamp(),
        False,
    )
