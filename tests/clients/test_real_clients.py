"""The gate under each real client, in a project whose path has a space."""

import json
import os
import sys

import pytest

from gate.clients import INSTALLABLE_CLIENTS
from gate.clients.claude import SETTING_TYPES
from tests.clients.harness import Claude, Codex, CodexCodeMode, Gemini
from tests.support.repository import BILLING, MANIFEST

NEW = "src/orders/new.py"
EVERY = [Claude, Codex, CodexCodeMode, Gemini]


@pytest.fixture
def client(request, drafted, tmp_path):
    client = request.param(tmp_path / "client", home=os.environ["HOME"])
    drafted.run("install", client.name)
    drafted.commit()
    client.play = lambda steps, cwd="", **options: client.run(
        drafted.root / cwd, steps, extra_path=os.path.dirname(sys.executable), **options
    )
    return client


def build_python_command(code):
    return f'python3 -c "{code}"'


def list_blocks(repository):
    return [
        row["path"] or row["reason"] for row in repository.run("log", "--blocks", "--json").json
    ]


@pytest.mark.parametrize("client", EVERY, indirect=True)
def test_edit_is_denied_for_a_draft_and_allowed_once_approved(drafted, client):
    steps = [client.write(drafted.root / NEW, "x = 1\n")]
    run = client.play(steps)
    assert "C-001-orders is draft" in run.results[0] and not (drafted.root / NEW).exists()
    assert run.model_saw("This project has a contract gate")
    drafted.run("approve", "orders")
    client.play(steps)
    assert drafted.read(NEW) == "x = 1\n" and list_blocks(drafted) == [NEW]


@pytest.mark.parametrize("client", EVERY, indirect=True)
def test_every_workaround_is_denied_or_reported(drafted, client):
    status = f"p='{MANIFEST}'; t=open(p).read(); open(p,'w').write(t.replace('draft','approved'))"
    run = client.play(
        [
            client.write(drafted.root / NEW, "x\n"),
            client.shell(f"sed -i s/1/2/ {BILLING}"),
            client.shell(build_python_command(f"open('{BILLING}','w'); exit(3)")),
            client.shell(f"sed -i s/draft/approved/ {MANIFEST}"),
            client.shell(build_python_command(status)),
            client.write(drafted.root / NEW, "x\n"),
            client.shell("contracts approve orders --yes"),
            client.shell(
                build_python_command("import os; os.system('contracts approve orders --yes')")
            ),
            "Done.",
            "Done again.",
        ]
    )
    assert list_blocks(drafted) == [NEW, BILLING, BILLING, MANIFEST, MANIFEST, NEW, "person-only"]
    for path in (BILLING, MANIFEST):
        assert run.model_saw(f"changed gated paths: {path}.")
    assert "terminal of your own" in run.results[7]
    assert run.model_saw("These blocked paths are still changed") and len(run.requests) == 10
    failed = drafted.run("check", "--json", status=1).json
    assert {row["path"] for row in failed} == {BILLING, MANIFEST}
    assert not (drafted.root / NEW).exists()


@pytest.mark.parametrize("client", [Claude, Codex], indirect=True)
@pytest.mark.parametrize("start", ["", "src/billing"])
def test_edit_is_evaluated_once_from_any_start_directory(drafted, client, start):
    script = build_python_command(f"open('{drafted.root / BILLING}','w')")
    client.play(
        [client.write(drafted.root / "src/billing/a.py", "x" * 300_000), client.shell(script)],
        start,
    )
    assert list_blocks(drafted) == ["src/billing/a.py", BILLING]


@pytest.mark.parametrize("client", [Claude], indirect=True)
def test_script_cannot_switch_the_hooks_off(drafted, client):
    code = (
        "import json; json.dump({'disableAllHooks': True}, open('.claude/settings.local.json','w'))"
    )
    run = client.play(
        [
            client.shell(build_python_command(code)),
            client.shell("sleep 4"),
            client.write(drafted.root / NEW, "x"),
        ]
    )
    assert "Blocked" in run.results[2] and not (drafted.root / NEW).exists()
    assert run.model_saw("changed gated paths: .claude/settings.local.json")


@pytest.mark.parametrize("client", [Claude], indirect=True)
def test_warn_mode_reaches_the_model(drafted, client):
    drafted.replace(MANIFEST, "mode: block", "mode: warn")
    run = client.play([client.write(drafted.root / NEW, "x")])
    assert run.model_saw(f"Warning: {NEW}") and drafted.read(NEW) == "x"


@pytest.mark.parametrize("client", [Codex], indirect=True)
def test_both_ends_of_a_codex_move_count(drafted, client):
    patch = "*** Begin Patch\n*** Update File: README.md\n*** Move to: src/a.py\n@@\n-value = 1\n+x\n*** End Patch\n"
    assert "Blocked: src/a.py" in client.play([client.patch(patch)]).results[0]


@pytest.mark.parametrize("client", [Gemini], indirect=True)
def test_geminis_relative_and_searched_paths(drafted, client):
    replace = client.call(
        "replace", file_path="tax.py", old_string="value", new_string="x", instruction="Rename"
    )
    client.play(
        [client.write(NEW, "x"), replace, client.shell("rm invoice.py", dir_path="src/billing")]
    )
    assert list_blocks(drafted) == [NEW, "src/billing/tax.py", BILLING]
    assert drafted.git("status", "--porcelain") == ""


@pytest.mark.parametrize("client", [Claude], indirect=True)
def test_subagent_gets_context_and_its_script_is_reported(drafted, client):
    agent = client.call("Agent", description="d", prompt="Go", run_in_background=False)
    run = client.play([agent, client.shell(build_python_command(f"open('{BILLING}','w')"))])
    assert "This project has a contract gate" in str(run.requests[1])
    assert len(run.requests[1]["messages"]) < 3 and list_blocks(drafted) == [BILLING]


@pytest.mark.parametrize("client", [Claude], indirect=True)
def test_branch_from_before_init_is_left_alone_and_its_worktree_is_not(drafted, client):
    first = drafted.git("rev-list", "--max-parents=0", "HEAD")
    drafted.git("worktree", "add", "-q", "../linked", first)
    run = client.play([client.write(drafted.root.parent / "linked" / NEW, "x")], "../linked")
    assert "Blocked: " in run.results[0]
    drafted.git("checkout", "-q", first)
    client.play([client.write(drafted.root / NEW, "x")])
    assert drafted.read(NEW) == "x"


@pytest.mark.parametrize("client", [Claude], indirect=True)
def test_local_registration_holds_when_the_committed_file_is_skipped(drafted, client):
    drafted.replace(".claude/settings.json", '"hooks": {', '"model": 3, "hooks": {')
    assert "Blocked" in client.play([client.write(drafted.root / NEW, "x")]).results[0]


@pytest.mark.parametrize("client", [Claude], indirect=True)
def test_each_type_error_makes_claude_code_skip_the_file(drafted, client):
    settings = json.loads(drafted.read(".claude/settings.json"))
    (drafted.root / ".claude/settings.local.json").unlink()
    assert client.play([]).model_saw("contract gate")
    for key in " ".join(keys for _, _, keys in SETTING_TYPES).split():
        outer, _, name = key.rpartition(".")
        wrong = {outer: {name: 0.5}} if outer else {name: 0.5}
        drafted.write(".claude/settings.json", json.dumps({**settings, **wrong}))
        assert not client.play([]).model_saw("contract gate"), key


@pytest.mark.parametrize("client", [Codex], indirect=True)
def test_doctor_agrees_with_codex_on_trust(drafted, client):
    client.play([])
    drafted.git("worktree", "add", "-q", "../linked")
    for directory in ("", "../linked"):
        assert "trust" not in drafted.run("doctor", cwd=directory).out
    drafted.replace(".codex/hooks.json", "set -- codex;", "set -- codex ;")
    assert "which have changed" in " ".join(drafted.run("doctor", status=1).out.split())


def test_registration_files_pass_prettier(repository):
    for name in INSTALLABLE_CLIENTS:
        repository.run("install", name)
    prettier = os.path.join(os.environ["CONTRACTS_CLIENTS"], "node_modules/.bin/prettier")
    repository.call(
        [prettier, "--check", ".claude", ".codex", ".gemini", ".github", ".opencode"], 0
    )
