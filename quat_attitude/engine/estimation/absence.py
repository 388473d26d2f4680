"""Whether yaw still holds after the estimator has been away, as over a restart of the node.

Nothing saw the body in between, so yaw is lost. A standstill on both sides, at the same tilt and
with the same north, is a measurement that it has not changed.
"""

from typing import Final

from quat_attitude.core import quaternion, vector
from quat_attitude.core.formats import q30_to_q24, q60_to_q48
from quat_attitude.core.quaternion import Quat
from quat_attitude.core.scalar import MILLISECOND, ONE, SECOND, div, hypot, magnitude, sqrt
from quat_attitude.core.trig import to_radians, wrap
from quat_attitude.core.vector import Vec
from quat_attitude.core.word import i64
from quat_attitude.engine.aids.magnetometer import Magnetometer
from quat_attitude.engine.checkpoint import MAGNETOMETER_AID, Checkpoint
from quat_attitude.engine.estimation.filter import AttitudeFilter
from quat_attitude.engine.estimation.kalman import state
from quat_attitude.engine.estimation.model import YAW

_UNSEEN_RATE: Final[i64] = ONE // 120  # the σ of its mean rate while nothing saw it: 0.5 °/s
_WORTH_KEEPING: Final[i64] = ONE // 2
_SAME_TILT: Final[i64] = ONE // 20


def kept_yaw_stddev(before: Checkpoint, absence_ns: i64) -> i64:
    """Give the Q2.30 σ of a yaw that is kept, or 0 if it is not worth keeping."""
    unseen = div(_UNSEEN_RATE * (min(absence_ns, 100 * SECOND) // MILLISECOND), 1000)
    stddev = hypot(before.yaw_stddev, unseen)
    return stddev if before.at_rest and stddev < _WORTH_KEEPING else 0


class Absence:
    def __init__(self) -> None:
        self.stddev: i64 = 0  # of yaw, if the body has stood still; 0 once that is settled
        self.up: Vec = (0, 0, 0)  # in the sensor, before
        self.north: i64 = 0  # the magnetometer's, as in an AidRecord
        self.north_stddev: i64 = 0

    def begin(self, before: Checkpoint, stddev: i64) -> None:
        compass = before.aids[MAGNETOMETER_AID]
        self.stddev, self.up = stddev, quaternion.to_matrix(before.attitude)[2]
        self.north, self.north_stddev = compass.heading, compass.heading_stddev

    def settle(self, ekf: AttitudeFilter, compass: Magnetometer, attitude: Quat) -> None:
        """Wait for a standstill from the first sample on."""
        stddev = self.stddev
        if not ekf.steadiness.from_the_start:
            self.stddev = 0
        elif ekf.standstill.resting:
            self.stddev = 0
            tilted = vector.norm(vector.sub(quaternion.to_matrix(attitude)[2], self.up))
            turned = magnitude(to_radians(ekf.yaw)) > 3 * stddev
            if compass.started and self.north_stddev > 0:
                apart = magnitude(to_radians(wrap(compass.north(ekf) - self.north)))
                turned = turned or apart > self.north_stddev + 2 * sqrt(compass.variance)
            if tilted < _SAME_TILT and not turned:
                residual = -q30_to_q24(to_radians(ekf.yaw))
                ekf.kalman.measure(state(YAW), residual, q60_to_q48(stddev * stddev))
