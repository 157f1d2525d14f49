"""Parses paths from the command line and from git's output."""

import os


def to_absolute_path(argument: str, cwd: str) -> str:
    """Join `argument` to `cwd`. The result ends in a slash if it is a directory."""
    bare = argument.rstrip("/")
    if os.path.isdir(argument):
        argument = bare + "/"
    elif os.path.exists(bare):
        argument = bare
    return os.path.join(cwd, argument)


def normalize_path(path: str) -> str:
    """Resolve `.` and `..` in `path`, and keep any trailing slash."""
    if path.endswith("/"):
        return os.path.normpath(path) + "/"
    return os.path.normpath(path)


def parse_path_list(data: bytes, cwd: str) -> list[str]:
    """Return the absolute paths in `data`, which is newline- or NUL-separated."""
    text = data.decode("utf-8-sig", "surrogateescape")
    if "\0" in text:
        paths = text.split("\0")
    else:
        paths = list(map(unquote_git_path, text.replace("\r\n", "\n").split("\n")))
    directory = cwd.rstrip("/") + "/"
    return [path if path[0] == "/" else directory + path for path in paths if path]


def unquote_git_path(name: str) -> str:
    """Undo git's C-style quoting of `name`."""
    if not (name[:1] == '"' == name[-1:]):
        return name
    try:
        return os.fsdecode(os.fsencode(name[1:-1]).decode("unicode_escape").encode("latin-1"))
    except UnicodeError:
        return name
