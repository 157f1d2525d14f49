"""Computes the manifest and config that `init` would write, so that the user can confirm them."""

from dataclasses import dataclass, replace

from gate import git
from gate.core.models import CONFIG_FILE, MANIFEST_FILE
from gate.settings.config import Config
from gate.settings.manifest import MAX_BYTES, Manifest, parse_manifest
from gate.settings.project import read_config
from registry.install import default_globs, documents_directory
from registry.install.default_globs import GlobCoverage
from registry.storage.yaml_editor import YamlEditor, set_config_values
from registry.storage.yaml_format import encode_like
from registry.workflow.steps import validate_globs
from registry.workspace.contract import Contract
from registry.workspace.errors import CommandError
from registry.workspace.preconditions import require_own_manifest, require_usable
from registry.workspace.project import Project

NEW_MANIFEST = b"""\
# Coding agents edit a protected path only under a contract that a person has approved.
# `contracts which PATH` explains any verdict.
"""
NEW_CONFIG = """\
# A status of `approved` counts only with a record from `contracts approve`.
require_records: true
documents: {documents}
"""
CI_CONFIG_KEYS = {"entries", "reviewers", "approve_in_client"}
MANIFEST_KEYS = {"contract_gate", "contracts", "managed"}


@dataclass(frozen=True)
class InitOptions:
    archetype: str | None = None
    protect: tuple[str, ...] = ()
    exempt: tuple[str, ...] = ()
    mode: str | None = None
    commit_subject: str | None = None
    signoff: bool | None = None
    documents: str | None = None


@dataclass(frozen=True)
class InitPlan:
    options: InitOptions  # with the proposed globs filled in, so that planning again keeps them
    manifest: Manifest
    config: Config
    coverage: GlobCoverage
    contracts_to_approve: list[Contract]
    proposes_globs: bool
    avoids_site: bool  # the default documents directory is inside a documentation site
    changes_settings: bool  # of a gate that is already set up
    shares_manifest: bool  # the manifest exists, and seems to belong to another tool


def plan_init(project: Project, options: InitOptions) -> InitPlan:
    require_usable(project.repository)
    require_own_manifest(project)
    old = parse_manifest(project.tree.read_file(MANIFEST_FILE, MAX_BYTES) or NEW_MANIFEST)
    files = list(dict.fromkeys(git.list_files(project.root)))
    needs_globs = not old.has_protected_paths and not (old.mode == "off" and old.is_kit)
    proposes_globs = needs_globs and not options.protect
    options = _expand_archetype(options, old)
    if proposes_globs:
        options = _add_proposed_globs(options, project, files)
    manifest = _update_manifest(old, options).require_valid()

    config = old_config = read_config(project.tree)
    contracts_to_approve, avoids_site = [], False
    changes_settings = old.has_protected_paths and manifest.get_settings() != old.get_settings()
    if _is_first_config(project, old_config):
        contracts_to_approve = _list_unrecorded_approvals(project, manifest)
        directory = documents_directory.choose_documents_directory(project.root, files)
        avoids_site = directory != old_config.documents and options.documents is None
        config = Config(NEW_CONFIG.format(documents=directory).encode() + old_config.data)
        config = _update_config(project, config, options)
    else:
        config = _update_config(project, config, options)
        changes_settings |= config.data != old_config.data
    return InitPlan(
        options=options,
        manifest=manifest,
        config=config,
        coverage=default_globs.measure_coverage(project.root, manifest, files),
        contracts_to_approve=contracts_to_approve,
        proposes_globs=proposes_globs,
        avoids_site=avoids_site,
        changes_settings=changes_settings,
        shares_manifest=_belongs_to_another_tool(old),
    )


def _expand_archetype(options: InitOptions, old: Manifest) -> InitOptions:
    archetype_globs = default_globs.ARCHETYPES.get(options.archetype or "", [])
    protect = validate_globs([*archetype_globs, *options.protect])
    if options.archetype and not protect and not old.has_protected_paths:
        raise CommandError(
            f"{options.archetype} has no usual layout. "
            "Say what to protect, as in --protect 'modules/**'."
        )
    exempt = validate_globs(options.exempt)
    return replace(options, archetype=None, protect=tuple(protect), exempt=tuple(exempt))


def _add_proposed_globs(options: InitOptions, project: Project, files: list[str]) -> InitOptions:
    protect = list(options.protect) or default_globs.propose_protected(files)
    if not protect:
        raise CommandError("found no code to protect. Use --protect 'src/**', or --archetype.")
    exempt = options.exempt or default_globs.propose_exempt(project.root, files, protect)
    return replace(options, protect=tuple(protect), exempt=tuple(exempt))


def _update_manifest(old: Manifest, options: InitOptions) -> Manifest:
    editor, gate, parent = YamlEditor(old.text), old.document.gate, old.document.contracts_parent
    protect = [
        glob for glob in options.protect if glob not in old.protected or not old.has_protected_paths
    ]
    exempt = [glob for glob in options.exempt if glob not in old.exempt]
    if gate:
        for key, globs in (("protected_paths", protect), ("exempt", exempt)):
            if globs:
                editor.append_items(gate, key, globs)
        if options.mode and options.mode != old.mode:
            editor.set_value(gate, "mode", options.mode)
    elif protect:
        settings = {"mode": options.mode or "block", "protected_paths": protect, "exempt": exempt}
        editor.set_value(parent, "contract_gate", settings)
        if parent.kind == "null":
            editor.set_value(parent, "contracts", [])
    return parse_manifest(encode_like(old.data, editor.apply_edits(), MANIFEST_FILE))


def _update_config(project: Project, config: Config, options: InitOptions) -> Config:
    values: dict[str, object] = {}
    if options.documents is not None:
        values["documents"] = documents_directory.parse_documents_directory(
            project, options.documents
        )
    values |= {"commit_subject": options.commit_subject, "signoff": options.signoff}
    changed = {k: value for k, value in values.items() if value not in (None, getattr(config, k))}
    return set_config_values(config, changed)


def _belongs_to_another_tool(manifest: Manifest) -> bool:
    root = manifest.document.root
    if root.kind != "map" or manifest.document.find_node("features", "sdd_gate"):
        return False
    return MANIFEST_KEYS.isdisjoint(root.value)


def _is_first_config(project: Project, config: Config) -> bool:
    """Whether the config is missing, or has only the keys that installing a CI job writes."""
    if project.tree.read_file(CONFIG_FILE, 0) is None or config.data.strip() == b"entries: files":
        return True
    return config.root.kind == "map" and config.root.value.keys() == CI_CONFIG_KEYS


def _list_unrecorded_approvals(project: Project, manifest: Manifest) -> list[Contract]:
    """Return the approved contracts without records, which `require_records` would invalidate."""
    entries = [
        entry for entry in manifest.entries if entry.status == "approved" and not entry.error
    ]
    contracts = [Contract.read_from_project(project, entry) for entry in entries]
    return [contract for contract in contracts if not contract.graph.records]
