"""Recordings of every kind, as inputs for the engine."""
