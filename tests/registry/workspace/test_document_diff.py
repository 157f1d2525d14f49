"""The diff between an approved document and its current text."""

import os
from pathlib import Path

from gate.core.document_bundle import join_files
from registry.workspace.document_diff import diff_documents


def test_equal_texts_have_no_diff():
    assert diff_documents("a\n- [ ] b", "a \n- [x] b\n\n") == diff_documents(None, None) == []


def test_empty_text_has_no_lines():
    assert diff_documents("", "a\n") == ["@@ -0,0 +1 @@", "+a"]
    assert diff_documents("a\n", None) == ["@@ -1 +0,0 @@", "-a"]


def test_content_that_resembles_diff_syntax_is_kept():
    added = ["diff --git a/old/0 b/new/0", "@@ -1 +1 @@ name", "--- a", "\0\x0c\u2028\udcff"]
    expected = ["@@ -1 +1,5 @@", " a", *(f"+{line}" for line in added)]
    assert diff_documents("a", "\n".join(["a", *added])) == expected


def test_git_config_does_not_change_the_diff():
    old = "heading\n" + "\n".join(f"{n}\n" for n in range(20))
    new = old.replace("\n5\n", "\nfive\n").replace("\n15\n", "\nfifteen\n")
    expected = diff_documents(old, new)
    assert expected[:6] == ["@@ -9,7 +9,7 @@", " ", " 4", " ", "-5", "+five"]
    home = Path(os.environ["HOME"])
    (home / "attributes").write_text("* -diff filter=empty\n")
    (home / ".gitconfig").write_text(
        "[diff]\nexternal = true\nnoprefix = true\ncontext = 0\ninterHunkContext = 50\n"
        'suppressBlankEmpty = true\n[color]\nui = always\n[filter "empty"]\nclean = true\n'
        "[core]\nattributesFile = ~/attributes\nautocrlf = true\n"
    )
    assert diff_documents(old, new) == expected


def test_directory_document_takes_one_git_process(monkeypatch, tmp_path):
    monkeypatch.setenv("GIT_TRACE", str(tmp_path / "trace"))
    old = {f"{n:02}.md": f"old {n}" for n in range(12)}
    new = {name: text.replace("old", "new") for name, text in old.items()}
    assert diff_documents(join_files(old), join_files(new)) == [
        line
        for name in old
        for line in (f" ==> {name} <==", "@@ -1 +1 @@", f"-{old[name]}", f"+{new[name]}")
    ]
    assert (tmp_path / "trace").read_text().count("built-in: git") == 1


def test_long_document_with_many_changes():
    old = [f"line {n}" for n in range(30_000)]
    new = [line + "!" * (n % 2) for n, line in enumerate(old)]
    diff = diff_documents("\n".join(old), "\n".join(new))
    assert [line[1:] for line in diff if line[0] in " +"] == new
