"""Glob syntax, and a table that matches a path against all globs at once."""
