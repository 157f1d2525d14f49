"""Changes and presents the registry: the workflow, commits, installation and checks."""
