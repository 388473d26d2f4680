"""How large the gyro's bias is likely to be, judged by the axes on which it can be seen.

Biases are alike on all axes: a gyro is calibrated or it is not. The Kalman filter itself assumes
next to nothing, and this narrows its answer afresh each time, so that it can be taken back.
"""

from typing import Final

from quat_attitude.core import matrix, vector
from quat_attitude.core.scalar import ONE, SECOND, mul, mul_wide, ratio, roll_off
from quat_attitude.core.vector import Mat, Vec
from quat_attitude.core.word import i64
from quat_attitude.engine.estimation.kalman import Kalman, state
from quat_attitude.engine.estimation.window import Window

UNKNOWN_BIAS: Final[i64] = ONE * 15 // 100  # 8.6 °/s

_CALIBRATED_BIAS: Final[i64] = ONE // 1000  # 0.06 °/s
_SPREAD: Final = 2  # an unseen axis may well have this many times the bias of the others
_SWINGING: Final[i64] = ONE * 3 // 100  # the mean square of a swing of 10°
_UNSEEN_NS: Final[i64] = 10 * SECOND


class BiasPrior:
    def __init__(self, needed: bool) -> None:
        self.needed = needed  # until the bias has been measured or stated
        self.variance: i64 = UNKNOWN_BIAS * UNKNOWN_BIAS
        self.age_ns: i64 = 0
        self.unseen: Vec = (0, 0, 0)  # the mean of up in the sensor; short if that tumbles
        self.headed = False  # a heading source shows the bias about that axis too

    def calibrated(self) -> bool:
        return self.needed and self.variance < 9 * _CALIBRATED_BIAS * _CALIBRATED_BIAS

    def unobserved(self) -> Vec:
        """Give the axis about which nothing but this prior holds a calibrated gyro's bias."""
        return self.unseen if self.calibrated() and not self.headed else vector.zero()

    def posterior(self, kalman: Kalman, first: i64, bias: Vec) -> Kalman:
        """Give the filter as it would be with this prior on the block at `first`."""
        if not self.needed:
            return kalman
        narrowed = kalman.copy()
        for axis in range(3):
            narrowed.measure(state(first + axis), -vector.component(bias, axis), self.variance)
        return narrowed

    def allow(self, kalman: Kalman, first: i64, bias: Vec) -> None:
        """Give way to a bias about the vertical that a heading source has plainly shown."""
        shown = vector.dot(
            vector.saturate(vector.add(bias, kalman.correction(first)), ONE), self.unseen
        )
        unsure = matrix.quadratic_form(kalman.block_covariance(first), self.unseen)
        self.variance = max(self.variance, shown * shown - 4 * unsure)

    def seen(self, axis: Vec) -> Vec:
        """Give a level axis in the sensor, less the unseen one if the body swings widely.

        A swing is slowest at its ends, where it would pass for a bias about the mean vertical.
        """
        up = vector.unit(self.unseen)
        swinging = ONE - roll_off(max(0, ONE - vector.dot(self.unseen, self.unseen)), _SWINGING)
        return vector.sub(axis, vector.scale(up, mul(vector.dot(axis, up), swinging)))

    def learn(self, window: Window, bias: Vec, covariance: Mat, headed: bool) -> None:
        """Take one step of expectation-maximisation, from the posterior about the level axes."""
        self.age_ns, self.headed = min(self.age_ns + window.span_ns, _UNSEEN_NS), headed
        up = window.mean_rotation()[2]
        up = self.unseen = vector.blend(self.unseen, up, window.weight(self.age_ns))
        vertical, (x, y, z) = vector.dot(bias, up), matrix.diagonal_of(covariance)
        seen = _SPREAD * _SPREAD * (vector.square(bias) - vertical * vertical)
        unsure = x + y + z - matrix.quadratic_form(covariance, up)
        variance = mul_wide(seen + unsure, ratio(ONE, 3 * ONE - vector.dot(up, up)))
        self.variance = max(_CALIBRATED_BIAS * _CALIBRATED_BIAS, variance)
