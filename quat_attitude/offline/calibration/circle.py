"""Calibration from level circles: hard and soft iron in the plane, and the gyro's yaw scale."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.linalg import null_space
from scipy.ndimage import uniform_filter1d
from scipy.optimize import least_squares

from quat_attitude.floats import Array
from quat_attitude.offline.calibration.correction import Correction, Mask, rms
from quat_attitude.offline.calibration.samples import Samples

_SECTORS = 12
_SPAN_S = 3.0  # over which turns are compared


@dataclass(frozen=True)
class Ellipse:
    """In the plane, radius = |shape (reading − centre)|."""

    centre: Array
    shape: Array
    radius: float


class Circle:
    """The magnetometer's readings in the plane that the robot turns in."""

    def __init__(self, samples: Samples, up: Array) -> None:
        self.up, first = up, null_space(up[None])[:, 0]
        self._plane = np.array([first, np.cross(up, first)])
        self.time, self.points = samples.mag_time, samples.mag @ self._plane.T

    def fit(self, used: Mask) -> Ellipse:
        origin = self.points[used].mean(axis=0)
        size = rms(self.points[used] - origin) or 1.0
        points = (self.points[used] - origin) / size
        linear = np.column_stack([2 * points, np.ones(len(points))])
        x, y, rest = np.linalg.lstsq(linear, np.sum(points**2, axis=1), rcond=None)[0]

        def ellipse(p: Array) -> Ellipse:
            shape = np.eye(2) + [[p[2], p[3]], [p[3], -p[2]]]
            return Ellipse(p[:2], shape / np.sqrt(abs(np.linalg.det(shape))), p[4])

        def residuals(p: Array) -> Array:
            e = ellipse(p)
            return np.asarray(np.linalg.norm((points - e.centre) @ e.shape, axis=1) - e.radius)

        start = [x, y, 0, 0, np.sqrt(max(rest + x * x + y * y, 0))]
        found = ellipse(least_squares(residuals, start, loss="soft_l1", f_scale=0.05).x)
        return Ellipse(origin + size * found.centre, found.shape, size * found.radius)

    def covers_full_turn(self, ellipse: Ellipse) -> bool:
        """Tell whether the readings lie on a ring, and on all sides of it."""
        corrected = self._corrected(ellipse)
        sectors = np.unique((self._angles(corrected) / (2 * np.pi) * _SECTORS // 1) % _SECTORS)
        return len(sectors) == _SECTORS and self.error(ellipse, np.ones(len(corrected), bool)) < 12

    def error(self, ellipse: Ellipse | None, used: Mask) -> float:
        """Give the relative σ of the field's strength, as an angle in degrees."""
        radii = np.linalg.norm((self._corrected(ellipse) if ellipse else self.points)[used], axis=1)
        return float(np.degrees(np.std(radii) / np.mean(radii)))

    def turns(self, ellipse: Ellipse, samples: Samples, bias: Array) -> tuple[Array, Array]:
        """Give the turns about up over short spans: by the gyro, and by the magnetometer."""
        yaw = np.cumsum((samples.gyro - bias) @ self.up * samples.step)
        edges = np.arange(self.time[0], self.time[-1], _SPAN_S)
        whole = np.diff(np.interp(edges, samples.time, np.cumsum(samples.step))) > 0.99 * _SPAN_S
        bearing = -np.unwrap(self._angles(self._corrected(ellipse)))
        by_gyro, by_field = (
            np.interp(edges, self.time, uniform_filter1d(each, 1 + len(each) // len(edges) // 3))
            for each in (np.interp(self.time, samples.time, yaw), bearing)
        )
        return np.diff(by_gyro)[whole], np.diff(by_field)[whole]

    def correction(self, ellipse: Ellipse) -> Correction:
        matrix = self._plane.T @ ellipse.shape @ self._plane + np.outer(self.up, self.up)
        return Correction(matrix, ellipse.centre @ self._plane)

    def _corrected(self, ellipse: Ellipse) -> Array:
        return np.asarray((self.points - ellipse.centre) @ ellipse.shape)

    @staticmethod
    def _angles(points: Array) -> Array:
        return np.asarray(np.arctan2(points[:, 1], points[:, 0]))
