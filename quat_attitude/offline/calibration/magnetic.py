"""The magnetometer's iron, axes and delay, from a sensor that was turned about.

Rotated into a fixed frame by the gyro, the corrected field is constant over a short stretch:

    R (W m − c) = the stretch's own mean

That is linear in W and c. With the size of W fixed it is an eigenproblem, which needs no first
guess and leaves only the sign of the whole field open.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.linalg import eigh
from scipy.optimize import minimize_scalar
from scipy.spatial.transform import Rotation, Slerp

from quat_attitude.floats import Array
from quat_attitude.offline.calibration.correction import Correction, Mask, nearest_axes, rms
from quat_attitude.offline.calibration.samples import Samples

STRETCH_S = 5.0
_DELAYS_S = (-0.1, 0.24)
_MOST_READINGS = 20_000


@dataclass(frozen=True)
class MagneticFit:
    correction: Correction
    delay: float


class Readings:
    """The readings, with the attitudes by the gyro that go with them."""

    def __init__(self, samples: Samples, wxyz: Array) -> None:
        time, rows = np.unique(samples.time, return_index=True)
        self._attitude = Slerp(time, Rotation.from_quat(np.roll(wxyz[rows], -1, axis=1)))
        inside = (samples.mag_time > time[0] + _DELAYS_S[1]) & (
            samples.mag_time < time[-1] + _DELAYS_S[0]
        )
        kept = np.flatnonzero(inside)[:: 1 + len(samples.mag) // _MOST_READINGS]
        self.time, self.mag = samples.mag_time[kept], samples.mag[kept]
        breaks = np.searchsorted(samples.time[samples.step == 0], self.time)
        numbers = breaks + ((self.time - time[0]) // STRETCH_S).astype(int)
        self.stretch = np.unique(numbers, return_inverse=True)[1]

    def rotations(self, delay: float) -> Array:
        return np.asarray(self._attitude(self.time - delay).as_matrix())

    def fields(self, fit: MagneticFit) -> Array:
        """Give the corrected readings in the gyro's frame."""
        return np.asarray(
            np.einsum("nij,nj->ni", self.rotations(fit.delay), fit.correction(self.mag))
        )

    def demeaned(self, values: Array, weights: Array) -> Array:
        """Take each stretch's weighted mean from its rows."""
        starts = np.flatnonzero(np.diff(self.stretch, prepend=-1))
        shape = (-1,) + (1,) * (values.ndim - 1)
        totals = np.add.reduceat(values * weights.reshape(shape), starts)
        means = totals / (np.add.reduceat(weights, starts).reshape(shape) + 1e-12)
        return np.asarray(values - means[self.stretch])

    def errors(self, fit: MagneticFit) -> Array:
        """Give the angle in degrees by which each reading misses its stretch's mean."""
        fields = self.fields(fit)
        means = fields - self.demeaned(fields, np.ones(len(fields)))
        across = np.linalg.norm(np.cross(fields, means), axis=1)
        return np.asarray(np.degrees(np.arctan2(across, np.sum(fields * means, axis=1))))

    def spread(self) -> Array:
        """Give the readings' σ along their principal axes, the least first."""
        return np.asarray(np.sqrt(np.linalg.eigvalsh(np.cov(self.mag.T)).clip(0)))


def fit(readings: Readings, used: Mask, soft: bool) -> MagneticFit:
    """Fit hard iron, axes and delay to the readings that are `used`, and soft iron if asked."""
    weights, delay = used.astype(float), 0.0
    for round_ in range(4):
        if round_ % 2 == 0:
            delay = _best_delay(readings, weights)
        correction, _ = _solve(readings, delay, weights)
        if not soft:
            correction = _hard_iron(readings, delay, weights, nearest_axes(correction.matrix))
        # Cauchy weights, against a passing disturbance.
        fields = readings.fields(MagneticFit(correction, delay))
        residual = np.linalg.norm(readings.demeaned(fields, weights), axis=1)
        weights = used / (1 + (residual / (2 * np.median(residual[used]) + 1e-30)) ** 2)
    return MagneticFit(correction, delay)


def ambiguity(readings: Readings, delay: float) -> float:
    """Give the best solution's residual over the second best's. Near 1, it is ambiguous."""
    residuals = _solve(readings, delay, np.ones(len(readings.mag)))[1]
    return float(np.sqrt(max(residuals[0], 1e-8) / max(residuals[1], 1e-8)))


def _best_delay(readings: Readings, weights: Array) -> float:
    def residual(delay: float) -> float:
        return float(_solve(readings, delay, weights)[1][0])

    best = minimize_scalar(residual, bounds=_DELAYS_S, method="bounded", options={"xatol": 2e-4})
    return float(best.x) if best.fun < 0.98 * residual(0.0) else 0.0


def _solve(readings: Readings, delay: float, weights: Array) -> tuple[Correction, Array]:
    centre = readings.mag.mean(axis=0)
    size = rms(readings.mag - centre)
    m = np.column_stack([(readings.mag - centre) / size, -np.ones(len(weights))])
    x = readings.demeaned((readings.rotations(delay)[..., None] * m[:, None, None, :]), weights)
    x = (x * np.sqrt(weights)[:, None, None, None]).reshape(-1, 3, 4)
    x = np.concatenate([x[:, :, :3].reshape(-1, 9), x[:, :, 3]], axis=1)
    normal = x.T @ x / weights.sum()
    to_offset = -np.linalg.lstsq(normal[9:, 9:], normal[9:, :9], rcond=1e-9)[0]
    covariance = np.cov(m[:, :3].T) + 1e-9 * np.eye(3)
    residuals, solutions = eigh(
        normal[:9, :9] + normal[:9, 9:] @ to_offset, np.kron(np.eye(3), covariance)
    )
    matrix = solutions[:, 0].reshape(3, 3)
    bias = centre + size * np.linalg.lstsq(matrix, to_offset @ solutions[:, 0], rcond=None)[0]
    return Correction(matrix / (np.cbrt(np.linalg.det(matrix)) or 1.0), bias), residuals


def _hard_iron(readings: Readings, delay: float, weights: Array, axes: Array) -> Correction:
    turned, root = readings.rotations(delay) @ axes, np.sqrt(weights)
    x = readings.demeaned(turned, weights) * root[:, None, None]
    y = readings.demeaned(np.einsum("nij,nj->ni", turned, readings.mag), weights) * root[:, None]
    bias = np.linalg.lstsq(x.reshape(-1, 3), y.ravel(), rcond=None)[0]
    return Correction(axes, np.asarray(bias, float))
