"""An external orientation, such as SLAM's or a star tracker's. It gives heading, and tilt.

The rotation from its frame, the map, to the level frame is modelled as a nearly constant yaw.
"""

from typing import Final

from quat_attitude.core import q24, quaternion, vector
from quat_attitude.core.formats import angle_to_q24, ns_to_q24, q24_to_q30, vec_q30_to_q24
from quat_attitude.core.q24 import SQUARE, UNIT
from quat_attitude.core.quaternion import Quat, conjugate, multiply
from quat_attitude.core.scalar import MILLISECOND, ONE, SECOND, magnitude
from quat_attitude.core.trig import EIGHTH_TURN, atan2, from_radians, wrap
from quat_attitude.core.vector import Mat, Vec
from quat_attitude.core.word import i64
from quat_attitude.engine import noises as n
from quat_attitude.engine.aids.aid import Aid, add_heading_bias_noise, measured, stated_variance
from quat_attitude.engine.checkpoint import ANGLE, MAP
from quat_attitude.engine.config import Config
from quat_attitude.engine.counts import Counts
from quat_attitude.engine.estimation.constraints import Observation, level_rows
from quat_attitude.engine.estimation.features import Features
from quat_attitude.engine.estimation.history import History
from quat_attitude.engine.estimation.kalman import Kalman, Term, column
from quat_attitude.engine.estimation.model import Motion, add_equal, open_block
from quat_attitude.engine.inputs import Reading
from quat_attitude.engine.noises import Noises

_UNMEASURED: Final[i64] = ONE * ONE  # an axis with 1 rad² or more is ignored
_LATEST_NS: Final[i64] = 550 * MILLISECOND


class Reference(Aid):
    def __init__(self) -> None:
        super().__init__(2000)
        self.health.interval_ns = 3 * SECOND  # assumed, until it can be measured
        self.sensor_mounting: Quat = (ONE, 0, 0, 0)
        self.without_gravity = True  # the IMU has yet to measure gravity, so use any tilt given
        self.first_ns: i64 = -1  # when it first gave a heading
        self.established = False  # it has given headings for two seconds
        self.tilt: Vec = (0, 0, 0)  # the tilt part of the last residual
        self.frame_tilt: i64 = 0  # the binary angle from its frame's z to up

    def take(self, config: Config, counts: Counts, reading: Reading, imu: History) -> None:
        if quaternion.is_zero(reading.values):
            counts.bad_references += 1
            return
        if magnitude(reading.late_ns) > _LATEST_NS:
            counts.untimely_references += 0 if self.health.active() else 1  # else the IMU has a gap
            return
        time_ns = imu.now_ns - reading.late_ns
        strapdown = imu.attitude_at(time_ns)
        if not quaternion.is_zero(strapdown):
            body = multiply(quaternion.to_rotation(reading.values), conjugate(reading.mounting))
            reported = multiply(body, self.sensor_mounting)
            east = vec_q30_to_q24(quaternion.to_matrix(reported)[0])
            self.readings.add(time_ns, east, reading.variances)
            self.readings.add_rotation(q24.rotation(multiply(strapdown, conjugate(reported))))

    def axes(self) -> Vec:
        """Give 1 for each axis to fuse. Skip tilt with a variance of 0, as a planar SLAM gives."""
        x, y, _ = self.readings.variances
        roll, pitch, yaw = measured(self.readings.variances, _UNMEASURED)
        tilts: i64 = roll * pitch if min(x, y) > 0 or self.without_gravity else 0
        return tilts, tilts, yaw

    def to_level(self, m: Motion) -> Mat:
        """Give the rotation from its frame to the level frame, by the window's readings."""
        return q24.product(m.to_level, self.readings.mean_rotation())

    def observe(self, config: Config, kf: Kalman, m: Motion, imu: History) -> Observation | None:
        (a, b, x), (c, d, y), (_, _, z) = self.to_level(m)
        used, self.value = self.axes(), self.readings.mean()
        self.frame_tilt = 0 if self.without_gravity else atan2(vector.norm((x, y, 0)), z)
        if self.frame_tilt > EIGHTH_TURN:  # its z is not up, so it has no heading to give
            self.health.count(True)
            return None
        if used[2] != 0:
            open_block(kf, MAP)
            self.first_ns = imu.now_ns if self.first_ns < 0 else self.first_ns
            self.established = imu.now_ns - self.first_ns >= 2 * SECOND
        angle = map_angle(kf)
        kf.blocks[MAP].value = angle_to_q24(angle), 0, 0
        residual = y, -x, angle_to_q24(atan2(c - b, a + d) - angle)
        h = [Term(ANGLE, level_rows()), Term(MAP, column(0, (0, 0, UNIT)))]
        observation = Observation(residual, h, used)
        self.tilt = vector.flat(observation.residual)
        return observation

    def add_reading_feature(self, f: Features) -> None:
        """An orientation has no magnitude, so add the time since the last reading instead."""
        f.size((self.quiet, 0, 0), 200_000)

    def add_state_features(self, f: Features, kf: Kalman) -> None:
        f.power(kf.variances(MAP)[0], 3000)
        f.size(self.health.turned, 50_000)  # since its reading last changed
        f.optional(q24.square(self.tilt), self.floor)
        f.optional(stated_variance(self.readings.variances, _UNMEASURED) >> 12, self.floor)

    def add_noise(self, kf: Kalman, m: Motion, noises: Noises) -> None:
        if kf.is_open(MAP):
            add_equal(kf, noises, MAP, 1, n.Q_MAP, m.times_dt(SQUARE // 10_000_000))
        if kf.is_open(MAP) and self.health.active():
            add_heading_bias_noise(kf, m, noises, n.Q_BIAS_BY_MAP, self.residuals.fast[2])
            square = q24.mul(self.residuals.slow[2], self.residuals.slow[2])
            # A reading that repeats while the body turns is stale, not a sign that the map moved.
            rate = min(vector.norm(m.level_rate), UNIT)
            missed = q24.mul(ns_to_q24(self.health.unchanged_ns), rate)
            square = q24.quotient(square, UNIT + 1000 * missed)
            add_equal(kf, noises, MAP, 1, n.Q_MAP_STEP, m.times_dt(square * square))

    def fuse(self, config: Config, kf: Kalman, observation: Observation, noises: Noises) -> None:
        x, y, z = self.readings.variances
        yaw = observation.residual[2]
        level = noises.stddev(n.R_MAP_TILT, _variance(config, max(x, y)) + q24.square(self.tilt))
        stddev = noises.stddev(n.R_MAP, _variance(config, z) // 4 + yaw * yaw)
        observation.fuse(kf, 0, level, n.R_MAP_TILT)
        observation.fuse(kf, 1, level, n.R_MAP_TILT)
        observation.fuse(kf, 2, stddev, n.R_MAP)
        self.health.check_outlier(magnitude(yaw), stddev, UNIT // 6)


def map_angle(kf: Kalman) -> i64:
    """Give the binary angle of its frame in the level frame."""
    return wrap(from_radians(q24_to_q30(kf.value(MAP)[0])))


def _variance(config: Config, stated: i64) -> i64:
    return stated >> 12 if stated > 0 else config.reference_stddev * config.reference_stddev
