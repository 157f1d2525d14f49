"""Generating and resolving contract ids."""

import re

import pytest

from registry.workspace.ids import generate_id, resolve_id
from tests.support.repository import (
    MANIFEST,
    ORDERS,
)

NON_ASCII_TITLES = [
    "注文の受付",
    "請求書の発行",
    "Приём заказов",
    "Выставление счетов",
    "API の認証",
    "API の削除",
    "ऑर्डर लेना",
    "Søk",
]


@pytest.mark.parametrize(
    ("title", "slug"),
    [
        ("Order intake!", "order-intake"),
        ("Café Größe, cafe\u0301", "cafe-grosse-cafe"),
        ("Приём заказов", "приём-заказов"),
        ("\uff21PI の認証、その2", "api-の認証-その2"),
        ("ऑर्डर लेना", "ऑर्डर-लेना"),
        ("?!", "contract"),
        ("Take the orders that come in by telephone", "take-the-orders-that-come-in-by"),
        ("API " + "注" * 100, "api-" + "注" * 20),
    ],
)
def test_slug_keeps_title_words(title, slug):
    assert generate_id(title, set(), is_kit=False) == f"C-001-{slug}"


def test_kit_slugs_are_distinct_and_match_its_pattern():
    ids = {generate_id(title, set(), is_kit=True) for title in NON_ASCII_TITLES}
    assert len(ids) == len(NON_ASCII_TITLES)
    assert all(re.fullmatch(r"C-001-[a-z0-9-]+", name) for name in ids)


def test_non_ascii_id_works_from_draft_to_check(repository):
    base = repository.git("rev-parse", "HEAD")
    for title in "データの受付", "ऑर्डर लेना", "Приём заказов":
        repository.run("draft", title, "--scope", "src/orders/**")
    repository.run("approve", "データ", "ऑर्डर", "ПРИЁМ")
    assert repository.states() == dict.fromkeys(
        ["C-001-データの受付", "C-002-ऑर्डर-लेना", "C-003-приём-заказов"], "approved"
    )
    assert repository.edit(ORDERS).verdict == "allow"
    repository.write(ORDERS, "value = 2\n")
    repository.commit()
    repository.run("check", "--base", base)
    repository.run("verify")
    assert all(row["commit"] for row in repository.run("log", "--json").json)


def test_slug_resolves_without_branch_suffix():
    assert (
        resolve_id("work-1", ["C-002-work-10-3f2a9c", "C-002-work-1-77b0e1"])
        == "C-002-work-1-77b0e1"
    )


def test_id_is_encoded_as_directory_name(uninitialized_repository):
    uninitialized_repository.write(
        MANIFEST,
        "contract_gate: {protected_paths: src}\ncontracts: [{id: ../é x, scope: src, status: draft}]",
    )
    uninitialized_repository.commit()
    uninitialized_repository.run("approve", "../é x")
    assert uninitialized_repository.records()[0].parent.name == "%2E%2E%2Fé%20x"
    assert uninitialized_repository.run("verify").out.startswith("0 faults")
