"""The tests that `check` and `verify` apply to a recording."""
