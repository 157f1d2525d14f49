"""Detects the changes that a command made, by comparing the repository with a snapshot."""
