"""The rules. Nothing here does I/O: it reads only the Source that it is given."""
