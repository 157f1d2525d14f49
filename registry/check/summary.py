"""A checked change, contract by contract, with what its reviewer should notice."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from gate.core.documents import read_document
from gate.core.errors import GateError
from gate.core.markdown import extract_title
from gate.core.models import ContractEvaluation, Entry
from gate.core.record_graph import RecordGraph
from gate.core.records import APPROVAL_ACTIONS, Record
from gate.core.text import format_truncated_list
from gate.history.attribution import CREDITED_OUTCOMES
from registry.check.contributions import Contribution
from registry.check.project import ProjectChange
from registry.check.report import ProjectResult, Report
from registry.history.comparison import Comparison, PlanComparer
from registry.queries.listing import WAITING_STATES
from registry.workspace.contract import Contract
from registry.workspace.template import is_unwritten


@dataclass
class ContractSummary:
    """One contract's part in a change."""

    entry: Entry
    evaluation: ContractEvaluation
    graph: RecordGraph
    document: str | None
    paths: list[str] = field(default_factory=list)  # from the worktree root
    approvers: set[str] = field(default_factory=set)  # of those paths
    ratified_ids: dict[str, None] = field(default_factory=dict)  # short commit ids, in order
    notes: list[str] = field(default_factory=list)  # these hold no text of a user's
    commit_ids: set[str] = field(default_factory=set)  # of its work in the change
    comparison: Comparison = field(default_factory=Comparison)

    @property
    def is_approved(self) -> bool:
        return bool(self.paths) or self.evaluation.state == "approved"

    @cached_property
    def approvals(self) -> list[Record]:
        """The latest of each approver."""
        latest = {r.email: r for r in self.graph.records if r.action in APPROVAL_ACTIONS}
        emails = sorted(self.approvers or self.evaluation.approvers)
        return [latest[email] for email in emails if email in latest]

    @property
    def design(self) -> str | None:
        """The document or, if that has been archived, the text that was approved."""
        if self.document is None and self.approvals:
            return self.approvals[-1].text
        return self.document

    @cached_property
    def title(self) -> str:
        """An `allow` has no document, so its reason is used."""
        reasons = (r.note for r in reversed(self.graph.records) if r.action == "allow")
        return extract_title(self.design) or next(reasons, "").partition("\n")[0]


@dataclass
class Summary:
    contracts: list[ContractSummary] = field(default_factory=list)
    waiting_ids: list[str] = field(default_factory=list)  # proposals outside the change


def summarize_report(report: Report) -> Summary:
    summary = Summary()
    for result in report.results:
        by_id = _summarize_project(result, report)
        summary.contracts += [by_id[contract_id] for contract_id in sorted(by_id)]
        summary.waiting_ids += [
            contract_id
            for contract_id, (status, _) in result.project.registry.statuses.items()
            if status == "proposed" and contract_id not in by_id
        ]
    return summary


def _summarize_project(result: ProjectResult, report: Report) -> dict[str, ContractSummary]:
    project, registry = result.project, result.project.later_registry
    carried_ids = {approval.contract for approval in project.added_approvals}
    groups: dict[tuple[int, ...], tuple[list[Contribution], list[str]]] = {}
    for path, contributions in result.covered.items():
        if (full_path := project.paths[path]) not in report.refused:
            key = tuple(map(id, contributions))
            groups.setdefault(key, (contributions, []))[1].append(full_path)
    by_id: dict[str, ContractSummary] = {}
    for contributions, paths in groups.values():
        credited_ids = set()
        for commit, attribution in contributions:
            grants = [g for g in attribution.grants if g.contract_id in registry.statuses]
            if attribution.outcome not in CREDITED_OUTCOMES:
                continue
            # A change relies on an earlier contract only where none of its own covers the path.
            for grant in [g for g in grants if g.contract_id in carried_ids] or grants:
                if grant.contract_id not in by_id:
                    by_id[grant.contract_id] = _read_summary(project, grant.contract_id)
                credited_ids.add(grant.contract_id)
                by_id[grant.contract_id].commit_ids.add(commit.id)
                by_id[grant.contract_id].approvers.update(grant.approvers)
                if attribution.outcome == "ratified":
                    by_id[grant.contract_id].ratified_ids[commit.short_id] = None
        for contract_id in credited_ids:
            by_id[contract_id].paths += paths
    # The contracts that the change approves or proposes, whether or not it needs them.
    touched = {record.contract for record in project.added_records if record.action != "close"}
    for contract_id in (touched & registry.statuses.keys()) - by_id.keys():
        contract = _read_summary(project, contract_id)
        if contract.evaluation.state in ("approved", *WAITING_STATES):
            by_id[contract_id] = contract
    for contract_id, contract in by_id.items():
        is_earlier = contract_id not in carried_ids and bool(project.change.head.id)
        contract.notes += _iter_notes(contract, is_earlier)
    _add_comparisons(project, [contract for contract in by_id.values() if contract.paths])
    return by_id


def _add_comparisons(project: ProjectChange, contracts: list[ContractSummary]) -> None:
    is_range = bool(contracts and project.change.head.id)
    commits = project.change.commits if is_range else []
    comparer = PlanComparer(project.rules, project.prefixes.new, commits)
    added_hashes = {record.hash for record in project.added_approvals}
    for summary in contracts:
        approvals = {r.hash for r in summary.graph.records if r.action in APPROVAL_ACTIONS}
        # Otherwise an earlier change may have some of its work.
        is_complete = approvals <= added_hashes and len(set(project.prefixes)) == 1
        contract = Contract(summary.entry, summary.document, summary.graph)
        summary.comparison = comparer.compare_contract(contract, summary.commit_ids, is_complete)


def _read_summary(project: ProjectChange, contract_id: str) -> ContractSummary:
    registry = project.later_registry
    entry = registry.get_entry_by_id(contract_id)
    try:
        document = read_document(registry.tree, entry)
    except GateError:
        document = None
    graph = project.read_graph(contract_id)
    return ContractSummary(entry, registry.evaluate_entry(entry), graph, document)


def _iter_notes(contract: ContractSummary, is_earlier: bool) -> Iterator[str]:
    if contract.paths and is_earlier:
        yield (
            "The change rides on this contract but does not carry it: it was approved before. "
            "Is this the work that was meant?"
        )
    if contract.ratified_ids:
        commits = format_truncated_list(list(contract.ratified_ids))
        yield f"Code was committed before its approval, which ratified it: {commits}."
    if contract.paths and contract.evaluation.state == "stale":
        yield "Its design or scope has changed since it was approved, and waits for a reviewer."
    elif contract.evaluation.state in WAITING_STATES:
        yield "This proposal waits for a reviewer."
    if is_unwritten(contract.design):
        yield "Its design is still the template."
