"""The formats in which `check` prints its report."""
