"""An aid's readings since the last correction."""

from typing import Final

from quat_attitude.core import matrix, vector
from quat_attitude.core.scalar import MILLISECOND, div
from quat_attitude.core.vector import Mat, Vec
from quat_attitude.core.word import i64
from quat_attitude.engine.intake.stuck import StuckDetector

# A stamp that lags or leads the IMU's by more than these is on another clock, such as GNSS time.
_LATEST_NS: Final[i64] = 750 * MILLISECOND
_EARLIEST_NS: Final[i64] = 100 * MILLISECOND
_MOST_READINGS: Final = 1 << 12

LONGEST_STEP_NS: Final[i64] = 2500 * MILLISECOND  # a longer gap may make an aid silent


class Readings:
    """Their errors are strongly correlated, so the mean keeps the variance of one reading."""

    def __init__(self) -> None:
        self.count: i64 = 0
        self.total: Vec = (0, 0, 0)
        self.rotations: Mat = matrix.zero()  # the sum of each reading's Q24 rotation
        self.total_ns: i64 = 0  # the sum of their times since the first
        self.first_ns: i64 = 0
        self.variances: Vec = (0, 0, 0)  # of the last; 0 where unstated
        self.stuck = StuckDetector(0)

    def add(self, time_ns: i64, values: Vec, variances: Vec) -> None:
        if self.count in (0, _MOST_READINGS):
            self.count, self.total, self.total_ns, self.first_ns = 0, vector.zero(), 0, time_ns
            self.rotations = matrix.zero()
        self.count += 1
        self.total = vector.add(self.total, values)
        self.total_ns += time_ns - self.first_ns
        self.stuck.follow(values, 0)
        self.variances = variances

    def add_rotation(self, rotation: Mat) -> None:
        self.rotations = matrix.add(self.rotations, rotation)

    def mean_rotation(self) -> Mat:
        return matrix.divided(self.rotations, self.count)

    def clear(self) -> None:
        self.count = 0

    def mean(self) -> Vec:
        return vector.divided(self.total, self.count)

    def time_ns(self) -> i64:
        return self.first_ns + div(self.total_ns, self.count)


def taken_at(now_ns: i64, late_ns: i64) -> i64:
    """Give a reading's time: by its stamp if that is plausible, and otherwise now."""
    return now_ns - late_ns if -_EARLIEST_NS < late_ns < _LATEST_NS else now_ns
