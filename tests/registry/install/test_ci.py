"""The CI jobs, run step by step as the provider would."""

import os
from importlib.metadata import metadata

import pytest
from ruamel.yaml import YAML

from registry.install.ci import PackageSource
from registry.workspace.errors import CommandError
from tests.exhaustive import sample_cases
from tests.support.repository import AGENT, ANA, BEN, CONFIG, MANIFEST, ORDERS
from tests.support.terminal import Terminal

URL = "https://example.com/c.git@v1"
GITLAB_JOB = ".gitlab/contracts.gitlab-ci.yml"
WORKFLOW = ".github/workflows/contracts.yml"
RECORD_WORKFLOW = ".github/workflows/contracts-record.yml"
PIPELINE = ".gitlab-ci.yml"


def read_yaml(repository, path):
    return YAML(typ="safe").load(repository.read(path))


def run_job(runner, forge, workflow=WORKFLOW, job="contracts", variables=None):
    """The installer is a stub that logs its source argument and the version found there."""
    for installer in ("pipx", "pip"):
        runner.script(f"../bin/{installer}", 'echo "$2 $(cat "$2/version" tool/version)" > ~/got')
    env = {"PATH": f"{runner.root.parent}/bin:{os.environ['PATH']}"}
    if forge == "gitlab":
        env |= {"CI_MERGE_REQUEST_TARGET_BRANCH_NAME": "main", "CI_PROJECT_DIR": str(runner.root)}
        script = "\n".join(read_yaml(runner, GITLAB_JOB)["contracts"]["script"])
        return runner.call(["bash", "-ec", script], env=env)
    env |= {"BASE": "refs/remotes/origin/main", "GITHUB_STEP_SUMMARY": f"{runner.root}/../summary"}
    for step in read_yaml(runner, workflow)["jobs"][job]["steps"]:
        if "run" not in step:
            continue
        # An expression is empty, unless `variables` gives its value.
        step_env = {k: "" if "${{" in v else v for k, v in step.get("env", {}).items()}
        result = runner.call(["bash", "-ec", step["run"]], env=env | step_env | (variables or {}))
        if result.status:
            break
    return result


@pytest.mark.parametrize("forge", ["github", "gitlab"])
@pytest.mark.parametrize(
    ("source", "installed"),
    sample_cases([("./tool", "./tool basebase\n"), (URL, f"git+{URL} \n")], step=2),
)
def test_job_installs_the_checker_from_outside_the_change(repository, forge, source, installed):
    repository.write("tool/version", "base")
    repository.run("install", forge, "--from", source)
    repository.commit()
    runner = repository.clone("runner", BEN, install=False)
    runner.git("checkout", "-qb", "change")
    runner.write("tool/version", "the change's own")
    runner.commit()
    assert run_job(runner, forge).status == 0
    assert runner.read("../home/got") == installed
    runner.write(ORDERS, "x")
    runner.commit()
    result = run_job(runner, forge)
    assert result.status == 1 and ORDERS in result.out
    if forge == "github":
        assert "api.py" in runner.read("../summary")


def test_the_workflow_runs_in_a_merge_queue_and_on_a_new_base(repository):
    repository.run("install", "github", "--from", URL)
    workflow = read_yaml(repository, WORKFLOW)
    assert "merge_group" in workflow["on"] and "edited" in workflow["on"]["pull_request"]["types"]
    assert "merge_group.base_sha" in workflow["jobs"]["contracts"]["env"]["BASE"]


@pytest.mark.parametrize(
    "source",
    [
        "/home/me/x",
        "../x",
        "contracts",
        "https://u:p@example.com/x",
        "c @ https://t@example.com/x",
        "${{ x }}",
    ],
)
def test_unusable_source_is_rejected(source):
    with pytest.raises(CommandError):
        PackageSource.parse(source)


def test_unusable_source_writes_nothing(repository):
    before = repository.snapshot_state()
    repository.run("install", "github", "--from", "../x", status=2)
    assert repository.snapshot_state() == before


def test_from_option_is_required_for_ci_only(repository):
    assert "--from" in repository.run("install", "gitlab", status=2).err
    assert "--from" in repository.run("install", "git", "--from", URL, status=2).err


def test_ssh_source_warns_about_the_key(repository):
    assert "SSH key" in repository.run("install", "github", "--from", "git@example.com:t/c.git").out
    assert "git+ssh://git@example.com/t/c.git" in repository.read(WORKFLOW)
    assert "SSH key" not in repository.run("install", "github", "--from", URL).out


@pytest.mark.parametrize(("forge", "directory"), [("github", ".github"), ("gitlab", ".gitlab")])
def test_uninstall_removes_the_job(repository, forge, directory):
    repository.run("install", forge, "--from", URL)
    assert "already" in repository.run("install", forge, "--from", URL).out
    assert "No CI job" not in repository.run("doctor").out
    repository.run("uninstall", forge)
    assert not (repository.root / directory).exists() and not (repository.root / PIPELINE).exists()


def test_existing_workflow_is_not_overwritten(repository):
    repository.write(WORKFLOW, "name: mine\n")
    repository.run("install", "github", "--from", URL, status=2)
    repository.run("uninstall", "github", status=2)
    assert repository.read(WORKFLOW) == "name: mine\n"


def test_existing_gitlab_pipeline_is_not_edited(repository):
    original = "spec: {}\n---\nstages: [.pre, lint]\nlint:\n  script: [!reference [.a, script]]\n"
    repository.write(PIPELINE, original)
    assert "install gitlab" in repository.run("doctor").out
    output = repository.run("install", "gitlab", "--from", URL).out
    assert repository.read(PIPELINE) == original
    assert read_yaml(repository, GITLAB_JOB)["contracts"]["stage"] == "lint"
    assert "does not include" in repository.run("doctor").out
    (line,) = [line for line in output.splitlines() if "- local" in line]
    repository.write(PIPELINE, f"{original}include:\n{line}\n")
    assert "job" not in repository.run("doctor").out
    assert "would break" in repository.run("uninstall", "gitlab", status=1).err


def test_entry_files_are_turned_on_unless_the_project_has_chosen(repository):
    assert "entries: files" in repository.run("install", "github", "--from", URL).out
    repository.replace(CONFIG, "entries: files", "entries: manifest")
    assert "entries" not in repository.run("install", "github", "--from", URL).out
    assert "entries: manifest" in repository.read(CONFIG)


def test_a_job_installed_before_init_does_not_keep_init_from_requiring_records(
    uninitialized_repository,
):
    uninitialized_repository.write(MANIFEST, "contract_gate: {protected_paths: [src]}\n")
    uninitialized_repository.run("install", "github", "--from", URL)
    uninitialized_repository.run("init")
    config = read_yaml(uninitialized_repository, CONFIG)
    assert (config["require_records"], config["entries"]) == (True, "files")
    assert config["reviewers"] == [{"email": ANA}]


def test_the_jobs_select_a_python_that_the_package_supports(repository):
    version = metadata("contract-registry")["Requires-Python"].removeprefix(">=")
    repository.run("install", "github", "--from", URL)
    repository.run("install", "gitlab", "--from", URL)
    assert read_yaml(repository, GITLAB_JOB)["contracts"]["image"] == f"python:{version}"
    checkout, setup, install, *_ = read_yaml(repository, WORKFLOW)["jobs"]["contracts"]["steps"]
    assert (checkout["uses"], setup["uses"]) == ("actions/checkout@v7", "actions/setup-python@v7")
    assert setup["with"] == {"python-version": version}
    assert install["env"]["PYTHON"] == "${{ steps." + setup["id"] + ".outputs.python-path }}"
    assert 'pipx install "$SOURCE" --python "$PYTHON"' in install["run"]


@pytest.mark.parametrize("forge", sample_cases(["github", "gitlab"], step=2))
@pytest.mark.parametrize("removes_reviewers", [False, True])
def test_an_outsiders_approval_of_their_own_branch_fails(repository, forge, removes_reviewers):
    original_config = repository.read(CONFIG)
    assert f"Added {ANA}" in repository.run("install", forge, "--from", URL).out
    assert read_yaml(repository, CONFIG)["approve_in_client"] is True
    repository.commit()
    for name, email, expected_status in (("outsider", BEN, 1), ("reviewer", ANA, 0)):
        clone = repository.clone(name, email)
        clone.git("checkout", "-qb", "change")
        if email == BEN and removes_reviewers:
            clone.write(CONFIG, original_config)
            clone.commit()
        clone.run("draft", "Orders", "--scope", "src/orders/**")
        clone.run("approve", "orders", status=int(email == BEN and not removes_reviewers))
        clone.write(ORDERS, "x")
        clone.commit()
        result = clone.run("check", "--base", "origin/main", status=expected_status)
        assert email == ANA or ORDERS in result.out


def test_install_names_the_contracts_that_the_reviewer_list_locks(approved):
    approved.set_git_user(BEN)
    approved.run("draft", "Billing", "--scope", "src/billing/**")
    approved.run("approve", "billing")
    terminal = Terminal(approved, "install", "github", "--from", URL)
    terminal.answer("to the reviewers?", "n")
    assert terminal.finish() == 1 and approved.git("status", "--porcelain") == ""
    assert "locks C-001-orders until" in approved.run("install", "github", "--from", URL).out
    assert [id for id, state in approved.states().items() if state == "approved"] == [
        "C-002-billing"
    ]


@pytest.mark.parametrize(
    ("required", "expected_eligible"),
    [("'@acme/api', ops", [ANA]), (f"{BEN}, '@acme/api'", [BEN]), (ANA.upper(), [ANA])],
)
def test_the_quorum_stays_reachable_under_require_approval_by(
    repository, required, expected_eligible
):
    repository.replace(MANIFEST, "  mode:", f"  require_approval_by: [{required}]\n  mode:")
    repository.run("install", "github", "--from", URL)
    reviewers = repository.run("reviewers", "--json").json
    assert [row["email"] for row in reviewers if row["eligible"]] == expected_eligible
    repository.run("doctor")


def test_an_agent_cannot_add_the_first_reviewer(repository):
    before = repository.snapshot_state()
    repository.run("install", "github", "--from", URL, env=AGENT, status=1)
    assert repository.snapshot_state() == before
    repository.run("reviewers", "add", BEN)
    repository.run("install", "github", "--from", URL, env=AGENT)
    config = read_yaml(repository, CONFIG)
    assert config["reviewers"] == [{"email": BEN}] and "approve_in_client" not in config


def test_an_explicit_approve_in_client_is_kept(repository):
    repository.write(CONFIG, repository.read(CONFIG) + "approve_in_client: false\n")
    assert "approve_in_client" not in repository.run("install", "github", "--from", URL).out
    assert read_yaml(repository, CONFIG)["approve_in_client"] is False


@pytest.mark.parametrize(("forge", "file"), [("github", WORKFLOW), ("gitlab", GITLAB_JOB)])
def test_each_project_of_a_monorepo_stays_in_the_job(uninitialized_repository, forge, file):
    repository = uninitialized_repository
    for name in ("api", "web's app"):
        repository.write(f"{name}/{MANIFEST}", "contract_gate: {protected_paths: [src]}\n")
        repository.run("install", forge, "--from", URL, cwd=name)
    repository.commit()
    runner = repository.clone("runner", BEN, install=False)
    assert run_job(runner, forge).status == 0
    for name in ("api", "web's app"):
        runner.write(f"{name}/{CONFIG}", "quorum: many\n")
        assert run_job(runner, forge).status == 1
        runner.git("checkout", ".")
    repository.run("uninstall", forge, cwd="web's app")
    assert "./api/ verify" in repository.read(file) and "web" not in repository.read(file)
    repository.run("uninstall", forge, cwd="api")
    assert not (repository.root / file).exists()


def test_project_in_an_earlier_releases_workflow_is_kept(repository):
    repository.write(f"api/{MANIFEST}", "contract_gate: {protected_paths: [src]}\n")
    old_steps = 'PROJECT: "./api/"\nrun: contracts -C "$PROJECT" verify\n'
    repository.write(WORKFLOW, "# Written by `contracts install github`.\n" + old_steps)
    repository.run("install", "github", "--from", URL)
    assert read_yaml(repository, WORKFLOW)["jobs"]["contracts"]["steps"][-1]["run"] == (
        "contracts -C ./ verify\ncontracts -C ./api/ verify\n"
    )


@pytest.mark.parametrize("is_protected", [False, True])
def test_jobs_check_and_record_a_review(team, github, is_protected):
    repository, runner = team.repository, team.runner
    repository.run("install", "github", "--from", URL)
    key = repository.key("ci")
    repository.write(CONFIG, repository.read(CONFIG) + f"ci_keys: {repository.read(key + '.pub')}")
    repository.commit()
    team.push_main()
    number = team.open_typo_fix()
    team.check(number, status=1, ref="merge")
    variables = team.env | {"PULL_REQUEST": str(number)}
    assert run_job(runner, "github", variables=variables).status == 1
    github.submit_review(number, "ana")
    queue_ref = f"refs/heads/gh-readonly-queue/main/pr-{number}-abc123"
    event = {"QUEUE_REF": queue_ref} if is_protected else {"PULL_REQUEST": str(number)}
    assert run_job(runner, "github", variables=team.env | event).status == 0
    github.merge_pull_request(number, "squash")
    if is_protected:
        repository.script(f"{github.url}/hooks/update", '[ "$1" != refs/heads/main ]')
    variables |= {"BRANCH": "main", "RUNNER_TEMP": str(runner.root.parent)}
    variables["SIGNING_KEY"] = repository.read(key).strip()
    result = run_job(runner, "github", RECORD_WORKFLOW, "record", variables)
    assert result.status == 0 and ("::warning::" in result.out) == is_protected, result.text
    repository.git("checkout", "-q", "main")
    repository.git("pull", "-q", "origin", f"contracts-record/{number}" if is_protected else "main")
    assert team.audit() == [("ratified", [ANA], ["review"])]


def test_rerun_job_restarts_the_newest_run_and_checks_nothing_out(repository):
    repository.run("install", "github", "--from", URL)
    workflow = read_yaml(repository, RECORD_WORKFLOW)
    trigger = read_yaml(repository, ".github/workflows/contracts-review.yml")
    assert workflow["on"]["workflow_run"]["workflows"] == [trigger["name"]]
    assert workflow["permissions"] == trigger["permissions"] == {}
    job = workflow["jobs"]["rerun"]
    assert job["permissions"] == {"actions": "write"}
    assert not any("uses" in step for step in job["steps"])
    responses = 'case "$*" in *head_sha=abc) echo 7;; *POST*) echo "$*";; *) echo completed;; esac'
    repository.script("../bin/gh", responses)
    variables = {"GITHUB_REPOSITORY": "acme/shop", "HEAD_SHA": "abc"}
    result = run_job(repository, "github", RECORD_WORKFLOW, "rerun", variables)
    assert result.out == "api --method POST repos/acme/shop/actions/runs/7/rerun\n"
