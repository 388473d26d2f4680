"""A magnetometer. It gives magnetic north.

    reading = Rᵀ field + iron,  a delay ago

Values are divided by the first reading's strength, or by a typical one if `mag_unit` is stated.
"""

from typing import Final

from quat_attitude.core import matrix, q24, quaternion, vector
from quat_attitude.core.formats import angle_to_q24, q30_to_ns, q30_to_q24
from quat_attitude.core.q24 import SQUARE, UNIT
from quat_attitude.core.quaternion import Quat, multiply
from quat_attitude.core.scalar import ONE, SECOND, excess_bits, magnitude, share, sqrt
from quat_attitude.core.trig import atan2
from quat_attitude.core.vector import Mat, Vec
from quat_attitude.core.word import i64
from quat_attitude.engine import noises as n
from quat_attitude.engine.aids.aid import Aid, add_heading_bias_noise, outlier_variance
from quat_attitude.engine.aids.readings import taken_at
from quat_attitude.engine.calibration import Scaled, aligned
from quat_attitude.engine.checkpoint import ANGLE, DELAYS, FIELD, IRON, STATES, Checkpoint
from quat_attitude.engine.config import Config
from quat_attitude.engine.counts import Counts
from quat_attitude.engine.estimation import model
from quat_attitude.engine.estimation.constraints import Observation
from quat_attitude.engine.estimation.features import Features, total
from quat_attitude.engine.estimation.history import History
from quat_attitude.engine.estimation.kalman import FIXED, Kalman, Term, along, column
from quat_attitude.engine.estimation.model import Motion, add_along, add_equal, add_fixed
from quat_attitude.engine.inputs import Reading
from quat_attitude.engine.noises import Noises
from quat_attitude.engine.status import Status

_DECAY: Final[i64] = UNIT - UNIT // 1024  # of the leaky sums, in each window


class Magnetometer(Aid):
    def __init__(self) -> None:
        super().__init__(3000)
        self.size: i64 = 0  # of the unit field, with `exponent` as in `Scaled`; 0 if unknown
        self.exponent: i64 = 0
        self.mounting: Quat = (ONE, 0, 0, 0)  # as in a Reading
        self.changed = False  # its unit or axes have changed, so its states must be reset
        self.iron_known = False  # it is stated, or from an earlier run
        self.field_error: Vec = (0, 0, 0)  # 1 s means: heading, horizontal and vertical field
        self.peak_residual: i64 = 0  # these three decay over minutes
        self.field_corrections: Vec = (0, 0, 0)  # a leaky sum, like the next
        self.iron_corrections: Vec = (0, 0, 0)
        self.vertical: Vec = (1, 1, 1)  # 1 for each axis, until it tilts away
        self.field_before: Vec = (0, 0, 0)  # an earlier run's estimate, in that run's level frame

    def take(self, config: Config, counts: Counts, reading: Reading, imu: History) -> None:
        """Skip a reading of implausible strength. If no usable one is coming, normalise afresh."""
        if not config.use_mag or imu.now_ns == 0:
            return
        calibration, field = config.calibration, reading.vector()
        if not (calibration.mag_turned or quaternion.equal(reading.mounting, self.mounting)):
            moved = (
                magnitude(quaternion.inner(reading.mounting, self.mounting)) < ONE - ONE // 35_000
            )
            self.mounting, self.changed = reading.mounting, self.changed or moved
            self.readings.clear()
        if not vector.is_zero(field):
            scaled = calibration.field((field, reading.values[3]))
            if self.size == 0:
                stated = not vector.is_zero(calibration.earth_field[0])
                self._set_unit(calibration.earth_field if stated else scaled)
            field = self._in_unit(scaled)
            if UNIT // 100 < vector.largest(field) < 16 * UNIT:
                time_ns = taken_at(imu.now_ns, reading.late_ns) - q30_to_ns(calibration.mag_delay)
                attitude = imu.attitude_at(time_ns)
                if not quaternion.is_zero(attitude):
                    self.readings.add(time_ns, field, vector.zero())
                    self.readings.add_rotation(q24.rotation(multiply(attitude, self.mounting)))
                return
            if not self.health.active():
                self.size, self.changed = 0, True
                self.readings.clear()
        counts.bad_mags += 1

    def observe(self, config: Config, kf: Kalman, m: Motion, imu: History) -> Observation | None:
        self.value = self.readings.mean()
        to_level = q24.product(m.to_level, self.readings.mean_rotation())
        if self.changed or not kf.is_open(IRON):
            self.changed, self.vertical, self.field_before = False, (1, 1, 1), vector.zero()
            kf.close(FIELD)
            self._open_iron(config, kf, to_level[2])
        model.open_block(kf, DELAYS)
        weight = share(self.health.step_ns, SECOND)
        if not kf.is_open(FIELD):
            self._open_field(kf, to_level)
            weight = 0 if vector.is_zero(self.field_before) else ONE
        _revert_iron(kf, to_level, m.seconds)
        x, y, z = to_level[2]
        self.vertical = vector.masked(self.vertical, (_is_steep(x), _is_steep(y), _is_steep(z)))
        field = q24.undo(to_level, kf.value(FIELD))
        field_rate = q24.cross(q24.undo(q24.rotation(self.mounting), m.rate), field)
        expected = vector.add(
            vector.add(field, kf.value(IRON)), q24.scale(field_rate, kf.value(DELAYS)[2])
        )
        residual = vector.sub(self.value, expected)
        field_error = _field_error(q24.apply(to_level, residual), kf.value(FIELD))
        self.field_error = vector.blend(self.field_error, field_error, weight)
        h = [Term(FIELD, matrix.transpose(to_level)), Term(IRON, q24.identity())]
        return Observation(residual, [*h, Term(DELAYS, column(2, field_rate))])

    def add_state_features(self, f: Features, kf: Kalman) -> None:
        f.power(total(kf.variances(IRON)), 3000)
        f.size(kf.value(IRON), 30_000)
        f.optional(q24.square((0, self.field_error[1], self.field_error[2])), 10_000)
        f.flag(self.iron_known)

    def add_extra_features(self, f: Features) -> None:
        """Add three features, which are zero until its first reading."""
        f.optional(q24.square(vector.flat(self.field_corrections)), 10_000)
        f.optional(q24.square(self.iron_corrections), 10_000)
        f.optional(q24.square((self.peak_residual, 0, 0)), 50_000)

    def add_noise(self, kf: Kalman, m: Motion, noises: Noises) -> None:
        add_equal(kf, noises, FIELD, 3, n.Q_FIELD, m.times_dt(SQUARE // 10_000_000))
        # A floor on the field's noise: a fixed field would pull a parked robot's tilt.
        add_fixed(kf, FIELD, 3, sqrt(m.times_dt(SQUARE // 200_000_000)))
        # In the first second this noise acts as the iron's prior, so skip it if the iron is known.
        if not self.iron_known or self.values.age > UNIT:
            add_equal(kf, noises, IRON, 3, n.Q_IRON, m.times_dt(SQUARE // 10_000_000))
            directions = _unobservable(q24.product(m.rotation, q24.rotation(self.mounting)))
            headroom = max(0, SQUARE - 16 * min(min(kf.variances(IRON)), SQUARE))  # to σ = 0.25
            add_along(kf, noises, directions, 3, n.Q_RESET_IRON, m.times_dt(headroom // 1_000_000))
        if self.health.active():
            # A gyro's error would turn the field, and change neither its strength nor its dip.
            distortion = vector.norm((0, self.field_error[1], self.field_error[2]))
            yaw_error = max(0, magnitude(self.field_error[0]) - 3 * distortion)
            add_heading_bias_noise(kf, m, noises, n.Q_BIAS_BY_FIELD, yaw_error)
            square = min(q24.mul(distortion, distortion), UNIT)
            add_equal(kf, noises, IRON, 3, n.Q_IRON_STEP, m.times_dt(square * square))

    def fuse(self, config: Config, kf: Kalman, observation: Observation, noises: Noises) -> None:
        stddev = noises.stddev(n.R_FIELD, SQUARE // 1000 + outlier_variance(observation))
        uncertainty = vector.largest(vector.flat(kf.stddevs(ANGLE)))
        uncertainty += max(0, vector.largest(kf.stddevs(FIELD)) - vector.largest(kf.stddevs(IRON)))
        for axis in range(3):
            observation.fuse(kf, axis, stddev, n.R_FIELD)
        residual = vector.norm(observation.residual)
        self.health.check_outlier(residual, stddev, UNIT // 6 + 2 * uncertainty)
        if self.values.age > 2 * UNIT:  # before then, the field is still converging
            self.peak_residual = max(residual, q24.mul(self.peak_residual, _DECAY))
            self.field_corrections = _leaky_sum(self.field_corrections, kf.blocks[FIELD].correction)
            self.iron_corrections = _leaky_sum(self.iron_corrections, kf.blocks[IRON].correction)

    def report(self, kf: Kalman, status: Status) -> None:
        """Report the hard iron. Along an axis that has stayed vertical it is unobservable."""
        stddevs = vector.add(kf.stddevs(IRON), vector.times(self.vertical, UNIT))
        status.iron = q24.scale(kf.value(IRON), self.size)
        status.iron_stddev, status.mag_exponent = q24.scale(stddevs, self.size), self.exponent
        status.field_strength = q24.mul(vector.norm(kf.value(FIELD)), self.size)

    def record(self, config: Config, checkpoint: Checkpoint) -> None:
        checkpoint.mag_size, checkpoint.mag_exponent = self.size, self.exponent
        checkpoint.mag_mounting, iron = self.mounting, checkpoint.states[IRON]
        if self.size > 0 and iron.known():
            iron.value = vector.add(iron.value, self._stated_iron(config))
        delays = checkpoint.states[DELAYS]
        delays.value = vector.add(delays.value, (0, 0, q30_to_q24(config.calibration.mag_delay)))

    def resume(self, config: Config, kf: Kalman, checkpoint: Checkpoint) -> None:
        x, y, delay = kf.value(DELAYS)
        kf.blocks[DELAYS].value = x, y, 0
        if checkpoint.mag_size > 0 and kf.is_open(IRON):
            kf.blocks[DELAYS].value = x, y, delay - q30_to_q24(config.calibration.mag_delay)
            self.size, self.exponent = checkpoint.mag_size, checkpoint.mag_exponent
            self.mounting, self.iron_known = checkpoint.mag_mounting, checkpoint.iron_proven
            iron = vector.sub(checkpoint.states[IRON].value, self._stated_iron(config))
            kf.blocks[IRON].value = vector.saturate(iron, STATES[IRON].limit)
            self.field_before = vector.saturate(checkpoint.states[FIELD].value, 16 * UNIT)

    def _open_field(self, kf: Kalman, to_level: Mat) -> None:
        """Start from any earlier run's strength and dip, so a change of iron leaves a residual."""
        level = vector.flat(q24.apply(to_level, vector.sub(self.value, kf.value(IRON))))
        x, y, _ = q24.scale(q24.direction(level, 16), vector.norm(vector.flat(self.field_before)))
        kf.open(FIELD, (x, y, self.field_before[2]), STATES[FIELD].stddevs)

    def _set_unit(self, typical: Scaled) -> None:
        """Leave room for readings that are 16 times as large."""
        self.exponent = typical[1] + excess_bits(vector.largest(typical[0])) + 4
        self.size = max(1, vector.norm(aligned(typical, self.exponent)))

    def _in_unit(self, field: Scaled) -> Vec:
        return q24.per(vector.saturate(aligned(field, self.exponent), 1 << 38), self.size)

    def _stated_iron(self, config: Config) -> Vec:
        return self._in_unit((config.calibration.stated_iron(self.exponent), self.exponent))

    def _open_iron(self, config: Config, kf: Kalman, up: Vec) -> None:
        """Set the prior. A bias given without a σ gets 5% of the field, or 50% on an axis of 0.

        It gets more along the vertical, which a calibration on level ground cannot observe.
        """
        stddevs, (x, y, z) = config.calibration.mag_bias_stddev, config.calibration.mag_bias[0]
        self.iron_known = not (vector.is_zero(stddevs[0]) and vector.is_zero((x, y, z)))
        if not vector.is_zero(stddevs[0]):
            kf.open(IRON, vector.zero(), vector.saturate(self._in_unit(stddevs), UNIT))
        elif self.iron_known:
            kf.open(IRON, vector.zero(), (_iron_stddev(x), _iron_stddev(y), _iron_stddev(z)))
            kf.add_noise(along(IRON, up), 0, UNIT // 3, FIXED)
        else:
            kf.open(IRON, vector.zero(), STATES[IRON].stddevs)


def _field_error(residual: Vec, field: Vec) -> Vec:
    """Split a level-frame residual into errors of heading, horizontal field and vertical field."""
    x, y, z = vector.saturate(vector.add(field, residual), 16 * UNIT)
    north, level = q24.direction(vector.flat(field), 16), vector.norm(vector.flat(field))
    yaw = atan2(q24.cross(north, (x, y, 0))[2], q24.dot(north, (x, y, 0)))
    return angle_to_q24(yaw), vector.norm((x, y, 0)) - level, z - field[2]


def _revert_iron(kf: Kalman, to_level: Mat, seconds: i64) -> None:
    """Decay unobserved hard iron to its prior: a Gauss-Markov process with τ of 15 minutes.

    Otherwise gyro noise in H looks like rotation, and the field leaks into the iron.
    """
    least = min(kf.variances(IRON))
    unknown = min(100 * (least // UNIT), UNIT)
    unknown = q24.mul(unknown, unknown)
    rate = q24.mul(q24.mul(unknown, unknown), seconds) // 900
    moved = q24.scale(kf.value(IRON), rate)
    kf.blocks[IRON].value = vector.sub(kf.value(IRON), moved)
    kf.blocks[FIELD].value = vector.add(kf.value(FIELD), q24.apply(to_level, moved))
    unobservable = _unobservable(to_level)
    stddev = sqrt(q24.mul_wide(max(0, SQUARE // 36 - least), 2 * rate))
    for axis in range(3):
        kf.add_noise(unobservable, axis, stddev, FIXED)


def _unobservable(to_level: Mat) -> list[Term]:
    """Give the joint changes of iron and field that are unobservable until the body rotates."""
    return [Term(IRON, matrix.negate(q24.identity())), Term(FIELD, matrix.transpose(to_level))]


def _leaky_sum(corrections: Vec, correction: Vec) -> Vec:
    return vector.add(q24.scale(corrections, _DECAY), correction)


def _iron_stddev(stated: i64) -> i64:
    return UNIT // 2 if stated == 0 else UNIT // 20


def _is_steep(sine: i64) -> i64:
    return 1 if magnitude(sine) > UNIT * 92 // 100 else 0  # within 23°
