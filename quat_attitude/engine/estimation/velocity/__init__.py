"""Velocity from outside the IMU: a robot's odometry, and a satellite receiver."""
