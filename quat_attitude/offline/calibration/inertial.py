"""The gyro's matrix and the accelerometer's offset and scale, from a sensor that was turned about.

Rotated into a fixed frame by the true rates, the mean specific force is constant, and its size is
g. It is taken over each pause, and over windows of the motion, in which a hand's acceleration
averages out. Each of the two kinds is weighted by its own σ.
"""

from __future__ import annotations

import itertools
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.ndimage import gaussian_filter1d

from quat_attitude.floats import GRAVITY, Array, in_body, inverse, product, turn
from quat_attitude.offline.calibration.correction import Correction, Mask, nearest_axes, rms
from quat_attitude.offline.calibration.samples import Samples

_WINDOW_S = 4.0
_LONGEST_INTEGRATION_S = 12.0
_LEAST_SCATTER = (0.003, 0.01)  # m/s², of pauses and of windows
_WRONG_AXES = 1.0  # m/s²
_ROUNDS = 3
_FEWEST = 6  # of a kind, for its scatter to be known

# The unknowns are changes to a first guess, in units of the σ that counts as determined.
MATRIX, GYRO_BIAS, ACCEL_BIAS, ACCEL_SCALE = slice(0, 9), slice(9, 12), slice(12, 15), slice(15, 18)
_UNITS = np.repeat([0.004, 0.002, 0.04, 0.004], [9, 3, 3, 3])
_SIGNIFICANT = 4.0  # a value of so many σ is determined too, however large they are
_PRIOR = 12.0  # in those units: about what a cheap sensor is off by


@dataclass(frozen=True)
class InertialFit:
    gyro: Correction
    accel: Correction
    fitted: Mask  # for each unknown
    stddevs: Array  # likewise, in SI units


def integrate(samples: Samples, gyro: Correction) -> Array:
    """Give the attitude at the end of each row, relative to the first, as wxyz."""
    q, span = turn(gyro(samples.gyro) * samples.step[:, None]), 1
    while span < len(q):
        q[span:] = product(q[:-span], q[span:])
        span *= 2
    return q


class Intervals:
    """The stretches over which the force is averaged, and the pairs that the gyro joins."""

    def __init__(self, samples: Samples, pauses: list[slice]) -> None:
        self._samples, time = samples, samples.time
        breaks = np.cumsum(samples.step == 0)
        edges = np.searchsorted(time, np.arange(time[0], time[-1], _WINDOW_S / 2))
        windows = [slice(a, b) for a, b in zip(edges, edges[2:], strict=False) if b > a + 4]
        windows = [
            w for w in windows if breaks[w.start] == breaks[w.stop - 1] and samples.step[w.start]
        ]
        spans = pauses + windows
        self.moving = np.arange(len(spans)) >= len(pauses)
        self._middles = np.array([(s.start + s.stop) // 2 for s in spans], int)
        self.time = time[self._middles]
        self._weights = sparse.lil_matrix((len(spans), len(time)))
        for row, span in enumerate(spans):
            shape = np.hanning(span.stop - span.start) if self.moving[row] else 1.0
            weights = shape * samples.step[span]
            self._weights[row, span] = weights / weights.sum()
        self._weights = self._weights.tocsr()
        joined = [
            (i, j)
            for i in range(len(spans))
            for j in [i + 1 + self.moving[i]]
            if j < len(spans)
            and self.moving[i] == self.moving[j]
            and time[spans[j].start] - time[spans[i].stop - 1] < _LONGEST_INTEGRATION_S
            and breaks[spans[j].stop - 1] == breaks[spans[i].start]
        ]
        self.first, self.second = np.array(joined, int).reshape(-1, 2).T

    def residuals(self, gyro: Correction, accel: Correction) -> tuple[Array, Array]:
        """Give each interval's excess over g, and by how much gravity moves in each pair."""
        samples = self._samples
        ends = integrate(samples, gyro)
        back = turn(gyro(samples.gyro) * samples.step[:, None] / -2)
        force = in_body(inverse(product(ends, back)), accel(samples.accel))
        means = self._weights @ force
        moved = means[self.second] - means[self.first]
        excess = np.linalg.norm(means, axis=1) - GRAVITY
        return excess, in_body(ends[self._middles[self.first]], moved)


def first_guess(samples: Samples, intervals: Intervals, bias: Array | None) -> Correction:
    """Find the axes and the scale, by regressing gravity's turn on the rates: f' = f × (M ω)."""
    rate, force = samples.gyro - (0 if bias is None else bias), samples.accel
    terms = np.cross(force[:, None, :], np.eye(3)).transpose(0, 2, 1)  # f × each axis
    columns = np.concatenate(
        [(terms[..., None] * rate[:, None, None, :]).reshape(-1, 3, 9), -terms], 2
    )
    turns = np.gradient(force, axis=0) * (samples.step > 0)[:, None]
    width = 0.5 / np.median(samples.step)
    x = gaussian_filter1d(columns * samples.step[:, None, None], width, axis=0).reshape(-1, 12)
    y = gaussian_filter1d(turns, width, axis=0).ravel()
    matrix = np.linalg.lstsq(x[:, : 12 if bias is None else 9], y, rcond=1e-3)[0][:9].reshape(3, 3)
    axes = nearest_axes(matrix)
    scales = np.abs(matrix[axes != 0])
    offset = np.zeros(3) if bias is None else bias
    guesses = [
        np.eye(3),
        axes,
        axes * np.pi / 180,
        axes * np.median(scales),
        axes * scales[:, None],
    ]

    def cost(guess: Array) -> float:
        return rms(
            np.minimum(abs(intervals.residuals(Correction(guess, offset), Correction())[1]), 5)
        )

    costs = np.array([cost(guess) for guess in guesses]) * 1.1 ** np.arange(len(guesses))
    if costs.min() < _WRONG_AXES:
        return Correction(guesses[costs.argmin()], offset)
    # In violent motion the regression sees mostly centripetal force, so try every wiring.
    orders = itertools.permutations(np.eye(3))
    wirings = [np.diag(s) @ o for o in orders for s in itertools.product((1, -1), repeat=3)]
    return Correction(min(guesses + wirings, key=cost), offset)


class Problem:
    """Robust least squares by Gauss-Newton. Once built, it is linearised about its solution."""

    def __init__(self, intervals: Intervals, guess: Correction, with_bias: bool) -> None:
        self._intervals, self._guess = intervals, guess
        self._free = np.ones(len(_UNITS), bool)
        self._free[GYRO_BIAS] = with_bias
        moving, everything = intervals.moving, np.ones(len(intervals.moving), bool)
        kinds = np.concatenate([moving, np.repeat(moving[intervals.first], 3)])
        self._scatter, x = np.where(kinds, 0.3, 0.1), np.zeros(len(_UNITS))
        for _ in range(_ROUNDS):
            self._linearise(x)
            x = self._solve(everything, self._free)[0]
            left = abs(self._offset + self._jacobian @ x)
            for kind, least in enumerate(_LEAST_SCATTER):
                if np.sum(rows := kinds == kind) >= 4 * _FEWEST:
                    self._scatter[rows] = max(least, 1.5 * float(np.percentile(left[rows], 68)))
        self._linearise(self._determined(everything)[0])

    def fit(self, used: Mask) -> InertialFit:
        """Fit on the intervals that are `used`. What they do not determine stays at the guess."""
        x, fitted, stddevs = self._determined(used)
        return InertialFit(*self._corrections(x), fitted, stddevs * _UNITS)

    def _determined(self, used: Mask) -> tuple[Array, Mask, Array]:
        x, stddevs = self._solve(used, self._free)
        fitted = self._free & (stddevs < np.maximum(1, abs(x) / _SIGNIFICANT))
        return self._solve(used, fitted)[0], fitted, stddevs

    def _corrections(self, x: Array) -> tuple[Correction, Correction]:
        x, guess = x * _UNITS, self._guess
        matrix = (np.eye(3) + x[MATRIX].reshape(3, 3)) @ guess.matrix
        bias = guess.bias + np.linalg.solve(guess.matrix, x[GYRO_BIAS])
        return Correction(matrix, bias), Correction(np.diag(1 + x[ACCEL_SCALE]), x[ACCEL_BIAS])

    def _linearise(self, x: Array) -> None:
        def residuals(x: Array) -> Array:
            excess, moved = self._intervals.residuals(*self._corrections(x))
            return np.concatenate([excess, moved.ravel()])

        here, nudges = residuals(x), 0.01 * np.eye(len(x))
        self._jacobian = np.zeros((len(here), len(x)))
        for i in np.flatnonzero(self._free):
            self._jacobian[:, i] = (residuals(x + nudges[i]) - here) / nudges[i, i]
        self._offset = here - self._jacobian @ x

    def _solve(self, used: Mask, free: Mask) -> tuple[Array, Array]:
        """Give the unknowns and their σ, with Huber's weights on outliers."""
        pairs = used[self._intervals.first] & used[self._intervals.second]
        rows = np.concatenate([used, np.repeat(pairs, 3)])
        a = (self._jacobian * free / self._scatter[:, None])[rows]
        b, weights = (self._offset / self._scatter)[rows], np.ones(rows.sum())
        for _ in range(10):
            covariance = np.linalg.inv(a.T * weights @ a + np.eye(len(free)) / _PRIOR**2)
            x = -covariance @ (a.T @ (weights * b))
            weights = 2 / np.maximum(2, abs(a @ x + b))
        # Windows overlap, and their errors are not independent.
        return x, 1.5 * np.sqrt(np.diag(covariance))
