"""The aiding sensors: a measurement model for each, and what they share."""
