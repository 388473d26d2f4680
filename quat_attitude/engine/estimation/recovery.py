"""Notices a tilt that is too wrong for a linear filter to mend, and says where up really is.

Level acceleration adds to the specific force, and leaves its upward part at g. A wrong tilt leaves
its size at g, and takes from the upward part.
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
    div,
    hypot,
)
from quat_attitude.core.vector import Vec
from quat_attitude.core.word import i64
from quat_attitude.engine.estimation.steadiness import Steadiness
from quat_attitude.engine.estimation.window import SPIN_ONE, Window

_FORCE_LIMIT: Final[i64] = 256 * ACCEL_ONE
_FORCE_NS: Final[i64] = 6 * SECOND
_STARTING_NS: Final[i64] = 3 * SECOND

# What a level force would add to the size of the specific force.
_LEVEL: Final[i64] = ACCEL_ONE // 500  # as much as 1.2° of tilt
_OFF_WHEN_STILL: Final[i64] = ACCEL_ONE // 100  # 2.6°
_OFF_WHEN_STEADY: Final[i64] = ACCEL_ONE // 4  # 13°
_STEADY_NS: Final[i64] = 4 * SECOND
_GRAVITY_NS: Final[i64] = 10 * SECOND

_VIOLENT_SPIN: Final[i64] = 16 * SPIN_ONE  # (4 rad/s)²: any gyro may have clipped unseen
_SHAKEN_NS: Final[i64] = 5 * SECOND
_CALM_NS: Final[i64] = 400 * MILLISECOND
_OFF_WHEN_SHAKEN: Final[i64] = ONE // 30  # 2°


class Recovery:
    def __init__(self) -> None:
        self.age_ns: i64 = 0  # of the mean force, up to its span
        self.force: Vec = (0, 0, 0)  # in the level frame
        self.gravity: i64 = GRAVITY  # as this accelerometer reads it
        self.shaken_ns: i64 = 0  # runs down from the last turn that the gyro may have missed

    def shake(self) -> None:
        """Note that the gyro has missed a turn."""
        self.shaken_ns, self.age_ns = _SHAKEN_NS, 0

    def turn(self, change: Quat) -> None:
        """Follow a correction of the attitude."""
        self.force = quaternion.rotate(change, self.force)

    def unexplained(self) -> bool:
        """Tell whether a wrong tilt now would be the gyro's doing, not the start's or a gap's."""
        return self.shaken_ns == 0 and self.age_ns > _STARTING_NS

    def true_up(self, window: Window, steady: Steadiness, steady_force: Vec) -> Vec:
        """Give up in the level frame if the tilt is plainly wrong, else zero.

        `steady_force` is the present spell's specific force, in that frame.
        """
        violent = window.mean_spin() > _VIOLENT_SPIN
        self.shaken_ns = _SHAKEN_NS if violent else max(0, self.shaken_ns - window.span_ns)
        self.age_ns = min(self.age_ns + window.span_ns, _FORCE_NS)
        force = vector.saturate(window.mean_force(), _FORCE_LIMIT)
        self.force = vector.blend(self.force, force, window.weight(self.age_ns))

        if self._seems_to_fall():
            return vector.unit(self.force)
        if self._leans(window, steady, vector.saturate(steady_force, _FORCE_LIMIT)):
            return vector.unit(steady_force)
        if self.shaken_ns > 0 and not violent and steady.steady_ns >= _CALM_NS and steady.calm():
            x, y, _ = up = vector.unit(force)
            if hypot(x, y) > _OFF_WHEN_SHAKEN:
                return up
            self.shaken_ns = 0
        return vector.zero()

    def _seems_to_fall(self) -> bool:
        """Tell whether the mean force leans by 30°, and is too weak upwards for any manoeuvre."""
        size, upward = vector.norm(self.force), self.force[2]
        tenths: i64 = 9 if self.age_ns < _STARTING_NS else 7
        return size > GRAVITY // 2 and 8 * upward < 7 * size and 10 * upward < tenths * GRAVITY

    def _leans(self, window: Window, steady: Steadiness, force: Vec) -> bool:
        """Tell whether a steady force that leans is no larger than gravity alone."""
        if steady.steady_ns < SECOND:
            return False
        owed = div(vector.square(vector.flat(force)), 2 * GRAVITY)
        size = vector.norm(steady.mean_accel)
        if owed < _LEVEL:
            span_ns = min(steady.steady_ns - SECOND, _GRAVITY_NS)
            self.gravity = approach(self.gravity, size, window.weight(span_ns))
        if steady.steady_ns < _STEADY_NS or 2 * (size - self.gravity) >= owed:
            return False
        return owed > _OFF_WHEN_STEADY or (owed > _OFF_WHEN_STILL and steady.still(window, False))
