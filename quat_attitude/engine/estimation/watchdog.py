"""A check that is independent of the noise model: the mean specific force should point up.

A horizontal acceleration tilts the specific force by θ, and also lengthens it by θ²/2. An attitude
error only tilts it. The tilt residual is the tilt that the length does not explain. It adds to the
published σ and, if it persists, raises an alarm.
"""

from typing import Final

from quat_attitude.core import q24, vector
from quat_attitude.core.q24 import SQUARE, UNIT, micro
from quat_attitude.core.scalar import GRAVITY, approach, ratio, sqrt
from quat_attitude.core.vector import Vec
from quat_attitude.core.word import i64
from quat_attitude.engine.estimation.model import FASTEST, Motion, gravity_delta_v

# A CUSUM test: the tilt residual beyond the tolerance, summed in radian seconds, raises the alarm.
_TOLERATED: Final[i64] = UNIT // 5
_ALARM: Final[i64] = UNIT * 9 // 10

_STARTING: Final[i64] = 3 * UNIT  # seconds after the start or a gap, in which tilt may be anything
_SETTLING: Final[i64] = 8 * UNIT  # until then, 3σ of tilt is taken off the residual


class Watchdog:
    """Forces are in g, in the level frame."""

    def __init__(self) -> None:
        self.age: i64 = 0  # seconds
        self.filtered_once: Vec = (0, 0, UNIT)  # the specific force, low-pass filtered
        self.force: Vec = (0, 0, UNIT)  # filtered twice
        self.size: i64 = UNIT  # the mean magnitude of the unfiltered force
        self.excess: i64 = 0  # the recent peak of |force| - 1 g
        self.lasting_excess: i64 = 0  # over minutes: such a body may accelerate downwards too
        self.tilt_residual: i64 = 0  # radians, with `corrections` added
        self.corrections: Vec = (0, 0, 0)  # a leaky sum of tilt corrections, which hide residuals
        self.cusum: i64 = 0
        self.variance: i64 = 0  # what the residual adds to the published variances

    def alarmed(self) -> bool:
        return self.cusum > _ALARM

    def restart(self) -> None:
        """Start again after a turn that the gyro is known to have missed."""
        self.age = self.tilt_residual = 0

    def settle(self) -> None:
        """Skip the settling time, when resuming with a trusted tilt."""
        self.age = _SETTLING

    def level(self) -> None:
        """Start again, just after levelling."""
        self.age, self.tilt_residual = UNIT // 2, 0
        self.filtered_once = self.force = (0, 0, UNIT)

    def needs_levelling(self, tilt_variance: i64) -> bool:
        """Tell whether the tilt error is too large to linearise.

        That is 30° with under 0.9 g upwards, or 9° just after a gap that has left tilt unknown.
        """
        length, upward = vector.norm(self.filtered_once), self.filtered_once[2]
        if self.age < UNIT // 2 and tilt_variance > SQUARE // 16:
            tilt = vector.norm(vector.flat(self.filtered_once)) - _as_tilt(max(0, length - UNIT))
            return length > UNIT // 2 and (tilt > UNIT // 6 or upward < 0)
        too_tilted = length > UNIT // 2 and 8 * upward < 7 * length and 10 * upward < 9 * UNIT
        return too_tilted and (self.age < _STARTING or self.alarmed())

    def update(self, m: Motion, tilt_variance: i64, correction: Vec) -> None:
        """Take a window, and the filter's last correction of tilt."""
        self.age = min(self.age + m.seconds, _SETTLING)
        weight = _weight(m, min(self.age, micro(800_000)))
        force = vector.sub(q24.per(m.velocity_change, m.accel_seconds), gravity_delta_v(UNIT))
        force = q24.per(vector.saturate(force, FASTEST), 16 * GRAVITY)
        self.filtered_once = vector.blend(self.filtered_once, force, weight)
        self.force = vector.blend(self.force, self.filtered_once, weight)
        self.size = approach(self.size, vector.norm(force), weight // 2)

        length = vector.norm(self.force)
        excess = max(0, min(length - UNIT, UNIT) - micro(3000))  # less a scale error
        self.excess = max(excess, approach(self.excess, excess, _weight(m, micro(1_200_000))))
        peak: i64 = excess - micro(45_000) if self.age > 2 * UNIT else 0
        self.lasting_excess = max(peak, approach(self.lasting_excess, 0, _weight(m, 100 * UNIT)))

        # An oscillating attitude error hardly tilts the mean force, but shortens it.
        shortfall = max(0, min(self.size, UNIT) - length - micro(30_000))
        tilt_residual = min(vector.norm(vector.flat(self.force)), UNIT) + _as_tilt(shortfall)
        tilt_residual -= _as_tilt(max(self.excess, self.lasting_excess))
        if self.age < _SETTLING:
            tilt_residual -= 3 * sqrt(tilt_variance)
        tilt_residual = max(0, min(tilt_residual, UNIT))
        corrections = vector.blend(self.corrections, vector.zero(), _weight(m, 3 * UNIT))
        self.corrections = (
            vector.add(corrections, correction) if self.age > _STARTING else vector.zero()
        )
        self.tilt_residual = min(tilt_residual + vector.norm(self.corrections), UNIT)
        increment = m.times_dt(self.tilt_residual - _TOLERATED)
        self.cusum = max(0, min(self.cusum + increment, 2 * _ALARM))
        each_axis = max(0, tilt_residual * tilt_residual // 2 - 2 * tilt_variance)
        self.variance = approach(self.variance, each_axis, _weight(m, UNIT // 2))


def _weight(m: Motion, span: i64) -> i64:
    """Give a window's Q2.30 weight in a mean over a span of seconds."""
    return ratio(m.seconds, max(span, m.seconds))


def _as_tilt(excess: i64) -> i64:
    """Give the tilt θ of a force that a horizontal acceleration lengthens by `excess` = θ²/2."""
    return sqrt(2 * excess * UNIT)
