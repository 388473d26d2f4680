"""A replay's results as files."""
