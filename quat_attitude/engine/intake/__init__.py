"""Preprocessing of raw samples: their time step, their units, and the IMU's faults."""
