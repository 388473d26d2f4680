"""How the level frame turns about the vertical, as the heading filters need to know it."""

from typing import Final

from quat_attitude.core.scalar import ONE, clamp
from quat_attitude.core.word import i64
from quat_attitude.engine.estimation.kalman import Kalman
from quat_attitude.engine.estimation.window import Window

_YAW_NOISE: Final[i64] = ONE // 2_000  # rad for each root second
_TURN_ERROR: Final[i64] = ONE // 250  # the same for each rad/s; it includes the gyro's scale error
_LARGEST_DRIFT: Final[i64] = ONE // 8


class Drift:
    """One window's worth. Angles and rates have 30 fraction bits."""

    def __init__(self, window: Window, stddev: i64, bias_step: i64) -> None:
        """Take the σ of the upward bias, and by how much that bias was just corrected."""
        self.bias_step = bias_step = clamp(bias_step, _LARGEST_DRIFT)
        self.seconds = window.seconds
        self.yaw_variance: i64 = window.over(_YAW_NOISE * _YAW_NOISE) + window.turn_variance(
            _TURN_ERROR
        )
        self.stddev: i64 = min(stddev, _LARGEST_DRIFT)
        self.rate_variance: i64 = (
            window.over(self.stddev * self.stddev) // 100 + bias_step * bias_step
        )

    def widen(self, kalman: Kalman, index: i64, rate: i64) -> i64:
        """Age a filter's drift-rate state, which the bias's own σ bounds. Give the bounded rate."""
        kalman.widen(index, self.rate_variance, self.stddev)
        return clamp(rate, 3 * self.stddev)
