"""A pull request explains itself."""

import re
from html.parser import HTMLParser

import pytest
from markdown_it import MarkdownIt

from tests.support.forge import commit_feature, passes_verify
from tests.support.repository import ANA, BILLING, DOCUMENT, MANIFEST, ORDERS

RIDES, TEMPLATE, EARLY, BOXES = "rides on", "still the template", "before its approval", "Unticked"
WAITS = "waits for a reviewer"
NOTES = (RIDES, TEMPLATE, EARLY, BOXES, WAITS)
DESIGN = "# Order intake\n\nOne queue.\n\n- [x] Orders arrive\n"


def run_check(repository, *options, status=0):
    repository.commit()
    return repository.run("check", "--base", "main", *options, status=status).out


def collect_notes(repository, status=0):
    outputs = [
        run_check(repository, "--format", output_format, status=status)
        for output_format in ("text", "markdown", "github")
    ]
    first, *others = (
        {note for note in NOTES if note in output_format} for output_format in outputs
    )
    assert others == [first, first]
    return first


@pytest.fixture
def with_design(repository):
    repository.git("checkout", "-qb", "topic")
    repository.run("draft", "Orders", "--scope", "src/orders/**")
    repository.write(DOCUMENT, DESIGN)
    return repository


def test_change_that_carries_its_contract_is_grouped_and_gets_no_note(with_design):
    with_design.run("approve", "1")
    with_design.write(ORDERS, "x")
    with_design.write("README.md", "x")
    assert collect_notes(with_design) == set()
    assert run_check(with_design).splitlines()[:2] == [
        f'C-001-orders: "Order intake", approved by {ANA} via script; 1 protected path',
        f"  {ORDERS}",
    ]
    page = run_check(with_design, "--format", "markdown")
    assert f"- `{ORDERS}`" in page and re.search("<details>.*One queue.*</details>", page, re.S)
    assert run_check(with_design, "--json").split() == ["[]"]
    rows = with_design.run("check", "--base", "main", "--json", "--all").json
    assert (
        sorted(row["path"] for row in rows)
        == with_design.git("diff", "--name-only", "main").split()
    )
    assert {row["verdict"] for row in rows} == {"allow"}
    (row,) = (row for row in rows if row["path"] == ORDERS)
    assert row | {"designs": []} == with_design.which(ORDERS)
    for output_format in ("text", "markdown"):
        assert "README.md" in run_check(with_design, "--all", "--format", output_format)


def test_forgotten_contract_is_named_only_where_the_change_needs_it(repository):
    repository.run("allow", "src", "-m", "Tidy up", "--expires", "7d")
    commit_feature(repository, "Orders", ORDERS)
    assert "C-001" not in run_check(repository)
    repository.git("rm", "-q", BILLING)
    assert RIDES in collect_notes(repository)
    assert '"Tidy up"' in run_check(repository)


def test_template_and_unticked_boxes_are_noted(repository):
    commit_feature(repository, "Orders", ORDERS, close=False)
    assert collect_notes(repository) == {TEMPLATE}
    repository.write(DOCUMENT, DESIGN.replace("[x]", "[ ]"))
    repository.run("approve", "1")
    assert collect_notes(repository) == {BOXES}


def test_contract_closed_as_unfinished_is_listed(with_design):
    with_design.write(DOCUMENT, DESIGN + "\n```check\nfalse\n```\n")
    with_design.run("approve", "1")
    with_design.run("close", "1", "--unfinished", "-m", "No time")
    assert f"Closed as unfinished: C-001-orders by {ANA}: No time" in run_check(with_design)


def test_code_before_its_approval_is_noted(with_design):
    with_design.write(ORDERS, "x")
    with_design.commit()
    early = with_design.git("rev-parse", "HEAD")[:10]
    with_design.run("approve", "1")
    with_design.write(ORDERS, "y")
    assert collect_notes(with_design) == {EARLY}
    assert f"ratified it: {early}." in run_check(with_design)


def test_proposals_that_wait_are_noted(with_design):
    with_design.run("propose", "1")
    with_design.write(ORDERS, "x")
    assert collect_notes(with_design, status=1) == {WAITS}
    assert "One queue" in run_check(with_design, "--format", "markdown", status=1)
    with_design.sh("git branch -f main; git checkout -qb other")
    assert "outside this change: C-001-orders" in run_check(with_design)


@pytest.mark.parametrize("close_first", [True, False])
@pytest.mark.parametrize("document", ["specs/orders", "specs/orders/design.md"])
def test_archiving_a_finished_contracts_document_is_no_fault(repository, document, close_first):
    repository.git("checkout", "-qb", "topic")
    repository.write("specs/orders/design.md", DESIGN)
    repository.run("draft", "Orders", "--scope", ORDERS, "--document", document)
    repository.run("approve", "1")
    repository.write(ORDERS, "x")
    repository.commit()
    steps = ["contracts close 1", "git mv specs archive && git commit -qm Archive"]
    repository.sh(" && ".join(steps if close_first else reversed(steps)))
    assert collect_notes(repository) == set() and passes_verify(repository)
    assert "One queue" in run_check(repository, "--format", "markdown")


class RenderedPage(HTMLParser):
    """The tags of a page, and the text that a forge would look through for mentions."""

    def __init__(self, markdown):
        super().__init__()
        self.tags, self.prose, self.code, self.depth = set(), "", "", 0
        self.feed(MarkdownIt("gfm-like", {"html": True}).render(markdown))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.depth += tag == "code"

    def handle_endtag(self, tag):
        self.depth -= tag == "code"

    def handle_data(self, data):
        if self.depth:
            self.code += data
        else:
            self.prose += data


def test_users_text_stays_text_in_markdown(repository):
    markup = "` evil<img src=x> [evil](x.io) ![evil](x) www.evil.io @evil #12 | *evil* ``"
    repository.git("checkout", "-qb", "topic")
    repository.set_git_user("`@evil@example.com")
    repository.replace(
        MANIFEST,
        "contracts: []",
        f"contracts: [{{id: '{markup[:60]}', scope: src/a, status: draft, path: d.md}}]",
    )
    repository.write(
        "d.md", f"# {markup}\n```\n</details>\n````\n{'`' * 300}\n~~~\r<h1>evil</h1>\n{markup}\x1b"
    )
    repository.commit()
    repository.run("approve", markup[:60])
    repository.run("allow", f"src/b/{markup}", "-m", f"{markup}\n\n# evil")
    for directory in ("src/a", "src/b", "src/refused", "open"):
        repository.write(f"{directory}/{markup}", "x")
    repository.write("src/a/x\n```\n# evil", "x")
    markdown = run_check(repository, "--format", "markdown", "--all", status=1)
    page = RenderedPage(markdown)
    expected_tags = {
        "h2",
        "h3",
        "p",
        "strong",
        "pre",
        "code",
        "ul",
        "li",
        "blockquote",
        "details",
        "summary",
    }
    assert page.tags <= expected_tags and not re.search("evil|@|#", page.prose)
    assert f"src/a/{markup}" in page.code and "<h1>evil</h1>" in page.code
    assert "`" * 80 not in markdown and "\x1b" not in markdown


def test_summary_fits_githubs_limit(repository):
    repository.git("checkout", "-qb", "topic")
    for name in ("a", "b"):
        repository.write(f"{name}.md", f"# {name}\n" + "é long design\n" * 50_000)
        repository.run("draft", name, "--scope", f"src/{name}", "--document", f"{name}.md")
        repository.run("approve", name)
    for number in range(60):
        repository.write(f"src/b/{number}.py", "x")
        repository.write(f"src/c/{number}.py", "x")
    page = run_check(repository, "--format", "markdown", status=1)
    assert 500_000 < len(page.encode()) < 1 << 20
    assert page.count("<details>") == page.count("</details>") == page.count("does not fit") == 1
    assert "- and 10 more" in page and "and 9 more" in page
    assert "and 50 more; --all" in run_check(repository, status=1)


@pytest.mark.parametrize(("count", "last"), [(10, "file=src/9"), (25, "And 16 more")])
def test_one_annotation_counts_those_that_github_would_drop(repository, count, last):
    for number in range(count):
        repository.write(f"src/{number}##[error].py", "x")
    lines = repository.run("check", "--format", "github", status=1).out.splitlines()
    commands = [line for line in lines if line.startswith("::error")]
    assert len(commands) == 10 and last in commands[-1]
    assert sum("src/" in line for line in lines) == count
    assert not any("##[" in line for line in lines if line not in commands)


def test_work_after_the_close_is_refused(repository):
    commit_feature(repository, "Orders", ORDERS)
    repository.run("check", "--base", "main")
    repository.write(ORDERS, "an afterthought")
    repository.commit()
    late = repository.git("rev-parse", "HEAD")[:10]
    output = repository.run("check", "--base", "main", status=1).out
    assert f"Commit {late} comes after the close of C-001-orders" in output


def test_change_that_only_closes_a_contract_does_not_call_it_approved(approved):
    approved.git("checkout", "-qb", "topic")
    approved.run("close", "1")
    assert "approved" not in approved.run("check", "--base", "main").out
