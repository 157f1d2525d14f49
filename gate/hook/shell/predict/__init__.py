"""Predicts a command's effects from its text."""
