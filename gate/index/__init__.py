"""Finds the registries that govern a path, and keeps each as an index."""
