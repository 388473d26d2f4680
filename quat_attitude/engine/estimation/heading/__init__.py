"""Heading: an offset about the vertical, and the sources that it follows."""
