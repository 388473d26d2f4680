"""What training lowers, and its slopes in what the filter reports.

Accuracy is the logarithm of a run's mean square error, so that every run counts alike. Honesty is
the negative log-likelihood of the errors under the published σ, with long tails. Columns are the
five reports of the engine: tilt, and yaw in four frames.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from quat_attitude.core.logarithm import NEPER
from quat_attitude.core.q24 import SQUARE, UNIT
from quat_attitude.core.scalar import ONE
from quat_attitude.engine.checkpoint import FROM_GNSS, FROM_START, REPORTS, UNMODELLED
from quat_attitude.engine.network import PUBLISHED
from quat_attitude.floats import Array, inverse, product, wrapped
from quat_attitude.wire.edge import PER_RADIAN

from .hints import hinted
from .rollout import Rollout
from .simulator import Run
from .simulator.rotations import yaw_of

_IMPORTANCE = np.array([1, 0.75, 0.3, 0.3, 0.25])
_HONESTY = 0.5
# The noises serve accuracy first, since σ has outputs of its own. But those cannot add up a drift.
_HONESTY_IN_NOISES = np.array([0.35, 0.8, 0.35, 0.35, 0.35])
_TRUTH_ERRORS = np.array([1, 3, 4, 4, 3])  # for each of the truth's error in tilt
_TAIL = np.array([150, 50, 30, 30, 30])  # the χ² beyond which only an error's logarithm counts
_LOST = 0.1**2  # the square error from which a heading's own variance should show it
_CONSISTENCY = 0.05
_UNKNOWN = np.pi**2 / 3
_TILT_TWICE = [0, *range(REPORTS)]  # from reports to rows of the tape
_HALVES = np.array([0.5, 0.5, 1, 1, 1, 1])


@dataclass
class Loss:
    accuracy: Array  # for each report; NaN where the run has none
    honesty: float
    by_value: Array  # the slope in each window's rows of the tape,
    by_variance: Array  # in their variances,
    by_output: Array  # and in the noise model's outputs

    def total(self) -> float:
        return float(np.nansum(_IMPORTANCE * self.accuracy)) + self.honesty


def errors(run: Run, rollout: Rollout) -> Array:
    """Give those of each row of the tape, in radians. They are NaN where there is no telling."""
    steps, rows = rollout.steps, rollout.rows
    level = product(steps["frame"] / ONE, steps["attitude"] / ONE)
    w, x, y, z = product(level, inverse(run.truth[rows].astype(float))).T
    yaw = 2 * np.arctan2(z, w)
    drift = yaw + steps["yaw"][:, 0] / PER_RADIAN
    seen = np.isfinite(drift)
    start = drift[seen][:1] if rollout.whole else -yaw_of(run.truth[0])
    drift[seen] = np.nan if rollout.taken_over else np.unwrap(wrapped(drift[seen] - start))

    (east_x, east_y, _), (field_x, field_y, _) = steps["east"].T, steps["field"].T
    map_yaw = run.map_yaw[rows] if isinstance(run.map_yaw, np.ndarray) else run.map_yaw
    frames = np.arctan2(east_y, east_x), np.arctan2(-field_x, field_y), steps["map"][:, 0] / UNIT
    headings = wrapped(yaw[:, None] - np.transpose(frames) - np.outer(map_yaw, [0, 0, 1]))
    headings[steps["variances"][:, FROM_GNSS:] >= 4096 * SQUARE] = np.nan
    return np.column_stack([2 * (w * x - y * z), 2 * (w * y + x * z), drift, headings])


def loss(run: Run, rollout: Rollout) -> Loss:
    steps, error = rollout.steps, errors(run, rollout)
    counts = np.isfinite(error[:, 1:]) * steps["trusted"] / len(steps)
    error, floors = np.nan_to_num(error), (run.truth_error * _TRUTH_ERRORS) ** 2
    squares = np.column_stack([np.mean(error[:, :2] ** 2, axis=1), error[:, 2:] ** 2])
    outputs = steps["outputs"][:, PUBLISHED:].reshape(-1, REPORTS, 2) / NEPER
    factors, omitted = (
        np.exp(outputs[..., 0] / 4),
        np.exp(outputs[..., 1]) * np.square(UNMODELLED) / 1e12,
    )
    own = steps["variances"] / SQUARE
    published = factors * own + omitted

    # The first seconds count for little, and a heading that is known to be unknown too.
    age = (run.stamp_ns[rollout.rows] - run.stamp_ns[0]) / 1e9
    weights = counts * np.minimum(age / 10, 1)[:, None] ** 2
    unknown = (1 + np.minimum(published, 1) / 0.1) * (1 + squares / 0.1)
    weights[:, FROM_GNSS:] /= unknown[:, FROM_GNSS:]
    shares = weights.sum(axis=0)
    mean_squares = np.sum(weights * squares, axis=0) / (shares + 1e-12) + floors
    by_value = (2 * _IMPORTANCE * weights / mean_squares)[:, _TILT_TWICE] * _HALVES * error
    by_value[:, FROM_GNSS + 1] *= np.minimum(np.hypot(*steps["east"].T[:2]) / UNIT / 0.3, 1)
    accuracy = np.where(shares > 0, shares * np.log(mean_squares / floors), np.nan)

    squares[:, FROM_START] = wrapped(error[:, FROM_START + 1]) ** 2
    bounded = 1 / (1 + published / _UNKNOWN)
    weights = _HONESTY * _IMPORTANCE * counts
    honesty, by_published = _likelihood(squares, published * bounded, floors, weights)
    by_published *= bounded**2
    # A filter that is sure of a wrong heading never corrects it, whatever σ it publishes.
    weights = _CONSISTENCY * counts * (np.arange(REPORTS) >= FROM_GNSS)
    consistency, by_own = _likelihood(squares, own, np.full(REPORTS, _LOST), weights)
    by_variance = (_HONESTY_IN_NOISES * by_published * factors + by_own)[:, _TILT_TWICE] * _HALVES

    strayed, by_output = hinted(run, rollout, squares)
    by_factor = by_published[..., None] * np.stack([factors * own / 4, omitted], axis=2)
    by_output[:, PUBLISHED:] += by_factor.reshape(len(steps), -1)
    return Loss(accuracy, honesty + consistency + strayed, by_value, by_variance, by_output)


def _likelihood(
    squares: Array, stated: Array, floors: Array, weights: Array
) -> tuple[float, Array]:
    """Give the negative log-likelihood, and its slopes in the stated variances."""
    variances = stated + floors
    chi2 = 2 * squares / variances  # doubled, to err on the side of caution
    total = np.sum(weights * (np.log(variances / floors) + _TAIL * np.log1p(chi2 / _TAIL)))
    return float(total), weights * (1 - chi2 / (1 + chi2 / _TAIL)) / variances
