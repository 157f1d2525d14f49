"""Approval in the client's own dialog, by answering a question or accepting a plan."""
