"""The hook process, and a handler for each event."""
