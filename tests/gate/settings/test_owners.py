"""Reading CODEOWNERS, and the paths that an approval then allows."""

import random

import pytest
from codeowners import CodeOwners

from tests.support.memory_tree import APPROVED_ENTRY, GATE, load_in_memory
from tests.support.repository import ANA, BEN, BILLING, CONFIG, CY, MANIFEST, ORDERS

FILE = ".github/CODEOWNERS"
REVIEWERS_CONFIG = (
    f"reviewers: [{{email: {ANA}, groups: '@acme/orders'}}, {BEN}, {CY}]\nowners: CODEOWNERS\n"
)


@pytest.fixture
def owned(repository):
    repository.write(FILE, f"/src/orders/ @acme/orders\n/src/billing/ {BEN.upper()}\n")
    repository.write(CONFIG, REVIEWERS_CONFIG)
    repository.commit()
    repository.run("draft", "All", "--scope", "src/**")
    return repository


def load_with_owners(text, location=FILE, config=REVIEWERS_CONFIG):
    return load_in_memory(GATE + APPROVED_ENTRY, config, {location: text})


def get_owners(registry, path):
    rule = registry.find_owner_rule(path)
    return rule.owners if rule else []


def test_owners_match_the_codeowners_package():
    rng = random.Random(12)
    names = ["a", "b", "docs", "a.js", "b.js", "{a,b}"]
    segments = ["a", "b", "docs", "*", "**", "*.js", "a*", "?", "{a,b}"]
    paths = ["/".join(rng.choices(names, k=rng.randint(1, 4))) for _ in range(150)]
    owned = 0
    for _ in range(150):
        lines = ["# a comment", ""]
        for number in range(rng.randint(1, 6)):
            pattern = "/".join(rng.choices(segments, k=rng.randint(1, 3)))
            pattern = rng.choice(["", "/"]) + pattern + rng.choice(["", "", "/"])
            lines.append(f"{pattern} {rng.choice([f'@u{number}', f'@o/t{number} a@b.c', ''])}")
        text = "\n".join(lines)
        registry, reference = load_with_owners(text), CodeOwners(text)
        for path in paths:
            assert get_owners(registry, path) == [name for _, name in reference.of(path)], (
                text,
                path,
            )
            owned += bool(reference.of(path))
    assert owned > 5000


@pytest.mark.parametrize(
    ("text", "path", "owners"),
    [
        ("docs/* @a", "docs/x.md", ["@a"]),
        ("* @b\ndocs/* @a", "docs/deep/x.md", ["@b"]),
        ("* @b\n/docs/", "docs/x.md", []),
        ("*.js @a # not @b", "x/y.js", ["@a"]),
        (r"my\ docs/ @a", "my docs/x", ["@a"]),
        (r"app/\[id\]/ @a", "app/[id]/page.tsx", ["@a"]),
        ("\ufeff/src/\t@a\r\n/lib/ @b\r\n", "src/x", ["@a"]),
        ("/Src/ @a", "src/x", []),
    ],
)
def test_patterns_follow_github(text, path, owners):
    registry = load_with_owners(text)
    assert (get_owners(registry, path), registry.summary["faults"]) == (owners, [])


def test_first_search_path_wins_and_all_are_gate_config():
    files = {"CODEOWNERS": "* @root", "docs/CODEOWNERS": "* @docs"}
    registry = load_in_memory(GATE, REVIEWERS_CONFIG, files)
    assert get_owners(registry, "x") == ["@root"]
    assert {registry.decide_path(path).reason for path in (FILE, *files)} == {"own-file"}
    named = load_with_owners("* @a", "meta/OWNERS", "owners: meta/OWNERS")
    assert (get_owners(named, "x"), named.decide_path("meta/OWNERS").reason) == (["@a"], "own-file")
    assert load_in_memory(GATE, None, files).decide_path("CODEOWNERS").verdict == "allow"


@pytest.mark.parametrize(
    ("config", "files", "cause"),
    [
        ("owners: CODEOWNERS", {}, "there is no .github/CODEOWNERS or"),
        ("owners: CODEOWNERS", {FILE: "#" * (4 << 20)}, "3 MiB"),
        ("owners: ../x", {}, "inside the project"),
    ],
)
def test_unreadable_owners_file_blocks(config, files, cause):
    registry = load_in_memory(GATE + APPROVED_ENTRY, config, files)
    assert registry.decide_path("src/a").verdict == "block"
    assert registry.summary["faults"][0].startswith(f"{CONFIG}:1: ")
    assert cause in registry.summary["faults"][0]


def verdicts(repository):
    return [repository.edit(path).verdict for path in (ORDERS, BILLING, "src/free.py")]


def test_owned_path_needs_an_approval_by_its_owner(owned):
    owned.run("approve", "1")
    assert verdicts(owned) == ["allow", "block", "allow"]
    output = owned.run("which", BILLING, status=1).out
    assert BEN.upper() in output and "an owner runs `contracts approve C-001-all`" in output
    owned.set_git_user(BEN)
    owned.run("approve", "C-001-all")
    assert verdicts(owned) == ["allow", "allow", "allow"]
    owned.write(FILE, "* @nobody\n")
    assert verdicts(owned) == ["block", "block", "block"]
    assert "reviewers add EMAIL --group @nobody" in owned.edit(ORDERS).err
    assert owned.edit(FILE).verdict == "block"


@pytest.mark.parametrize(
    "line", [f"/src/orders/ {ANA} ana", f"!/src/orders/ {ANA}", f"/src/[n-p]rders/ {ANA}", "***"]
)
def test_invalid_line_blocks_and_is_reported(owned, line):
    owned.run("approve", "1")
    owned.write(FILE, f"# owners\n{line}\n/src/free.py\n")
    assert f"Error: {FILE}:2: " in owned.edit(ORDERS).err
    assert owned.edit("src/free.py").verdict == "allow"


def test_project_in_a_subdirectory_uses_the_repository_file(uninitialized_repository):
    uninitialized_repository.write(FILE, f"/src/billing/ {BEN}\n")
    uninitialized_repository.write(f"src/{MANIFEST}", "contract_gate: {protected_paths: '**'}\n")
    uninitialized_repository.write(f"src/{CONFIG}", "owners: CODEOWNERS\n")
    uninitialized_repository.commit()
    uninitialized_repository.run("allow", "orders", "billing", "-m", "fix", cwd="src")
    for index in ([], ["--at", "HEAD"]):
        rows = uninitialized_repository.run(
            "which", "--json", *index, "orders/a", "billing/a", cwd="src", status=1
        ).json
        assert [row["verdict"] for row in rows] == ["allow", "block"]
    assert uninitialized_repository.which(f"../{FILE}", cwd="src")["reason"] == "own-file"
