"""The directory that `init` chooses for documents."""

import pytest

from registry.install.documents_directory import choose_documents_directory


@pytest.mark.parametrize(
    ("files", "expected_directory"),
    [
        ("docs/guide.md docs/logo.png _notes.md", "docs/contracts"),
        ("astro.config.mjs src/content/docs/a.md", "docs/contracts"),
        *(
            (f"docs/{name}", "design/contracts")
            for name in (
                ".vitepress/config.ts",
                ".vuepress/config.js",
                "docusaurus.config.ts",
                "conf.py",
                "source/conf.py",
                "_config.yml",
                "hugo.toml",
                "astro.config.mjs",
                "next.config.mjs",
                "book.toml",
                "index.md",
            )
        ),
        *(
            (f"docs/a.md {name}", "design/contracts")
            for name in ("mkdocs.yml", "book.toml", "website/docusaurus.config.js")
        ),
        ("docs", "design/contracts"),
        ("_config.yml", ".design/contracts"),
        (".vitepress/config.ts", ".design/contracts"),
        ("docs/conf.py design/index.html", ".design/contracts"),
    ],
)
def test_directory_is_outside_a_documentation_site(tmp_path, files, expected_directory):
    for path in files.split():
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).touch()
    assert choose_documents_directory(str(tmp_path), files.split()) == expected_directory


def test_draft_uses_the_directory_that_init_chose(uninitialized_repository):
    repository = uninitialized_repository
    repository.write("docs/conf.py", "")
    repository.commit()
    assert "go in design/contracts/" in repository.run("init").out
    repository.run("draft", "Orders", "--scope", "src/orders/**")
    assert (
        repository.git("ls-files", "*.contract.md") == "design/contracts/C-001-orders.contract.md"
    )


def test_an_existing_config_keeps_its_directory_until_documents_is_given(approved):
    approved.write("docs/.vitepress/config.ts", "")
    approved.commit()
    assert "go in docs/contracts/" in approved.run("init").out
    approved.run("init", "--documents", "specs", env={"CLAUDECODE": "1"}, status=1)
    approved.run("init", "--documents", "../my specs/", cwd="src")
    approved.run("draft", "Billing", "--scope", "src/billing/**")
    assert (approved.root / "my specs/C-002-billing.contract.md").exists()
    assert approved.states()["C-001-orders"] == "approved"


def test_documents_must_be_a_usable_directory(uninitialized_repository):
    before = uninitialized_repository.snapshot_state()
    for argument in ("", "..", ".git/a", ".contracts/a", "README.md", "README.md/a"):
        assert (
            "--documents"
            in uninitialized_repository.run("init", "--documents", argument, status=2).err
        )
    assert uninitialized_repository.snapshot_state() == before
    assert "go in specs/." in uninitialized_repository.run("init", "--documents", "specs").out
