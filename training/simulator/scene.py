"""A run while it is being made."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from quat_attitude.floats import Array

from .curves import Draw
from .motion import Motion


@dataclass
class Scene:
    draw: Draw
    motion: Motion
    typical: bool  # common sensors that are well installed, and not the whole range
    cheap: bool  # an uncalibrated compass and, if typical, an uncalibrated IMU
    rates: Array  # the true ones
    gyro: Array
    accel: Array
    words: list[str]
    plain: bool = False  # a common IMU that nothing shakes, as on a bench or in a simulator
    phone: bool = False  # its receiver is a phone's
    aids: dict[str, Array] = field(default_factory=dict)
    stddevs: dict[str, Array] = field(default_factory=dict)  # of a healthy aid's three axes
    true_settings: dict[str, float] = field(default_factory=dict)  # the least that are true
    wrong: dict[str, NDArray[np.bool_]] = field(default_factory=dict)  # rows, by aid
    unseen: slice = field(default_factory=lambda: slice(0))  # rows in which nothing is sent
    map_yaw: float | Array = 0.0
