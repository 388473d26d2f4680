"""GNSS velocity (ENU), measured directly or derived from fixes. It gives true north.

    v + R (ω × antenna) + drift = east · v_east + north · v_north + climb · v_up,  a delay ago

North is east turned by 90°. The drift is a current or a wind, or the receiver's own slow error.
"""

from typing import Final

from quat_attitude.core import matrix, q24, vector
from quat_attitude.core.formats import ns_to_q24, q24_to_ns, vec_q20_to_q24
from quat_attitude.core.logarithm import NEPER, exp
from quat_attitude.core.q24 import SQUARE, UNIT, micro
from quat_attitude.core.scalar import MILLISECOND, SECOND, div, sqrt
from quat_attitude.core.vector import Mat, Vec
from quat_attitude.core.word import i64
from quat_attitude.engine import noises as n
from quat_attitude.engine.aids.aid import outlier_variance
from quat_attitude.engine.aids.fixes import Fixes
from quat_attitude.engine.aids.readings import LONGEST_STEP_NS, taken_at
from quat_attitude.engine.aids.velocity import UNMEASURED, VelocityAid, stated_or
from quat_attitude.engine.checkpoint import (
    ABSENT,
    ACCEL_BIAS,
    ANTENNA,
    DELAYS,
    EAST,
    MEDIUM,
    SILENT,
    VELOCITY,
    WAITING,
    AidRecord,
)
from quat_attitude.engine.config import Config
from quat_attitude.engine.counts import Counts
from quat_attitude.engine.estimation.constraints import Observation, level_rows, velocity_jacobian
from quat_attitude.engine.estimation.features import Features, total
from quat_attitude.engine.estimation.history import History
from quat_attitude.engine.estimation.kalman import Kalman, Term, along, column, states
from quat_attitude.engine.estimation.model import (
    FASTEST,
    Motion,
    add_along,
    add_equal,
    open_block,
    velocity_directions,
)
from quat_attitude.engine.inputs import GIVES_FIX, GIVES_VELOCITY, NO_COURSE, Reading
from quat_attitude.engine.noises import Noises

_PREFERRED_NS: Final[i64] = 1500 * MILLISECOND  # after a velocity, fixes are ignored this long
_INSTANT_NS: Final[i64] = 100 * MILLISECOND  # half the span of a direct velocity


class Gnss(VelocityAid):
    def __init__(self) -> None:
        super().__init__(20_000)
        self.fixes = Fixes()
        self.half_span_ns: i64 = _INSTANT_NS  # the IMU is averaged over a reading's time ± this
        self.age: i64 = 0  # of the last observation's reading, in seconds
        self.velocity_ns: i64 = -SECOND * 60  # when it last gave a velocity
        self.unusable_ns: i64 = -SECOND * 60  # when it last gave an unusable message
        self.no_course = False  # that message was a NaN velocity

    def take(self, config: Config, counts: Counts, reading: Reading, imu: History) -> None:
        east, north, _ = reading.variances
        kind, now_ns = reading.values[3], imu.now_ns
        time_ns, fixes = taken_at(now_ns, reading.late_ns), self.fixes
        if kind == GIVES_FIX:
            new = fixes.take(reading.stamp_ns or now_ns, reading.vector(), reading.variances)
            if new and now_ns - self.velocity_ns > _PREFERRED_NS:
                half_span_ns = max(_INSTANT_NS, min(fixes.length_ns, SECOND) * 35 // 100)
                self._add(time_ns - fixes.age_ns(), fixes.velocity, fixes.variances, half_span_ns)
        elif kind == GIVES_VELOCITY and max(east, north) < UNMEASURED:
            self.velocity_ns = now_ns
            self._add(time_ns, reading.vector(), reading.variances, _INSTANT_NS)
        else:
            counts.bad_velocities += 1 if kind == GIVES_VELOCITY else 0
            self.unusable_ns, self.no_course = now_ns, kind == NO_COURSE
        if self.health.state == ABSENT:
            self.health.note_reading(0, -1)

    def observe(self, config: Config, kf: Kalman, m: Motion, imu: History) -> Observation | None:
        now_ns, time_ns = imu.now_ns, self.readings.time_ns()
        measured_ns = min(now_ns, time_ns - q24_to_ns(kf.value(DELAYS)[1]))
        end_ns = min(now_ns, measured_ns + self.half_span_ns)
        start, end = imu.at(end_ns - 2 * self.half_span_ns), imu.at(end_ns)
        if start is None or end is None:
            return None
        for block in (DELAYS, EAST, ANTENNA):
            open_block(kf, block)
        x, y, z = self.value = self.mean()
        self.age = ns_to_q24(now_ns - time_ns)

        # The velocity at the reading's time: the present one, less what the IMU has added since.
        length, since = ns_to_q24(2 * self.half_span_ns), ns_to_q24(now_ns - end_ns)
        age = ns_to_q24(now_ns - measured_ns)
        change = _velocity_change(m, vector.sub(end.delta_v, start.delta_v), length)
        accel = vector.saturate(q24.per(change, length), 64 * UNIT)
        expected = vector.sub(
            kf.value(VELOCITY), _velocity_change(m, vector.sub(imu.delta_v, end.delta_v), since)
        )
        expected = vector.saturate(vector.sub(expected, q24.scale(accel, age - since)), FASTEST)
        turned = matrix.sub(q24.rotation(end.attitude), q24.rotation(start.attitude))
        by_antenna = q24.scaled(q24.product(m.to_level, turned), q24.quotient(UNIT, length))

        by_east: Mat = (x, -y, 0), (y, x, 0), (0, 0, z)
        offset = vector.add(q24.apply(by_antenna, kf.value(ANTENNA)), vector.flat(kf.value(MEDIUM)))
        measured = vector.sub(q24.apply(by_east, kf.value(EAST)), offset)
        u, v, w = expected
        h = velocity_jacobian(q24.identity(), age, ((0, w, 0), (-w, 0, 0), (v, -u, 0)))
        h.append(Term(ACCEL_BIAS, q24.scaled(m.rotation, age - m.seconds // 2)))
        # At rest the reading is only noise, which in H would make east seem observable.
        level, up = _signal_share(_level_square(self.value)), _signal_share(q24.mul_wide(z, z) // 4)
        by_east = q24.scale(by_east[0], level), q24.scale(by_east[1], level), (0, 0, q24.mul(z, up))
        by_delay = _by_delay(kf, m, imu, start.time_ns, end_ns)
        h += [Term(EAST, matrix.negate(by_east)), Term(ANTENNA, by_antenna)]
        h += [Term(DELAYS, column(1, by_delay)), Term(MEDIUM, level_rows())]
        return Observation(vector.saturate(vector.sub(measured, expected), FASTEST), h, self.axes())

    def add_state_features(self, f: Features, kf: Kalman) -> None:
        east = kf.value(EAST)
        f.power(total(vector.flat(kf.variances(EAST))), 3000)
        f.size((vector.norm(vector.flat(east)) - UNIT, 0, 0), 30_000)
        f.optional(q24.square((east[2] - UNIT, 0, 0)), 100_000)
        self.add_stated_variance(f)

    def add_extra_features(self, f: Features, kf: Kalman, m: Motion) -> None:
        """Add five features. The second is tanh(GNSS speed² / estimated speed² − 1)."""
        gnss, estimate = _level_square(self.value), _level_square(m.velocity) + UNIT // 100
        power = exp(2 * min(div(gnss * NEPER, estimate) - NEPER, 8 * NEPER) + 10 * NEPER)
        f.add(min(self.age >> 8, 4 * NEPER))
        f.add(div((power - exp(10 * NEPER)) * NEPER, power + exp(10 * NEPER)))
        f.size((0, self.value[1], 0), 1000)  # exactly zero if the driver gives only a speed
        f.size(vector.flat(kf.value(MEDIUM)), 20_000)
        f.power(total(vector.flat(kf.variances(MEDIUM))), 20_000)

    def add_noise(self, kf: Kalman, m: Motion, noises: Noises) -> None:
        add_equal(kf, noises, EAST, 3, n.Q_EAST, m.times_dt(SQUARE // 500_000))
        if self.health.active():
            x, y, _ = self.value
            directions = states(EAST) + velocity_directions(m, ((x, y, 0), (-y, x, 0), (0, 0, 0)))
            add_along(kf, noises, directions, 2, n.Q_RESET_EAST, m.times_dt(SQUARE // 100_000))
        add_equal(kf, noises, MEDIUM, 2, n.Q_DRIFT, m.times_dt(SQUARE // 10_000))
        stddev = noises.stddev(n.Q_DELAY, m.times_dt(SQUARE // 100_000))
        kf.add_noise(states(DELAYS), 1, stddev, n.Q_DELAY)

    def fuse(self, config: Config, kf: Kalman, observation: Observation, noises: Noises) -> None:
        x, y, z = self.readings.variances
        # While |east| ≪ 1, an outlier leaves little residual, so detect it by its excess speed.
        bound = vector.norm(kf.value(VELOCITY)) + 2 * vector.norm(kf.stddevs(VELOCITY))
        shortfall = max(0, UNIT - vector.norm(vector.flat(kf.value(EAST))))
        excess = 4 * q24.mul(shortfall, max(0, vector.norm(self.value) - bound)) // UNIT
        outlier, times = outlier_variance(observation), 1 + excess * excess
        level = noises.stddev(n.R_GNSS, stated_or(SQUARE // 50, max(x, y)) + outlier, times)
        up = noises.stddev(n.R_GNSS_UP, stated_or(SQUARE // 20, z) + outlier, times)
        # Do not blame GNSS for a residual that H P Hᵀ explains. Cap that allowance at the speed,
        # since P keeps growing while GNSS is rejected.
        explained = 2 * sqrt(kf.variance_of(observation.h, 0) + kf.variance_of(observation.h, 1))
        speed = vector.norm(self.value)
        self.check_outlier(observation, level, speed // 4 + min(explained, speed))
        observation.fuse_split(kf, level, up, n.R_GNSS)
        stddev = noises.stddev(n.R_NO_DRIFT, SQUARE)
        kf.fuse(states(MEDIUM), 0, -kf.value(MEDIUM)[0], stddev, n.R_NO_DRIFT)
        kf.fuse(states(MEDIUM), 1, -kf.value(MEDIUM)[1], stddev, n.R_NO_DRIFT)

        # The constraint |east| = 1, weighted down until east's direction is known.
        east = vector.flat(kf.value(EAST))
        angle_variance = total(vector.flat(kf.variances(EAST))) // (q24.dot(east, east) + micro(1))
        stddev = noises.stddev(n.R_EAST, UNIT + 100 * angle_variance, UNIT)
        kf.fuse(along(EAST, q24.direction(east, 16)), 0, UNIT - vector.norm(east), stddev, n.R_EAST)

    def climb_reversed(self, kf: Kalman) -> bool:
        return kf.value(EAST)[2] + 2 * kf.stddevs(EAST)[2] < -UNIT // 2

    def report(self, kf: Kalman, record: AidRecord, now_ns: i64, parked: bool) -> None:
        """Amend the health record. A slow receiver with no course is waiting, not silent."""
        record.blank = record.state == SILENT and now_ns - self.unusable_ns < LONGEST_STEP_NS
        slow = parked or vector.norm(kf.value(VELOCITY)) < 2 * UNIT
        if record.blank and self.no_course and slow:
            record.state, record.blank = WAITING, False

    def _add(self, time_ns: i64, velocity: Vec, variances: Vec, half_span_ns: i64) -> None:
        if half_span_ns != self.half_span_ns:
            self.readings.clear()
        self.half_span_ns = half_span_ns
        # Drivers that know only speed and course leave the climb at zero.
        east, north, up = variances
        self.add(time_ns, velocity, (east, north, UNMEASURED if up == 0 == velocity[2] else up))


def _by_delay(kf: Kalman, m: Motion, imu: History, start_ns: i64, end_ns: i64) -> Vec:
    """Give ∂v/∂delay, averaged over the likely delays so that vibration does not dominate it."""
    spread_ns = q24_to_ns(min(3 * kf.stddevs(DELAYS)[1], UNIT * 3 // 4))
    start = imu.at(start_ns - spread_ns)
    end = imu.at(min(end_ns + spread_ns, imu.now_ns))
    if start is None or end is None:
        return vector.zero()
    length = ns_to_q24(end.time_ns - start.time_ns)
    change = _velocity_change(m, vector.sub(end.delta_v, start.delta_v), length)
    return vector.saturate(q24.per(vector.times(change, -1), length), 64 * UNIT)


def _velocity_change(m: Motion, force: Vec, seconds: i64) -> Vec:
    """Give the velocity change in the level frame, from a delta-velocity of the history."""
    force = vector.saturate(vec_q20_to_q24(force), FASTEST)
    return vector.add(q24.apply(m.to_level, force), q24.scale(m.offset, seconds))


def _signal_share(square: i64) -> i64:
    """Give the share of a squared speed that is above the noise."""
    return max(0, UNIT - q24.quotient(UNIT // 50, square + 1))


def _level_square(v: Vec) -> i64:
    return q24.mul_wide(v[0], v[0]) + q24.mul_wide(v[1], v[1])
