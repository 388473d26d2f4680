"""What the samples between two corrections add up to."""

from typing import Final

from quat_attitude.core import matrix, vector
from quat_attitude.core.formats import ns_to_q30, q32_to_q16, q40_to_q48, times_q16, vec_q24_to_q16
from quat_attitude.core.scalar import (
    ACCEL_ONE,
    MILLISECOND,
    ONE,
    div,
    mul_wide,
    share,
)
from quat_attitude.core.vector import Mat, Vec, accumulate
from quat_attitude.core.word import i64

PERIOD_NS: Final[i64] = 99 * MILLISECOND  # just under 0.1 s, so that jitter costs no extra sample
SPIN_ONE: Final = 1 << 16  # 1 rad²/s²
MOST_SPIN: Final[i64] = 4096 * SPIN_ONE
_MOST_VIBRATION: Final = 1 << 52  # Q48: (4 m/s)²


class Window:
    """Integrals over time. They are left unrounded, with the 30 fraction bits of the step."""

    def __init__(self) -> None:
        self.span_ns: i64 = 0
        self.seconds: i64 = 0  # the same, Q2.30
        self.accel_seconds: i64 = 0  # the part of it with a usable accelerometer
        self.rotation: Mat = ((0, 0, 0), (0, 0, 0), (0, 0, 0))  # ∫ R
        self.swept: Mat = ((0, 0, 0), (0, 0, 0), (0, 0, 0))  # ∫ R diag(rate)
        self.force: Vec = (0, 0, 0)  # ∫ R (accel - bias)
        self.gyro: Vec = (0, 0, 0)
        self.accel: Vec = (0, 0, 0)
        self.last_accel: Vec = (0, 0, 0)
        self.vibration: i64 = 0  # Σ (change of acceleration × step)², with 48 fraction bits
        self.spin: i64 = 0  # ∫ |rate|², with 16 + 30 fraction bits

    def add_turn(self, rotation: Mat, gyro: Vec, rate: Vec, step_ns: i64) -> i64:
        """Add a step with the attitude at its middle. Give its length as Q2.30 seconds."""
        step = ns_to_q30(step_ns)
        self.span_ns += step_ns
        self.seconds += step
        self.gyro = accumulate(self.gyro, gyro, step)
        self.spin += q32_to_q16(vector.square(vec_q24_to_q16(rate))) * step
        self.rotation = matrix.accumulate(self.rotation, rotation, (step, step, step))
        self.swept = matrix.accumulate(self.swept, rotation, vector.scale(rate, step))
        return step

    def add_force(self, accel: Vec, force: Vec, step: i64) -> None:
        """Add the raw acceleration, and the corrected one in the level frame."""
        if self.accel_seconds > 0:
            change = vector.scale(vector.sub(accel, self.last_accel), min(step, ONE // 100))
            square = q40_to_q48(vector.square(vector.saturate(change, ACCEL_ONE)))
            self.vibration = min(self.vibration + square, _MOST_VIBRATION)
        self.last_accel = accel
        self.accel_seconds += step
        self.accel = accumulate(self.accel, accel, step)
        self.force = accumulate(self.force, force, step)

    def mean_spin(self) -> i64:
        """Give the mean of |rate|² in rad²/s², with 16 fraction bits."""
        return div(self.spin, self.seconds)

    def weight(self, span_ns: i64) -> i64:
        """Give this window's Q2.30 weight in an average over a span of time."""
        return share(self.span_ns, span_ns)

    def over(self, density: i64) -> i64:
        """Multiply a variance per second by the window's length."""
        return mul_wide(density, self.seconds)

    def averaged(self, density: i64) -> i64:
        """Divide a noise density by the window's length: the variance of a mean over it."""
        return div(density, div(self.span_ns, MILLISECOND)) * 1000

    def turn_variance(self, error_per_root_turn: i64) -> i64:
        """Give the variance of an angle error that grows with the rate. Both are Q2.30."""
        spin = min(self.over(self.mean_spin()), MOST_SPIN)
        return times_q16(error_per_root_turn * error_per_root_turn, spin)
