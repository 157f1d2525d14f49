"""`show`."""

from tests.support.repository import (
    DOCUMENT,
    ORDERS,
)


def test_document_edit_invalidates_approval_and_shows_diff(approved):
    text = approved.read(DOCUMENT)
    approved.write(DOCUMENT, "\ufeff" + text.replace("[ ]", "[x]").replace("\n", " \r\n"))
    assert approved.state() == "approved"
    approved.write(DOCUMENT, text + "Also delete everything.\n")
    assert (approved.state(), approved.edit(ORDERS).verdict) == ("stale", "block")
    shown = approved.run("show", "1", "--json").json
    assert shown["approval"]["text"] == text and shown["diff"].endswith("+Also delete everything.")
    approved.write(DOCUMENT, text)
    assert approved.edit(ORDERS).verdict == "allow"


def test_show_reports_acceptance_and_archived_document(drafted):
    drafted.write(DOCUMENT, "Design\n\n```check\nfalse\n```\n")
    drafted.run("approve", "1")
    drafted.run("close", "1", "--unfinished", "-m", "Dropped")
    drafted.write(DOCUMENT, drafted.read(DOCUMENT) + "A note\n")
    assert "Changed since\n| @@" in drafted.run("show", "1").out
    drafted.git("rm", "-qf", DOCUMENT)
    text, shown = drafted.run("show", "1").out, drafted.run("show", "1", "--json").json
    assert "closed unfinished" in text and f"no longer at {DOCUMENT}" in text
    assert "Changed since" not in text and "Opens" not in text
    assert (shown["acceptance"], shown["diff"]) == ("unfinished", "")


def test_show_finds_contract_on_another_branch(topic):
    assert "The design of Orders." in topic.run("show", "orders").out
    assert "Did you mean C-001-orders?" in topic.run("show", "ordres", status=2).err


def test_diff_of_directory_document_names_each_file(repository):
    for name in ("kept", "edited", "removed"):
        repository.write(f"spec/{name}.md", "A line.\n" * 20)
    repository.run("draft", "Orders", "--scope", "src/orders", "--document", "spec")
    repository.run("approve", "1")
    repository.sh("echo More. >> spec/edited.md; git rm -q spec/removed.md; touch spec/added.md")
    diff = repository.run("show", "1", "--json").json["diff"].split("\n")
    named = [line for line in diff if "==>" in line]
    assert named == ["+==> added.md <==", " ==> edited.md <==", "-==> removed.md <=="]
    repository.run("approve", "1")
    assert (repository.state(), repository.git("status", "--porcelain")) == ("approved", "")
