"""The generated command reference, and the links between pages."""

import re

from docs.generate import DOCS, format_command_reference
from gate.git.files import WorkTree
from gate.settings.project import read_manifest
from tests.support.repository import TestRepository

ROOT = DOCS.parent

PAGES = [*ROOT.glob("*.md"), *DOCS.glob("*.md"), *ROOT.glob("contracts/*.md")]


def test_command_reference_matches_help(tmp_path):
    repository = TestRepository(tmp_path)
    reference = format_command_reference(lambda name: repository.run(*name.split(), "--help").out)
    assert reference == (DOCS / "commands.md").read_text(), "make docs"


def test_link_targets_exist():
    links = [
        page.parent / link
        for page in PAGES
        for link in re.findall(r"\]\(([^):#]+)[#)]", page.read_text())
    ]
    assert len(links) > 10 and [link for link in links if not link.exists()] == []


def test_link_anchors_exist():
    def list_anchors(page):
        titles = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
        return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}

    links = [
        (page.parent / (target or page.name), anchor)
        for page in PAGES
        for target, anchor in re.findall(r"\]\(([^):#]*)#([^)]+)\)", page.read_text())
    ]
    assert (
        len(links) > 10 and [link for link in links if link[1] not in list_anchors(link[0])] == []
    )


def test_own_manifest_is_valid_and_in_warn_mode():
    manifest = read_manifest(WorkTree(str(ROOT)))
    assert (manifest.mode, manifest.diagnostics) == ("warn", [])
    assert all((ROOT / entry.path).is_file() for entry in manifest.entries)


def test_contracts_name_existing_test_files():
    text = "".join(page.read_text() for page in ROOT.glob("contracts/*.md"))
    paths = re.findall(r"`(tests/[\w./-]+)`", text)
    assert len(paths) > 5 and [path for path in paths if not (ROOT / path).exists()] == []
