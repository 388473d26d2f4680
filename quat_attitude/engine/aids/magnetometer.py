"""A magnetometer. It gives magnetic north.

    reading = Rᵀ field + iron,  a delay ago

Values are over the size of the first reading, so the driver's unit does not matter.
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
from quat_attitude.engine.aids.aid import Aid, blame_bias, outlier_variance
from quat_attitude.engine.aids.readings import taken_at
from quat_attitude.engine.calibration import Scaled, aligned
from quat_attitude.engine.checkpoint import ANGLE, DELAYS, FIELD, IRON, STATES, Checkpoint
from quat_attitude.engine.config import Config
from quat_attitude.engine.counts import Counts
from quat_attitude.engine.estimation.constraints import Observation
from quat_attitude.engine.estimation.features import Features, total
from quat_attitude.engine.estimation.history import History
from quat_attitude.engine.estimation.kalman import FIXED, Kalman, Term, along, column
from quat_attitude.engine.estimation.model import Motion, add_along, add_even, add_fixed, open_block
from quat_attitude.engine.inputs import Reading
from quat_attitude.engine.noises import Noises
from quat_attitude.engine.status import Status

_KEPT: Final[i64] = UNIT - UNIT // 1024  # from one window to the next


class Magnetometer(Aid):
    def __init__(self) -> None:
        super().__init__(3000)
        self.size: i64 = 0  # of our unit, with the exponent as in `Scaled`; 0 until it is known
        self.exponent: i64 = 0
        self.mounting: Quat = (ONE, 0, 0, 0)  # as in a Reading
        self.changed = False  # its unit or its axes, so that what was learned no longer holds
        self.iron_known = False  # it is stated, or from an earlier run
        self.misfit: Vec = (0, 0, 0)  # over a second: of heading, and the level and vertical field
        self.worst: i64 = 0  # these fade over minutes: the largest residual,
        self.field_moved: Vec = (0, 0, 0)  # and the sums of the corrections
        self.iron_moved: Vec = (0, 0, 0)
        self.upright: Vec = (1, 1, 1)  # 1 for an axis that has kept near the vertical
        self.field_before: Vec = (0, 0, 0)  # as an earlier run knew it, in its own level frame

    def take(self, config: Config, counts: Counts, reading: Reading, history: History) -> None:
        """A reading far from the size of the others is skipped. If all are, they set a new unit."""
        if not config.use_mag or history.now_ns == 0:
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
                time_ns = taken_at(history.now_ns, reading.late_ns) - q30_to_ns(
                    calibration.mag_delay
                )
                attitude = history.attitude_at(time_ns)
                if not quaternion.is_zero(attitude):
                    self.readings.add(time_ns, field, vector.zero())
                    self.readings.add_turn(q24.rotation(multiply(attitude, self.mounting)))
                return
            if not self.health.heard():
                self.size, self.changed = 0, True
                self.readings.clear()
        counts.bad_mags += 1

    def observe(self, config: Config, p: Kalman, m: Motion, history: History) -> Observation | None:
        self.value, turn = self.readings.mean(), q24.product(m.frame, self.readings.mean_turn())
        if self.changed or not p.is_open(IRON):
            self.changed, self.upright, self.field_before = False, (1, 1, 1), vector.zero()
            p.close(FIELD)
            self._open_iron(config, p, turn[2])
        open_block(p, DELAYS)
        weight = share(self.health.step_ns, SECOND)
        if not p.is_open(FIELD):
            self._open_field(p, turn)
            weight = 0 if vector.is_zero(self.field_before) else ONE
        _revert_iron(p, turn, m.seconds)
        x, y, z = turn[2]
        self.upright = vector.masked(self.upright, (_is_steep(x), _is_steep(y), _is_steep(z)))
        field = q24.undo(turn, p.value(FIELD))
        swing = q24.cross(q24.undo(q24.rotation(self.mounting), m.rate), field)
        expected = vector.add(
            vector.add(field, p.value(IRON)), q24.scale(swing, p.value(DELAYS)[2])
        )
        residual = vector.sub(self.value, expected)
        misfit = _misfit(q24.apply(turn, residual), p.value(FIELD))
        self.misfit = vector.blend(self.misfit, misfit, weight)
        h = [Term(FIELD, matrix.transpose(turn)), Term(IRON, q24.identity())]
        return Observation(residual, [*h, Term(DELAYS, column(2, swing))])

    def show_states(self, f: Features, p: Kalman) -> None:
        f.power(total(p.variances(IRON)), 3000)
        f.size(p.value(IRON), 30_000)
        f.optional(q24.square((0, self.misfit[1], self.misfit[2])), 10_000)
        f.flag(self.iron_known)

    def show_more(self, f: Features) -> None:
        """Add three features, which are zero until it has been heard."""
        f.optional(q24.square(vector.flat(self.field_moved)), 10_000)
        f.optional(q24.square(self.iron_moved), 10_000)
        f.optional(q24.square((self.worst, 0, 0)), 50_000)

    def add_noise(self, p: Kalman, m: Motion, noises: Noises) -> None:
        add_even(p, noises, FIELD, 3, n.Q_FIELD, m.over(SQUARE // 10_000_000))
        # The field always wanders a little. Held fixed, it would drag a parked robot's tilt.
        add_fixed(p, FIELD, 3, sqrt(m.over(SQUARE // 200_000_000)))
        # In its first second the model widens the prior on the iron, unless that is known.
        if not self.iron_known or self.values.age > UNIT:
            add_even(p, noises, IRON, 3, n.Q_IRON, m.over(SQUARE // 10_000_000))
            ways = _unseen(q24.product(m.rotation, q24.rotation(self.mounting)))
            room = max(0, SQUARE - 16 * min(min(p.variances(IRON)), SQUARE))  # up to a σ of 0.25
            add_along(p, noises, ways, 3, n.Q_FORGET_IRON, m.over(room // 1_000_000))
        if self.health.heard():
            # A gyro's error would turn the field, and change neither its strength nor its dip.
            turn, rest = self.misfit[0], vector.norm((0, self.misfit[1], self.misfit[2]))
            blame_bias(p, m, noises, n.Q_BIAS_BY_FIELD, max(0, magnitude(turn) - 3 * rest))
            moved = min(q24.mul(rest, rest), UNIT)
            add_even(p, noises, IRON, 3, n.Q_IRON_MOVES, m.over(moved * moved))

    def measure(self, config: Config, p: Kalman, seen: Observation, noises: Noises) -> None:
        stddev = noises.stddev(n.R_FIELD, SQUARE // 1000 + outlier_variance(seen))
        doubt = vector.largest(vector.flat(p.stddevs(ANGLE)))
        doubt += max(0, vector.largest(p.stddevs(FIELD)) - vector.largest(p.stddevs(IRON)))
        for axis in range(3):
            seen.measure(p, axis, stddev, n.R_FIELD)
        self.health.weigh(vector.norm(seen.residual), stddev, UNIT // 6 + 2 * doubt)
        if self.values.age > 2 * UNIT:  # before then, it finds the field
            self.worst = max(vector.norm(seen.residual), q24.mul(self.worst, _KEPT))
            self.field_moved = _faded(self.field_moved, p.blocks[FIELD].correction)
            self.iron_moved = _faded(self.iron_moved, p.blocks[IRON].correction)

    def report(self, p: Kalman, status: Status) -> None:
        """Give the iron. Along an axis that stayed vertical, it is guesswork."""
        stddevs = vector.add(p.stddevs(IRON), vector.times(self.upright, UNIT))
        status.iron = q24.scale(p.value(IRON), self.size)
        status.iron_stddev, status.mag_exponent = q24.scale(stddevs, self.size), self.exponent
        status.field_strength = q24.mul(vector.norm(p.value(FIELD)), self.size)

    def record(self, config: Config, checkpoint: Checkpoint) -> None:
        checkpoint.mag_size, checkpoint.mag_exponent = self.size, self.exponent
        checkpoint.mag_mounting, iron = self.mounting, checkpoint.states[IRON]
        if self.size > 0 and iron.known():
            iron.value = vector.add(iron.value, self._stated_iron(config))
        delays = checkpoint.states[DELAYS]
        delays.value = vector.add(delays.value, (0, 0, q30_to_q24(config.calibration.mag_delay)))

    def resume(self, config: Config, p: Kalman, checkpoint: Checkpoint) -> None:
        x, y, delay = p.value(DELAYS)
        p.blocks[DELAYS].value = x, y, 0
        if checkpoint.mag_size > 0 and p.is_open(IRON):
            p.blocks[DELAYS].value = x, y, delay - q30_to_q24(config.calibration.mag_delay)
            self.size, self.exponent = checkpoint.mag_size, checkpoint.mag_exponent
            self.mounting, self.iron_known = checkpoint.mag_mounting, checkpoint.iron_proven
            iron = vector.sub(checkpoint.states[IRON].value, self._stated_iron(config))
            p.blocks[IRON].value = vector.saturate(iron, STATES[IRON].limit)
            self.field_before = vector.saturate(checkpoint.states[FIELD].value, 16 * UNIT)

    def _open_field(self, p: Kalman, turn: Mat) -> None:
        """Start from an earlier run's strength and dip, so that iron that has changed shows."""
        seen = vector.flat(q24.apply(turn, vector.sub(self.value, p.value(IRON))))
        x, y, _ = q24.scale(q24.direction(seen, 16), vector.norm(vector.flat(self.field_before)))
        p.open(FIELD, (x, y, self.field_before[2]), STATES[FIELD].stddevs)

    def _set_unit(self, typical: Scaled) -> None:
        """Leave room for readings that are 16 times as large."""
        self.exponent = typical[1] + excess_bits(vector.largest(typical[0])) + 4
        self.size = max(1, vector.norm(aligned(typical, self.exponent)))

    def _in_unit(self, field: Scaled) -> Vec:
        return q24.per(vector.saturate(aligned(field, self.exponent), 1 << 38), self.size)

    def _stated_iron(self, config: Config) -> Vec:
        return self._in_unit((config.calibration.stated_iron(self.exponent), self.exponent))

    def _open_iron(self, config: Config, p: Kalman, up: Vec) -> None:
        """A bias with no σ is right to 5% of the field, on the axes where it is given.

        Along the vertical it may be far off, since a calibration on level ground cannot show that.
        """
        stddevs, (x, y, z) = config.calibration.mag_bias_stddev, config.calibration.mag_bias[0]
        self.iron_known = not (vector.is_zero(stddevs[0]) and vector.is_zero((x, y, z)))
        if not vector.is_zero(stddevs[0]):
            p.open(IRON, vector.zero(), vector.saturate(self._in_unit(stddevs), UNIT))
        elif self.iron_known:
            p.open(IRON, vector.zero(), (_iron_share(x), _iron_share(y), _iron_share(z)))
            p.add_noise(along(IRON, up), 0, UNIT // 3, FIXED)
        else:
            p.open(IRON, vector.zero(), STATES[IRON].stddevs)


def _misfit(residual: Vec, field: Vec) -> Vec:
    """Split a residual in the level frame into a turn, and changes of the field's two parts."""
    x, y, z = vector.saturate(vector.add(field, residual), 16 * UNIT)
    north, level = q24.direction(vector.flat(field), 16), vector.norm(vector.flat(field))
    turn = atan2(q24.cross(north, (x, y, 0))[2], q24.dot(north, (x, y, 0)))
    return angle_to_q24(turn), vector.norm((x, y, 0)) - level, z - field[2]


def _revert_iron(p: Kalman, turn: Mat, seconds: i64) -> None:
    """Let iron that turning has not shown revert to its prior, in a quarter of an hour.

    The gyro's noise in H would otherwise pass for turning, and move the field into the iron.
    """
    least = min(p.variances(IRON))
    unknown = min(100 * (least // UNIT), UNIT)
    unknown = q24.mul(unknown, unknown)
    rate = q24.mul(q24.mul(unknown, unknown), seconds) // 900
    moved = q24.scale(p.value(IRON), rate)
    p.blocks[IRON].value = vector.sub(p.value(IRON), moved)
    p.blocks[FIELD].value = vector.add(p.value(FIELD), q24.apply(turn, moved))
    unseen = _unseen(turn)
    for axis in range(3):
        p.add_noise(unseen, axis, sqrt(q24.mul_wide(max(0, SQUARE // 36 - least), 2 * rate)), FIXED)


def _unseen(turn: Mat) -> list[Term]:
    """Give changes of iron that the field makes up for, until the body turns."""
    return [Term(IRON, matrix.negate(q24.identity())), Term(FIELD, matrix.transpose(turn))]


def _faded(corrections: Vec, correction: Vec) -> Vec:
    return vector.add(q24.scale(corrections, _KEPT), correction)


def _iron_share(stated: i64) -> i64:
    return UNIT // 2 if stated == 0 else UNIT // 20


def _is_steep(sine: i64) -> i64:
    return 1 if magnitude(sine) > UNIT * 92 // 100 else 0  # within 23°
