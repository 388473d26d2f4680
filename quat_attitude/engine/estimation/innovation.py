"""A running test of whether gravity stays where the gyro puts it.

The innovation is the lean of the smoothed specific force in the level frame. Acceleration explains
some of it, but acceleration adds to the force's size, and a wrong tilt does not. What is left is an
error of tilt that the filter does not know of.
"""

from typing import Final

from quat_attitude.core import quaternion, vector
from quat_attitude.core.quaternion import Quat
from quat_attitude.core.scalar import (
    GRAVITY,
    MILLISECOND,
    ONE,
    SECOND,
    approach,
    clamp,
    ratio,
    sqrt,
)
from quat_attitude.core.vector import Vec
from quat_attitude.core.word import i64
from quat_attitude.engine.estimation.window import Window

_SMOOTHING_NS: Final[i64] = 800 * MILLISECOND
_MEMORY_NS: Final[i64] = 500 * MILLISECOND
_EXCESS_NS: Final[i64] = 1200 * MILLISECOND
_AGILITY_NS: Final[i64] = 100 * SECOND
_SETTLING_NS: Final[i64] = 8 * SECOND  # after the start or a gap, the filter's σ explains a lean
_FORCE_LIMIT: Final[i64] = 16 * GRAVITY

# A cumulative sum of the lean beyond what is tolerated, in radian seconds, raises the alarm.
_TOLERATED: Final[i64] = ONE // 5
_ALARM: Final[i64] = ONE * 9 // 10

# Shares of gravity.
_GAIN_ERROR: Final[i64] = ONE * 3 // 1000
_SHORTENING: Final[i64] = ONE * 3 // 100
_GROUND_EXCESS: Final[i64] = ONE * 45 // 1000


class InnovationTest:
    def __init__(self) -> None:
        self.age_ns: i64 = 0
        self.once: Vec = (0, 0, GRAVITY)  # the force in the level frame, smoothed
        self.twice: Vec = (0, 0, GRAVITY)
        self.size: i64 = GRAVITY  # the mean of its size
        self.excess: i64 = 0  # Q2.30: the recent share by which it has been larger than gravity
        self.agility: i64 = 0  # the same over minutes: what has pulled hard may also fall
        self.lean: i64 = 0  # Q2.30 radians, that nothing explains
        self.cusum: i64 = 0
        self.variance: i64 = 0  # Q4.60: what that adds to the attitude's

    def alarmed(self) -> bool:
        return self.cusum > _ALARM

    def restart(self) -> None:
        """Start again after a turn that the gyro is known to have missed."""
        self.age_ns = self.lean = 0

    def turn(self, change: Quat) -> None:
        """Follow a correction of the attitude."""
        rotation = quaternion.to_matrix(change)
        self.once = vector.apply(rotation, self.once)
        self.twice = vector.apply(rotation, self.twice)

    def follow(self, window: Window, gravity: i64, tilt_variance: i64) -> None:
        """Take a window, given gravity as this accelerometer reads it."""
        self.age_ns = min(self.age_ns + window.span_ns, _SETTLING_NS)
        weight = window.weight(min(self.age_ns, _SMOOTHING_NS))
        force = vector.saturate(window.mean_force(), _FORCE_LIMIT)
        self.once = vector.blend(self.once, force, weight)
        self.twice = vector.blend(self.twice, self.once, weight)
        self.size = approach(self.size, vector.norm(force), weight // 2)

        length = vector.norm(self.twice)
        excess = max(0, _in_g(length - gravity) - _GAIN_ERROR)
        self.excess = max(excess, approach(self.excess, excess, window.weight(_EXCESS_NS)))
        pull: i64 = excess - _GROUND_EXCESS if self.age_ns > 2 * SECOND else 0
        self.agility = max(pull, approach(self.agility, 0, window.weight(_AGILITY_NS)))

        # An error that swings about hardly leans the mean, but it shortens it.
        lost = max(0, _in_g(min(self.size, gravity) - length) - _SHORTENING)
        lean = _in_g(vector.norm(vector.flat(self.twice))) + _as_lean(lost)
        lean -= _as_lean(max(self.excess, self.agility))
        if self.age_ns < _SETTLING_NS:
            lean -= 3 * sqrt(tilt_variance)
        self.lean = max(0, min(lean, ONE))
        self.cusum = max(0, min(self.cusum + window.over(self.lean - _TOLERATED), 2 * _ALARM))
        each_axis = max(0, self.lean * self.lean // 2 - 2 * min(tilt_variance, ONE * ONE))
        self.variance = approach(self.variance, each_axis, window.weight(_MEMORY_NS))


def _in_g(force: i64) -> i64:
    return ratio(clamp(force, GRAVITY), GRAVITY)


def _as_lean(excess: i64) -> i64:
    """Give the lean whose level part adds this share to a force's size."""
    return sqrt(2 * excess * ONE)
