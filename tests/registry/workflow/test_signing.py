"""Signed approvals, and forgeries of them."""

import json
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

from gate.core.records import Record
from tests.exhaustive import sample_cases
from tests.support.repository import ANA, BEN, MANIFEST, ORDERS


def sign_again(repository, fields, key, namespace):
    argv = ["ssh-keygen", "-Y", "sign", "-n", namespace, "-f", key]
    return {
        **fields,
        "signature": repository.call(argv, 0, stdin=Record(fields).get_signed_bytes()).out,
    }


def test_signing_with_ssh_agent(signing):
    with tempfile.TemporaryDirectory() as directory:
        env = {"SSH_AUTH_SOCK": directory + "/socket"}
        agent = subprocess.Popen(
            ["ssh-agent", "-D", "-a", env["SSH_AUTH_SOCK"]], stdout=subprocess.PIPE
        )
        try:
            agent.stdout.readline()
            signing.call(["ssh-add", signing.secret], 0, env=env)
            Path(signing.secret).unlink()
            for key in (
                signing.secret + ".pub",
                "key::" + signing.read(signing.secret + ".pub").strip(),
            ):
                signing.git("config", "user.signingkey", key)
                signing.run("revoke", "1")
                signing.run("approve", "1", env=env)
                assert signing.edit(ORDERS).verdict == "allow"
        finally:
            agent.kill()
            agent.communicate()


def test_missing_or_wrong_key_changes_nothing(signing):
    before = signing.snapshot_state()
    for key, cause in (
        (signing.key(BEN), "not the key of"),
        ("/no/key", "could not sign"),
        ("", "no signing key"),
    ):
        signing.git("config", "user.signingkey", key)
        assert cause in signing.run("approve", "1", status=2).err
    assert "public key" in signing.run("reviewers", "add", BEN, "--key", "README.md", status=2).err
    assert (
        "two reviewers"
        in signing.run("reviewers", "add", BEN, "--key", signing.secret, status=2).err
    )
    assert signing.snapshot_state() == before


@pytest.mark.parametrize(
    ("forge_fields", "expected_message"),
    sample_cases(
        [
            (lambda repository, fields: {**fields, "signature": None}, "not signed"),
            (lambda repository, fields: {**fields, "expires": None}, "signature is not by"),
            (
                lambda repository, fields: sign_again(
                    repository, fields, repository.key(BEN), "contracts"
                ),
                "signature is not by",
            ),
            (
                lambda repository, fields: sign_again(repository, fields, repository.secret, "git"),
                "signature is not by",
            ),
            (lambda repository, fields: {**fields, "by": BEN}, "not a reviewer"),
            (lambda repository, fields: {**fields, "version": 2}, "version 2 is unknown"),
            (
                lambda repository, fields: {**fields, "parents": ["0" * 64]},
                "parent record is missing",
            ),
        ],
        7,
    ),
)
def test_forged_approval_is_rejected(signing, forge_fields, expected_message):
    time.sleep(1)  # so that the forgery is dated after the reviewer list was added
    signing.git("checkout", "-qb", "topic")
    signing.run("approve", "1", "--expires", "1d")
    signing.write(ORDERS, "x")
    signing.commit()
    assert "New approval (signed)" in signing.run("check", "--base", "main").out
    assert signing.edit(ORDERS).verdict == "allow"
    (file,) = signing.records("approve")
    forged = Record(forge_fields(signing, json.loads(file.read_text())))
    file.unlink()
    signing.write(forged.file, json.dumps(forged.fields))
    signing.sh("git reset -q --soft main; git add -A; git commit -qm forged")
    assert expected_message in signing.edit(ORDERS).err
    assert expected_message in signing.run("check", "--base", "main", status=1).out
    assert expected_message in signing.run("verify", status=1).out


def test_copied_or_edited_approval_is_rejected(signing):
    signing.run("approve", "1")
    signing.run("draft", "Other", "--scope", "src/other")
    signing.replace(MANIFEST, "status: draft", "status: approved")
    (file,) = signing.records("approve")
    shutil.copy(file, file.parent.with_name("C-002-other"))
    assert "copied from C-001-orders" in signing.edit("src/other/a").err
    signing.replace(file, '"note": ""', '"note": "x"')
    assert "edited" in signing.edit(ORDERS).err


def test_rebased_squashed_and_reformatted_history_verifies(signing):
    signing.run("reviewers", "add", BEN)
    signing.git("checkout", "-qb", "rebased")
    signing.run("approve", "1")
    signing.git("checkout", "-qb", "squashed", "main")
    signing.set_git_user(BEN)
    signing.run("allow", "src/billing", "-m", "fix")
    signing.run("reviewers", "remove", BEN)
    signing.sh("git checkout -q main && git merge -q --squash squashed && git commit -qm squash")
    signing.run("reviewers", "add", ANA, "--key", signing.key(ANA))
    signing.sh("git rebase -q main rebased && git checkout -q main && git merge -q rebased")
    for file in signing.records():
        file.write_text(json.dumps(json.loads(file.read_text()), indent="\t", sort_keys=True))
    signing.commit()
    assert {row["level"] for row in signing.run("verify", "--json").json} == {"warning"}
    assert set(signing.states().values()) == {"proposed"}
    assert "shallow" in signing.clone("shallow", ANA, "--depth=1").run("verify").out


def test_backdated_approval_cannot_predate_reviewer_list(signing):
    time.sleep(1)
    signing.run("propose", "1")
    (proposal,) = signing.records("propose")
    parent = Record(json.loads(proposal.read_text()))
    fields = {
        "action": "approve",
        "at": signing.run("log", "--json").json[0]["at"],
        "parents": [parent.hash],
    }
    forged = Record({**parent.fields, **fields})
    signing.write(forged.file, json.dumps(forged.fields))
    signing.commit()
    assert "not signed" in signing.run("verify", status=1).out
