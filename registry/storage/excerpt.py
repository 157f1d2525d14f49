"""Applies an edit to an excerpt of the manifest, so that its cost is independent of the size."""

lazy from collections.abc import Callable

from gate.core.errors import GateError
from gate.settings.manifest import Manifest, parse_manifest


def edit_excerpts(
    manifests: list[Manifest], changed_ids: set[str], edit: Callable[..., bytes | None]
) -> bytes | None:
    """Call `edit` with an excerpt of each manifest, and return the first manifest with the result.

    The entries outside `changed_ids` must be the same in all `manifests`. Returns None if the
    caller has to edit the whole manifests instead. That includes every error, because line numbers
    in an excerpt are wrong.
    """
    kept_ids = set(changed_ids)
    for manifest in manifests:
        ids = [entry.id for entry in manifest.entries]
        if manifest.split is None or len(set(ids)) < len(ids):
            return None
        # A comment between two items may belong to either, and new entries follow the last.
        kept_ids.add(ids[-1])
        for index, contract_id in enumerate(ids):
            if contract_id in changed_ids:
                kept_ids.update(ids[max(index - 1, 0) : index + 2])
    try:
        data = edit(*(_make_excerpt(manifest, kept_ids) for manifest in manifests))
        return data and _restore_items(manifests[0], kept_ids, parse_manifest(data))
    except GateError:
        return None


def get_items_by_id(manifest: Manifest) -> dict[str, bytes]:
    """Return the text of each entry, or an empty dict if `manifest` is not split into items."""
    if manifest.split is None:
        return {}
    return dict(zip([entry.id for entry in manifest.entries], manifest.split.items, strict=True))


def _make_excerpt(manifest: Manifest, kept_ids: set[str]) -> Manifest:
    assert manifest.split
    items = [text for key, text in get_items_by_id(manifest).items() if key in kept_ids]
    return parse_manifest(manifest.split.join_items(items))


def _restore_items(original: Manifest, kept_ids: set[str], edited: Manifest) -> bytes | None:
    assert original.split
    if edited.split is None or edited.split.separator != original.split.separator:
        return None
    edited_items = get_items_by_id(edited)
    items = get_items_by_id(original) | edited_items
    for removed_id in kept_ids - edited_items.keys():
        items.pop(removed_id, None)
    restored = parse_manifest(edited.split.join_items(list(items.values())))
    if get_items_by_id(restored) != items:
        return None
    return restored.data
