"""The decision on a path, and its explanation. No I/O."""
