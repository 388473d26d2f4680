"""The published σ: the filter's own, and what its covariance cannot know."""

from typing import Final

from quat_attitude.core.scalar import ONE, SECOND, div, magnitude
from quat_attitude.core.word import i64
from quat_attitude.engine.aids.suite import Aids
from quat_attitude.engine.estimation.filter import AttitudeFilter
from quat_attitude.engine.estimation.gravity_test import GravityTest
from quat_attitude.engine.estimation.heading import Heading
from quat_attitude.engine.estimation.model import UNKNOWN_VARIANCE

_UNMODELLED: Final[i64] = ONE // 170  # 0.34°: axes out of true, and timing
_LEVELLED: Final[i64] = ONE // 4  # by one sample, of a body that may accelerate


def uncertainty(
    ekf: AttitudeFilter, gravity: GravityTest, aids: Aids, heading: Heading, age_ns: i64
) -> tuple[i64, i64]:
    """Give the variances of tilt about either level axis, and of yaw."""
    tilt = modelled_tilt(ekf) + _square(_UNMODELLED) + _square(ekf.standstill.cornering())
    doubt: i64 = 0
    if not aids.give_velocity():  # else that accounts for the acceleration
        tilt += _square(ekf.motion.confusable_tilt()) + _square(aids.unseen_tilt())
        doubt = gravity.variance

    # A standstill may have been a slow turn.
    suspect = _square(min(magnitude(ekf.standstill.suspect_yaw) // 2, ONE * 7 // 4))
    yaw = _capped(heading.variance + suspect) + _square(heading.left())
    # In the first second a heading source may still make yaw step.
    yaw = max(yaw, tilt if age_ns <= SECOND else _square(_UNMODELLED))
    return _capped(tilt + doubt), _capped(yaw + doubt)


def modelled_tilt(ekf: AttitudeFilter) -> i64:
    """Give the filter's variance, with a margin: real motion has longer tails than the model's.

    The filter starts from a flat prior, but tilt is no worse than as levelled, plus drift.
    """
    return min(div(ekf.tilt_variance, 10) * 17, _square(_LEVELLED) + _square(ekf.tilt_drift))


def _capped(variance: i64) -> i64:
    return min(variance, UNKNOWN_VARIANCE)


def _square(value: i64) -> i64:
    return value * value
