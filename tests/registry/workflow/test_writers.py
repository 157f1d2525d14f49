"""Under `self_approval: false`, whoever wrote the text cannot approve it."""

import pytest

from tests.support.repository import ANA, BEN, CONFIG, CY, DOCUMENT
from tests.support.workflow import append_config


@pytest.fixture
def rewritten(drafted):
    append_config(drafted, f"reviewers: [{ANA}, {BEN}, {CY}]\nself_approval: false")
    drafted.set_git_user(BEN)
    drafted.write(DOCUMENT, "# Orders\n\nBen's own design.\n")
    return drafted


@pytest.mark.parametrize("command", ["true", "contracts propose 1", "git commit -qam Rewrite"])
def test_writer_cannot_approve(rewritten, command):
    rewritten.sh(command)
    assert "self_approval is false" in rewritten.run("approve", "1", status=1).err
    rewritten.commit()
    rewritten.set_git_user(CY)
    rewritten.run("approve", "1")
    assert rewritten.state() == "approved"


def test_writers_approval_does_not_count(rewritten):
    rewritten.run("propose", "1")
    config = rewritten.read(CONFIG)
    rewritten.replace(CONFIG, "self_approval: false", "")
    rewritten.commit()
    rewritten.run("approve", "1")
    rewritten.write(CONFIG, config)
    assert rewritten.state() == "proposed"


def test_proposing_anothers_text_is_not_writing_it(rewritten):
    rewritten.commit()
    rewritten.set_git_user(CY)
    rewritten.run("propose", "1")
    rewritten.run("approve", "1")
    assert rewritten.state() == "approved"
