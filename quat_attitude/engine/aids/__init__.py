"""The sensors besides the IMU: an observation for each, and what they share."""
