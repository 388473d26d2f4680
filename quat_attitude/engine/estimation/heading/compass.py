"""Heading from a magnetometer: a Kalman filter of its own, so that it cannot touch tilt.

In the level frame a reading is the Earth's field, plus an offset that turns with the sensor (hard
iron), plus what a late reading adds while turning. That is linear in all three.

A disturbance has no favourite direction, but the gyro's drift can only turn the field sideways. So
a misfit that is sideways alone is put down to the gyro, and any other to the offset.

Fields are Q12.20, in a unit that makes the first reading about 50. Every constant is a share of the
field's strength, so the driver's unit does not matter.
"""

from typing import Final

from quat_attitude.core import matrix, quaternion, vector
from quat_attitude.core.formats import q24_to_q30, times_q16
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
from quat_attitude.core.trig import atan2, sin_cos, wrap
from quat_attitude.core.vector import Vec
from quat_attitude.core.word import i64
from quat_attitude.engine.calibration import Calibration, aligned
from quat_attitude.engine.checkpoint import Checkpoint
from quat_attitude.engine.estimation.heading.consistency import UNPROVEN, Consistency
from quat_attitude.engine.estimation.heading.drift import Drift
from quat_attitude.engine.estimation.heading.hold import HeadingHold
from quat_attitude.engine.estimation.heading.readings import LARGEST, Readings
from quat_attitude.engine.estimation.kalman import Kalman, Term, state
from quat_attitude.engine.estimation.window import SPIN_ONE, Window

# Where each state starts. The last two are SI with 30 fraction bits.
FIELD: Final = 0
FIRST_IRON: Final = 3  # the offset as it was at the start
IRON: Final = 6
DELAY: Final = 9
RATE: Final = 10  # at which the field seems to turn, because the level frame does

_LARGEST_SIGMA: Final[i64] = 256 * FIELD_ONE
_UNKNOWN_DELAY: Final[i64] = ONE // 80
_LONGEST_DELAY: Final[i64] = ONE // 4
_LARGEST_RATE_SIGMA: Final[i64] = ONE // 8
_MOST_SPIN: Final[i64] = 64 * SPIN_ONE
_CALIBRATED_BOUND: Final = 48  # of χ²
_UNMODELLED: Final[i64] = ONE * 35 // 1000  # 2°: soft iron, and a field that is bent everywhere

# Shares of the field's strength.
_UNKNOWN_IRON: Final[i64] = ONE * 3 // 2
_STATED_IRON: Final[i64] = ONE // 20  # what is left after a calibration with no σ
_CALIBRATED_IRON: Final[i64] = ONE // 500
_TOLERATED: Final[i64] = ONE * 35 // 1000  # a larger misfit is a disturbance
_DISTURBED: Final[i64] = ONE // 10

# The same, for each root second.
_NOISE: Final[i64] = ONE // 600
_NOISE_PER_RATE: Final[i64] = ONE * 6 // 100
_FIELD_DRIFT: Final[i64] = ONE // 1400
_IRON_DRIFT: Final[i64] = ONE // 4000

# Shares of a disturbance's square, and of that of a sideways misfit for each second.
_BLAME_IRON: Final[i64] = ONE * 85 // 100
_BLAME_FIELD: Final[i64] = ONE * 3 // 10_000
_BLAME_YAW: Final[i64] = ONE * 3 // 8
_BLAME_RATE: Final[i64] = ONE * 12 // 1000
_SIDEWAYS_ODDS: Final = 15  # how many times the other two parts' squares its own must be
_SIDEWAYS_SHARE: Final = 12  # it counts this many times less as a disturbance

# Random walks of the level frame's yaw, in radians for each root second.
_YAW_NOISE: Final[i64] = ONE // 10_000
_TURN_ERROR: Final[i64] = ONE // 100  # for each rad/s
_RATE_DRIFT: Final[i64] = ONE // 100_000
_SCALE_DRIFT: Final[i64] = ONE // 1000  # of that rate, for each rad/s of a lasting turn
_LASTING_NS: Final[i64] = 5 * SECOND


class Compass:
    def __init__(self) -> None:
        self.started = False
        self.readings = Readings()
        self.consistency = Consistency()
        self.hold = HeadingHold()
        self.kalman = Kalman(RATE + 1)
        self.field: Vec = (0, 0, 0)
        self.likeliest: Vec = (0, 0, 0)  # the field if the sensor began calibrated
        self.first_iron: Vec = (0, 0, 0)
        self.iron: Vec = (0, 0, 0)
        self.delay: i64 = 0
        self.rate: i64 = 0
        self.bias_stddev: i64 = 0  # the tilt filter's, about the vertical, a window ago
        self.turning: i64 = 0  # Q8.24: the recent mean rate about the vertical
        self.least_strength: i64 = FIELD_ONE
        self.misfit: i64 = 0  # recent mean square
        self.drift: Vec = (0, 0, 0)  # its recent mean as a Q2.30 share: along, sideways and up
        self.bearing: i64 = 0  # of north in the level frame, as a binary angle
        self.variance: i64 = 0  # of that, in rad² with 60 fraction bits

    def update(self, window: Window, drift: Drift, calibration: Calibration) -> None:
        readings = self.readings
        heard = readings.close(window, self.hold.slip)
        if not self.started:
            if not heard:
                return
            self._start(drift, calibration)
        if self.hold.holds(window, readings, heard, self.strength()):
            self.bearing = wrap(self.bearing + self.hold.last_turn)
            return
        self._predict(window, drift)
        if heard:
            self._measure(window)
            self.consistency.follow(
                readings.rotation, readings.in_sensor, self.field, self.strength()
            )
        self._find_north()

    def lose_yaw(self, variance: i64) -> None:
        """Allow for a turn that the gyro has missed."""
        self._spread_sideways(variance)
        self.consistency.interrupt()

    def strength(self) -> i64:
        return max(self.least_strength, min(vector.norm(self.likeliest), LARGEST // 2))

    def disturbed(self) -> bool:
        return self.misfit > _square(mul(self.strength(), _DISTURBED))

    def iron_stddev(self) -> Vec:
        return self.kalman.stddevs(IRON)

    def record(self, calibration: Calibration, checkpoint: Checkpoint) -> None:
        exponent = checkpoint.mag_exponent = self.readings.exponent
        slip = quaternion.about_axis(2, self.hold.slip)
        checkpoint.field = quaternion.rotate(slip, self.field)
        checkpoint.field_stddev = self.kalman.stddevs(FIELD)
        checkpoint.iron = vector.add(self.iron, calibration.stated_iron(exponent))
        checkpoint.iron_stddev = self.iron_stddev()
        checkpoint.mag_delay = self.delay + calibration.mag_delay

    def resume(
        self, calibration: Calibration, checkpoint: Checkpoint, attitude: Quat, bearing: i64
    ) -> None:
        """Start with north at a bearing, from a sensor at this attitude in the level frame."""
        self.readings.resume(checkpoint.mag_exponent)
        self.consistency.vouched = checkpoint.yaw_stddev < UNPROVEN
        x, y, z = field = vector.saturate(checkpoint.field, LARGEST)
        sin, cos = sin_cos(bearing)
        self.field = mul(hypot(x, y), cos), mul(hypot(x, y), sin), z
        # The iron takes up what turning the field leaves of the present reading.
        left = quaternion.rotate(quaternion.conjugate(attitude), vector.sub(field, self.field))
        iron = vector.sub(checkpoint.iron, calibration.stated_iron(checkpoint.mag_exponent))
        self.iron = self.first_iron = vector.saturate(vector.add(iron, left), LARGEST)
        self.delay = clamp(checkpoint.mag_delay - calibration.mag_delay, _LONGEST_DELAY)
        self._open(
            vector.saturate(checkpoint.field_stddev, _LARGEST_SIGMA),
            vector.saturate(checkpoint.iron_stddev, _LARGEST_SIGMA),
            0,
        )
        self.bearing, self.variance = bearing, checkpoint.yaw_stddev * checkpoint.yaw_stddev

    def _start(self, drift: Drift, calibration: Calibration) -> None:
        self.field, exponent = vector.saturate(self.readings.level, LARGEST), self.readings.exponent
        size = max(vector.norm(self.field), aligned(calibration.earth_field, exponent)[0])
        self.least_strength = size // 8
        iron = aligned(calibration.mag_bias_stddev, exponent)
        stated = not (vector.is_zero(calibration.mag_bias[0]) and vector.is_zero(iron))
        self.consistency.vouched = stated
        if vector.is_zero(iron):
            iron = vector.uniform(mul(size, _STATED_IRON if stated else _UNKNOWN_IRON))
        unknown = vector.uniform(min(size * 9 // 4, _LARGEST_SIGMA))
        self._open(unknown, vector.saturate(iron, _LARGEST_SIGMA), drift.stddev)

    def _open(self, field: Vec, iron: Vec, rate: i64) -> None:
        """Start the filter with these standard deviations."""
        self.started, self.likeliest = True, self.field
        p = self.kalman
        p.reopen_block(FIELD, field)
        p.reopen_block(FIRST_IRON, iron)
        p.reopen_block(IRON, iron)
        p.add_block(IRON, FIRST_IRON, matrix.diagonal(vector.squares(iron)))
        p.reopen(DELAY, _UNKNOWN_DELAY)
        p.reopen(RATE, rate)

    def _predict(self, window: Window, drift: Drift) -> None:
        p, strength, (along, sideways, up) = self.kalman, self.strength(), self.drift
        moved = vector.scale(_sideways(self.likeliest), drift.seconds)  # by a rate of 1 rad/s
        p.couple(FIELD, DELAY, matrix.outer(moved, vector.along(RATE - DELAY, 1)))
        turn = quaternion.exp(vector.halved((0, 0, mul(self.rate, drift.seconds))))
        turned = vector.sub(quaternion.rotate(turn, self.likeliest), self.likeliest)
        self.field = vector.saturate(vector.add(self.field, turned), LARGEST)

        astray = max(0, _square(sideways) - _SIDEWAYS_ODDS * (_square(along) + _square(up)))
        yaw = window.over(_square(_YAW_NOISE) + mul_wide(astray, _BLAME_YAW))
        self._spread_sideways(yaw + window.turn_variance(_TURN_ERROR))
        self._age_rate(window, drift, mul_wide(astray, _BLAME_RATE))
        if self.readings.silent():
            self.rate, self.drift = clamp(self.rate, 3 * drift.stddev), vector.zero()
        for first, share in ((FIELD, _FIELD_DRIFT), (IRON, _IRON_DRIFT)):
            variance = window.over(_square(mul(strength, share)))
            p.widen_block(first, vector.uniform(variance), _LARGEST_SIGMA)

    def _age_rate(self, window: Window, drift: Drift, density: i64) -> None:
        """A correction of the bias slows the level frame. If we knew that drift, it has gone."""
        bias_step, step = drift.bias_step, _square(drift.bias_step)
        known = sqrt(step + self.kalman.variance(RATE) // 4) + 1
        share = ratio(magnitude(bias_step), known)
        self.rate = clamp(self.rate - mul(bias_step, mul(share, share)), ONE // 2)
        self.turning = approach(
            self.turning, window.mean_level_rate()[2], window.weight(_LASTING_NS)
        )
        scaling = q24_to_q30(mul(clamp(self.turning, LIMIT), _SCALE_DRIFT))
        density += _square(_RATE_DRIFT) + _square(scaling)
        self.kalman.widen(RATE, window.over(density) + step, _LARGEST_RATE_SIGMA)
        if 10 * drift.stddev < 7 * self.bias_stddev:  # a standstill has just measured it
            self.kalman.measure(state(RATE), -self.rate, _square(drift.stddev))
        self.bias_stddev = drift.stddev

    def _measure(self, window: Window) -> None:
        p, readings = self.kalman, self.readings
        rotation, change = readings.rotation, readings.change(self.iron)
        expected = vector.add(self.field, vector.apply(rotation, self.iron))
        expected = vector.add(expected, vector.scale(change, self.delay))
        residual = vector.saturate(vector.sub(readings.level, expected), _LARGEST_SIGMA)
        noise = self._weigh(window, residual)
        for axis in range(3):
            h = [
                Term(FIELD, vector.along(axis, ONE)),
                Term(IRON, matrix.row(rotation, axis)),
                Term(DELAY, (vector.component(change, axis), 0, 0)),
            ]
            p.measure(h, vector.component(residual, axis), noise)
        self.field = vector.saturate(vector.add(self.field, p.take(FIELD)), LARGEST)
        self.first_iron = vector.saturate(vector.add(self.first_iron, p.take(FIRST_IRON)), LARGEST)
        self.iron = vector.saturate(vector.add(self.iron, p.take(IRON)), LARGEST)
        delay, rate, _ = p.take(DELAY)
        self.delay = clamp(self.delay + delay, _LONGEST_DELAY)
        self.rate = clamp(self.rate + rate, ONE // 2)

    def _weigh(self, window: Window, residual: Vec) -> i64:
        """Share out the blame for a misfit, and give the variance of the reading."""
        strength, weight = self.strength(), window.weight(SECOND)
        north = vector.unit(vector.flat(self.likeliest))
        along, sideways = vector.dot(residual, north), vector.dot(residual, _sideways(north))
        parts = vector.saturate((along, sideways, residual[2]), strength // 4)
        self.drift = vector.blend(
            self.drift, vector.divided(vector.times(parts, ONE), strength), weight
        )
        misfit = vector.square(residual)
        self.misfit = max(approach(self.misfit, misfit, weight), div(misfit, 2))

        spin = min(window.mean_spin(), _MOST_SPIN)
        turning = times_q16(_square(mul(strength, _NOISE_PER_RATE)), spin)
        felt = _square(along) + _square(residual[2]) + _square(sideways) // _SIDEWAYS_SHARE
        disturbance = felt - _square(mul(strength, _TOLERATED)) - 9 * turning
        if disturbance > 0:
            of_field = window.over(mul_wide(disturbance, _BLAME_FIELD))
            of_iron = mul_wide(disturbance, _BLAME_IRON)
            self.kalman.widen_block(FIELD, vector.uniform(of_field), _LARGEST_SIGMA)
            self.kalman.widen_block(IRON, vector.uniform(of_iron), _LARGEST_SIGMA)
        return window.averaged(_square(mul(strength, _NOISE)) + turning + div(self.misfit, 12))

    def _spread_sideways(self, variance: i64) -> None:
        """Let the field have turned by an unknown angle."""
        spread = vector.scale(_sideways(self.likeliest), sqrt(variance))
        self.kalman.add_block(FIELD, FIELD, matrix.outer(spread, spread))
        self.kalman.widen_block(FIELD, vector.zero(), _LARGEST_SIGMA)

    def _find_north(self) -> None:
        """Steer as if the sensor began calibrated, but claim only what turning has proved."""
        p, calibrated = self.kalman, mul(self.strength(), _CALIBRATED_IRON)
        moved = p.suppose_zero(FIRST_IRON, self.first_iron, calibrated, _CALIBRATED_BOUND)
        x, y, _ = self.likeliest = vector.saturate(vector.add(self.field, moved), LARGEST)
        self.bearing = wrap(atan2(y, x) + self.hold.slip)
        across = vector.unit(_sideways((x, y, 0)))
        stddev = sqrt(matrix.quadratic_form(p.block_covariance(FIELD), across))
        # The field's errors last for seconds, where the filter takes them for white noise.
        spread = 2 * (stddev + magnitude(vector.dot(vector.saturate(moved, LARGEST), across)))
        level = hypot(x, y)
        sigma = ratio(spread, level) if 2 * spread < 3 * level else ONE * 3 // 2
        self.variance = _square(max(sigma, self.consistency.doubt())) + _square(_UNMODELLED)


def _sideways(field: Vec) -> Vec:
    return -field[1], field[0], 0


def _square(value: i64) -> i64:
    return value * value
