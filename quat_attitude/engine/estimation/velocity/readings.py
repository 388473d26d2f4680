"""The velocity readings that have come since the last correction."""

from typing import Final

from quat_attitude.core import vector
from quat_attitude.core.scalar import SECOND, div
from quat_attitude.core.vector import Vec
from quat_attitude.core.word import i64
from quat_attitude.engine.estimation.motion import SPEED_ONE
from quat_attitude.engine.estimation.window import Window

UNMEASURED: Final[i64] = 100 * SPEED_ONE * SPEED_ONE  # a variance from here up says nothing

_SILENCE_NS: Final[i64] = 5 * SECOND // 2
_MOST_READINGS: Final = 1 << 12


class Readings:
    """Their errors are much alike, so the mean is no surer than one of them."""

    def __init__(self) -> None:
        self.count: i64 = 0
        self.total: Vec = (0, 0, 0)  # Q12.20 m/s
        self.total_ns: i64 = 0  # how long after the first each was taken
        self.first_ns: i64 = 0
        self.variances: Vec = (0, 0, 0)  # Q40, of the last one; 0 where unstated
        self.silent_ns: i64 = _SILENCE_NS

    def add(self, time_ns: i64, velocity: Vec, variances: Vec) -> None:
        """Take a reading. One that measures other axes than those before it replaces them."""
        other_axes = not vector.equal(measured(variances), measured(self.variances))
        if self.count in (0, _MOST_READINGS) or other_axes:
            self.count, self.total, self.total_ns, self.first_ns = 0, vector.zero(), 0, time_ns
        self.count += 1
        self.total = vector.add(self.total, velocity)
        self.total_ns += time_ns - self.first_ns
        self.variances, self.silent_ns = variances, 0

    def mean(self) -> Vec:
        return vector.divided(self.total, self.count)

    def time_ns(self) -> i64:
        return self.first_ns + div(self.total_ns, self.count)

    def heard(self) -> bool:
        return self.silent_ns < _SILENCE_NS

    def close(self, window: Window) -> None:
        self.count, self.silent_ns = 0, min(self.silent_ns + window.span_ns, _SILENCE_NS)


def variance_of(stated: i64, default_stddev: i64, least_stddev: i64) -> i64:
    """Give the variance to use for an axis, of which the driver may state none."""
    if stated > 0:
        return max(stated, least_stddev * least_stddev)
    return default_stddev * default_stddev


def measured(variances: Vec) -> Vec:
    """Give 1 for each axis that is measured, and 0 for the others."""
    x, y, z = variances
    return 1 if x < UNMEASURED else 0, 1 if y < UNMEASURED else 0, 1 if z < UNMEASURED else 0


def measures_level_speed(variances: Vec) -> bool:
    return min(variances[0], variances[1]) < UNMEASURED
