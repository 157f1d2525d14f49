"""Compiles a project's settings into the index that `Registry` reads.

Each glob has a rule index. The indexes run in the order of the decision: gate configuration,
exemptions, protected paths, contracts that may be open, the other contracts.

The index is flat and holds only plain values, so that a few of them can be read from disk:

    "/..."         the globs, as `Matcher` describes them
    "#7"           the rule or the entry with that rule index
    "@docs/a.md"   the rule indexes of the approved entries with that document
    "owners..."    the patterns and lines of CODEOWNERS
    "since"        the earliest time at which the index is right
    "head"         what every decision needs
    "+..."         large values, which an edit does not need
    "unusable"     why the manifest cannot be used, in place of all the rest
"""

from typing import Any

from gate.core.errors import Diagnostic
from gate.core.fast_imports import compute_sha256, dump_json
from gate.core.models import OWNERS_RULE, Entry
from gate.core.text import normalize_nfc
from gate.globs.matcher import escape_glob
from gate.globs.table import build_glob_table, build_segment_table
from gate.index.gate_config import GATE_CONFIG_RULES
from gate.rules import ownership
from gate.rules.decision import IndexHeader
from gate.settings.project import ProjectSettings

type Index = dict[str, Any]


def compile_index(
    settings: ProjectSettings,
    entries: list[Entry],
    now: str,
    ignore_case: bool,
    has_gate_config: bool = True,
) -> Index:
    manifest, config = settings.manifest, settings.config
    gate_config: list[tuple[str, str]] = []
    if has_gate_config:
        gate_config += GATE_CONFIG_RULES
        inside = [path for path in settings.owners_paths if not path.startswith("../")]
        gate_config += [("/" + escape_glob(path), OWNERS_RULE) for path in inside]
    exempt = list(manifest.exempt)
    if config.documents:
        exempt.append(f"{escape_glob(config.documents)}/**/*.contract.md")
    rules = gate_config + [(glob, glob) for glob in exempt + manifest.protected]
    ranked = sorted(enumerate(entries), key=lambda pair: not pair[1].may_be_open(now))
    indexed = list(enumerate(ranked, len(rules)))

    globs = [(rule_index, glob) for rule_index, (glob, _) in enumerate(rules)]
    globs += [(rule_index, glob) for rule_index, (_, entry) in indexed for glob in entry.scope]
    index = build_glob_table(globs, ignore_case)
    index.update({f"#{rule_index}": rule for rule_index, (_, rule) in enumerate(rules)})
    for rule_index, (position, entry) in indexed:
        fields = entry.id, entry.scope, entry.status, entry.path, _to_tuple(entry.error)
        index[f"#{rule_index}"] = (position, *fields, entry.line, entry.file, entry.task_ends)
        if entry.path and entry.may_be_open(now):
            index.setdefault("@" + _fold_path(entry.path, ignore_case), []).append(rule_index)
    index.update(_compile_owners(settings, ignore_case))

    index["+rule globs"] = [glob for glob, _ in rules]
    index["+statuses"] = {
        entry.id: (entry.status, rule_index) for rule_index, (_, entry) in indexed
    }
    index["+summary"] = {
        "protected": list(dict.fromkeys(manifest.protected)),
        "exempt": manifest.exempt,
        "required": manifest.required,
        "faults": [
            str(diagnostic) for diagnostic in settings.diagnostics if not diagnostic.is_warning
        ],
    }
    index["+policy"] = settings.policy.to_dict(), _to_tuple(settings.policy.error)
    approved_count = sum(entry.may_be_open(now) for entry in entries)
    header = IndexHeader(
        mode=manifest.mode,
        is_kit=manifest.is_kit,
        ignore_case=ignore_case,
        section_ends=(
            len(gate_config),
            len(gate_config) + len(exempt),
            len(rules),
            len(rules) + approved_count,
            len(rules) + len(entries),
        ),
        policy_hash=compute_sha256(dump_json(index["+policy"]).encode()),
        error=manifest.settings_error or _find_scopeless_error(settings),
        approve_in_client=config.approve_in_client,
        owners_paths=settings.owners_paths,
    )
    index["since"] = max(
        [e.task_ends for e in entries if e.task_ends and e.task_ends <= now] or [""]
    )
    index["head"] = vars(header)
    return index


def _find_scopeless_error(settings: ProjectSettings) -> str:
    """An entry file whose scope cannot be read may have been meant for any path."""
    for file in settings.entry_files.values():
        if not file.entry.scope:
            return str(file.entry.error)
    return ""


def _compile_owners(settings: ProjectSettings, ignore_case: bool) -> Index:
    if settings.owners is None:
        return {}
    lines = settings.owners.lines
    patterns = [[_fold_path(segment, ignore_case) for segment in line.segments] for line in lines]
    index = build_segment_table(enumerate(patterns), ownership.ROOT)
    index["owners prefix"] = settings.prefix
    emails_by_owner: dict[str, list[str]] = {}
    for rule_index, line in enumerate(lines):
        emails: list[str] = []
        if not line.error:
            for owner in line.owners:
                if owner not in emails_by_owner:
                    emails_by_owner[owner] = settings.policy.resolve_owner(owner)
                emails += emails_by_owner[owner]
        diagnostic = str(line.error or "")
        index[f"owners {rule_index}"] = (
            line.owners,
            sorted(set(emails)),
            diagnostic,
            line.is_exact,
            line.section,
            line.required_count,
            line.is_exclusion,
        )
    return index


def _fold_path(text: str, ignore_case: bool) -> str:
    return normalize_nfc(text).lower() if ignore_case else normalize_nfc(text)


def _to_tuple(diagnostic: Diagnostic | None) -> tuple[str, int, str] | None:
    if diagnostic is None:
        return None
    return diagnostic.file, diagnostic.line, diagnostic.message
