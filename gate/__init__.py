"""Decides whether a path may be edited. Reads the registry and never changes it.

The hook loads this package on every edit. So modules import at the top only what a warm edit
needs, and take anything dearer inside the function that uses it.
"""
