"""In random histories the hook, `check`, `blame` and `show` agree on every change."""

import random
from dataclasses import dataclass, field

import pytest

from tests.exhaustive import sample_cases
from tests.support.repository import CONFIG

DIRECTORIES = ["src/a", "src/b"]
SCOPES = ["src/a", "src/b", "src"]
PULL_REQUEST_COUNT = 3


@dataclass
class Work:
    """A new file, and the contracts that the hook or a later approval put it under."""

    path: str
    contract_ids: set
    outcome: str
    revoked_ids: set = field(default_factory=set)

    @property
    def is_mergeable(self):
        return bool(self.contract_ids - self.revoked_ids)


class Simulation:
    def __init__(self, repository, seed):
        self.repository = repository
        self.rng = random.Random(seed)
        self.scopes = {}  # by contract id
        self.merged = []
        self.pending = []  # the work on the current branch
        self.counter = 0
        self.trace = []
        self.is_self_contained = True  # the branch needs and changes only its own contract
        self.has_own_contract = False
        entries = self.rng.choice(["manifest", "files"])
        repository.write(CONFIG, f"require_records: true\nentries: {entries}\n")
        repository.commit()

    def generate_name(self):
        self.counter += 1
        return f"n{self.counter}"

    def choose_contract(self):
        contract_id = self.rng.choice(list(self.scopes)[-2:])
        self.is_self_contained &= contract_id == list(self.scopes)[-1]
        return contract_id

    def create_contract(self):
        scope, name = self.rng.choice(SCOPES), self.generate_name()
        self.repository.run("draft", name, "--scope", scope)
        (contract_id,) = self.repository.states().keys() - self.scopes.keys()
        self.scopes[contract_id] = scope
        self.has_own_contract = True
        self.approve_contract(contract_id)

    def approve_contract(self, contract_id=None):
        contract_id = contract_id or self.choose_contract()
        self.repository.run("approve", contract_id)
        for work in self.pending:
            if not work.is_mergeable and work.path.startswith(self.scopes[contract_id]):
                work.outcome = "ratified"
                work.contract_ids.add(contract_id)
                work.revoked_ids.discard(contract_id)

    def close_contract(self):
        self.repository.run("close", self.choose_contract())

    def revoke_contract(self):
        contract_id = self.choose_contract()
        self.repository.run("revoke", contract_id)
        for work in self.pending:
            work.revoked_ids |= {contract_id} & work.contract_ids

    def write_file(self):
        path = f"{self.rng.choice(DIRECTORIES)}/{self.generate_name()}.py"
        contracts = self.repository.which(path)["contracts"]
        ids = {contract["id"] for contract in contracts if contract["state"] == "approved"}
        assert self.repository.edit(path).verdict == ("allow" if ids else "block")
        self.repository.write(path, f"value = {self.counter}\n")
        self.is_self_contained &= ids == set(list(self.scopes)[-1:]) and self.has_own_contract
        self.pending.append(Work(path, ids, "approved" if ids else "unapproved"))

    def commit_work(self):
        self.write_file()
        self.repository.commit()

    def amend_work(self):
        self.commit_work()
        self.write_file()
        self.repository.sh("git add -A && git commit -q --amend --no-edit")

    def revert_work(self):
        self.commit_work()
        self.pending.pop()
        self.repository.git("revert", "--no-edit", "HEAD")

    def advance_main(self, then):
        name = self.generate_name()
        self.repository.sh(
            f"git switch -q main && echo > {name}.txt && git add -A && git commit -qm {name} "
            f"&& {then}"
        )

    def rebase_branch(self):
        self.advance_main("git rebase -q main topic")

    def cherry_pick_branch(self):
        self.advance_main(
            "git switch -qc copy && git cherry-pick $(git rev-list --reverse --no-merges "
            "main..topic) && git branch -M topic"
        )

    def merge_main(self):
        self.advance_main("git switch -q topic && git merge -q --no-edit main")

    def run_pull_request(self):
        self.repository.git("switch", "-qC", "topic")
        self.is_self_contained, self.has_own_contract = True, False
        steps = [self.commit_work, self.create_contract, self.commit_work]
        steps = steps[self.rng.randrange(2) :]
        steps += self.rng.choices(
            [
                *(self.commit_work, self.amend_work, self.revert_work),
                *(self.approve_contract, self.close_contract, self.revoke_contract),
                *(self.rebase_branch, self.cherry_pick_branch, self.merge_main),
            ],
            [3, 1, 1, 2, 2, 1, 1, 1, 1],
            k=5,
        )
        for step in steps:
            self.trace.append(step.__name__)
            step()
        self.merge_branch(self.assert_check_agrees())

    def assert_check_agrees(self):
        """Return whether the branch passes."""
        refused = {work.path for work in self.pending if not work.is_mergeable}
        result = self.repository.run("check", "--base", "main", "--json", status=None)
        assert {row["path"] for row in result.json} == refused, self.trace
        assert result.status == int(bool(refused))
        if any(work.contract_ids and not work.is_mergeable for work in self.pending):
            assert "has since revoked" in result.text
        return not refused

    def merge_branch(self, passes):
        """A branch that fails is merged too, but not squashed: that would erase its order."""
        method = self.rng.choice(["merge", "rebase", "squash"] if passes else ["merge", "rebase"])
        self.trace.append(method)
        self.advance_main(
            {
                "merge": "git merge -q --no-edit topic",
                "rebase": "git rebase -q main topic && git switch -qC main",
                "squash": "git merge -q --squash topic && git commit -qm Squash",
            }[method]
        )
        if method == "squash":
            for work in self.pending:
                work.outcome = "squashed"
            if self.is_self_contained:
                self.revert_and_restore()
        self.merged += self.pending
        self.pending = []

    def revert_and_restore(self):
        for name in ("revert", "restore"):
            self.trace.append(name)
            self.repository.sh("git switch -qC topic && git revert --no-edit HEAD")
            result = self.repository.run("check", "--base", "main", status=None)
            assert result.status == 0, (result.text, self.trace)
            self.repository.git("switch", "-qC", "main")

    def assert_history_agrees(self):
        shown = {work.path: set() for work in self.merged}
        for contract_id in self.scopes:
            for commit in self.repository.run("show", contract_id, "--json").json["work"]:
                for path in shown.keys() & commit["paths"]:
                    shown[path].add(contract_id)
        for work in self.merged:
            (line,) = self.repository.run("blame", work.path, "--json").json
            context = work, line, self.trace
            assert set(line["contracts"]) == shown[work.path], context
            if work.outcome == "squashed":  # the squash is under each approval that it adds
                assert line["outcome"] == "approved", context
                continue
            assert line["outcome"] == work.outcome, context
            assert set(line["contracts"]) <= work.contract_ids, context
            assert set(line["revoked"]) >= work.revoked_ids & set(line["contracts"]), context


@pytest.mark.parametrize("seed", sample_cases(range(12), step=12))
def test_hook_check_blame_and_show_agree(repository, seed):
    simulation = Simulation(repository, seed)
    for _ in range(PULL_REQUEST_COUNT):
        simulation.run_pull_request()
    simulation.assert_history_agrees()
