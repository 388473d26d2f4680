"""Faults of the IMU that intake lets through. Each is named by its function."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from scipy.signal import lfilter

from quat_attitude.floats import GRAVITY, Array

from .curves import xyz
from .rotations import about, to_body
from .scene import Scene


def temperature_changes(scene: Scene) -> None:
    """Drift by up to 4 °/s and 0.1 g within minutes."""
    draw = scene.draw
    severity = draw.log_uniform(0.12, 1)
    change = severity * draw.settling(draw.uniform(0, 0.35 * draw.seconds), draw.uniform(60, 200))
    scene.gyro += change * np.radians(draw.rng.uniform(-4, 4, 3))
    scene.accel += change * draw.rng.uniform(-1, 1, 3) * draw.pick(0, 0.4, 0.4, 1)


def slips_when_shaken(scene: Scene) -> None:
    """Vibration gives the gyro an error that wanders quickly, as on a small drone."""
    draw = scene.draw
    shaking = np.minimum(
        draw.smooth(np.abs(np.diff(scene.accel[:, 2:], axis=0, prepend=9.8)), 1), 1
    )
    scene.gyro += draw.log_uniform(0.003, 0.05) * shaking * draw.wander(0.3, 3) * (1, 1, 0.2)


def is_shaken_by_an_engine(scene: Scene) -> None:
    draw = scene.draw
    level = draw.log_uniform(0.2, 2.5) * np.sqrt(draw.hz / 100)
    scene.accel += draw.white(level)
    scene.gyro += draw.white(level * draw.pick(0, draw.log_uniform(0.001, 0.01)))


def has_a_late_accelerometer(scene: Scene) -> None:
    """Its two sensors have different low-pass filters."""
    lag = scene.draw.uniform(-0.005, 0.02)
    scene.accel -= lag * scene.draw.derivative(scene.draw.smooth(scene.accel, 0.01))


def bias_steps(scene: Scene) -> None:
    draw = scene.draw
    scene.gyro[draw.interval()] += draw.vector(np.radians(draw.log_uniform(0.05, 1.5)))


def removes_its_bias(scene: Scene) -> None:
    draw = scene.draw
    bias = draw.vector(np.radians(draw.log_uniform(0.2, 3)))
    scene.gyro -= (scene.gyro - scene.rates)[: 10 * draw.hz].mean(axis=0)
    scene.gyro[draw.t < draw.uniform(2, 20)] += bias
    del scene.true_settings["gyro_bias_stddev"]


def is_uncalibrated(scene: Scene) -> None:
    size = np.radians(scene.draw.uniform(1, 4))
    scene.gyro += scene.draw.vector(size)
    scene.true_settings["gyro_bias_stddev"] = size


def has_a_huge_bias(scene: Scene) -> None:
    size = np.radians(scene.draw.uniform(6, 30))
    scene.gyro += size * scene.draw.direction()
    scene.true_settings["gyro_bias_stddev"] = size / 2


def has_a_vertical_bias(scene: Scene) -> None:
    """Make it a few times the level one. With any more, a turn would be likelier."""
    level = float(np.radians(scene.draw.log_uniform(0.04, 0.7)))
    direction = scene.draw.uniform(0, 2 * np.pi)
    _shrink_bias(scene, 0)
    scene.gyro += level * xyz(np.cos(direction), np.sin(direction))
    _add_about_z(scene, scene.draw.uniform(2, 6) * level)


def warms(scene: Scene) -> None:
    draw = scene.draw
    warming = draw.settling(0, draw.log_uniform(20, 400))
    scene.gyro += warming * draw.vector(np.radians(draw.log_uniform(0.1, 0.7)))
    del scene.true_settings["gyro_bias_drift"]


def warms_about_the_vertical(scene: Scene) -> None:
    draw = scene.draw
    warming = draw.settling(0, draw.log_uniform(30, 300))
    _add_about_z(scene, np.radians(draw.log_uniform(0.1, 0.7)) * warming)


def shares_its_topic(scene: Scene) -> None:
    """Every other sample is from a second IMU, which is mounted at an angle."""
    draw = scene.draw
    mounting = about(draw.pick(0, 1), np.full(draw.count, draw.uniform(0.25, 1.2)))
    for readings in (scene.gyro, scene.accel):
        readings[1::2] = to_body(mounting, readings)[1::2]


def drifts_in_yaw(scene: Scene) -> None:
    """Add a bias that only a heading can tell from a turn."""
    draw = scene.draw
    change = draw.settling(draw.pick(0, draw.onset()), draw.log_uniform(1, 200))
    _add_about_z(scene, np.radians(draw.log_uniform(0.3, 10)) * change)


def invents_a_turn(scene: Scene) -> None:
    draw = scene.draw
    _add_about_z(
        scene, draw.uniform(0.2, 2) * draw.interval(draw.uniform(0.3, 1.5))[:, None].astype(float)
    )


def is_calibrated(scene: Scene) -> None:
    """Leave a bias that is small beside the first rate, which can then be told from one."""
    _leave_a_share(scene, float(np.linalg.norm(scene.rates[0])))


def is_well_calibrated(scene: Scene) -> None:
    _shrink_bias(scene, float(np.radians(0.1)))


def is_shaken_though_calibrated(scene: Scene) -> None:
    is_well_calibrated(scene)
    draw, level = scene.draw, scene.draw.log_uniform(0.03, 1)
    scene.accel += level * draw.jitter(0.015, 3)
    scene.gyro += level * draw.log_uniform(0.02, 0.3) * draw.jitter(0.03, 3) * (1, 1, 0.3)


def is_very_good(scene: Scene) -> None:
    scene.gyro = scene.rates + (scene.gyro - scene.rates) * scene.draw.log_uniform(0.02, 0.4)


def reads_a_steady_turn(scene: Scene) -> None:
    """Add a bias that nothing but an aid can tell from a calibrated gyro's slow turn."""
    rate = float(np.radians(scene.draw.log_uniform(0.15, scene.draw.pick(1, 25, 25))))
    _leave_a_share(scene, rate)
    _add_about_z(scene, rate)


def has_a_large_accel_bias(scene: Scene) -> None:
    scene.accel += scene.draw.uniform(0.1, 0.5) * scene.draw.direction()
    scene.true_settings["accel_bias_stddev"] = 0.3


def gives_counts(scene: Scene) -> None:
    """Intake scales them so that their mean size is gravity's, which acceleration upsets."""
    sizes = np.linalg.norm(scene.accel, axis=1, keepdims=True)
    memory = scene.draw.log_uniform(2, 30) * scene.draw.hz
    scene.accel *= GRAVITY / (sizes[0] + lfilter([1], [memory, 1 - memory], sizes - sizes[0], 0))


def changes_its_scale(scene: Scene) -> None:
    draw = scene.draw
    scene.gyro += scene.rates * draw.normal(0.05) * draw.settling(0, draw.log_uniform(10, 300))
    del scene.true_settings["gyro_scale_stddev"]


def _leave_a_share(scene: Scene, rate: float) -> None:
    """Leave a bias of a ninth of a rate, and as often less."""
    scene.gyro += scene.draw.pick(0, 1) * scene.draw.vector(min(rate / 9, 0.01))
    _shrink_bias(scene, rate / 9)


def _shrink_bias(scene: Scene, largest: float) -> None:
    bias = (scene.gyro - scene.rates).mean(axis=0)
    scene.gyro -= bias * max(0, 1 - largest / np.linalg.norm(bias))


def _add_about_z(scene: Scene, rate: Array | float) -> None:
    scene.gyro += scene.draw.pick(-1, 1) * rate * xyz(z=1)
    del scene.true_settings["gyro_bias_stddev"], scene.true_settings["gyro_bias_drift"]


# Each with its chance in a troubled run, in per cent.
FAULTS: dict[Callable[[Scene], None], float] = {
    temperature_changes: 10,
    slips_when_shaken: 10,
    has_a_late_accelerometer: 8,
    bias_steps: 2.5,
    removes_its_bias: 2.5,
    has_a_huge_bias: 2,
    has_a_vertical_bias: 1,
    warms_about_the_vertical: 0.5,
    changes_its_scale: 1,
}
# The same for a plain IMU, in whose short runs these are the lesson.
PLAIN_FAULTS = FAULTS | {
    slips_when_shaken: 0,
    bias_steps: 14,
    removes_its_bias: 9,
    has_a_huge_bias: 9,
    has_a_vertical_bias: 6,
    warms_about_the_vertical: 4,
    changes_its_scale: 4,
}
