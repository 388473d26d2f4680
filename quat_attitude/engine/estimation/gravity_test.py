"""A running test of whether gravity stays where the estimate puts it.

The residual is the specific force in the level frame, smoothed. A level acceleration leans it and
also lengthens it; a wrong tilt only leans it. By degree, a lean that its length does not explain
widens σ, levels the estimate afresh, or makes it distrusted.
"""

from typing import Final

from quat_attitude.core import quaternion, vector
from quat_attitude.core.quaternion import Quat
from quat_attitude.core.scalar import (
    ACCEL_ONE,
    GRAVITY,
    MILLISECOND,
    ONE,
    SECOND,
    approach,
    clamp,
    div,
    ratio,
    sqrt,
)
from quat_attitude.core.vector import Vec
from quat_attitude.core.word import i64
from quat_attitude.engine.estimation.steadiness import Steadiness
from quat_attitude.engine.estimation.window import Window

_SMOOTHING_NS: Final[i64] = 800 * MILLISECOND
_MEMORY_NS: Final[i64] = 500 * MILLISECOND
_EXCESS_NS: Final[i64] = 1200 * MILLISECOND
_AGILITY_NS: Final[i64] = 100 * SECOND
_GRAVITY_NS: Final[i64] = 10 * SECOND
_CALM_NS: Final[i64] = 400 * MILLISECOND
_STEADY_NS: Final[i64] = 4 * SECOND
_STARTING_NS: Final[i64] = 3 * SECOND  # after the start or a gap, tilt may be anything
_SETTLING_NS: Final[i64] = 8 * SECOND  # until then, the filter's σ explains a lean
_FORCE_LIMIT: Final[i64] = 16 * GRAVITY

# A cumulative sum of the lean beyond what is tolerated, in radian seconds, raises the alarm.
_TOLERATED: Final[i64] = ONE // 5
_ALARM: Final[i64] = ONE * 9 // 10

# Shares of gravity.
_GAIN_ERROR: Final[i64] = ONE * 3 // 1000
_SHORTENING: Final[i64] = ONE * 3 // 100
_GROUND_EXCESS: Final[i64] = ONE * 45 // 1000

# What a level force would add to the length.
_LEVEL: Final[i64] = ACCEL_ONE // 500  # as much as 1.2° of tilt
_OFF_WHEN_STILL: Final[i64] = ACCEL_ONE // 100  # 2.6°
_OFF_WHEN_STEADY: Final[i64] = ACCEL_ONE // 4  # 13°


class GravityTest:
    def __init__(self) -> None:
        self.age_ns: i64 = 0
        self.gravity: i64 = GRAVITY  # as this accelerometer reads it
        self.once: Vec = (0, 0, GRAVITY)
        self.force: Vec = (0, 0, GRAVITY)  # smoothed twice
        self.size: i64 = GRAVITY  # the mean of its size before smoothing
        self.excess: i64 = 0  # Q2.30: the recent share by which it has been larger than gravity
        self.agility: i64 = 0  # the same over minutes; such a body may accelerate downwards too
        self.lean: i64 = 0  # Q2.30 radians, that nothing explains
        self.cusum: i64 = 0
        self.variance: i64 = 0  # Q4.60: what that adds to the attitude's

    def alarmed(self) -> bool:
        return self.cusum > _ALARM

    def starting(self) -> bool:
        return self.age_ns < _STARTING_NS

    def restart(self) -> None:
        """Start again after a turn that the gyro is known to have missed."""
        self.age_ns = self.lean = 0

    def turn(self, change: Quat) -> None:
        """Follow a correction of the attitude."""
        rotation = quaternion.to_matrix(change)
        self.once = vector.apply(rotation, self.once)
        self.force = vector.apply(rotation, self.force)

    def follow(
        self, window: Window, steady: Steadiness, steady_force: Vec, tilt_variance: i64
    ) -> None:
        """Take a window. `steady_force` is the residual over the present steady spell."""
        self.age_ns = min(self.age_ns + window.span_ns, _SETTLING_NS)
        weight = window.weight(min(self.age_ns, _SMOOTHING_NS))
        force = vector.saturate(window.mean_force(), _FORCE_LIMIT)
        self.once = vector.blend(self.once, force, weight)
        self.force = vector.blend(self.force, self.once, weight)
        self.size = approach(self.size, vector.norm(force), weight // 2)
        if steady.steady_ns > SECOND and _lengthening(steady_force) < _LEVEL:
            weight = window.weight(min(steady.steady_ns - SECOND, _GRAVITY_NS))
            self.gravity = approach(self.gravity, vector.norm(steady.mean_accel), weight)

        length = vector.norm(self.force)
        excess = max(0, _in_g(length - self.gravity) - _GAIN_ERROR)
        self.excess = max(excess, approach(self.excess, excess, window.weight(_EXCESS_NS)))
        pull: i64 = excess - _GROUND_EXCESS if self.age_ns > 2 * SECOND else 0
        self.agility = max(pull, approach(self.agility, 0, window.weight(_AGILITY_NS)))

        # An error that swings about hardly leans the mean, but it shortens it.
        lost = max(0, _in_g(min(self.size, self.gravity) - length) - _SHORTENING)
        lean = _in_g(vector.norm(vector.flat(self.force))) + _as_lean(lost)
        lean -= _as_lean(max(self.excess, self.agility))
        if self.age_ns < _SETTLING_NS:
            lean -= 3 * sqrt(tilt_variance)
        self.lean = max(0, min(lean, ONE))
        self.cusum = max(0, min(self.cusum + window.over(self.lean - _TOLERATED), 2 * _ALARM))
        each_axis = max(0, self.lean * self.lean // 2 - 2 * min(tilt_variance, ONE * ONE))
        self.variance = approach(self.variance, each_axis, window.weight(_MEMORY_NS))

    def true_up(self, window: Window, steady: Steadiness, steady_force: Vec, rested: bool) -> Vec:
        """Give up in the level frame if tilt is too wrong for a linear filter, else zero.

        Until the body has `rested` or moved, it may lean by a bias that is about to be learned.
        """
        length, upward = vector.norm(self.once), self.once[2]
        falls = length > GRAVITY // 2 and 8 * upward < 7 * length and 10 * upward < 9 * GRAVITY
        if falls and (self.starting() or self.alarmed()):
            return vector.unit(self.once)
        still = steady.steady_ns >= _CALM_NS and steady.still(window, False)
        shaken = self.starting() and (rested or not steady.from_the_start)
        if steady.steady_ns >= _STEADY_NS or (still and shaken):
            least = _OFF_WHEN_STILL if still else _OFF_WHEN_STEADY
            excess = vector.norm(steady.mean_accel) - self.gravity
            if _lengthening(steady_force) > max(least, 2 * excess):
                self.once = self.force = vector.saturate(steady_force, _FORCE_LIMIT)
                return vector.unit(steady_force)
        return vector.zero()


def _lengthening(force: Vec) -> i64:
    """Give what a force's lean would add to its length, if it were acceleration."""
    return div(vector.square(vector.saturate(vector.flat(force), _FORCE_LIMIT)), 2 * GRAVITY)


def _in_g(force: i64) -> i64:
    return ratio(clamp(force, GRAVITY), GRAVITY)


def _as_lean(excess: i64) -> i64:
    """Give the lean whose level part adds this share to a force's size."""
    return sqrt(2 * excess * ONE)
