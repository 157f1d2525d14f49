"""Edits registry files in place, and commits them in one transaction."""
