"""The rules from records to state, as tables."""

import pytest

from gate.core import records
from gate.core.models import Entry
from gate.core.policy import Policy
from gate.core.record_graph import RecordGraph
from gate.core.records import InvalidRecordError, Record
from gate.core.state import evaluate_contract
from gate.git.signatures import verify_signature

NOW = "2030-01-01T00:00:00Z"

SOON, LATE = "2031-01-01T00:00:00Z", "2032-01-01T00:00:00Z"


def build_graph(*lines):
    """Each line is a branch off one draft: `approve:ana revoke`. One with `+` follows them all."""
    created, tips = [], []

    def add_record(step, parents):
        action, by, variant = (
            [*step.split(":"), "ana", ""][:3] if ":" in step else (step, "ana", "")
        )
        fields = {
            "version": 1,
            "contract": "c",
            "action": action,
            "by": by,
            "at": f"{2029 - len(created)}-01-01T00:00:00Z",  # clocks that run backwards
            "note": "",
            "scope": ["x"],
            "digest": records.compute_digest("c", ["x"], "old" if variant == "old" else "text"),
            "expires": {"ended": NOW, "soon": SOON, "late": LATE}.get(variant),
            "parents": parents,
        }
        created.append(Record(fields))
        return [created[-1].hash]

    root = add_record("draft:author", [])
    for line in lines:
        parents = tips if line[:1] == "+" else root
        for step in line.strip("+").split():
            parents = add_record(step, parents)
        tips = tips + parents
    return RecordGraph(created)


def evaluate_branch(line, quorum=1, now=NOW):
    reviewers = {name: {"groups": [], "keys": []} for name in ("ana", "ben", "cy")}
    policy = Policy(True, reviewers, [], quorum, True, verify_signature)
    return evaluate_contract(Entry("c", ["x"], "approved"), "text", build_graph(line), policy, now)


@pytest.mark.parametrize(
    ("lines", "quorum", "state"),
    [
        ([""], 1, "draft"),
        (["propose"], 1, "proposed"),
        (["approve"], 1, "approved"),
        (["approve revoke"], 1, "revoked"),
        (["approve revoke approve"], 1, "approved"),
        (["approve close propose"], 1, "proposed"),
        (["approve:ana:old"], 1, "stale"),
        (["approve:ana:old amend"], 1, "stale"),
        (["approve amend:author"], 1, "approved"),
        (["approve:ana:ended"], 1, "expired"),
        (["approve approve:ana:ended"], 1, "expired"),
        (["approve approve:ana:old"], 1, "stale"),
        (["approve approve:ben:old"], 1, "approved"),
        (["approve", "revoke:ben"], 1, "revoked"),
        (["approve", "revoke:ben", "+ approve"], 1, "approved"),
        (["close", "reject"], 1, "rejected"),
        (["reject", "revoke", "propose"], 1, "revoked"),
        (["approve"], 2, "proposed"),
        (["approve approve:ANA"], 2, "proposed"),
        (["approve", "approve:ben"], 2, "approved"),
        (["approve approve:ben:ended"], 2, "expired"),
        (["approve:ana:ended approve:ben"], 2, "proposed"),
        (["approve approve:eve"], 2, "proposed"),
        (["approve approve:author"], 2, "proposed"),
        (["approve revoke:eve approve:ben"], 2, "proposed"),
    ],
)
def test_state(lines, quorum, state):
    reviewers = {name: {"groups": [], "keys": []} for name in ("ana", "ben", "author")}
    policy = Policy(
        True, reviewers, [], quorum, self_approval=False, verify_signature=verify_signature
    )
    assert (
        evaluate_contract(
            Entry("c", ["x"], "approved"), "text", build_graph(*lines), policy, NOW
        ).state
        == state
    )


def test_records_alone_do_not_approve():
    evaluation = evaluate_contract(
        Entry("c", ["x"], "draft"),
        "text",
        build_graph("approve"),
        Policy(True, {}, [], 1, True, verify_signature),
        NOW,
    )
    assert (evaluation.state, evaluation.has_quorum) == ("draft", True)


def test_missing_parent_is_an_error():
    with pytest.raises(InvalidRecordError, match="parent"):
        RecordGraph(build_graph("propose approve").records[1:])


@pytest.mark.parametrize(
    ("quorum", "expires"), [(1, None), (2, LATE), (3, SOON)], ids=["one", "two", "three"]
)
def test_quorum_expires_when_too_few_approvals_remain(quorum, expires):
    approvals = "approve:ana:soon approve:ben approve:cy:late"
    evaluation = evaluate_branch(approvals, quorum)
    assert (evaluation.state, evaluation.expires, evaluation.valid_interval[1]) == (
        "approved",
        expires,
        SOON,
    )
    assert (evaluate_branch(approvals, quorum, LATE).state == "approved") == (quorum == 1)


@pytest.mark.parametrize(
    ("line", "approvers"),
    [
        ("approve approve:ben close", ("ana", "ben")),
        ("approve:ana:ended close close", ("ana",)),
        ("approve:ana:old approve:ben close", ("ben",)),
        ("approve revoke close", ()),
    ],
)
def test_closed_contract_keeps_its_approvers(line, approvers):
    evaluation = evaluate_branch(line)
    assert (evaluation.state, evaluation.approvers, evaluation.missing_approval_count) == (
        "closed",
        approvers,
        0,
    )
