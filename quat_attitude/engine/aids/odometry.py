"""The body's velocity in its own axes, as wheels or a log give it.

    Rᵀ v = M(ahead) reading + ω × arm,  a delay ago

M scales and turns the reading as `ahead` does the x axis.
"""

from quat_attitude.core import matrix, q24, quaternion, vector
from quat_attitude.core.formats import ns_to_q24
from quat_attitude.core.q24 import SQUARE, UNIT
from quat_attitude.core.quaternion import Quat
from quat_attitude.core.scalar import ONE, SECOND, sqrt
from quat_attitude.core.vector import Mat, Vec
from quat_attitude.core.word import i64
from quat_attitude.engine import noises as n
from quat_attitude.engine.aids.aid import outlier_variance
from quat_attitude.engine.aids.readings import taken_at
from quat_attitude.engine.aids.velocity import UNMEASURED, VelocityAid, stated_or
from quat_attitude.engine.checkpoint import AHEAD, ARM, DELAYS
from quat_attitude.engine.config import Config
from quat_attitude.engine.counts import Counts
from quat_attitude.engine.estimation.constraints import Observation, velocity_rows
from quat_attitude.engine.estimation.features import Features
from quat_attitude.engine.estimation.history import History
from quat_attitude.engine.estimation.kalman import Kalman, Term, along, column, states
from quat_attitude.engine.estimation.model import (
    FASTEST,
    Motion,
    add_along,
    open_block,
    velocity_ways,
)
from quat_attitude.engine.inputs import Reading
from quat_attitude.engine.noises import Noises


class Odometry(VelocityAid):
    def __init__(self) -> None:
        super().__init__(10_000)
        self.turning = False  # by the last reading, as on the spot
        self.mounting: Quat = (ONE, 0, 0, 0)  # as in a Reading
        self.sensor_mounting: Quat = (ONE, 0, 0, 0)
        self.ahead_rows = matrix.zero()  # how `ahead` moves the velocity, by the last observation

    def take(self, config: Config, counts: Counts, reading: Reading, history: History) -> None:
        if min(reading.variances[0], reading.variances[1]) >= UNMEASURED:
            counts.bad_odometries += 1
        else:
            self.turning, self.mounting = reading.values[3] != 0, reading.mounting
            time_ns = taken_at(history.now_ns, reading.late_ns)
            self.add(time_ns, reading.vector(), reading.variances)

    def turn(self) -> Vec:
        """Give a turn about the vertical, if the wheels tell of any."""
        return 0, 0, UNIT // 10 if self.turning and self.health.heard() else 0

    def travels(self) -> bool:
        return self.health.in_use() and (self.turning or vector.norm(self.value) > UNIT // 50)

    def observe(self, config: Config, p: Kalman, m: Motion, history: History) -> Observation | None:
        open_block(p, DELAYS)
        open_block(p, AHEAD)
        x, y, z = self.value = self.mean()
        from_sensor = q24.rotation(quaternion.relative(self.mounting, self.sensor_mounting))
        own = q24.undo(m.rotation, m.velocity)
        surge = vector.sub(q24.undo(m.rotation, m.acceleration), q24.cross(m.rate, own))
        # Only the speed along an axis that it reports can come late.
        surge = q24.apply(from_sensor, vector.saturate(surge, 64 * UNIT))
        surge = vector.masked(surge, (1, 1 if y else 0, 1 if z else 0))
        age = ns_to_q24(history.now_ns - self.readings.time_ns()) + p.value(DELAYS)[0]
        own = vector.add(q24.apply(from_sensor, own), q24.scale(surge, m.seconds // 2 - age))

        by_ahead: Mat = (x, -y, -z), (y, x, 0), (z, 0, x)
        by_arm = q24.product(from_sensor, matrix.skew(m.rate))
        read = vector.add(q24.apply(by_ahead, p.value(AHEAD)), q24.apply(by_arm, p.value(ARM)))
        from_level = q24.product(from_sensor, matrix.transpose(m.rotation))
        self.ahead_rows = q24.product(matrix.transpose(by_ahead), from_level)
        h = velocity_rows(from_level, m.seconds // 2, matrix.zero())
        h += [Term(ARM, matrix.negate(by_arm)), Term(AHEAD, matrix.negate(by_ahead))]
        h.append(Term(DELAYS, column(0, vector.times(surge, -1))))
        return Observation(vector.saturate(vector.sub(read, own), FASTEST), h, self.axes())

    def show_states(self, f: Features, p: Kalman) -> None:
        x, y, z = p.value(AHEAD)
        f.power(p.variances(AHEAD)[0], 3000)
        f.size((x - UNIT, 0, 0), 30_000)
        f.optional(q24.square((0, y, z)), 30_000)
        self.show_stated(f)

    def add_noise(self, p: Kalman, m: Motion, noises: Noises) -> None:
        for axis in range(3):
            noise: i64 = n.Q_WHEEL_SKEW if axis > 0 else n.Q_WHEEL_SCALE
            stddev = noises.stddev(noise, m.over(SQUARE // 100_000))
            p.add_noise(states(AHEAD), axis, stddev, noise)
        if self.health.heard():
            ways = states(AHEAD) + velocity_ways(m, self.ahead_rows)
            add_along(p, noises, ways, 3, n.Q_FORGET_AHEAD, m.over(SQUARE // 1_000_000))

    def measure(self, config: Config, p: Kalman, seen: Observation, noises: Noises) -> None:
        x, y, z = self.readings.variances
        outlier = outlier_variance(seen)
        forward = noises.stddev(n.R_ALONG, stated_or(SQUARE // 333, x) + outlier)
        seen.measure(p, 0, forward, n.R_ALONG)
        for axis in range(1, 3):
            nominal = stated_or(SQUARE // 100, y if axis == 1 else z) + outlier
            seen.measure(p, axis, noises.stddev(n.R_ACROSS, nominal), n.R_ACROSS)
        self.weigh(seen, forward, vector.norm(self.value) // 10)

    def repeats(self) -> bool:
        """Tell whether it has long given one speed, which its learned scale would explain away."""
        return self.health.still_ns > 10 * SECOND and not vector.is_zero(self.value)

    def miswired(self, p: Kalman) -> bool:
        """Tell whether its learned scale or direction is off by more than tyres and mounts are."""
        off = vector.sub(p.value(AHEAD), (UNIT, 0, 0))
        stddev = sqrt(p.variance_of(along(AHEAD, q24.direction(off, 16)), 0))
        return p.is_open(AHEAD) and vector.norm(off) > UNIT * 3 // 10 + 2 * stddev
