"""The index on disk is never out of date."""

import os
import shutil
import sys
import time
from pathlib import Path

import pytest

import gate
from gate.core.text import format_timestamp
from gate.git import store
from gate.index import cache
from gate.index.cache import open_registry
from tests.support.repository import BILLING, CONFIG, DOCUMENT, MANIFEST, ORDERS

INDEX = ".git/contracts/index"
ENTRIES = ".contracts/entries"


def test_nothing_is_cached_while_a_file_could_change_within_its_clock_tick(approved, monkeypatch):
    shutil.rmtree(approved.root / ".git/contracts")

    def list_cached_files(nanoseconds_after, file):
        os.utime(approved.root / file)
        now = (approved.root / file).stat().st_ctime_ns + nanoseconds_after
        monkeypatch.setattr(time, "time_ns", lambda: now)
        registry = open_registry(str(approved.root), format_timestamp())
        assert registry.decide_path(ORDERS).verdict == "allow"
        registry.save_cache()
        return sorted(path.name for path in approved.root.glob(".git/contracts/[is]*"))

    time.sleep(0.05)
    assert list_cached_files(1, DOCUMENT) == ["index"]
    shutil.rmtree(approved.root / ".git/contracts")
    time.sleep(0.05)
    assert list_cached_files(1, MANIFEST) == ["states"]
    assert list_cached_files(3 * 10**9, MANIFEST) == ["index", "states"]


def test_clock_that_counts_whole_seconds_gets_two_to_settle(monkeypatch):
    for age, is_settled in ((10**9, False), (3 * 10**9, True)):
        monkeypatch.setattr(time, "time_ns", lambda age=age: 5 * 10**9 + age)
        assert store.is_safe_to_cache([(5 * 10**9, 0, 0, 0), None]) == is_settled


@pytest.mark.parametrize(
    ("module", "old", "new"),
    [
        (
            "settings/manifest.py",
            "self.protected = self._read_protected()",
            "self.protected = ['**']",
        ),
        ("core/state.py", "has_quorum=len(live) >= policy.quorum", "has_quorum=False"),
    ],
)
def test_change_to_the_code_outdates_the_index_and_the_states(approved, tmp_path, module, old, new):
    copy = Path(shutil.copytree(gate.__path__[0], tmp_path / "code/gate"))
    program = (
        "from gate.index.cache import open_registry; import os;"
        "r = open_registry(os.getcwd(), '2027');"
        f"print(r.decide_path('lib/a.py').verdict, r.decide_path('{ORDERS}').verdict); r.save_cache()"
    )

    def get_verdicts():
        time.sleep(0.05)
        argv = [sys.executable, "-B", "-c", program]
        return approved.call(argv, 0, env={"PYTHONPATH": str(copy.parent)}).out.split()

    assert get_verdicts() == get_verdicts() == ["allow", "allow"]
    approved.replace(copy / module, old, new)
    assert "block" in get_verdicts()


def format_entry(name, scope, status="approved"):
    return f"id: {name}\nscope: [{scope}]\nstatus: {status}\n"


@pytest.mark.parametrize("others", [0, cache.MAX_QUICK_ENTRY_FILE_COUNT + 1])
def test_hook_follows_entry_files(repository, others):
    repository.write(CONFIG, "")
    for number in range(others):
        repository.write(
            f"{ENTRIES}/{number}.yaml", format_entry(f"other-{number}", f"src/{number}")
        )

    def get_verdict(path):
        time.sleep(0.03)
        first, second = repository.edit(path).verdict, repository.edit(path).verdict
        assert first == second
        return first

    file = f"{ENTRIES}/orders.yaml"
    assert get_verdict(ORDERS) == "block"
    repository.write(file, format_entry("orders", "src/orders"))
    assert get_verdict(ORDERS) == "allow"
    repository.write(file, format_entry("orders", "src/orders", "rejected"))
    assert get_verdict(ORDERS) == "block"
    repository.write(file, format_entry("orders", "src/billing"))
    repository.sh(
        f"contracts which {BILLING}"
    )  # a forked one may start before the ctime has settled
    assert (get_verdict(BILLING), get_verdict(ORDERS)) == ("allow", "block")
    (repository.root / file).unlink()
    assert get_verdict(BILLING) == "block"


def test_quick_load_skips_ended_fixes_until_head_moves(repository, monkeypatch):
    monkeypatch.setattr(cache, "MAX_QUICK_ENTRY_FILE_COUNT", 0)
    for number in range(3):
        repository.run("allow", "--yes", "--no-commit", ORDERS, "-m", f"Fix {number}")
        repository.write(ORDERS, f"value = {number}")
        repository.commit()

    def decide_quickly():
        time.sleep(0.05)
        registry = open_registry(str(repository.root), format_timestamp(), is_quick=True)
        evaluated_ids, evaluate_records = set(), registry.evaluate_records
        registry.evaluate_records = lambda e: evaluated_ids.add(e.id) or evaluate_records(e)
        verdict = registry.decide_path(ORDERS).verdict
        registry.save_cache()
        return verdict, len(evaluated_ids)

    assert [decide_quickly() for _ in range(3)][::2] == [("block", 3), ("block", 0)]
    repository.git("reset", "--soft", "HEAD~2")
    assert decide_quickly() == ("allow", 1)
    repository.git("reset", "--soft", "ORIG_HEAD")
    assert [decide_quickly() for _ in range(2)] == [("block", 3), ("block", 0)]


def test_block_names_an_entry_file_that_cannot_be_read(repository):
    repository.write(f"{ENTRIES}/orders.yaml", format_entry("orders", "src/orders") + "path: [")
    assert f"Error: {ENTRIES}/orders.yaml:" in repository.edit(ORDERS).err


def test_unusable_manifest_falls_back_to_the_last_usable_one(approved):
    for _ in ("in the work tree", "committed"):
        approved.write(MANIFEST, "a: [")
        result = approved.edit(BILLING)
        assert (result.status, result.verdict) == (0, "warn")
        for message in (
            result.json["systemMessage"],
            result.json["hookSpecificOutput"]["additionalContext"],
        ):
            assert f"Warning: {BILLING} is protected" in message
        assert f"{MANIFEST}:" in result.json["systemMessage"]
        assert "Next: a person fixes the manifest. Then" in result.err
        assert "Warning" not in approved.edit(ORDERS).text
        approved.run("which", BILLING, status=2)
        approved.commit()


def test_manifest_that_was_never_usable_only_gets_a_notice(uninitialized_repository):
    uninitialized_repository.run("init")
    uninitialized_repository.write(MANIFEST, "a: [")
    uninitialized_repository.git("commit", "-qa", "--amend", "--no-edit")
    assert uninitialized_repository.edit(BILLING).verdict == "notice"


@pytest.mark.parametrize("theirs", ["registry.py", "gate/__init__.py", "click.py"])
def test_users_own_modules_do_not_shadow_ours(repository, theirs):
    repository.write(f"lib/{theirs}", "raise SystemExit('theirs')")
    for path in (f"{repository.root}/lib", "lib", ":lib/"):
        repository.run("list", env={"PYTHONPATH": path})
