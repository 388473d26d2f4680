"""Faults of the IMU that intake lets through. Each is named by its function."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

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


def bias_steps(scene: Scene) -> None:
    draw = scene.draw
    scene.gyro[draw.interval()] += draw.vector(np.radians(draw.log_uniform(0.05, 1.5)))


def removes_its_bias(scene: Scene) -> None:
    draw = scene.draw
    bias = draw.vector(np.radians(draw.log_uniform(0.2, 3)))
    scene.gyro -= (scene.gyro - scene.rates)[: 10 * draw.hz].mean(axis=0)
    scene.gyro[draw.t < draw.uniform(2, 20)] += bias
    del scene.true_settings["gyro_bias_stddev"]


def has_a_huge_bias(scene: Scene) -> None:
    size = np.radians(scene.draw.uniform(6, 30))
    scene.gyro += size * scene.draw.direction()
    scene.true_settings["gyro_bias_stddev"] = size / 2


def has_a_vertical_bias(scene: Scene) -> None:
    """Add one that only a heading can tell from a turn: from the start, or as it warms."""
    draw = scene.draw
    size = draw.pick(-1, 1) * np.radians(draw.log_uniform(0.2, draw.pick(3, 25)))
    later = draw.settling(draw.pick(0, draw.onset()), draw.log_uniform(0.3, 150))
    scene.gyro += size * draw.pick(np.ones_like(later), later) * (0, 0, 1)
    del scene.true_settings["gyro_bias_stddev"], scene.true_settings["gyro_bias_drift"]


def changes_its_scale(scene: Scene) -> None:
    draw = scene.draw
    scene.gyro += scene.rates * draw.normal(0.05) * draw.settling(0, draw.log_uniform(10, 300))
    del scene.true_settings["gyro_scale_stddev"]


# Each with its chance in a troubled run, in per cent.
FAULTS: dict[Callable[[Scene], None], float] = {
    temperature_changes: 10,
    slips_when_shaken: 10,
    bias_steps: 2.5,
    removes_its_bias: 2.5,
    has_a_huge_bias: 2,
    has_a_vertical_bias: 3,
    changes_its_scale: 1,
}
# The same for a plain IMU, in whose short runs these are the lesson.
PLAIN_FAULTS = FAULTS | {
    slips_when_shaken: 0,
    bias_steps: 14,
    removes_its_bias: 9,
    has_a_huge_bias: 9,
    has_a_vertical_bias: 30,
    changes_its_scale: 4,
}
