"""A directory's files as one text."""

import random

import pytest

from gate.core.document_bundle import join_files, split_files
from gate.core.outline import extract_open_tasks
from gate.core.records import normalize_document


def test_joined_text_format():
    files = {"b/50%\n.md": "==> a.md <== \n- [~]* soon\n- [X]* done\n\n", "a.md": "", "\udce9": "x"}
    assert join_files(files) == (
        "==> a.md <==\n\n\n"
        "==> b/50%25%0A.md <==\n\\==> a.md <== \n- [ ] * soon\n- [X] * done\n\n"
        "==> %E9 <==\nx\n"
    )


def test_file_content_cannot_imitate_a_header():
    rng = random.Random(1)
    lines = ["==> b <==", "\\==> b <==", "==> b <== ", "", "text", "a[-] b", "- [-]x", "[x]* y"]
    for _ in range(300):
        files = {name: "\n".join(rng.choices(lines, k=4)) for name in rng.sample("abc", 2)}
        found = {
            name: normalize_document(body)
            for name, body in split_files(normalize_document(join_files(files)))
        }
        assert found == {name: normalize_document(body) for name, body in files.items()}


@pytest.mark.parametrize("optional", ["", "*"])
def test_task_progress_does_not_change_normalized_text(optional):
    texts = [join_files({"tasks.md": f"  - [{mark}]{optional} 1. Do it"}) for mark in " -~xX"]
    assert len(set(map(normalize_document, texts))) == 1
    assert [len(extract_open_tasks(text)) for text in texts] == [1, 1, 1, 0, 0]
