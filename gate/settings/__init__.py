"""Reads a project's settings, with the file and line of each error."""
