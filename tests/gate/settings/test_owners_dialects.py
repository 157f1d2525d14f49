"""GitLab's and Gitea's CODEOWNERS."""

import pytest

from tests.support.memory_tree import APPROVED_ENTRY, GATE, load_in_memory
from tests.support.repository import ANA, BEN, CONFIG, CY, ORDERS

REVIEWERS = (
    f"reviewers: [{{email: {ANA}, groups: [api, maintainer]}}, {{email: {BEN}, groups: api}}, {CY}]\n"
    "owners: CODEOWNERS\n"
)
SECTIONS = f"""\
* {CY}

[Backend] @api
orders/api.py
/src/billing/
!*.md
/src/billing/tax.py @@maintainer # and {CY}

^[Advice]
* {BEN}

[Security][2] @api
secrets/
"""


def load_owners(text, location="CODEOWNERS", **files):
    return load_in_memory(GATE + APPROVED_ENTRY, REVIEWERS, {location: text, **files})


@pytest.mark.parametrize(
    ("path", "sufficient", "insufficient"),
    [
        ("src/other.py", [CY], [ANA, BEN]),
        (ORDERS, [BEN, CY], [CY]),
        (ORDERS, [ANA, CY], [ANA, BEN]),
        ("src/billing/deep/a.py", [BEN, CY], [CY]),
        ("src/billing/notes.md", [CY], [ANA]),
        ("src/billing/tax.py", [CY], [ANA, BEN]),
        ("src/a/secrets/key.py", [ANA, BEN, CY], [ANA, CY]),
    ],
)
def test_each_required_section_applies(path, sufficient, insufficient):
    rule = load_owners(SECTIONS).find_owner_rule(path)
    assert rule.is_satisfied_by(tuple(sufficient)) and not rule.is_satisfied_by(tuple(insufficient))


@pytest.mark.parametrize(
    ("location", "files", "is_owned"),
    [
        ("CODEOWNERS", {}, False),
        (".gitlab/CODEOWNERS", {}, True),
        ("CODEOWNERS", {".gitlab-ci.yml": "a: 1"}, True),
        (".github/CODEOWNERS", {".gitlab-ci.yml": "a: 1"}, False),
    ],
)
def test_relative_path_matches_at_any_depth_only_on_gitlab(location, files, is_owned):
    registry = load_owners("orders/api.py @api\n", location, **files)
    assert bool(registry.find_owner_rule(ORDERS)) == is_owned


@pytest.mark.parametrize("line", ["[Backend @api", "src/ api"])
def test_invalid_gitlab_line_opens_nothing(line):
    rule = load_owners(f"{line}\n* {ANA}\n", ".gitlab/CODEOWNERS").find_owner_rule(ORDERS)
    assert "CODEOWNERS:1" in rule.error and not rule.is_satisfied_by((ANA, BEN, CY))


@pytest.mark.parametrize(
    ("text", "is_locked"),
    [("src/.* @api", True), (r".*\\.py @api", True), ("README.* @api", False), ("/.* @api", False)],
)
def test_regular_expression_locks_with_the_cause(text, is_locked):
    error = str(load_owners(text).policy.error)
    assert ("regular expression" in error and "CODEOWNERS:1" in error) == is_locked


def test_hook_and_history_follow_the_gitlab_marker(drafted):
    drafted.write(CONFIG, REVIEWERS)
    drafted.write("CODEOWNERS", f"orders/api.py {CY}\n")
    drafted.commit()
    drafted.run("approve", "1")
    assert drafted.edit(ORDERS).verdict == "allow"
    drafted.write(".gitlab-ci.yml", "a: 1\n")
    assert f"an owner: {CY}" in drafted.edit(ORDERS).err
    drafted.commit()
    drafted.write(ORDERS, "value = 2\n")
    drafted.commit()
    assert drafted.run("audit", "--json", status=1).json[-1]["outcome"] == "unapproved"
