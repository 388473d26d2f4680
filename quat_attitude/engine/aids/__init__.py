"""The sensors besides the IMU, one to a file, and the gate that they all pass through."""
