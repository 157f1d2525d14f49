"""Matching paths against globs."""

import random

import pytest

from gate.globs.matcher import escape_glob
from gate.globs.syntax import InvalidGlobError
from gate.globs.table import compile_globs

NAMES = ["a", "b", "ab", "ba", ".a", "aba", "abba", "xa", "xc", "x]", "x-", "x1b", "bb"]
SEGMENTS = [
    *("a", "b", "ab", ".a", "*", "**", "?", "a*", "*b", "*a*", "a*b*a", "?b", "x[ab]", "x[!a]"),
    *("[a-b]*", "x[]a]", "x[[:alpha:]]", "x[a-]", "\\*", "x[^b-]?", "***"),
]


def matches(glob, path, ignore_case=False):
    return bool(compile_globs([glob], ignore_case).find_matches(path))


@pytest.mark.parametrize(
    ("glob", "inside", "outside"),
    [
        *((glob, "src/a/b.py", "lib/src/a.py") for glob in ("src", "src/", "./src/**", "/src/**")),
        ("src/*.py", "src/.a.py", "src/a/b.py"),
        ("src/**/b.py", "src/b.py", "src/ab.py"),
        ("src/*/", "src/a/b.py", "src/b.py"),
        ("*.sql", "db/deep/a.sql", "a.sqlx"),
        ("/*.sql", "a.sql", "db/a.sql"),
        ("Makefile", "Makefile", "sub/Makefile"),
        ("**/*.{ts,tsx}", "a/b.tsx", "a/b.js"),
        ("{a,b/{c,d}}/x", "b/d/x", "b/x"),
        ("*.{ts, tsx}", "b.tsx", "b.js"),
        ("{a,b}/x", "{a,b}/x", "c/x"),
        ("{{name}}/x", "{{name}}/x", "name/x"),
        ("app/[id]/**", "app/[id]/page.tsx", "app/i/page.tsx"),
        ("app/[[...sign-in]]", "app/[[...sign-in]]/page.tsx", "app/s]/page.tsx"),
        ("pages/[id].tsx", "pages/[id].tsx", "pages/x.tsx"),
        ("v[0-9]/a", "v3/a", "vx/a"),
        ("src/[abc", "src/[abc", "src/a"),
        ("cafe\u0301/**", "caf\u00e9/a", "cafe/a"),
        ("caf\u00e9/**", "cafe\u0301/a", "Caf\u00e9/a"),
        ("ab*ba", "abba", "aba"),
    ],
)
def test_glob_matches_only_the_expected_path(glob, inside, outside):
    assert matches(glob, inside)
    assert not matches(glob, outside)


def test_ignore_case():
    assert matches("Src/[A-C]*.PY", "sRC/b1.py", ignore_case=True)


def test_matches_agree_with_git_check_ignore(uninitialized_repository):
    rng = random.Random(3)
    paths = sorted({"/".join(rng.choices(NAMES, k=rng.randint(1, 4))) for _ in range(400)})
    globs = ["/" + "/".join(rng.choices(SEGMENTS, k=rng.randint(1, 4))) for _ in range(300)]
    matcher = compile_globs(globs)
    found = {path: matcher.find_matches(path) for path in paths}
    matched = 0
    for rule_index, glob in enumerate(globs):
        uninitialized_repository.write(".gitignore", glob + "\n")
        ignored = uninitialized_repository.git(
            "check-ignore", "--stdin", stdin="\n".join(paths), status=None
        ).split()
        assert [path for path in paths if rule_index in found[path]] == ignored, glob
        matched += len(ignored)
    assert matched > 5000


def test_escaped_name_matches_only_itself():
    rng = random.Random(4)
    names = {"".join(rng.choices("a*?[]{},\\! -", k=rng.randint(1, 5))) for _ in range(600)}
    names = sorted(name for name in names if name.strip())
    matcher = compile_globs(map(escape_glob, names))
    for rule_index, name in enumerate(names):
        # Any segment also matches its own spelling.
        assert [
            t
            for t in matcher.find_matches(name)
            if escape_glob(names[t]).lstrip("./") != name or t == rule_index
        ] == [rule_index]


def test_matching_does_not_backtrack_exponentially():
    assert not matches("*a" * 200 + "?b", "a" * 250)
    assert not matches("**/a/" * 100 + "b", "a/" * 200 + "c")


def test_rule_indexes_stay_sorted_among_hundreds_of_globs():
    globs = ["{src,src/a/b}" if n == 7 else "src/a" if n % 250 == 0 else "src" for n in range(600)]
    assert compile_globs(globs).find_matches("src/a/b") == tuple(range(600))


@pytest.mark.parametrize(
    ("glob", "path"),
    [
        *(
            (name, name)
            for name in ("a - b.txt", "Ana\u2019s notes.md", "James\u2019", "a,b.csv", "#1.md")
        ),
        *(
            (f"{name}/**", f"{name}/a")
            for name in ("docs/My Notes", "C#", "C# notes", "'90s", "\u2019til")
        ),
        ("**/My Notes/*.md", "a/My Notes/b.md"),
        ("docs/Chapter *.md", "docs/Chapter 1.md"),
        ("docs/* copy.*", "docs/a copy.md"),
        ("docs/The \u201cPlan\u201d", "docs/The \u201cPlan\u201d"),
        ("**/#*#", "a/#b#"),
        ("{src/**, api/**}", "api/a"),
        ("*\\ copy/**", "a copy/b"),
        ("./-a", "-a"),
        ("./ a[ ]", " a "),
    ],
)
def test_names_with_spaces_and_punctuation_stay_valid(glob, path):
    assert matches(glob, path)


def test_escaped_path_with_punctuation_matches_itself():
    rng = random.Random(6)
    for _ in range(4000):
        names = [
            "".join(rng.choices("a.*[]{},;|#\\  -!\"'`\u2019\u201c\u2022", k=rng.randint(1, 4)))
            for _ in range(rng.randint(1, 3))
        ]
        if not {".", ".."} & set(names):
            path = "/".join(names)
            assert matches(escape_glob(path), path), path
            assert matches(escape_glob(path) + "/**", path + "/a"), path


def test_any_text_matches_or_raises_invalid_glob_error():
    rng = random.Random(5)
    verdicts = set()
    for _ in range(5000):
        glob = "".join(rng.choices(["[:alpha:]", "[:", *"a*?[]{},\\!^-/.:é"], k=rng.randint(1, 9)))
        try:
            verdicts.add(matches(glob, "".join(rng.choices("a[]-/é", k=4))))
        except InvalidGlobError:
            verdicts.add(None)
    assert verdicts == {True, False, None}
