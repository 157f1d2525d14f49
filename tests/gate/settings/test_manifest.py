"""Reading valid and invalid manifests."""

import pytest

from gate.core.errors import InvalidFileError
from gate.rules.decision import Decision
from gate.settings import manifest
from tests.support.memory_tree import APPROVED_ENTRY, GATE, load_in_memory
from tests.support.repository import DATA, MANIFEST

ALIASES = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))


def get_verdict(text, path, config=None):
    decision = load_in_memory(text, config).decide_path(path)
    return decision.verdict, decision.reason


@pytest.mark.parametrize(
    ("text", "path", "expected"),
    [
        (GATE, "src/a", ("block", "uncovered")),
        (GATE, "lib/a", ("allow", "unprotected")),
        (GATE + "  scope: api\n", "api/a", ("block", "uncovered")),
        (GATE + "  exempt: '*.md'\n", "src/a.md", ("allow", "exempt")),
        (GATE + "  mode: Warn\n", "src/a", ("warn", "uncovered")),
        (GATE + "  mode: off\n", MANIFEST, ("allow", "off")),
        (GATE + "  mode: false\n", "src/a", ("allow", "off")),
        (GATE + "features: {sdd_gate: false}\n", "src/a", ("allow", "off")),
        (GATE + "contracts:\n", "src/a", ("block", "uncovered")),
        (GATE + APPROVED_ENTRY, "src/a/b", ("allow", "approved")),
        (GATE + APPROVED_ENTRY.replace("approved", "draft"), "src/a/b", ("block", "unapproved")),
        (GATE + "  exempt: '**'\n", ".contracts/x", ("block", "own-file")),
        (GATE + APPROVED_ENTRY.replace("src/a", "'**'"), "sub/" + MANIFEST, ("block", "own-file")),
        (GATE.replace("src", "docs"), "docs/contracts/a.contract.md", ("allow", "exempt")),
        (GATE.replace("src", "docs"), "docs/a.contract.md", ("block", "uncovered")),
    ],
)
def test_settings_determine_the_verdict(text, path, expected):
    assert get_verdict(text, path) == expected


@pytest.mark.parametrize(
    ("text", "path", "line"),
    [
        (GATE + "  mode: blok\n", "src/a", 3),
        (GATE + "  mode: block\n  mode: off\n", "src/a", 4),
        (GATE + "features: {sdd_gate: nope}\n", "src/a", 3),
        (GATE + "  protected_paths: [x]\n", "lib/a", 3),
        (GATE + "contract_gate: {mode: off}\n", "lib/a", 3),
        (GATE + "managed:\n  contract_gate: {mode: off}\n", "lib/a", 2),
        (GATE.replace("src", "../x"), "lib/a", 2),
        (GATE.replace("[src]", "\n  - !src"), "lib/a", 3),
        (GATE.replace("[src]", "src/**, api/**"), "api/a", 2),
        (GATE.replace("[src]", "{a: b}"), "lib/a", 2),
        (GATE.replace("src", "café").encode("cp1252"), "café/a", 2),
        (GATE + "  exempt: ['!x']\n", "src/a", 3),
        (GATE + APPROVED_ENTRY.replace("approved", "aproved"), "src/a", 4),
        (GATE + APPROVED_ENTRY.replace("status:", "status: draft, status:"), "src/a", 4),
        (GATE + APPROVED_ENTRY.replace("src/a", "src/a, ../b"), "src/a", 4),
        (GATE + APPROVED_ENTRY.replace("id: a, ", ""), "src/a", 4),
        (GATE + APPROVED_ENTRY.replace("}", ", path: ../x.md}"), "src/a", 4),
        (GATE + APPROVED_ENTRY + "- {id: A, scope: [x], status: draft}\n", "src/a", 4),
        (GATE + APPROVED_ENTRY + APPROVED_ENTRY, "src/a", 5),
    ],
)
def test_invalid_value_blocks_and_reports_its_line(text, path, line):
    assert get_verdict(text, path)[0] == "block"
    assert load_in_memory(text).summary["faults"][0].startswith(f"{MANIFEST}:{line}: ")


def test_invalid_entry_does_not_affect_the_others():
    assert (
        get_verdict(GATE + APPROVED_ENTRY + "- {id: b, status: approved}\n- 3\n", "src/a")[0]
        == "allow"
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no protected_paths"),
        ("contract_gate: {protected_paths: []}", "no protected_paths"),
        ("contract_gate: {protected_path: [a]}", "found 'protected_path'"),
        (GATE + "schema_version: 4\n", "schema_version"),
        (GATE + "  exempt: *.md\n", "Quote"),
        (GATE + "\tmode: warn\n", ":3:.*not tabs"),
        (GATE + "  mode:\xa0warn\n  exempt: x\n", "no-break space"),
        ("```yaml\n" + GATE + "```\n", "fence"),
        (GATE + "  exempt:\n" + f"  - {'x' * 900}{'{a,b}' * 8}\n" * 99, "braces expanded"),
        (GATE + "  exempt:\n" + f"  - {'x' * 900}{'{a,b}' * 9}\n" * 99, "braces expanded"),
        (GATE + "<<<<<<< HEAD\na: 1\n=======\n", "contracts sync"),
        (GATE + "---\na: 1\n", "second YAML document"),
        (GATE + "a: " + "[" * 100_000, "nesting"),
        (GATE + ALIASES, "aliases"),
        (GATE + "a: &a [*a]\n", "names no anchor"),
        (GATE + "#" * manifest.MAX_BYTES, "MiB"),
    ],
    ids=lambda value: value[-20:],
)
def test_unparsable_manifest_reports_the_cause(text, cause):
    with pytest.raises(InvalidFileError, match=cause):
        load_in_memory(text)


@pytest.mark.parametrize("name", ["kit", "loose"])
@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.encode(),
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r\n").encode("utf-16"),
        lambda text: text.replace("\n", "  \n").rstrip().encode(),
        lambda text: text.encode() + b"# caf\xe9\n",
    ],
)
def test_encodings_and_line_endings_are_accepted(name, save):
    data = save((DATA / f"{name}.manifest.yaml").read_text())
    paths = ["src/orders/a", "src/billing/a", "src/x", "src/x.test.py"]
    assert [get_verdict(data, p)[1] for p in paths] == [
        "approved",
        "unapproved",
        "uncovered",
        "exempt",
    ]


def test_unknown_reason_blocks():
    assert Decision(load_in_memory(GATE), "mistyped", None).verdict == "block"


@pytest.mark.parametrize(
    "item",
    [
        "src/**\n      - api/**",
        "src\n      - api",
        "src\n      api",
        ">-\n      src\n      api",
        "\u201csrc/**\u201d",
        "src/**# note",
    ],
)
def test_mistyped_list_item_is_an_invalid_glob(repository, item):
    repository.write("project.manifest.yaml", f"contract_gate:\n  protected_paths:\n    - {item}\n")
    assert "project.manifest.yaml:3: bad glob" in repository.run("doctor", status=1).out
    assert repository.edit("lib/a.py").verdict == "block"


def test_mistyped_exemption_or_scope_is_reported(repository):
    repository.write(
        "project.manifest.yaml",
        "contract_gate:\n  protected_paths: [src]\n  exempt:\n  - src\n    - api\n"
        "contracts:\n- id: A\n  status: approved\n  scope:\n  - src\n    - api\n",
    )
    output = repository.run("doctor", status=1).out
    assert "yaml:4: bad glob" in output and "yaml:10: A: bad glob" in output


@pytest.mark.parametrize("item", [">-\n    docs/My Notes/**", f"docs/{'a' * 68}/My\n    Notes/**"])
def test_line_wrapped_by_a_formatter_keeps_the_glob(repository, item):
    repository.write("project.manifest.yaml", f"contract_gate:\n  protected_paths:\n  - {item}\n")
    verdicts = [
        repository.edit(f"docs/{parent}My Notes/a").verdict for parent in ("", "a" * 68 + "/")
    ]
    assert sorted(verdicts) == ["allow", "block"]
