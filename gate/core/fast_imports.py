"""Replacements for json, hashlib and shlex, which are expensive to import.

Each import would cost the hook over a tenth of an interpreter's start. The tests compare every
function with the library's.
"""

import _json
lazy import json
lazy from typing import Any


class _Decoding:
    strict = True
    parse_int = int
    parse_float = parse_constant = float

    def __getattr__(self, hook: str) -> None:
        """Return None for every decoder hook, including those that a later Python adds."""


_accelerators: Any = _json
_scan = _accelerators.make_scanner(_Decoding())
_encode = _accelerators.make_encoder(
    None, None, _json.encode_basestring_ascii, None, ":", ",", True, False, True
)


def load_json(data: bytes) -> Any:
    """Equivalent to `json.loads(data)`."""
    try:
        text = data.decode().strip(" \t\r\n")
        value, end = _scan(text, 0)
        if end == len(text):
            return value
    except Exception:  # the scanner cannot format its errors without the json package
        pass

    return json.loads(data)


def dump_json(value: object) -> str:
    """Return the records' canonical JSON: `json.dumps` with sorted keys and no spaces."""
    return "".join(_encode(value, 0))


def compute_sha256(data: bytes) -> str:
    try:
        module = __import__("_sha2")
    except ImportError:  # some distributions build only OpenSSL's
        module = __import__("hashlib")
    return str(module.sha256(data).hexdigest())


def quote_shell_word(word: str) -> str:
    """Equivalent to `shlex.quote(word)`."""
    if word and word.isascii() and all(c.isalnum() or c in "_@%+=:,./-" for c in word):
        return word
    return "'" + word.replace("'", "'\"'\"'") + "'"
