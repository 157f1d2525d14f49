"""Times what users call, as whole processes. docs/performance.md has the method and the figures."""
