"""Finds the CODEOWNERS rule for a path. A contract allows the path only if an owner approved."""

from gate.core.text import format_truncated_list
from gate.globs.matcher import Matcher
lazy from gate.globs.matcher import Lookup

ROOT = "owners/"  # the key prefix of the CODEOWNERS patterns in the index
MAX_NAMED_COUNT = 10


class OwnerRule:
    """One line of CODEOWNERS."""

    def __init__(
        self,
        owners: list[str],
        emails: list[str],
        error: str,
        is_exact: bool = False,
        section: str = "",
        required_count: int = 1,
        is_exclusion: bool = False,
    ) -> None:
        self.owners = owners
        self.emails = emails  # of the reviewers that `owners` match; empty if `error` is set
        self.error = error
        self.is_exact = is_exact
        self.section = section
        self.required_count = required_count
        self.is_exclusion = is_exclusion

    def is_satisfied_by(self, approvers: tuple[str, ...]) -> bool:
        return sum(email in self.emails for email in approvers) >= self.required_count

    def format_owners(self) -> str:
        if self.required_count > 1:
            return f"{self.required_count} of {format_truncated_list(self.owners)}"
        return " or ".join(self.owners[:MAX_NAMED_COUNT])


class CombinedRule(OwnerRule):
    """The lines of several sections, each of which must be satisfied."""

    def __init__(self, rules: list[OwnerRule]) -> None:
        self._rules = rules = sorted(rules, key=lambda rule: (not rule.error, bool(rule.emails)))
        owners = list(dict.fromkeys(owner for rule in rules for owner in rule.owners))
        emails = [email for rule in rules for email in rule.emails] if rules[0].emails else []
        super().__init__(owners, emails, rules[0].error)

    def is_satisfied_by(self, approvers: tuple[str, ...]) -> bool:
        return all(rule.is_satisfied_by(approvers) for rule in self._rules)

    def format_owners(self) -> str:
        return ", and of ".join(dict.fromkeys(rule.format_owners() for rule in self._rules))


class OwnerRules:
    def __init__(self, table: Lookup, ignore_case: bool) -> None:
        self._table = table
        self._matcher = Matcher(table, ignore_case, ROOT)
        self._prefix: str = table.get("owners prefix")
        self._owner_rules: dict[int, OwnerRule] = {}
        self._combined_rules: dict[tuple[OwnerRule, ...], OwnerRule] = {}

    def find_owner_rule(self, path: str) -> OwnerRule | None:
        """Return each section's last rule for `path`, or None if any reviewer may approve it."""
        path = self._prefix + path
        by_section: dict[str, OwnerRule] = {}
        for rule_index in reversed(self._matcher.find_matches(path)):
            if rule_index not in self._owner_rules:
                self._owner_rules[rule_index] = OwnerRule(*self._table.get(f"owners {rule_index}"))
            rule = self._owner_rules[rule_index]
            if rule.section in by_section and not rule.is_exclusion:
                continue
            if not rule.is_exact or rule_index in self._matcher.find_exact_matches(path):
                by_section[rule.section] = rule
        rules = tuple(
            rule
            for rule in by_section.values()
            if (rule.owners or rule.error) and not rule.is_exclusion
        )
        if len(rules) < 2:
            return next(iter(rules), None)
        if rules not in self._combined_rules:
            self._combined_rules[rules] = CombinedRule(list(rules))
        return self._combined_rules[rules]
