"""Heading from an outside reference, such as SLAM, which may be late or wrong."""

from typing import Final

from quat_attitude.core import matrix, quaternion
from quat_attitude.core.quaternion import Quat
from quat_attitude.core.scalar import (
    ONE,
    SECOND,
    clamp,
    magnitude,
    mul,
    sqrt,
)
from quat_attitude.core.trig import from_radians, to_radians, wrap
from quat_attitude.core.word import i64
from quat_attitude.engine.estimation.heading.drift import Drift
from quat_attitude.engine.estimation.kalman import (
    Kalman,
    state,
)

USED: Final = 0
OUTLIER: Final = 1
REALIGNED: Final = 2

GATE: Final = 4  # standard deviations
_OFFSET: Final = 0
_RATE: Final = 3  # a block of its own, since one drives the other
_PATIENCE_NS: Final[i64] = 2 * SECOND
_SAME_OUTLIER: Final[i64] = ONE // 10  # rad, beyond the gate


class ReferenceHeading:
    """Follows the reference frame's yaw offset from the level frame, and its rate of change."""

    def __init__(self) -> None:
        self.started = False
        self.kalman = Kalman(_RATE + 1)
        self.offset: i64 = 0  # binary angle
        self.rate: i64 = 0
        self.outliers: i64 = 0  # in a row, and in agreement with one another
        self.outlier: i64 = 0
        self.outliers_since_ns: i64 = 0

    def predict(self, drift: Drift) -> None:
        self.kalman.couple(_OFFSET, _RATE, matrix.single(0, 0, drift.seconds))
        self.offset = wrap(self.offset + from_radians(mul(self.rate, drift.seconds)))
        self.lose_yaw(drift.yaw_variance)
        self.rate = drift.widen(self.kalman, _RATE, self.rate)

    def lose_yaw(self, variance: i64) -> None:
        self.kalman.widen(_OFFSET, variance, ONE)

    def variance(self) -> i64:
        return self.kalman.variance(_OFFSET)

    def measure(self, difference: Quat, variance: i64, now_ns: i64, drift_stddev: i64) -> i64:
        """Take the rotation from the level frame to the reference's, and give a verdict."""
        offset = wrap(quaternion.twist(difference))
        if not self.started:
            self.align(offset, variance, drift_stddev)
            return USED
        residual = to_radians(wrap(offset - self.offset))
        gate = GATE * sqrt(self.variance() + variance)
        if magnitude(residual) <= gate:
            self.outliers = 0
            self.kalman.measure(state(_OFFSET), residual, variance)
            step, rate = self.kalman.take(_OFFSET)[0], self.kalman.take(_RATE)[0]
            self.offset = wrap(self.offset + from_radians(step))
            self.rate = clamp(self.rate + rate, ONE // 2)
            return USED
        scatter = magnitude(to_radians(wrap(offset - self.outlier)))
        if self.outliers == 0 or scatter > gate + _SAME_OUTLIER:
            self.outliers, self.outliers_since_ns = 0, now_ns
        self.outliers += 1
        self.outlier = offset
        if self.outliers < 3 or now_ns - self.outliers_since_ns < _PATIENCE_NS:
            return OUTLIER
        self.align(offset, variance, drift_stddev)
        return REALIGNED

    def align(self, offset: i64, variance: i64, drift_stddev: i64) -> None:
        self.started, self.offset, self.outliers = True, offset, 0
        self.kalman.reopen(_OFFSET, sqrt(variance))
        self.kalman.reopen(_RATE, min(drift_stddev, ONE // 8))
