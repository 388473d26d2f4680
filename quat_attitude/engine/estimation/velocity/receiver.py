"""A satellite receiver's velocity in the tilt filter, which then knows true north.

A linear filter cannot start from an unknown yaw. So the velocity is not used until the vehicle has
accelerated, and `Agreement` has found the angle between ENU and the level frame.
"""

from typing import Final

from quat_attitude.core import matrix, quaternion, vector
from quat_attitude.core.formats import q24_to_q30, q60_to_q48
from quat_attitude.core.scalar import ONE
from quat_attitude.core.trig import wrap
from quat_attitude.core.vector import Vec
from quat_attitude.core.word import i64
from quat_attitude.engine.estimation import standstill
from quat_attitude.engine.estimation.model import ANGLE, ANTENNA_ARM, DELAYS
from quat_attitude.engine.estimation.motion import SPEED_LIMIT, SPEED_ONE
from quat_attitude.engine.estimation.tilt import TiltFilter
from quat_attitude.engine.estimation.velocity.agreement import feigned_by_bias
from quat_attitude.engine.estimation.velocity.kinematics import Kinematics
from quat_attitude.engine.estimation.velocity.lock import Lock
from quat_attitude.engine.estimation.velocity.observation import Observation
from quat_attitude.engine.estimation.velocity.readings import Readings, variance_of

# Standard deviations.
_LEVEL_NOISE: Final[i64] = SPEED_ONE * 10 // 100
_VERTICAL_NOISE: Final[i64] = SPEED_ONE * 20 // 100
_LEAST_NOISE: Final[i64] = SPEED_ONE * 5 // 100
_ALIGNED_YAW: Final[i64] = ONE * 45 // 100
_LOST_YAW: Final[i64] = ONE * 8 // 10  # too much for a linear filter
UNKNOWN_YAW: Final[i64] = 2 * ONE

_SURELY_MOVING: Final[i64] = SPEED_ONE


class Receiver:
    def __init__(self) -> None:
        self.readings = Readings()
        self.lock = Lock()
        self.aligned = False
        self.offset: i64 = 0  # binary angle: ENU's yaw is the reckoned one plus this
        self.last_velocity: Vec = (0, 0, 0)  # of the sensor, by the readings, in ENU
        self.travel: i64 = standstill.UNTOLD

    def update(self, errors: TiltFilter, kinematics: Kinematics, reckoned: i64) -> None:
        seen, lock = self._observe(errors, kinematics, reckoned), self.lock
        change = vector.sub(seen.sensor_velocity, self.last_velocity)
        feigned = feigned_by_bias(errors, kinematics.attitude, 0)
        lock.follow(seen, vector.apply_transposed(seen.axes, change), feigned)
        self.last_velocity = seen.sensor_velocity
        moving = vector.norm(vector.flat(seen.reading)) > _SURELY_MOVING
        self.travel = standstill.TRAVELLING if moving else standstill.UNTOLD

        if errors.yaw_variance > q60_to_q48(_LOST_YAW * _LOST_YAW) and self.aligned:
            self.aligned = False
            lock.interrupt()
        astray = lock.agreement.contradicted or not self.aligned
        if astray and not lock.held() and lock.agreement.coherent():
            angle, lock.suspect = lock.agreement.angle(), lock.suspect or self.aligned
            self.align(errors, wrap(self.offset - angle), _ALIGNED_YAW)
            lock.agreement.turn(angle)
        else:
            # Some drivers give zeros for as long as they have no fix.
            losses = lock.losses
            lock.update(errors, seen, self.aligned and not vector.is_zero(seen.reading))
            # A receiver does not slip, so a residual that crept up is likely our own doing.
            if lock.losses > losses and lock.agreement.settled():
                errors.doubt_heading()

    def knows_north(self) -> bool:
        return self.aligned and not (self.lock.suspect or self.lock.agreement.contradicted)

    def align(self, errors: TiltFilter, offset: i64, stddev: i64) -> None:
        self.aligned, self.offset = True, offset
        errors.restart_yaw(stddev)

    def _observe(self, errors: TiltFilter, kinematics: Kinematics, reckoned: i64) -> Observation:
        x, y, z = self.readings.variances
        variances = (
            variance_of(x, _LEVEL_NOISE, _LEAST_NOISE),
            variance_of(y, _LEVEL_NOISE, _LEAST_NOISE),
            variance_of(z, _VERTICAL_NOISE, _LEAST_NOISE),
        )
        to_enu = quaternion.about_axis(2, wrap(reckoned + self.offset))
        seen = Observation(kinematics, to_enu, self.readings.mean(), variances)
        own = seen.predict(errors.motion.velocity, ANTENNA_ARM, errors.installation.antenna_arm)

        # θ × v, in which yaw has fewer fraction bits.
        x, y, z = vector.saturate(vector.apply_transposed(seen.axes, own), SPEED_LIMIT)
        by_angle = ((0, z, -q24_to_q30(y)), (-z, 0, q24_to_q30(x)), (y, -x, 0))
        seen.depend_on(ANGLE, seen.turned(by_angle))
        acceleration = vector.apply(seen.axes, kinematics.acceleration)
        seen.depend_on(DELAYS, matrix.outer(acceleration, (0, -1, 0)))
        return seen
