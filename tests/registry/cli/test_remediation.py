"""The next steps in a block message make the path editable."""

import re

import pytest

from tests.exhaustive import sample_cases
from tests.support.remediation import get_next_step, run_commands, run_remediation
from tests.support.repository import ANA, BEN, CONFIG, DOCUMENT, MANIFEST, ORDERS

DRAFT = "contracts draft Orders --scope src/orders"
APPROVED = f"{DRAFT}; contracts approve --yes 1"


@pytest.mark.parametrize(
    "history",
    sample_cases(
        [
            "true",
            DRAFT,
            f"{DRAFT}; contracts propose 1",
            f"{DRAFT}; contracts propose 1; contracts reject 1 -m no",
            f"{APPROVED}; echo more >> {DOCUMENT}",
            f"{APPROVED}; contracts amend 1 --add-scope src/billing",
            f"{APPROVED}; contracts revoke 1 -m no",
            f"{APPROVED}; contracts close 1",
            f"{DRAFT}; perl -pi -e 's/status: draft/status: approved/' {MANIFEST}; git commit -am x",
            f"{APPROVED}; perl -pi -e 's/status: approved/status: draft/' {MANIFEST}; git commit -am x",
            f"contracts reviewers add {ANA}; echo 'self_approval: false' >> {CONFIG}; git commit -am x; git config user.email {BEN}; {DRAFT}; git config user.email {ANA}",
            f"contracts reviewers add {ANA}; echo '* @shop/api' > CODEOWNERS; echo 'owners: CODEOWNERS' >> {CONFIG}; git add -A; git commit -m x",
        ],
        step=3,
    ),
)
def test_next_steps_allow_the_path(repository, history):
    run_commands(repository, history)
    for _ in range(3):
        which = repository.run("which", "orders/api.py", status=None, cwd="src")
        if which.status == 0:
            break
        hint = get_next_step(which.out).splitlines()[0]
        assert hint in repository.edit(ORDERS).err
        run_remediation(repository, hint, cwd="src")
    assert repository.edit(ORDERS).verdict == "allow"


@pytest.mark.parametrize("asked_in", [None, "src/billing"], ids=["hook", "which"])
@pytest.mark.parametrize("path", sample_cases([ORDERS, "src/[id]/it's a *.py"], step=2))
def test_small_fix_allows_only_that_path(repository, asked_in, path):
    output = repository.edit(path).err
    if asked_in:
        output = repository.run("which", str(repository.root / path), status=1, cwd=asked_in).out
    (hint,) = re.findall("For a small fix.*", output)
    run_remediation(repository, hint, cwd=asked_in or "")
    assert repository.edit(path).verdict == "allow"
    assert repository.edit("src/[id]/it's a b.py").verdict == "block"
