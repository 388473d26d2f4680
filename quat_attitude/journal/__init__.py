"""The journal: all that is needed to recompute a run. docs/journal.md gives the format."""
