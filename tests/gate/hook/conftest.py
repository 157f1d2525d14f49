import pytest

from tests.support.repository import BILLING


@pytest.fixture
def diverged(repository):
    """`other` changes the first line of a locked file, and `clash` the last, as main does."""
    lines = "".join(f"{n}\n" for n in range(20))
    repository.write(BILLING, lines)
    repository.commit()
    for name, text in (
        ("other", "top\n" + lines),
        ("clash", lines + "theirs\n"),
        ("main", lines + "ours\n"),
    ):
        repository.git("checkout", "-q", *(["main"] if name == "main" else ["-b", name, "main"]))
        repository.write(BILLING, text)
        repository.commit()
    return repository
