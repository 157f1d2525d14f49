import os
import sysconfig

import pytest

from gate.settings.manifest_document import ManifestDocument
from tests.support.fork_server import ForkServer
from tests.support.github import MockGitHub
from tests.support.pull_requests import Team
from tests.support.repository import ANA, DATA, TestRepository
from tests.support.snapshots import SetupSteps
from tests.support.workflow import propose_contract

BASE_ENVIRONMENT = {
    **{
        k: v
        for k, v in os.environ.items()
        if k.startswith(("CONTRACTS_CLIENTS", "CONTRACTS_GITEA", "CONTRACTS_VCS", "COVERAGE_"))
    },
    "PATH": os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]]),
    "LANG": "C.UTF-8",
    "GIT_CONFIG_SYSTEM": str(DATA / "gitconfig"),
}


@pytest.fixture(scope="session", autouse=True)
def fork_server(tmp_path_factory):
    home = tmp_path_factory.mktemp("server-home")
    TestRepository.fork_server = ForkServer({**BASE_ENVIRONMENT, "HOME": str(home)})
    yield
    TestRepository.fork_server.close()


@pytest.fixture(autouse=True)
def isolated_environment(tmp_path, monkeypatch):
    """No test sees the real HOME, git config or agent markers."""
    for name in list(os.environ):
        monkeypatch.delenv(name)
    (tmp_path / "home").mkdir()
    for name, value in {**BASE_ENVIRONMENT, "HOME": str(tmp_path / "home")}.items():
        monkeypatch.setenv(name, value)


@pytest.fixture(scope="session")
def setup_snapshots():
    return {}


@pytest.fixture(autouse=True)
def setup_steps(isolated_environment, setup_snapshots, tmp_path):
    return SetupSteps(setup_snapshots, tmp_path)


@pytest.fixture
def uninitialized_repository(tmp_path, setup_steps):
    """A repository with code and no gate."""
    root = tmp_path / "my shop"
    setup_steps.apply_step("create", root, lambda: TestRepository.create(root))
    return TestRepository(root)


@pytest.fixture
def repository(uninitialized_repository, setup_steps):
    """The gate is on over src/, with no contract."""
    setup_steps.apply_step(
        "init", uninitialized_repository.root, lambda: uninitialized_repository.run("init")
    )
    return uninitialized_repository


@pytest.fixture
def drafted(repository, setup_steps):
    arguments = ("draft", "Orders", "--scope", "src/orders/**")
    setup_steps.apply_step("draft", repository.root, lambda: repository.run(*arguments))
    return repository


@pytest.fixture
def approved(drafted, setup_steps):
    setup_steps.apply_step("approve", drafted.root, lambda: drafted.run("approve", "orders"))
    return drafted


@pytest.fixture
def signing(drafted):
    """The user is a reviewer with a key, whose private half is at `secret`."""
    drafted.secret = drafted.key(ANA)
    drafted.run("reviewers", "add", ANA, "--key", drafted.secret + ".pub")
    drafted.git("config", "user.signingkey", drafted.secret)
    return drafted


@pytest.fixture
def topic(repository, setup_steps):
    """The local branch `topic` has a proposal, and `main` is checked out."""

    def propose_on_branch():
        repository.git("checkout", "-qb", "topic")
        propose_contract(repository)
        repository.git("checkout", "-q", "main")

    setup_steps.apply_step("topic", repository.root, propose_on_branch)
    return repository


@pytest.fixture
def parsed_entry_counts(monkeypatch):
    """The number of entries in each manifest text that is parsed in this process."""
    counts, initialize = [], ManifestDocument.__init__

    def count_entries(document, data):
        initialize(document, data)
        counts.append(len(document.entry_nodes))

    monkeypatch.setattr(ManifestDocument, "__init__", count_entries)
    return counts


@pytest.fixture
def github(repository):
    forge = MockGitHub(repository)
    yield forge
    forge.server.close()


@pytest.fixture
def team(repository, github):
    return Team(repository, github)
