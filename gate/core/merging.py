"""The three-way merge of entries, by id."""

from gate.core.models import Entry

# When both sides changed a status the later in this list wins, whichever side merges. `approved`
# can win over `proposed` because it allows nothing unless the merged records agree.
STATUS_PRECEDENCE = ("draft", "proposed", "approved", "closed", "rejected", "revoked")


def merge_entries(base: list[Entry], ours: list[Entry], theirs: list[Entry]) -> list[Entry]:
    base_by_id, ours_by_id, theirs_by_id = (
        {entry.id: entry for entry in side} for side in (base, ours, theirs)
    )
    merged = (
        _merge_entry(base_by_id.get(key), ours_by_id.get(key), theirs_by_id.get(key))
        for key in {**ours_by_id, **theirs_by_id}
    )
    return [entry for entry in merged if entry]


def _merge_entry(base: Entry | None, ours: Entry | None, theirs: Entry | None) -> Entry | None:
    if ours is theirs:
        return ours
    base_key, our_key, their_key = (e and e.get_comparison_key() for e in (base, ours, theirs))
    if our_key == base_key:
        return theirs
    if their_key in (base_key, our_key):
        return ours
    if ours is None or theirs is None:
        return ours or theirs  # a change wins over a removal
    if ours.error:
        return ours
    if theirs.error:
        return theirs
    previous = base or Entry(ours.id, [], "draft")
    union = list(dict.fromkeys(ours.scope + theirs.scope))
    kept = [g for g in union if g not in previous.scope or (g in ours.scope and g in theirs.scope)]
    status = max(ours.status, theirs.status, key=STATUS_PRECEDENCE.index)
    path = max(ours.path or "", theirs.path or "")
    return ours.replace(
        scope=kept or union,
        status=_merge_value(base and base.status, ours.status, theirs.status, status),
        path=_merge_value(previous.path, ours.path, theirs.path, path),
        task_ends=ours.task_ends and theirs.task_ends and max(ours.task_ends, theirs.task_ends),
    )


def _merge_value[Value](base: Value, ours: Value, theirs: Value, if_both_changed: Value) -> Value:
    if ours == base:
        return theirs
    if theirs in (base, ours):
        return ours
    return if_both_changed
