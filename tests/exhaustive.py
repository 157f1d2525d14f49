"""Splits a table of slow cases between `make test` and `make test-exhaustive`."""

import pytest


def sample_cases(cases, step):
    """Return `cases` as parameter sets, marking all but every `step`th one `exhaustive`."""
    return [
        pytest.param(
            *(case if isinstance(case, tuple) else [case]),
            marks=[pytest.mark.exhaustive] if index % step else [],
        )
        for index, case in enumerate(cases)
    ]
