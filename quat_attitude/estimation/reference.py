"""Heading from an outside reference, such as SLAM, which may be late or wrong."""

from typing import Final

from quat_attitude.core import quaternion, vector
from quat_attitude.core.interpolation import nlerp
from quat_attitude.core.quaternion import Quat
from quat_attitude.core.scalar import (
    MILLISECOND,
    ONE,
    SECOND,
    clamp,
    magnitude,
    mul,
    mul_wide,
    share,
    sqrt,
)
from quat_attitude.core.trig import from_radians, to_radians, wrap
from quat_attitude.core.word import i64
from quat_attitude.estimation.covariance import Covariance, State, Transition
from quat_attitude.estimation.drift import Drift

USED: Final = 0
UNTIMELY: Final = 1
OUTLIER: Final = 2
REALIGNED: Final = 3

GATE: Final = 4  # standard deviations
_OFFSET: Final = 0
_RATE: Final = 1
_PATIENCE_NS: Final = 2 * SECOND
_SAME_OUTLIER: Final = ONE // 10  # rad, beyond the gate
_SPACING_NS: Final = 25 * MILLISECOND
_MOMENTS: Final = 24


class Moment:
    def __init__(self) -> None:
        self.time_ns: i64 = 0
        self.attitude: Quat = (ONE, 0, 0, 0)


class History:
    """The gyro's own attitude over the last 0.6 s, for bringing a late reference up to date."""

    def __init__(self) -> None:
        self.moments = [Moment() for _ in range(_MOMENTS)]
        self.count: i64 = 0
        self.due_ns: i64 = 0

    def remember(self, time_ns: i64, attitude: Quat) -> None:
        moment = self.moments[self.count % _MOMENTS]
        moment.time_ns, moment.attitude = time_ns, attitude
        self.count += 1
        self.due_ns = time_ns + _SPACING_NS

    def forget(self) -> None:
        self.count = self.due_ns = 0

    def at(self, time_ns: i64, now_ns: i64, now: Quat) -> Quat | None:
        """Give the attitude at a past time, or None if that is too long ago."""
        later_ns, later = now_ns, now
        for back in range(min(self.count, _MOMENTS)):
            moment = self.moments[(self.count - 1 - back) % _MOMENTS]
            if moment.time_ns <= time_ns:
                fraction = share(time_ns - moment.time_ns, later_ns - moment.time_ns)
                return nlerp(moment.attitude, later, fraction)
            later_ns, later = moment.time_ns, moment.attitude
        return None


class _OffsetGrowth(Transition):
    def __init__(self, seconds: i64) -> None:
        self.seconds = seconds

    def advance(self, error: State) -> State:
        (offset, rate, _), b, c, d, e = error
        return (offset + mul_wide(rate, self.seconds), rate, 0), b, c, d, e


class ReferenceHeading:
    """Follows the reference frame's yaw offset from the level frame, and its rate of change."""

    def __init__(self) -> None:
        self.started = False
        self.covariance = Covariance(2)
        self.offset: i64 = 0  # binary angle
        self.rate: i64 = 0
        self.outliers: i64 = 0  # in a row, and in agreement with one another
        self.outlier: i64 = 0
        self.outliers_since_ns: i64 = 0

    def predict(self, drift: Drift) -> None:
        self.covariance.propagate(_OffsetGrowth(drift.seconds), [_OFFSET])
        self.offset = wrap(self.offset + from_radians(mul(self.rate, drift.seconds)))
        self.lose_yaw(drift.yaw_variance)
        self.rate = drift.widen(self.covariance, _RATE, self.rate)

    def lose_yaw(self, variance: i64) -> None:
        self.covariance.widen(_OFFSET, variance, ONE)

    def variance(self) -> i64:
        return self.covariance.variance(_OFFSET)

    def measure(self, difference: Quat, variance: i64, now_ns: i64, drift_sigma: i64) -> i64:
        """Take the rotation from the level frame to the reference's, and give a verdict."""
        offset = wrap(quaternion.twist(difference))
        if not self.started:
            self.started = True
            self._align(offset, variance, drift_sigma)
            return USED
        residual = to_radians(wrap(offset - self.offset))
        gate = GATE * sqrt(self.variance() + variance)
        if magnitude(residual) <= gate:
            self.outliers = 0
            self.covariance.measure(_OFFSET, residual, variance)
            step, rate, _ = vector.saturate(self.covariance.take_correction()[0], 4 * ONE)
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
        self._align(offset, variance, drift_sigma)
        return REALIGNED

    def _align(self, offset: i64, variance: i64, drift_sigma: i64) -> None:
        self.offset, self.outliers = offset, 0
        self.covariance.reopen(_OFFSET, sqrt(variance))
        self.covariance.reopen(_RATE, min(drift_sigma, ONE // 8))
