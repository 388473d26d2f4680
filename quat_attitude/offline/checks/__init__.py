"""What `check` and `verify` hold a recording to."""
