"""`verify`: audits the registry against its records and git's history."""
