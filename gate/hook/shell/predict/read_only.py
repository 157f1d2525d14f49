"""Proves that a command is read-only, so that neither hook has to run `git status`.

A false positive would hide a change, while a false negative only costs time. So this accepts a
small subset of the shell: listed programs with literal arguments, in pipelines and lists.
"""

# No argument makes one of these write a file or run another program.
READ_ONLY_PROGRAMS = (
    "basename cat cd cmp column comm cut df diff dirname du echo head jq ls md5sum nl od paste pwd "
    "readlink realpath rev sha256sum shasum stat tac tail tr wc which"
)
READ_ONLY_GIT_COMMANDS = (
    "blame cat-file describe diff grep log ls-files ls-tree merge-base rev-list rev-parse "
    "shortlog show status"
)
# These subcommands write unless they are given just these arguments.
GIT_LISTINGS = (
    "branch",
    "branch -a",
    "branch -r",
    "branch -v",
    "branch -vv",
    "branch --show-current",
    "remote",
    "remote -v",
    "stash list",
    "tag",
    "worktree list",
)
# The long options that write a file or run a program. Some clients put ugrep in place of grep.
UNSAFE_GIT = (
    "--output --ext-diff --textconv --filters --open-files-in-pager --show-signature --help"
)
UNSAFE_GREP = "--filter --config --save-config --pager --view --query ---"
UNSAFE_RIPGREP = "--pre --hostname-bin"
FIND_TESTS = (
    "-a -and -empty -iname -ipath -iregex -maxdepth -mindepth -mmin -mtime -name -newer -not -o "
    "-or -path -print -print0 -prune -regex -size -type"
)
HARMLESS_REDIRECTS = ("2>&1", ">&2", "2>/dev/null", "2> /dev/null", ">/dev/null", "> /dev/null")
SEPARATORS = ("&&", "||", "|", ";", "\n")
WORD_ENDS = " \t\n|;&"
SPECIAL = "$`(){}<>#!\0"  # unquoted, these expand, redirect or group in one shell or another
WILDCARDS = "*?[^"
MAX_LENGTH = 4000


class _UnsupportedSyntaxError(Exception):
    pass


class _Command:
    def __init__(self, separator: str) -> None:
        self.separator = separator  # the one before this command
        self.words: list[str] = []
        self.may_gain_option = False  # `*` could expand to a file that is named like an option


def is_read_only(command: str) -> bool:
    if not command or len(command) > MAX_LENGTH:
        return False
    try:
        return all(_is_read_only_command(part) for part in _split_commands(command) if part.words)
    except _UnsupportedSyntaxError:
        return False


def _split_commands(text: str) -> list[_Command]:
    commands = [_Command("")]
    index = 0
    while index < len(text):
        if text[index] in " \t":
            index += 1
        elif separator := _match_prefix(text, index, SEPARATORS):
            commands.append(_Command(separator))
            index += len(separator)
        elif redirect := _match_prefix(text, index, HARMLESS_REDIRECTS):
            index += len(redirect)
            if text[index : index + 1] not in WORD_ENDS:
                raise _UnsupportedSyntaxError
        elif text[index] == "&":
            raise _UnsupportedSyntaxError
        else:
            index = _parse_word(text, index, commands[-1])
    return commands


def _match_prefix(text: str, index: int, choices: tuple[str, ...]) -> str:
    for choice in choices:
        if text.startswith(choice, index):
            return choice
    return ""


def _parse_word(text: str, index: int, command: _Command) -> int:
    """Append the word that starts at `index` to `command`, and return its end index."""
    word = ""
    while index < len(text) and text[index] not in WORD_ENDS:
        char = text[index]
        if char in SPECIAL:
            raise _UnsupportedSyntaxError
        if char in "'\"":
            end = text.find(char, index + 1)
            quoted = text[index + 1 : end]
            if end < 0 or (char == '"' and not _is_literal(quoted)):
                raise _UnsupportedSyntaxError
            word += quoted
            index = end + 1
        elif char == "\\":
            if text[index + 1 : index + 2] in ("", "\n"):
                raise _UnsupportedSyntaxError
            word += text[index + 1]
            index += 2
        else:
            if char in WILDCARDS:
                command.may_gain_option |= word[:1] in ("", "-")
            word += char
            index += 1
    command.words.append(word)
    return index


def _is_literal(quoted: str) -> bool:
    """Return whether the double-quoted text `quoted` has no expansion or escaped quote."""
    if quoted.endswith("\\") or "\\\n" in quoted:
        return False
    return "`" not in quoted and "$" not in quoted[:-1]


def _is_read_only_command(command: _Command) -> bool:
    name, *args = command.words
    if name in READ_ONLY_PROGRAMS.split():
        return True
    if name == "true":
        return command.separator == "||"
    if command.may_gain_option:
        return False
    if name == "git":
        return _is_read_only_git(args)
    if name in ("grep", "egrep", "fgrep"):
        return not _has_long_option(args, UNSAFE_GREP)
    if name == "rg":
        return not _has_long_option(args, UNSAFE_RIPGREP)
    options = [arg for arg in args if arg.startswith("-") and arg != "-"]
    if name == "find":
        return all(option in FIND_TESTS.split() or option[1].isdigit() for option in options)
    if name == "sort":
        return not any("o" in option or option.startswith("--") for option in options)
    if name == "uniq":
        return args == options and "--" not in args  # a second operand is written
    if name == "sed":
        return options == ["-n"] and args[0] == "-n" and _is_print_script(args[1:2])
    return False


def _is_read_only_git(args: list[str]) -> bool:
    if args[:1] == ["--no-pager"]:
        return _is_read_only_git(args[1:])
    if args[:1] == ["-C"]:
        is_one_word = not any(char in "".join(args[1:2]) for char in WILDCARDS)
        return is_one_word and _is_read_only_git(args[2:])
    if " ".join(args) in GIT_LISTINGS:
        return True
    if (
        not args
        or args[0] not in READ_ONLY_GIT_COMMANDS.split()
        or _has_long_option(args, UNSAFE_GIT)
    ):
        return False
    # `git grep -O` runs a program on each file.
    return args[0] != "grep" or not any(arg.startswith("-") and "O" in arg for arg in args)


def _has_long_option(args: list[str], options: str) -> bool:
    """Return whether `args` has one of the long `options`, or an abbreviation of one."""
    names = [arg.partition("=")[0] for arg in args if arg.startswith("--") and arg != "--"]
    return any(
        name.startswith(option) or option.startswith(name)
        for name in names
        for option in options.split()
    )


def _is_print_script(scripts: list[str]) -> bool:
    """Return whether the first of `scripts` only prints lines, like `10,20p`."""
    return bool(scripts) and not scripts[0].strip("0123456789,$;p")
