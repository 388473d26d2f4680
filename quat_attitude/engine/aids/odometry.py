"""The body's velocity in its own axes, from wheel odometry or a speed log.

    Rᵀ v = M(ahead) reading + ω × arm,  a delay ago

M is the scale and small rotation that take (1, 0, 0) to `ahead`.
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
from quat_attitude.engine.estimation.constraints import Observation, velocity_jacobian
from quat_attitude.engine.estimation.features import Features
from quat_attitude.engine.estimation.history import History
from quat_attitude.engine.estimation.kalman import Kalman, Term, along, column, states
from quat_attitude.engine.estimation.model import (
    FASTEST,
    Motion,
    add_along,
    open_block,
    velocity_directions,
)
from quat_attitude.engine.inputs import Reading
from quat_attitude.engine.noises import Noises


class Odometry(VelocityAid):
    def __init__(self) -> None:
        super().__init__(10_000)
        self.turning = False  # the last reading reported a turn, perhaps on the spot
        self.mounting: Quat = (ONE, 0, 0, 0)  # as in a Reading
        self.sensor_mounting: Quat = (ONE, 0, 0, 0)
        self.ahead_rows = matrix.zero()  # ∂velocity/∂`ahead`, at the last observation

    def take(self, config: Config, counts: Counts, reading: Reading, imu: History) -> None:
        if min(reading.variances[0], reading.variances[1]) >= UNMEASURED:
            counts.bad_odometries += 1
        else:
            self.turning, self.mounting = reading.values[3] != 0, reading.mounting
            time_ns = taken_at(imu.now_ns, reading.late_ns)
            self.add(time_ns, reading.vector(), reading.variances)

    def known_turn(self) -> Vec:
        """Give a token yaw rate of 0.1 rad/s if the wheels report a turn, and otherwise zero."""
        return 0, 0, UNIT // 10 if self.turning and self.health.active() else 0

    def moving(self) -> bool:
        return self.health.in_use() and (self.turning or vector.norm(self.value) > UNIT // 50)

    def observe(self, config: Config, kf: Kalman, m: Motion, imu: History) -> Observation | None:
        open_block(kf, DELAYS)
        open_block(kf, AHEAD)
        x, y, z = self.value = self.mean()
        from_sensor = q24.rotation(quaternion.relative(self.mounting, self.sensor_mounting))
        expected = q24.undo(m.rotation, m.velocity)
        accel = vector.sub(q24.undo(m.rotation, m.acceleration), q24.cross(m.rate, expected))
        # The delay affects only the axes on which it reports a speed.
        accel = q24.apply(from_sensor, vector.saturate(accel, 64 * UNIT))
        accel = vector.masked(accel, (1, 1 if y else 0, 1 if z else 0))
        age = ns_to_q24(imu.now_ns - self.readings.time_ns()) + kf.value(DELAYS)[0]
        expected = vector.add(
            q24.apply(from_sensor, expected), q24.scale(accel, m.seconds // 2 - age)
        )

        by_ahead: Mat = (x, -y, -z), (y, x, 0), (z, 0, x)
        by_arm = q24.product(from_sensor, matrix.skew(m.rate))
        measured = vector.add(
            q24.apply(by_ahead, kf.value(AHEAD)), q24.apply(by_arm, kf.value(ARM))
        )
        from_level = q24.product(from_sensor, matrix.transpose(m.rotation))
        self.ahead_rows = q24.product(matrix.transpose(by_ahead), from_level)
        h = velocity_jacobian(from_level, m.seconds // 2, matrix.zero())
        h += [Term(ARM, matrix.negate(by_arm)), Term(AHEAD, matrix.negate(by_ahead))]
        h.append(Term(DELAYS, column(0, vector.times(accel, -1))))
        return Observation(vector.saturate(vector.sub(measured, expected), FASTEST), h, self.axes())

    def add_state_features(self, f: Features, kf: Kalman) -> None:
        x, y, z = kf.value(AHEAD)
        f.power(kf.variances(AHEAD)[0], 3000)
        f.size((x - UNIT, 0, 0), 30_000)
        f.optional(q24.square((0, y, z)), 30_000)
        self.add_stated_variance(f)

    def add_noise(self, kf: Kalman, m: Motion, noises: Noises) -> None:
        for axis in range(3):
            noise: i64 = n.Q_WHEEL_SKEW if axis > 0 else n.Q_WHEEL_SCALE
            stddev = noises.stddev(noise, m.times_dt(SQUARE // 100_000))
            kf.add_noise(states(AHEAD), axis, stddev, noise)
        if self.health.active():
            directions = states(AHEAD) + velocity_directions(m, self.ahead_rows)
            add_along(kf, noises, directions, 3, n.Q_RESET_AHEAD, m.times_dt(SQUARE // 1_000_000))

    def fuse(self, config: Config, kf: Kalman, observation: Observation, noises: Noises) -> None:
        x, y, z = self.readings.variances
        outlier = outlier_variance(observation)
        forward = noises.stddev(n.R_ODOMETRY_X, stated_or(SQUARE // 333, x) + outlier)
        observation.fuse(kf, 0, forward, n.R_ODOMETRY_X)
        for axis in range(1, 3):
            nominal = stated_or(SQUARE // 100, y if axis == 1 else z) + outlier
            observation.fuse(kf, axis, noises.stddev(n.R_ODOMETRY_YZ, nominal), n.R_ODOMETRY_YZ)
        self.check_outlier(observation, forward, vector.norm(self.value) // 10)

    def repeats(self) -> bool:
        """Tell whether it has given one speed for 10 s, a fault that `ahead` would absorb."""
        return self.health.unchanged_ns > 10 * SECOND and not vector.is_zero(self.value)

    def miscalibrated(self, kf: Kalman) -> bool:
        """Tell whether `ahead` is further from (1, 0, 0) than tyres and mounting can explain."""
        off = vector.sub(kf.value(AHEAD), (UNIT, 0, 0))
        stddev = sqrt(kf.variance_of(along(AHEAD, q24.direction(off, 16)), 0))
        return kf.is_open(AHEAD) and vector.norm(off) > UNIT * 3 // 10 + 2 * stddev
