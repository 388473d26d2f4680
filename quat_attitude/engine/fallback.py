"""The estimate as it would be without a velocity aid, kept while that aid is on trial.

Odometry that is reversed, or dead, can look right until the vehicle manoeuvres. By then it has
taught the filter a false tilt and bias, and only an estimate that never heard it is free of them.
"""

from quat_attitude.core import quaternion, vector
from quat_attitude.core.quaternion import Quat, conjugate, multiply
from quat_attitude.core.scalar import mul_wide
from quat_attitude.core.trig import to_radians, wrap
from quat_attitude.engine import state
from quat_attitude.engine.config import Config
from quat_attitude.engine.estimation.estimator import Estimator
from quat_attitude.engine.estimation.heading.offset import UNKNOWN_VARIANCE
from quat_attitude.engine.estimation.tilt import tilt_between


class Fallback(state.Dormant):
    def __init__(self, config: Config, attitude: Quat) -> None:
        self.awake = False
        self.estimator = Estimator(config, attitude)

    def correct(self, config: Config, aided: Estimator) -> Estimator:
        """Follow a correction of the aided estimate, and give the one to go on with."""
        aiding, unaided = aided.aiding, self.estimator
        if not self.awake:
            if aiding.unproven() > 0:
                self.awake = True
                state.restore(unaided, state.save(aided))
                unaided.aiding.interrupt()
            return aided
        unaided.correct(config)
        if aiding.failed_trial():
            unaided.aiding.take_over(aiding, unaided.filter)
            unaided.heading.hear_receiver(unaided.aiding.receiver)
            unaided.show(aided.attitude(), held=False)
            self.awake, self.estimator = False, aided
            return unaided
        self.awake = aiding.unproven() > 0
        if aiding.retrial():
            aided.show(unaided.attitude(), held=True)
            aided.tilt_variance, aided.yaw_variance = unaided.tilt_variance, unaided.yaw_variance
        elif self.awake:
            _allow_for(aided, unaided)
        return aided


def _allow_for(aided: Estimator, unaided: Estimator) -> None:
    """Widen σ by half the difference from an estimate that may yet prove the better."""
    ours, theirs = aided.strapdown.attitude, unaided.strapdown.attitude
    tilt, unproven = vector.halved(tilt_between(theirs, ours)), aided.aiding.unproven()
    aided.tilt_variance += mul_wide(vector.square(tilt), unproven)
    turn = quaternion.twist(multiply(ours, conjugate(theirs)))
    yaw = to_radians(wrap(turn + aided.heading.reckoned - unaided.heading.reckoned)) // 2
    aided.yaw_variance = min(aided.yaw_variance, UNKNOWN_VARIANCE) + mul_wide(yaw * yaw, unproven)
