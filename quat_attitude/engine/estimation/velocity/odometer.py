"""The body's own velocity, as wheels or a log give it, in the tilt filter."""

from typing import Final

from quat_attitude.core import matrix, quaternion, vector
from quat_attitude.core.quaternion import Quat, conjugate, multiply
from quat_attitude.core.scalar import ONE, mul
from quat_attitude.core.vector import Vec
from quat_attitude.core.word import i64
from quat_attitude.engine.estimation import standstill
from quat_attitude.engine.estimation.model import DELAYS, WHEEL_ARM, WHEELS
from quat_attitude.engine.estimation.motion import SPEED_LIMIT, SPEED_ONE
from quat_attitude.engine.estimation.tilt import TiltFilter
from quat_attitude.engine.estimation.velocity.agreement import feigned_by_bias
from quat_attitude.engine.estimation.velocity.kinematics import Kinematics
from quat_attitude.engine.estimation.velocity.lock import Lock
from quat_attitude.engine.estimation.velocity.observation import Observation
from quat_attitude.engine.estimation.velocity.readings import Readings, variance_of

# Standard deviations. Drivers state far less than wheels slip, so there is a floor.
_FORWARD_NOISE: Final[i64] = SPEED_ONE * 7 // 100
_SIDEWAYS_NOISE: Final[i64] = SPEED_ONE * 15 // 100
_LEAST_NOISE: Final[i64] = SPEED_ONE * 7 // 100
_SLIP: Final[i64] = ONE // 100  # of the speed

_CREEPING: Final[i64] = SPEED_ONE // 200  # any slower is a stop
_SURELY_MOVING: Final[i64] = SPEED_ONE // 50


class Odometer:
    def __init__(self) -> None:
        self.readings = Readings()
        self.lock = Lock()
        self.mounting: Quat = (ONE, 0, 0, 0)
        self.turning = False  # by the last reading
        self.last_velocity: Vec = (0, 0, 0)  # of the sensor, by the readings, in the level frame
        self.steady: Vec = (0, 0, 0)  # the reading, with play enough to hide its noise
        self.travel: i64 = standstill.UNTOLD

    def update(self, errors: TiltFilter, kinematics: Kinematics) -> None:
        seen = self._observe(errors, kinematics)
        # As it was stated, so that learning the scale and skew does not pass for acceleration.
        stated = quaternion.rotate(conjugate(self.mounting), self.readings.mean())
        swing = vector.cross(seen.rate, errors.installation.wheel_arm)
        velocity = quaternion.rotate(kinematics.attitude, vector.sub(stated, swing))
        speed = vector.norm(seen.reading)
        feigned = feigned_by_bias(errors, kinematics.attitude, speed)
        self.lock.follow(seen, vector.sub(velocity, self.last_velocity), feigned)
        self.last_velocity = velocity

        stopped = speed < _CREEPING
        # A driver that has died reads zero too, so that alone is nothing to lock on to.
        self.lock.update(errors, seen, not stopped or errors.standstill.resting)
        if self.lock.suspect or self.lock.agreement.contradicted:
            self.travel = standstill.UNTOLD
        elif self.turning or speed > _SURELY_MOVING:
            self.travel = standstill.TRAVELLING
        else:
            self.travel = standstill.STOPPED if stopped else standstill.UNTOLD

    def _observe(self, errors: TiltFilter, kinematics: Kinematics) -> Observation:
        installation, mean = errors.installation, self.readings.mean()
        scale, pitch, yaw = installation.wheels
        to_wheels = multiply(quaternion.exp(vector.halved((0, pitch, yaw))), self.mounting)
        reading = vector.saturate(vector.sub(mean, vector.scale(mean, scale)), SPEED_LIMIT)
        slip, (x, y, z) = mul(vector.norm(mean), _SLIP), self.readings.variances
        variances = (
            variance_of(x, _FORWARD_NOISE, _LEAST_NOISE) + slip * slip,
            variance_of(y, _SIDEWAYS_NOISE, _LEAST_NOISE) + slip * slip,
            variance_of(z, _SIDEWAYS_NOISE, _LEAST_NOISE) + slip * slip,
        )
        seen = Observation(
            kinematics, multiply(to_wheels, conjugate(kinematics.attitude)), reading, variances
        )
        own = seen.predict(errors.motion.velocity, WHEEL_ARM, installation.wheel_arm)

        # Noise in a row of H would pass for a change of speed, and teach a false scale.
        play = 2 * (_FORWARD_NOISE + slip)
        self.steady = vector.sub(reading, vector.saturate(vector.sub(reading, self.steady), play))
        x, y, z = self.steady
        seen.depend_on(WHEELS, ((x, z, -y), (y, 0, x), (z, -x, 0)))
        turn = vector.cross(quaternion.rotate(to_wheels, seen.rate), own)
        surge = vector.sub(vector.apply(seen.axes, kinematics.acceleration), turn)
        seen.depend_on(DELAYS, matrix.outer(vector.saturate(surge, SPEED_LIMIT), (-1, 0, 0)))
        return seen
