"""`review`."""

from tests.support.repository import ANA, BEN, CONFIG, DOCUMENT
from tests.support.terminal import REVIEW_MENU, Terminal


def test_review_iterates_over_pending_contracts(approved):
    approved.write(DOCUMENT, approved.read(DOCUMENT) + "One more line.\n")
    for title, scope in (("Wide", "src/**"), ("Later", "src/later"), ("Unasked", "src/x")):
        approved.run("draft", title, "--scope", scope)
    approved.run("propose", "wide")
    approved.run("propose", "later")
    terminal = Terminal(approved, "review")
    first = terminal.answer(REVIEW_MENU, "d")
    assert "1 of 3" in first and "+One more line." in first and "## Purpose" not in first
    assert "## Purpose" in terminal.answer(REVIEW_MENU, "a")
    second = terminal.answer(REVIEW_MENU, "r")
    assert "most of the protected tree" in second and "C-001-orders (approved)" in second
    terminal.answer("What must change", "Narrow it")
    assert "C-002-wide (" not in terminal.answer(REVIEW_MENU, "s").partition("3 of 3")[2]
    assert terminal.finish() == 0
    assert list(approved.states().values()) == ["approved", "rejected", "proposed", "draft"]
    assert max(map(len, terminal.text.split("\n"))) <= 80


def test_pending_contracts_depend_on_reviewer(drafted):
    drafted.write(CONFIG, f"reviewers: [{ANA}, {BEN}]\nquorum: 2\n")
    drafted.commit()
    drafted.run("approve", "1")
    assert "Nothing waits" in drafted.run("review").out
    drafted.set_git_user(BEN)
    assert [row["id"] for row in drafted.run("review", "--json").json] == ["C-001-orders"]


def test_blank_answer_approves_nothing(drafted):
    drafted.run("propose", "1")
    terminal = Terminal(drafted, "review")
    terminal.answer(REVIEW_MENU, " ")
    assert (terminal.finish(), drafted.state()) == (0, "proposed")


def test_long_document_is_paged_and_scope_is_shown_last(drafted):
    drafted.write(DOCUMENT, "A line of the design.\n" * 200)
    drafted.run("propose", "1")
    drafted.script("../pager", "cat > ../paged")
    terminal = Terminal(drafted, "review", env={"PAGER": str(drafted.root.parent / "pager")})
    shown = terminal.answer(REVIEW_MENU, "q")
    assert terminal.finish() == 0 and drafted.read("../paged").count("A line of") == 200
    assert "A line of" not in shown and "src/orders/**" in shown


def test_check_commands_are_shown_in_full_with_diff(drafted):
    design = "```check\nmake prove-it\n```\n" + "\n".join(map(str, range(10)))
    drafted.write(DOCUMENT, design)
    drafted.run("approve", "1")
    drafted.write(DOCUMENT, design + "\nMore.\n")
    terminal = Terminal(drafted, "review")
    shown = terminal.answer(REVIEW_MENU, "q")
    assert "+More." in shown and "```check" not in shown and "make prove-it" in shown
    assert terminal.finish() == 0
