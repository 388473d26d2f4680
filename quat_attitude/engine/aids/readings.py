"""An aid's readings since the last correction."""

from typing import Final

from quat_attitude.core import matrix, vector
from quat_attitude.core.scalar import MILLISECOND, div
from quat_attitude.core.vector import Mat, Vec
from quat_attitude.core.word import i64
from quat_attitude.engine.intake.stuck import StuckWatch

# A stamp further than these from the IMU's is on another clock, such as a receiver's own.
_LATEST_NS: Final[i64] = 750 * MILLISECOND
_EARLIEST_NS: Final[i64] = 100 * MILLISECOND
_MOST_READINGS: Final = 1 << 12

LONGEST_STEP_NS: Final[i64] = 2500 * MILLISECOND  # between two readings of an aid that is heard


class Readings:
    """Their errors are much alike, so the mean is no surer than one of them."""

    def __init__(self) -> None:
        self.count: i64 = 0
        self.total: Vec = (0, 0, 0)
        self.turns: Mat = matrix.zero()  # the sum of a Q24 rotation that goes with each
        self.total_ns: i64 = 0  # how long after the first each was taken
        self.first_ns: i64 = 0
        self.variances: Vec = (0, 0, 0)  # of the last; 0 where unstated
        self.stuck = StuckWatch(0)

    def add(self, time_ns: i64, values: Vec, variances: Vec) -> None:
        if self.count in (0, _MOST_READINGS):
            self.count, self.total, self.total_ns, self.first_ns = 0, vector.zero(), 0, time_ns
            self.turns = matrix.zero()
        self.count += 1
        self.total = vector.add(self.total, values)
        self.total_ns += time_ns - self.first_ns
        self.stuck.follow(values, 0)
        self.variances = variances

    def add_turn(self, turn: Mat) -> None:
        self.turns = matrix.add(self.turns, turn)

    def mean_turn(self) -> Mat:
        return matrix.divided(self.turns, self.count)

    def clear(self) -> None:
        self.count = 0

    def mean(self) -> Vec:
        return vector.divided(self.total, self.count)

    def time_ns(self) -> i64:
        return self.first_ns + div(self.total_ns, self.count)


def taken_at(now_ns: i64, late_ns: i64) -> i64:
    """Give the time of a reading, which is now if its stamp cannot tell."""
    return now_ns - late_ns if -_EARLIEST_NS < late_ns < _LATEST_NS else now_ns
