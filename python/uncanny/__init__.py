"""Uncanny's tools for custom operators."""
