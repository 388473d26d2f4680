"""A velocity from a receiver's positions.

Fixes are averaged over spells, and the way from one spell's mean to the next is a velocity.
A jump spoils two of those at most.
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

_SPELL_NS: Final[i64] = 950 * MILLISECOND  # at the least
_REPEATED_NS: Final[i64] = 1500 * MILLISECOND  # a driver may send a fix again until it has the next
_FASTEST: Final[i64] = 250 << 20  # m/s
_SLOWNESS: Final = 50  # s²: the variance of a fix over that of the velocity

# WGS 84.
_EQUATOR: Final[i64] = 40_075_017 * 128  # Q2.30: Q20 metres for an eighth of a unit of longitude
_FLATTENING: Final[i64] = ONE // 298


class Fixes:
    """Times are on the receiver's own clock. Places are east, north and up, in Q20 metres."""

    def __init__(self) -> None:
        self.fix: Vec = (0, 0, 0)  # the last, as in a Reading
        self.fix_ns: i64 = 0
        self.place: Vec = (0, 0, 0)  # of that, from the last spell's mean
        self.spell = Readings()
        self.spells: i64 = 0  # that have ended since it started
        self.mean_ns: i64 = 0  # of the last of them
        self.end_ns: i64 = 0

        self.velocity: Vec = (0, 0, 0)
        self.variances: Vec = (0, 0, 0)  # of that, by what the receiver states
        self.stated: Vec = (0, 0, 0)  # the level variance of the fix at the last three spells' ends
        self.length_ns: i64 = 0  # over which that is a mean

    def age_ns(self) -> i64:
        """Give how long before the last fix the velocity is of."""
        return self.fix_ns - self.mean_ns + self.length_ns // 2

    def take(self, time_ns: i64, fix: Vec, variances: Vec) -> bool:
        """Tell whether there is a new velocity."""
        step_ns = time_ns - self.fix_ns
        if step_ns == 0 or (0 < step_ns < _REPEATED_NS and vector.equal(fix, self.fix)):
            return False
        way = _way(self.fix, fix)
        self.fix, self.fix_ns = fix, time_ns
        if 0 < step_ns <= LONGEST_STEP_NS and vector.largest(way) < 3 * _FASTEST:
            self.place = vector.saturate(vector.add(self.place, way), 8 * _FASTEST)
        else:
            self.spell.clear()
            self.spells = 0
        self.spell.add(time_ns, self.place, vector.zero())
        if self.spells > 0 and time_ns - self.end_ns < _SPELL_NS:
            return False
        mean, mean_ns = self.spell.mean(), self.spell.time_ns()
        self.spell.clear()
        if self.spells > 0:
            self.length_ns = max(mean_ns - self.mean_ns, MILLISECOND)
            self.velocity = vector.divided(vector.times(mean, SECOND), self.length_ns)
        self.place, self.mean_ns, self.end_ns = vector.sub(self.place, mean), mean_ns, time_ns
        self.spells += 1
        # Most of a fix's error changes slowly. But where the stated error changes, fixes jump.
        east, north, up = vector.divided(variances, _SLOWNESS)
        now, before = max(variances[0], variances[1]), self.stated
        self.stated = (now, before[0], before[1]) if self.spells > 1 else vector.uniform(now)
        jump = min(max(self.stated) - min(self.stated), UNMEASURED // 4)
        self.variances = east + jump, north + jump, up if mean[2] != 0 else 0
        return self.spells > 1 and vector.largest(self.velocity) < _FASTEST


def _way(start: Vec, end: Vec) -> Vec:
    """Give the way between two fixes that are near each other."""
    north = end[0] - start[0]
    east = ((end[1] - start[1] + GLOBE // 2) & (GLOBE - 1)) - GLOBE // 2
    sin, cos = sin_cos(shift(start[0] + end[0], 9))
    bulge = mul(_FLATTENING, mul(sin, sin))
    return (
        _metres(mul_wide(east, mul(cos, ONE + bulge))),
        _metres(mul_wide(north, ONE - 2 * _FLATTENING + 3 * bulge)),
        end[2] - start[2],
    )


def _metres(angle: i64) -> i64:
    return mul_wide(8 * angle, _EQUATOR)
