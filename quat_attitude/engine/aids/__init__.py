"""Measurements besides the IMU's own, one kind to a file."""
