"""Checks a shell command twice: its predicted effects before, and its actual changes after."""
