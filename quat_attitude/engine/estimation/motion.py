"""How the body is moving, which decides how far "velocity stays near zero" can be trusted."""

from typing import Final

from quat_attitude.core import vector
from quat_attitude.core.scalar import (
    ACCEL_ONE,
    GRAVITY,
    MILLISECOND,
    ONE,
    RATE_ONE,
    SECOND,
    approach,
    clamp,
    div,
    magnitude,
    mul,
    shift,
)
from quat_attitude.core.vector import Vec
from quat_attitude.core.word import i64
from quat_attitude.engine.estimation.window import Window

SPEED_ONE: Final = 1 << 24  # 1 m/s
SPEED_LIMIT: Final[i64] = 32 * SPEED_ONE
FORCE_LIMIT: Final[i64] = 256 * ACCEL_ONE

_STARTING_SWAY: Final[i64] = SPEED_ONE // 4
_LEAST_SWAY: Final[i64] = SPEED_ONE // 40
_TURNING_RADIUS: Final[i64] = ONE  # metres
_TURNING_NS: Final[i64] = 10 * SECOND
_SWAY_RISE_NS: Final[i64] = 8 * SECOND
_SWAY_FALL_NS: Final[i64] = 600 * MILLISECOND
_CRUISE_NS: Final[i64] = 1500 * MILLISECOND
_FORCE_NS: Final[i64] = 3 * SECOND
_PUSH_NS: Final[i64] = 2 * SECOND
_RECENT_NS: Final[i64] = SECOND // 2
_TILTED_NS: Final[i64] = 4 * SECOND
_GRAVITY_NS: Final[i64] = 10 * SECOND

_LEAST_PUSH: Final[i64] = ACCEL_ONE // 4  # as much as 1.5° of tilt
_LONGEST_PUSH_NS: Final[i64] = 25 * SECOND
_ROCKING: Final[i64] = RATE_ONE * 22 // 100  # tilting this fast halves how long a push is believed


class Motion:
    """Running averages of horizontal velocity and of specific force, in the level frame."""

    def __init__(self) -> None:
        self.age_ns: i64 = 0
        self.velocity: Vec = (0, 0, 0)
        self.cruise: Vec = (0, 0, 0)  # its slow part: a vehicle getting under way
        self.sway: i64 = _STARTING_SWAY * _STARTING_SWAY  # the mean square of the rest
        self.force: Vec = (0, 0, 0)  # slow; straight up unless the tilt is wrong
        self.push: Vec = (0, 0, 0)  # its horizontal part, less slow
        self.recent: Vec = (0, 0, 0)  # the force, hardly smoothed
        self.tilted_ns: i64 = 0  # how long that has looked like gravity from the wrong side
        self.push_square: i64 = 0
        self.push_ns: i64 = 0  # how long the push has lasted, counted faster when implausible
        self.gravity: i64 = GRAVITY  # as this accelerometer reads it
        self.rocking: i64 = 0  # mean square rate about level axes
        self.turning: i64 = 0  # mean rate about the vertical

    def follow(self, window: Window, force: Vec, gain: Vec, level_rate: Vec) -> None:
        """Take a window's mean force, the velocity it adds, and its mean rate."""
        self.age_ns = min(self.age_ns + window.span_ns, _GRAVITY_NS)
        self.velocity = vector.saturate(vector.add(self.velocity, _flat(gain)), SPEED_LIMIT)
        sway = min(vector.square(vector.sub(self.velocity, self.cruise)), 1 << 56)
        span: i64 = _SWAY_RISE_NS if sway > self.sway else _SWAY_FALL_NS
        self.sway = approach(self.sway, sway, window.weight(span))
        self.cruise = vector.blend(self.cruise, self.velocity, window.weight(_CRUISE_NS))

        self.force = vector.blend(self.force, force, window.weight(min(self.age_ns, _FORCE_NS)))
        self.push = vector.blend(self.push, _flat(force), window.weight(_PUSH_NS))
        self.recent = vector.blend(self.recent, force, window.weight(_RECENT_NS))
        square = vector.square(_flat(force))
        self.push_square = approach(self.push_square, square, window.weight(SECOND))
        rocking = vector.square(vector.saturate(_flat(level_rate), 32 * RATE_ONE))
        self.rocking = approach(self.rocking, rocking, window.weight(_PUSH_NS))
        turning = clamp(level_rate[2], 8 * RATE_ONE)
        self.turning = approach(self.turning, turning, window.weight(min(self.age_ns, _TURNING_NS)))
        self._time_push(window)

    def speed_noise(self) -> i64:
        """Give the noise density of "velocity is zero", in m²/s with 48 fraction bits."""
        # Going round in circles hides its own speed: the pull to the centre looks like gyro bias.
        circling = mul(self.turning, _TURNING_RADIUS)
        return _LEAST_SWAY * _LEAST_SWAY + self.sway + shift(self.sway, 1) + circling * circling

    def restart(self) -> None:
        """Forget velocity after levelling on the mean force, but keep that mean's weight."""
        self.force = self.recent = (0, 0, vector.norm(self.force))
        self.velocity = self.cruise = self.push = vector.zero()
        self.sway = _STARTING_SWAY * _STARTING_SWAY
        self.push_ns = self.tilted_ns = 0

    def correct(self, tilt: Vec, velocity: Vec) -> None:
        """Follow a correction of the filter's state."""
        self.velocity = vector.saturate(vector.add(self.velocity, velocity), SPEED_LIMIT)
        self.cruise = vector.saturate(vector.add(self.cruise, velocity), SPEED_LIMIT)
        moved = vector.cross(tilt, (0, 0, self.force[2]))
        self.force = vector.saturate(vector.add(self.force, moved), FORCE_LIMIT)
        self.push = vector.saturate(vector.add(self.push, moved), FORCE_LIMIT)

    def true_up(self) -> Vec:
        """Give where up must really be, if the tilt is plainly wrong; else zero."""
        if self.tilted_ns >= _TILTED_NS:
            return vector.unit(self.recent)
        size = vector.norm(self.force)
        leaning = size > GRAVITY // 2 and 8 * self.force[2] < 7 * size  # by 30°
        # Level acceleration, however hard, leaves the upward force at 1 g.
        wrong = leaning and (self.age_ns < _FORCE_NS or 5 * self.force[2] < 4 * GRAVITY)
        return vector.unit(self.force) if wrong else vector.zero()

    def unexplained_tilt(self) -> i64:
        """Give the tilt, Q2.30, that would explain a push that has lasted too long, or 0."""
        if self.push_ns < _LONGEST_PUSH_NS:
            return 0
        return div(min(vector.norm(self.push), GRAVITY) * ONE, GRAVITY)

    def _time_push(self, window: Window) -> None:
        push = vector.square(self.push)
        if push < _LEAST_PUSH * _LEAST_PUSH or 2 * push < self.push_square:
            self.push_ns = self.tilted_ns = 0
            self.gravity = approach(self.gravity, self.force[2], window.weight(self.age_ns))
            return
        # A wrong tilt takes from the upward force what it adds sideways; a real push does not.
        owed = div(vector.square(_flat(self.recent)), 2 * GRAVITY)
        taken = self.gravity - self.recent[2]
        tilted = owed > ACCEL_ONE // 20 and 4 * magnitude(taken - owed) < owed
        self.tilted_ns = self.tilted_ns + window.span_ns if tilted else 0
        pace = ONE + min(4 << 16, div(self.rocking, _ROCKING * _ROCKING >> 16)) * (ONE >> 16)
        self.push_ns = min(self.push_ns + mul(window.span_ns, pace), _LONGEST_PUSH_NS)


def _flat(v: Vec) -> Vec:
    return v[0], v[1], 0
