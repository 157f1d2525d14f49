"""Chooses the directory for contract documents.

A site generator compiles every Markdown file below its source directory, and fails on text such as
`Result<Order>`. A false positive costs only a different directory name, so the patterns are broad.
"""

import os
from collections.abc import Iterable

from gate.globs.table import compile_globs
from gate.settings.config import DEFAULT_DOCUMENTS_DIRECTORY
from gate.settings.entries import normalize_project_path
from registry.workspace.errors import CommandError
from registry.workspace.project import Project

SIBLING_DIRECTORY = "design/contracts"
HIDDEN_DIRECTORY = ".design/contracts"  # generators skip hidden directories
# Configuration of generators whose source directory is the one that contains it.
SOURCE_ROOT_CONFIGS = (
    "{.vitepress,.vuepress,_config.yml,_config.yaml,_quarto.yml,retype.yml}",
    "{.eleventy.js,eleventy.config.*}",
)
# Configuration of generators that may be given any source directory.
EXTERNAL_CONFIGS = (
    "**/{mkdocs,zensical,hugo,book,docfx,.gitbook,.readthedocs}.{yml,yaml,toml,json}",
    "**/{docusaurus,astro,rspress,theme}.config.*",
)
# Unlike a plain directory of documents, a site has configuration, code or an entry page.
SITE_FILES = (
    "*.{js,cjs,mjs,jsx,ts,mts,tsx,mdx,py,toml}",
    "{_*,index.*,config.*,SUMMARY.md,package.json,docs.json,mint.json,Gemfile,Makefile}",
    "{CNAME,.nojekyll,antora.yml}",
)


def choose_documents_directory(project_root: str, tracked_files: list[str]) -> str:
    """Return the first candidate directory that is outside the sites of `project_root`."""
    root_names = os.listdir(project_root)
    if _matches_any(SOURCE_ROOT_CONFIGS, root_names):
        return HIDDEN_DIRECTORY
    has_generator = _matches_any(EXTERNAL_CONFIGS, root_names + tracked_files)
    for candidate in (DEFAULT_DOCUMENTS_DIRECTORY, SIBLING_DIRECTORY):
        parent = os.path.join(project_root, os.path.dirname(candidate))
        if not os.path.lexists(parent):
            return candidate
        if os.path.isdir(parent) and not has_generator and not _contains_site(parent):
            return candidate
    return HIDDEN_DIRECTORY


def _contains_site(directory: str) -> bool:
    names = os.listdir(directory)
    if os.path.exists(directory + "/source/conf.py"):  # Sphinx, with a separate source directory
        return True
    return _matches_any(SOURCE_ROOT_CONFIGS + EXTERNAL_CONFIGS + SITE_FILES, names)


def _matches_any(globs: Iterable[str], paths: list[str]) -> bool:
    return any(map(compile_globs(globs).find_matches, paths))


def parse_documents_directory(project: Project, argument: str) -> str:
    """Return the `--documents` argument as a path relative to the project's root."""
    directory = normalize_project_path(project.to_relative_path(argument) or "")
    if not argument.strip() or directory is None or not directory.isprintable():
        raise CommandError(f"--documents '{argument}' is not a directory inside {project.root}.")
    if directory.lower().split("/")[0] == ".contracts":
        raise CommandError(f"--documents '{argument}' is in .contracts, which agents cannot edit.")
    existing_path = os.path.join(project.root, directory)
    while not os.path.lexists(existing_path):
        existing_path = os.path.dirname(existing_path)
    if not os.path.isdir(existing_path):
        raise CommandError(f"--documents '{argument}': {existing_path} is not a directory.")
    return directory
