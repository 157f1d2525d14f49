"""An agent asks for an approval in its client's dialog."""

import json
import re
import shlex

import pytest

from tests.exhaustive import sample_cases
from tests.support.dialogs import (
    ATTENDED,
    UNATTENDED,
    Question,
    count_commits,
    list_status_codes,
    set_config,
)
from tests.support.repository import (
    AGENT,
    ANA,
    BEN,
    BILLING,
    DOCUMENT,
    MANIFEST,
    ORDERS,
)

QUESTION_TOOL = "AskUserQuestion"


def read_last_record(repository, action):
    return json.loads(repository.records(f"-{action}-")[-1].read_text())


def list_hints(repository, env=ATTENDED):
    """Whether a block, and the briefing, teach the question."""
    output = (
        repository.edit(BILLING, env=env),
        repository.hook({"hook_event_name": "SessionStart"}, env=env),
    )
    (answer,) = {QUESTION_TOOL in result.text for result in output}
    assert ("## Scope" in output[1].text) == answer
    return answer


def test_small_fix_takes_one_answer_and_no_commit(repository):
    list_hints = re.search(
        r"`(contracts allow [^`]+)`",
        repository.edit(ORDERS, env=ATTENDED).err.split(QUESTION_TOOL)[1],
    )
    before, question = (
        count_commits(repository),
        Question(repository, list_hints[1].replace("WHY", "Fix rounding")),
    )
    (shown,) = question.output["updatedInput"]["questions"]
    assert [option["label"] for option in shown["options"]] == ["Not now", "Approve"]
    assert (
        f"The agent's reason:\n> Fix rounding\n\nScope:\n> {ORDERS}\nOpens: 1 of 3 "
        in question.text
    )
    assert "For: this session, until its one commit (at most 7 days)" in question.text
    assert "C-001-fix-rounding is approved" in question.answer()
    record = read_last_record(repository, "allow")
    assert (record["by"], record["via"], record["agent"], record["version"]) == (
        ANA,
        "claude",
        False,
        1,
    )
    assert count_commits(repository) == before and list_status_codes(repository) == ["A ", "A "]
    assert (repository.edit(ORDERS).verdict, repository.edit(BILLING).verdict) == ("allow", "block")


def test_suggested_question_works_from_a_subdirectory_with_special_characters(repository):
    path, cwd = "src/orders/it's [id]*.py", str(repository.root / "src/billing")
    edit = {"hook_event_name": "PreToolUse", "tool_name": "Write", "cwd": cwd}
    block = repository.hook(
        {**edit, "tool_input": {"file_path": str(repository.root / path)}}, env=ATTENDED
    )
    Question(repository, block.err.split(QUESTION_TOOL)[1].split("`")[1], cwd=cwd).answer()
    assert repository.edit(path).verdict == "allow"
    assert repository.edit("src/orders/it's [id]x.py").verdict == "block"


NO_APPROVAL = "That answer records no approval"
APPROVE = "contracts approve orders"


def test_document_is_shown_whole_and_later_only_what_changed(drafted):
    assert "still the empty template" in Question(drafted, APPROVE).text
    drafted.write(DOCUMENT, "# Orders\n\nFirst.\n\n\n\n\n\nLast.\n\n```check\npytest -q\n```\n")
    drafted.run("propose", "orders", "-m", "Ready", env=AGENT)
    question = Question(drafted, f"`{APPROVE}`?")
    assert question.text.startswith(
        "The agent's reason:\n> Ready\n\nThe document:\n> # Orders\n>\n> First."
    )
    assert "Until: it is closed" in question.text and "is approved" in question.answer()
    assert "approved already" in Question(drafted, APPROVE).refusal
    drafted.replace(DOCUMENT, "First.", "Second.")
    question = Question(drafted, APPROVE + " --expires 2d")
    assert "> -First.\n> +Second." in question.text and "Last." not in question.text
    assert "> $ pytest -q" in question.text and "(2 days)" in question.text
    question.answer()
    assert drafted.state() == "approved" and "Second." in drafted.git("show", f"HEAD:{DOCUMENT}")


@pytest.mark.parametrize("word", sample_cases(["design ", "🙂", "a\n"], step=3))
def test_each_part_fits_the_client_and_the_commands_come_last(drafted, word):
    drafted.write(DOCUMENT, f"# Orders\n{word * 1000:.2500}\n\n```check\nmake test\n```\n")
    parts = Question(drafted, APPROVE).parts
    assert len(parts) > 1 and all(len(part.encode("utf-16-le")) // 2 <= 2000 for part in parts)
    assert "> $ make test\n" in parts[-1] and "> src/orders/**" in parts[-1]


def test_question_too_long_for_the_dialog_requires_a_terminal(drafted):
    drafted.write(DOCUMENT, "```check\n" + "pytest tests/test_orders.py\n" * 100 + "```\n")
    assert "`contracts approve C-001-orders` in a terminal" in Question(drafted, APPROVE).refusal
    paths = " ".join(f"src/orders/module_{n}.py" for n in range(100))
    assert "Name directories" in Question(drafted, f"contracts allow {paths} -m x").refusal


@pytest.mark.parametrize(
    "words",
    sample_cases(
        [
            "x\nOpens: FAKE",
            "x\rOpens: FAKE\x1b[2K",
            "x" + " " * 90 + "Opens: FAKE",
            "日" * 60 + " Opens: FAKE",
            "x\u2028Opens: FAKE",
            "\u3164" * 9 + "Opens: FAKE",
            "FAKE " * 200,
        ],
        step=4,
    ),
)
def test_agents_words_never_start_a_line(drafted, words):
    drafted.write(DOCUMENT, f"{words}\n\n```check\n{words[:200]}\n```\n")
    for command in APPROVE, f"contracts allow {ORDERS}":
        lines = Question(drafted, f"{command} -m {shlex.quote(words)}").text.split("\n")
        theirs = [line for line in lines if "FAKE" in line]
        assert theirs and all(line.startswith("> ") for line in theirs)
        assert all(len(line) + line.count("日") <= 72 for line in theirs)
        assert all(line.isprintable() and "\u3164" not in line for line in lines)


def test_only_approve_on_the_gates_question_is_recorded(drafted):
    before = drafted.snapshot_state()
    assert '"Not now"' in Question(drafted, APPROVE).answer("Not now")
    for label in None, "yes", "approve", "Approve, but only the API":
        assert "Nothing was approved" in Question(drafted, APPROVE).answer(label)
    assert "not the gate's" in Question(drafted, APPROVE).answer(text=APPROVE)
    assert "nobody attends" in Question(drafted, APPROVE).answer(env=UNATTENDED)
    assert "nobody attends" in Question(drafted, APPROVE).answer(agent_id="helper")
    question = Question(drafted, APPROVE)
    assert NO_APPROVAL in question.answer(tool_use_id="another")
    assert NO_APPROVAL in question.answer(session_id="another")
    # An imitation is an ordinary question, and its answer means nothing.
    imitation = Question(drafted, question.text)
    assert not imitation.before.text and NO_APPROVAL in imitation.answer(text=question.text)
    assert drafted.snapshot_state() == before


def test_answers_that_the_agent_filled_in_are_dropped(drafted):
    text = Question(drafted, APPROVE).text
    question = Question(drafted, APPROVE, answers={text: "Approve"})
    assert list(question.output["updatedInput"]) == ["questions"]


def test_answer_counts_once_and_only_while_the_dialog_is_open(drafted):
    declined, dismissed = Question(drafted, APPROVE), Question(drafted, APPROVE)
    declined.answer("Not now")
    assert not declined.answer()
    drafted.event("Stop")
    assert NO_APPROVAL in dismissed.answer() and drafted.state() == "draft"
    question = Question(drafted, APPROVE)
    question.answer()
    drafted.run("revoke", "orders")
    assert not question.answer() and drafted.state() == "revoked"


@pytest.mark.parametrize(
    ("meanwhile", "cause"),
    sample_cases(
        [
            (f"echo More >> {DOCUMENT}", "changed while the dialog was open"),
            ("contracts amend orders --add-scope 'src/**'", "changed while the dialog was open"),
            ("contracts reject orders -m No", "changed while the dialog was open"),
            (f"git config user.email {BEN}", f"no longer {ANA}"),
            (f"contracts reviewers add {ANA}", "approve_in_client"),
            (
                "printf '#!/bin/sh\\necho lint failed; exit 1' > .git/hooks/commit-msg; chmod +x .git/hooks/commit-msg",
                "lint failed",
            ),
        ],
        step=3,
    ),
)
def test_approval_fails_if_the_terms_changed_during_the_dialog(drafted, meanwhile, cause):
    question = Question(drafted, APPROVE)
    drafted.sh(meanwhile)
    before, message = drafted.snapshot_state(), question.answer()
    assert message.startswith("Nothing was approved") and cause in message
    assert drafted.snapshot_state() == before


ALLOW = f"contracts allow {ORDERS} -m 'Fix rounding'"


@pytest.mark.parametrize(
    "options",
    [
        {"env": UNATTENDED},
        {"env": AGENT},
        {"agent_id": "helper"},
        {"env": {**ATTENDED, "AI_AGENT": "claude-code_2-1-358_agent"}},
    ],
)
def test_unattended_session_is_denied(repository, options):
    question = Question(repository, ALLOW, **options)
    assert "Only a person approves" in question.refusal
    assert NO_APPROVAL in question.answer(text=ALLOW) and not repository.states()


def test_invalid_question_is_denied_with_its_cause(drafted):
    for text, cause in {
        "contracts approve nothing": "no contract 'nothing'",
        "contracts approve orders; rm -r src": "Ask `contracts approve ID`",
        "contracts approve --help": "Ask `contracts approve ID`",
        f"contracts allow {ORDERS}": "-m",
        f"contracts allow {ORDERS} -m 'open": "No closing quotation",
        f"contracts allow {MANIFEST} -m Why": "own files",
        "contracts allow ../x -m Why": "outside the project",
    }.items():
        assert cause in Question(drafted, text).refusal
    assert "a call of its own" in Question(drafted, "Which database?", APPROVE).refusal
    drafted.sh(f"echo '# note' >> {MANIFEST}")
    assert "uncommitted changes" in Question(drafted, APPROVE).refusal


@pytest.mark.parametrize(
    "text", ["Which database?", "contracts", "contracts or protocols?", "Approve the new colour?"]
)
def test_other_questions_are_untouched(repository, text):
    question = Question(repository, text)
    assert (question.before.status, question.before.text, question.answer(text=text)) == (0, "", "")


def test_reviewer_list_disables_the_dialog_and_applies_once_it_is_enabled(drafted):
    drafted.run("reviewers", "add", ANA)
    drafted.run("reviewers", "add", BEN)
    assert not list_hints(drafted) and "terminal" in Question(drafted, APPROVE).refusal
    set_config(drafted, approve_in_client=True, quorum=2)
    question = Question(drafted, APPROVE)
    assert f"Still needs: 1 more of {BEN}" in question.text
    assert "is proposed" in question.answer() and drafted.edit(ORDERS).verdict == "block"
    assert "waits for another reviewer" in Question(drafted, APPROVE).refusal
    drafted.set_git_user("stranger@example.com")
    assert "not a reviewer" in Question(drafted, APPROVE).refusal
    drafted.set_git_user(BEN)
    assert "is approved" in Question(drafted, APPROVE).answer()


def test_approval_is_signed_without_waiting_for_a_passphrase(drafted):
    key = drafted.key(ANA)
    drafted.git("config", "user.signingkey", key)
    drafted.run("reviewers", "add", ANA, "--key", key + ".pub")
    set_config(drafted, approve_in_client=True)
    assert "is approved" in Question(drafted, APPROVE).answer()
    assert "SSH SIGNATURE" in read_last_record(drafted, "approve")["signature"]
    drafted.call(["ssh-keygen", "-q", "-p", "-P", "", "-N", "a passphrase", "-f", key], 0)
    message = Question(drafted, f"contracts allow {BILLING} -m Tax").answer()
    assert message.startswith("Nothing was approved") and drafted.edit(BILLING).verdict == "block"


def test_question_names_missing_owners(drafted):
    drafted.run("reviewers", "add", ANA)
    drafted.run("reviewers", "add", BEN)
    drafted.write("CODEOWNERS", f"src/orders/ {BEN}\n")
    set_config(drafted, approve_in_client=True, owners="CODEOWNERS")
    question = Question(drafted, APPROVE)
    assert f"Still needs: the approval of {BEN}, for 1 path" in question.text
    assert "Open now" not in question.answer() and drafted.edit(ORDERS).verdict == "block"
    drafted.set_git_user(BEN)
    question = Question(drafted, APPROVE)
    assert "Still needs" not in question.text and "Open now" in question.answer()
    assert drafted.edit(ORDERS).verdict == "allow"


@pytest.mark.parametrize(
    "start", sample_cases(["HEAD", "HEAD~"], step=2), ids=["with a manifest", "from before init"]
)
def test_question_works_in_a_linked_worktree(repository, start):
    repository.git("worktree", "add", "-q", "-b", "side", ".claude/worktrees/side", start)
    tree = repository.root / ".claude/worktrees/side"
    assert repository.edit(tree / ORDERS).verdict == "block"
    assert "is approved" in Question(repository, ALLOW, cwd=str(tree)).answer()
    assert repository.edit(tree / ORDERS).verdict == "allow"


def test_question_names_another_project(repository):
    repository.write("../other/src/a.py", "")
    other = repository.root.parent / "other"
    repository.sh(
        "git init -q && git config user.name A && git config user.email a@example.com && git add . && git commit -qm A && contracts init",
        cwd=other,
    )
    question = Question(repository, f"contracts -C {other} allow src/a.py -m Fix")
    assert "In another project:" in question.text and "as a@example.com?" in question.text
    assert "is approved" in question.answer() and not repository.states()
    assert repository.edit(other / "src/a.py").verdict == "allow"


def test_no_more_of_a_reason_is_recorded_than_was_shown(repository):
    question = Question(repository, f"contracts allow {ORDERS} -m '{'word ' * 3000} unseen'")
    question.answer()
    note = read_last_record(repository, "allow")["note"]
    assert note.count("word") == question.text.count("word") == 60 and "unseen" not in note


def test_approval_passes_the_commit_check_and_the_shell_check(repository):
    repository.run("install", "git")
    repository.write(BILLING, "staged = 1\n")
    repository.git("add", BILLING)
    message = []
    outcome = repository.run_with_hooks(
        "make --version", meanwhile=lambda: message.append(Question(repository, ALLOW).answer())
    )
    assert outcome == "silent" and "is approved" in message[0]
    assert list_status_codes(repository) == ["A ", "A ", "M "]
    assert repository.event("Stop").status == 0


@pytest.mark.parametrize(
    ("step", "state"), sample_cases([("revoke", "revoked"), ("close", "closed")], step=2)
)
def test_question_says_that_it_reopens_a_contract(approved, step, state):
    approved.run(step, "orders", "-m", "Not this way")
    question = Question(approved, APPROVE)
    assert f"This contract was {state}:\n> by {ANA}: Not this way" in question.text
    assert "is approved" in question.answer()


def test_unquoted_reason_is_not_taken_for_paths(repository):
    question = Question(repository, f"contracts allow {ORDERS} -m fix the rounding")
    assert "no file 'the'. Put the reason in quotes" in question.refusal
    assert "> the" in Question(repository, f"contracts allow {ORDERS} ./the -m fix").text
    repository.run("init", "--protect", "Dockerfile")
    assert "> Dockerfile" in Question(repository, "contracts allow Dockerfile -m fix").text


def test_allow_of_an_allowed_path_is_denied(repository):
    assert "no approval is needed" in Question(repository, "contracts allow README.md -m x").refusal
    Question(repository, f"contracts allow README.md {ORDERS} -m x").answer()
    assert "no approval is needed" in Question(repository, f"contracts allow {ORDERS} -m x").refusal
    assert "> src/orders/**" in Question(repository, "contracts allow src/orders -m x").text


def test_renewed_allow_keeps_an_expiry(repository):
    repository.run("allow", ORDERS, "-m", "fix", "--expires", "2d")
    assert "approved already" in Question(repository, "contracts approve 1").refusal
    repository.run("revoke", "1", "-m", "Wait")
    assert "Until: it is closed" in Question(repository, "contracts approve 1 --expires never").text
    question = Question(repository, "contracts approve 1")
    assert "(7 days)" in question.text and "until" in question.answer()


def build_document(line_count):
    return "".join(f"Line {number} says what the design must do.\n" for number in range(line_count))


def test_long_document_is_shown_whole_in_several_parts(drafted):
    drafted.write(DOCUMENT, document := build_document(100))
    question = Question(drafted, APPROVE)
    assert len(question.parts) == 4 and max(map(len, question.parts)) < 2000
    assert "".join(re.findall(r"(?m)^> (Line .*\n)", question.text)) == document
    assert "for each part" in question.answer(part_label="") and drafted.state() == "draft"
    assert "Not now" in Question(drafted, APPROVE).answer(part_label="Not now")
    assert "is approved" in Question(drafted, APPROVE).answer()


@pytest.mark.parametrize("line_count", [150, 5000])
def test_longer_document_goes_to_the_terminal(drafted, line_count):
    drafted.write(DOCUMENT, build_document(line_count))
    assert "`contracts approve C-001-orders` in a terminal" in Question(drafted, APPROVE).refusal


def test_prompt_while_the_dialog_is_open_keeps_the_offer(repository):
    question = Question(repository, ALLOW)
    repository.hook({"hook_event_name": "UserPromptSubmit"}, env=ATTENDED)
    assert "is approved" in question.answer() and not question.answer()


@pytest.mark.parametrize(
    ("text", "is_reported"),
    [(f"May I run `{ALLOW}`?", True), ("Allow this small fix, as a@b?", True), ("Tabs?", False)],
)
def test_yes_to_the_agents_own_words_is_explained(repository, text, is_reported):
    message = Question(repository, text).answer("Yes", text)
    assert (NO_APPROVAL in message) == is_reported and not repository.records()


@pytest.mark.parametrize("email", ["noreply@anthropic.com", "1+a[bot]@users.noreply.github.com"])
def test_bot_identity_cannot_approve(drafted, email):
    drafted.set_git_user(email)
    assert "a bot's identity" in Question(drafted, ALLOW).refusal
    assert "a bot's identity" in drafted.run("approve", "1", status=1).err
    assert drafted.states() == {"C-001-orders": "draft"}
