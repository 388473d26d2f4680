"""A reading as rows for the filter, and as evidence for the gate.

Values are Q12.20 in a unit of the aid's choosing. The rows are Q16, so that a weight stays under 2
for values of up to 256.
"""

from typing import Final

from quat_attitude.core import matrix, vector
from quat_attitude.core.formats import (
    mat_q20_to_q16,
    q20_to_q16,
    q24_to_q30,
    q40_to_q32,
    vec_q20_to_q16,
)
from quat_attitude.core.vector import Mat, Vec
from quat_attitude.core.word import i64
from quat_attitude.engine.estimation.history import Kinematics
from quat_attitude.engine.estimation.kalman import Confinement, Kalman, Term
from quat_attitude.engine.estimation.model import ANGLE

LARGEST_VALUE: Final[i64] = 1 << 28


class Observation:
    def __init__(self, then: Kinematics, residual: Vec, variances: Vec, used: Vec) -> None:
        self.then = then
        self.residual = vector.saturate(vector.masked(residual, used), 2 * LARGEST_VALUE)
        self.variances = variances  # Q40
        self.used = used  # 1 for each axis that is measured, and 0 for the others
        self.rows: list[list[Term]] = [[], [], []]
        self.stale = False  # the reading has stood still, when it should have changed

        # For `Agreement`: the change since the last observation, by the IMU and by the aid.
        self.felt: Vec = (0, 0, 0)
        self.claimed: Vec = (0, 0, 0)
        self.stated = vector.largest(vector.flat(vector.masked(variances, used)))  # its variance
        self.noticeable: i64 = 0  # a slower rate of change shows nothing
        self.excusable: i64 = 0  # and a smaller difference in them shows no fault
        self.abrupt: i64 = 0  # a rate of change that exceeds the IMU's by this much is a jump
        self.wanders = False  # it may change by itself, so only what the IMU feels is evidence

    def depend_on(self, first: i64, slopes: Mat) -> None:
        """Add a block of H: the change for each 2**30 of the states that start at `first`."""
        weights = mat_q20_to_q16(slopes)
        for axis in range(3):
            self.rows[axis].append(Term(first, matrix.row(weights, axis)))

    def depend_on_frame(self, first: i64, by_angle: Mat, by_delay: Vec) -> None:
        """Add the attitude and the aid's first block, given slopes for a radian and a second."""
        for axis in range(3):
            x, y, z = matrix.row(by_angle, axis)
            yaw, delay = q24_to_q30(z), vector.component(by_delay, axis)
            self.rows[axis].append(Term(ANGLE, vec_q20_to_q16((x, y, yaw))))
            self.rows[axis].append(Term(first, vec_q20_to_q16((yaw, delay, 0))))

    def chi_square(self, p: Kalman, noise: Vec) -> i64:
        """Give the largest of the axes', in units of SIGMA."""
        worst: i64 = 0
        for axis in range(3):
            if vector.component(self.used, axis):
                residual = q20_to_q16(vector.component(self.residual, axis))
                variance = q40_to_q32(vector.component(noise, axis))
                worst = max(worst, p.chi_square(self.rows[axis], residual, variance))
        return worst

    def measure(self, p: Kalman, noise: Vec, only: Confinement | None = None) -> None:
        for axis in range(3):
            if vector.component(self.used, axis):
                residual = q20_to_q16(vector.component(self.residual, axis))
                variance = q40_to_q32(vector.component(noise, axis))
                p.measure(self.rows[axis], residual, variance, only)
