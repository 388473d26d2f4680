"""One sensor's correction, and the outcome of a calibration."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment

from quat_attitude.floats import Array
from quat_attitude.settings import Settings

Mask = NDArray[np.bool_]

# A fit that leaves more of the error is probably overfitted to one room or one hand.
MAX_ERROR_RATIO = 0.7


@dataclass(frozen=True)
class Correction:
    """corrected = matrix (reading − bias)"""

    matrix: Array = field(default_factory=lambda: np.eye(3))
    bias: Array = field(default_factory=lambda: np.zeros(3))

    def __call__(self, readings: Array) -> Array:
        return (readings - self.bias) @ self.matrix.T

    def after(self, first: Correction) -> Correction:
        """Give the one correction that does `first`, and then this."""
        bias = first.bias + np.linalg.solve(first.matrix, self.bias)
        return Correction(self.matrix @ first.matrix, bias)

    def used(self) -> Mask:
        """Tell for each of the twelve numbers whether it changes anything."""
        return np.append(self.matrix != np.eye(3), self.bias != 0)

    @staticmethod
    def of_gyro(s: Settings) -> Correction:
        return Correction(_matrix(s.gyro_matrix), np.array(s.gyro_bias or (0.0, 0.0, 0.0)))

    @staticmethod
    def of_accel(s: Settings) -> Correction:
        scale = np.diag(s.accel_scale or (1.0, 1.0, 1.0))
        return Correction(scale, np.array(s.accel_bias or (0.0, 0.0, 0.0)))

    @staticmethod
    def of_mag(s: Settings) -> Correction:
        return Correction(
            _matrix(s.mag_matrix), np.array([s.mag_bias_x, s.mag_bias_y, s.mag_bias_z])
        )


@dataclass(frozen=True)
class Score:
    """An RMS error on held-out data."""

    name: str
    unit: str
    before: float
    after: float
    least: float  # the smallest improvement worth keeping; the filter estimates less online

    def better(self) -> bool:
        return self.after < min(MAX_ERROR_RATIO * self.before, self.before - self.least)


@dataclass
class Outcome:
    """Corrections are on top of the settings' own. One that is no better is None."""

    gyro: Correction | None = None
    accel: Correction | None = None
    mag: Correction | None = None
    mag_delay: float = 0.0
    stddevs: dict[str, float | list[float]] = field(default_factory=dict)  # by setting
    noise: dict[str, float] = field(default_factory=dict)  # likewise
    scores: list[Score] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)  # what the data does not show, and what would
    pauses: list[slice] = field(default_factory=list)

    def better(self) -> bool:
        return any((self.gyro, self.accel, self.mag, self.mag_delay))


def nearest_axes(matrix: Array) -> Array:
    """Give the order and signs of the axes that come closest to a matrix."""
    rows, columns = linear_sum_assignment(-np.abs(matrix))
    axes = np.zeros((3, 3))
    axes[rows, columns] = np.where(matrix[rows, columns] < 0, -1.0, 1.0)
    return axes


def name_axes(axes: Array) -> str:
    return ", ".join(("-" if row.sum() < 0 else "") + "xyz"[np.abs(row).argmax()] for row in axes)


def rms(values: Array) -> float:
    return float(np.sqrt(np.mean(np.square(values))))


def _matrix(entries: tuple[float, ...] | None) -> Array:
    return np.eye(3) if entries is None else np.reshape(entries, (3, 3))
