"""Heading from a magnetometer: a Kalman filter of its own, so that it cannot touch tilt.

In the level frame a reading is the Earth's field, plus an offset that turns with the sensor (hard
iron), plus what a late reading adds while turning. That is linear in all three. Whatever does not
fit is put down to the offset, which leaves the field, and so the heading, to the gyro.
"""

from typing import Final

from quat_attitude.core import matrix, quaternion, vector
from quat_attitude.core.formats import times_q16, vec_q24_to_q30
from quat_attitude.core.quaternion import Quat
from quat_attitude.core.scalar import (
    FIELD_ONE,
    LIMIT,
    ONE,
    SECOND,
    approach,
    clamp,
    div,
    hypot,
    magnitude,
    mul,
    mul_wide,
    ratio,
    sqrt,
)
from quat_attitude.core.trig import atan2, sin_cos
from quat_attitude.core.vector import Mat, Vec
from quat_attitude.core.word import i64
from quat_attitude.engine.checkpoint import Checkpoint
from quat_attitude.engine.config import Config
from quat_attitude.engine.estimation.heading.drift import Drift
from quat_attitude.engine.estimation.kalman import (
    Kalman,
    Term,
)
from quat_attitude.engine.estimation.window import MOST_SPIN, Window

# Where each state starts. Fields are Q12.20 µT; the last two are SI with 30 fraction bits.
FIELD: Final = 0
FIRST_IRON: Final = 3  # the offset as it was at the start
IRON: Final = 6
DELAY: Final = 9
RATE: Final = 10  # at which the field seems to turn, because the level frame does

_LARGEST: Final[i64] = 512 * FIELD_ONE  # the Earth's field is 22 to 67 µT
_LARGEST_SIGMA: Final[i64] = 128 * FIELD_ONE
_UNKNOWN_IRON: Final[i64] = 12 * FIELD_ONE
_STATED_IRON: Final[i64] = 2 * FIELD_ONE  # what is left after the user's calibration
_UNKNOWN_DELAY: Final[i64] = ONE * 15 // 1000
_LONGEST_DELAY: Final[i64] = ONE // 4
_CALIBRATED_IRON: Final[i64] = FIELD_ONE * 3 // 10
_CALIBRATED_BOUND: Final = 24

# For each root second. Indoors the field varies far more than the sensor's own noise.
_NOISE: Final[i64] = 2 * FIELD_ONE
_NOISE_PER_RATE: Final[i64] = FIELD_ONE * 45 // 100
_FIELD_DRIFT: Final[i64] = FIELD_ONE // 100
_IRON_DRIFT: Final[i64] = FIELD_ONE * 3 // 100

_TOLERATED: Final[i64] = FIELD_ONE * 18 // 10  # a larger misfit is a disturbance
_BLAME_IRON: Final[i64] = ONE * 4 // 10  # shares of a disturbance's square
_BLAME_FIELD: Final[i64] = ONE // 2_500
_DISTURBED: Final[i64] = 5 * FIELD_ONE
_MOST_READINGS: Final = 1 << 16


class Compass:
    def __init__(self) -> None:
        self.started = False
        self.kalman = Kalman(RATE + 1)
        self.field: Vec = (0, 0, 0)
        self.first_iron: Vec = (0, 0, 0)
        self.iron: Vec = (0, 0, 0)
        self.delay: i64 = 0
        self.rate: i64 = 0
        self.misfit: i64 = 0  # recent mean square
        self.unrest: i64 = 0  # the share of recent time that it was disturbed
        self.silent_ns: i64 = 0
        self.bearing: i64 = 0  # of north in the level frame, as a binary angle
        self.variance: i64 = 0  # of that, in rad² with 60 fraction bits

        # Sums over this window's readings, in the level frame.
        self.count: i64 = 0
        self.reading: Vec = (0, 0, 0)
        self.rotation: Mat = ((0, 0, 0), (0, 0, 0), (0, 0, 0))
        self.change: Vec = (0, 0, 0)  # µT/s

    def add(self, reading: Vec, rotation: Mat, rate: Vec, ahead: i64) -> None:
        """Take a reading stamped `ahead` Q2.30 seconds after the attitude and rate given."""
        if self.count >= _MOST_READINGS:
            return
        earth = vector.saturate(vector.sub(reading, self.iron), _LARGEST)
        change = vector.saturate(vec_q24_to_q30(vector.cross(rate, earth)), LIMIT // 2)
        reading = vector.add(reading, vector.scale(change, ahead))
        self.count += 1
        self.reading = vector.add(self.reading, vector.apply(rotation, reading))
        self.change = vector.add(self.change, vector.apply(rotation, change))
        self.rotation = matrix.accumulate(self.rotation, rotation, (1, 1, 1))

    def update(self, window: Window, drift: Drift, stated: bool) -> None:
        """Close a window. `stated` is whether the user has given the hard-iron offset."""
        if not self.started:
            if self.count == 0:
                return
            self._start(drift, stated)
        self._predict(window, drift)
        self.silent_ns = min(self.silent_ns + window.span_ns, 10 * SECOND)
        if self.count > 0:
            self._measure(window)
            self.count = self.silent_ns = 0
            self.reading = self.change = vector.zero()
            self.rotation = matrix.zero()
        self._find_north()

    def lose_yaw(self, variance: i64) -> None:
        """Let the field have turned by an unknown angle."""
        x, y, _ = _sideways(self.field)
        spread_x, spread_y = mul(x, sqrt(variance)), mul(y, sqrt(variance))
        self.kalman.add(FIELD, FIELD, spread_x * spread_x)
        self.kalman.add(FIELD, FIELD + 1, spread_x * spread_y)
        self.kalman.add(FIELD + 1, FIELD + 1, spread_y * spread_y)
        for axis in range(2):
            self.kalman.widen(FIELD + axis, 0, _LARGEST_SIGMA)

    def disturbed(self) -> bool:
        return self.misfit > _DISTURBED * _DISTURBED

    def unfit(self) -> bool:
        return self.unrest > ONE // 2

    def iron_stddev(self) -> Vec:
        return self.kalman.stddevs(IRON)

    def record(self, config: Config, checkpoint: Checkpoint) -> None:
        checkpoint.field, checkpoint.field_stddev = self.field, self.kalman.stddevs(FIELD)
        checkpoint.iron = vector.add(self.iron, config.mag_bias)
        checkpoint.iron_stddev, checkpoint.mag_delay = self.iron_stddev(), self.delay

    def resume(self, config: Config, checkpoint: Checkpoint, attitude: Quat, bearing: i64) -> None:
        """Start with north at a bearing, from a sensor at this attitude in the level frame."""
        x, y, z = field = vector.saturate(checkpoint.field, _LARGEST)
        sin, cos = sin_cos(bearing)
        self.field = mul(hypot(x, y), cos), mul(hypot(x, y), sin), z
        # The iron takes up what turning the field leaves of the present reading.
        left = quaternion.rotate(quaternion.conjugate(attitude), vector.sub(field, self.field))
        iron = vector.add(vector.sub(checkpoint.iron, config.mag_bias), left)
        self.iron = self.first_iron = vector.saturate(iron, _LARGEST)
        self.delay = clamp(checkpoint.mag_delay, _LONGEST_DELAY)
        self._open(
            vector.saturate(checkpoint.field_stddev, _LARGEST_SIGMA),
            vector.saturate(checkpoint.iron_stddev, _LARGEST_SIGMA // 2),
            0,
        )
        self.bearing, self.variance = bearing, checkpoint.yaw_stddev * checkpoint.yaw_stddev

    def _start(self, drift: Drift, stated: bool) -> None:
        self.field = vector.saturate(vector.divided(self.reading, self.count), _LARGEST)
        strength = vector.norm(self.field)
        unearthly = max(0, max(22 * FIELD_ONE - strength, strength - 67 * FIELD_ONE))
        iron = min(_LARGEST_SIGMA // 2, unearthly + (_STATED_IRON if stated else _UNKNOWN_IRON))
        unknown: Vec = (_LARGEST_SIGMA, _LARGEST_SIGMA, _LARGEST_SIGMA)
        self._open(unknown, (iron, iron, iron), drift.stddev)

    def _open(self, field: Vec, iron: Vec, rate: i64) -> None:
        """Start the filter with these standard deviations."""
        self.started = True
        p = self.kalman
        p.reopen_block(FIELD, field)
        p.reopen_block(FIRST_IRON, iron)
        p.reopen_block(IRON, iron)
        for axis in range(3):
            p.add(FIRST_IRON + axis, IRON + axis, p.variance(IRON + axis))
        p.reopen(DELAY, _UNKNOWN_DELAY)
        p.reopen(RATE, rate)

    def _predict(self, window: Window, drift: Drift) -> None:
        p = self.kalman
        moved = vector.scale(_sideways(self.field), drift.seconds)  # by a rate of 1 rad/s
        p.couple(FIELD, DELAY, matrix.outer(moved, vector.along(RATE - DELAY, 1)))
        turn = quaternion.exp(vector.halved((0, 0, mul(self.rate, drift.seconds))))
        self.field = vector.saturate(quaternion.rotate(turn, self.field), _LARGEST)
        self.lose_yaw(drift.yaw_variance)
        self.rate = drift.widen(p, RATE, self.rate)
        for axis in range(3):
            p.widen(FIELD + axis, window.over(_FIELD_DRIFT * _FIELD_DRIFT), _LARGEST_SIGMA)
            p.widen(IRON + axis, window.over(_IRON_DRIFT * _IRON_DRIFT), _LARGEST_SIGMA)

    def _measure(self, window: Window) -> None:
        p = self.kalman
        rotation = matrix.divided(self.rotation, self.count)
        change = vector.divided(self.change, self.count)
        expected = vector.add(self.field, vector.apply(rotation, self.iron))
        expected = vector.add(expected, vector.scale(change, self.delay))
        residual = vector.sub(vector.divided(self.reading, self.count), expected)
        residual = vector.saturate(residual, _LARGEST_SIGMA)

        misfit = vector.square(residual)
        self.misfit = max(approach(self.misfit, misfit, window.weight(SECOND)), div(misfit, 2))
        turning = times_q16(_NOISE_PER_RATE * _NOISE_PER_RATE, min(window.mean_spin(), MOST_SPIN))
        disturbance = max(0, misfit - _TOLERATED * _TOLERATED - 9 * turning)
        disturbed: i64 = ONE if disturbance > _DISTURBED * _DISTURBED else 0
        self.unrest = approach(self.unrest, disturbed, window.weight(20 * SECOND))
        for axis in range(3):
            p.widen(IRON + axis, mul_wide(disturbance, _BLAME_IRON), _LARGEST_SIGMA)
            p.widen(FIELD + axis, window.over(mul_wide(disturbance, _BLAME_FIELD)), _LARGEST_SIGMA)

        noise = window.averaged(_NOISE * _NOISE + turning + div(self.misfit, 5))
        for axis in range(3):
            h = [
                Term(FIELD, vector.along(axis, ONE)),
                Term(IRON, matrix.row(rotation, axis)),
                Term(DELAY, (vector.component(change, axis), 0, 0)),
            ]
            p.measure(h, vector.component(residual, axis), noise)
        self.field = vector.saturate(vector.add(self.field, p.take(FIELD)), _LARGEST)
        self.first_iron = vector.saturate(vector.add(self.first_iron, p.take(FIRST_IRON)), _LARGEST)
        self.iron = vector.saturate(vector.add(self.iron, p.take(IRON)), _LARGEST)
        delay, rate, _ = p.take(DELAY)
        self.delay = clamp(self.delay + delay, _LONGEST_DELAY)
        self.rate = clamp(self.rate + rate, ONE // 2)

    def _find_north(self) -> None:
        """Steer as if the sensor began calibrated, but claim only what turning has proved."""
        p = self.kalman
        moved = p.suppose_zero(FIRST_IRON, self.first_iron, _CALIBRATED_IRON, _CALIBRATED_BOUND)
        x, y, _ = vector.saturate(vector.add(self.field, moved), _LARGEST)
        self.bearing = atan2(y, x)
        across = vector.unit(_sideways((x, y, 0)))
        variance = matrix.quadratic_form(p.block_covariance(FIELD), across)
        spread = sqrt(variance) + magnitude(vector.dot(vector.saturate(moved, _LARGEST), across))
        strength = hypot(x, y)
        known = 2 * spread < 3 * strength and not self.unfit()
        sigma = ratio(spread, strength) if known else ONE * 3 // 2
        self.variance = sigma * sigma


def _sideways(field: Vec) -> Vec:
    return -field[1], field[0], 0
