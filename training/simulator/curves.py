"""Random numbers, and random curves on one run's clock. A curve is N values, or N rows."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import fft

from quat_attitude.floats import Array

T = TypeVar("T")


class Draw:
    """A seeded generator with a clock. Times are in seconds."""

    def __init__(self, rng: np.random.Generator, seconds: float = 180, hz: int = 100) -> None:
        self.rng, self.seconds, self.hz = rng, seconds, hz
        self.count = round(seconds * hz)
        self.t: Array = np.arange(self.count, dtype=float) / hz
        self.rough = True  # False for the perfectly smooth motion of a robot simulator

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def uniform(self, least: float, most: float) -> float:
        return self.rng.uniform(least, most)

    def log_uniform(self, least: float, most: float) -> float:
        return float(least * (most / least) ** self.rng.random())

    def normal(self, stddev: float) -> float:
        return self.rng.normal(0, stddev)

    def pick(self, *options: T) -> T:
        return options[int(self.rng.integers(len(options)))]

    def vector(self, stddev: float | tuple[float, float, float]) -> Array:
        return self.rng.normal(0, stddev, 3)

    def direction(self) -> Array:
        vector = self.vector(1)
        return vector / np.linalg.norm(vector)

    def white(self, stddev: float, columns: int = 3) -> Array:
        return stddev * self.rng.standard_normal((self.count, columns))

    def wander(self, seconds: float, columns: int = 1) -> Array:
        """Give columns of noise with an RMS of 1, low-passed by a Gaussian of this width."""
        length = fft.next_fast_len(self.count, real=True)
        omega = 2 * np.pi * fft.rfftfreq(length, 1 / self.hz)
        gain = np.exp(-((omega[omega * seconds < 6] * seconds) ** 2) / 2)
        real, imaginary = self.rng.standard_normal((2, columns, len(gain)))
        noise = fft.irfft((real + 1j * imaginary) * gain, length)[:, : self.count]
        return np.asarray(noise.T / np.sqrt(np.mean(noise**2, axis=1)))

    def jitter(self, seconds: float, columns: int = 1) -> Array:
        """Give the wander that rough ground or air adds to a motion."""
        return self.wander(seconds, columns) * self.rough

    def steps(self, shortest: float, longest: float, level: Callable[[], ArrayLike]) -> Array:
        """Hold each new level for a random time."""
        ends = np.cumsum(self.rng.uniform(shortest, longest, int(self.seconds / shortest) + 1))
        index = np.searchsorted(ends, self.t)
        return np.array([level() for _ in range(index[-1] + 1)], float)[index]

    def smooth(self, curve: ArrayLike, seconds: float) -> Array:
        """Low-pass by a Gaussian of this width, with no delay."""
        rows = np.asarray(curve, float).T
        margin = int(5 * seconds * self.hz) + 1
        length = fft.next_fast_len(self.count + 2 * margin, real=True)
        padded = rows[..., np.clip(np.arange(length) - margin, 0, self.count - 1)]
        gain = np.exp(-((2 * np.pi * fft.rfftfreq(length, 1 / self.hz) * seconds) ** 2) / 2)
        smoothed = fft.irfft(fft.rfft(padded) * gain, length)
        return np.asarray(smoothed[..., margin : margin + self.count].T)

    def derivative(self, curve: Array) -> Array:
        return np.asarray(np.gradient(curve, 1 / self.hz, axis=0, edge_order=2))

    def integral(self, curve: Array) -> Array:
        return np.asarray((np.cumsum(curve, axis=0) - curve / 2) / self.hz)

    def delayed(self, curve: Array, seconds: float) -> Array:
        rows = np.arange(self.count) - round(seconds * self.hz)
        return curve[np.clip(rows, 0, self.count - 1)]

    def settling(self, start: float, time_constant: float) -> Array:
        """Give a column that goes from 0 to 1 as a temperature does."""
        return 1 - np.exp(-np.maximum(self.t[:, None] - start, 0) / time_constant)

    def onset(self) -> float:
        """Give a time for a fault to begin."""
        return self.seconds * self.uniform(*self.pick((0.1, 0.5), (0.03, 0.67)))

    def interval(self, seconds: float = np.inf) -> NDArray[np.bool_]:
        start = self.onset()
        return (self.t >= start) & (self.t < start + seconds)

    def sampled(self, rows: Array, hz: float) -> Array:
        """Keep about `hz` rows a second, and make the others NaN."""
        stride = max(1, round(self.hz / hz))
        kept = slice(int(self.rng.integers(stride)), None, stride)
        readings = np.full(rows.shape, np.nan)
        readings[kept] = rows[kept]
        return readings


def weighted(rng: np.random.Generator, weights: Mapping[T, float]) -> T:
    shares = np.array(list(weights.values()))
    return list(weights)[rng.choice(len(shares), p=shares / shares.sum())]


def xyz(x: ArrayLike = 0.0, y: ArrayLike = 0.0, z: ArrayLike = 0.0) -> Array:
    return np.stack(np.broadcast_arrays(x, y, z), axis=-1).astype(float)


def norm(rows: Array) -> Array:
    """Give each row's length, as a column."""
    return np.asarray(np.sqrt(np.einsum("ij,ij->i", rows, rows))[:, None])
