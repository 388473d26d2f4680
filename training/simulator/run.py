"""One training run, and what a link does to its rows."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from quat_attitude.floats import Array

# Handovers: from a checkpoint, from that of other weights, from an old one that has no velocity,
# and from a state file.
RESUMED, MIGRATED, OLD, RECALLED = "resumed", "migrated", "old", "recalled"

When = Literal[
    "always",
    "first",  # window
    "still",
    "settled",  # still, as the estimate is, and past the filter's first corrections
    "drifting",  # still, while the estimate turns
    "turning",
    "turning fast",  # beyond any calibrated gyro's bias
    "read as a turn",  # the estimate turns
    "tilting",
    "waiting",
    "started",  # once the platform has stopped waiting
    "early",  # for some seconds from then
    "late",  # and after those
    "mag",  # while that aid's reading is of no use
    "reference",
    "right east",  # the filter has found north
    "wrong east",  # it is sure of a wrong north, though the receiver is healthy
    "wrong iron",  # likewise, though the magnetometer is of use
    "wrong map",  # likewise, the reference
    "healthy mag",  # it has no fault, though it may have iron
    "healthy reference",
    "field changing",  # slowly, by something near the magnetometer
]


class Hint(NamedTuple):
    """Bounds that one of the noise model's outputs should keep to."""

    output: int
    least: float = -np.inf
    most: float = np.inf
    when: When = "always"


@dataclass
class Run:
    """What the estimator is given, and the truth.

    Each aid has a row for each stamp, which is NaN where there is no reading:

    - `mag`: N×3, in tesla.
    - `speed`: N×1 along x, N×3, or N×7 with a yaw rate of 0 and stated variances (0: unstated).
    - `world_velocity`: N×3 in ENU, or N×6 with variances.
    - `fix`: N×3, latitude and longitude in degrees, and altitude; or N×7 with status and variances.
    - `reference`: N×4, or N×7 with variances about x, y and z (0: unstated; 1e6: not measured).
    - `command`: N×3, the body rates that the controller commands.
    """

    stamp_ns: NDArray[np.int64]
    gyro: NDArray[np.float32]
    accel: NDArray[np.float32]
    truth: NDArray[np.float32]  # wxyz, the IMU in ENU; NaN where unseen
    aids: dict[str, Array]
    settings: dict[str, object]
    map_yaw: float | Array  # rad: a healthy reference is Rz(map_yaw) · truth
    truth_error: float  # rad
    words: list[str]  # the platform, then its conditions and faults
    hints: tuple[Hint, ...] = ()
    moving_ns: int = 0  # the stamp from which the platform has stopped waiting
    wrong_ns: dict[str, NDArray[np.int64]] = field(default_factory=dict)  # stamps, by aid
    handover: str = ""  # how another filter takes over halfway, if one must

    def rows(self, kept: slice | NDArray[np.bool_]) -> Run:
        return replace(
            self,
            stamp_ns=self.stamp_ns[kept],
            gyro=self.gyro[kept],
            accel=self.accel[kept],
            truth=self.truth[kept],
            aids={name: values[kept] for name, values in self.aids.items()},
            map_yaw=self.map_yaw[kept] if isinstance(self.map_yaw, np.ndarray) else self.map_yaw,
        )


def thinned(run: Run, rng: np.random.Generator) -> Run:
    """Lower the rate of half of the runs, by averaging or by dropping samples."""
    factor, averaged = int(rng.choice([1, 1, 1, 1, 2, 3, 5, 10])), rng.random() < 0.6
    period = factor * np.median(np.diff(run.stamp_ns)) / 1e9
    if factor == 1 or period > (0.21 if averaged else 0.055):
        return run
    end = len(run.stamp_ns) // factor * factor
    thin = run.rows(slice(factor - 1, end, factor))
    if averaged:
        thin.gyro = run.gyro[:end].reshape(-1, factor, 3).mean(axis=1)
        thin.accel = run.accel[:end].reshape(-1, factor, 3).mean(axis=1)
    for name, values in run.aids.items():
        received = np.where(np.isfinite(values[:end, 0]), np.arange(end), -1)
        newest = received.reshape(-1, factor).max(axis=1)
        thin.aids[name] = np.where(newest[:, None] >= 0, values[newest], np.nan)
    return thin


def stamped_badly(run: Run, rng: np.random.Generator) -> Run:
    """Stamp the samples as they arrive, by a clock that may be off by a per cent or two."""
    elapsed, period = run.stamp_ns - run.stamp_ns[0], np.median(np.diff(run.stamp_ns))
    waits = rng.uniform(0, rng.uniform(0.2, 0.9) * min(period, 2e7), len(elapsed))
    elapsed = elapsed * (1 + rng.choice([0, 0.008]) * rng.normal()) + waits
    stamp_ns = run.stamp_ns[0] + elapsed.astype(np.int64)
    wrong = {name: stamp_ns[np.isin(run.stamp_ns, each)] for name, each in run.wrong_ns.items()}
    return replace(run, stamp_ns=stamp_ns, wrong_ns=wrong)


def started_midway(run: Run, rng: np.random.Generator) -> Run:
    """Start the node in the motion's first seconds, as often as not while it gains speed."""
    later_ns = int(rng.choice([rng.uniform(-1, 2), rng.uniform(2, 7)]) * 1e9)
    run = run.rows(run.stamp_ns >= run.moving_ns + later_ns)
    return replace(run, moving_ns=int(run.stamp_ns[0]))


def with_gap(run: Run, rng: np.random.Generator) -> Run:
    """Drop every input for 1, 5 or 30 s."""
    t = (run.stamp_ns - run.stamp_ns[0]) / 1e9
    start = rng.uniform(0.1, 0.5) * t[-1]
    return run.rows((t < start) | (t >= start + rng.choice([1, 5, 30])))
