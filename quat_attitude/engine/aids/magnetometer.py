"""A magnetometer, which corrects heading and the gyro's errors about the vertical, and never tilt.

    reading = Rᵀ field + iron,  a delay ago

The Earth's field is in the aid's frame, and hard iron in its own axes. Values are in a unit that
makes the first reading about 50. Every constant is a share of the field's strength, so the driver's
unit does not matter.
"""

from typing import Final

from quat_attitude.core import matrix, quaternion, vector
from quat_attitude.core.formats import q24_to_q30, q30_to_ns, vec_q24_to_q30
from quat_attitude.core.quaternion import Quat, multiply
from quat_attitude.core.scalar import (
    FIELD_ONE,
    ONE,
    RATE_ONE,
    SECOND,
    div,
    excess_bits,
    hypot,
    magnitude,
    mul,
    mul_wide,
    ratio,
    roll_off,
    share,
    sqrt,
)
from quat_attitude.core.trig import atan2, sin_cos, wrap
from quat_attitude.core.vector import Vec
from quat_attitude.core.word import i64
from quat_attitude.engine.aids.agreement import COHERENT
from quat_attitude.engine.aids.aid import LOST_HEADING, Aid
from quat_attitude.engine.aids.coverage import PROOF, Coverage, differ
from quat_attitude.engine.aids.observation import LARGEST_VALUE, Observation
from quat_attitude.engine.aids.readings import taken_at
from quat_attitude.engine.calibration import aligned
from quat_attitude.engine.checkpoint import MAGNETOMETER_AID, Checkpoint
from quat_attitude.engine.config import Config
from quat_attitude.engine.counts import Counts
from quat_attitude.engine.estimation.filter import AttitudeFilter
from quat_attitude.engine.estimation.history import Kinematics
from quat_attitude.engine.estimation.kalman import SIGMA, Kalman, Term, state
from quat_attitude.engine.estimation.model import ANGLE, UNKNOWN_VARIANCE, heading_only
from quat_attitude.engine.estimation.window import Window
from quat_attitude.engine.inputs import Reading

# Where each block starts, among the aid's states.
STATES: Final = 12
_FIELD: Final = 3
_IRON: Final = 6
_FIRST_IRON: Final = 9  # as it was at the start

UNPROVEN: Final[i64] = ONE * 21 // 20  # north's least σ with unproven iron: 3σ is half a turn

_LARGEST: Final[i64] = 512 * FIELD_ONE
_HEADROOM: Final = 4  # bits that a reading may grow by from the first, to reach 30
_UNKNOWN_DELAY: Final[i64] = ONE // 40
_UNMODELLED: Final[i64] = ONE * 35 // 1000  # 2°: soft iron, and a field that is bent everywhere
_CALIBRATED_BOUND: Final[i64] = 96 * SIGMA  # of χ²

# Shares of the field's strength.
_UNKNOWN_IRON: Final[i64] = ONE // 2
_STATED_IRON: Final[i64] = ONE // 20  # what is left after a calibration with no σ
_RESTARTED_IRON: Final[i64] = ONE // 50  # what may change while the robot is switched off
_CALIBRATED_IRON: Final[i64] = ONE // 250
_NOISE: Final[i64] = ONE // 50  # a lasting misfit that is any larger is a disturbance
_NOISE_PER_RATE: Final[i64] = ONE * 19 // 100  # for each rad/s
_FIELD_DRIFT: Final[i64] = ONE // 2500  # for each root second
_IRON_DRIFT: Final[i64] = ONE // 4000


class Magnetometer(Aid):
    def __init__(self) -> None:
        super().__init__()
        self.sized = False
        self.exponent: i64 = 0  # the power of two that turns our unit into the driver's
        self.started = False
        self.mounting: Quat = (ONE, 0, 0, 0)  # as in a Reading
        self.remembered = False  # its iron is from an earlier run
        self.field: Vec = (0, 0, 0)
        self.iron: Vec = (0, 0, 0)
        self.first_iron: Vec = (0, 0, 0)
        self.likeliest: Vec = (0, 0, 0)  # the field if the sensor began calibrated
        self.least_strength: i64 = FIELD_ONE
        self.variance: i64 = UNKNOWN_VARIANCE  # of the north that this gives
        self.misfit: Vec = (0, 0, 0)  # its recent mean: along the field, sideways and up
        self.disturbed = False

        self.iron_known = False  # its iron is stated, or remembered
        self.coverage = Coverage()
        self.refitted = False  # its field has been guessed again, and is not proven since

        # Of the last observation.
        self.reading: Vec = (0, 0, 0)
        self.gyro_attitude: Quat = (ONE, 0, 0, 0)

    def take(self, config: Config, counts: Counts, reading: Reading, now_ns: i64) -> None:
        """A reading far from the size of the others is skipped. If all are, they set a new unit."""
        if not config.use_mag or now_ns == 0:
            return
        field, typical = reading.vector(), config.calibration.earth_field
        if not (config.calibration.mag_turned or quaternion.equal(reading.mounting, self.mounting)):
            moved = differ(reading.mounting, self.mounting)
            self.mounting, self.started = reading.mounting, self.started and not moved
            self.readings.clear()
        if not vector.is_zero(field):
            scaled = config.calibration.field((field, reading.values[3]))
            if not self.sized:
                v, exponent = scaled if vector.is_zero(typical[0]) else typical
                self.sized = True
                self.exponent = exponent + excess_bits(vector.largest(v)) + _HEADROOM
            field = aligned(scaled, self.exponent)
            if FIELD_ONE // 2 < vector.largest(field) <= _LARGEST:
                late_ns = q30_to_ns(config.calibration.mag_delay)
                self.readings.add(taken_at(now_ns, reading.late_ns) - late_ns, field, vector.zero())
                return
            if not self.gate.heard():
                self.sized = self.started = self.remembered = False
                self.readings.clear()
        counts.bad_mags += 1

    def open(self, config: Config, p: Kalman) -> None:
        self.first = p.append(STATES)

    def strength(self) -> i64:
        return max(self.least_strength, min(vector.norm(self.likeliest), LARGEST_VALUE))

    def never_fitted(self) -> bool:
        agreement = self.gate.agreement
        return (
            agreement.contradicted
            and agreement.correlation() < ONE // 2
            and not self.coverage.proven()
        )

    def north(self, ekf: AttitudeFilter) -> i64:
        """Give the binary angle from the level frame to one whose x is magnetic north."""
        return wrap(self.heading(ekf) - atan2(self.likeliest[1], self.likeliest[0]))

    def iron_stddev(self, p: Kalman) -> Vec:
        """Give that of the iron to report. Along an axis that stayed vertical, it is guesswork."""
        return vector.add(
            p.stddevs(self.first + _IRON), vector.times(self.coverage.upright, _LARGEST)
        )

    def add_noise(self, p: Kalman, window: Window) -> None:
        strength = self.strength()
        field, iron = _square(mul(strength, _FIELD_DRIFT)), _square(mul(strength, _IRON_DRIFT))
        self._widen(p, window.over(field), window.over(iron))

    def lost(self) -> bool:
        return self.heading_variance > LOST_HEADING // 4

    def observe(self, config: Config, ekf: AttitudeFilter, then: Kinematics) -> Observation:
        reading, to_frame = self.readings.mean(), quaternion.about_axis(2, self.heading(ekf))
        in_frame = multiply(multiply(to_frame, then.attitude), self.mounting)
        gyro_attitude = multiply(then.gyro_attitude, self.mounting)
        own_rate = quaternion.rotate(quaternion.conjugate(self.mounting), then.rate)
        if not self.started:
            self._begin(config, ekf.kalman, reading, in_frame)
        fitted = self.gate.fusing() and self.gate.agreement.believed() and not self.disturbed
        self.coverage.follow(in_frame, vector.norm(then.rate), self.readings.stuck.changes, fitted)
        self.refitted = self.refitted and not self.coverage.proven()

        # The rows are about the frame's axes.
        rotation, strength = quaternion.to_matrix(in_frame), self.strength()
        earth = vector.apply(rotation, vector.sub(reading, self.iron))
        rate = vector.saturate(vector.apply(rotation, own_rate), 8 * RATE_ONE)
        blur = mul(strength, q24_to_q30(mul(vector.norm(rate), _NOISE_PER_RATE)))
        variances = vector.uniform(_square(mul(strength, _NOISE)) + _square(blur))
        seen = Observation(then, vector.sub(earth, self.field), variances, (1, 1, 1))
        field = vector.saturate(self.likeliest, LARGEST_VALUE)
        by_angle = matrix.product_wide(
            matrix.transpose(quaternion.to_matrix(to_frame)), matrix.negate(matrix.skew(field))
        )
        by_delay = vector.saturate(vec_q24_to_q30(vector.cross(rate, field)), 2 * ONE)
        seen.depend_on_frame(self.first, matrix.transpose(by_angle), by_delay)
        seen.depend_on(self.first + _FIELD, matrix.diagonal(vector.uniform(ONE)))
        seen.depend_on(self.first + _IRON, quaternion.to_matrix(self.coverage.steady))

        # Whatever the iron is, a turn changes the reading by what it does to the field.
        turn = quaternion.relative(self.gyro_attitude, gyro_attitude)
        before = quaternion.rotate(turn, vector.apply_transposed(rotation, self.field))
        seen.felt = vector.sub(self.field, vector.apply(rotation, before))
        seen.claimed = vector.apply(rotation, vector.sub(reading, self.reading))
        seen.wanders = True
        seen.noticeable, seen.abrupt = 2 * mul(strength, _NOISE), strength // 5
        seen.stale, self.reading, self.gyro_attitude = self.coverage.stale, reading, gyro_attitude
        return seen

    def align(self, ekf: AttitudeFilter, seen: Observation) -> bool:
        if self.lost():
            self._find_yaw(ekf, seen)
            return True
        agreement = self.gate.agreement
        if self.refitted or not (agreement.contradicted and agreement.correlation() > COHERENT):
            return False
        # It turns as the gyro does, but in another field than ours, as after a start on steel.
        self._widen(ekf.kalman, _square(self.strength()), _square(self.strength()))
        agreement.turn(agreement.angle())
        agreement.along, agreement.excess, self.refitted, self.coverage.turns = ONE, 0, True, 0
        return True

    def start(self, ekf: AttitudeFilter, seen: Observation) -> bool:
        """A misfit that has lasted is most likely iron, of which it may show only a part."""
        if not self.gate.fits():
            misfit = min(vector.square(seen.residual), _square(LARGEST_VALUE))
            self._widen(ekf.kalman, 0 if self.coverage.proven() else div(misfit, 4), 10 * misfit)
        return True

    def fuse(self, ekf: AttitudeFilter, seen: Observation) -> None:
        """A misfit that is only sideways is gyro drift. A disturbance would show on all axes."""
        along, sideways, up = vector.squares(self._adapt(ekf.kalman, seen))
        strength, blur = self.strength(), self._blur(seen)
        astray = max(0, sideways - 15 * min(along + up, sideways // 8) - blur // 32)
        drift = ratio(min(sqrt(astray), mul(strength, _NOISE)), strength)
        ekf.allow_for_heading_error(seen.then.attitude, _square(drift), self.gate.step_ns)
        up_in_sensor = quaternion.to_matrix(seen.then.attitude)[2]
        seen.measure(ekf.kalman, self.gate.noise(seen), heading_only(up_in_sensor))

    def take_correction(self, p: Kalman, posterior: Kalman) -> None:
        super().take_correction(p, posterior)
        self.field = p.move(self.first + _FIELD, self.field, posterior, _LARGEST)
        self.iron = p.move(self.first + _IRON, self.iron, posterior, _LARGEST)
        self.first_iron = p.move(self.first + _FIRST_IRON, self.first_iron, posterior, _LARGEST)

        # North is taken as if the sensor began calibrated. Its σ does not assume that.
        moved = self._if_calibrated(posterior)
        x, y, _ = self.likeliest = vector.saturate(vector.add(self.field, moved), _LARGEST)
        level, across = min(hypot(x, y), LARGEST_VALUE), _across(self.likeliest)
        turn = -q24_to_q30(level) >> 4
        row = [Term(ANGLE, (0, 0, turn)), Term(self.first, (turn, 0, 0))]
        row.append(Term(self.first + _FIELD, vector.shifted(across, 4)))
        stddev = 16 * sqrt(posterior.variance_of(row))
        # The field's errors last for seconds, where the filter takes them for white noise.
        spread = 2 * (stddev + magnitude(vector.dot(moved, across)))
        sigma = ratio(spread, level) if 2 * spread < 3 * level else ONE * 3 // 2
        least: i64 = 0 if self._iron_trusted() else UNPROVEN
        self.variance = _square(max(sigma, least)) + _square(_UNMODELLED)

    def record(self, config: Config, ekf: AttitudeFilter, checkpoint: Checkpoint) -> None:
        calibration, record = config.calibration, checkpoint.aids[MAGNETOMETER_AID]
        checkpoint.mag_exponent = self.exponent
        to_level = quaternion.about_axis(2, -self.heading(ekf))
        checkpoint.field = quaternion.rotate(to_level, self.field)
        checkpoint.field_stddev = ekf.kalman.stddevs(self.first + _FIELD)
        checkpoint.iron = vector.add(self.iron, calibration.stated_iron(self.exponent))
        checkpoint.iron_stddev = ekf.kalman.stddevs(self.first + _IRON)
        checkpoint.mag_delay = self.delay + calibration.mag_delay
        checkpoint.mag_mounting = self.mounting
        known = self._iron_trusted() if self.started else self.remembered
        checkpoint.iron_proven = known and not self.gate.agreement.contradicted
        if self.started and not self.lost():
            record.heading, record.heading_stddev = self.north(ekf), sqrt(self.variance)

    def resume(
        self, config: Config, ekf: AttitudeFilter, checkpoint: Checkpoint, attitude: Quat
    ) -> None:
        record = checkpoint.aids[MAGNETOMETER_AID]
        if record.heading_stddev == 0 or not config.use_mag:
            return
        self._take_up(config, ekf.kalman, checkpoint)
        self.angle, attitude = wrap(-ekf.yaw), multiply(attitude, self.mounting)
        x, y, z = field = self.field
        sin, cos = sin_cos(-record.heading)
        self.field = mul(hypot(x, y), cos), mul(hypot(x, y), sin), z
        # The iron takes up what turning the field to that north leaves of the present reading.
        left = quaternion.rotate(quaternion.conjugate(attitude), vector.sub(field, self.field))
        self.iron = self.first_iron = vector.saturate(vector.add(self.iron, left), _LARGEST)
        self._reopen(ekf.kalman, checkpoint.field_stddev, checkpoint.iron_stddev, attitude)
        self.iron_known = record.heading_stddev < UNPROVEN
        self.coverage.turns = PROOF if self.iron_known and self.gate.agreement.confirmed() else 0

    def recall(self, config: Config, p: Kalman, before: Checkpoint) -> None:
        """Keep an earlier run's iron for the first reading."""
        if before.iron_proven and config.use_mag:
            self._take_up(config, p, before)
            self.remembered = True
            p.reopen_block(self.first + _IRON, vector.saturate(before.iron_stddev, LARGEST_VALUE))
            self._widen(p, 0, _square(mul(vector.norm(self.field), _RESTARTED_IRON)))

    def _take_up(self, config: Config, p: Kalman, checkpoint: Checkpoint) -> None:
        calibration = config.calibration
        self.open(config, p)
        self.sized, self.exponent = True, checkpoint.mag_exponent
        self.mounting = quaternion.identity() if calibration.mag_turned else checkpoint.mag_mounting
        self.field = vector.saturate(checkpoint.field, _LARGEST)
        iron = vector.sub(checkpoint.iron, calibration.stated_iron(self.exponent))
        self.iron = vector.saturate(iron, _LARGEST)
        self.delay = checkpoint.mag_delay - calibration.mag_delay

    def _begin(self, config: Config, p: Kalman, reading: Vec, attitude: Quat) -> None:
        """Guess that the reading is the field, less any remembered iron that gives its strength."""
        calibration, strength = config.calibration, vector.norm(self.field)
        change = magnitude(vector.norm(vector.sub(reading, self.iron)) - strength)
        self.remembered = self.remembered and 10 * change < strength
        self.iron = self.iron if self.remembered else vector.zero()
        field = quaternion.rotate(attitude, vector.sub(reading, self.iron))
        self.field = vector.saturate(field, _LARGEST)
        self.first_iron = self.misfit = vector.zero()
        size = max(vector.norm(self.field), aligned(calibration.earth_field, self.exponent)[0])
        size = min(size, _LARGEST)
        iron, (x, y, z) = (
            aligned(calibration.mag_bias_stddev, self.exponent),
            calibration.mag_bias[0],
        )
        self.iron_known = not (vector.is_zero((x, y, z)) and vector.is_zero(iron))
        if self.remembered:
            self._widen(p, 0, _square(2 * change))
            self.iron_known, iron = True, p.stddevs(self.first + _IRON)
        elif vector.is_zero(iron):
            iron = vector.scale((_iron_share(x), _iron_share(y), _iron_share(z)), size)
        self.least_strength, self.coverage.turns = size // 8, 0
        self._reopen(p, vector.uniform(size * 9 // 4), iron, attitude)

    def _reopen(self, p: Kalman, field: Vec, iron: Vec, attitude: Quat) -> None:
        """Start the states with these standard deviations."""
        self.started, self.likeliest = True, self.field
        self.coverage.start_from(attitude)
        self.pin_frame(p, 0)
        p.reopen(self.first + 1, _UNKNOWN_DELAY)
        p.reopen_block(self.first + _FIELD, vector.saturate(field, LARGEST_VALUE))
        p.reopen_block(self.first + _FIRST_IRON, vector.saturate(iron, LARGEST_VALUE))
        p.reopen_block(self.first + _IRON, vector.zero())
        p.couple(self.first + _IRON, self.first + _FIRST_IRON, matrix.diagonal(vector.uniform(ONE)))

    def _find_yaw(self, ekf: AttitudeFilter, seen: Observation) -> None:
        """After a turn that the gyro has missed, the field shows it, if the iron is known."""
        p, (x, y, z) = ekf.kalman, self.field
        east, north, _ = vector.add(self.field, seen.residual)
        level, across = hypot(x, y), _across(self.field)
        in_sensor = vector.apply_transposed(quaternion.to_matrix(self.coverage.steady), across)
        row = [Term(self.first + _FIELD, across), Term(self.first + _IRON, in_sensor)]
        spread = sqrt(p.variance_of(row) + seen.variances[0] + _square(hypot(east, north) - level))
        if 5 * spread < level:
            leak = min(mul(magnitude(z), sqrt(ekf.tilt_variance)), level)
            error = wrap(atan2(y, x) - atan2(north, east))
            self.guess_heading(p, error, _square(ratio(hypot(spread, leak), level)))
        else:
            self.pin_frame(p, 0)
            variance = _square(2 * min(max(level, spread), LARGEST_VALUE))
            p.widen_block(self.first + _FIELD, (variance, variance, 0), LARGEST_VALUE)

    def _adapt(self, p: Kalman, seen: Observation) -> Vec:
        """Let the iron follow a lasting misfit, so that heading does not. Give that misfit."""
        across, (x, y, up) = _across(self.likeliest), seen.residual
        parts = vector.dot((-y, x, 0), across), vector.dot((x, y, 0), across), up
        weight = share(self.gate.step_ns, SECOND)
        self.misfit = vector.saturate(vector.blend(self.misfit, parts, weight), LARGEST_VALUE)
        along, sideways, upward = vector.squares(self.misfit)
        tolerated = _square(mul(self.strength(), _NOISE)) + self._blur(seen) * 3 // 10
        excess = max(0, along + upward + sideways // 10 - tolerated)
        self.disturbed = excess > 3 * tolerated
        variance = mul_wide(excess, weight // 2)
        self._widen(p, variance // 200, variance)
        return self.misfit

    def _iron_trusted(self) -> bool:
        return self.iron_known or self.coverage.proven()

    def _blur(self, seen: Observation) -> i64:
        return seen.variances[0] - _square(mul(self.strength(), _NOISE))

    def _widen(self, p: Kalman, field: i64, iron: i64) -> None:
        p.widen_block(self.first + _FIELD, vector.uniform(field), LARGEST_VALUE)
        p.widen_block(self.first + _IRON, vector.uniform(iron), LARGEST_VALUE)

    def _if_calibrated(self, p: Kalman) -> Vec:
        """Give the field's correction if there was no iron at the start, as far as that fits."""
        trial = p.marginal(self.first + _FIELD, self.first + _FIRST_IRON)
        noise = _square(mul(self.strength(), _CALIBRATED_IRON))
        chi_square: i64 = 0
        for axis in range(3):
            residual = -vector.component(self.first_iron, axis)
            chi_square += trial.measure(state(3 + axis), residual, noise)
        excess = min(div(chi_square * 1024, _CALIBRATED_BOUND), 1 << 20)
        moved = vector.saturate(trial.correction(0), _LARGEST)
        return vector.scale(moved, roll_off(excess * excess, 1 << 20))


def _iron_share(stated: i64) -> i64:
    return _UNKNOWN_IRON if stated == 0 else _STATED_IRON


def _across(field: Vec) -> Vec:
    """Give the direction in which a field moves when it turns about the vertical."""
    return vector.unit((-field[1], field[0], 0))


def _square(value: i64) -> i64:
    return value * value
