"""What a healthy IMU reads."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from quat_attitude.floats import Array

from .curves import Draw, norm
from .motion import UP, Motion
from .rotations import previous, to_body
from .scene import Scene


class Errors(NamedTuple):
    """The σ of each error of a gyro or an accelerometer, in its own unit."""

    scale: float
    skew: float
    bias: float
    warm_up: float  # the change of bias as it warms
    walk: float  # of the bias, per √s
    noise: float  # of a sample at 100 Hz


GOOD = Errors(0.002, 0, 0.002, 5e-4, 0, 0.0015), Errors(0.002, 0, 0.02, 0, 0, 0.03)
CHEAP = Errors(0.008, 0, 0.02, 0.003, 0, 0.0015), Errors(0.008, 0, 0.12, 0, 0, 0.03)


def specific_force(motion: Motion, hz: float) -> Array:
    """Give the mean over the period that ends at each row, in the body."""
    midway = motion.attitude + previous(motion.attitude)
    acceleration = (motion.velocity - previous(motion.velocity)) * hz
    return to_body(midway / norm(midway), acceleration + UP * (not motion.weightless))


def add_errors(scene: Scene) -> None:
    """Turn the scene's true rates and specific force into readings."""
    draw, speed = scene.draw, norm(scene.motion.velocity)
    if scene.typical:
        gyro, accel = CHEAP if scene.cheap else GOOD
        shaken = np.sqrt((1 + 3 * np.minimum(speed, 1)) ** 2 - 1) * np.sqrt(draw.hz / 100)
        scene.gyro += shaken * draw.white(gyro.noise)
        scene.accel += shaken * draw.white(accel.noise)
    elif scene.plain:
        scale = draw.pick(0, 0.002, 0.006)
        size = draw.log_uniform(*draw.pick((1e-5, 1e-3), (1e-3, 0.05), (1e-3, 0.05)))
        noise = draw.log_uniform(6e-4, draw.pick(0.004, 0.004, 0.015))
        gyro = Errors(scale, 0, size, size * draw.pick(0, 0, 0.15), 0, noise)
        accel = Errors(scale, 0, draw.pick(0, draw.log_uniform(0.01, 0.25)), 0, 0, 0.03)
    elif not draw.rough and draw.chance(0.7):
        scene.words.append("noiseless")
        share = draw.pick(0, draw.log_uniform(1e-3, 0.1))
        gyro, accel = (Errors(*(share * error for error in errors)) for errors in GOOD)
    else:
        gyro, accel = _any_grade(draw)
        running = np.maximum(draw.smooth(speed > 0.01, 0.5), draw.pick(0, 0, 0.3))
        level = draw.log_uniform(0.01, 3) * np.sqrt(draw.hz / 100)
        scene.gyro += running * _vibration(draw, level * draw.log_uniform(0.002, 0.04))
        scene.accel += running * _vibration(draw, level)
    bias = draw.vector(gyro.bias) if scene.motion.gyro_bias is None else scene.motion.gyro_bias
    scene.gyro = _measured(draw, scene.gyro, gyro) + bias
    scene.accel = _measured(draw, scene.accel, accel) + draw.vector(accel.bias)
    scene.true_settings |= {
        "gyro_noise": gyro.noise / 10,
        "gyro_bias_stddev": gyro.bias if scene.motion.gyro_bias is None else np.abs(bias).max(),
        "gyro_bias_drift": float(np.hypot(gyro.walk, gyro.warm_up / 20)),
        "gyro_scale_stddev": gyro.scale,
        "accel_noise": accel.noise / 10,
        "accel_bias_stddev": accel.bias,
    }


def _any_grade(draw: Draw) -> tuple[Errors, Errors]:
    """Draw an IMU between fibre-optic and the cheapest."""
    grade = draw.rng.beta(1.3, 1.1)

    def between(best: float, worst: float) -> float:
        return float(best * (worst / best) ** np.clip(grade + draw.normal(0.12), 0, 1))

    def errors(scale: float, bias: float, noise: float) -> Errors:
        warm_up, walk = draw.log_uniform(0.01, 0.4), draw.log_uniform(1e-4, 5e-3)
        return Errors(scale, scale / 3, bias, bias * warm_up, bias * walk, noise)

    calibrated = draw.chance(0.3)
    gyro_bias = draw.log_uniform(1e-5, 5e-4) if calibrated else between(1e-5, 0.08)
    return (
        errors(between(2e-4, 0.01), gyro_bias, between(1e-4, 0.004)),
        errors(between(3e-4, 0.01), between(0.004, 0.15), between(0.004, 0.05)),
    )


def _measured(draw: Draw, true: Array, errors: Errors) -> Array:
    matrix = np.diag(1 + draw.vector(errors.scale)) + draw.rng.normal(0, errors.skew, (3, 3))
    drift = draw.vector(errors.warm_up) * draw.settling(0, draw.uniform(140, 210))
    if errors.walk:
        drift += np.cumsum(draw.white(errors.walk / np.sqrt(draw.hz)), axis=0)
    return true @ matrix + drift + draw.white(errors.noise * np.sqrt(draw.hz / 100))


def _vibration(draw: Draw, level: float) -> Array:
    """Give noise that mostly integrates to nothing, and a white part that has aliased."""
    bounded = np.diff(draw.white(level), axis=0, prepend=0)
    return bounded + draw.white(level * draw.log_uniform(0.05, 0.7))
