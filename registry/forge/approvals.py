"""Turns the reviews that count into ordinary approval records."""

from collections.abc import Iterator

from gate import git
from gate.core import records
from gate.core.errors import GateError
from gate.core.file_tree import FileTree
from gate.core.markdown import extract_commands, find_skipped_block
from gate.core.models import Entry
from gate.core.record_graph import RecordGraph
from gate.core.records import Record
from gate.git.log import Commit
from gate.globs.matcher import escape_glob
from gate.history.contents import find_merge_changes
from gate.history.evaluator import Criteria
from gate.history.later_approvals import compute_patch_id
from gate.history.scopes import ScopeMatcher
from gate.settings.entries import get_entry_file_path
from gate.settings.project import ProjectSettings
from registry.check.contributions import ContributionEvaluator
from registry.check.project import ProjectChange, ReviewOverlay
from registry.forge.reviews import PullRequest, Review
from registry.storage.entries import rewrite_entry_files
from registry.storage.record_file import serialize_record
from registry.workspace.contract import Contract
from registry.workspace.errors import CommandError
from registry.workspace.statuses import derive_status

# Where ci_keys are set, it marks a record that `record` has yet to sign.
PENDING_SIGNATURE = "pending"
REVIEWABLE_STATUSES = ("proposed", "approved")  # a stale contract has the second

type CommitPaths = list[tuple[Commit, list[str]]]


def build_approvals(
    project: ProjectChange,
    pull_request: PullRequest,
    reviews: dict[str, Review],
    own_commits: list[Commit],
) -> ReviewOverlay:
    """Return the approvals that `reviews`, by email, give to the change.

    `own_commits` are the commits of the change that are the pull request's. The records depend on
    no clock or user, so that `check` can build them again to confirm what `record` wrote.
    """
    builder = _ApprovalBuilder(project, pull_request)
    if not reviews:
        return builder.overlay
    unapproved = _list_unapproved(project, own_commits)
    for contract in _iter_proposed(project):
        current = {}
        for email, review in reviews.items():
            if _is_proposed_at(project, contract, review.commit_id):
                current[email] = review
            else:
                builder.overlay.notes.append(
                    f"Review {review.id} does not approve {contract.entry.id}: the commit that "
                    f"{email} reviewed does not propose this version."
                )
        builder.add_approvals(contract, current, unapproved)
    if builder.overlay.approvals:
        overlaid = ProjectChange(project.change, project.prefixes, reviews=builder.overlay)
        unapproved = _list_unapproved(overlaid, own_commits)
    builder.ratify_paths(reviews, unapproved)
    return builder.overlay


class _ApprovalBuilder:
    def __init__(self, project: ProjectChange, pull_request: PullRequest) -> None:
        self._project = project
        self._pull_request = pull_request
        self._entries: list[Entry] = []
        self.overlay = ReviewOverlay()

    def ratify_paths(self, reviews: dict[str, Review], unapproved: CommitPaths) -> None:
        project, pull_request = self._project, self._pull_request
        paths = {path for _, commit_paths in unapproved for path in commit_paths}
        at_head = {e: r for e, r in reviews.items() if r.commit_id == pull_request.head_id}
        for email, review in reviews.items() if paths else ():
            if email not in at_head:
                self.overlay.notes.append(
                    f"Review {review.id} ratifies nothing: {email} approved commit "
                    f"{review.commit_id[:10]}, and the head is {pull_request.head_id[:10]}."
                )
        if not at_head or not (paths := paths - self._find_unreviewed(paths)):
            return
        # The number 0 is never generated, so pull requests that merge at once cannot collide.
        contract_id = f"C-000-pull-request-{pull_request.number}"
        if contract_id in project.registry.statuses:
            raise CommandError(f"the id {contract_id} is reserved for reviews, but is in use.")
        scope = sorted({escape_glob(path.rstrip("/")) for path in paths})
        entry = Entry(contract_id, scope, "draft", file=get_entry_file_path(contract_id))
        self.add_approvals(Contract(entry, None), at_head, unapproved, is_ratification=True)

    def add_approvals(
        self,
        contract: Contract,
        reviews: dict[str, Review],
        unapproved: CommitPaths,
        is_ratification: bool = False,
    ) -> None:
        project, overlay = self._project, self.overlay
        policy = project.registry.policy
        policy.verify_signature = lambda approval, keys: True
        ratifies = list(self._iter_ratified(contract.entry.scope, unapproved))
        approvals = []
        for email, review in sorted(reviews.items()):
            approval = self._build_record(contract, email, review, ratifies, is_ratification)
            if reason := policy.get_rejection_reason(approval, contract.graph.authors):
                overlay.notes.append(
                    f"Review {review.id} does not approve {contract.entry.id}: {reason}."
                )
            else:
                approvals.append(approval)
        if not approvals:
            return
        overlay.approvals += approvals
        overlay.confirmed_hashes |= {approval.hash for approval in approvals}
        overlay.files |= {approval.file: serialize_record(approval) for approval in approvals}
        policy.verify_signature = overlay.verify_signature
        graph = RecordGraph([*contract.graph.records, *approvals])
        evaluation = Contract(contract.entry, contract.text, graph).evaluate_state(policy)
        manifest = project.new_settings.manifest
        status = derive_status(manifest, contract.entry, evaluation)
        self._entries.append(contract.entry.replace(status=status))
        overlay.files |= rewrite_entry_files(project.new_tree, manifest, self._entries)

    def _build_record(
        self,
        contract: Contract,
        email: str,
        review: Review,
        ratifies: list[dict[str, str]],
        is_ratification: bool,
    ) -> Record:
        number = self._pull_request.number
        fields: dict[str, object] = {
            "at": review.submitted_at,
            "review": {
                "pull_request": number,
                "id": review.id,
                "account_id": review.account_id,
                "commit": review.commit_id,
            },
            "ratifies": ratifies,
            "task": "ratification" if is_ratification else None,
            "invariants": bool(extract_commands(contract.text, "invariant")),
            "signature": PENDING_SIGNATURE if self._project.registry.policy.ci_keys else None,
        }
        return contract.build_record(
            "allow" if is_ratification else "approve",
            email,
            f"Pull request {number}",
            via="review",
            optional_fields=fields,
        )

    def _iter_ratified(self, scope: list[str], unapproved: CommitPaths) -> Iterator[dict[str, str]]:
        evaluator, worktree_root = self._project.evaluator, self._project.worktree_root
        matcher = ScopeMatcher(evaluator.globs, [scope])
        for commit, paths in unapproved:
            if any(map(matcher.find_scopes, paths)):
                prefix = evaluator.history.get_tree(commit.id).prefix
                patch_id = compute_patch_id(worktree_root, prefix, commit, scope, evaluator.globs)
                yield {"commit": commit.id, "at": commit.authored_at, "patch": patch_id}

    def _find_unreviewed(self, paths: set[str]) -> set[str]:
        """Return the `paths` that the change leaves other than merging the reviewed head would."""
        project, head_id = self._project, self._pull_request.head_id
        change = project.change
        if change.head.id == head_id:
            return set()
        merge = change.head._replace(parents=[change.ancestor, head_id])
        trees = project.evaluator.history.get_trees(merge)
        unreviewed = set(find_merge_changes(project.worktree_root, merge, trees, paths))
        self.overlay.notes += [
            f"No review ratifies {project.prefixes.new}{path}: it differs from the pull request's."
            for path in sorted(unreviewed)
        ]
        return unreviewed


def _list_unapproved(project: ProjectChange, commits: list[Commit]) -> CommitPaths:
    """Unlike `check`, this includes edits that a later commit undoes, since `audit` lists them."""
    evaluator, contributions = project.evaluator, ContributionEvaluator(project)
    criteria = Criteria(project.rules, lambda grant: not contributions.explain_end(grant))
    unapproved = []
    for commit in (commit for commit in commits if commit.parents):
        paths = evaluator.history.list_paths(commit)
        if len(commit.parents) > 1:  # a merge can discard a change, which its edits do not show
            paths = sorted({*paths, *project.paths})
        attributions = evaluator.evaluate_commit(commit, paths, criteria)
        if refused := [path for path, item in attributions.items() if item.outcome == "unapproved"]:
            unapproved.append((commit, refused))
    return unapproved


def _iter_proposed(project: ProjectChange) -> Iterator[Contract]:
    """Yield the designs that the change proposes, or edits after their approval."""
    registry = project.registry
    proposed_ids = {r.contract for r in project.added_records if r.action in ("propose", "amend")}
    for entry in map(registry.get_entry_by_id, sorted(registry.statuses)):
        if entry.error or entry.status not in REVIEWABLE_STATUSES:
            continue
        is_edited = any(f"{path}/".startswith(f"{entry.path}/") for path in project.paths)
        if entry.id not in proposed_ids and not (entry.path and is_edited):
            continue
        evaluation = registry.evaluate_entry(entry)
        if evaluation.state not in ("proposed", "stale") or evaluation.lacks_document:
            continue
        contract = Contract.read_from_tree(registry.tree, entry)
        # A review would turn a small fix or a plan into a design with no expiry.
        is_task = any(r.task or r.action == "allow" for r in contract.graph.records)
        if not is_task and not find_skipped_block(contract.text, entry.id):
            yield contract


def _is_proposed_at(project: ProjectChange, contract: Contract, commit_id: str) -> bool:
    """Return whether the change proposed this version of `contract` as of `commit_id` already."""
    root, history = project.worktree_root, project.evaluator.history
    if not git.resolve_commit(root, commit_id):
        return False
    reviewed = _read_version(history.get_tree(commit_id), contract.entry.id)
    if not reviewed or reviewed.digest != contract.digest:
        return False
    # A review must not overrule a reject, revoke or close that came after its commit.
    later = (r for r in contract.graph.records if r.hash not in reviewed.record_hashes)
    if any(record.action in records.TERMINAL_ACTIONS for record in later):
        return False
    fork_id = git.find_merge_base(root, project.change.base, commit_id)
    old = _read_version(history.get_tree(fork_id), contract.entry.id)
    if not old or old.digest != reviewed.digest:
        return True
    added = (r for r in reviewed.graph.records if r.hash not in old.record_hashes)
    return any(record.action == "propose" for record in added)


def _read_version(tree: FileTree, contract_id: str) -> Contract | None:
    """Return the contract in `tree`, if it is valid there, and proposed or approved."""
    for entry in ProjectSettings(tree, must_be_valid=False).entries:
        if entry.id == contract_id and entry.status in REVIEWABLE_STATUSES:
            try:
                return Contract.read_from_tree(tree, entry)
            except git.GitError:
                raise
            except GateError:
                return None
    return None
