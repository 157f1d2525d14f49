"""`draft`, `amend` and `propose`."""

import re

from ruamel.yaml import YAML

from tests.support.repository import (
    AGENT,
    DATA,
    DOCUMENT,
    MANIFEST,
    ORDERS,
)


def test_existing_spec_is_used_unchanged(repository):
    repository.write("specs/a.md", "# Spec\r\n")
    repository.run("-C", "specs", "draft", "Ünï/cödé!", "--scope", "src/a", "--document", "a.md")
    assert repository.run("list", "--json").json[0]["path"] == "specs/a.md"
    assert (repository.read("specs/a.md"), repository.states()) == (
        "# Spec\r\n",
        {"C-001-uni-code": "draft"},
    )


def test_record_marks_step_taken_by_agent(drafted):
    drafted.run("propose", "1", env=AGENT)
    assert [row["agent"] for row in drafted.run("log", "--json").json] == [False, True]


def test_kit_project_works_without_init_and_keeps_its_schema(uninitialized_repository):
    original = (DATA / "kit.manifest.yaml").read_text()
    uninitialized_repository.write(MANIFEST, original)
    uninitialized_repository.commit()
    assert uninitialized_repository.which(ORDERS)["reason"] == "approved"
    uninitialized_repository.run("revoke", "1")
    assert uninitialized_repository.read(MANIFEST) == original.replace(
        "status: approved", "status: rejected"
    )
    uninitialized_repository.run("close", "2")
    uninitialized_repository.run("allow", "src/x", "-m", "日本語")
    assert list(uninitialized_repository.states().values()) == ["revoked", "closed", "approved"]
    for entry in YAML().load(uninitialized_repository.read(MANIFEST))["managed"]["contracts"]:
        assert re.fullmatch(r"C-[0-9]{3}-[a-z0-9-]+", entry["id"])
        assert entry["status"] in ("draft", "proposed", "approved", "rejected")
        assert entry.keys() <= {"id", "scope", "status", "path"}


def test_amend_invalidates_approval_without_record(uninitialized_repository):
    uninitialized_repository.write(
        MANIFEST, (DATA / "kit.manifest.yaml").read_text().replace("C-002", "C-999")
    )
    uninitialized_repository.commit()
    uninitialized_repository.run("amend", "1", "--add-scope", "src/**", env=AGENT)
    uninitialized_repository.run("draft", "More", "--scope", "src/x")
    assert uninitialized_repository.states() == dict.fromkeys(
        ["C-001-orders", "C-999-billing", "C-002-more"], "draft"
    )


def test_agent_cannot_reopen_manually_revoked_contract(approved):
    approved.replace(MANIFEST, "status: approved", "status: revoked")
    approved.commit()
    for change, glob in (("--add-scope", "x"), ("--drop-scope", "./x/")):
        approved.run("amend", "1", change, glob, env=AGENT)
    assert approved.state() == "revoked"


def test_propose_warns_of_empty_template(drafted):
    assert "empty template" in drafted.run("propose", "1").out
    drafted.write(DOCUMENT, drafted.read(DOCUMENT) + "A design.")
    assert "empty template" not in drafted.run("propose", "1").out
