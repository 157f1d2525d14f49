"""Finds every glob that matches a path, at a cost that does not grow with the number of globs.

Each glob has a rule index. The globs form a trie of segments, stored as a flat table so that it
can be read lazily from disk:

    "/src/**/"              a node: the rule indexes of the globs that end here, whether `**`
                            follows, the shape of each wildcard segment that follows (the lengths
                            of its literal prefix and suffix, and its last character), and whether
                            any segment but `*` and `**` follows
    "/src/**/\\0test_\\0.py"  the wildcard segments after that node with this prefix and suffix
"""

lazy from typing import Any, Protocol

from gate.core.text import QUOTES, UNICODE_BULLETS, normalize_nfc
lazy from gate.globs.wildcards import match_tokens

# The rule indexes matched so far, and the active nodes by key.
type MatchState = tuple[tuple[int, ...], dict[str, Any]]

TYPE_CHECKING = False
if TYPE_CHECKING:

    class Lookup(Protocol):
        def get(self, key: str, /) -> Any: ...


class Matcher:
    def __init__(self, table: Lookup, ignore_case: bool, root: str = "/") -> None:
        """`root` is the key of the root node, so that one `table` can hold several tries."""
        self._table = table
        self._root = root
        self._ignore_case = ignore_case
        self._states: dict[str, MatchState] = {}  # by directory
        self._file_states: dict[str, MatchState] = {}  # by directory
        self._matches: dict[str, tuple[int, ...]] = {}  # by path

    def normalize_path(self, path: str) -> str:
        """Return `path` in the form in which paths are compared."""
        if self._ignore_case:
            return normalize_nfc(path).lower()
        return normalize_nfc(path)

    def find_matches(self, path: str) -> tuple[int, ...]:
        """Return the sorted rule indexes that match `path`. A directory ends with a slash."""
        matches = self._matches.get(path)
        if matches is None:
            directory, _, name = self.normalize_path(path).rpartition("/")
            state = self._file_states.get(directory) or self._build_file_state(directory)
            matches = self._match_name(state, name, None) if state[1] else state[0]
            self._matches[path] = matches
        return matches

    def _build_file_state(self, directory: str) -> MatchState:
        """Apply the nodes that match every name in `directory` once, and keep only the others."""
        rule_indexes, active = self._states.get(directory) or self._match_directory(directory)
        constant = {key: node for key, node in active.items() if not node[3]}
        state = self._file_states[directory] = (
            self._match_name((rule_indexes, constant), "", None),
            {key: node for key, node in active.items() if node[3]},
        )
        return state

    def find_exact_matches(self, path: str) -> tuple[int, ...]:
        """Return the rule indexes that match `path` itself, not one of its parents."""
        directory, _, name = self.normalize_path(path).rpartition("/")
        _, active = self._states.get(directory) or self._match_directory(directory)
        return self._match_name(((), active), name, None)

    def _match_directory(self, directory: str) -> MatchState:
        active: dict[str, Any] = {}
        self._activate_node(self._root, self._table.get(self._root), active)
        state: MatchState = (), active
        parent = ""
        for name in filter(None, directory.split("/")):
            parent += name
            if parent not in self._states:
                active = {key: node for key, node in state[1].items() if key.endswith("/**/")}
                self._states[parent] = self._match_name(state, name, active), active
            state = self._states[parent]
            parent += "/"
        self._states[directory] = state
        return state

    def _match_name(
        self, state: MatchState, name: str, next_active: dict[str, Any] | None
    ) -> tuple[int, ...]:
        """Return the rule indexes after `name`, and add the matched nodes to `next_active`."""
        rule_indexes, active = state
        lookup, last_character = self._table.get, name[-1:]
        for key, (_, _, shapes, _) in active.items():
            children = [f"{key}{name}/"]
            for prefix_length, suffix_length, expected_last in shapes:
                if expected_last and expected_last != last_character:  # another file type
                    continue
                affix_key = f"{key}\0{name[:prefix_length]}\0{name[len(name) - suffix_length :]}"
                for infix, pattern, segment in lookup(affix_key) or ():
                    if infix in name and _match_pattern(pattern, name):
                        children.append(f"{key}{segment}/")
            for child in children:
                if node := lookup(child):
                    if node[0]:
                        rule_indexes = _merge_sorted(rule_indexes, node[0])
                    if next_active is not None:
                        self._activate_node(child, node, next_active)
        return rule_indexes

    def _activate_node(self, key: str, node: Any, active: dict[str, Any]) -> None:
        active[key] = node
        if node[1]:
            active[key + "**/"] = self._table.get(key + "**/")


def count_below(rule_indexes: tuple[int, ...], limit: int) -> int:
    """Equivalent to `bisect_left`, without the cost of its import."""
    low, high = 0, len(rule_indexes)
    while low < high:
        middle = (low + high) // 2
        if rule_indexes[middle] < limit:
            low = middle + 1
        else:
            high = middle
    return low


def _merge_sorted(shorter: tuple[int, ...], longer: tuple[int, ...]) -> tuple[int, ...]:
    if len(shorter) > len(longer):
        shorter, longer = longer, shorter
    if not shorter:
        return longer
    if len(longer) < 100 * len(shorter):
        return tuple(sorted({*shorter, *longer}))
    for rule_index in shorter:  # avoids sorting thousands of contracts on one directory again
        index = count_below(longer, rule_index)
        if longer[index : index + 1] != (rule_index,):
            longer = (*longer[:index], rule_index, *longer[index:])
    return longer


def _match_pattern(pattern: Any, name: str) -> bool:
    """`pattern` is a tuple of the literals between stars, or a list of wildcard tokens."""
    if isinstance(pattern, list):
        return match_tokens(pattern, name)
    # The table lookup has already matched the prefix and the suffix.
    start, end = len(pattern[0]), len(name) - len(pattern[-1])
    for literal in pattern[1:-1]:
        start = name.find(literal, start, end)
        if start < 0:
            return False
        start += len(literal)
    return start <= end


def is_literal(segment: str) -> bool:
    """Whether `segment` matches only itself. A route directory such as `[...slug]` does."""
    if segment[:1] == "[" and segment[-1] == "]":
        inside = segment.strip("[]")
        if "[" not in inside and "]" not in inside:
            return True
    return not ("*" in segment or "?" in segment or "[" in segment or "\\" in segment)


def escape_glob(path: str) -> str:
    """Return the glob that matches exactly `path`."""
    glob = "/".join(map(_escape_name, path.split("/")))
    if glob.startswith(("!", "-")):
        return "./" + glob
    return glob


def _escape_name(name: str) -> str:
    if name == " ":  # `[ ]` alone would be a route directory, and a final space is trimmed
        return "\\ /."
    if not is_literal(name) or "{" in name or "," in name or "*" in name:
        name = name.translate({ord(char): "\\" + char for char in "*?[\\{,"})
    # At either end, a space would be trimmed, and punctuation could pass for YAML or shell syntax.
    if name.endswith(" "):
        name = name[:-1] + "[ ]"
    elif len(name) > 1 and name[-1] in QUOTES + ";":
        name = f"{name[:-1]}\\{name[-1]}"
    if name.startswith(("# ", *" ;|", *QUOTES, *UNICODE_BULLETS)):
        name = "\\" + name
    return name
