"""`check`: the verdict on a change."""
