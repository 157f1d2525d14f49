"""Generates contract ids, and resolves their abbreviations."""

import re
from collections.abc import Iterator
lazy import difflib
lazy import hashlib
lazy import unicodedata

from gate.core.text import format_truncated_list, normalize_nfc
from registry.workspace.errors import CommandError

MAX_SLUG_LENGTH = 32
MAX_SLUG_BYTES = 64  # an id names a directory, where a byte may encode to three characters
MAX_DIGITS = 18
MAX_KIT_NUMBER = 999
BRANCH_SUFFIX = re.compile("-[0-9a-f]{6}$")  # distinguishes ids from different branches


def resolve_id(name: str, ids: list[str]) -> str:
    """Return the id in `ids` that `name` equals or abbreviates. Raise CommandError otherwise."""
    if name and normalize_nfc(name) in ids:
        return normalize_nfc(name)
    argument = normalize_nfc(name).strip().lower()
    for matches in _iter_matches(argument, [contract_id for contract_id in ids if contract_id]):
        if len(matches) > 1:
            raise CommandError(
                f"'{name}' is ambiguous: {format_truncated_list(matches)}. Give the whole id."
            )
        if matches:
            return matches[0]
    raise CommandError(f"no contract '{name}'. {_suggest_id(argument, ids)}")


def _iter_matches(argument: str, ids: list[str]) -> Iterator[list[str]]:
    """Yield the matching `ids` for each interpretation of `argument`, the most exact first."""
    if not argument:
        return
    yield [contract_id for contract_id in ids if contract_id.lower() == argument]
    digits = argument.removeprefix("c").removeprefix("-")
    if digits.isdecimal():
        number = int(digits[:MAX_DIGITS])
        yield [contract_id for contract_id in ids if split_id(contract_id)[0] == number]
    slugs = {contract_id: split_id(contract_id)[1] for contract_id in ids}
    yield [contract_id for contract_id in ids if slugs[contract_id] == argument]
    if not digits.isdecimal():
        yield [
            contract_id
            for contract_id in ids
            if BRANCH_SUFFIX.sub("", slugs[contract_id]) == argument
        ]
        yield [k for k in ids if k.lower().startswith(argument) or slugs[k].startswith(argument)]


def _suggest_id(argument: str, ids: list[str]) -> str:
    forms = {
        form: contract_id
        for contract_id in ids
        for form in (contract_id.lower(), split_id(contract_id)[1])
        if form
    }
    matches = difflib.get_close_matches(argument, forms, 1)
    if matches:
        return f"Did you mean {forms[matches[0]]}?"
    return "`contracts list` shows them all."


def split_id(contract: str) -> tuple[int | None, str]:
    """Return the number and the slug of an id such as C-001-order-intake."""
    number, _, slug = contract.lower().partition("-")[2].partition("-")
    if number.isdecimal():
        return int(number), slug
    return None, contract.lower()


def generate_id(title: str, used_ids: set[str], is_kit: bool) -> str:
    slug = make_slug(title, ascii_only=is_kit)
    numbers = {split_id(name)[0] or 0 for name in used_ids}
    candidates = [max(numbers, default=0) + 1]
    if is_kit and candidates[0] > MAX_KIT_NUMBER:
        candidates = sorted(range(1, MAX_KIT_NUMBER + 1), key=lambda n: n in numbers)
    for number in candidates:
        name = f"C-{number:03}-{slug}"
        if name not in used_ids:
            return name
    raise CommandError("every id with this title is taken. Choose another title.")


def make_slug(title: str, ascii_only: bool) -> str:
    """Join the words of `title`. With `ascii_only`, a hash replaces the non-ASCII words."""
    words = _split_words(title)
    if not words:
        return "contract"
    if not ascii_only or all(word.isascii() for word in words):
        return _truncate_slug(words, MAX_SLUG_LENGTH)

    # The letter keeps a hash that is all digits from being read as a contract's number.
    suffix = "x" + hashlib.sha256(" ".join(words).encode()).hexdigest()[:6]
    latin = [word for word in words if word.isascii()]
    if not latin:
        return suffix
    return f"{_truncate_slug(latin, MAX_SLUG_LENGTH - len(suffix) - 1)}-{suffix}"


def _split_words(title: str) -> list[str]:
    """Return the words of `title` in lower case, without accents on Latin letters."""
    letters = []
    for char in unicodedata.normalize("NFKC", title).lower().replace("ß", "ss"):
        base = unicodedata.normalize("NFD", char)[0]
        kind = unicodedata.category(char)[0]
        if base.isascii() and base.isalnum():
            letters.append(base)
        elif kind in "LN":
            letters.append(char)
        elif kind == "M":
            # Many scripts write their vowels as marks.
            if letters and not letters[-1].isascii():
                letters.append(char)
        elif char != "\N{RIGHT SINGLE QUOTATION MARK}":
            letters.append(" ")
    return "".join(letters).split()


def _truncate_slug(words: list[str], max_length: int) -> str:
    """Join `words` and truncate at a word boundary, unless that would drop over half."""
    joined = "-".join(words)
    slug = joined[:max_length].encode()[:MAX_SLUG_BYTES].decode(errors="ignore")
    if slug == joined or joined[len(slug)] == "-":
        return slug
    before, _, cut_word = slug.rpartition("-")
    if len(before) >= len(cut_word):
        return before
    return slug
