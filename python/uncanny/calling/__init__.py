"""Builds operator projects and calls their operators, for `uncanny.load` and `uncanny test`."""
