"""msopgen: makes an operator project from a JSON file."""
