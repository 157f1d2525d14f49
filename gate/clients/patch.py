"""Reads the file names out of a patch in the format of Codex's `apply_patch`."""

UPDATE_HEADERS = ("*** Update File:", "*** Move to:")
HEADERS = ("*** Add File:", "*** Delete File:", *UPDATE_HEADERS)


def list_patched_paths(patch: str) -> list[str]:
    """Return each path that `patch` adds, updates or deletes, including both paths of a move."""
    paths = []
    in_update = False
    for line in patch.split("\n"):  # not splitlines: a name may hold a form feed
        # In an update, an indented header is a line of context. Elsewhere Codex trims it.
        header = line
        if not in_update:
            header = line.lstrip()
        if header.startswith(HEADERS):
            # OpenCode takes any number of spaces after the colon, or none.
            paths.append(header.partition(":")[2].strip())
            in_update = header.startswith(UPDATE_HEADERS)
    return paths
