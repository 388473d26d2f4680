"""Sensors with known errors."""

from dataclasses import replace

import numpy as np

MPU_9250 = np.array([[0, 1, 0], [1, 0, 0], [0, 0, -1]])


def cheap(motion, seed=1, gyro_axes=None, mag_axes=MPU_9250, mag_unit=1.0, late=2):
    """2% gains, 0.5 m/s² offsets, 6% soft iron, 50 µT hard iron, and a late magnetometer."""
    motion = motion.with_noise(seed)
    gyro = motion.gyro @ [[1.02, 0.01, -0.005], [-0.008, 0.98, 0.01], [0.004, 0.006, 1.02]]
    gyro = (gyro if gyro_axes is None else gyro @ np.transpose(gyro_axes)) + [0.02, -0.03, 0.015]
    mag = motion.mag[np.maximum(np.arange(len(gyro)) - late, 0)]
    mag = mag @ [[1.06, 0.03, -0.02], [0.03, 0.94, 0.04], [-0.02, 0.04, 1.0]]
    mag = (mag @ np.transpose(mag_axes) + [30e-6, -35e-6, 20e-6]) * mag_unit
    return replace(
        motion, gyro=gyro, accel=motion.accel * [1.02, 0.98, 1.015] + [0.5, -0.4, 0.5], mag=mag
    )
