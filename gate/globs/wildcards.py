"""Matches one name against one glob segment that has `?`, brackets or escapes, as git does."""

# A literal character, None for `*`, or a character class: whether it is negated, and its ranges.
type Token = str | tuple[bool, list[str]] | None

# Each range is its first and its last character.
CLASSES = {
    "alnum": "09 AZ az",
    "alpha": "AZ az",
    "blank": "\t\t",
    "cntrl": "\0\x1f \x7f\x7f",
    "digit": "09",
    "graph": "!~",
    "lower": "az",
    "print": "!~",
    "punct": "!/ :@ [` {~",
    "space": "\t\n \r\r",
    "upper": "AZ",
    "xdigit": "09 AF af",
}
CLASSES_WITH_SPACE = ("blank", "print", "space")


def tokenize_segment(segment: str) -> list[Token] | None:
    """Return None for a malformed bracket: such a segment matches only its own text."""
    tokens: list[Token] = []
    index = 0
    while index < len(segment):
        char = segment[index]
        index += 1
        if char == "[":
            negated = segment[index : index + 1] in ("!", "^")
            try:
                ranges, index = _parse_bracket(segment, index + negated)
            except LookupError:
                return None
            tokens.append((negated, ranges))
        elif char == "\\":
            tokens.append(segment[index : index + 1])
            index += 1
        elif char == "*":
            tokens.append(None)
        elif char == "?":
            tokens.append((True, []))  # not in the empty set
        else:
            tokens.append(char)
    return tokens


def _parse_bracket(segment: str, index: int) -> tuple[list[str], int]:
    ranges: list[str] = []
    low = ""
    while segment[index] != "]" or not ranges:
        end = segment.find("]", index)
        if segment.startswith("[:", index) and end > index + 2 and segment[end - 1] == ":":
            name = segment[index + 2 : end - 1]
            ranges += CLASSES[name].split(" ")
            if name in CLASSES_WITH_SPACE:
                ranges.append("  ")
            low, index = "", end + 1
            continue
        is_range = segment[index] == "-" and bool(low) and segment[index + 1] != "]"
        if is_range:
            index += 1
        if segment[index] == "\\":
            index += 1
        if is_range:
            ranges.append(low + segment[index])
            low = ""
        else:
            low = segment[index]
            ranges.append(low + low)
        index += 1
    return ranges, index + 1


def match_tokens(pattern: list[Token], name: str) -> bool:
    """Backtracks only to the latest star, so the cost is O(len(pattern) * len(name))."""
    token_index = index = resume_index = 0
    star_index = -1
    while index < len(name):
        if token_index < len(pattern) and pattern[token_index] is None:
            star_index, resume_index, token_index = token_index, index, token_index + 1
        elif token_index < len(pattern) and _match_character(pattern[token_index], name[index]):
            token_index, index = token_index + 1, index + 1
        elif star_index >= 0:
            resume_index += 1
            token_index, index = star_index + 1, resume_index
        else:
            return False
    return all(token is None for token in pattern[token_index:])


def _match_character(token: Token, char: str) -> bool:
    if isinstance(token, tuple):
        negated, ranges = token
        return negated != any(span[0] <= char <= span[1] for span in ranges)
    return token == char
