"""Resolving the paths of a plan against the project's files."""

import pytest

from registry.queries.coverage import ProtectedFileIndex
from registry.workflow.plan_scope import list_mentioned_paths, resolve_scope
from registry.workspace.plans import InvalidPlanError, read_plan
from registry.workspace.project import Project
from tests.support.repository import MANIFEST, ORDERS


@pytest.fixture
def project(repository):
    for path in ("Justfile", "src/my notes/a.md", "src/v[12].py", "src/{a,b}/c.py"):
        repository.write(path, "")
    repository.write(f"packages/web/{MANIFEST}", repository.read(MANIFEST))
    repository.sh("git init -q ../sibling; ln -s ../sibling external; ln -s src/orders alias")
    return Project(str(repository.root))


def resolve_path(project, path):
    plan = read_plan(f"## Scope\n- `{path}`\n")
    return resolve_scope(project, ProtectedFileIndex(project.registry), plan)


def test_unambiguous_path_is_resolved(project):
    unchanged_paths = [
        *("**", "*.sql", "./*.py", "src", "src/orders/", "src/orders/{api,new}.py", "Justfile"),
        *("./Dockerfile", "./api.py", "new.toml", "lib/new.py", "src/my notes/**", r"src/a\ b.py"),
        *("src/(shop)/[id]/page.tsx", "src/[[...slug]]/**", r"src/\[ab]*.py", "src/$id.tsx"),
    ]
    expected_globs = {
        **{path: [path] for path in unchanged_paths},
        f"./{ORDERS}": [ORDERS],
        f"{project.root}/{ORDERS}": [ORDERS],
        f"{project.root}/*.py": ["./*.py"],
        "src/[item-id].vue": [r"src/\[item-id].vue"],
        "src/post-[...slug].ts": [r"src/post-\[...slug].ts"],
        "src/v[12].py": [r"src/v\[12].py"],
        "src/{a,b}/*.py": [r"src/\{a\,b}/*.py"],
        "alias/*.py": ["alias/*.py", "src/orders/*.py"],
    }
    assert {path: resolve_path(project, path) for path in expected_globs} == expected_globs


REJECTED_PATHS = {
    "outside this project": [
        "../sibling/a.py",
        "~/a.py",
        "/src/**",
        "external/a.py",
        "packages/web/src/**",
    ],
    "name of a repository": ["sibling/src/a.py", "my shop/src/a.py"],
    f"could mean {ORDERS}": ["api.py", "orders/api.py", "orders/**"],
    "names no file": ["None", "Order"],
    "not a plain path": [
        f"{ORDERS} (frozen)",
        f"{ORDERS}::total",
        "src/<name>.py",
        "src/.../a.py",
        "src/a.py,b.py",
        "src/{name}.py",
        "@src/a.py",
        "$ROOT/a.py",
        "https://example.com/a.py",
        r"src\a.py",
        "Order.total()",
    ],
    "character class": ["src/*.[ch]", "src/main.[ch]", "src/v[34].py", "src/[Mm]akefile"],
    "bad glob": ["!src/a.py", "src/../../a.py"],
    "gate's own files": [MANIFEST, f"./{MANIFEST}"],
}


def test_ambiguous_or_foreign_path_is_rejected(project):
    for cause, paths in REJECTED_PATHS.items():
        for path in paths:
            with pytest.raises(InvalidPlanError, match=f"^the plan:2: .*{cause}"):
                resolve_path(project, path)


def test_mentioned_paths_are_found_in_any_markup(project):
    expected_paths = {
        f"Edit {ORDERS}.": [ORDERS],
        f"| **{ORDERS}:12** | x |": [ORDERS],
        f"See [it]({project.root}/src/new.py).": ["src/new.py"],
        "Change `api.py`": [ORDERS],
        "Rewrite `./src/orders/**`": ["src/orders/"],
        "Edit Justfile, docs/a.md and/or https://example.com/src/a.py": [],
    }
    file_index = ProtectedFileIndex(project.registry)
    assert {
        text: list_mentioned_paths(project, file_index, read_plan(text)) for text in expected_paths
    } == expected_paths
