import os
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.repository import TestRepository

CHECKOUT = Path(__file__).parents[2]
# Taken before any test scrubs the environment: installers need their package index settings.
INDEX_SETTINGS = {
    name: value
    for name, value in os.environ.items()
    if name.startswith(("PIP_", "UV_", "SSL_", "REQUESTS_")) or name.lower().endswith("_proxy")
}


@pytest.fixture
def online():
    return INDEX_SETTINGS


@pytest.fixture
def published(tmp_path):
    """A git repository that holds this checkout as it stands."""
    source = TestRepository(tmp_path / "published")
    listing = ["git", "-c", "safe.directory=*", "ls-files", "-zco", "--exclude-standard"]
    for name in subprocess.check_output(listing, cwd=CHECKOUT, text=True).split("\0"):
        if (CHECKOUT / name).is_file():
            (source.root / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(CHECKOUT / name, source.root / name)
    source.git("init", "-q")
    source.set_git_user("maintainer@example.com")
    source.commit()
    return source
