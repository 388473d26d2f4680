"""Fits the sensors' errors to a recording, in floats. The engine applies the result."""
