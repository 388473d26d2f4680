"""A platform's true motion, and what the ground vehicles have in common."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from quat_attitude.floats import GRAVITY, Array

from .curves import Draw, xyz
from .rotations import about, compose, from_angles, to_world

UP = xyz(z=GRAVITY)  # the specific force at rest


@dataclass
class Motion:
    attitude: Array
    velocity: Array  # of the IMU, in ENU
    odometry: Array | None = None  # N×1 or N×3, in the base's axes
    gyro_bias: Array | None = None  # given where the motion depends on it
    weightless: bool = False


def heading(draw: Draw, yaw_rate: Array) -> Array:
    return draw.uniform(-np.pi, np.pi) + draw.integral(yaw_rate)


def terrain(draw: Draw, speed: Array, metres: float, steepest: float) -> Array:
    """Give a slope that is a function of the distance driven."""
    phase = draw.integral(np.abs(speed)) / metres
    first, second = draw.rng.uniform(0, 2 * np.pi, 2)
    ratio = draw.uniform(0.3, 0.45)
    return np.asarray(
        steepest * draw.rough * np.sin(phase + first) * np.sin(ratio * phase + second)
    )


def driven(
    draw: Draw, speed: Array, yaw_rate: Array, slope: Array, rocking: Array, lever: Array
) -> Motion:
    """Drive along x. `rocking` is pitch and roll on the move; `lever` is from axle to IMU."""
    pitch, roll = rocking.T * np.minimum(np.abs(speed) + np.abs(yaw_rate), 1)
    track = from_angles(heading(draw, yaw_rate), -slope)
    camber = terrain(draw, speed, 15, 0.02)
    attitude = compose(track, compose(about(1, pitch), about(0, roll + camber)))
    velocity = to_world(track, xyz(speed)) + draw.derivative(to_world(attitude, lever))
    return Motion(attitude, velocity, speed[:, None])


def pivoted(draw: Draw, attitude: Array) -> Motion:
    """Turn about a fixed point near the IMU."""
    return Motion(attitude, draw.derivative(to_world(attitude, draw.vector(0.1))))
