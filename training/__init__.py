"""Trains the noise model. It is not part of the installed package."""
