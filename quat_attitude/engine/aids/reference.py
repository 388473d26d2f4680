"""An orientation from outside, such as SLAM's, which may be late. It gives heading, and tilt."""

from typing import Final

from quat_attitude.core import quaternion
from quat_attitude.core.quaternion import Quat, conjugate, multiply
from quat_attitude.core.scalar import ONE, hypot, sqrt
from quat_attitude.core.vector import Vec
from quat_attitude.core.word import i64
from quat_attitude.engine.aids.measurement import Measurement
from quat_attitude.engine.config import GYRO, INPUT, Config
from quat_attitude.engine.counts import Counts
from quat_attitude.engine.estimation.estimator import Estimator
from quat_attitude.engine.estimation.heading.reference import GATE, OUTLIER, REALIGNED
from quat_attitude.engine.estimation.kalman import state
from quat_attitude.engine.estimation.model import ANGLE
from quat_attitude.engine.intake.clock import Clock
from quat_attitude.engine.run import Run

MEANINGLESS: Final[i64] = ONE * ONE  # a variance of 1 rad² or more says nothing


class Reference(Measurement):
    def __init__(self, stamp_ns: i64, attitude: Quat, variances: Vec) -> None:
        self.stamp_ns = stamp_ns  # 0 means now
        self.attitude = attitude  # of the body, of any length; zero if the message is unusable
        self.variances = variances  # Q4.60 rad², about the world's axes; 0 where unstated

    def apply(self, config: Config, counts: Counts, clock: Clock, run: Run) -> None:
        counts.references += 1
        if quaternion.is_zero(self.attitude):
            counts.bad_references += 1
            return
        if run.fresh or run.source == INPUT or config.source == GYRO:
            return
        timed = self.stamp_ns != 0 and not clock.by_arrival
        late_ns = clock.stamp_ns - self.stamp_ns if timed else 0
        sensor = multiply(quaternion.to_rotation(self.attitude), run.mounting)
        self._refer(config, counts, run.estimator, sensor, late_ns)
        if run.fallback.awake:
            self._refer(config, Counts(), run.fallback.estimator, sensor, late_ns)

    def _refer(
        self, config: Config, counts: Counts, estimator: Estimator, sensor: Quat, late_ns: i64
    ) -> None:
        then = estimator.attitude_before(late_ns)
        if then is None:
            counts.untimely_references += 1
            return
        difference = multiply(sensor, conjugate(then))  # from the level frame to the reference's

        x, y, yaw = self.variances
        if yaw < MEANINGLESS:
            variance = yaw if yaw > 0 else config.reference_stddev * config.reference_stddev
            verdict = estimator.heading.reference.measure(
                difference,
                variance,
                estimator.age_ns,
                estimator.filter.drift_stddev(quaternion.to_matrix(then)[2]),
            )
            estimator.heading.choose(estimator.yaw_variance)
            estimator.heading.aim(config)
            counts.realignments += 1 if verdict == REALIGNED else 0
            if verdict == OUTLIER:
                counts.outlying_references += 1
                return
        if min(x, y) > 0 and max(x, y) < MEANINGLESS:
            _measure_tilt(estimator, difference, max(x, y))


def _measure_tilt(estimator: Estimator, difference: Quat, variance: i64) -> None:
    x, y, z = quaternion.to_matrix(difference)[2]  # the reference's up, in the level frame
    if z > 0 and hypot(x, y) < GATE * sqrt(estimator.filter.tilt_variance + variance):
        estimator.filter.kalman.measure(state(ANGLE), y, variance)
        estimator.filter.kalman.measure(state(ANGLE + 1), -x, variance)
        estimator.apply_correction()
