"""Signs an approval with the SSH key and the program that git would sign a commit with."""

import os
import shlex
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from gate.core.policy import Policy, parse_public_key
from gate.core.records import Record
from gate.git.repository import Repository
from gate.git.signatures import NAMESPACE
from registry.workspace.errors import CommandError
from registry.workspace.git_reader import get_config

# Not user.signingkey, which may hold the GPG key that signs all of this person's commits.
SIGNING_KEY_HINT = (
    "Run `git config contracts.signingkey FILE` with the key that the reviewer list has for you."
)
DEFAULT_KEY_COMMAND = "gpg.ssh.defaultKeyCommand"


@dataclass
class SigningKey:
    setting: str  # the git setting that names it
    value: str  # a file, or a public key whose private half an agent holds


def sign_record(record: Record, repository: Repository, policy: Policy) -> Record:
    """Return `record` with a signature that `policy` accepts."""
    key = _find_key(repository)
    if key is None:
        raise CommandError(
            f"{record.email} must sign approvals, but git has no signing key for SSH. "
            f"{SIGNING_KEY_HINT}"
        )
    result = Record(
        {**record.fields, "signature": _sign_message(record.get_signed_bytes(), key, repository)}
    )
    if not policy.verify_signature(result, policy.get_keys(record.email)):
        raise CommandError(
            f"{key.setting} is not the key of {record.email} on the reviewer list. "
            f"{SIGNING_KEY_HINT}"
        )
    return result


def sign_review(record: Record, repository: Repository, policy: Policy) -> Record:
    """Return `record`, which is of a pull request review, signed by one of the CI keys."""
    hint = "Run `git config contracts.signingkey FILE` with the private half of one of ci_keys."
    key = _find_key(repository)
    if key is None:
        raise CommandError(f"the config has ci_keys, but git has no signing key for SSH. {hint}")
    signature = _sign_message(record.get_signed_bytes(), key, repository)
    result = Record({**record.fields, "signature": signature})
    if not policy.is_signed(result):
        raise CommandError(f"{key.setting} is not one of ci_keys. {hint}")
    return result


def _find_key(repository: Repository) -> SigningKey | None:
    if contracts_key := _read_configured_key(repository, "contracts.signingkey"):
        return contracts_key
    git_key = _read_configured_key(repository, "user.signingkey")
    if git_key and (
        get_config(repository, "gpg.format") == "ssh" or _is_ssh_key(git_key.value, repository)
    ):
        return git_key
    if command := get_config(repository, DEFAULT_KEY_COMMAND):
        return _run_key_command(command, repository)
    return None


def _read_configured_key(repository: Repository, setting: str) -> SigningKey | None:
    if value := get_config(repository, setting, "--type=path"):
        return SigningKey(setting, value.removeprefix("key::"))
    return None


def _is_ssh_key(value: str, repository: Repository) -> bool:
    """A GPG key is named by its id or its owner, never by a path."""
    return (
        "/" in value
        or bool(parse_public_key(value))
        or Path(repository.worktree_root, value).is_file()
    )


def _run_key_command(command: str, repository: Repository) -> SigningKey:
    try:
        argv = shlex.split(command)
    except ValueError as error:
        raise CommandError(
            f"cannot read {DEFAULT_KEY_COMMAND}: {error}. {SIGNING_KEY_HINT}"
        ) from None
    first_line = _run_program(argv, repository, f"{DEFAULT_KEY_COMMAND} failed").partition("\n")[0]
    key = parse_public_key(first_line.removeprefix("key::"))
    if not key:
        raise CommandError(f"{DEFAULT_KEY_COMMAND} printed no public key. {SIGNING_KEY_HINT}")
    return SigningKey(f"the key from {DEFAULT_KEY_COMMAND}", key)


def _sign_message(message: bytes, key: SigningKey, repository: Repository) -> str:
    """Sign `message` through files, as git does: ssh-keygen replacements support only that."""
    program = get_config(repository, "gpg.ssh.program", "--type=path") or "ssh-keygen"
    with tempfile.TemporaryDirectory() as directory:
        key_file = Path(repository.worktree_root, key.value)
        if parse_public_key(key.value):
            key_file = Path(directory, "key.pub")
            key_file.write_text(key.value + "\n", "utf-8")
        message_file = Path(directory, "approval")
        message_file.write_bytes(message)
        argv = [program, "-Y", "sign", "-n", NAMESPACE, "-f", str(key_file), str(message_file)]
        _run_program(argv, repository, f"{program} could not sign")
        try:
            return Path(directory, "approval.sig").read_text("utf-8", "replace")
        except FileNotFoundError:
            raise CommandError(f"{program} wrote no signature. Check gpg.ssh.program.") from None


def _run_program(argv: list[str], repository: Repository, error_prefix: str) -> str:
    try:
        result = subprocess.run(
            argv, cwd=repository.worktree_root, capture_output=True, check=False
        )
    except OSError as error:
        raise CommandError(
            f"{error_prefix}: {error.strerror}. Check that it is installed."
        ) from None
    if result.returncode:
        raise CommandError(
            f"{error_prefix}: {os.fsdecode(result.stderr).strip()}\n{SIGNING_KEY_HINT}"
        )
    return os.fsdecode(result.stdout)
