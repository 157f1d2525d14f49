"""Merging the manifest, in process and through the merge driver."""

import random
from dataclasses import dataclass

import pytest

from gate.core.merging import merge_entries
from gate.core.models import Entry
from gate.settings import manifest
from registry.storage.entries import update_manifest_entries
from registry.storage.merge import merge_manifest
from registry.workspace.errors import CommandError
from tests.exhaustive import sample_cases
from tests.support.manifests import generate_manifest
from tests.support.repository import ANA, BEN, CONFIG, CY, DATA, DOCUMENT, MANIFEST, ORDERS


def pull(repository, other, *options, status=0):
    repository.git(
        "pull",
        "-q",
        "--no-edit",
        *(options or ["--no-rebase"]),
        str(other.root),
        "main",
        status=status,
    )


@pytest.mark.parametrize("start", sample_cases([None, "kit", "loose"], step=3))
@pytest.mark.parametrize("has_driver", [True, False])
def test_branches_that_each_draft_merge(uninitialized_repository, start, has_driver):
    if start:
        uninitialized_repository.write(
            MANIFEST, (DATA / f"{start}.manifest.yaml").read_text().replace("\n", "\r\n")
        )
    uninitialized_repository.run("init", "--yes")
    other = uninitialized_repository.clone("other", BEN, install=has_driver)
    uninitialized_repository.run("draft", "Ours", "--scope", "src/a")
    uninitialized_repository.replace(MANIFEST, "- src/a", "- src/a  # a comment of theirs")
    uninitialized_repository.replace(
        MANIFEST, "mode: " + ("BLOCK" if start == "loose" else "block"), "mode: warn"
    )
    uninitialized_repository.commit()
    other.run("allow", "src/b", "-m", "Theirs")
    pull(other, uninitialized_repository, status=0 if has_driver else 1)
    if not has_driver:
        assert "contracts sync" in other.edit(ORDERS).json["systemMessage"]
        other.run("sync")
        other.git("commit", "--no-edit")
    assert list(other.states().values())[-2:] == ["approved", "draft"]
    assert "# a comment of theirs" in other.read(MANIFEST) and other.edit("src/a").verdict == "warn"
    assert set(uninitialized_repository.read(MANIFEST).split("\n")) <= set(
        other.read(MANIFEST).split("\n")
    )
    other.run("verify")


def test_conflict_in_the_settings_keeps_its_markers(repository):
    other = repository.clone("other", BEN)
    for clone, mode in ((repository, "warn"), (other, "off")):
        clone.run("draft", mode, "--scope", "src/a")
        clone.replace(MANIFEST, "mode: block", f"mode: {mode}")
        clone.commit()
    pull(other, repository, status=1)
    assert "outside `contracts`" in other.run("sync", status=1).err
    assert other.read(MANIFEST).count("<<<<<<<") == 1 and other.read(MANIFEST).count("id: ") == 2


@pytest.mark.parametrize("how", ["--no-rebase", "--rebase"])
def test_two_reviewers_on_separate_clones_reach_quorum(drafted, how):
    drafted.write(CONFIG, f"reviewers: [{ANA}, {BEN}]\nquorum: 2\n")
    drafted.commit()
    other = drafted.clone("other", BEN)
    drafted.run("approve", "1")
    other.run("approve", "1")
    pull(other, drafted, how)
    assert "contracts sync" in other.edit(ORDERS).err
    other.run("sync")
    assert other.edit(ORDERS).verdict == "allow"


def test_revoke_wins_over_a_concurrent_approval(drafted):
    other = drafted.clone("other", BEN)
    other.run("revoke", "1")
    drafted.run("approve", "1")
    pull(drafted, other)
    assert (drafted.state(), drafted.edit(ORDERS).verdict) == ("revoked", "block")
    assert DOCUMENT in drafted.read(MANIFEST)


def test_random_manifests_merge_symmetrically():
    rng = random.Random(10)

    def edit_randomly(base):
        changed = [
            entry.replace(
                status=rng.choice(["approved", "rejected"]), scope=[*entry.scope, rng.choice("xy")]
            )
            for entry in base.entries
            if rng.random() < 0.5
        ]
        new = [
            Entry(f"N-{n}", [rng.choice("xy")], "draft")
            for n in rng.sample(range(4), rng.randrange(3))
        ]
        return update_manifest_entries(base, changed + new)

    for _ in range(80):
        base = manifest.parse_manifest(generate_manifest(rng))
        sides = edit_randomly(base), edit_randomly(base)
        expected = set(
            map(
                Entry.get_comparison_key,
                merge_entries(base.entries, *(manifest.parse_manifest(s).entries for s in sides)),
            )
        )
        for ours, theirs in (sides, sides[::-1]):
            data, is_clean = merge_manifest(base.data, ours, theirs)
            merged = manifest.parse_manifest(data)
            assert is_clean and set(map(Entry.get_comparison_key, merged.entries)) == expected
            assert merged.get_settings() == base.get_settings() and data[:3] == base.data[:3]


class Model:
    """Open means that two people's latest approvals saw every withdrawal and fit its scope."""

    def __init__(self):
        self.events = []

    def is_open(self, known, contract, scope):
        mine = {n: self.events[n] for n in known if self.events[n].contract == contract}
        withdrawals = {n for n, event in mine.items() if event.action in ("revoke", "close")}
        approvals = {n: event for n, event in mine.items() if event.action == "approve"}
        live = {
            event.by
            for n, event in approvals.items()
            if withdrawals <= event.seen
            and event.scope == scope
            and not any(n in later.seen and later.by == event.by for later in approvals.values())
        }
        return len(live) >= 2


@dataclass(frozen=True)
class Event:
    contract: str
    action: str
    by: str
    scope: frozenset
    seen: frozenset  # the numbers of the events that its clone had


@pytest.mark.parametrize(("seed", "step_count"), sample_cases([(1, 12), (1, 45), (2, 45)], step=3))
def test_three_clones_agree_with_a_model(repository, seed, step_count):
    rng, model = random.Random(seed), Model()
    repository.write(CONFIG, f"reviewers: [{ANA}, {BEN}, {CY}]\nquorum: 2\n")
    repository.commit()
    clones = {
        ANA: repository,
        BEN: repository.clone("ben", BEN),
        CY: repository.clone("cy", CY, install=False),
    }
    known = {who: set() for who in clones}
    scopes = {who: {} for who in clones}
    areas = [f"src/{name}" for name in "abcd"]
    verdicts = set()

    def check_clone(who, is_synced):
        listed = clones[who].run("list", "--json").json
        scopes[who] = {row["id"]: frozenset(row["scope"]) for row in listed}
        assert scopes[who].keys() == {model.events[n].contract for n in known[who]}
        rows = clones[who].run("which", "--json", *areas, status=None).json
        actual = {row["path"] for row in rows if row["verdict"] == "allow"}
        expected = {
            a
            for c, scope in scopes[who].items()
            if model.is_open(known[who], c, scope)
            for a in scope
        }
        assert actual == expected if is_synced else actual <= expected
        verdicts.update(row["verdict"] for row in rows)
        return {row["id"]: (row["state"], frozenset(row["scope"])) for row in listed}

    def merge_from(who, other):
        pull(clones[who], clones[other], status=None if who == CY else 0)
        known[who] |= known[other]
        if (clones[who].root / ".git/MERGE_HEAD").exists():
            clones[who].run("sync")
            clones[who].git("commit", "--no-edit")
        check_clone(who, is_synced=False)
        clones[who].run("sync")

    for step in range(step_count):
        who, area = rng.choice(list(clones)), rng.choice(areas)
        weights = {"draft": 1, "amend": 1, "approve": 8, "revoke": 1, "close": 1, "merge": 7}
        (action,) = rng.choices(list(weights), list(weights.values()))
        if action == "merge" or (not scopes[who] and model.events and action != "draft"):
            merge_from(who, rng.choice([other for other in clones if other != who]))
        else:
            if action == "draft" or not scopes[who]:
                action = "draft"
                contract = clones[who].run("draft", f"s{step}", "--scope", area).out.split()[0]
                scope = frozenset([area])
            else:
                contract = rng.choice(sorted(scopes[who]))
                scope = scopes[who][contract]
                change = "--drop-scope" if area in scope and len(scope) > 1 else "--add-scope"
                clones[who].run(
                    action, contract, *([change, area] if action == "amend" else ["-m", f"{step}"])
                )
            model.events.append(Event(contract, action, who, scope, frozenset(known[who])))
            known[who].add(len(model.events) - 1)
        check_clone(who, is_synced=True)
    for who, other in ((ANA, BEN), (ANA, CY), (BEN, ANA), (CY, ANA)):
        merge_from(who, other)
    first, *rest = (check_clone(who, is_synced=True) for who in clones)
    assert rest == [first, first]
    assert verdicts == {"allow", "block"}
    repository.run("verify")


def test_user_defined_keys_and_comments_survive_or_conflict():
    base = (DATA / "kit.manifest.yaml").read_bytes()
    ours = base.replace(b"status: draft", b"status: proposed")
    theirs = base.replace(b"status: draft", b"status: draft\n      owner: api")
    data, is_clean = merge_manifest(
        base, ours, theirs.replace(b"contracts:", b"contracts:  # ask first")
    )
    assert is_clean and b"status: proposed\n      owner: api" in data and b"# ask first" in data
    with pytest.raises(CommandError, match="owner"):
        merge_manifest(base, theirs.replace(b"owner: api", b"owner: web"), theirs)
    with pytest.raises(CommandError, match="owner"):
        merge_manifest(theirs, theirs.replace(b"owner: api", b"owner: api\n      note: x"), base)


def test_settings_on_the_line_of_the_entries_are_not_dropped():
    base = b"{contract_gate: {mode: warn, protected_paths: [src]}, contracts: []}\n"
    ours = update_manifest_entries(manifest.parse_manifest(base), [Entry("a", ["x"], "draft")])
    with pytest.raises(CommandError, match="share its lines"):
        merge_manifest(base, ours, base.replace(b"warn", b"block"))


def test_driver_that_cannot_start_leaves_conflict_markers(repository):
    other = repository.clone("other", BEN)
    other.script("../broken", "exit 1")
    driver = other.git("config", "merge.contracts.driver").partition(";")[2]
    other.git("config", "merge.contracts.driver", f"c=../broken;{driver}")
    for clone in (repository, other):
        clone.run("draft", clone.root.name, "--scope", "x")
    pull(other, repository, status=1)
    other.run("sync")
    assert len(other.states()) == 2


def build_manifest(**statuses):
    """A manifest with these entries, in block style."""
    entries = "".join(
        f"  - id: {name}\n    scope: [src/{name}]\n    status: {status}\n"
        for name, status in statuses.items()
    )
    return f"contract_gate:\n  protected_paths: [src]\ncontracts:\n{entries}".encode()


@pytest.mark.parametrize(
    ("one", "other", "merged"),
    [
        ("a", "a b c", "a c"),
        ("a", "b", ""),
        ("a", "a", "a"),
        ("", "a b c", "c"),
        ("a", "a b=approved", "a b=approved"),
        ("b", "a b=revoked", "b=revoked"),
    ],
)
def test_driver_keeps_a_deletion_unless_the_other_side_changed_the_entry(
    repository, one, other, merged
):
    def parse_statuses(spec):
        return {name[0]: name[2:] or "draft" for name in spec.split()}

    for ours, theirs in ((one, other), (other, one)):
        for name, spec in (("base", "a b"), ("ours", ours), ("theirs", theirs)):
            repository.write(f"../{name}", build_manifest(**parse_statuses(spec)))
        assert repository.run("merge-driver", "../base", "../ours", "../theirs").text == ""
        result = manifest.parse_manifest(repository.read("../ours").encode())
        assert {entry.id: entry.status for entry in result.entries} == parse_statuses(merged)


def test_driver_falls_back_to_a_text_merge(repository):
    twice = build_manifest(a="draft") + b"  - id: a\n    scope: x\n    status: draft\n"
    repository.write("../base", twice)
    repository.write("../ours", b"# ours\n" + twice)
    repository.write("../theirs", twice + b"# theirs\n")
    assert "as plain text" in repository.run("merge-driver", "../base", "../ours", "../theirs").err
    assert repository.read("../ours").encode() == b"# ours\n" + twice + b"# theirs\n"
