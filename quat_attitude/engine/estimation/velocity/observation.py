"""A velocity reading as rows for the tilt filter.

    reading = A (v + R (ω × arm)),  a delay ago

A turns the level frame into the aid's axes. Rows are Q16 m/s, so that a weight stays under 2 at any
speed.
"""

from typing import Final

from quat_attitude.core import matrix, quaternion, vector
from quat_attitude.core.formats import (
    mat_q20_to_q16,
    q20_to_q16,
    q40_to_q32,
    vec_q20_to_q16,
    vec_q24_to_q30,
)
from quat_attitude.core.quaternion import Quat
from quat_attitude.core.scalar import GRAVITY, RATE_ONE, mul
from quat_attitude.core.vector import Mat, Vec
from quat_attitude.core.word import i64
from quat_attitude.engine.estimation.kalman import Kalman, Term
from quat_attitude.engine.estimation.model import ANGLE, VELOCITY
from quat_attitude.engine.estimation.motion import SPEED_LIMIT
from quat_attitude.engine.estimation.velocity.kinematics import Kinematics
from quat_attitude.engine.estimation.velocity.readings import measured

_RATE_LIMIT: Final[i64] = 4 * RATE_ONE


class Observation:
    def __init__(self, kinematics: Kinematics, to_aid: Quat, reading: Vec, variances: Vec) -> None:
        self.kinematics = kinematics
        self.axes = quaternion.to_matrix(to_aid)  # A
        self.from_sensor = quaternion.to_matrix(quaternion.multiply(to_aid, kinematics.attitude))
        self.rate = vec_q24_to_q30(vector.saturate(kinematics.rate, _RATE_LIMIT))
        self.reading = reading
        self.variances = variances  # Q40, as stated or by default
        self.sensor_velocity: Vec = (0, 0, 0)  # by the reading, in the aid's axes
        self.residual: Vec = (0, 0, 0)  # 0 on an axis that is not measured
        self.rows: list[list[Term]] = [[], [], []]

    def predict(self, velocity: Vec, arm_state: i64, arm: Vec) -> Vec:
        """Take the sensor's present velocity, and give what it was, in the aid's axes."""
        then = vector.saturate(vector.sub(velocity, self.kinematics.gained_since), SPEED_LIMIT)
        own = vector.apply(self.axes, then)
        swing = vector.apply(self.from_sensor, vector.cross(self.rate, arm))
        residual = vector.sub(vector.sub(self.reading, swing), own)
        self.residual = vector.saturate(
            vector.masked(residual, measured(self.variances)), SPEED_LIMIT
        )
        self.sensor_velocity = vector.saturate(vector.add(own, self.residual), SPEED_LIMIT)

        self.depend_on(VELOCITY, self.axes)
        # A tilt has been adding to the velocity since.
        self.depend_on(ANGLE, self.turned(matrix.skew((0, 0, mul(GRAVITY, self.kinematics.age)))))
        self.depend_on(arm_state, matrix.times_skew(self.from_sensor, self.rate))
        return own

    def turned(self, m: Mat) -> Mat:
        """Give A m."""
        return matrix.product_wide(self.axes, m)

    def depend_on(self, first: i64, slopes: Mat) -> None:
        """Add a block of H: Q20 m/s for each 2**30 of the states that start at `first`."""
        weights = mat_q20_to_q16(slopes)
        for axis in range(3):
            self.rows[axis].append(Term(first, matrix.row(weights, axis)))

    def chi_square(self, p: Kalman, noise: Vec) -> i64:
        """Give the largest of the axes', in units of SIGMA."""
        worst: i64 = 0
        for axis in range(3):
            residual = q20_to_q16(vector.component(self.residual, axis))
            variance = q40_to_q32(vector.component(noise, axis))
            worst = max(worst, p.chi_square(self.rows[axis], residual, variance))
        return worst

    def measure(self, p: Kalman, noise: Vec) -> None:
        residual, used = vec_q20_to_q16(self.residual), measured(self.variances)
        for axis in range(3):
            if vector.component(used, axis):
                variance = q40_to_q32(vector.component(noise, axis))
                p.measure(self.rows[axis], vector.component(residual, axis), variance)
