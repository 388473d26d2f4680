"""Fixed-point mathematics. docs/conventions.md lists the number formats."""
