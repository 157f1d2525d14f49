"""Edits entries in place, and parses the result to confirm that nothing else changed."""

lazy from typing import Any

from gate.core.errors import GateError, LimitExceededError
from gate.core.file_tree import FileTree
from gate.core.models import MANIFEST_FILE, Entry
from gate.core.text import normalize_nfc
from gate.settings.config import Config
from gate.settings.entries import (
    ENTRY_KEYS,
    MAX_ENTRY_FILE_BYTES,
    EntryFile,
    get_entry_file_path,
    read_entry_file,
)
from gate.settings.manifest import Manifest, parse_manifest
from gate.settings.yaml_tree import Node
from registry.storage.excerpt import edit_excerpts
from registry.storage.yaml_editor import YamlEditor
from registry.storage.yaml_format import encode_like, format_block
from registry.workspace.errors import CommandError

SIDE_EFFECT_MESSAGE = (
    "this edit would change more than its own entry, which happens when other values inherit "
    "from it through an anchor. Give them values of their own, and commit."
)


def get_entry_fields(entry: Entry) -> dict[str, Any]:
    fields = {"id": entry.id, "scope": entry.scope, "status": entry.status}
    if entry.path:
        fields["path"] = entry.path
    if entry.task_ends:
        fields["task_ends"] = entry.task_ends
    return fields


def assign_entry_file(entry: Entry, config: Config) -> Entry:
    """Return `entry`, with the `file` that `config` selects if it is not stored yet."""
    if not entry.line and config.entries == "files":
        return entry.replace(file=get_entry_file_path(entry.id))
    return entry


def rewrite_entry_files(
    tree: FileTree, manifest: Manifest, entries: list[Entry]
) -> dict[str, bytes]:
    """Return the new content of the files that store `entries`, by path. The manifest is last."""
    manifest_ids = {entry.id for entry in manifest.entries}
    files, manifest_entries = {}, []
    for entry in entries:
        if entry.file == MANIFEST_FILE or entry.id in manifest_ids:
            manifest_entries.append(entry)
        elif (data := tree.read_file(entry.file, MAX_ENTRY_FILE_BYTES)) is None:
            files[entry.file] = format_entry_file(entry)
        else:
            files[entry.file] = update_entry_file(read_entry_file(entry.file, data), entry)
    files[MANIFEST_FILE] = manifest.data
    if manifest_entries:
        files[MANIFEST_FILE] = update_manifest_entries(manifest, manifest_entries)
    return files


def format_entry_file(entry: Entry) -> bytes:
    return "".join(line + "\n" for line in format_block(get_entry_fields(entry))).encode()


def update_entry_file(file: EntryFile, entry: Entry) -> bytes:
    """Return the content of `file` with its entry changed to `entry`."""
    if file.entry.id != entry.id:
        message = f"it holds {file.entry.id}, but {entry.id} needs its name. Rename it."
        raise CommandError(message, file.file)
    editor = YamlEditor(file.text, file.file)
    _edit_entry(editor, file.root, file.entry, entry)
    result = read_entry_file(file.file, encode_like(file.data, editor.apply_edits(), file.file))
    is_expected = result.entry.get_comparison_key() == entry.get_comparison_key()
    if not is_expected or get_unknown_fields(result.root) != get_unknown_fields(file.root):
        raise CommandError(SIDE_EFFECT_MESSAGE, file.file)
    return result.data


def update_manifest_entries(manifest: Manifest, entries: list[Entry]) -> bytes:
    """Return the content of `manifest` with each of `entries` updated by id, or appended."""
    ids = {entry.id for entry in entries}
    data = edit_excerpts([manifest], ids, lambda excerpt: _update_entries(excerpt, entries))
    return data or _update_entries(manifest, entries)


def _update_entries(manifest: Manifest, entries: list[Entry]) -> bytes:
    document = manifest.document
    if document.contracts and document.contracts.kind != "list":
        raise CommandError(manifest.settings_error)
    editor = YamlEditor(document.text)
    indexes = {entry.id: index for index, entry in enumerate(manifest.entries)}
    expected, added = list(manifest.entries), []
    for entry in entries:
        if (index := indexes.get(entry.id)) is None:
            expected.append(entry)
            added.append(get_entry_fields(entry))
        else:
            _edit_entry(editor, document.entry_nodes[index], expected[index], entry)
            expected[index] = entry
    if added and document.entry_nodes:
        editor.append_items(document.contracts_parent, "contracts", added)
    elif added:
        editor.set_value(document.contracts_parent, "contracts", added, after="contract_gate")
    return _confirm_edit(manifest, editor, expected)


def retain_entries(manifest: Manifest, ids: set[str]) -> bytes:
    """Return the content of `manifest` without the entries whose id is not in `ids`."""
    document = manifest.document
    pairs = zip(manifest.entries, document.entry_nodes, strict=True)
    removed = [node for entry, node in pairs if entry.id not in ids]
    if not removed:
        return manifest.data
    editor = YamlEditor(document.text)
    editor.update_list(document.contracts_parent, "contracts", removed, [])
    return _confirm_edit(manifest, editor, [e for e in manifest.entries if e.id in ids])


def _edit_entry(editor: YamlEditor, node: Node, old: Entry, new: Entry) -> None:
    if new.scope != old.scope:
        items = node.get_items("scope")
        removed = [item for item in items if normalize_nfc(item.text) not in new.scope]
        added = [glob for glob in new.scope if glob not in old.scope]
        editor.update_list(node, "scope", removed, added)
    if new.status != old.status:
        editor.set_value(node, "status", new.status)
    if new.path != old.path:
        editor.set_value(node, "path", new.path)
    if new.task_ends != old.task_ends:
        editor.set_value(node, "task_ends", new.task_ends)


def _confirm_edit(original: Manifest, editor: YamlEditor, expected: list[Entry]) -> bytes:
    """Return the edited content, if it has the `expected` entries and no other change."""
    data = encode_like(original.data, editor.apply_edits(), MANIFEST_FILE)
    try:
        result = parse_manifest(data)
    except LimitExceededError:
        raise
    except GateError:
        raise CommandError(SIDE_EFFECT_MESSAGE, MANIFEST_FILE) from None
    is_expected = get_comparison_keys(result.entries) == get_comparison_keys(expected)
    if not is_expected or get_non_entry_fields(result) != get_non_entry_fields(original):
        raise CommandError(SIDE_EFFECT_MESSAGE, MANIFEST_FILE)
    return data


def get_comparison_keys(entries: list[Entry]) -> list[object]:
    return [entry.get_comparison_key() for entry in entries]


def get_unknown_fields(entry: Node) -> dict[str, Any]:
    """Return the fields of `entry` whose keys are not in ENTRY_KEYS."""
    if entry.kind != "map":
        return {}
    return {key: node.to_python() for key, node in entry.value.items() if key not in ENTRY_KEYS}


def get_non_entry_fields(manifest: Manifest) -> list[dict[str, Any]]:
    """Return every field of `manifest` except `contracts`, for each of its sections."""
    return [
        {k: v.to_python() for k, v in section.value.items() if k not in ("contracts", "managed")}
        for section in manifest.document.sections
        if section.kind == "map"
    ]
