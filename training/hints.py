"""The part of the loss that comes from a lesson's hints."""

from __future__ import annotations

from typing import get_args

import numpy as np
from numpy.typing import NDArray

from quat_attitude.core.logarithm import NEPER
from quat_attitude.core.q24 import SQUARE
from quat_attitude.core.scalar import ONE
from quat_attitude.engine.checkpoint import FROM_FIELD, FROM_GNSS, FROM_MAP
from quat_attitude.floats import Array, inverse, product

from .rollout import Rollout
from .simulator import ALLOWED
from .simulator.run import Run, When

_WEIGHT = 0.4
_FIRST_WINDOWS = 0.1  # what is decided in them cannot be undone, so each has this much more


def hinted(run: Run, rollout: Rollout, squares: Array) -> tuple[float, Array]:
    """Give the cost of the outputs that stray from the hints, and its slopes in them.

    `squares` are the square errors, by window and report.
    """
    outputs = rollout.steps["outputs"] / NEPER
    cost, slopes, holds = 0.0, np.zeros_like(outputs), _conditions(run, rollout, squares)
    first = np.arange(len(outputs)) < 4
    for hint in run.hints:
        given, rows = outputs[:, hint.output], holds[hint.when]
        strays = (given - given.clip(hint.least, hint.most)) * rows
        # What is asked of a few windows counts for more in each.
        weights = _WEIGHT * (1 / np.sqrt(len(rows) * (rows.sum() + 10)) + _FIRST_WINDOWS * first)
        sizes = np.hypot(1, strays)
        cost += float(weights @ (sizes - 1))
        slopes[:, hint.output] += weights * strays / sizes
    return cost, slopes


def _conditions(run: Run, rollout: Rollout, squares: Array) -> dict[When, NDArray[np.bool_]]:
    """Tell in which windows each holds."""
    stamp_ns = run.stamp_ns[rollout.rows]
    tilting, turning = _rates(stamp_ns, run.truth[rollout.rows].astype(float))
    _, estimated = _rates(stamp_ns, rollout.steps["attitude"] / ONE)
    started = stamp_ns >= run.moving_ns
    still = (tilting + turning < 0.002) & (stamp_ns > run.stamp_ns[0] + 2e9)
    late = stamp_ns > run.moving_ns + 10e9
    wrong = {name: np.isin(stamp_ns, run.wrong_ns.get(name, [])) for name in get_args(When)}
    own = rollout.steps["variances"] / SQUARE
    beyond_3_sigma = squares > 9 * own + 0.04
    faulty = {word.split()[1] for word in run.words if word.startswith("fault:")}
    simulated = run.words[0] not in ALLOWED
    return wrong | {
        "healthy mag": np.full(len(late), simulated and "mag" in run.aids.keys() - faulty),
        "healthy reference": np.full(len(late), "reference" in run.aids.keys() - faulty),
        "right east": (squares[:, FROM_GNSS] < 0.03) & (own[:, FROM_GNSS] < 0.1) & late,
        "wrong east": beyond_3_sigma[:, FROM_GNSS] & faulty.isdisjoint({"world_velocity", "fix"}),
        "wrong iron": beyond_3_sigma[:, FROM_FIELD] & ~wrong["mag"] & simulated,
        "wrong map": beyond_3_sigma[:, FROM_MAP] & ~wrong["reference"],
        "waiting": ~started,
        "early": started & ~late,
        "late": late,
        "always": np.ones_like(started),
        "first": stamp_ns < run.stamp_ns[0] + 3e8,
        "started": started,
        "still": still,
        "settled": still & (estimated < 0.15) & (stamp_ns > run.stamp_ns[0] + 25e9),
        "drifting": still & (estimated > 0.3),
        "turning": started & (turning > 0.08),
        "turning fast": started & (turning > 2.5),
        "read as a turn": estimated > 0.08,
        "tilting": started & (tilting > 0.1),
    }


def _rates(stamp_ns: NDArray[np.int64], wxyz: Array) -> tuple[Array, Array]:
    """Give the sizes of the rates about level axes and about the vertical, in °/s."""
    per_second = np.degrees(1e9 / np.diff(stamp_ns, prepend=0))
    _, x, y, z = 2 * per_second * product(wxyz, inverse(np.roll(wxyz, 1, axis=0))).T
    return np.hypot(x, y), np.abs(z)
