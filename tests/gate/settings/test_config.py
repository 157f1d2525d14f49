"""Reading an invalid config."""

import pytest

from tests.support.memory_tree import APPROVED_ENTRY, GATE, load_in_memory
from tests.support.repository import CONFIG


@pytest.mark.parametrize(
    ("config", "remediation"),
    [
        ("quorom: 2", "Did you mean 'quorum'"),
        ("quorum: two", "whole number"),
        ("quorum: 2", "Add a reviewer"),
        ("require_records: maybe", "true or false"),
        ("reviewers: [nobody]", "needs an `email`"),
        ("reviewers: [{email: a@b, key: junk}]", ".pub file"),
        ("reviewers: [a@b, A@b]", "listed twice"),
        ("a: [", "not valid YAML"),
        ("- a", "keys and values"),
        ("entries: file", "Did you mean 'files'"),
        ("commit_subject: '{acton} {id}'", "{action}, {id}, {branch}"),
        ("commit_subject: {id}", "in quotes"),
        ("approve_in_client: sometimes", "true or false"),
    ],
)
def test_invalid_config_blocks_and_reports_the_remediation(config, remediation):
    registry = load_in_memory(GATE + APPROVED_ENTRY, config)
    assert registry.decide_path("src/a").verdict == "block"
    why = registry.evaluate_entry(registry.list_entries()[0]).detail
    assert why.startswith(CONFIG + ":") and remediation in why
