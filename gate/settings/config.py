"""Reads `.contracts/config.yaml`."""

import re
from functools import lru_cache
from typing import NamedTuple

from gate.core.errors import Diagnostic, InvalidFileError, LimitExceededError
from gate.core.models import CONFIG_FILE
from gate.core.policy import Policy, parse_public_key
from gate.git.signatures import verify_signature
from gate.settings import yaml_tree
from gate.settings.entries import DUPLICATE_KEY, NodeReader, normalize_project_path
from gate.settings.yaml_tree import FALSE, TRUE, Node
lazy from gate.core.suggestions import format_unknown_value

MAX_BYTES = 1 << 20
DEFAULT_DOCUMENTS_DIRECTORY = "docs/contracts"
KEYS = (
    "require_records",
    "documents",
    "reviewers",
    "ci_keys",
    "quorum",
    "self_approval",
    "approve_in_client",
    "entries",
    "owners",
    "commit_subject",
    "signoff",
)
ENTRY_LOCATIONS = ("manifest", "files")
DEFAULT_COMMIT_SUBJECT = "chore(contracts): {action} {id}"
SUBJECT_FIELDS = ("{action}", "{id}", "{branch}")
REVIEWER_KEYS = ("email", "groups", "keys", "group", "key", "login", "account_id")
KEY_FORMAT = "a key is the line in a .pub file: 'ssh-ed25519 AAAA...'."
LOGIN_PATTERN = r"[A-Za-z0-9_][A-Za-z0-9_.-]*"


class Account(NamedTuple):
    """A forge account. Only `id` identifies it, since a login can pass to someone else."""

    login: str
    id: int


class Config(NodeReader):
    """The settings in `data`, which is None if the file is missing or has a `read_error`."""

    def __init__(self, data: bytes | None, read_error: str = "") -> None:
        super().__init__(CONFIG_FILE)
        self.data = data or b""
        self.text = yaml_tree.decode_text(self.data)
        if read_error:
            self.diagnostics.append(Diagnostic(CONFIG_FILE, 0, read_error))
        self.root = self._parse_root()
        self._check_keys(self.root, KEYS)
        self.reviewers: dict[str, dict[str, list[str]]] = {}
        self.accounts: dict[str, Account] = {}
        for node in self.root.get_items("reviewers"):
            self._add_reviewer(node)
        self.ci_keys = self._read_ci_keys()
        self.require_records = self._read_flag("require_records", False) or bool(self.reviewers)
        self.self_approval = self._read_flag("self_approval", True)
        self.quorum = self._read_quorum()
        self.approve_in_client = self._read_flag("approve_in_client", not self.reviewers)
        self.entries = self._read_entry_location()
        self.owners = self._read_owners_path()
        self.commit_subject = self._read_commit_subject()
        self.signoff = self._read_flag("signoff", False)
        self._policy_error = next(iter(self.diagnostics), None)
        self.documents = self._read_documents_directory()

    def build_policy(self, required: list[str]) -> Policy:
        """Return the approval policy. `required` is the manifest's `require_approval_by`."""
        policy = Policy(
            self.require_records,
            self.reviewers,
            required,
            self.quorum,
            self.self_approval,
            verify_signature,
            account_ids={email: account.id for email, account in self.accounts.items()},
            ci_keys=self.ci_keys,
        )
        policy.error = self._policy_error or self.check_quorum_reachable(policy)
        return policy

    def get_settings(self) -> dict[str, object]:
        settings = {key: getattr(self, key) for key in KEYS if key != "reviewers"}
        for email, fields in self.reviewers.items():
            keys = [f"key ...{key[-12:]}" for key in fields["keys"]]
            settings[f"reviewer {email}"] = ["listed", *fields["groups"], *keys]
        for email, account in self.accounts.items():
            settings[f"login of {email}"] = f"{account.login} (account {account.id})"
        settings["ci_keys"] = [f"key ...{key[-12:]}" for key in self.ci_keys]
        return settings

    def check_quorum_reachable(self, policy: Policy) -> Diagnostic | None:
        count = len(policy.list_eligible_reviewers())
        if count >= self.quorum or (self.quorum == 1 and not self.reviewers):
            return None
        node = self.root.get("quorum") or self.root.get("reviewers") or self.root
        restriction = ""
        if policy.required:
            restriction = f" under require_approval_by ({', '.join(policy.required)})"
        return Diagnostic(
            CONFIG_FILE,
            node.line,
            f"the quorum is {self.quorum}, but {count} of the reviewers can approve"
            f"{restriction}. Add a reviewer, or lower the quorum.",
        )

    def _parse_root(self) -> Node:
        try:
            if len(self.data) > MAX_BYTES:
                raise LimitExceededError(f"keep it within {MAX_BYTES >> 20} MiB.", CONFIG_FILE, 1)
            root = yaml_tree.parse_yaml(self.text, CONFIG_FILE)
        except InvalidFileError as error:
            self.diagnostics.append(error.diagnostic)
            return yaml_tree.make_null_node()
        if root.kind not in ("map", "null"):
            self.report(root, "write keys and values, such as `require_records: true`.")
            return yaml_tree.make_null_node()
        return root

    def _check_keys(self, node: Node, known: tuple[str, ...]) -> None:
        # An unknown key is an error: a misspelled `quorum` must not silently mean 1.
        self.report_unknown_keys(node, known, is_warning=False)
        for key in known:
            if (value := node.get(key)) and value.kind == "duplicate":
                self.report(value, f"{key} {DUPLICATE_KEY}")

    def _read_flag(self, key: str, default: bool) -> bool:
        node = self.root.get(key)
        if node is None:
            return default
        if node.text.lower() not in TRUE + FALSE:
            self.report(node, f"{key} is true or false.")
        return node.text.lower() in TRUE

    def _read_quorum(self) -> int:
        node = self.root.get("quorum")
        if node and node.text.isdecimal() and len(node.text) < 6 and int(node.text) > 0:
            return int(node.text)
        if node:
            self.report(node, "quorum is a whole number from 1.")
        return 1

    def _read_entry_location(self) -> str:
        node = self.root.get("entries")
        if node is None:
            return "manifest"
        if node.text.lower() not in ENTRY_LOCATIONS:
            self.report(node, format_unknown_value("value of entries", node.text, ENTRY_LOCATIONS))
            return "manifest"
        return node.text.lower()

    def _read_owners_path(self) -> str | None:
        """Return "CODEOWNERS", which means GitHub's search paths, or a path in the project."""
        node = self.root.get("owners")
        if node is None:
            return None
        path = normalize_project_path(node.text)
        if path is None:
            self.report(node, "owners is CODEOWNERS, or the path of a file inside the project.")
        elif node.text == "./" + path:
            return node.text  # exactly that file, with no search
        return path

    def _read_commit_subject(self) -> str:
        node = self.root.get("commit_subject")
        if node is None:
            return DEFAULT_COMMIT_SUBJECT
        literal = node.text
        for field in SUBJECT_FIELDS:
            literal = literal.replace(field, "")
        if not node.text or "{" in literal or "}" in literal or not literal.isprintable():
            fields = ", ".join(SUBJECT_FIELDS)
            self.report(node, f"commit_subject is one line in quotes, which may hold {fields}.")
            return DEFAULT_COMMIT_SUBJECT
        return node.text

    def _read_documents_directory(self) -> str | None:
        node = self.root.get("documents")
        if node is None:
            return DEFAULT_DOCUMENTS_DIRECTORY
        directory = normalize_project_path(node.text)
        if directory is None:
            self.report(node, "documents must name a directory inside the project.")
        return directory

    def _add_reviewer(self, node: Node) -> None:
        self._check_keys(node, REVIEWER_KEYS)
        email = get_reviewer_email(node)
        if "@" not in email[1:] or len(email.split()) > 1:
            self.report(node, "a reviewer needs an `email`, as in their git identity.")
            return
        if email in self.reviewers:
            self.report(node, f"{email} is listed twice. Keep one.")
        used_keys = {key for reviewer in self.reviewers.values() for key in reviewer["keys"]}
        keys = []
        for item in node.get_items("key") + node.get_items("keys"):
            keys.append(parse_public_key(item.text))
            if not keys[-1]:
                self.report(item, KEY_FORMAT)
            elif keys[-1] in used_keys:
                self.report(item, "two reviewers have this key. Give each their own.")
        groups = [item.text for item in node.get_items("group") + node.get_items("groups")]
        self.reviewers[email] = {"groups": groups, "keys": keys}
        self._add_account(node, email)

    def _add_account(self, node: Node, email: str) -> None:
        items = node.get("login"), node.get("account_id")
        if not any(items):
            return
        login, number = (item.text if item else "" for item in items)
        if not re.fullmatch(LOGIN_PATTERN, login) or not re.fullmatch(r"[1-9][0-9]{0,17}", number):
            self.report(node, "a forge account needs both its `login` and numeric `account_id`.")
        elif any(account.id == int(number) for account in self.accounts.values()):
            self.report(node, f"two reviewers have account_id {number}. Give each their own.")
        else:
            self.accounts[email] = Account(login, int(number))

    def _read_ci_keys(self) -> list[str]:
        items = self.root.get_items("ci_keys")
        for item in items:
            if not parse_public_key(item.text):
                self.report(item, KEY_FORMAT)
        return [parse_public_key(item.text) for item in items]


@lru_cache(maxsize=8)
def parse_config(data: bytes | None) -> Config:
    """Parse `data`. Memoized, because most commits have the same config."""
    return Config(data)


def get_reviewer_email(node: Node) -> str:
    return (node.get("email") or node).text.lower()
