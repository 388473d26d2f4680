"""A GNSS receiver's velocity, east, north and up, or its fixes. It gives true north.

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
from quat_attitude.engine.estimation.constraints import Observation, level_rows, velocity_rows
from quat_attitude.engine.estimation.features import Features, total
from quat_attitude.engine.estimation.history import History
from quat_attitude.engine.estimation.kalman import Kalman, Term, along, column, states
from quat_attitude.engine.estimation.model import (
    FASTEST,
    Motion,
    add_along,
    add_even,
    open_block,
    velocity_ways,
)
from quat_attitude.engine.inputs import GIVES_FIX, GIVES_VELOCITY, NO_COURSE, Reading
from quat_attitude.engine.noises import Noises

_PREFERRED_NS: Final[i64] = 1500 * MILLISECOND  # for which a velocity outranks fixes
_INSTANT_NS: Final[i64] = 100 * MILLISECOND  # on either side of a velocity's time


class Receiver(VelocityAid):
    def __init__(self) -> None:
        super().__init__(20_000)
        self.fixes = Fixes()
        self.reach_ns: i64 = _INSTANT_NS  # a reading is about the mean of so long before and after
        self.age: i64 = 0  # of the last observation's reading, in seconds
        self.velocity_ns: i64 = -SECOND * 60  # when it last gave a velocity
        self.blank_ns: i64 = -SECOND * 60  # and a message of no use
        self.courseless = False  # which was NaN

    def take(self, config: Config, counts: Counts, reading: Reading, history: History) -> None:
        east, north, _ = reading.variances
        kind, now_ns = reading.values[3], history.now_ns
        time_ns, fixes = taken_at(now_ns, reading.late_ns), self.fixes
        if kind == GIVES_FIX:
            new = fixes.take(reading.stamp_ns or now_ns, reading.vector(), reading.variances)
            if new and now_ns - self.velocity_ns > _PREFERRED_NS:
                reach_ns = max(_INSTANT_NS, min(fixes.length_ns, SECOND) * 35 // 100)
                self._add(time_ns - fixes.age_ns(), fixes.velocity, fixes.variances, reach_ns)
        elif kind == GIVES_VELOCITY and max(east, north) < UNMEASURED:
            self.velocity_ns = now_ns
            self._add(time_ns, reading.vector(), reading.variances, _INSTANT_NS)
        else:
            counts.bad_velocities += 1 if kind == GIVES_VELOCITY else 0
            self.blank_ns, self.courseless = now_ns, kind == NO_COURSE
        if self.health.state == ABSENT:
            self.health.hear(0, -1)

    def observe(self, config: Config, p: Kalman, m: Motion, history: History) -> Observation | None:
        now_ns, time_ns = history.now_ns, self.readings.time_ns()
        then_ns = min(now_ns, time_ns - q24_to_ns(p.value(DELAYS)[1]))
        end_ns = min(now_ns, then_ns + self.reach_ns)
        start, end = history.at(end_ns - 2 * self.reach_ns), history.at(end_ns)
        if start is None or end is None:
            return None
        for block in (DELAYS, EAST, ANTENNA):
            open_block(p, block)
        x, y, z = self.value = self.mean()
        self.age = ns_to_q24(now_ns - time_ns)

        # The motion then, from the IMU's since.
        length, since = ns_to_q24(2 * self.reach_ns), ns_to_q24(now_ns - end_ns)
        age = ns_to_q24(now_ns - then_ns)
        change = _gained(m, vector.sub(end.force, start.force), length)
        slope = vector.saturate(q24.per(change, length), 64 * UNIT)
        then = vector.sub(
            p.value(VELOCITY), _gained(m, vector.sub(history.force, end.force), since)
        )
        then = vector.saturate(vector.sub(then, q24.scale(slope, age - since)), FASTEST)
        swung = matrix.sub(q24.rotation(end.attitude), q24.rotation(start.attitude))
        by_antenna = q24.scaled(q24.product(m.frame, swung), q24.quotient(UNIT, length))

        by_east: Mat = (x, -y, 0), (y, x, 0), (0, 0, z)
        offset = vector.add(q24.apply(by_antenna, p.value(ANTENNA)), vector.flat(p.value(MEDIUM)))
        read = vector.sub(q24.apply(by_east, p.value(EAST)), offset)
        u, v, w = then
        h = velocity_rows(q24.identity(), age, ((0, w, 0), (-w, 0, 0), (v, -u, 0)))
        h.append(Term(ACCEL_BIAS, q24.scaled(m.rotation, age - m.seconds // 2)))
        # At a standstill the reading is only noise, which in H would pass for a direction.
        level, up = _signal_share(_level_square(self.value)), _signal_share(q24.mul_wide(z, z) // 4)
        by_east = q24.scale(by_east[0], level), q24.scale(by_east[1], level), (0, 0, q24.mul(z, up))
        by_delay = _by_delay(p, m, history, start.time_ns, end_ns)
        h += [Term(EAST, matrix.negate(by_east)), Term(ANTENNA, by_antenna)]
        h += [Term(DELAYS, column(1, by_delay)), Term(MEDIUM, level_rows())]
        return Observation(vector.saturate(vector.sub(read, then), FASTEST), h, self.axes())

    def show_states(self, f: Features, p: Kalman) -> None:
        east = p.value(EAST)
        f.power(total(vector.flat(p.variances(EAST))), 3000)
        f.size((vector.norm(vector.flat(east)) - UNIT, 0, 0), 30_000)
        f.optional(q24.square((east[2] - UNIT, 0, 0)), 100_000)
        self.show_stated(f)

    def show_more(self, f: Features, p: Kalman, m: Motion) -> None:
        """Add five features. The second is tanh of the share by which its speed² exceeds ours."""
        theirs, ours = _level_square(self.value), _level_square(m.velocity) + UNIT // 100
        power = exp(2 * min(div(theirs * NEPER, ours) - NEPER, 8 * NEPER) + 10 * NEPER)
        f.add(min(self.age >> 8, 4 * NEPER))
        f.add(div((power - exp(10 * NEPER)) * NEPER, power + exp(10 * NEPER)))
        f.size((0, self.value[1], 0), 1000)  # exactly zero, if it is only a speed
        f.size(vector.flat(p.value(MEDIUM)), 20_000)
        f.power(total(vector.flat(p.variances(MEDIUM))), 20_000)

    def add_noise(self, p: Kalman, m: Motion, noises: Noises) -> None:
        add_even(p, noises, EAST, 3, n.Q_EAST, m.over(SQUARE // 500_000))
        if self.health.heard():
            x, y, _ = self.value
            ways = states(EAST) + velocity_ways(m, ((x, y, 0), (-y, x, 0), (0, 0, 0)))
            add_along(p, noises, ways, 2, n.Q_FORGET_EAST, m.over(SQUARE // 100_000))
        add_even(p, noises, MEDIUM, 2, n.Q_DRIFT, m.over(SQUARE // 10_000))
        stddev = noises.stddev(n.Q_DELAY, m.over(SQUARE // 100_000))
        p.add_noise(states(DELAYS), 1, stddev, n.Q_DELAY)

    def measure(self, config: Config, p: Kalman, seen: Observation, noises: Noises) -> None:
        x, y, z = self.readings.variances
        # While east is short, a wild reading leaves little residual. Its speed shows it.
        ours = vector.norm(p.value(VELOCITY)) + 2 * vector.norm(p.stddevs(VELOCITY))
        short = max(0, UNIT - vector.norm(vector.flat(p.value(EAST))))
        wild = 4 * q24.mul(short, max(0, vector.norm(self.value) - ours)) // UNIT
        outlier, times = outlier_variance(seen), 1 + wild * wild
        level = noises.stddev(n.R_GNSS, stated_or(SQUARE // 50, max(x, y)) + outlier, times)
        up = noises.stddev(n.R_GNSS_UP, stated_or(SQUARE // 20, z) + outlier, times)
        # A residual that the filter's own errors explain is not the receiver's fault. But without
        # its readings those errors grow until they would explain anything.
        explained = 2 * sqrt(p.variance_of(seen.h, 0) + p.variance_of(seen.h, 1))
        speed = vector.norm(self.value)
        self.weigh(seen, level, speed // 4 + min(explained, speed))
        seen.measure_split(p, level, up, n.R_GNSS)
        stddev = noises.stddev(n.R_NO_DRIFT, SQUARE)
        p.measure(states(MEDIUM), 0, -p.value(MEDIUM)[0], stddev, n.R_NO_DRIFT)
        p.measure(states(MEDIUM), 1, -p.value(MEDIUM)[1], stddev, n.R_NO_DRIFT)

        # East has a length of 1, which is linear enough once its direction is known.
        east = vector.flat(p.value(EAST))
        doubt = total(vector.flat(p.variances(EAST))) // (q24.dot(east, east) + micro(1))
        stddev = noises.stddev(n.R_EAST, UNIT + 100 * doubt, UNIT)
        p.measure(
            along(EAST, q24.direction(east, 16)), 0, UNIT - vector.norm(east), stddev, n.R_EAST
        )

    def climb_reversed(self, p: Kalman) -> bool:
        return p.value(EAST)[2] + 2 * p.stddevs(EAST)[2] < -UNIT // 2

    def report(self, p: Kalman, record: AidRecord, now_ns: i64, parked: bool) -> None:
        """Add to its health's record. Without a course, a receiver that is parked only waits."""
        record.blank = record.state == SILENT and now_ns - self.blank_ns < LONGEST_STEP_NS
        slow = parked or vector.norm(p.value(VELOCITY)) < 2 * UNIT
        if record.blank and self.courseless and slow:
            record.state, record.blank = WAITING, False

    def _add(self, time_ns: i64, velocity: Vec, variances: Vec, reach_ns: i64) -> None:
        if reach_ns != self.reach_ns:
            self.readings.clear()
        self.reach_ns = reach_ns
        # Drivers that know only speed and course leave the climb at zero.
        east, north, up = variances
        self.add(time_ns, velocity, (east, north, UNMEASURED if up == 0 == velocity[2] else up))


def _by_delay(p: Kalman, m: Motion, history: History, start_ns: i64, end_ns: i64) -> Vec:
    """Give the velocity's slope over all likely delays. Over a moment it is mostly vibration."""
    spread_ns = q24_to_ns(min(3 * p.stddevs(DELAYS)[1], UNIT * 3 // 4))
    start, end = (
        history.at(start_ns - spread_ns),
        history.at(min(end_ns + spread_ns, history.now_ns)),
    )
    if start is None or end is None:
        return vector.zero()
    length = ns_to_q24(end.time_ns - start.time_ns)
    change = _gained(m, vector.sub(end.force, start.force), length)
    return vector.saturate(q24.per(vector.times(change, -1), length), 64 * UNIT)


def _gained(m: Motion, force: Vec, seconds: i64) -> Vec:
    """Give the change of velocity for an integral of the force, as the history has it."""
    force = vector.saturate(vec_q20_to_q24(force), FASTEST)
    return vector.add(q24.apply(m.frame, force), q24.scale(m.pull, seconds))


def _signal_share(square: i64) -> i64:
    return max(0, UNIT - q24.quotient(UNIT // 50, square + 1))


def _level_square(v: Vec) -> i64:
    return q24.mul_wide(v[0], v[0]) + q24.mul_wide(v[1], v[1])
