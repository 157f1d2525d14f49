"""An approval that covered a commit no longer lets it merge once a person, or the base, ends it."""

from gate.core.records import TERMINAL_ACTIONS
from gate.history.attribution import Grant
from gate.settings.project import ProjectSettings
from registry.check.project import ProjectChange
lazy from registry.history.remaining_work import list_remaining_work


def explain_ended_grant(project: ProjectChange, grant: Grant) -> str:
    """Return why `grant` does not count for the change, as a clause, or "" if it counts."""
    graph, approval, base_tree = (
        project.read_graph(grant.contract_id),
        grant.approval,
        project.base_tree,
    )
    if approval and not any(record.hash == approval.hash for record in graph.records):
        # A contract may come and go within one change, if its work does too.
        change = project.change
        if approval.task and not change.head.id:  # the work tree has it, and the index does not
            return ""
        if list_remaining_work(project.evaluator, [approval], change.head.id, change.head):
            return "its records are missing or invalid now"
        return ""
    # In an uncommitted merge the base is the branch itself, and neither side has merged yet.
    is_merging = not project.change.head.id and len(project.change.head.parents) > 1
    for record in graph.records:
        is_base_close = (
            record.action == "close" and not is_merging and base_tree.get_mode(record.file)
        )
        is_superseded = approval and graph.descends_from(approval, record)
        if (record.cancels_work or is_base_close) and not is_superseded:
            return f"{record.email} has since {TERMINAL_ACTIONS[record.action]} it"
    if is_merging:
        return ""
    base_scope = _find_approved_scope(project.base_settings, grant.contract_id)
    if approval is None:
        if base_scope >= set(grant.scope):
            return ""
        return "its approval has no record, and the base does not have it"
    if not base_tree.get_mode(approval.file) and not project.old_tree.get_mode(approval.file):
        return ""
    if not base_scope and _find_approved_scope(project.old_settings, grant.contract_id):
        return "the base has since locked or removed it"
    # An author chooses a commit's date, so an expired approval on the base must cover nothing.
    registry = project.registry
    if grant.expires and grant.expires <= registry.now:
        is_listed = grant.contract_id in registry.statuses
        entry = registry.get_entry_by_id(grant.contract_id) if is_listed else None
        if not entry or registry.evaluate_entry(entry).state != "approved":
            return f"the base has that approval, which expired at {grant.expires}"
    return ""


def _find_approved_scope(settings: ProjectSettings, contract_id: str) -> set[str]:
    """Return the scope of the entry, or an empty set unless its status is approved."""
    entries = (entry for entry in settings.entries if entry.id == contract_id and not entry.error)
    return {glob for entry in entries if entry.status == "approved" for glob in entry.scope}
