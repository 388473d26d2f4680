"""An orientation from outside, such as SLAM's or a star tracker's. It gives heading, and tilt.

The turn from its frame to the level frame is constant, and about the vertical.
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
from quat_attitude.engine.aids.aid import Aid, blame_bias, measured, stated_variance
from quat_attitude.engine.checkpoint import ANGLE, MAP
from quat_attitude.engine.config import Config
from quat_attitude.engine.counts import Counts
from quat_attitude.engine.estimation.constraints import Observation, level_rows
from quat_attitude.engine.estimation.features import Features
from quat_attitude.engine.estimation.history import History
from quat_attitude.engine.estimation.kalman import Kalman, Term, column
from quat_attitude.engine.estimation.model import Motion, add_even, open_block
from quat_attitude.engine.inputs import Reading
from quat_attitude.engine.noises import Noises

_MEANINGLESS: Final[i64] = ONE * ONE  # a variance of 1 rad² or more says nothing
_LATEST_NS: Final[i64] = 550 * MILLISECOND


class Reference(Aid):
    def __init__(self) -> None:
        super().__init__(2000)
        self.health.interval_ns = 3 * SECOND  # until it has come twice
        self.sensor_mounting: Quat = (ONE, 0, 0, 0)
        self.weightless = True  # the IMU has never shown gravity, so any tilt is better than none
        self.first_ns: i64 = -1  # when it first gave a heading
        self.lasted = False  # it has given them for two seconds
        self.tilt: Vec = (0, 0, 0)  # of the last observation's residual
        self.lean: i64 = 0  # the binary angle from its frame's z to up

    def take(self, config: Config, counts: Counts, reading: Reading, history: History) -> None:
        if quaternion.is_zero(reading.values):
            counts.bad_references += 1
            return
        if magnitude(reading.late_ns) > _LATEST_NS:
            counts.untimely_references += 0 if self.health.heard() else 1  # else the IMU has a gap
            return
        time_ns = history.now_ns - reading.late_ns
        ours = history.attitude_at(time_ns)
        if not quaternion.is_zero(ours):
            body = multiply(quaternion.to_rotation(reading.values), conjugate(reading.mounting))
            theirs = multiply(body, self.sensor_mounting)
            east = vec_q30_to_q24(quaternion.to_matrix(theirs)[0])
            self.readings.add(time_ns, east, reading.variances)
            self.readings.add_turn(q24.rotation(multiply(ours, conjugate(theirs))))

    def axes(self) -> Vec:
        """A planar localiser states no tilt, and must not flatten a ramp."""
        x, y, _ = self.readings.variances
        roll, pitch, yaw = measured(self.readings.variances, _MEANINGLESS)
        tilts: i64 = roll * pitch if min(x, y) > 0 or self.weightless else 0
        return tilts, tilts, yaw

    def frame(self, m: Motion) -> Mat:
        """Give the turn from its frame to the level frame, by the window's readings."""
        return q24.product(m.frame, self.readings.mean_turn())

    def observe(self, config: Config, p: Kalman, m: Motion, history: History) -> Observation | None:
        (a, b, x), (c, d, y), (_, _, z) = self.frame(m)
        used, self.value = self.axes(), self.readings.mean()
        self.lean = 0 if self.weightless else atan2(vector.norm((x, y, 0)), z)
        if self.lean > EIGHTH_TURN:  # its z is not up, so it has no heading to give
            self.health.count(True)
            return None
        if used[2] != 0:
            open_block(p, MAP)
            self.first_ns = history.now_ns if self.first_ns < 0 else self.first_ns
            self.lasted = history.now_ns - self.first_ns >= 2 * SECOND
        angle = angle_of(p)
        p.blocks[MAP].value = angle_to_q24(angle), 0, 0
        residual = y, -x, angle_to_q24(atan2(c - b, a + d) - angle)
        h = [Term(ANGLE, level_rows()), Term(MAP, column(0, (0, 0, UNIT)))]
        seen = Observation(residual, h, used)
        self.tilt = vector.flat(seen.residual)
        return seen

    def show_reading(self, f: Features) -> None:
        """Its size says nothing, so show how long it took to come."""
        f.size((self.quiet, 0, 0), 200_000)

    def show_states(self, f: Features, p: Kalman) -> None:
        f.power(p.variances(MAP)[0], 3000)
        f.size(self.health.turned, 50_000)  # since its reading last changed
        f.optional(q24.square(self.tilt), self.floor)
        f.optional(stated_variance(self.readings.variances, _MEANINGLESS) >> 12, self.floor)

    def add_noise(self, p: Kalman, m: Motion, noises: Noises) -> None:
        if p.is_open(MAP):
            add_even(p, noises, MAP, 1, n.Q_MAP, m.over(SQUARE // 10_000_000))
        if p.is_open(MAP) and self.health.heard():
            blame_bias(p, m, noises, n.Q_BIAS_BY_MAP, self.residuals.fast[2])
            moved = q24.mul(self.residuals.slow[2], self.residuals.slow[2])
            # A reading that repeats while the body turns says nothing of its frame.
            missed = q24.mul(ns_to_q24(self.health.still_ns), min(vector.norm(m.level_rate), UNIT))
            moved = q24.quotient(moved, UNIT + 1000 * missed)
            add_even(p, noises, MAP, 1, n.Q_MAP_MOVES, m.over(moved * moved))

    def measure(self, config: Config, p: Kalman, seen: Observation, noises: Noises) -> None:
        x, y, z = self.readings.variances
        yaw = seen.residual[2]
        level = noises.stddev(n.R_MAP_TILT, _variance(config, max(x, y)) + q24.square(self.tilt))
        stddev = noises.stddev(n.R_MAP, _variance(config, z) // 4 + yaw * yaw)
        seen.measure(p, 0, level, n.R_MAP_TILT)
        seen.measure(p, 1, level, n.R_MAP_TILT)
        seen.measure(p, 2, stddev, n.R_MAP)
        self.health.weigh(magnitude(yaw), stddev, UNIT // 6)


def angle_of(p: Kalman) -> i64:
    """Give the binary angle of its frame in the level frame."""
    return wrap(from_radians(q24_to_q30(p.value(MAP)[0])))


def _variance(config: Config, stated: i64) -> i64:
    return stated >> 12 if stated > 0 else config.reference_stddev * config.reference_stddev
