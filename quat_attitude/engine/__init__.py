"""The pure state machine: integers in, integers out. docs/architecture.md says what is public."""
