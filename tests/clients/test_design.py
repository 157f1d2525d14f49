"""In the real Claude Code, the design reaches the model, and a failing check sends it back."""

import os

from tests.clients.harness import Claude
from tests.clients.interactive import start_attended_session
from tests.clients.mock_models import strings
from tests.support.repository import DOCUMENT

INVARIANT = "A total is a whole number of cents."
SENT_BACK = "have not passed on the present files. Agent: run"


def test_invariant_arrives_after_clear_and_a_failing_check_is_not_silent(drafted, tmp_path):
    drafted.write(DOCUMENT, f"# Orders\n\n## Invariants\n\n{INVARIANT}\n\n```check\nfalse\n```\n")
    drafted.run("approve", "1")
    claude = Claude(tmp_path / "client", home=os.environ["HOME"])
    edit = claude.write(drafted.root / "src/orders/new.py", "x = 1\n")
    steps = ["Ready.", edit, "It is done.", claude.shell("contracts test 1"), "It still fails."]
    with start_attended_session(claude, drafted.root, steps) as session:
        session.wait_for("Ready.")
        assert not session.model_saw(INVARIANT)
        session.submit_prompt("/clear")
        session.submit_prompt("Go on.")
        session.wait_for("It still fails.")
        session.wait_for("contracts: the acceptance commands")
    messages = "\n".join(strings(session.model.requests[-1]["messages"]))
    before_test, _, after_test = messages.partition("exit status 1")
    assert "Ready." not in messages and INVARIANT in messages
    assert SENT_BACK in before_test and after_test and SENT_BACK not in after_test
