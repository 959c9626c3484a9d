"""Builds operator projects: generated sources, kernel binaries and packages."""
