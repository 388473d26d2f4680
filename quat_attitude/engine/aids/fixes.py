"""A velocity from GNSS positions.

Fixes are averaged over intervals. The displacement from one mean to the next gives a velocity.
A jump in position corrupts two velocities at most.
"""

from typing import Final

from quat_attitude.core import vector
from quat_attitude.core.scalar import MILLISECOND, ONE, SECOND, mul, mul_wide, shift
from quat_attitude.core.trig import sin_cos
from quat_attitude.core.vector import Vec
from quat_attitude.core.word import i64
from quat_attitude.engine.aids.readings import LONGEST_STEP_NS, Readings
from quat_attitude.engine.aids.velocity import UNMEASURED
from quat_attitude.engine.inputs import GLOBE

_INTERVAL_NS: Final[i64] = 950 * MILLISECOND  # at the least
_REPEATED_NS: Final[i64] = 1500 * MILLISECOND  # a driver may send a fix again until it has the next
_FASTEST: Final[i64] = 250 << 20  # m/s
_VARIANCE_RATIO: Final = 50  # s²: a fix's variance divided by the velocity's

# WGS 84.
_EQUATOR: Final[i64] = 40_075_017 * 128  # Q2.30: Q20 metres for 1/8 of a count of longitude
_FLATTENING: Final[i64] = ONE // 298


class Fixes:
    """Times are on the receiver's clock. Positions are east, north and up, in Q20 metres."""

    def __init__(self) -> None:
        self.fix: Vec = (0, 0, 0)  # the last, as in a Reading
        self.fix_ns: i64 = 0
        self.position: Vec = (0, 0, 0)  # of that fix, from the last interval's mean
        self.interval = Readings()
        self.intervals: i64 = 0  # completed since the last restart
        self.mean_ns: i64 = 0  # the mean time of the last interval
        self.end_ns: i64 = 0

        self.velocity: Vec = (0, 0, 0)
        self.variances: Vec = (0, 0, 0)  # of the velocity, from those of the fixes
        self.stated: Vec = (0, 0, 0)  # the last three intervals' horizontal variances
        self.length_ns: i64 = 0  # that the velocity is averaged over

    def age_ns(self) -> i64:
        """Give the time from the middle of the velocity's span to the last fix."""
        return self.fix_ns - self.mean_ns + self.length_ns // 2

    def take(self, time_ns: i64, fix: Vec, variances: Vec) -> bool:
        """Add a fix, and tell whether it gives a new velocity."""
        step_ns = time_ns - self.fix_ns
        if step_ns == 0 or (0 < step_ns < _REPEATED_NS and vector.equal(fix, self.fix)):
            return False
        displacement = _displacement(self.fix, fix)
        self.fix, self.fix_ns = fix, time_ns
        if 0 < step_ns <= LONGEST_STEP_NS and vector.largest(displacement) < 3 * _FASTEST:
            self.position = vector.saturate(vector.add(self.position, displacement), 8 * _FASTEST)
        else:
            self.interval.clear()
            self.intervals = 0
        self.interval.add(time_ns, self.position, vector.zero())
        if self.intervals > 0 and time_ns - self.end_ns < _INTERVAL_NS:
            return False
        mean, mean_ns = self.interval.mean(), self.interval.time_ns()
        self.interval.clear()
        if self.intervals > 0:
            self.length_ns = max(mean_ns - self.mean_ns, MILLISECOND)
            self.velocity = vector.divided(vector.times(mean, SECOND), self.length_ns)
        self.position, self.mean_ns, self.end_ns = vector.sub(self.position, mean), mean_ns, time_ns
        self.intervals += 1
        # Most of a fix's error is slow, and cancels. But fixes jump when their variance changes.
        east, north, up = vector.divided(variances, _VARIANCE_RATIO)
        now, before = max(variances[0], variances[1]), self.stated
        self.stated = (now, before[0], before[1]) if self.intervals > 1 else vector.uniform(now)
        jump = min(max(self.stated) - min(self.stated), UNMEASURED // 4)
        self.variances = east + jump, north + jump, up if mean[2] != 0 else 0
        return self.intervals > 1 and vector.largest(self.velocity) < _FASTEST


def _displacement(start: Vec, end: Vec) -> Vec:
    """Give the displacement between two fixes that are near each other."""
    north = end[0] - start[0]
    east = ((end[1] - start[1] + GLOBE // 2) & (GLOBE - 1)) - GLOBE // 2
    sin, cos = sin_cos(shift(start[0] + end[0], 9))
    f_sin2 = mul(_FLATTENING, mul(sin, sin))
    return (
        _metres(mul_wide(east, mul(cos, ONE + f_sin2))),
        _metres(mul_wide(north, ONE - 2 * _FLATTENING + 3 * f_sin2)),
        end[2] - start[2],
    )


def _metres(angle: i64) -> i64:
    return mul_wide(8 * angle, _EQUATOR)
