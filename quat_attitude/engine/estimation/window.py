"""What the samples between two corrections add up to."""

from typing import Final

from quat_attitude.core import matrix, vector
from quat_attitude.core.formats import (
    mat_q54_to_q30,
    mat_q60_to_q30,
    ns_to_q30,
    q32_to_q16,
    times_q16,
    vec_q24_to_q16,
    vec_q50_to_q20,
)
from quat_attitude.core.scalar import (
    ACCEL_ONE,
    GRAVITY,
    LIMIT,
    MILLISECOND,
    ONE,
    RATE_ONE,
    div,
    mul,
    mul_wide,
    share,
)
from quat_attitude.core.vector import Mat, Vec, accumulate
from quat_attitude.core.word import i64

PERIOD_NS: Final[i64] = 99 * MILLISECOND  # just under 0.1 s, so that jitter costs no extra sample
SPIN_ONE: Final = 1 << 16  # 1 rad²/s²
MOST_SPIN: Final[i64] = 4096 * SPIN_ONE

_MOST_VIBRATION: Final[i64] = 16 * ACCEL_ONE * ACCEL_ONE
_MOST_ALIASING: Final[i64] = RATE_ONE * RATE_ONE
_LONGEST_VIBRATION_STEP: Final[i64] = ONE // 100  # over longer steps, a change is mostly motion
_ALIASED_HZ: Final = 10  # at this rate and below, all vibration aliases


class Window:
    """Integrals over time. They are left unrounded, with the 30 fraction bits of the step."""

    def __init__(self) -> None:
        self.span_ns: i64 = 0
        self.seconds: i64 = 0  # the same, Q2.30
        self.accel_seconds: i64 = 0  # the part of it with a usable accelerometer
        self.clipped_seconds: i64 = 0  # and that in which it clipped
        self.rotation: Mat = ((0, 0, 0), (0, 0, 0), (0, 0, 0))  # ∫ R
        self.swept: Mat = ((0, 0, 0), (0, 0, 0), (0, 0, 0))  # ∫ R diag(rate)
        self.force: Vec = (0, 0, 0)  # ∫ R (accel - bias)
        self.gyro: Vec = (0, 0, 0)
        self.accel: Vec = (0, 0, 0)
        self.spin: i64 = 0  # ∫ |rate|², with 16 + 30 fraction bits
        self.vibration: i64 = 0  # Q40: Σ (first difference of acceleration × step)²
        self.aliasing: i64 = 0  # Q48: Σ (second difference of rate × step)², weighted

        # These run on from one window into the next.
        self.last_accel: Vec = (0, 0, 0)
        self.last_gyro: Vec = (0, 0, 0)
        self.last_change: Vec = (0, 0, 0)

    def following(self) -> "Window":
        window = Window()
        window.start_from(self.last_gyro, self.last_accel)
        window.last_change = self.last_change
        return window

    def start_from(self, gyro: Vec, accel: Vec) -> None:
        """Take a sample that no step leads to."""
        self.last_gyro, self.last_accel, self.last_change = gyro, accel, vector.zero()

    def add_turn(self, rotation: Mat, gyro: Vec, rate: Vec, step_ns: i64) -> i64:
        """Add a step with the attitude at its middle. Give its length as Q2.30 seconds."""
        step = ns_to_q30(step_ns)
        self.span_ns += step_ns
        self.seconds += step
        self.gyro = accumulate(self.gyro, gyro, step)
        self.spin += q32_to_q16(vector.square(vec_q24_to_q16(rate))) * step
        self.rotation = matrix.accumulate(self.rotation, rotation, (step, step, step))
        self.swept = matrix.accumulate(self.swept, rotation, vector.scale(rate, step))

        # Vibration that is sampled fast enough integrates to nothing. Aliased, it is noise.
        change = vector.sub(gyro, self.last_gyro)
        weight = mul(step, min(ONE, step * _ALIASED_HZ))
        missed = vector.scale(vector.saturate(vector.sub(change, self.last_change), LIMIT), weight)
        square = vector.square(vector.saturate(missed, RATE_ONE))
        self.aliasing = min(self.aliasing + square, _MOST_ALIASING)
        self.last_gyro, self.last_change = gyro, change
        return step

    def add_force(self, accel: Vec, force: Vec, step: i64) -> None:
        """Add the raw acceleration, and the corrected one in the level frame."""
        change = vector.sub(accel, self.last_accel)
        missed = vector.scale(change, min(step, _LONGEST_VIBRATION_STEP))
        self.vibration = min(self.vibration + vector.square(missed), _MOST_VIBRATION)
        self.last_accel = accel
        self.accel_seconds += step
        self.accel = accumulate(self.accel, accel, step)
        self.force = accumulate(self.force, force, step)

    def forget_force(self) -> None:
        self.force = self.accel = vector.zero()
        self.accel_seconds = 0

    def rotation_integral(self) -> Mat:
        """Give ∫ R dt as Q2.30 seconds."""
        return mat_q60_to_q30(self.rotation)

    def swept_integral(self) -> Mat:
        """Give ∫ R diag(rate) dt as Q2.30 radians, up to 2."""
        return matrix.saturate(mat_q54_to_q30(self.swept), 2 * ONE)

    def mean_rotation(self) -> Mat:
        return matrix.divided(self.rotation, self.seconds)

    def mean_gyro(self) -> Vec:
        return vector.divided(self.gyro, self.seconds)

    def mean_accel(self) -> Vec:
        return vector.divided(self.accel, self.accel_seconds)

    def mean_force(self) -> Vec:
        """Give the mean specific force in the level frame."""
        return vector.divided(self.force, self.accel_seconds)

    def velocity_gain(self) -> Vec:
        """Give the change of velocity so far, in the level frame."""
        return vector.sub(vec_q50_to_q20(self.force), (0, 0, mul(GRAVITY, self.accel_seconds)))

    def mean_level_rate(self) -> Vec:
        """Give the mean corrected rate about the level frame's axes, as Q8.24."""
        x, y, z = mat_q54_to_q30(self.swept)
        turn = vector.saturate((_sum(x), _sum(y), _sum(z)), 64 * ONE)
        return vector.divided(vector.times(turn, RATE_ONE), self.seconds)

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


def _sum(v: Vec) -> i64:
    return v[0] + v[1] + v[2]
