"""A motion simulator: what an IMU would read, and the truth. For the demo and for tests.

It works in floats and shares no code with the core, so it is an independent check on it.
"""

from __future__ import annotations

import math
import random
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from quat_attitude.floats import GRAVITY, Array, in_body, inverse, product, turn

Triple = tuple[float, float, float]
Curve = Callable[[Array], Array]  # from N times in seconds to N rows

EARTH_FIELD = (0.0, 20e-6, -42e-6)  # tesla, ENU
START_NS = 1_700_000_000 * 10**9


@dataclass(frozen=True)
class Motion:
    """Readings in the body frame, and the true attitude as wxyz, for each stamp."""

    stamp_ns: NDArray[np.int64]
    gyro: Array
    accel: Array
    mag: Array
    truth: Array

    def with_noise(self, seed: int = 0, gyro_bias: ArrayLike = (0.0, 0.0, 0.0)) -> Motion:
        """Add the white noise of a common MEMS IMU, and a gyro bias in rad/s."""
        generator = np.random.default_rng(seed)
        root_hz = float(np.sqrt(1e9 / np.median(np.diff(self.stamp_ns))))
        gyro, accel, mag = generator.normal(size=(3, *self.gyro.shape))
        return replace(
            self,
            gyro=self.gyro + np.asarray(gyro_bias, float) + gyro * 2e-4 * root_hz,
            accel=self.accel + accel * 3e-3 * root_hz,
            mag=self.mag + mag * 0.3e-6,
        )


def from_angles(yaw: Array, pitch: Array, roll: Array) -> Array:
    x, y, z = np.eye(3)
    about_z, about_y = turn(np.outer(yaw, z)), turn(np.outer(pitch, y))
    return product(product(about_z, about_y), turn(np.outer(roll, x)))


def simulate(attitude: Curve, seconds: float, hz: float, velocity: Curve | None = None) -> Motion:
    """Sample a motion, given its attitude and its velocity in the world.

    Like a real IMU's, each reading is the mean over the interval that ends at its stamp.
    """
    elapsed_ns = np.rint(np.arange(round(seconds * hz) + 1) * 1e9 / hz).astype(np.int64)
    ends = elapsed_ns / 1e9
    steps = np.diff(ends, prepend=-1 / hz)
    gyro, accel = np.zeros((2, len(ends), 3))
    tick = 1e-5
    for node, weight in zip(*np.polynomial.legendre.leggauss(3), strict=True):
        t = ends - steps * (1 - node) / 2
        q = attitude(t)
        rate = product(inverse(q), attitude(t + tick) - attitude(t - tick))[:, 1:] / tick
        push = 0.0 if velocity is None else (velocity(t + tick) - velocity(t - tick)) / (2 * tick)
        gyro += rate * weight / 2
        accel += in_body(q, push + np.array([0.0, 0.0, GRAVITY])) * weight / 2
    truth = attitude(ends)
    return Motion(START_NS + elapsed_ns, gyro, accel, in_body(truth, EARTH_FIELD), truth)


def ease(t: Array, start: float, end: float) -> Array:
    """Go smoothly from 0 at `start` to 1 at `end`."""
    return np.asarray((1 - np.cos(np.pi * np.clip((t - start) / (end - start), 0, 1))) / 2)


def loop(t: Array) -> Array:
    """Give the demo's attitude: 2 s at rest, a slightly banked loop of 8 s, and rest again."""
    over = turn(np.outer(2 * np.pi * ease(t, 2, 10), [0.0, 1.0, 0.0]))
    return product(turn(np.outer(np.radians(2) * ease(t, 2, 3), [1.0, 0.0, 0.0])), over)


def demo_flight() -> Motion:
    return simulate(loop, 12, 100).with_noise(gyro_bias=(0.004, -0.003, 0.002))


class RigidBody:
    """A body whose rate follows a command with a first-order lag, and the IMU at its centre."""

    def __init__(
        self, wxyz: ArrayLike = (1, 0, 0, 0), hz: float = 100, lag_s: float = 0.05, seed: int = 0
    ) -> None:
        self.attitude: tuple[float, ...] = tuple(np.asarray(wxyz, float).tolist())
        self._midway = self.attitude
        self.rate = (0.0, 0.0, 0.0)
        self.turned = 0.0  # radians, along the way it went
        self.stamp_ns = START_NS
        self._hz = hz
        self._response = 1 - math.exp(-1 / (hz * lag_s))
        self._gauss = random.Random(seed).gauss

    def sense(self) -> tuple[int, Triple, Triple]:
        """Give the stamp, and noisy rates and acceleration, as means over the last period."""
        w, x, y, z = self._midway
        up = 2 * (x * z - w * y), 2 * (y * z + w * x), w * w - x * x - y * y + z * z
        p, q, r = (self._gauss(part, 0.002) for part in self.rate)
        ax, ay, az = (self._gauss(GRAVITY * part, 0.03) for part in up)
        return self.stamp_ns, (p, q, r), (ax, ay, az)

    def step(self, command: Iterable[float]) -> None:
        """Move on by one period."""
        p, q, r = (
            old + (float(new) - old) * self._response
            for old, new in zip(self.rate, command, strict=True)
        )
        self.rate = p, q, r
        speed = math.hypot(p, q, r)
        half = speed / self._hz / 2
        c, s = math.cos(half), math.sin(half) / speed if speed else 0.0
        w, x, y, z = self.attitude
        self.attitude = (
            c * w - s * (x * p + y * q + z * r),
            c * x + s * (w * p + y * r - z * q),
            c * y + s * (w * q + z * p - x * r),
            c * z + s * (w * r + x * q - y * p),
        )
        total = [a + b for a, b in zip((w, x, y, z), self.attitude, strict=True)]
        self._midway = tuple(part / (2 * math.cos(half / 2)) for part in total)
        self.turned += 2 * half
        self.stamp_ns += round(1e9 / self._hz)
