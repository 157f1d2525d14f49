"""Answers questions about the registry, and changes nothing."""
