"""What must hold whatever the noise model says: in the level frame, gravity points up.

A level acceleration leans the specific force by θ, and also lengthens it by θ²/2. A wrong tilt
only leans it. The lean that the length does not explain widens σ and, if it lasts, raises an alarm.
"""

from typing import Final

from quat_attitude.core import q24, vector
from quat_attitude.core.q24 import SQUARE, UNIT, micro
from quat_attitude.core.scalar import GRAVITY, approach, ratio, sqrt
from quat_attitude.core.vector import Vec
from quat_attitude.core.word import i64
from quat_attitude.engine.estimation.model import FASTEST, Motion, fall

# A cumulative sum of the lean beyond what is tolerated, in radian seconds, raises the alarm.
_TOLERATED: Final[i64] = UNIT // 5
_ALARM: Final[i64] = UNIT * 9 // 10

_STARTING: Final[i64] = 3 * UNIT  # seconds after the start or a gap, in which tilt may be anything
_SETTLING: Final[i64] = 8 * UNIT  # until then, the filter's σ explains a lean


class Watchdog:
    """Forces are in g, in the level frame."""

    def __init__(self) -> None:
        self.age: i64 = 0  # seconds
        self.once: Vec = (0, 0, UNIT)  # the force, smoothed
        self.force: Vec = (0, 0, UNIT)  # smoothed twice
        self.size: i64 = UNIT  # the mean of its size before smoothing
        self.excess: i64 = 0  # the recent share by which it has been larger than gravity
        self.agility: i64 = 0  # the same over minutes; such a body may accelerate downwards too
        self.lean: i64 = 0  # radians, that nothing explains
        self.forced: Vec = (0, 0, 0)  # the recent corrections of tilt, which may have hidden a lean
        self.cusum: i64 = 0
        self.variance: i64 = 0  # what that adds to the attitude's

    def alarmed(self) -> bool:
        return self.cusum > _ALARM

    def restart(self) -> None:
        """Start again after a turn that the gyro is known to have missed."""
        self.age = self.lean = 0

    def settle(self) -> None:
        """Carry on from a tilt that is trusted."""
        self.age = _SETTLING

    def level(self) -> None:
        """Start again from a tilt that gravity has just given."""
        self.age, self.lean = UNIT // 2, 0
        self.once = self.force = (0, 0, UNIT)

    def toppled(self, tilt_variance: i64) -> bool:
        """Tell whether tilt is too far off for a linear filter.

        That takes 30° with too little force up; or 9°, at once after a gap that has lost the tilt.
        """
        length, upward = vector.norm(self.once), self.once[2]
        if self.age < UNIT // 2 and tilt_variance > SQUARE // 16:
            lean = vector.norm(vector.flat(self.once)) - _as_lean(max(0, length - UNIT))
            return length > UNIT // 2 and (lean > UNIT // 6 or upward < 0)
        falls = length > UNIT // 2 and 8 * upward < 7 * length and 10 * upward < 9 * UNIT
        return falls and (self.age < _STARTING or self.alarmed())

    def follow(self, m: Motion, tilt_variance: i64, correction: Vec) -> None:
        """Take a window, and the filter's last correction of tilt."""
        self.age = min(self.age + m.seconds, _SETTLING)
        weight = _weight(m, min(self.age, micro(800_000)))
        force = vector.sub(q24.per(m.gain, m.accel_seconds), fall(UNIT))
        force = q24.per(vector.saturate(force, FASTEST), 16 * GRAVITY)
        self.once = vector.blend(self.once, force, weight)
        self.force = vector.blend(self.force, self.once, weight)
        self.size = approach(self.size, vector.norm(force), weight // 2)

        length = vector.norm(self.force)
        excess = max(0, min(length - UNIT, UNIT) - micro(3000))  # less an error of gain
        self.excess = max(excess, approach(self.excess, excess, _weight(m, micro(1_200_000))))
        pull: i64 = excess - micro(45_000) if self.age > 2 * UNIT else 0
        self.agility = max(pull, approach(self.agility, 0, _weight(m, 100 * UNIT)))

        # An error that swings about hardly leans the mean, but it shortens it.
        lost = max(0, min(self.size, UNIT) - length - micro(30_000))
        lean = min(vector.norm(vector.flat(self.force)), UNIT) + _as_lean(lost)
        lean -= _as_lean(max(self.excess, self.agility))
        if self.age < _SETTLING:
            lean -= 3 * sqrt(tilt_variance)
        lean = max(0, min(lean, UNIT))
        forced = vector.blend(self.forced, vector.zero(), _weight(m, 3 * UNIT))
        self.forced = vector.add(forced, correction) if self.age > _STARTING else vector.zero()
        self.lean = min(lean + vector.norm(self.forced), UNIT)
        self.cusum = max(0, min(self.cusum + m.over(self.lean - _TOLERATED), 2 * _ALARM))
        each_axis = max(0, lean * lean // 2 - 2 * tilt_variance)
        self.variance = approach(self.variance, each_axis, _weight(m, UNIT // 2))


def _weight(m: Motion, span: i64) -> i64:
    """Give a window's Q2.30 weight in a mean over a span of seconds."""
    return ratio(m.seconds, max(span, m.seconds))


def _as_lean(excess: i64) -> i64:
    """Give the lean whose level part adds this share to a force's size."""
    return sqrt(2 * excess * UNIT)
