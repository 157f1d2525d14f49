"""Verifies an approval's SSH signature."""

lazy import tempfile
lazy from pathlib import Path

from gate.git.process import Process
lazy from gate.core.records import Record

NAMESPACE = "contracts"
_results: dict[tuple[str, ...], bool] = {}  # each costs a run of ssh-keygen


def verify_signature(approval: Record, keys: list[str]) -> bool:
    """Raise OSError if ssh-keygen cannot run. That result must not be cached."""
    cache_key = (approval.hash, *keys)
    if cache_key not in _results:
        _results[cache_key] = _run_ssh_keygen(approval, keys)
    return _results[cache_key]


def _run_ssh_keygen(approval: Record, keys: list[str]) -> bool:
    with tempfile.TemporaryDirectory() as directory:
        signers, signature = Path(directory, "signers"), Path(directory, "signature")
        signers.write_text("".join(f"reviewer {key}\n" for key in keys), "utf-8")
        signature.write_text(approval.signature or "", "utf-8", "replace")
        argv = ["ssh-keygen", "-Y", "verify", "-n", NAMESPACE, "-I", "reviewer"]
        argv += ["-f", str(signers), "-s", str(signature)]
        status, _, _ = Process(argv).finish(approval.get_signed_bytes())
    return status == 0
