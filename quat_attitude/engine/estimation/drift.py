"""How fast the gyro's bias wanders, as when it warms up or cools. The setting is only the least.

Two things show a drift that is faster than the filter allows for. A standstill or an aid
keeps correcting the bias the same way. Or the gyro keeps tilting the body at one slow rate, and
nothing else bears that out. The cruise model cannot show it: its noise grows with the error.
"""

from typing import Final

from quat_attitude.core import matrix, vector
from quat_attitude.core.formats import q24_to_q30, vec_q24_to_q30
from quat_attitude.core.scalar import (
    GRAVITY,
    ONE,
    RATE_ONE,
    SECOND,
    approach,
    clamp,
    div,
    mul_wide,
    ratio_wide,
)
from quat_attitude.core.vector import Mat, Vec
from quat_attitude.core.word import i64
from quat_attitude.engine.estimation.kalman import Tally
from quat_attitude.engine.estimation.tilt_rate import TiltRate
from quat_attitude.engine.estimation.window import Window

_FASTEST: Final[i64] = ONE * 3 // 1000  # rad/s for each root second
_USUAL: Final[i64] = ONE * 5 // 2  # the most that the corrections' square is, over what P predicts
_STRAYING_GROWTH: Final[i64] = 5 * ONE  # each second; such evidence comes in short spells
_REFUTING_SECONDS: Final = 15
_FORGETTING_SECONDS: Final = 100

_TALLY_NS: Final[i64] = 8 * SECOND
_SMOOTHING_NS: Final[i64] = SECOND
_LASTING_NS: Final[i64] = 3 * SECOND

# rad/s
_NOTICEABLE: Final[i64] = ONE // 1000
_OPEN: Final[i64] = ONE // 250  # a σ at which the filter follows by itself
_LARGEST_STRAY: Final[i64] = ONE * 3 // 100  # anything faster is motion


class Drift:
    """Rates are Q2.30 rad/s, in the sensor's axes."""

    def __init__(self) -> None:
        self.excess: i64 = 0  # Q4.60: the bias's process noise beyond the setting's, each second
        self.corrections: Vec = (0, 0, 0)  # the recent sum of corrections
        self.expected: i64 = 0  # its mean square, if the filter is right

        self.once: Vec = (0, 0, 0)  # the rate about level axes, smoothed
        self.twice: Vec = (0, 0, 0)
        self.lasting: Vec = (0, 0, 0)
        self.scatter: i64 = 0  # the mean square of the difference between those two
        self.felt: Vec = (0, 0, 0)  # the lasting rate by the accelerometer
        self.rolling: i64 = 0  # and by a turn that tightens, as an aircraft banks

    def watch(self, window: Window, tilt_rate: TiltRate, speed: i64) -> None:
        """Follow the rate about level axes, and what shows that the body really tilts."""
        rotation = window.mean_rotation()
        fast, slow = window.weight(_SMOOTHING_NS), window.weight(_LASTING_NS)
        self.once = vector.blend(self.once, _in_sensor(rotation, tilt_rate.rate), fast)
        self.twice = vector.blend(self.twice, self.once, fast)
        self.lasting = vector.blend(self.lasting, self.twice, slow)
        change = vector.square(vector.sub(self.twice, self.lasting))
        self.scatter = approach(self.scatter, change, slow)
        self.felt = vector.blend(self.felt, _in_sensor(rotation, tilt_rate.leaning), slow)
        rolling = div(clamp(tilt_rate.banking, RATE_ONE) * speed, GRAVITY)
        self.rolling = approach(self.rolling, q24_to_q30(clamp(rolling, RATE_ONE // 4)), slow)

    def learn(self, window: Window, tally: Tally, straying: bool, setting: i64) -> None:
        """Raise the process noise while either sign of drift shows, and else lower it."""
        weight = window.weight(_TALLY_NS)
        total = vector.add(vector.scale(self.corrections, ONE - weight), tally.correction)
        self.corrections = vector.saturate(total, ONE // 4)
        expected = approach(self.expected, 0, min(2 * weight, ONE)) + tally.variance
        self.expected = min(expected, ONE * ONE // 4)
        expected = self.expected + _NOTICEABLE * _NOTICEABLE // 50
        surprise = ratio_wide(min(vector.square(self.corrections), 4 * expected), expected) - _USUAL
        seconds: i64 = _REFUTING_SECONDS if tally.variance > 0 else _FORGETTING_SECONDS
        growth = surprise if surprise > 0 else div(surprise, seconds)
        if straying:
            growth = _STRAYING_GROWTH
        excess = self.excess + mul_wide(window.over(self.excess + setting * setting), growth)
        self.excess = max(0, min(excess, _FASTEST * _FASTEST))

    def strays(self, rotation: Mat, covariance: Mat) -> bool:
        """Tell whether a rate lasts that nothing explains, given the bias's covariance."""
        x, y, _ = rotation
        unsure = matrix.quadratic_form(covariance, x) + matrix.quadratic_form(covariance, y)
        real = vector.square(self.felt) + self.rolling * self.rolling
        least = 3 * self.scatter + 5 * real + _NOTICEABLE * _NOTICEABLE
        lasts = least < vector.square(self.lasting) < _LARGEST_STRAY * _LARGEST_STRAY
        return lasts and unsure < _OPEN * _OPEN


def _in_sensor(rotation: Mat, rate: Vec) -> Vec:
    """Give the level part of a Q8.24 rate."""
    level = vec_q24_to_q30(vector.saturate(vector.flat(rate), RATE_ONE // 4))
    return vector.apply_transposed(rotation, level)
