"""Reads a contract's document, which is a file or a directory, as one text."""

from gate.core.errors import GateError
from gate.core.text import normalize_nfc
lazy from gate.core.document_bundle import join_files
lazy from gate.core.file_tree import FileTree
lazy from gate.core.models import Entry

MAX_DOCUMENT_BYTES = 1 << 20
MAX_BUNDLE_FILE_COUNT = 1000
# A commit has this pointer where the work tree has the binary file itself.
LFS_POINTER = b"version https://git-lfs.github.com/spec/"
# UTF-16 text is full of NUL bytes, but must not be skipped as binary.
UTF16_BOMS = (b"\xff\xfe", b"\xfe\xff")


def read_document(tree: FileTree, entry: Entry) -> str | None:
    """Return the text with LF line ends, or None if `entry` has no document in `tree`."""
    if not entry.path:
        return None
    data = tree.read_file(entry.path, MAX_DOCUMENT_BYTES)
    if data is None:
        return _read_bundle(tree, entry.path)
    _check_size(len(data), entry.path)
    return _normalize_line_ends(data.decode("utf-8", "surrogateescape"))


def list_document_files(tree: FileTree, entry: Entry) -> list[str]:
    """Return the paths of the files that make up the document's text."""
    if not entry.path:
        return []
    if tree.read_file(entry.path, MAX_DOCUMENT_BYTES) is not None:
        return [entry.path]
    return [
        path
        for path in sorted(tree.list_files(entry.path))
        if _read_text_file(tree, path) is not None
    ]


def list_dependencies(tree: FileTree, entry: Entry) -> list[str]:
    """Return the paths whose stat signatures change whenever the document's text does."""
    if not entry.path:
        return []
    return [entry.path, *tree.list_dependencies(entry.path)]


def _read_bundle(tree: FileTree, directory: str) -> str | None:
    paths = tree.list_files(directory)
    if len(paths) > MAX_BUNDLE_FILE_COUNT:
        raise GateError(
            f"keep a document's directory within {MAX_BUNDLE_FILE_COUNT:,} files.", directory
        )
    texts = {}
    size = 0
    for path in sorted(paths):
        data = _read_text_file(tree, path)
        if data is None:
            continue
        size += len(data)
        _check_size(size, directory)
        name = normalize_nfc(path)[len(normalize_nfc(directory)) + 1 :]
        try:
            texts[name] = _normalize_line_ends(data.decode("utf-8"))
        except UnicodeDecodeError:
            raise GateError("this text is not UTF-8. Save it as UTF-8.", path) from None
    if not texts:
        return None

    return join_files(texts)


def _read_text_file(tree: FileTree, path: str) -> bytes | None:
    """Return the content of `path`, or None if it is missing or binary."""
    data = tree.read_file(path, MAX_DOCUMENT_BYTES)
    if data is None or data.startswith(LFS_POINTER):
        return None
    if b"\0" in data and not data.startswith(UTF16_BOMS):
        return None
    return data


def _check_size(size: int, path: str) -> None:
    if size > MAX_DOCUMENT_BYTES:
        raise GateError(f"keep a document within {MAX_DOCUMENT_BYTES >> 20} MiB.", path)


def _normalize_line_ends(text: str) -> str:
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
